// The cache of verified signatures, and the budget for failed ones.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  createSigner, now, rawVerdicts, realip, requestHead, startSignedSite, startVendor, until, verdicts, withHeaders,
} from './lib/index.js';

const { signed, invalid, unverified } = verdicts;
const mismatch = invalid('signature_mismatch');
const spent = unverified('verification_budget_spent');

const signer = createSigner();

// The dearest to verify, so that few forgeries spend a budget.
const dear = createSigner({ alg: 'ecdsa-p384-sha384' });

// Each worker has a cache and a budget of its own.
const startSite = (t, http = '') => startSignedSite(t, { workers: 1, bots: { Shopper: [signer, dear] }, http });

test('a cached signature vouches for no other request', async (t) => {
  const nginx = await startSite(t);
  const request = signer.sign('/a', { cover: ['@path'] });
  const { signature } = signer.sign('/a', { cover: ['@path'] }).headers;

  for (let round = 0; round < 2; round++) {
    assert.equal(await nginx.verdict(request), signed);
    assert.equal(await nginx.verdict(request, { path: '/b' }), mismatch);
    assert.equal(await nginx.verdict(withHeaders(request, { signature })), mismatch);
  }
});

test('a cached signature still expires', async (t) => {
  const nginx = await startSite(t, 'agent_signature skew=0;');
  const request = await until(async () => {
    const brief = signer.sign('/', { params: { expires: now() } });
    return await nginx.verdict(brief) === signed && brief;
  }, 'a signature to arrive within its second');

  await until(async () => await nginx.verdict(request) === invalid('signature_expired'));
});

test('a cached signature falls with its key', async (t) => {
  const first = createSigner({ kid: 'key' });
  const vendor = await startVendor(t);
  const directory = vendor.publish(first);
  const nginx = await startSignedSite(t, {
    workers: 1,
    http: `
      agent_fetch on ${vendor.fetchParams} refresh=1s;
      agent_bot Shopper operator=Example purpose=agent signer=${first.agent};`,
  });
  const request = first.sign();
  const becomes = (expected) => until(async () => await nginx.verdict(request) === expected, expected);

  await becomes(signed);
  vendor.publish(createSigner({ kid: 'key' }));
  await becomes(mismatch);
  vendor.serve(directory, { body: { keys: [] } });
  await becomes(unverified('key_unknown'));
});

const forgery = { ...dear.sign('/', { cover: ['@path'], params: { expires: now() + 3600 } }), path: '/forged' };
const from = (address, request) => withHeaders(request, { 'x-forwarded-for': address });

/** Sends the requests in one piece, so that no budget has time to recover. */
async function burst(nginx, requests) {
  const heads = requests.map((request, i) =>
    requestHead(withHeaders(request, { connection: i === requests.length - 1 ? 'close' : undefined })));
  return rawVerdicts(await nginx.raw(heads.join('')));
}

const forgeries = (addressOf, count = 100) => Array.from({ length: count }, (_, i) => from(addressOf(i), forgery));

/** Floods until forgeries go untried, and gives the verdicts on the requests that follow at once. */
const afterFlood = (nginx, addressOf, requests) => until(async () => {
  const results = await burst(nginx, [...forgeries(addressOf), ...requests]);
  const flood = results.splice(0, results.length - requests.length);
  assert.deepEqual(flood.filter((result) => result !== mismatch && result !== spent), []);
  return flood.at(-1) === spent && results;
}, 'the budget to run out');

test('forgeries spend the budget of their own address', async (t) => {
  const nginx = await startSite(t, realip);
  const cached = from('192.0.2.1', signer.sign());
  assert.equal(await nginx.verdict(cached), signed);

  assert.deepEqual(await afterFlood(nginx, () => '192.0.2.1', [from('192.0.2.2', signer.sign()), cached]), [signed, signed]);
  await until(async () => await nginx.verdict(from('192.0.2.1', signer.sign())) === signed, 'the budget to recover');
});

test('an IPv6 /64 has one budget', async (t) => {
  const nginx = await startSite(t, realip);
  assert.deepEqual(await afterFlood(nginx, (i) => `2001:db8::${i}`, [from('2001:db8:1::1', signer.sign())]), [signed]);
});

test('forgeries from ever new addresses do not starve a known signer', async (t) => {
  const nginx = await startSite(t, realip);
  const honest = () => from('192.0.2.2', signer.sign());
  assert.equal(await nginx.verdict(honest()), signed);

  // Another address may by chance take the signer's place in the table, so it keeps signing.
  let next = 0;
  const newAddress = () => `10.0.${++next >> 8 & 255}.${next & 255}`;
  await until(async () => (await afterFlood(nginx, newAddress, [honest()]))[0] === signed);
});

test('valid signatures spend nothing', async (t) => {
  const nginx = await startSite(t);
  const results = await burst(nginx, Array.from({ length: 100 }, () => dear.sign()));
  assert.deepEqual(results, Array(100).fill(signed));
});
