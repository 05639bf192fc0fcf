// A bad directory never crashes a worker, raises trust or replaces good keys.

import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { test } from 'node:test';
import {
  checkConfig, createSigner, directoryPath, mutate, seeded, startSignedSite, startVendor, until, verdicts,
} from './lib/index.js';

const { signed, unverified } = verdicts;
const malformed = unverified('directory_malformed');
const unavailable = unverified('directory_unavailable');

const signer = createSigner({ kid: 'key' });
const { jwk } = signer;
const document = JSON.stringify(signer.jwks);

const weak = createSigner({
  alg: 'rsa-v1_5-sha256',
  key: generateKeyPairSync('rsa', { modulusLength: 1024, privateKeyEncoding: { type: 'pkcs8', format: 'pem' } }).privateKey,
});
const p256 = createSigner({ alg: 'ecdsa-p256-sha256' }).jwk;
const keys = (...list) => ({ body: { keys: list } });

const bad = [
  ['an empty body', { body: '' }, malformed],
  ['a web page', { body: '<!DOCTYPE html><title>Just a moment</title>' }, malformed],
  ['half a document', { body: document.slice(0, -9) }, malformed],
  ['null', { body: 'null' }, malformed],
  ['an error in JSON', { body: { error: 'try later' } }, malformed],
  ['keys that are no list', { body: { keys: jwk } }, malformed],
  ['deep nesting', { body: '['.repeat(60000) }, malformed],
  ['a short key', keys({ ...jwk, x: jwk.x.slice(4) }), malformed],
  ['a key of small order', keys({ ...jwk, x: Buffer.alloc(32).toString('base64url') }), malformed],
  ['a point off its curve', keys({ ...p256, y: p256.x }), malformed],
  ['RSA of 1024 bits', keys(weak.jwk), malformed],
  ['a shared secret', keys({ kty: 'oct', kid: 'key', k: jwk.x }), malformed],
  ['a key for encryption', keys({ ...jwk, use: 'enc' }), malformed],
  ['300 keys', keys(...Array.from({ length: 300 }, (_, i) => ({ ...jwk, kid: `key-${i}` }))), malformed],
  ['a megabyte', { body: document + ' '.repeat(1 << 20) }, malformed],
  ['a megabyte once unpacked', { gzip: true, body: document + ' '.repeat(1 << 20) }, malformed],
  ['a body cut short', { cut: true, body: `${document}\n` }, unavailable],
  ['a 404', { status: 404, body: { keys: [] } }, unavailable],
  ['a 500', { status: 500, body: document }, unavailable],
  ['an endless redirect', { redirect: directoryPath }, unavailable],
];

const agentOf = (i) => `https://signer-${i}.example`;
const signAs = (i) => signer.sign('/', { agent: agentOf(i) });

/** An nginx with a listed signer for each response. */
async function start(t, responses, parameters = '') {
  const vendor = await startVendor(t);
  const serve = (list) => list.forEach((response, i) => vendor.serve(agentOf(i) + directoryPath, response));
  serve(responses);

  const bots = responses.map((_, i) => `agent_bot Bot${i} operator=Example purpose=agent signer=${agentOf(i)};`);
  const nginx = await startSignedSite(t, { http: `agent_fetch on ${vendor.fetchParams} ${parameters}; ${bots.join('\n')}` });
  const failed = (i, since) => nginx.log.waitFor(new RegExp(`cannot fetch "${agentOf(i)}/`), since);
  return { nginx, serve, failed };
}

test('the reason tells a bad directory from a missing one', async (t) => {
  const { nginx, failed } = await start(t, bad.map(([, response]) => response));
  for (const [i, [name, , expected]] of bad.entries()) {
    await failed(i);
    assert.equal(await nginx.verdict(signAs(i)), expected, name);
  }
});

test('neither replaces good keys, in memory or on the disk', async (t) => {
  const { nginx, serve, failed } = await start(t, bad.map(() => keys(jwk)), 'refresh=1s');
  const assertAllSigned = async () => {
    for (const [i, [name]] of bad.entries()) assert.equal(await nginx.verdict(signAs(i)), signed, name);
  };

  for (const i of bad.keys()) await until(async () => await nginx.verdict(signAs(i)) === signed);
  const mark = nginx.log.mark();
  serve(bad.map(([, response]) => response));
  for (const i of bad.keys()) await failed(i, mark);

  await assertAllSigned();
  await nginx.restart();
  await assertAllSigned();
});

test('keys of no use do not hide a good one', async (t) => {
  const { nginx } = await start(t, [keys({ kty: 'AKP', alg: 'ML-DSA-44', pub: 'AAAA' }, weak.jwk, jwk)]);
  await until(async () => await nginx.verdict(signAs(0)) === signed);
  assert.equal(await nginx.verdict(weak.sign('/', { agent: agentOf(0) })), unverified('key_unknown'));
});

test('of 200 mutations, only those that keep the key are signed', async (t) => {
  const random = seeded(7517);
  const documents = Array.from({ length: 200 }, () => mutate(document, random));
  const urlOf = (vendor, i) => `${vendor.url}/${i}`;

  const vendor = await startVendor(t);
  documents.forEach((body, i) => vendor.serve(urlOf(vendor, i), { body }));
  const bots = documents.map((_, i) => `agent_bot Bot${i} operator=Example purpose=agent signer=${urlOf(vendor, i)};`);
  const nginx = await startSignedSite(t, { http: `agent_fetch on ${vendor.fetchParams}; ${bots.join('\n')}` });

  const seen = new Set();
  for (const [i, text] of documents.entries()) {
    const result = await until(async () => {
      const verdict = await nginx.verdict(signer.sign('/', { agent: urlOf(vendor, i) }));
      return verdict !== unavailable && verdict;
    }, `directory ${i}`);

    seen.add(result);
    if (result !== signed) continue;
    const kept = JSON.parse(text).keys.find(({ kid }) => kid === jwk.kid);
    assert.deepEqual([kept.kty, kept.crv, Buffer.from(kept.x, 'base64url')],
      [jwk.kty, jwk.crv, Buffer.from(jwk.x, 'base64url')], text);
  }
  assert.ok(seen.has(signed) && seen.has(malformed));
});

test('a bad pinned file fails the load', async () => {
  for (const content of ['', document.slice(0, -9), weak.jwks]) {
    const { status, message } = await checkConfig({
      files: { 'keys.json': content },
      http: `agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
    });
    assert.equal(status, 1);
    assert.match(message, /keys\.json.* in .*nginx\.conf:\d+/);
  }
});
