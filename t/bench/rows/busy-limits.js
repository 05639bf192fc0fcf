import { latency, requestOf, startLimiters } from '../limits.js';

const clients = 16;

export default {
  title: `charge three limits in Redis, for ${clients} busy clients`,
  requests: 20_000,
  restarts: true,
  figures: [latency],

  async start(scope) {
    const contest = await startLimiters(scope, { perMinute: 6_000_000, burst: 1_000_000 });
    return {
      ...contest,
      target: { peer: contest.peers[0], ratio: 1 / 20 },
      makeRequests: (count) => Array.from({ length: count }, (_, index) => requestOf(index % clients)),
    };
  },
};
