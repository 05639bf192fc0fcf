// What a replay holds, and how nginx's filters treat it.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { tempDir, thisFile, writeFiles } from './lib/index.js';
import { answerOf, changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';

const origin = await startOrders(thisFile);
const receipt = randomBytes(100_000).toString('hex');
const files = tempDir('receipts');
writeFiles(files, { 'receipt.txt': receipt });

const nginx = await startKeyedSite(thisFile, {
  listen: ['h2c'],
  http: 'charset_map koi8-r windows-1251 { C1 E0; E0 DE; }',
  server: `
    agent_idempotency on;
    proxy_http_version 1.1;
    sendfile on;
    location / { proxy_pass ${origin.url}; }
    location /unbuffered { proxy_buffering off; proxy_pass ${origin.url}; }
    location /cramped {
      proxy_buffer_size 1k; proxy_buffers 4 1k; proxy_busy_buffers_size 2k;
      proxy_pass ${origin.url};
    }
    location /gzip { gzip on; gzip_types *; proxy_pass ${origin.url}; }
    location /filtered {
      sub_filter tea "tea and cake"; sub_filter_types *;
      add_header X-Added $request_id; expires 1h;
      proxy_pass ${origin.url};
    }
    location /charset {
      charset windows-1251; source_charset koi8-r; proxy_buffering off;
      proxy_pass ${origin.url};
    }
    location /framed { add_after_body /footer; addition_types *; proxy_pass ${origin.url}; }
    location /footer { return 200 ", thanks"; }
    location /files/ { internal; alias ${files}/; }`,
});

/** The first response and its replay. */
async function twice(path, response, first = {}, second = first) {
  const request = order(path);
  origin.serve(request.path, response);
  const pair = [await nginx.request(changed(request, first)), await nginx.request(changed(request, second))];

  assert.deepEqual(pair.map(answerOf), [`${pair[0].status}`, `${pair[0].status} replayed`]);
  assert.equal(origin.hits(request.path), 1);
  return pair;
}

const chunked = { 'transfer-encoding': 'chunked' };
const plain = { 'content-type': 'text/plain' };
const accepting = (codings) => ({ headers: { 'accept-encoding': codings } });

for (const path of ['/', '/unbuffered', '/cramped']) {
  for (const via of ['http', 'h2c']) {
    test(`bodies of every size are replayed from ${path} over ${via}`, async () => {
      for (const size of [0, 1, 5000, 1 << 20]) {
        for (const headers of [{}, chunked]) {
          const body = randomBytes(size);
          for (const response of await twice(path, { body, headers }, { via })) {
            assert.ok(response.status === 200 && response.body.equals(body), `${size} bytes`);
          }
        }
      }
    });

    test(`so are responses with no body, and their Location, from ${path} over ${via}`, async () => {
      for (const status of [201, 204, 303, 304, 307]) {
        for (const response of await twice(path, { status, redirect: '/orders/7' }, { via })) {
          assert.deepEqual([response.status, response.headers.location, response.text], [status, '/orders/7', '']);
        }
      }
    });

    test(`one too large to store comes whole from ${path} over ${via}`, async () => {
      const request = order(path, { via });
      const body = randomBytes(1_500_000);
      origin.serve(request.path, { body, headers: chunked });

      assert.ok((await nginx.request(request)).body.equals(body));
      assert.equal(answerOf(await nginx.settled(request)), '409 response_not_stored');
    });
  }
}

test('headers are replayed, repeated ones too, but never a cookie', async () => {
  const kept = {
    'content-type': 'application/vnd.order+json; v=2', etag: '"7"', 'x-order': 'a:b', 'x-empty': '',
    'last-modified': 'Thu, 01 Jan 2026 00:00:00 GMT',
  };
  const [first, replay] = await twice('/', {
    headers: { ...kept, link: ['<a>', '<b>'], 'set-cookie': ['sid=1', 'cart=2'], 'cache-control': 'max-age=60' },
  });

  assert.deepEqual([first.headers['set-cookie'], first.headers['cache-control']], [['sid=1', 'cart=2'], 'max-age=60']);
  const { date, server, connection, ...rest } = replay.headers;
  assert.deepEqual(rest, {
    ...kept, link: '<a>, <b>', 'content-length': '0', 'cache-control': 'no-store', 'idempotent-replayed': 'true',
  });
});

test('a Location is stored as proxy_redirect has rewritten it', async () => {
  for (const { headers } of await twice('/', { status: 303, redirect: `${origin.url}/orders/7` })) {
    const { hostname, pathname } = new URL(headers.location, 'http://shop.example');
    assert.deepEqual([hostname, pathname], ['shop.example', '/orders/7']);
  }
});

test('the conditions of a retry do not change its replay', async () => {
  const [, replay] = await twice('/', { body: 'tea', headers: { etag: '"7"' } }, {},
    { headers: { 'if-match': '"8"', 'if-none-match': '"7"', range: 'bytes=0-0' } });
  assert.equal(replay.text, 'tea');
});

for (const [packer, path, gzip] of [['nginx', '/gzip', false], ['the application', '/', true]]) {
  for (const [codings, packed] of [['gzip, br', true], [undefined, false], ['br', false], ['gzip;q=0', false]]) {
    test(`gzip from ${packer} is replayed ${packed ? 'packed' : 'plain'} for Accept-Encoding ${codings}`, async () => {
      const [first, replay] = await twice(path, { body: receipt, headers: plain, gzip },
        accepting('gzip'), accepting(codings));

      assert.equal(gunzipSync(first.body).toString(), receipt);
      assert.equal(replay.headers['content-encoding'], packed ? 'gzip' : undefined);
      assert.equal((packed ? gunzipSync(replay.body) : replay.body).toString(), receipt);
    });
  }
}

test('nginx does not pack again what the application has packed', async () => {
  for (const { body } of await twice('/gzip', { body: receipt, headers: plain, gzip: true }, accepting('gzip'))) {
    assert.equal(gunzipSync(body).toString(), receipt);
  }
});

test('the application is offered no coding that a retry might not read', async () => {
  for (const [codings, offered] of [
    ['br, gzip, zstd', 'gzip'], ['br', 'identity'], [['gzip', 'br'], 'gzip, identity'], [undefined, undefined],
  ]) {
    await nginx.request(order('/', accepting(codings)));
    assert.equal(origin.last.headers['accept-encoding'], offered);
  }
});

test('filters work on a replay once, as they did on the first response', async () => {
  const validators = { etag: '"7"', 'last-modified': 'Thu, 01 Jan 2026 00:00:00 GMT' };
  const pair = await twice('/filtered', { body: 'tea', headers: { ...plain, ...validators } });

  for (const { text, headers } of pair) {
    assert.deepEqual([text, headers.etag, headers['last-modified']], ['tea and cake', undefined, undefined]);
    assert.match(headers['x-added'], /^\w{32}$/);
  }
  assert.notEqual(pair[0].headers['x-added'], pair[1].headers['x-added']);
  assert.deepEqual(pair.map(({ headers }) => headers['cache-control']), ['max-age=3600', 'no-store']);
});

test('so does a filter that makes a subrequest', async () => {
  const pair = await twice('/framed', { body: 'tea', headers: plain });
  assert.deepEqual(pair.map(({ text }) => text), ['tea, thanks', 'tea, thanks']);
});

for (const [type, sent, hex] of [
  ['text/plain', 'text/plain; charset=windows-1251', 'e0'],
  ['text/plain; charset="latin1"', 'text/plain; charset="latin1"', 'c1'],
]) {
  test(`"charset" treats a replay of ${type} as it did the first response`, async () => {
    const response = { body: Buffer.from([0xc1]), headers: { ...chunked, 'content-type': type } };
    for (const { body, headers } of await twice('/charset', response)) {
      assert.deepEqual([headers['content-type'], body.toString('hex')], [sent, hex]);
    }
  });
}

for (const headers of [{}, { range: 'bytes=0-9' }, { 'if-none-match': '*' }]) {
  test(`a file named by X-Accel-Redirect is stored whole, asked for with ${JSON.stringify(headers)}`, async () => {
    const pair = await twice('/', { headers: { 'x-accel-redirect': '/files/receipt.txt' } }, { headers }, {});
    for (const { status, text } of pair) assert.ok(status === 200 && text === receipt, `${status}, ${text.length} bytes`);
  });
}
