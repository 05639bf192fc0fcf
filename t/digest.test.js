// A covered Content-Digest is compared with the body before anything is forwarded.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import {
  contentDigest, createSigner, requestHead, startOrigin, startSignedSite, tempDir, thisFile, until, verdictOf,
  verdicts, withHeaders,
} from './lib/index.js';

const signer = createSigner();
const courier = createSigner({ agent: 'https://courier.example' });

const davRoot = tempDir('dav');
chmodSync(davRoot, 0o777);

const origin = await startOrigin(thisFile, { body: 'done' });
const shadow = await startOrigin(thisFile, { body: 'seen' });
const proxy = `proxy_pass ${origin.url};`;

const nginx = await startSignedSite(thisFile, {
  listen: ['h2c', 'tls'],
  bots: { Shopper: signer, Courier: courier },
  server: `
    client_max_body_size 200k;
    location / { ${proxy} }
    location /streamed { proxy_http_version 1.1; proxy_request_buffering off; ${proxy} }
    location /in-file { client_body_in_file_only clean; ${proxy} }
    location /tried { try_files /none @app; }
    location @app { ${proxy} }
    location /mirrored { mirror /shadow; ${proxy} }
    location = /shadow { internal; proxy_pass ${shadow.url}; }
    location /vouched { auth_request /yes; ${proxy} }
    location = /yes { return 204; }
    location /locked { deny all; ${proxy} }
    location /locked-out { error_page 403 = @app; deny all; }
    location /large { client_max_body_size 1m; ${proxy} }
    location /to-large { rewrite ^ /large last; }
    location /small { client_max_body_size 1k; ${proxy} }
    location /to-small { try_files /none /small; }
    location /paged { error_page 400 = @app; ${proxy} }
    location /lost { error_page 403 = /; deny all; }
    location /dry { agent_guard dry_run; ${proxy} }
    location /dav { root ${davRoot}; dav_methods PUT; }`,
});

const sign = (description, digest = 'sha-256') => signer.sign(description, { digest });
const chunked = { 'transfer-encoding': 'chunked' };

/** The same length, and another last byte. */
const altered = (body) => Buffer.concat([body.subarray(0, -1), Buffer.from([body.at(-1) ^ 1])]);

async function assertForwarded(request) {
  const before = origin.requests.length;
  const response = await nginx.request(request);
  assert.deepEqual([response.status, verdictOf(response), origin.requests.length], [200, verdicts.signed, before + 1]);
  assert.ok(origin.last.body.equals(Buffer.from(request.body ?? '')), 'the origin has the whole body');
}

async function assertRefused(request) {
  const before = origin.requests.length;
  const response = await nginx.request(request);
  assert.deepEqual([response.status, response.json.code, origin.requests.length], [400, 'digest_mismatch', before]);
}

const framings = [
  ['HTTP/1.1', { via: 'http' }],
  ['chunks', { via: 'http', headers: chunked }],
  ['TLS', { via: 'https' }],
  ['HTTP/2', { via: 'h2c' }],
  ['HTTP/2 with no length', { via: 'h2', headers: { 'content-length': undefined } }],
];

// In the header's buffer, in two buffers, and in a temporary file.
const bodies = [20, 5000, 150000].map((size) => randomBytes(size));

for (const path of ['/', '/streamed', '/in-file', '/tried', '/vouched', '/locked-out']) {
  for (const [name, framing] of framings) {
    test(`a body for ${path} by ${name}`, async () => {
      for (const body of bodies) {
        await assertForwarded(sign({ ...framing, path, body }));
        await assertRefused({ ...sign({ ...framing, path, body }), body: altered(body) });
      }
    });
  }
}

test('a body can be neither added nor taken away', async () => {
  for (const [, framing] of framings) {
    await assertForwarded(sign({ ...framing, method: 'POST' }));
    await assertRefused({ ...sign({ ...framing, method: 'POST' }), body: 'more' });
    await assertRefused({ ...sign({ ...framing, body: 'order' }), body: undefined });
  }
  await assertRefused({ ...sign('/'), body: 'a GET with a body' });
});

const body = '{"quantity":1}';
const [good256, good512] = [contentDigest(body), contentDigest(body, 'sha-512')];
const [bad256, bad512] = [contentDigest('other'), contentDigest('other', 'sha-512')];
const md5 = contentDigest(body, 'md5');

const fields = [
  ['sha-512', good512, 'content-digest', assertForwarded],
  ['both algorithms, on two lines', [good256, good512], 'content-digest', assertForwarded],
  ['an unknown algorithm beside a known one', `${md5}, ${good256}`, 'content-digest', assertForwarded],
  ['one good and one bad', `${good256}, ${bad512}`, 'content-digest', assertRefused],
  ['MD5 alone', md5, 'content-digest', assertRefused],
  ['a short value', 'sha-256=:AAAA:', 'content-digest', assertRefused],
  ['nonsense', '((', 'content-digest', assertRefused],
  ['a good covered member', `${bad256}, ${good512}`, 'content-digest;key="sha-512"', assertForwarded],
  ['a bad covered member', `${good256}, ${bad512}`, 'content-digest;key="sha-512"', assertRefused],
  ['a good member that is not covered', `${good256}, ${md5}`, 'content-digest;key="md5"', assertRefused],
  ['a bad value covered as bytes', bad256, 'content-digest;bs', assertRefused],
  ['a bad value that is not covered', bad256, '@method', assertForwarded],
];

for (const [name, field, component, check] of fields) {
  test(`Content-Digest has ${name}`, async () => {
    await check(signer.sign({ body, headers: { 'content-digest': field } }, { cover: [component] }));
  });
}

test('a digest that follows the altered body breaks the signature', async () => {
  const request = withHeaders({ ...sign({ body }), body: 'other' }, { 'content-digest': bad256 });
  assert.equal(await nginx.verdict(request), verdicts.invalid('signature_mismatch'));
});

test('the digest of a second signature is checked too', async () => {
  const request = courier.sign(signer.sign({ body }), { label: 'second', digest: 'sha-256' });
  await assertRefused({ ...request, body: 'other' });
  await assertForwarded(request);
});

test('a mirror gets a good body whole, and a bad one not at all', async () => {
  const large = bodies.at(-1);
  await assertRefused({ ...sign({ path: '/mirrored', body: large }), body: altered(large) });
  await assertForwarded(sign({ path: '/mirrored', body: large }));
  await until(() => shadow.last);
  assert.deepEqual(shadow.requests.map((request) => request.body.equals(large)), [true]);
});

for (const [name, framing] of framings) {
  test(`DAV stores a good PUT by ${name}, and nothing of a bad one`, async () => {
    for (const content of [...bodies, Buffer.alloc(0)]) {
      const put = () => sign({ ...framing, method: 'PUT', path: '/dav', body: content });
      assert.ok([201, 204].includes((await nginx.request(put())).status));
      await assertRefused({ ...put(), body: 'other' });
      assert.ok(readFileSync(join(davRoot, 'dav')).equals(content));
    }
    await until(() => readdirSync(nginx.path('client_body_temp')).length === 0, 'temporary files to go');
  });
}

test('the last location sets the largest body', async () => {
  for (const headers of [{}, chunked]) {
    await assertForwarded(sign({ path: '/large', headers, body: randomBytes(300000) }));
    assert.equal((await nginx.request(sign({ path: '/to-small', headers, body: randomBytes(2000) }))).status, 413);
  }
  await assertForwarded(sign({ path: '/to-large', headers: chunked, body: randomBytes(300000) }));
});

const waitingHead = (path) =>
  requestHead(sign({ path, body, headers: { 'expect': '100-continue', 'content-length': body.length } }));

test('the body is asked for once, and only after authentication', async () => {
  assert.match((await nginx.raw(waitingHead('/locked'))).text, /^HTTP\/1\.1 403 /);

  const socket = await nginx.connect();
  socket.write(waitingHead('/'));
  assert.equal(String(await once(socket, 'data')), 'HTTP/1.1 100 Continue\r\n\r\n');
  socket.write(body);
  assert.match(await text(socket), /^HTTP\/1\.1 200 /);
  assert.equal(String(origin.last.body), body);
});

test('a client that leaves in mid-body leaves nothing behind', async () => {
  const socket = await nginx.connect();
  socket.write(waitingHead('/abandoned'));
  await once(socket, 'data');
  socket.end(body.slice(0, 5));
  await text(socket);
  assert.equal(origin.hits('/abandoned'), 0);
});

test('the connection serves on after a mismatch', async () => {
  const head = (connection) => requestHead(sign({ body, headers: { connection, 'content-length': body.length } }));
  const response = await nginx.raw(head('keep-alive') + body.replace('1', '9') + head('close') + body);
  assert.deepEqual(response.text.match(/^HTTP\/1\.1 \d+/gm), ['HTTP/1.1 400', 'HTTP/1.1 200']);
});

for (const path of ['/paged', '/lost']) {
  test(`the error page of ${path} never gets a bad body`, async () => {
    for (const [name, framing] of framings) {
      const before = origin.requests.length;
      await nginx.request({ ...sign({ ...framing, path, body }), body: 'other' });
      assert.deepEqual(origin.requests.slice(before).map((request) => [request.method, String(request.body)]),
        [['GET', '']], name);
    }
  });
}

test('a dry run forwards a bad body', async () => {
  await assertForwarded({ ...sign({ path: '/dry', body }), body: 'other' });
});
