// The key directories of listed signers: when they are fetched, and who waits for them.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import { test } from 'node:test';
import {
  createSigner, requestHead, startOrigin, startSignedSite, startVendor, thisFile, until, verdictOf, verdicts,
} from './lib/index.js';

const { signed, unverified } = verdicts;
const unavailable = unverified('directory_unavailable');
const unknown = unverified('key_unknown');

const signer = createSigner();
const successor = createSigner();
const origin = await startOrigin(thisFile);

/** "prepare" sets the vendor up before nginx first asks it; what it gives is the "barrier". */
async function start(t, { prepare, parameters = '', ...options } = {}) {
  const vendor = await startVendor(t);
  const directory = vendor.publish(signer);
  const barrier = prepare?.(vendor, directory);
  const nginx = await startSignedSite(t, {
    http: `
      agent_fetch on ${vendor.fetchParams} ${parameters};
      agent_bot Shopper operator=Example purpose=agent signer=${signer.agent};`,
    server: `location / { proxy_pass ${origin.url}; } location = /status { stub_status; }`,
    ...options,
  });

  const inProgress = async () => Number(/Writing: (\d+)/.exec((await nginx.request('/status')).text)[1]) - 1;
  return {
    vendor,
    directory,
    barrier,
    nginx,
    waiting: (count) => until(async () => await inProgress() === count, `${count} waiting requests`),
    becomes: (by, expected) => until(async () => await nginx.verdict(by.sign()) === expected, expected),
    everywhere: async (by) => [...new Set(await Promise.all(Array.from({ length: 12 }, () => nginx.verdict(by.sign()))))],
  };
}

const held = (vendor, directory) => vendor.hold(directory);
const hanging = (vendor, directory) => vendor.serve(directory, { hang: true });

test('a directory is fetched at start, once for all workers', async (t) => {
  const { vendor, directory, becomes, everywhere } = await start(t, { workers: 4 });
  await until(() => vendor.hits(directory));
  await becomes(signer, signed);

  assert.deepEqual(await everywhere(signer), [signed]);
  assert.equal(vendor.hits(directory), 1);
  assert.match(vendor.last.headers.accept, /^application\/http-message-signatures-directory\+json/);
});

test('the first requests wait for one fetch, and keep their bodies', async (t) => {
  const { vendor, directory, barrier, nginx, waiting } = await start(t, { prepare: held, workers: 4, listen: ['h2c'] });
  const requests = Array.from({ length: 12 }, (_, i) =>
    signer.sign({ via: i % 2 ? 'http' : 'h2c', body: `order ${i} `.repeat(i * 1000 + 1) }, { digest: 'sha-256' }));

  await barrier.reached();
  const responses = Promise.all(requests.map((request) => nginx.request(request)));
  await waiting(requests.length);
  barrier.release();

  for (const [i, response] of (await responses).entries()) {
    assert.equal(verdictOf(response), signed);
    assert.ok(response.json.body === requests[i].body);
  }
  assert.equal(vendor.hits(directory), 1);
});

test('a vendor that hangs holds up its own signer briefly, and nobody else', async (t) => {
  const { nginx, waiting } = await start(t, { prepare: hanging, workers: 1 });
  const verdict = nginx.verdict(signer.sign());
  await waiting(1);
  assert.equal((await nginx.request('/')).status, 200);
  assert.equal(await verdict, unavailable);
});

test('a client that leaves while it waits is not forwarded', async (t) => {
  const { barrier, nginx, waiting, becomes } = await start(t, { prepare: held, workers: 1 });
  const socket = await nginx.connect();
  socket.write(requestHead(signer.sign('/left')));
  await waiting(1);
  socket.destroy();
  await waiting(0);

  barrier.release();
  await becomes(signer, signed);
  assert.equal(origin.hits('/left'), 0);
});

test('a stream that is reset while it waits does not disturb its neighbour', async (t) => {
  const { barrier, nginx, waiting } = await start(t, { prepare: held, workers: 1, listen: ['h2c'] });
  const session = http2.connect(`http://127.0.0.1:${nginx.ports.h2c}`);
  try {
    const [reset, kept] = ['/reset', '/kept'].map((path) =>
      session.request({ ':path': path, ':authority': 'shop.example', ...signer.sign().headers }));
    const response = once(kept, 'response');
    await waiting(2);
    reset.close(http2.constants.NGHTTP2_CANCEL);
    await waiting(1);

    barrier.release();
    const [headers] = await response;
    assert.deepEqual([verdictOf({ headers }), origin.hits('/reset')], [signed, 0]);
  } finally {
    session.destroy();
  }
});

test('a request that waits through a reload gets its keys', async (t) => {
  const { barrier, nginx, waiting, becomes } = await start(t, { prepare: held, workers: 1 });
  await barrier.reached();
  const verdict = nginx.verdict(signer.sign());
  await waiting(1);
  await nginx.reload({}, { drain: false });
  barrier.release();

  assert.equal(await verdict, signed);
  await becomes(signer, signed);
});

test('a fetch that a reload cuts short is begun again', async (t) => {
  const { vendor, directory, nginx, becomes } = await start(t, { prepare: hanging });
  await until(() => vendor.hits(directory));
  vendor.publish(signer);
  await nginx.reload();
  await becomes(signer, signed);
});

test('nginx quits during a fetch, and answers who waits', async (t) => {
  const { nginx, waiting } = await start(t, { prepare: hanging });
  const verdict = nginx.verdict(signer.sign());
  await waiting(1);
  await nginx.stop();
  assert.equal(await verdict, unavailable);
});

test('a reload keeps the keys without a fetch', async (t) => {
  const { vendor, directory, nginx, becomes, everywhere } = await start(t);
  await becomes(signer, signed);
  await nginx.reload();
  assert.deepEqual([await everywhere(signer), vendor.hits(directory)], [[signed], 1]);
});

test('a restart takes the keys from the disk', async (t) => {
  const { vendor, directory, nginx, becomes, everywhere } = await start(t);
  await becomes(signer, signed);
  vendor.serve(directory, { status: 500 });
  await nginx.restart();
  assert.deepEqual(await everywhere(signer), [signed]);
});

test('a refresh replaces the keys, also after a reload', async (t) => {
  const { vendor, nginx, becomes, everywhere } = await start(t, { parameters: 'refresh=1s' });
  await becomes(signer, signed);
  await nginx.reload();
  vendor.publish(successor);

  await becomes(signer, unknown);
  assert.deepEqual([await everywhere(signer), await everywhere(successor)], [[unknown], [signed]]);
});

test('a directory that was down at start is tried again', async (t) => {
  const down = (vendor, directory) => vendor.serve(directory, { status: 503 });
  const { vendor, nginx, becomes } = await start(t, { prepare: down });
  await nginx.log.waitFor(/cannot fetch "https:\/\/agent\.example\/.*503/);
  assert.equal(await nginx.verdict(signer.sign()), unavailable);

  vendor.publish(signer);
  await becomes(signer, signed);
});

test('neither no-store nor a flood of unknown keys makes a flood of fetches', async (t) => {
  const noStore = (vendor, directory) => vendor.serve(directory, { headers: { 'cache-control': 'no-store' }, body: signer.jwks });
  const { vendor, directory, nginx, becomes, everywhere } = await start(t, { prepare: noStore });
  await becomes(signer, signed);

  const flood = Array.from({ length: 100 }, (_, i) => nginx.verdict(signer.sign('/', { params: { keyid: `key-${i}` } })));
  assert.deepEqual(await Promise.all(flood), Array(100).fill(unknown));
  assert.deepEqual(await everywhere(signer), [signed]);
  assert.ok(vendor.hits(directory) <= 3, `${vendor.hits(directory)} fetches`);
});

test('a listed directory may redirect, and be compressed', async (t) => {
  const { becomes } = await start(t, {
    prepare(vendor, directory) {
      vendor.serve(directory, { redirect: 'https://cdn.example/keys' });
      vendor.serve('https://cdn.example/keys', { gzip: true, body: signer.jwks });
    },
  });
  await becomes(signer, signed);
});

test('a pinned signer is never fetched', async (t) => {
  const vendor = await startVendor(t);
  vendor.publish(successor);
  const nginx = await startSignedSite(t, { bots: { Shopper: signer }, http: `agent_fetch on ${vendor.fetchParams};` });
  assert.deepEqual([await nginx.verdict(signer.sign()), await nginx.verdict(successor.sign())], [signed, unknown]);
  assert.deepEqual(vendor.tunnels, []);
});

test('with fetching off, a directory is unavailable', async (t) => {
  const nginx = await startSignedSite(t, { http: `agent_bot Shopper operator=Example purpose=agent signer=${signer.agent};` });
  assert.equal(await nginx.verdict(signer.sign()), unavailable);
});
