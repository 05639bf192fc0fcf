// Directories at URLs that clients choose.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  certificateFor, createSigner, directoryPath, startOrigin, startSignedSite, startVendor, until, userAgents,
  variablesOf, verdicts,
} from './lib/index.js';

const { signed, unlisted, invalid, unverified } = verdicts;
const unavailable = unverified('directory_unavailable');
const forbidden = unverified('directory_forbidden');
const notListed = unverified('signer_not_listed');

const listed = createSigner();
const stranger = createSigner({ agent: 'https://stranger.example' });

/** Every fetch goes to the vendor: through it as a proxy or, with "direct", to its own address. */
async function start(t, { discovery = 'open', direct, http = '', ...options } = {}) {
  const vendor = await startVendor(t);
  const parameters = direct === undefined ? vendor.fetchParams : `ca=${vendor.ca} ${direct}`;
  const nginx = await startSignedSite(t, {
    bots: { Shopper: direct === undefined ? listed : { ...listed, agent: `${vendor.tlsUrl}/listed` } },
    directFetch: direct !== undefined,
    http: `agent_fetch on ${parameters}; agent_discovery ${discovery}; ${http}`,
    ...options,
  });
  const becomes = (request, expected) => until(async () => await nginx.verdict(request) === expected, expected);
  return { vendor, nginx, becomes };
}

test('by default a stranger causes no fetch', async (t) => {
  const { vendor, nginx } = await start(t, { discovery: 'listed' });
  vendor.publish(stranger);
  assert.deepEqual([await nginx.verdict(stranger.sign()), vendor.tunnels], [notListed, []]);
});

test('a stranger is unlisted, after one fetch for all workers', async (t) => {
  const { vendor, nginx } = await start(t, { workers: 4 });
  const directory = vendor.publish(stranger);

  // The vendor makes a host's certificate on first use, which the requests should not wait for.
  certificateFor('stranger.example');
  const results = await Promise.all(Array.from({ length: 12 }, () => nginx.verdict(stranger.sign())));
  assert.deepEqual([results, vendor.hits(directory)], [Array(12).fill(unlisted), 1]);

  const forger = createSigner({ agent: stranger.agent, kid: stranger.keyid });
  assert.equal(await nginx.verdict(forger.sign()), invalid('signature_mismatch'));
});

test('a stranger gets no name from a user agent, a key id or a borrowed key', async (t) => {
  const { vendor, nginx, becomes } = await start(t, {
    http: 'agent_bot GPTBot operator=OpenAI purpose=training;',
    server: `
      location / { return 204; }
      location /members {
        agent_rule allow operator=OpenAI,Shopper;
        agent_rule deny class=any;
        return 204;
      }`,
  });
  const namesake = createSigner({ agent: stranger.agent, kid: listed.keyid });
  const borrowed = createSigner({ agent: 'https://borrower.example', key: listed.privateKey.export({ format: 'jwk' }) });

  for (const by of [namesake, borrowed]) {
    vendor.publish(by);
    await becomes(by.sign(), unlisted);
    const response = await nginx.request(by.sign({ path: '/members', headers: { 'user-agent': userAgents.gptbot } }));
    assert.deepEqual([response.status, variablesOf(response)],
      [403, { class: 'unlisted', signature: 'valid', reason: 'signature_valid', signer: by.agent }]);
  }
  assert.equal(await nginx.verdict(namesake.sign('/', { agent: listed.agent })), invalid('signature_mismatch'));
  assert.equal(await nginx.verdict(listed.sign(namesake.sign(), { label: 'second' })), signed);
});

test('another path on a listed host is fetched as sent, and is a stranger', async (t) => {
  const { vendor, becomes } = await start(t);
  const guest = createSigner({ agent: `${listed.agent}/uploads/keys.json` });
  vendor.publish(guest);
  await becomes(guest.sign(), unlisted);
});

test('the digest and the nonce of a stranger are checked too', async (t) => {
  const origin = await startOrigin(t);
  const { vendor, nginx, becomes } = await start(t, { server: `location / { proxy_pass ${origin.url}; }` });
  vendor.publish(stranger);
  await becomes(stranger.sign(), unlisted);

  const request = stranger.sign({ body: 'one' }, { digest: 'sha-256' });
  const codes = [];
  for (const body of ['two', 'one', 'one']) codes.push((await nginx.request(request, { body })).json.code);
  assert.deepEqual(codes, ['digest_mismatch', undefined, 'signature_replayed']);
});

test('a signature that could not count anyway causes no fetch', async (t) => {
  const { vendor, nginx } = await start(t);
  assert.equal(await nginx.verdict(stranger.sign('/', { params: { created: 1 } })), invalid('signature_expired'));
  assert.equal(await nginx.verdict(stranger.sign({ host: 'victim.example' })), unverified('host_not_named'));
  assert.deepEqual(vendor.tunnels, []);
});

test('a failure is remembered', async (t) => {
  const { vendor, nginx } = await start(t);
  for (let i = 0; i < 30; i++) assert.equal(await nginx.verdict(stranger.sign()), unavailable);
  assert.ok(vendor.tunnels.length <= 4, `${vendor.tunnels.length} fetches`);
});

test('a flood of invented signers is no flood of fetches', async (t) => {
  const { vendor, nginx, becomes } = await start(t, { workers: 1 });
  vendor.publish(stranger);
  await becomes(stranger.sign(), unlisted);

  for (let i = 0; i < 400; i++) {
    assert.equal(await nginx.verdict(stranger.sign('/', { agent: `https://flood.example/${i}` })), unavailable);
  }
  assert.ok(vendor.tunnels.length < 100, `${vendor.tunnels.length} fetches`);
  assert.equal(await nginx.verdict(stranger.sign()), unlisted);

  const newcomer = createSigner({ agent: 'https://newcomer.example' });
  vendor.publish(newcomer);
  await becomes(newcomer.sign({ from: '127.0.0.2' }), unlisted);
});

test('a redirect is not followed', async (t) => {
  const { vendor, nginx } = await start(t);
  vendor.serve(stranger.agent + directoryPath, { redirect: '/keys' });
  vendor.serve(`${stranger.agent}/keys`, { body: stranger.jwks });
  assert.match(await nginx.verdict(stranger.sign()), /^anonymous unverified directory_/);
  assert.equal(vendor.hits(`${stranger.agent}/keys`), 0);
});

const ownUrls = ({ tlsUrl }) => [tlsUrl, tlsUrl.replace('127.0.0.1', 'localhost')];

for (const [name, direct] of [['through a proxy', undefined], ['directly', ''], ['with another range allowed', 'allow=127.0.1.0/24']]) {
  test(`loopback is out of reach ${name}`, async (t) => {
    const { vendor, becomes } = await start(t, { direct });
    for (const agent of ownUrls(vendor)) {
      const local = createSigner({ agent });
      vendor.publish(local);
      await becomes(local.sign(), forbidden);
    }
    assert.deepEqual([vendor.requests, vendor.tunnels], [[], []]);
  });
}

test('allow= opens a range, to HTTPS alone', async (t) => {
  const { vendor, nginx, becomes } = await start(t, { direct: 'allow=127.0.0.1/32' });
  const [plain, ...secure] = [vendor.url, ...ownUrls(vendor)].map((agent) => createSigner({ agent }));
  for (const each of secure) {
    vendor.publish(each);
    await becomes(each.sign(), unlisted);
  }

  const directory = vendor.publish(plain);
  assert.deepEqual([await nginx.verdict(plain.sign()), vendor.hits(directory)], [forbidden, 0]);
});

test('a wildcard stands for one label, and each host has its own keys', async (t) => {
  const { vendor, nginx, becomes } = await start(t, {
    discovery: 'listed',
    http: 'agent_bot Fleet operator=Cloud purpose=hosted signer=https://*.keys.*.cloud.example;',
  });
  const [anna, bert] = ['anna', 'bert'].map((name) => createSigner({ agent: `https://${name}.keys.east.cloud.example` }));
  vendor.publish(anna);
  vendor.publish(bert);

  await becomes(anna.sign(), signed);
  const { name, signer } = variablesOf(await nginx.request(anna.sign()));
  assert.deepEqual([name, signer], ['Fleet', anna.agent]);
  await becomes(anna.sign('/', { agent: bert.agent }), unverified('key_unknown'));

  for (const agent of [
    'https://keys.east.cloud.example',
    'https://a.b.keys.east.cloud.example',
    'https://a.keys.east.cloud.example.evil.example',
    'https://a.keys.east.cloud.example:8443',
    'https://a.keys.east.cloud.example/uploads/keys',
    'https://evil/.keys.east.cloud.example',
  ]) {
    assert.equal(await nginx.verdict(anna.sign('/', { agent })), notListed, agent);
  }
  assert.equal(vendor.tunnels.length, 2);
});
