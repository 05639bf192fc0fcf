import { signedRequest, startVerifiers } from '../signatures.js';

const distinctSignatures = 256;

export default {
  title: `accept ${distinctSignatures} signatures that were seen before, in turn`,
  requests: 50_000,

  async start(scope) {
    const { bare, guard, sidecar } = await startVerifiers(scope);
    const seen = Array.from({ length: distinctSignatures }, signedRequest);
    return {
      bare,
      guard,
      peers: [sidecar],
      target: { peer: sidecar, ratio: 1 / 40 },
      makeRequests: (count) => Array.from({ length: count }, (_, index) => seen[index % seen.length]),
    };
  },
};
