// Responses that take their time, clients that leave or stall, applications that break off.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import { test } from 'node:test';
import { defer, fleetOf, startNginx, startRedisProxy, thisFile, until } from './lib/index.js';
import { answerOf, bytesOf, order, startKeyedSite, startPuppet } from './lib/keyed-site.js';

const app = await startPuppet(thisFile);
const server = `
  agent_idempotency on max_response=16m;
  proxy_http_version 1.1;
  if ($http_x_stalls) { rewrite ^ /stalls last; }
  location /ping { return 204; }
  location /buffered { proxy_pass ${app.url}; }
  location /unbuffered { proxy_buffering off; proxy_pass ${app.url}; }
  location /paged { proxy_intercept_errors on; error_page 429 /ping; proxy_pass ${app.url}; }
  location /stalls { send_timeout 50ms; proxy_buffering off; proxy_pass ${app.url}; }`;

// With one worker, the answer to a ping shows that it has seen what came before.
const nginx = await startKeyedSite(thisFile, { server, listen: ['h2c'], workers: 1, logLevel: 'info' });
const ping = () => nginx.request('/ping');

async function openHttp1(t, site, request, reads) {
  const socket = await site.connect();
  const client = { text: '', socket };
  defer(t, () => socket.destroy());
  socket.on('error', () => {}).write(bytesOf(request));
  if (reads) socket.on('data', (chunk) => { client.text += chunk; });
  return client;
}

async function openHttp2(t, site, { path, headers, body }, reads) {
  const socket = await site.connect({ via: 'h2c' });
  const session = http2.connect('http://shop.example', { createConnection: () => socket }).on('error', () => {});
  const stream = session.request({ ':method': 'POST', ':path': path, ...headers }).on('error', () => {});
  const client = { text: '', socket, session, stream };
  defer(t, () => session.destroy());
  stream.end(body);
  if (reads) stream.on('data', (chunk) => { client.text += chunk; });
  return client;
}

const departures = {
  'closes its connection': [openHttp1, ({ socket }) => once(socket.destroy(), 'close')],
  'resets its connection': [openHttp1, ({ socket }) => once(socket.resetAndDestroy(), 'close')],
  'resets its HTTP/2 stream': [openHttp2, async ({ stream, session }) => {
    stream.close(http2.constants.NGHTTP2_CANCEL);
    await until(() => stream.destroyed);
    await new Promise((resolve) => session.ping(resolve));
  }],
  'closes its HTTP/2 connection': [openHttp2, ({ session, socket }) => {
    session.destroy();
    return until(() => socket.closed);
  }],
};

const rest = 'x'.repeat(200_000);

async function assertReplays(request, text) {
  const replay = await nginx.settled(request);
  assert.deepEqual([answerOf(replay), replay.text.length], ['200 replayed', text.length]);
  assert.ok(replay.text === text);
  assert.equal(app.waiting.length, 0);
}

for (const [leaves, [open, leave]] of Object.entries(departures)) {
  async function abandon(t, request) {
    const client = await open(t, nginx, request, true);
    const response = await app.next();
    await leave(client);
    await nginx.request('/ping');
    return response;
  }

  test(`the outcome is unknown if the client ${leaves}, and no answer comes`, async (t) => {
    const [request, mark] = [order('/buffered'), nginx.log.mark()];
    nginx.log.allow(/upstream prematurely closed|outcome of .* is unknown/);
    (await abandon(t, request)).destroy();
    await nginx.log.waitFor(/outcome of "i\S+" is unknown.* request_id: [0-9a-f]{32}/, mark);
    assert.equal(answerOf(await nginx.settled(request)), '409 outcome_unknown');
  });

  test(`an intercepted 429 frees the key though the client ${leaves}`, async (t) => {
    const request = order('/paged');
    (await abandon(t, request)).writeHead(429).end();
    const retry = nginx.settled(request);
    (await app.next()).end();
    assert.equal(answerOf(await retry), '200');
  });

  for (const path of ['/buffered', '/unbuffered']) {
    for (const moment of ['before the header', 'within the body']) {
      test(`${path} is stored for a client that ${leaves} ${moment}`, async (t) => {
        const request = order(path);
        const client = await open(t, nginx, request, true);
        const response = await app.next();
        const early = moment === 'before the header';

        if (!early) await new Promise((resolve) => response.write('start', resolve));
        if (!early && path === '/unbuffered') await until(() => client.text.includes('start'));
        await leave(client);
        await ping();

        // The first write to a closed connection succeeds; the second fails.
        for (const piece of [early ? 'start,' : ',', ',']) {
          await new Promise((resolve) => response.write(piece, resolve));
          await ping();
        }
        response.end(rest);
        await assertReplays(request, `start,,${rest}`);
      });
    }
  }

  test(`the page behind X-Accel-Redirect is stored for a client that ${leaves}`, async (t) => {
    const request = order('/buffered');
    const client = await open(t, nginx, request, true);
    (await app.next()).setHeader('x-accel-redirect', '/buffered/receipt').end();

    const response = await app.next();
    await leave(client);
    await ping();
    response.end(rest);
    await assertReplays(request, rest);
  });
}

for (const [via, open, size] of [['http', openHttp1, 12 << 20], ['h2c', openHttp2, 1 << 20]]) {
  test(`a response is stored for a client that stalls past send_timeout over ${via}`, async (t) => {
    const request = order('/unbuffered');
    const since = nginx.log.mark();
    await open(t, nginx, { ...request, headers: { ...request.headers, 'x-stalls': '1' } }, false);

    const response = await app.next();
    response.write('x'.repeat(size));
    await nginx.log.waitFor(/client timed out/, since);
    response.end('end');
    await assertReplays(request, `${'x'.repeat(size)}end`);
  });

  test(`and at once for one that merely reads nothing over ${via}`, async (t) => {
    const request = order('/unbuffered');
    await open(t, nginx, request, false);
    (await app.next()).end('x'.repeat(size));
    await assertReplays(request, 'x'.repeat(size));
  });

  for (const [how, path, headers] of [
    ['proxy_buffering off', '/unbuffered', {}], ['X-Accel-Buffering', '/buffered', { 'x-accel-buffering': 'no' }],
  ]) {
    test(`under ${how}, each event reaches the client over ${via} before the next is made`, async (t) => {
      const request = order(path);
      const client = await open(t, nginx, request, true);
      const response = (await app.next()).writeHead(200, headers);

      for (const event of ['one;', 'two;', 'three;']) {
        response.write(event);
        await until(() => client.text.includes(event));
      }
      response.end();
      await assertReplays(request, 'one;two;three;');
    });
  }

  for (const path of ['/buffered', '/unbuffered']) {
    for (const [framing, headers] of [['announced', { 'content-length': 100 }], ['chunked', {}]]) {
      test(`a truncated response, ${framing}, from ${path} over ${via} ends at once and is never replayed`, async () => {
        const request = order(path, { via });
        const first = via === 'http'
          ? nginx.raw(bytesOf(request)).then(({ text }) => assert.match(text, /half(\r\n)?$/))
          : assert.rejects(nginx.request(request), /NGHTTP2_INTERNAL_ERROR/);
        const response = await app.next();
        response.writeHead(200, headers).write('half', () => response.destroy());

        await first;
        assert.deepEqual(await nginx.answers(request), ['409 outcome_unknown']);
      });
    }
  }
}

test('no client has its whole answer before Redis has the outcome', async (t) => {
  const proxy = await startRedisProxy(t, nginx.redis);
  const { http, files } = fleetOf(proxy);
  const slow = await startNginx(t, { http, files, server, workers: 1 });

  for (const path of ['/buffered', '/unbuffered']) {
    for (const [status, headers, end, retry] of [
      [200, { 'content-length': 3 }, 'tea', '200 replayed'],
      [200, {}, '\r\n0\r\n\r\n', '200 replayed'],
      [204, {}, '\r\n\r\n', '204 replayed'],
    ]) {
      const request = order(path);
      const client = await openHttp1(t, slow, request, true);
      const response = await app.next();
      const barrier = proxy.holdCommands(/ close /);
      response.writeHead(status, headers).end('tea');

      await barrier.reached();
      await slow.request('/ping');
      assert.ok(!client.text.endsWith(end), client.text);

      barrier.release();
      await until(() => client.text.endsWith(end));
      assert.deepEqual(await nginx.answers(request), [retry]);
    }
  }
});
