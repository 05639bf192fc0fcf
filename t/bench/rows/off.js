import { newBrowser } from '../browsers.js';
import { pagePath, startServer } from '../server.js';

export default {
  title: 'load the module and the catalog, with "agent_guard off"',
  requests: 20_000,
  restarts: true,
  countInstructions: true,

  async start(scope) {
    const bare = await startServer(scope, 'bare nginx', { module: false });
    return {
      bare,
      guard: await startServer(scope, 'Agent Guard', { http: 'include agent-guard/agents.conf; agent_guard off;' }),
      peers: [],
      target: { peer: bare, ratio: 1 / 100 },
      makeRequests: (count) => Array.from({ length: count }, () => ({ path: pagePath, headers: newBrowser() })),
    };
  },
};
