// Applications that do not speak plain HTTP: FastCGI, uwsgi, gRPC, and Lua within nginx.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import http2 from 'node:http2';
import net from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { defer, startPhp, tempDir, thisFile, writeFiles } from './lib/index.js';
import { answerOf, order, startKeyedSite, startOrders } from './lib/keyed-site.js';
import { listen } from './lib/ports.js';
import { needsDebianNginx } from './lib/paths.js';

// Each application notes the target, then answers with the size of the body, or crashes if X-Fault is there.
const received = [];

const ledger = join(tempDir('ledger'), 'targets');
writeFiles(join(ledger, '..'), { targets: '' });
chmodSync(ledger, 0o666);

const php = await startPhp(thisFile, {
  'index.php': `<?php
    file_put_contents('${ledger}', $_SERVER['REQUEST_URI'] . "\\n", FILE_APPEND);
    $size = strlen(file_get_contents('php://input'));
    if (isset($_SERVER['HTTP_X_FAULT'])) exec('kill -KILL ' . getmypid());
    http_response_code((int) ($_SERVER['HTTP_X_STATUS'] ?? 200));
    setcookie('sid', '1');
    echo "$size bytes";`,
});

const uwsgiPort = await listen(thisFile, net.createServer((socket) => {
  let bytes = Buffer.alloc(0);
  socket.on('error', () => {}).on('data', (chunk) => {
    bytes = Buffer.concat([bytes, chunk]);
    const end = bytes.length < 4 ? Infinity : 4 + bytes.readUInt16LE(1);
    if (bytes.length < end) return;

    const words = [];
    for (let at = 4; at < end; at += 2 + bytes.readUInt16LE(at)) {
      words.push(bytes.toString('latin1', at + 2, at + 2 + bytes.readUInt16LE(at)));
    }
    const param = (name) => words[words.indexOf(name) + 1];
    if (bytes.length < end + Number(param('CONTENT_LENGTH'))) return;

    received.push(param('REQUEST_URI'));
    socket.end(words.includes('HTTP_X_FAULT') ? '' : `HTTP/1.1 200 OK\r\n\r\n${bytes.length - end} bytes`);
  });
}));

const grpcPort = await listen(thisFile, http2.createServer().on('stream', async (stream, headers) => {
  const { length } = await text(stream.on('error', () => {}).iterator({ destroyOnReturn: false }));
  const head = { ':status': 200, 'content-type': 'application/grpc' };
  received.push(headers[':path']);

  if (headers['x-fault']) {
    stream.close(http2.constants.NGHTTP2_INTERNAL_ERROR);
  } else if (headers['x-status']) {
    stream.respond({ ...head, 'grpc-status': headers['x-status'] }, { endStream: true });
  } else {
    stream.respond(head, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0', 'x-order': '7' })).end(`${length} bytes`);
  }
}));

const addresses = { fastcgi: php.address, uwsgi: `127.0.0.1:${uwsgiPort}`, grpc: `127.0.0.1:${grpcPort}` };
const fastcgiPass = php.pass.replace(php.address, 'fastcgi');

const nginx = await startKeyedSite(thisFile, {
  listen: ['h2c'],
  http: Object.entries(addresses).map(([name, address]) => `
    upstream ${name} { server ${address} max_fails=0; server ${address} max_fails=0; }
    ${name}_next_upstream error timeout invalid_header non_idempotent;`).join(''),
  server: `
    root ${php.root};
    location /php { agent_idempotency on; try_files $uri /index.php$is_args$args; }
    location /flushed { agent_idempotency on; rewrite ^ /index.php break; fastcgi_buffering off; ${fastcgiPass} }
    location = /index.php { ${fastcgiPass} }
    location /uwsgi {
      agent_idempotency on;
      uwsgi_param REQUEST_URI $request_uri;
      uwsgi_param CONTENT_LENGTH $content_length;
      uwsgi_pass uwsgi;
    }
    location /grpc { agent_idempotency on; grpc_pass grpc://grpc; }`,
});

const hits = ({ path }) =>
  [...received, ...readFileSync(ledger, 'utf8').split('\n')].filter((target) => target === path).length;

for (const [path, via] of [['/php', 'http'], ['/php', 'h2c'], ['/flushed', 'http'], ['/uwsgi', 'http'], ['/grpc', 'h2c']]) {
  test(`${path} over ${via} runs once, and is replayed`, async () => {
    for (const size of [0, 20, 200_000]) {
      const request = order(path, { via, body: 'x'.repeat(size) });
      const [first, replay] = [await nginx.request(request), await nginx.request(request)];

      assert.deepEqual([first, replay].map((each) => `${answerOf(each)}: ${each.text}`),
        [`200: ${size} bytes`, `200 replayed: ${size} bytes`]);
      assert.deepEqual([replay.headers['set-cookie'], hits(request)], [undefined, 1]);
    }
  });

  test(`${path} over ${via} is not sent again after a crash`, async () => {
    const [keyed, bare] = [undefined, null].map((key) => order(path, { via, key, headers: { 'x-fault': '1' } }));
    assert.deepEqual(await nginx.answers(keyed, keyed, bare), ['502', '409 outcome_unknown', '502']);

    // nginx keeps no copy of a gRPC call that has no key.
    assert.deepEqual([hits(keyed), hits(bare)], [1, path === '/grpc' ? 1 : 2]);
  });
}

test("PHP's own status is stored, or frees the key", async () => {
  for (const [status, second] of [['204', '204 replayed'], ['500', '500 replayed'], ['401', '401']]) {
    const request = order('/php', { headers: { 'x-status': status } });
    assert.deepEqual(await nginx.answers(request, request), [status, second]);
  }
});

test("gRPC's status is replayed, from its trailers or its only headers", async (t) => {
  const session = http2.connect(`http://127.0.0.1:${nginx.ports.h2c}`);
  defer(t, () => session.destroy());

  async function call({ path, headers, body }) {
    const stream = session.request({ ':method': 'POST', ':path': path, te: 'trailers', ...headers });
    let head, trailers;
    stream.on('response', (fields) => { head = fields; }).on('trailers', (fields) => { trailers = fields; });
    await once(stream.resume().end(body), 'close');
    return [head['idempotent-replayed'], head['grpc-status'], trailers?.['grpc-status'], trailers?.['x-order']];
  }

  const [sound, refused] = [order('/grpc'), order('/grpc', { headers: { 'x-status': '9' } })];
  for (const replayed of [undefined, 'true']) {
    assert.deepEqual(await call(sound), [replayed, undefined, '0', '7']);
    assert.deepEqual(await call(refused), [replayed, '9', undefined, undefined]);
  }
});

const luaModules = ['ndk_http_module', 'ngx_http_lua_module'].map((name) => `/usr/lib/nginx/modules/${name}.so`);
const noLua = needsDebianNginx.skip || (!luaModules.every(existsSync) && "needs Debian's Lua module");

test('a handler within nginx is an application too', { skip: noLua }, async (t) => {
  const origin = await startOrders(t);
  const site = await startKeyedSite(t, {
    main: luaModules.map((path) => `load_module ${path};`).join('\n'),
    server: `
      agent_idempotency on;
      location /says { content_by_lua_block { ngx.print(ngx.var.request_id); ngx.flush(); ngx.print("!") } }
      location /fails { error_page 500 /page; content_by_lua_block { ngx.exit(500) } }
      location /hands { content_by_lua_block { ngx.exec("/page") } }
      location /page { proxy_pass ${origin.url}; }`,
  });

  for (const [path, status] of [['/says', 200], ['/fails', 500], ['/hands', 201]]) {
    const request = order(path);
    const [first, replay] = [await site.request(request), await site.request(request)];
    assert.deepEqual([answerOf(first), answerOf(replay), replay.text], [`${status}`, `${status} replayed`, first.text]);
  }
});
