import { randomUUID } from 'node:crypto';
import { fleetOf, startNginx, startRedis } from '../../lib/index.js';
import { bytesPerKey } from '../limits.js';
import { startServer } from '../server.js';
import { signer } from '../signatures.js';

const count = 10_000;
const path = '/orders';

export default {
  title: 'bytes of Redis for what a write leaves behind',

  async run(scope) {
    const origin = await startNginx(scope, { module: false, workers: 1, server: `return 200 ${'x'.repeat(200)};` });

    for (const [name, write] of [
      ['a spent nonce', () => signer.sign({ path, body: '{}' })],
      ['a stored response of 200 bytes', (index) =>
        ({ path, body: '{}', headers: { 'idempotency-key': randomUUID(), 'x-account': `customer-${index}` } })],
    ]) {
      const redis = await startRedis(scope, { appendOnly: true });
      const { http, files } = fleetOf(redis);
      const guard = await startServer(scope, name, {
        files: { ...files, 'keys.json': signer.jwks },
        http: `${http} agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
        server: `agent_guard on; agent_account $http_x_account; agent_idempotency on; location / { proxy_pass ${origin.url}; }`,
      });
      await guard.microseconds(Array.from({ length: count }, (_, index) => write(index)));
      console.log(`  ${name}: ${(await bytesPerKey.of({ redis })).toFixed(0)}`);
    }
    return true;
  },
};
