// A signature counts only at the site that it was made for.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  createSigner, rawVerdicts, requestHead, startSignedSite, thisFile, verdictOf, verdicts, withHeaders,
} from './lib/index.js';

const { signed, invalid, unverified } = verdicts;
const mismatch = invalid('signature_mismatch');
const notNamed = unverified('host_not_named');

const server = (names, directives = '') =>
  `server { include listen.conf; server_name ${names}; ${directives} location / { return 204; } }`;

const signer = createSigner();
const nginx = await startSignedSite(thisFile, {
  listen: ['h2c', 'tls'],
  bots: { Shopper: signer },
  serverName: 'shop.example Other.Example 127.0.0.1 [::1] _ ""',
  http: [
    server('*.stores.example .market.example www.*'),
    server('plain.example', 'agent_signature scheme=http;'),
    server('either.example', 'agent_signature scheme=$scheme;'),
  ].join('\n'),
});

const rawVerdict = async (request, version) => rawVerdicts(await nginx.raw(requestHead(request, version)))[0];

// The Host that is sent, and the authority that is signed.
const authorities = [
  ['SHOP.Example', 'shop.example', signed],
  ['shop.example:443', 'shop.example', signed],
  ['shop.example:', 'shop.example', signed],
  ['shop.example:8443', 'shop.example:8443', signed],
  ['shop.example.', 'shop.example.', signed],
  ['127.0.0.1:8443', '127.0.0.1:8443', signed],
  ['[::1]:443', '[::1]', signed],
  ['shop.example:443', 'shop.example:443', mismatch],
  ['shop.example:8443', 'shop.example', mismatch],
  ['shop.example:4430', 'shop.example', mismatch],
  ['shop.example', 'shop.example:8443', mismatch],
  ['shop.example', 'other.example', mismatch],
];

for (const [host, authority, expected] of authorities) {
  test(`signed for ${authority} and sent to ${host}: ${expected}`, async () => {
    for (const via of ['http', 'https', 'h2c', 'h2']) {
      const request = signer.sign({ host, via }, { values: { '@authority': authority } });
      assert.equal(await nginx.verdict(request), expected, via);
    }
  });
}

test('port 80 is a default only without TLS', async () => {
  const request = { ...signer.sign(), host: 'shop.example:80' };
  assert.equal(await nginx.verdict(request), signed);
  assert.equal(await nginx.verdict(request, { via: 'https' }), mismatch);
});

test('forwarding headers have no say', async () => {
  const forwarded = {
    'forwarded': 'host=victim.example;proto=http',
    'x-forwarded-host': 'victim.example',
    'x-forwarded-proto': 'http',
  };
  const options = { cover: ['@target-uri'] };
  assert.equal(await nginx.verdict(withHeaders(signer.sign('/', options), forwarded)), signed);

  const stolen = signer.sign({ host: 'victim.example', headers: forwarded }, options);
  assert.equal(await nginx.verdict(stolen, { host: 'shop.example' }), mismatch);
});

const absoluteTargets = [
  ['https://shop.example/a?b', '/a?b'],
  ['https://SHOP.example:443/a', '/a'],
  ['https://shop.example', '/'],
  ['https://shop.example?b=/c', '/?b=/c'],
];

for (const [target, path] of absoluteTargets) {
  test(`the target ${target} overrides Host`, async () => {
    const options = { cover: ['@path', '@query', '@request-target'], values: { '@request-target': target } };
    const honest = signer.sign({ path }, options);
    assert.equal(await rawVerdict({ ...honest, path: target, host: 'victim.example' }), signed);

    const stolen = signer.sign({ path, host: 'victim.example' }, options);
    assert.equal(await rawVerdict({ ...stolen, path: target }), mismatch);
  });
}

test('an absolute target keeps its port', async () => {
  const request = signer.sign({ host: 'shop.example:8443', path: '/a' }, { cover: ['@target-uri'] });
  assert.equal(await rawVerdict({ ...request, host: 'shop.example', path: 'https://shop.example:8443/a' }), signed);
});

test('a URL that only begins like the site is another site', async () => {
  const request = signer.sign({ host: 'shop.example:1@evil.example' }, { components: ['@target-uri', 'signature-agent'] });
  const response = await nginx.request(request);

  // Newer versions of nginx refuse such a Host themselves.
  if (response.status !== 400) assert.equal(verdictOf(response), invalid('component_missing'));
});

test('a request without a host is signed for none', async () => {
  const request = signer.sign('/', { values: { '@authority': '' } });
  assert.equal(await rawVerdict({ ...request, host: undefined }, '1.0'), invalid('component_missing'));
});

const hosts = [
  ['other.example', signed],
  ['victim.example', notNamed],
  ['_', notNamed],
  ['a.stores.example', signed],
  ['a.b.stores.example', signed],
  ['stores.example', notNamed],
  ['market.example', signed],
  ['a.market.example', signed],
  ['supermarket.example', notNamed],
  ['www.victim.example', notNamed],
];

for (const [host, expected] of hosts) {
  test(`a signature for ${host}: ${expected}`, async () => {
    assert.equal(await nginx.verdict(signer.sign({ host })), expected);
  });
}

const patterns = [
  ['^(?<tenant>[a-z]+)\\.mall\\.example$', 'anna.mall.example', signed],
  ['\\.mall\\.example$', 'a.b.mall.example', signed],
  ['^(www\\.)?mall\\.(example|test)$', 'mall.test', signed],
  ['^shop[0-9]+\\.example$', 'shop12.example', signed],
  ['^intranet$', 'intranet', signed],
  ['^www.mall.example$', 'www.mall.example', signed],
  ['^www.mall.example$', 'www-mall.example', notNamed],
  ['^(eu|us).mall\\.example$', 'eu1mall.example', notNamed],
  ['^www\\.mall.example$', 'www.mallxexample', notNamed],
  ['.*', 'victim.example', notNamed],
  ['^(www\\.)?(?<domain>.+)$', 'www.victim.example', notNamed],
  ['^mall\\.example', 'mall.example.victim.example', notNamed],
  ['mall\\.example$', 'victim-mall.example', notNamed],
  ['\\.example$', 'victim.example', notNamed],
  ['^[^.]+\\.[^.]+$', 'victim.example', notNamed],
  ['^www\\.[a-z-]+\\.(example|test)$', 'www.victim.test', notNamed],
  ['^mall\\.[a-z]{2,4}$', 'mall.test', notNamed],
];

test('a regular expression names a host only if it fixes the domain', async (t) => {
  for (const [pattern, host, expected] of patterns) {
    await t.test(`${host} under ~${pattern}: ${expected}`, async (each) => {
      const site = await startSignedSite(each, { bots: { Shopper: signer }, workers: 1, serverName: `"~${pattern}"` });
      assert.equal(await site.verdict(signer.sign({ host })), expected);
    });
  }
});

// The connection, and the one scheme that a signature may name on it.
const schemes = [
  ['shop.example', 'http', 'https'],
  ['shop.example', 'h2', 'https'],
  ['plain.example', 'http', 'http'],
  ['either.example', 'h2c', 'http'],
  ['either.example', 'https', 'https'],
];

for (const [host, via, good] of schemes) {
  test(`${host} over ${via} has the scheme ${good}`, async () => {
    for (const scheme of ['http', 'https']) {
      const request = signer.sign({ host, via, scheme }, { cover: ['@scheme', '@target-uri'] });
      assert.equal(await nginx.verdict(request), scheme === good ? signed : mismatch, scheme);
    }
  });
}
