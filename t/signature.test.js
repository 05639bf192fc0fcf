// Algorithms, parameters, the Signature-Agent field, and several signatures at once.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  algorithms, createSigner, now, startSignedSite, thisFile, thumbprint, userAgents, variablesOf, verdicts,
  withHeaders,
} from './lib/index.js';

const { signed, invalid, unverified } = verdicts;

const signers = Object.fromEntries(algorithms.map((alg) => [alg, createSigner({ alg })]));
const signer = signers.ed25519;
const courier = createSigner({ agent: 'https://courier.example', kid: 'short' });
const stranger = createSigner({ agent: 'https://stranger.example' });
const forger = createSigner({ kid: signer.keyid });

const withJwk = (members, options) => {
  const made = createSigner(options);
  return { ...made, jwk: { ...made.jwk, ...members } };
};
const retired = withJwk({ exp: now() - 3600 });
const early = withJwk({ nbf: now() + 3600 });
const current = withJwk({ nbf: now() - 3600, exp: now() + 3600 });
const pssOnly = withJwk({ alg: 'PS512' }, { alg: 'rsa-pss-sha512' });

const nginx = await startSignedSite(thisFile, {
  listen: ['h2c', 'tls'],
  bots: { Shopper: [...Object.values(signers), retired, early, current, pssOnly], Courier: courier },
  http: `
    server {
      include listen.conf;
      server_name strict.example;
      agent_signature max_age=10m skew=0;
      location / { return 204; }
    }`,
});

test('a valid signature sets every variable', async () => {
  const response = await nginx.request(signer.sign({ headers: { 'user-agent': userAgents.browser } }));
  assert.deepEqual(variablesOf(response), {
    class: 'signed',
    signature: 'valid',
    reason: 'signature_valid',
    signer: 'https://agent.example',
    name: 'Shopper',
    operator: 'Shopper',
    purpose: 'agent',
  });
});

test('a forgery names no signer', async () => {
  const variables = variablesOf(await nginx.request(forger.sign()));
  assert.deepEqual([variables.class, variables.signer], ['spoofed', undefined]);
});

for (const alg of algorithms) {
  test(`${alg} verifies over every protocol`, async () => {
    for (const via of ['http', 'https', 'h2c', 'h2']) {
      const request = signers[alg].sign({ via, path: '/a?b=c' }, { cover: ['@method', '@target-uri'] });
      assert.equal(await nginx.verdict(request), signed, via);
      assert.equal(await nginx.verdict(request, { path: '/a?b=d' }), invalid('signature_mismatch'), via);
    }
  });

  test(`${alg} refuses a signature that is altered, cut or padded`, async () => {
    const request = signers[alg].sign();
    const good = request.signature;
    const flipped = good.map((byte, i) => (i === 7 ? byte ^ 1 : byte));
    for (const bytes of [flipped, good.subarray(1), Buffer.concat([good, Buffer.alloc(1)]), Buffer.alloc(good.length)]) {
      const altered = withHeaders(request, { signature: `sig1=:${bytes.toString('base64')}:` });
      assert.equal(await nginx.verdict(altered), invalid('signature_mismatch'));
    }
  });
}

test('without "alg" the key decides', async () => {
  for (const each of [signer, signers['ecdsa-p256-sha256'], signers['ecdsa-p384-sha384'], pssOnly]) {
    assert.equal(await nginx.verdict(each.sign('/', { params: { alg: undefined } })), signed, each.alg);
  }
});

test('a key that names its algorithm serves no other', async () => {
  const key = pssOnly.privateKey.export({ type: 'pkcs8', format: 'pem' });
  const request = createSigner({ alg: 'rsa-v1_5-sha256', key }).sign();
  assert.equal(await nginx.verdict(request), invalid('algorithm_mismatch'));
});

const at = (created, expires) => ({ params: { created: now() + created, expires: now() + expires } });

const parameters = [
  ['no nonce', { params: { nonce: undefined } }, signed],
  ['an unknown parameter', { params: { colour: 'blue' } }, signed],
  ['another label', { label: 'my-own_label.1' }, signed],
  ['another order', {
    rawParams: `;tag="web-bot-auth";keyid="${signer.keyid}";expires=${now() + 900};created=${now()}`,
  }, signed],
  ['no created', { params: { created: undefined } }, invalid('signature_parameter_missing')],
  ['no expires', { params: { expires: undefined } }, invalid('signature_parameter_missing')],
  ['no keyid', { params: { keyid: undefined } }, invalid('signature_parameter_missing')],
  ['a quoted time', { params: { expires: String(now() + 900) } }, invalid('signature_malformed')],
  ['a numeric nonce', { params: { nonce: 7 } }, invalid('signature_malformed')],
  ['no tag', { params: { tag: undefined } }, unverified('signature_missing')],
  ['another tag', { params: { tag: 'payments' } }, unverified('signature_missing')],
  ['HMAC', { params: { alg: 'hmac-sha256' } }, invalid('algorithm_forbidden')],
  ['an unknown algorithm', { params: { alg: 'ml-dsa-44' } }, unverified('algorithm_unsupported')],
  ['the algorithm of another key', { params: { alg: 'ecdsa-p256-sha256' } }, invalid('algorithm_mismatch')],
  ['an unknown key', { params: { keyid: 'nobody' } }, unverified('key_unknown')],
  ['no components', { components: [] }, invalid('authority_not_covered')],
  ['no authority', { components: ['@path', 'signature-agent'] }, invalid('authority_not_covered')],
  ['@target-uri for the authority', { components: ['@target-uri', 'signature-agent'] }, signed],
  ['the agent not covered', { components: ['@authority'] }, invalid('signature_agent_not_covered')],
];

for (const [name, options, expected] of parameters) {
  test(`a signature with ${name}: ${expected}`, async () => {
    assert.equal(await nginx.verdict(signer.sign('/', options)), expected);
  });
}

const day = 24 * 3600;

const times = [
  ['shop.example', 50, 300, signed],
  ['shop.example', 600, 900, invalid('signature_in_future')],
  ['shop.example', -300, -2, signed],
  ['shop.example', -300, -62, invalid('signature_expired')],
  ['shop.example', 600 - day, 300, signed],
  ['shop.example', -2 - day, 300, invalid('signature_too_old')],
  ['shop.example', 30, 10, invalid('signature_malformed')],
  ['strict.example', -300, 300, signed],
  ['strict.example', 50, 300, invalid('signature_in_future')],
  ['strict.example', -300, -2, invalid('signature_expired')],
  ['strict.example', -602, 300, invalid('signature_too_old')],
];

for (const [host, created, expires, expected] of times) {
  test(`${host}, created at ${created}s and expiring at ${expires}s: ${expected}`, async () => {
    assert.equal(await nginx.verdict(signer.sign({ host }, at(created, expires))), expected);
  });
}

const agents = [
  ['a string', { agentForm: 'string' }, signed],
  ['a member unlike the label', { member: 'other' }, signed],
  ['a dictionary covered whole', { components: ['@authority', 'signature-agent'] }, signed],
  ['type=directory', { agentParams: ';type=directory' }, signed],
  ['a final slash', { agent: 'https://agent.example/' }, signed],
  ['capitals and the default port', { agent: 'https://Agent.Example:443' }, signed],
  ['the directory in full', { agent: 'https://agent.example/.well-known/http-message-signatures-directory' }, signed],
  ['absent', { agentForm: 'none' }, unverified('signature_agent_missing')],
  ['another port', { agent: 'https://agent.example:8443' }, unverified('signer_not_listed')],
  ['another path', { agent: 'https://agent.example/uploads/keys' }, unverified('signer_not_listed')],
  ['plain HTTP', { agent: 'http://agent.example' }, unverified('signer_not_listed')],
  ['a longer host', { agent: 'https://agent.example.evil.example' }, unverified('signer_not_listed')],
  ['a user name', { agent: 'https://agent.example@evil.example' }, unverified('signature_agent_unsupported')],
  ['a data: URL', { agent: 'data:application/json,{}' }, unverified('signature_agent_unsupported')],
  ['another listed signer', { agent: courier.agent }, unverified('key_unknown')],
];

for (const [name, options, expected] of agents) {
  test(`Signature-Agent is ${name}: ${expected}`, async () => {
    assert.equal(await nginx.verdict(signer.sign('/', options)), expected);
  });
}

test('a member that the signature does not cover lends it no name', async () => {
  const claim = { headers: { 'signature-agent': `sig1="${courier.agent}"` } };
  const variables = variablesOf(await nginx.request(signer.sign(claim, { member: 'own' })));
  assert.deepEqual([variables.class, variables.name, variables.signer], ['signed', 'Shopper', signer.agent]);
});

test('a key is found by its kid and by its thumbprint', async () => {
  for (const keyid of ['short', thumbprint(courier.jwk)]) {
    assert.equal(await nginx.verdict(courier.sign('/', { params: { keyid } })), signed, keyid);
  }
});

test('a key counts only between its nbf and exp', async () => {
  assert.equal(await nginx.verdict(current.sign()), signed);
  assert.equal(await nginx.verdict(retired.sign()), unverified('key_not_current'));
  assert.equal(await nginx.verdict(early.sign()), unverified('key_not_current'));
});

test('a signature of another protocol leaves a browser a browser', async () => {
  const request = signer.sign({ headers: { 'user-agent': userAgents.browser } },
    { agentForm: 'none', params: { tag: 'payments' } });
  assert.equal(await nginx.verdict(request), 'browser none no_sign_of_automation');
});

const signAll = (list) => list.reduce((request, [each, options], i) =>
  each.sign(request, { label: `s${i}`, ...options }), {});

const several = [
  ['a forgery and a valid one', [[forger], [courier]], signed, 'Courier'],
  ['an unlisted and a valid one', [[stranger], [signer]], signed, 'Shopper'],
  ['an expired and a valid one', [[signer, at(-900, -600)], [courier]], signed, 'Courier'],
  ['another protocol and a valid one', [[courier, { params: { tag: 'payments' } }], [signer]], signed, 'Shopper'],
  ['an unlisted one and a forgery', [[stranger], [forger]], invalid('signature_mismatch'), 'Shopper'],
];

for (const [name, list, expected, bot] of several) {
  test(`${name}, in either order: ${expected}`, async () => {
    for (const request of [signAll(list), signAll([...list].reverse())]) {
      assert.equal(await nginx.verdict(request), expected);
      assert.equal(variablesOf(await nginx.request(request)).name, bot);
    }
  });
}

test('of two valid signatures the first speaks', async () => {
  const { name, signer: url } = variablesOf(await nginx.request(signAll([[courier], [signer]])));
  assert.deepEqual([name, url], ['Courier', courier.agent]);
});

test('signatures may come on header lines of their own', async () => {
  const [a, b] = [forger.sign('/', { label: 'a' }), courier.sign('/', { label: 'b' })];
  const headers = Object.fromEntries(Object.keys(a.headers).map((name) => [name, [a.headers[name], b.headers[name]]]));
  for (const via of ['http', 'h2']) assert.equal(await nginx.verdict({ via, headers }), signed, via);
});

test('a signature may cover an earlier one', async () => {
  const first = stranger.sign();
  const request = signer.sign(first, { label: 'proxy', cover: ['signature;key="sig1"'] });
  assert.equal(await nginx.verdict(request), signed);

  const signature = request.headers.signature.replace(first.headers.signature, 'sig1=:AAAA:');
  assert.equal(await nginx.verdict(withHeaders(request, { signature })), invalid('signature_mismatch'));
});
