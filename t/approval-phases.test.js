// A held request among nginx's own redirects and retries, and beside the module's other steps.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { connect, constants } from 'node:http2';
import { test } from 'node:test';
import { answerOf, changed, held, heldRead, startApprover } from './lib/approvals.js';
import { api, newOrder, reservePort, startOrigin, startRedis, thisFile, until } from './lib/index.js';

const origin = await startOrigin(thisFile);
const redis = await startRedis(thisFile, { appendOnly: true });
const nobody = `127.0.0.1:${await reservePort()}`;
const app = `proxy_pass ${origin.url};`;

const nginx = await startApprover(thisFile, redis, origin, {
  listen: ['h2c'],
  files: { 'report.txt': 'the report', 'sorry.html': 'sorry', 'users': 'ops:{PLAIN}word\n' },
  zones: { pair: 'rate=1r/d burst=2' },
  http: `
    upstream twice { server ${origin.address} max_fails=0; server ${origin.address} max_fails=0; }
    upstream second { server ${nobody} max_fails=0; server ${origin.address} backup; }
    proxy_cache_path cache keys_zone=pages:64k;`,
  server: `
    root .;
    location @app { ${app} }
    location = /copy { internal; ${app} }
    location = /download { internal; ${app} }
    location = /sorry.html { internal; include held.conf; }
    location /return { include held.conf; return 200 secret; }
    location /try { include held.conf; agent_approval wait=0 status=409; try_files /none @app; }
    location /rewrite { include held.conf; rewrite ^ /onward last; }
    location /onward { ${app} }
    location /teapot { include held.conf; error_page 418 = @app; return 418; }
    location /gone { include held.conf; error_page 404 /sorry.html; try_files /none =404; }
    location /login { include held.conf; auth_basic shop; auth_basic_user_file users; error_page 401 /onward; ${app} }
    location /dressed { include held.conf; error_page 403 /sorry.html; ${app} }
    location /mirror { include held.conf; mirror /copy; ${app} }
    location /report.txt { include held.conf; mirror /copy; error_page 405 =200 /report.txt; }
    location /twice { include held.conf; proxy_next_upstream error http_500 non_idempotent; proxy_pass http://twice; }
    location /second { include held.conf; proxy_pass http://second; }
    location /fallback { include held.conf; proxy_intercept_errors on; error_page 500 = @app; ${app} }
    location /down { include held.conf; proxy_pass http://${nobody}; }
    location /cached { include held.conf; proxy_cache pages; proxy_cache_valid 1h; ${app} }
    location /late { agent_rule approve class=any if=$arg_n; ${app} }
    location /limited { include held.conf; agent_approval wait=1m; agent_limit pair; ${app} }
    location /keyed { include held.conf; agent_idempotency required; ${app} }
    location /keyed/pause { include held.conf; agent_idempotency required; agent_approval wait=1m; ${app} }`,
});

const answer = async (request) => answerOf(await nginx.request(request));
const keyed = (path) => held(path, { headers: { 'idempotency-key': randomUUID() } });
const signed = (request) => changed(request, { headers: newOrder(request.path).headers });

test('return does not answer a held request', async () => {
  const response = await nginx.request(heldRead('/return'));
  assert.equal(response.status, 403);
  assert.doesNotMatch(response.text, /secret/);
});

test('no redirect leads round the hold, and each leads on with a grant', async () => {
  for (const path of ['/try', '/rewrite', '/teapot', '/late']) {
    const request = held(path);
    const before = origin.requests.length;
    await nginx.grant(request);
    assert.equal(origin.requests.length, before, path);

    assert.equal((await nginx.request(request)).json.body, request.body, path);
    await nginx.ask(request);
    assert.equal(origin.requests.length, before + 1, path);
  }
});

test('a location\'s settings outlast try_files', async () => {
  assert.equal(await answer(held('/try')), '409 approval_pending');
});

test('an error page opens no approval, and carries no body', async () => {
  const { total } = await nginx.list();
  const missing = await nginx.request(heldRead('/gone'));
  assert.deepEqual([missing.status, missing.text], [404, 'sorry']);

  const { status, json } = await nginx.request(held('/login'));
  assert.deepEqual([status, json.method, json.body], [401, 'GET', '']);
  assert.equal((await nginx.list()).total, total);
});

test('the operator\'s page for a pending approval keeps the Location', async () => {
  const { status, text, headers } = await nginx.request(held('/dressed'));
  assert.deepEqual([status, text], [403, 'sorry']);
  assert.equal((await nginx.request(headers.location)).json.state, 'pending');
});

test('a file is served once for each grant, and mirror gets nothing before that', async () => {
  const copies = () => origin.requests.filter(({ target }) => target.startsWith('/copy')).length;

  for (const request of [heldRead('/report.txt'), held('/report.txt'), held('/mirror')]) {
    const before = copies();
    await nginx.grant(request);
    assert.equal(copies(), before);

    assert.equal(await answer(request), '200');
    await until(() => copies() > before, 'the copy');
    await nginx.ask(request);
  }
});

test('an answer from the cache uses a grant too', async () => {
  const request = heldRead('/cached');
  for (let round = 0; round < 2; round++) {
    await nginx.grant(request);
    assert.equal(await answer(request), '200');
  }
  await nginx.ask(request);
  assert.equal(origin.hits(request.path), 1);
});

test('a granted request reaches one upstream, whatever nginx is told to retry', async () => {
  for (const method of ['DELETE', 'PUT', 'POST', 'GET']) {
    for (const [path, expected] of [['/twice', '500'], ['/fallback', '500 already_sent']]) {
      const request = held(path, { method, body: '' });
      origin.serve(request.path, { status: 500 });
      const id = await nginx.grant(request);

      assert.equal(await answer(request), expected);
      assert.deepEqual([origin.hits(request.path), (await nginx.show(id)).state], [1, 'used']);
    }
  }
});

test('it still passes over a server that refuses the connection, and follows X-Accel-Redirect', async () => {
  const download = heldRead();
  origin.serve(download.path, { headers: { 'x-accel-redirect': '/download' } });

  for (const request of [held('/second'), download]) {
    await nginx.grant(request);
    assert.equal(await answer(request), '200');
  }
  assert.equal(origin.hits('/download'), 1);
});

test('the grant is kept if nothing was sent, and not for an application\'s 503', async () => {
  const unsent = held('/down');
  const id = await nginx.grant(unsent);
  for (let round = 0; round < 2; round++) {
    assert.equal(await answer(unsent), '502');
    await nginx.untilState(id, 'approved');
  }

  const shed = held();
  origin.serve(shed.path, { status: 503 });
  await nginx.grant(shed);
  assert.equal(await answer(shed), '503');
  await nginx.ask(shed);
});

test('a client that leaves while paused leaves its approval, and nothing is sent for it', async (t) => {
  const request = held('/pause');
  const controller = new AbortController();
  const { id } = await nginx.pause({ ...request, signal: controller.signal });
  controller.abort();
  await nginx.untilPaused(0);

  const session = connect(`http://127.0.0.1:${nginx.ports.h2c}`);
  t.after(() => session.destroy());
  const stream = session.request({ ':method': 'POST', ':path': request.path, ':authority': 'shop.example', ...request.headers });
  stream.end(request.body);
  await nginx.untilPaused(1);
  stream.close(constants.NGHTTP2_CANCEL);
  await nginx.untilPaused(0);

  const { id: joined, response } = await nginx.pause({ ...request, via: 'h2c' });
  await nginx.decide(id, 'approve');
  assert.deepEqual([joined, (await response).status, origin.hits(request.path)], [id, 200, 1]);
});

test('a pause costs one token of a limit', async () => {
  const request = held('/limited', { path: `/limited?k=${randomUUID()}` });
  for (let round = 0; round < 2; round++) {
    const { id, response } = await nginx.pause(request);
    await nginx.decide(id, 'approve');
    assert.equal((await response).status, 200);
  }
  assert.equal((await nginx.request(request)).status, 429);
});

test('a pending request spends no nonce, and nobody is asked about a replay', async () => {
  const request = signed(held());
  await nginx.ask(request);
  await nginx.grant(request);
  assert.equal(await answer(request), '200');

  const { total } = await nginx.list();
  assert.equal(await answer(request), '403 signature_replayed');
  assert.equal((await nginx.list()).total, total);
});

test('a nonce that is spent during the pause costs no grant', async () => {
  const request = signed(held('/pause'));
  const { id, response } = await nginx.pause(request);
  assert.equal(await answer({ ...request, path: '/onward' }), '200');

  await nginx.decide(id, 'approve');
  assert.equal(answerOf(await response), '403 signature_replayed');
  await nginx.untilState(id, 'approved');
  assert.equal(await answer(signed(request)), '200');
});

test('under a key, the approved request is replayed with no new approval', async () => {
  const request = signed(keyed('/keyed'));
  await nginx.grant(request);
  assert.deepEqual([await answer(request), await answer(request)], ['200', '200 replayed']);

  await nginx.ask(signed(changed(request, { headers: { 'idempotency-key': randomUUID() } })));
  assert.equal(origin.hits(request.path), 1);
});

test('a retry under the key of a paused request joins it', async () => {
  const request = keyed('/keyed/pause');
  const copies = [await nginx.pause(request), await nginx.pause(request)];
  const barrier = origin.hold(request.path);
  await nginx.decide(copies[0].id, 'approve');

  await barrier.reached(1);
  assert.equal(answerOf(await Promise.race(copies.map(({ response }) => response))), '409 request_in_progress');
  barrier.release();

  assert.deepEqual((await Promise.all(copies.map(async ({ response }) => (await response).status))).sort(), [200, 409]);
  assert.deepEqual([await answer(request), origin.hits(request.path)], ['200 replayed', 1]);
});

test('a crash during the pause leaves no key in doubt', async () => {
  const request = keyed('/keyed/pause');
  const before = await redis.keys('*i1:*');
  const { id } = await nginx.pause(request);
  assert.deepEqual(await redis.keys('*i1:*'), before);

  await nginx.killWorker(nginx.workers[0]);
  await nginx.decide(id, 'approve');
  assert.equal(await answer(request), '200');
});

test('a caller who is blocked or locked out during the pause does not pass', async () => {
  const request = held('/pause');
  const blocked = await nginx.pause(request);
  await api(nginx, 'POST blocks', { account: request.headers['x-account'], reason: 'test' });
  await nginx.decide(blocked.id, 'approve');
  assert.match(answerOf(await blocked.response), /blocked/);
  assert.deepEqual([origin.hits(request.path), (await nginx.show(blocked.id)).state], [0, 'approved']);

  const second = held('/pause');
  const locked = await nginx.pause(second);
  await api(nginx, 'PUT lockdown', { mode: 'read_only', reason: 'test' });
  await nginx.decide(locked.id, 'approve');
  assert.deepEqual([(await locked.response).status, origin.hits(second.path)], [503, 0]);

  await api(nginx, 'PUT lockdown', { mode: 'off', reason: 'test' });
  assert.equal(await answer(second), '200');
});
