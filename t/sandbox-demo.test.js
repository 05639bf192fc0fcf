// The demo shop's copy, behind its two nginx: the contract of docs/sandbox.md, end to end.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createSandboxShop } from '../demo/sandbox-shop.js';
import { startStage } from '../demo/stage.js';
import { fleetOf, realip, startNginx, startOrigin, startRedis, thisFile, until, userAgents } from './lib/index.js';

const { url, twinUrl, token, copyToken, copy } = await startStage(thisFile);

const call = (machine, line, { bearer = token, body } = {}) => fetch(machine + line.split(' ')[1], {
  method: line.split(' ')[0], body: JSON.stringify(body), headers: { authorization: `Bearer ${bearer}` },
});
const admin = async (line) => (await call(twinUrl, line.replace(' ', ' /guard/api/'), { body: { reason: 'a test' } })).json();

let visits = 0;

/** The products that a visitor has ordered, after ordering these. */
async function ordersOf(machine, userAgent, session, ...products) {
  const headers = { 'user-agent': userAgent, 'cookie': `sid=${session}`, 'x-forwarded-for': `198.51.100.${++visits}` };
  for (const product of products) {
    assert.equal((await fetch(`${machine}/orders`, { method: 'POST', headers, body: `product=${product}` })).status, 201);
  }
  return (await (await fetch(`${machine}/orders`, { headers })).json()).map(({ product }) => product);
}

test('the copy keeps state for each name, copies it on a fork, and drops it on deletion', async () => {
  let turn = 0;
  const orders = (...products) => ordersOf(turn++ % 2 ? url : twinUrl, 'Newcomer/1.0', 'one', ...products);

  assert.deepEqual(await orders('kettle'), ['kettle']);
  const [name] = copy.sandboxes.keys();
  assert.deepEqual(await ordersOf(url, 'Newcomer/1.0', 'other'), []);
  assert.deepEqual(await ordersOf(url, userAgents.browser, 'one'), []);

  await admin(`POST sandboxes/${name}/fork`);
  assert.deepEqual(await orders('teapot'), ['kettle', 'teapot']);

  const second = await admin(`POST sandboxes/${name}/fork`);
  // The copy makes a fork's state at its first request, so the parent must last until then.
  assert.deepEqual(await orders(), ['kettle']);
  await admin(`DELETE sandboxes/${name}`);
  await until(() => !copy.sandboxes.has(name), 'the copy to drop the parent');
  assert.deepEqual(await orders(), ['kettle']);

  await admin(`DELETE sandboxes/${second.name}`);
  await until(() => !copy.sandboxes.has(second.name), 'the copy to drop the fork');
  assert.deepEqual(await orders(), []);
});

test("the copy's token is good for the deleted names alone", async () => {
  const statuses = [];
  for (const line of ['GET /deleted/api/sandboxes?state=deleted', 'GET /deleted/api/sandboxes', 'PUT /deleted/api/lockdown',
    'GET /deleted/api/sandboxes?state=deleted&state=live', 'GET /guard/api/sandboxes']) {
    statuses.push((await call(url, line, { bearer: copyToken })).status);
  }
  assert.deepEqual(statuses, [200, 403, 403, 403, 401]);
});

test('the copy drops what has expired, and keeps nothing ephemeral', async (t) => {
  const shop = createSandboxShop();
  const origin = await startOrigin(t, shop.handle);
  const fleet = fleetOf(await startRedis(t));
  const nginx = await startNginx(t, {
    files: fleet.files,
    http: `include agent-guard/agents.conf; ${fleet.http} ${realip}`,
    server: `
      agent_guard on;
      agent_rule sandbox=@copy class=any;
      location /orders { agent_sandbox ephemeral; }
      location /products { agent_sandbox ttl=1s; }
      location @copy { include agent-guard/upstream/proxy.conf; proxy_pass ${origin.url}; }`,
  });

  assert.deepEqual([await ordersOf(nginx.url, userAgents.curl, 'one', 'kettle'), shop.sandboxes.size], [[], 0]);

  await nginx.request('/products');
  assert.equal(shop.sandboxes.size, 1);
  await until(async () => await shop.tidy(() => []) ?? shop.sandboxes.size === 0, 'the state to be dropped');
});
