// A keyed request's body: however it comes, it arrives whole and counts by its content.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http2 from 'node:http2';
import { test } from 'node:test';
import { defer, thisFile, until } from './lib/index.js';
import { bytesOf, changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';

const origin = await startOrders(thisFile);
const nginx = await startKeyedSite(thisFile, {
  listen: ['h2c', 'tls'],
  server: `
    agent_idempotency on;
    client_body_buffer_size 8k;
    proxy_http_version 1.1;
    location / { proxy_pass ${origin.url}; }
    location /unbuffered { proxy_request_buffering off; proxy_pass ${origin.url}; }
    location /file { client_body_in_file_only clean; proxy_pass ${origin.url}; }
    location /tiny { client_max_body_size 10; proxy_pass ${origin.url}; }`,
});

const framings = [
  { via: 'http' }, { via: 'http', headers: { 'transfer-encoding': 'chunked' } }, { via: 'h2c' }, { via: 'h2' },
];

for (const path of ['/', '/unbuffered', '/file']) {
  for (const size of [0, 200, 9000, 300_000]) {
    test(`${size} bytes to ${path} are the same request in every framing`, async () => {
      for (const [i, framing] of framings.entries()) {
        const request = order(path, { body: randomBytes(size) });
        const other = Buffer.concat([request.body.subarray(0, -1), Buffer.from([~request.body.at(-1)])]);

        assert.deepEqual(await nginx.answers(changed(request, framing), changed(request, framings.at(i - 1)),
          changed(request, { ...framing, body: other })), ['201', '201 replayed', '422 idempotency_key_reused']);
        assert.ok(origin.last.body.equals(request.body));
        assert.equal(origin.hits(request.path), 1);
      }
    });
  }
}

test('no body at all is an empty body', async () => {
  const request = order('/', { body: '' });
  const bare = changed(request, { headers: { 'content-length': undefined, connection: 'close' } });

  assert.equal((await nginx.raw(bytesOf(bare))).status, 201);
  assert.deepEqual(await nginx.answers(request, changed(request, { via: 'h2c', body: undefined })),
    ['201 replayed', '201 replayed']);
});

for (const [body, headers] of [['', {}], ['', { 'content-length': 0 }], ['tea', {}], ['tea', { 'content-length': 3 }]]) {
  test(`HTTP/2 waits for a late END_STREAM after "${body}" and ${JSON.stringify(headers)}`, async (t) => {
    const request = order('/', { body });
    const session = http2.connect(`http://127.0.0.1:${nginx.ports.h2c}`);
    defer(t, () => session.destroy());
    await once(session, 'connect');

    for (const replayed of [undefined, 'true']) {
      const stream = session.request(
        { ':method': 'POST', ':authority': 'shop.example', ':path': request.path, ...request.headers, ...headers });
      const response = once(stream.resume(), 'response');
      if (body) await new Promise((resolve) => stream.write(body, resolve));
      for (let i = 0; i < 2; i++) await new Promise((resolve) => session.ping(resolve));
      stream.end();

      const [head] = await response;
      assert.deepEqual([head[':status'], head['idempotent-replayed']], [201, replayed]);
    }
    assert.deepEqual([origin.hits(request.path), origin.last.body.toString()], [1, body]);
  });
}

test('an upload that is broken off uses no key', async () => {
  const request = order();
  const socket = await nginx.connect();
  await once(socket.resume().end(bytesOf(request).slice(0, -1)), 'close');

  assert.deepEqual(await nginx.answers(request), ['201']);
  assert.equal(origin.hits(request.path), 1);
});

test('nor does one that is too large', async () => {
  for (const framing of framings) {
    const request = order('/tiny', framing);
    assert.deepEqual(await nginx.answers(request, changed(request, { body: 'tea' })), ['413', '201']);
  }
});

test('a client that expects 100 gets it, for a retry too', async (t) => {
  const request = order('/', { headers: { expect: '100-continue' } });
  const socket = await nginx.connect();
  defer(t, () => socket.destroy());
  let text = '';
  socket.on('data', (chunk) => { text += chunk; });

  for (const replayed of [false, true]) {
    text = '';
    socket.write(bytesOf(request).slice(0, -request.body.length));
    await until(() => text === 'HTTP/1.1 100 Continue\r\n\r\n');
    socket.write(request.body);
    await until(() => text.endsWith('}'));
    assert.equal(text.includes('Idempotent-Replayed: true'), replayed);
  }
});

test('pipelined requests are answered in turn, and the retry among them is a replay', async () => {
  const [first, last] = [order(), order('/', { headers: { connection: 'close' } })];
  const { text } = await nginx.raw([first, first, changed(first, { body: 'x' }), last].map(bytesOf).join(''));

  assert.deepEqual(text.match(/(?<=HTTP\/1\.1 )\d+|Idempotent-Replayed/g),
    ['201', '201', 'Idempotent-Replayed', '422', '201']);
});
