// Published requests, and the published keys that made them.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  createSigner, dataPath, needsData, startOrigin, startSignedSite, startVendor, until, verdictOf, verdicts,
} from './lib/index.js';

const { signed, invalid, unverified } = verdicts;

const load = (name) => JSON.parse(readFileSync(dataPath(`signatures/${name}.json`), 'utf8'));

const agent = 'https://signature-agent.test';

/** Allows for signatures that were made long ago, but not for ones that have expired. */
const startSite = (t, jwks, options) => startSignedSite(t, {
  bots: { Example: jwks.map((jwk) => ({ agent, jwk })) },
  serverName: 'example.com',
  http: 'agent_signature max_age=60y replay=off;',
  ...options,
});

const publicKeys = ({ keys }) => Object.values(keys).flatMap((key) => key.public_jwk ?? []);

function describe({ method, target, headers: lines, body }) {
  const headers = {};
  for (const [name, value] of lines) (headers[name.toLowerCase()] ??= []).push(value);
  const { host: [host], ...others } = headers;
  return { method, path: target, host, headers: others, body: body || undefined };
}

const hasExpired = (input) => /;expires=(\d+)/.exec(input)[1] * 1000 < Date.now();

for (const draft of ['draft-ietf-protocol-01', 'draft-meunier-protocol-02']) {
  test(`the requests of ${draft}`, needsData, async (t) => {
    const published = load(`${draft}/appendix-e`);
    const nginx = await startSite(t, publicKeys(published));
    const results = [];

    for (const { id, request, signature_input: input } of published.vectors.filter(({ response }) => !response)) {
      results.push(await nginx.verdict(describe(request)));
      assert.equal(results.at(-1), hasExpired(input) ? invalid('signature_expired') : signed, id);
    }
    assert.equal(results.filter((result) => result === signed).length, 2);
  });
}

for (const version of ['v1', 'v2']) {
  test(`Cloudflare's vectors, ${version}`, needsData, async (t) => {
    const vectors = load(`cloudflare/web_bot_auth_architecture_${version}`);
    const nginx = await startSite(t, publicKeys(load('draft-ietf-protocol-01/appendix-e')));

    for (const { target_url: url, signature, signature_input: input, signature_agent: claim } of vectors) {
      const { host, pathname: path } = new URL(url);
      const headers = { signature, 'signature-input': input, 'signature-agent': claim };
      const expected = claim ? signed : unverified('signature_agent_missing');
      assert.equal(await nginx.verdict({ host, path, headers }),
        hasExpired(input) ? invalid('signature_expired') : expected, input);
    }
  });
}

test('the requests of RFC 9421 are not Web Bot Auth', needsData, async (t) => {
  const published = load('rfc9421/appendix-b');
  const nginx = await startSite(t, publicKeys(published));

  for (const { id, request } of published.vectors.filter(({ response }) => !response)) {
    assert.equal(await nginx.verdict(describe(request)), 'anonymous none user_agent_missing', id);
  }
});

test('the digests of RFC 9530', needsData, async (t) => {
  const signer = createSigner();
  const origin = await startOrigin(t);
  const nginx = await startSignedSite(t, { bots: { Shopper: signer }, server: `location / { proxy_pass ${origin.url}; }` });

  for (const { body, field_value: digest } of load('rfc9530/digests')) {
    const request = () => signer.sign({ body, headers: { 'content-digest': digest } }, { cover: ['content-digest'] });
    const response = await nginx.request(request());
    assert.deepEqual([verdictOf(response), response.json.body], [signed, body]);
    assert.equal((await nginx.request(request(), { body: `${body} ` })).json.code, 'digest_mismatch');
  }
});

async function assertCountOnlyIfPinned(t, signers) {
  const vendor = await startVendor(t);
  vendor.publish(...signers);
  const pinned = await startSignedSite(t, { bots: { Example: signers } });
  const fetched = await startSignedSite(t, {
    http: `agent_fetch on ${vendor.fetchParams}; agent_bot Example operator=Example purpose=agent signer=${agent};`,
  });
  await until(async () => await fetched.verdict(signers[0].sign()) !== unverified('directory_unavailable'));

  for (const signer of signers) {
    assert.equal(await pinned.verdict(signer.sign()), signed, signer.alg);
    assert.equal(await fetched.verdict(signer.sign()), unverified('key_published_for_tests'), signer.alg);
  }
}

test('the keys of RFC 9421 count only where they are pinned', needsData, async (t) => {
  const { keys } = load('rfc9421/appendix-b');
  await assertCountOnlyIfPinned(t, [
    ['test-key-rsa', 'rsa-v1_5-sha256'],
    ['test-key-rsa-pss', 'rsa-pss-sha512'],
    ['test-key-ecc-p256', 'ecdsa-p256-sha256'],
    ['test-key-ed25519', 'ed25519'],
  ].map(([kid, alg]) => createSigner({ agent, alg, kid, key: keys[kid].private_jwk })));
});

test('a key from a seed of zeros counts only where it is pinned', async (t) => {
  const key = { kty: 'OKP', crv: 'Ed25519', d: Buffer.alloc(32).toString('base64url'), x: '' };
  await assertCountOnlyIfPinned(t, [createSigner({ agent, key, kid: 'innocent' })]);
});
