// What a signature covers is what the client sent, whatever nginx makes of it.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  createSigner, rawVerdicts, requestHead, startOrigin, startSignedSite, thisFile, verdicts, withHeaders,
} from './lib/index.js';

const { signed, invalid, unverified } = verdicts;
const mismatch = invalid('signature_mismatch');

const signer = createSigner();
const origin = await startOrigin(thisFile);
const nginx = await startSignedSite(thisFile, {
  listen: ['h2c', 'tls'],
  bots: { Shopper: signer },
  http: `
    server {
      include listen.conf;
      server_name late.example;
      agent_guard off;
      rewrite ^/old$ /new?added=1;
      location /lost { error_page 405 = /new; return 405; }
      location /new { agent_guard on; proxy_pass ${origin.url}; }
    }`,
  server: `
    location / { return 204; }
    location /rewritten { rewrite ^ /app?added=1 last; }
    location /tried { try_files /none /app?added=1; }
    location /app { proxy_pass ${origin.url}; }
    location /whole {
      agent_rule allow class=signed covers=@method,@path,nonce;
      agent_rule deny class=any;
      return 204;
    }`,
});

const field = (value) => ({ headers: { example: value } });

// The component, a request, its value there by RFC 9421, and a change that alters it.
const components = [
  ['@method', { method: 'PATCH' }, 'PATCH', { method: 'PUT' }],
  ['@scheme', {}, 'https'],
  ['@target-uri', { path: '/a/b?c=d' }, 'https://shop.example/a/b?c=d', { path: '/a/b?c=e' }],
  ['@target-uri', { path: '/a?' }, 'https://shop.example/a?', { path: '/a' }],
  ['@target-uri', { host: 'Shop.Example:443' }, 'https://shop.example/', { host: 'shop.example:444' }],
  ['@request-target', { path: '/a?b=%20' }, '/a?b=%20', { path: '/a?b=+' }],
  ['@path', { path: '/a/b?c' }, '/a/b', { path: '/a/b/?c' }],
  ['@path', { path: '/x/..//p/%61%2Fb' }, '/x/..//p/%61%2Fb', { path: '/p/a/b' }],
  ['@path', { path: '/caf%c3%a9' }, '/caf%c3%a9', { path: '/caf%C3%A9' }],
  ['@query', { path: '/?a=%2D&b=?' }, '?a=%2D&b=?', { path: '/?a=-&b=?' }],
  ['@query', { path: '/?a' }, '?a', { path: '/?a#&b' }],
  ['@query', { path: '/' }, '?', { path: '/?a' }],
  ['@query-param;name="b"', { path: '/?a=1&b=2' }, '2', { path: '/?a=1&b=3' }],
  ['@query-param;name="b"', { path: '/?b=' }, '', { path: '/?b=0' }],
  ['@query-param;name="q"', { path: '/?q=red+shoes%0a' }, 'red%20shoes%0A', { path: '/?q=red%2Bshoes%0a' }],
  ['@query-param;name="gr%C3%B6%C3%9Fe"', { path: '/?gr%c3%b6%c3%9fe=9' }, '9', { path: '/?gr%c3%b6%c3%9fe=8' }],
  ['host', {}, 'shop.example', { host: 'SHOP.example' }],
  ['content-length', { body: 'four', headers: { 'content-length': 4 } }, '4'],
  ['example', field('a,  b'), 'a,  b', field('a, b')],
  ['example', field(''), '', field('x')],
  ['example', field(['one', 'two, three']), 'one, two, three', field(['two, three', 'one'])],
  ['example', field('one'), 'one', field(['one', 'two'])],
  ['example;sf', field('a=1,   b=(x   y);p=2.50'), 'a=1, b=(x y);p=2.5', field('a=2, b=(x y);p=2.5')],
  ['example;key="b"', field(['a=1', 'b=(x   y);p']), '(x y);p', field('a=1, b=(x y)')],
  ['example;key="b"', field('a=1, b'), '?1', field('a=1, b=?0')],
  ['example;bs', field(['a, b', 'c']), ':YSwgYg==:, :Yw==:', field('a, b, c')],
  ['x-forwarded-for', { headers: { 'x-forwarded-for': ['192.0.2.1', '192.0.2.2'] } }, '192.0.2.1, 192.0.2.2'],
];

for (const [component, description, value, change] of components) {
  test(`${component} is "${value}"`, async () => {
    for (const via of ['http', 'h2']) {
      const request = signer.sign({ ...description, via }, { cover: [component], values: { [component]: value } });
      assert.equal(await nginx.verdict(request), signed, via);
      if (!change) continue;

      const { headers, ...others } = change;
      assert.equal(await nginx.verdict(withHeaders(request, headers), others), mismatch, via);
    }
  });
}

const unusable = [
  ['absent', {}, invalid('component_missing')],
  ['example;key="b"', field('a=1'), invalid('component_missing')],
  ['@query-param;name="b"', { path: '/?a=1' }, invalid('component_missing')],
  ['@query-param;name="a"', { path: '/?a=1&a=1' }, invalid('component_invalid')],
  ['@query-param', { path: '/?a=1' }, invalid('component_invalid')],
  ['@authority', {}, invalid('component_invalid')],
  ['@signature-params', {}, invalid('component_invalid')],
  ['@status', {}, invalid('component_invalid')],
  ['Example', field('1'), invalid('component_invalid')],
  ['example;req', field('1'), invalid('component_invalid')],
  ['example;bs;sf', field('1'), invalid('component_invalid')],
  ['example;key="a"', field('not a dictionary'), invalid('component_invalid')],
  ['example;tr', field('1'), unverified('component_unsupported')],
  ['@novelty', {}, unverified('component_unsupported')],
];

for (const [component, description, expected] of unusable) {
  test(`covering ${component} in ${JSON.stringify(description)}: ${expected}`, async () => {
    const request = signer.sign(description, { cover: [component], values: { [component]: '1' } });
    assert.equal(await nginx.verdict(request), expected);
  });
}

test('what is not covered may change', async () => {
  const request = signer.sign({ path: '/?a=1&b=2', ...field('a=1, b=2') },
    { cover: ['@query-param;name="a"', 'example;key="a"'] });
  assert.equal(await nginx.verdict(withHeaders(request, { example: 'b=3, a=1' }), { path: '/x?b=3&a=1' }), signed);
});

test('a header is read without its padding, in any letter case, among many', async () => {
  const filler = Object.fromEntries(Array.from({ length: 60 }, (_, i) => [`x-${i}`, i]));
  const request = signer.sign({ headers: { example: 'first', ...filler, EXAMPLE: '\t last \t' } },
    { cover: ['example'], values: { example: 'first, last' } });
  assert.deepEqual(rawVerdicts(await nginx.raw(requestHead(request))), [signed]);
});

test('the crumbs of an HTTP/2 cookie are one field', async () => {
  const request = signer.sign({ via: 'h2', headers: { cookie: 'a=1; b=2' } }, { cover: ['cookie'] });
  assert.equal(await nginx.verdict(withHeaders(request, { cookie: ['a=1', 'b=2'] })), signed);
});

const whole = { cover: ['@method', '@target-uri', '@path', '@query'] };

for (const [host, path] of [
  ['shop.example', '/rewritten?a=1'],
  ['shop.example', '/tried?a=1'],
  ['late.example', '/old?a=1'],
  ['late.example', '/lost?a=1'],
]) {
  test(`the method and target of ${host}${path} outlast its redirect`, async () => {
    const before = origin.requests.length;
    assert.equal(await nginx.verdict(signer.sign({ host, path, method: 'POST' }, whole)), signed);
    assert.equal(origin.requests.length, before + 1);
  });
}

test('a rule can ask what the signature covers', async () => {
  const statusWith = async (options) => (await nginx.request(signer.sign('/whole', options))).status;
  assert.equal(await statusWith({ cover: ['@method', '@path'] }), 204);
  assert.equal(await statusWith({ cover: ['@method', '@target-uri'] }), 204);
  assert.equal(await statusWith({ cover: ['@method'] }), 403);
  assert.equal(await statusWith({ cover: ['@method', '@path'], params: { nonce: undefined } }), 403);
});
