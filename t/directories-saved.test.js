// How long the saved copy of a key directory counts.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  createSigner, now, showVariables, startNginx, startVendor, until, verdictOf, verdicts,
} from './lib/index.js';

test('keys count for 30 days after their directory was last confirmed', async (t) => {
  const signer = createSigner();
  const vendor = await startVendor(t);
  vendor.publish(signer);

  const offline = `agent_bot Shopper operator=Example purpose=agent signer=${signer.agent};`;
  const online = `agent_fetch on ${vendor.fetchParams}; ${offline}`;
  const nginx = await startNginx(t, {
    http: online,
    server: `agent_guard on; ${showVariables('class', 'signature', 'reason')} location / { return 204; }`,
  });
  const name = await until(
    () => readdirSync(nginx.path('state')).find((file) => file.endsWith('.copy')), 'the saved copy');
  const copy = nginx.path(`state/${name}`);

  async function restartAfter(days, http) {
    await nginx.stop();
    writeFileSync(copy, readFileSync(copy, 'utf8').replace(/confirmed=\d+/, `confirmed=${now() - days * 86400}`));
    await nginx.start({ http });
  }
  const verdict = async () => verdictOf(await nginx.request(signer.sign('/')));

  await restartAfter(29, offline);
  assert.equal(await verdict(), verdicts.signed);

  await restartAfter(31, offline);
  assert.equal(await verdict(), verdicts.unverified('directory_stale'));

  await restartAfter(31, online);
  await until(async () => await verdict() === verdicts.signed, 'the directory to be confirmed again');
});
