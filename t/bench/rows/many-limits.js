import { bytesPerKey, latency, requestOf, startLimiters } from '../limits.js';

const clients = 100_000;

export default {
  title: `charge three limits in Redis, for ${clients} clients in turn`,
  requests: clients,
  figures: [latency, bytesPerKey],

  async start(scope) {
    // So slow that no key expires during the run.
    const contest = await startLimiters(scope, { perMinute: 1, burst: 10_000 });
    return {
      ...contest,
      target: { peer: contest.peers[0], ratio: 1 / 2 },
      makeRequests: (count) => Array.from({ length: count }, (_, index) => requestOf(index % clients)),
    };
  },
};
