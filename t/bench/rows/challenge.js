import { browsing } from '../../lib/challenge.js';
import { pagePath, startServer } from '../server.js';

export default {
  title: "serve a challenge's page, beside nginx's own 403",
  requests: 100_000,
  countInstructions: true,

  async start(scope) {
    return {
      bare: await startServer(scope, 'bare nginx', { module: false, server: 'return 403;' }),
      guard: await startServer(scope, 'Agent Guard', {
        http: 'include agent-guard/agents.conf;',
        server: 'agent_guard on; agent_rule challenge class=any;',
      }),
      peers: [],
      makeRequests: (count) => Array.from({ length: count }, () => browsing({}, { path: pagePath, status: 403 })),
    };
  },
};
