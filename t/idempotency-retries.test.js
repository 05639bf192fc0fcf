// nginx's own retries, fallbacks and redirects send nothing twice.

import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { reservePort, thisFile, until } from './lib/index.js';
import { answerOf, changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';
import { listen } from './lib/ports.js';

// It reads each request, then fails as X-Fault says.
const received = [];
const faultyPort = await listen(thisFile, createServer({ keepAliveTimeout: 0 }, async (incoming, outgoing) => {
  await text(incoming);
  received.push(incoming.url);

  const fault = incoming.headers['x-fault'] ?? '200';
  if (fault === 'close') incoming.socket.destroy();
  else if (fault === 'garbage') incoming.socket.end('HTTP/1.1 200 OK\r\nbad header\r\n\r\n');
  else if (/^[/@]/.test(fault)) outgoing.setHeader('x-accel-redirect', fault).end();
  else if (fault !== 'hang') outgoing.writeHead(Number(fault)).end('from the first');
}));

const spare = await startOrders(thisFile);
const [faulty, closed] = [faultyPort, await reservePort()].map((port) => `127.0.0.1:${port}`);

const nginx = await startKeyedSite(thisFile, {
  workers: 1,
  http: `
    upstream pair { server ${faulty} max_fails=0; server ${spare.address} backup; }
    upstream refusing { server ${closed} max_fails=0; server ${spare.address} backup; }
    upstream late { server ${closed} max_fails=0; server ${faulty} backup max_fails=0; server ${faulty} backup max_fails=0; }
    upstream kept { server ${faulty} max_fails=0; keepalive 1; }`,
  server: `
    agent_idempotency on;
    proxy_next_upstream error timeout invalid_header http_500 http_404 http_429 non_idempotent;
    location /pair { proxy_pass http://pair; }
    location /hasty { proxy_read_timeout 50ms; proxy_pass http://pair; }
    location /chosen { set $group pair; proxy_pass http://$group; }
    location /refusing { proxy_pass http://refusing; }
    location /late { proxy_pass http://late; }
    location /kept { proxy_http_version 1.1; proxy_set_header Connection ""; proxy_pass http://kept; }

    location /named { proxy_intercept_errors on; error_page 404 429 500 502 = @spare; proxy_pass http://${faulty}; }
    location /paged { proxy_intercept_errors on; error_page 429 500 502 /page; proxy_pass http://${faulty}; }
    location /excused { error_page 502 =200 @excuse; proxy_pass http://${faulty}; }
    location /unsent/named { error_page 502 = @spare; proxy_pass http://${closed}; }
    location /unsent/paged { error_page 502 /page; proxy_pass http://${closed}; }
    location /mirrored { mirror /copy; proxy_pass http://${faulty}; }

    location = /page { proxy_pass ${spare.url}$request_uri; }
    location = /copy { internal; proxy_pass ${spare.url}$request_uri; }
    location @spare { agent_idempotency off; proxy_pass ${spare.url}; }
    location @excuse { return 200 sorry; }`,
});

const failing = (path, fault, method = 'POST') => order(path, { method, headers: { 'x-fault': fault } });

/** How often the first and the spare application have had it. */
const hits = ({ path }) => [received.filter((target) => target === path).length, spare.hits(path)];

for (const method of ['POST', 'PUT', 'DELETE']) {
  for (const [path, fault, answers] of [
    ['/pair', 'close', ['502', '409 outcome_unknown']],
    ['/pair', 'garbage', ['502', '409 outcome_unknown']],
    ['/pair', '500', ['500', '500 replayed']],
    ['/pair', '404', ['404', '404 replayed']],
    ['/hasty', 'hang', ['504', '409 outcome_unknown']],
    ['/chosen', 'close', ['502', '409 outcome_unknown']],
    ['/late', 'close', ['502', '409 outcome_unknown']],
    ['/named', 'close', ['502 already_sent', '409 outcome_unknown']],
    ['/named', '500', ['500 already_sent', '500 replayed']],
    ['/named', '404', ['404 already_sent', '404 replayed']],
    ['/excused', 'close', ['200', '409 outcome_unknown']],
    ['/pair', '@spare', ['502 already_sent', '502 replayed']],
  ]) {
    test(`a ${method} to ${path} that meets "${fault}" is sent once`, async () => {
      const request = failing(path, fault, method);
      assert.deepEqual(await nginx.answers(request, request), answers);
      await until(() => hits(request)[0]);
      assert.deepEqual(hits(request), [1, 0]);
    });
  }

  test(`a ${method} is not sent again when a kept connection turns out stale`, async () => {
    const request = failing('/kept', 'close', method);
    assert.deepEqual(await nginx.answers('/kept', request, request), ['200', '502', '409 outcome_unknown']);
    assert.deepEqual(hits(request), [1, 0]);
  });

  for (const path of ['/refusing', '/unsent/named']) {
    test(`a ${method} to ${path}, whose connection is refused, goes to the next server`, async () => {
      const request = order(path, { method });
      assert.deepEqual(await nginx.answers(request, request), ['201', '201 replayed']);
      assert.deepEqual([hits(request), spare.last.method, `${spare.last.body}`], [[0, 1], method, request.body]);
    });
  }
}

test('a request without a key is retried as nginx was told, also after one with a key', async () => {
  for (const path of ['/pair', '/named']) {
    const request = changed(failing(path, 'close'), { headers: { 'idempotency-key': undefined } });
    assert.deepEqual(await nginx.answers(request), ['201']);
    assert.deepEqual(hits(request), [1, 1]);
  }
});

test('a status in release= frees the key, but it is for the client to retry', async () => {
  for (const [path, first] of [['/pair', '429'], ['/named', '429 already_sent']]) {
    const request = failing(path, '429');
    assert.deepEqual(await nginx.answers(request, changed(request, { headers: { 'x-fault': '201' } })), [first, '201']);
    assert.deepEqual(hits(request), [2, 0]);
  }
});

for (const [path, fault, answers] of [
  ['/paged', 'close', ['502', '409 outcome_unknown']],
  ['/paged', '500', ['500', '500 replayed']],
  ['/pair', '/page', ['201', '201 replayed']],
]) {
  test(`the page after "${fault}" is fetched as a GET without the order`, async () => {
    const request = failing(path, fault);
    assert.deepEqual(await nginx.answers(request, request), answers);
    assert.deepEqual([hits(request), spare.last.method, `${spare.last.body}`], [[1, 1], 'GET', '']);
  });
}

test('to fetch an error page is not to send the request', async () => {
  const [unsent, released] = [order('/unsent/paged'), failing('/paged', '429')];
  assert.deepEqual(await nginx.answers(unsent, unsent, released, released), ['502', '502', '429', '429']);
});

test('a mirror gets one copy of the first request, and none of a retry', async () => {
  const request = order('/mirrored');
  assert.deepEqual(await nginx.answers(request, request), ['200', '200 replayed']);

  const later = order('/mirrored');
  assert.equal(answerOf(await nginx.request(later)), '200');
  await until(() => spare.hits(later.path) && spare.hits(request.path));
  assert.deepEqual([hits(request), `${spare.last.body}`], [[1, 1], request.body]);
});
