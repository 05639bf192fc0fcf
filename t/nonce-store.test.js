// Spent nonces outlast reloads, dead workers and a full memory.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createSigner, startOrigin, startSignedSite, thisFile } from './lib/index.js';

const signer = createSigner();
const courier = createSigner({ agent: 'https://courier.example' });
const origin = await startOrigin(thisFile);

const memory = (size) => ({ 'memory.conf': `agent_memory ${size};` });

const startSite = (t, size) => startSignedSite(t, {
  bots: { Shopper: signer, Courier: courier },
  files: memory(size),
  http: 'include memory.conf;',
  server: `location / { proxy_pass ${origin.url}; }`,
});

const order = (by = signer) => by.sign({ method: 'POST' });

async function outcome(nginx, request) {
  const { status, json } = await nginx.request(request);
  return json.code ?? status;
}

const upheavals = [
  ['a reload', (nginx) => nginx.reload()],
  ['a larger agent_memory', (nginx) => nginx.reload({ files: memory('4m') })],
  ['a smaller agent_memory', (nginx) => nginx.reload({ files: memory('512k') })],
  ['the death of every worker', async (nginx) => { for (const pid of nginx.workers) await nginx.killWorker(pid); }],
];

for (const [name, upset] of upheavals) {
  test(`nonces stay spent through ${name}`, async (t) => {
    const nginx = await startSite(t, '1m');
    const requests = Array.from({ length: 20 }, () => order());
    const outcomes = () => Promise.all(requests.map((request) => outcome(nginx, request)));

    assert.deepEqual(await outcomes(), Array(20).fill(200));
    await upset(nginx);
    assert.deepEqual(await outcomes(), Array(20).fill('signature_replayed'));
    assert.equal(await outcome(nginx, order()), 200);
  });
}

test('a request that an old worker still serves holds its nonce', async (t) => {
  const nginx = await startSite(t, '1m');
  const barrier = origin.hold('/held');
  const request = order();
  const first = outcome(nginx, { ...request, path: '/held' });

  await barrier.reached();
  await nginx.reload({}, { drain: false });
  const second = await outcome(nginx, request);
  barrier.release();
  assert.deepEqual([await first, second], [200, 'signature_replayed']);
});

test('a signer that fills its share is told to wait, and harms nobody else', async (t) => {
  const nginx = await startSite(t, '256k');
  const labels = Array.from({ length: 16 }, (_, i) => `s${i}`);
  const bulky = () => labels.reduce((request, label) => signer.sign(request, { label }), { method: 'POST' });

  const accepted = [];
  const refusals = [];
  while (refusals.length < 30) {
    assert.ok(accepted.length < 1000, '256k cannot hold so many');
    const request = bulky();
    const response = await nginx.request(request);
    if (response.status === 200) accepted.push(request);
    else refusals.push(`${response.status} ${response.json.code} ${response.headers['retry-after'] > 0}`);
  }

  assert.deepEqual(refusals, Array(30).fill('503 nonce_store_full true'));
  assert.ok(accepted.length > 50, `room for only ${accepted.length} requests`);
  await nginx.log.waitFor(/raise "agent_memory"/);

  for (const request of accepted) assert.equal(await outcome(nginx, request), 'signature_replayed');
  assert.equal(await outcome(nginx, signer.sign('/')), 200);

  // Where a nonce goes is a matter of chance, so now and then one finds its places taken.
  const others = await Promise.all(Array.from({ length: 50 }, () => outcome(nginx, order(courier))));
  assert.ok(others.filter((result) => result === 200).length >= 45, String(others));
});
