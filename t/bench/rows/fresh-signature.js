import { join } from 'node:path';
import { output, root, tempDir } from '../../lib/index.js';
import { signedRequest, signer, startVerifiers } from '../signatures.js';

async function buildLibsodium() {
  const program = join(tempDir('libsodium'), 'verify');
  await output('cc', ['-O2', '-o', program, join(root, 't/bench/sodium_verify.c'), '-lsodium']);

  return {
    name: 'libsodium alone',
    async microseconds(requests) {
      const input = Buffer.concat([
        Buffer.from(signer.jwk.x, 'base64url'),
        ...requests.flatMap(({ signature, base }) => [signature, Buffer.from(base)]),
      ]);
      return Number(await output(program, [requests.length, requests[0].base.length], { input }));
    },
  };
}

export default {
  title: 'verify Ed25519 signatures that never repeat',
  requests: 5_000,

  async start(scope) {
    const { bare, guard, sidecar } = await startVerifiers(scope);
    const libsodium = await buildLibsodium();
    return {
      bare,
      guard,
      peers: [sidecar, libsodium],
      target: { peer: libsodium, ratio: 1.1 },
      makeRequests: (count) => Array.from({ length: count }, signedRequest),
    };
  },
};
