// Buckets under concurrency, reloads, dead workers and a flood of keys.

import assert from 'node:assert/strict';
import { startOrigin, thisFile } from './lib/index.js';
import { testBothStores, zone } from './lib/limited-site.js';

const origin = await startOrigin(thisFile);

const limited = (zones, options) => ({
  zones,
  files: { 'html/page': 'page' },
  server: `agent_limit z; location /page { } location / { proxy_pass ${origin.url}; }`,
  ...options,
});
const withZones = (zones) => ({ files: { 'zones.conf': zones } });

/** Sends the paths down one connection, and gives how many got 200. */
async function pipeline(nginx, paths) {
  const heads = paths.map((path, i) =>
    `HEAD ${path} HTTP/1.1\r\nHost: shop.example\r\n${i === paths.length - 1 ? 'Connection: close\r\n' : ''}\r\n`);
  const statuses = (await nginx.raw(heads.join(''))).text.match(/(?<=^HTTP\/1\.1 )\d+/gm);
  assert.deepEqual([statuses.length, statuses.filter((status) => !/200|429/.test(status))], [paths.length, []]);
  return statuses.filter((status) => status === '200').length;
}

/** The same on many connections to every machine at once. */
async function load(machines, connections, each, pathOf) {
  const passed = await Promise.all(Array.from({ length: connections }, (_, c) =>
    pipeline(machines[c % machines.length], Array.from({ length: each }, (_, i) => pathOf(c * each + i)))));
  return passed.reduce((sum, count) => sum + count);
}

testBothStores('requests that race get exactly the burst', limited(zone('z', 'ip', 100)), async ({ machines }) => {
  assert.equal(await load(machines, 40, 10, () => '/page'), 100);
});

testBothStores('a busy key gets its burst, and no more than the promise',
  limited(zone('z', 'ip', 500, 'rate=200r/s')), async ({ machines }) => {
    const began = performance.now();
    const passed = await load(machines, 20, 150, () => '/page');
    const seconds = (performance.now() - began) / 1000;
    assert.ok(passed >= 450 && passed <= 500 + 200 * (seconds + 0.1), `${passed} in ${seconds} s`);
  });

testBothStores('a client within nine tenths of the burst is never refused',
  limited(zone('z', '$arg_k', 1000, 'rate=1000r/s')), async ({ machines }) => {
    assert.equal(await load(machines, 30, 90, (i) => `/page?k=${i % 3}`), 2700);
  });

testBothStores('buckets outlast reloads and workers', limited(zone('z', '$arg_k', 3)),
  async ({ machines, reload, room, statuses }) => {
    const upheavals = [
      () => reload(),
      () => reload(withZones(zone('added', 'ip', 1) + zone('z', '$arg_k', 3))),
      () => reload(withZones(`agent_memory 1m; ${zone('z', '$arg_k', 3)}`)),
      async () => { for (const pid of machines[0].workers) await machines[0].killWorker(pid); },
    ];
    for (const [i, upset] of upheavals.entries()) {
      await statuses(2, 'curl', `/?k=${i}`);
      await upset();
      assert.equal(await room('curl', `/?k=${i}`), 1, String(upset));
    }
  });

testBothStores('a new burst keeps what was spent', limited(zone('z', 'ip', 3)), async ({ ask, reload, room }) => {
  await room('curl', '/');
  await reload(withZones(zone('z', 'ip', 5)));
  assert.equal(await room('curl', '/'), 2);

  await reload(withZones(zone('z', 'ip', 2)));
  const { status, headers } = await ask('curl', '/');
  assert.ok(status === 429 && headers['retry-after'] <= 3600, `${status} ${headers['retry-after']}`);
});

testBothStores('a new rate applies at once, with full buckets', limited(zone('z', 'ip', 5, 'rate=1r/d')),
  async ({ ask, reload, room }) => {
    await ask('curl', '/');
    await reload(withZones(zone('z', 'ip', 5, 'rate=1r/h')));
    assert.equal(await room('curl', '/'), 5);

    await reload(withZones(zone('z', 'ip', 5, 'rate=2r/d')));
    assert.equal(await room('curl', '/'), 5);
  });

// The flood's buckets last longer than the victims', which would therefore go first.
testBothStores('a flood of keys frees no client that is over its limit, and no nonce', {
  zones: `agent_memory 256k; ${zone('z', '$arg_k', 1, 'rate=1r/d')} ${zone('victims', '$arg_v', 5)}`,
  files: { 'html/page': 'page' },
  server: `agent_limit z; agent_limit victims cost=2; location /page { } location / { proxy_pass ${origin.url}; }`,
}, async ({ machines: [nginx], redis }) => {
  const order = { method: 'POST', signing: { params: { nonce: 'only-one' } } };
  await nginx.expect(['shopper', '/', 200, order], ['curl', '/?k=refused', 200], ['curl', '/?k=refused', 429],
    ['curl', '/?v=drained', 200], ['curl', '/?v=drained', 200]);

  assert.equal(await load([nginx], 30, 600, (i) => `/page?k=${i}`), 18_000);

  // What is left is the machine's own memory.
  await redis?.kill();
  await nginx.expect(['shopper', '/', 403, order], ['curl', '/?k=refused', 429], ['curl', '/?v=drained', 429],
    ['curl', '/?k=new', 200], ['curl', '/?k=new', 429], ['shopper', '/', 200, { method: 'POST' }]);
});
