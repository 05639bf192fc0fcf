// What becomes of a key: its first use, its retries, and the parameters that change that.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { reservePort, showVariables, thisFile, until, userAgents, variablesOf } from './lib/index.js';
import { answerOf, changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';

const origin = await startOrders(thisFile);
const closedPort = await reservePort();

const settings = {
  '/orders': 'on',
  '/required': 'required',
  '/brief': 'on ttl=1s',
  '/wait': 'on wait=1h',
  '/impatient': 'on wait=50ms',
  '/release': 'on release=404,5xx',
  '/keep': 'on release=none',
  '/conflict': 'on mismatch=409',
  '/forward': 'on unknown=forward',
  '/small': 'on max_response=100',
  '/capped': 'on max_response=3k max_stored=4k',
  '/dedupe': 'on dedupe=1m',
  '/dedupe-all': 'on dedupe=1m class=any',
  '/dedupe-brief': 'on dedupe=1s',
  '/dry': 'dry_run',
};

const nginx = await startKeyedSite(thisFile, {
  http: 'proxy_http_version 1.1;',
  server: `
    agent_account $http_x_account;
    agent_session $cookie_sid;
    ${showVariables('idempotency_status')}
    ${Object.entries(settings).map(([path, words]) =>
    `location = ${path} { agent_idempotency ${words}; proxy_pass ${origin.url}; }`).join('\n')}
    location /slow { agent_idempotency on; proxy_read_timeout 50ms; proxy_pass ${origin.url}; }
    location /moving { agent_idempotency on; proxy_pass http://$http_x_upstream; }`,
});

test('the first use is forwarded, and a retry gets its response', async () => {
  const request = order();
  const first = await nginx.request(request);
  const retry = await nginx.request(request);

  assert.deepEqual([first, retry].map(answerOf), ['201', '201 replayed']);
  assert.deepEqual([first, retry].map((each) => variablesOf(each).idempotency_status), ['new', 'replayed']);
  assert.equal(retry.text, first.text);
  assert.equal(retry.headers['cache-control'], 'no-store');
  assert.equal(origin.hits(request.path), 1);
  assert.equal(origin.last.body.toString(), request.body);
  assert.equal(origin.last.headers['idempotency-key'], request.headers['idempotency-key']);
});

for (const [method, second] of Object.entries({
  PUT: '201 replayed', PATCH: '201 replayed', DELETE: '201 replayed', PURGE: '201 replayed',
  GET: '201', HEAD: '201', OPTIONS: '201',
})) {
  test(`a second ${method} gets ${second}`, async () => {
    const request = order('/required', { method, body: undefined });
    assert.deepEqual(await nginx.answers(request, request), ['201', second]);
  });
}

test('without a key, "on" forwards each write and "required" none that needs one', async () => {
  const [free, bound] = ['/orders', '/required'].map((path) => order(path, { key: null }));
  assert.deepEqual(await nginx.answers(free, free, bound, '/required'),
    ['201', '201', '400 idempotency_key_missing', '201']);
  assert.equal(origin.hits(bound.path), 0);
});

for (const [part, change] of Object.entries({
  host: { host: 'other.example' },
  method: { method: 'PUT' },
  path: { path: '/required' },
  query: { path: '/orders?other' },
  body: { body: '{"item":"gin"}' },
})) {
  test(`the same key with another ${part} gets 422, and harms nothing`, async () => {
    const request = order();
    const before = origin.requests.length;
    assert.deepEqual(await nginx.answers(request, changed(request, change), request),
      ['201', '422 idempotency_key_reused', '201 replayed']);
    assert.equal(origin.requests.length, before + 1);
  });
}

test('mismatch= chooses that status', async () => {
  const request = order('/conflict');
  assert.deepEqual(await nginx.answers(request, changed(request, { body: 'x' })),
    ['201', '409 idempotency_key_reused']);
});

for (const path of ['/orders', '/impatient']) {
  test(`while the first runs, a retry under "${settings[path]}" gets 409 and Retry-After`, async () => {
    const request = order(path);
    const barrier = origin.hold(request.path);
    const first = nginx.request(request);
    await barrier.reached();

    const retry = await nginx.request(request);
    assert.deepEqual([answerOf(retry), retry.headers['retry-after']], ['409 request_in_progress', '1']);
    assert.deepEqual(await nginx.answers(changed(request, { body: 'x' })), ['422 idempotency_key_reused']);

    barrier.release();
    assert.equal(answerOf(await first), '201');
    assert.equal(origin.hits(request.path), 1);
  });
}

/** Holds the first request until that many more have asked Redis for its key. */
async function crowd(request, count) {
  const calls = async () => Number(/calls=(\d+)/.exec((await nginx.redis.info()).cmdstat_pttl)?.[1] ?? 0);
  const barrier = origin.hold(request.path);
  const first = nginx.request(request);
  await barrier.reached();

  const before = await calls();
  const others = Array.from({ length: count }, () => nginx.request(request));
  await until(async () => await calls() >= before + count);
  barrier.release();
  return Promise.all([first, ...others]);
}

test('under wait=, retries get the response of the first when it comes', async () => {
  const request = order('/wait');
  const responses = await crowd(request, 5);

  assert.deepEqual(responses.map(answerOf), ['201', ...Array(5).fill('201 replayed')]);
  assert.equal(new Set(responses.map(({ text }) => text)).size, 1);
  assert.equal(origin.hits(request.path), 1);
});

test('when the first frees the key, just one of those waiting takes it', async () => {
  const request = order('/wait');
  origin.serve(request.path, () => ({ status: origin.hits(request.path) === 1 ? 429 : 201 }));

  assert.deepEqual((await crowd(request, 3)).map(answerOf).sort(), ['201', '201 replayed', '201 replayed', '429']);
  assert.equal(origin.hits(request.path), 2);
});

for (const [path, freeing, kept] of [
  ['/orders', [401, 408, 425, 429], [400, 403, 404, 409, 422, 500, 502, 503, 504]],
  ['/release', [404, 500, 503, 599], [200, 401, 429]],
  ['/keep', [], [401, 429]],
]) {
  test(`under "${settings[path]}", the statuses [${freeing}] free the key and others are stored`, async () => {
    for (const status of [...freeing, ...kept]) {
      const request = order(path);
      origin.serve(request.path, () => ({ status: origin.hits(request.path) === 1 ? status : 201 }));
      assert.deepEqual(await nginx.answers(request, request),
        [`${status}`, kept.includes(status) ? `${status} replayed` : '201']);
    }
  });
}

test('a request that was never sent leaves its key free, for another body too', async () => {
  const request = order('/moving', { headers: { 'x-upstream': `127.0.0.1:${closedPort}` } });
  const mended = changed(request, { body: 'x', headers: { 'x-upstream': origin.address } });
  assert.deepEqual(await nginx.answers(request, request, mended, mended), ['502', '502', '201', '201 replayed']);
});

test('after a timeout the outcome is unknown', async () => {
  const request = order('/slow');
  const since = nginx.log.mark();
  origin.serve(request.path, { hang: true });

  assert.deepEqual(await nginx.answers(request, request, request),
    ['504', '409 outcome_unknown', '409 outcome_unknown']);
  await until(() => origin.hits(request.path) === 1);
  await nginx.log.waitFor(/outcome of "i[\w-]{30}" is unknown/, since);
});

test('unknown=forward sends the same request again, and no other', async () => {
  const request = order('/forward');
  const outcomes = [{ cut: true }, { status: 429 }, { status: 201 }];
  origin.serve(request.path, () => outcomes.shift());
  await assert.rejects(nginx.request(request));

  // The 429 is of the second attempt: the first may still have run.
  const other = changed(request, { body: 'x' });
  assert.deepEqual(await nginx.answers(other, request, other, request, request),
    ['422 idempotency_key_reused', '429', '422 idempotency_key_reused', '201', '201 replayed']);
});

for (const [framing, headers] of [['announced', {}], ['chunked', { 'transfer-encoding': 'chunked' }]]) {
  test(`a response over max_response, ${framing}, reaches its client and is not stored`, async () => {
    const [fits, over] = [100, 101].map((size) => {
      const request = order('/small');
      origin.serve(request.path, { status: 202, headers, body: 'x'.repeat(size) });
      return request;
    });
    assert.deepEqual(await nginx.answers(fits, fits), ['202', '202 replayed']);
    assert.equal((await nginx.request(over)).text, 'x'.repeat(101));

    const retry = await nginx.settled(over);
    assert.deepEqual([answerOf(retry), retry.json.original_status], ['409 response_not_stored', 202]);
    assert.equal(origin.hits(over.path), 1);
  });
}

test('past max_stored, responses of that account are not stored', async () => {
  const [first, second, other] = ['ann', 'ann', 'bob'].map((account) => {
    const request = order('/capped', { headers: { 'x-account': account } });
    origin.serve(request.path, { body: 'x'.repeat(3000) });
    return request;
  });
  assert.deepEqual(await nginx.answers(first, second, other, first, second, other),
    ['200', '200', '200', '200 replayed', '409 response_not_stored', '200 replayed']);
});

test('a flood of keys stops at the cap of its address, whatever sessions it invents', async () => {
  const flood = Array.from({ length: 40 },
    (_, i) => order('/capped', { from: '127.0.0.9', headers: { cookie: `sid=${i}` } }));
  const before = (await nginx.redis.keys('ag:i1:*')).length;

  assert.deepEqual(await nginx.answers(...flood),
    [...Array(32).fill('201'), ...Array(8).fill('429 idempotency_quota_exceeded')]);
  assert.equal((await nginx.redis.keys('ag:i1:*')).length, before + 32);
  assert.deepEqual(await nginx.answers(flood[0], order('/capped', { from: '127.0.0.10' })), ['201 replayed', '201']);
});

test('dedupe= takes the same write of the same caller for a retry', async () => {
  for (const [own, other] of [[{ cookie: 'sid=1' }, { cookie: 'sid=2' }], [{ 'x-account': 'a' }, { 'x-account': 'b' }]]) {
    const request = order('/dedupe', { key: null, headers: own });
    assert.deepEqual(
      await nginx.answers(request, request, changed(request, { headers: other }), changed(request, { body: 'x' })),
      ['201', '201 replayed', '201', '201']);
  }
});

for (const [who, path, headers, second] of [
  ['a caller with no account or session', '/dedupe', {}, '201'],
  ['a browser', '/dedupe', { cookie: 'sid=1', 'user-agent': userAgents.browser }, '201'],
  ['a browser that class= names', '/dedupe-all', { cookie: 'sid=1', 'user-agent': userAgents.browser }, '201 replayed'],
]) {
  test(`under dedupe=, the second write of ${who} gets ${second}`, async () => {
    const request = order(path, { key: null, headers });
    assert.deepEqual(await nginx.answers(request, request), ['201', second]);
  });
}

test('under dedupe=, two keys are two orders', async () => {
  const request = order('/dedupe', { headers: { cookie: 'sid=1' } });
  const again = changed(request, { headers: { 'idempotency-key': 'another-key-of-some-length' } });
  assert.deepEqual(await nginx.answers(request, again), ['201', '201']);
});

test('after ttl= or dedupe=, the same request runs again', async () => {
  const requests = [order('/brief'), order('/dedupe-brief', { key: null, headers: { cookie: 'sid=1' } })];
  await nginx.answers(...requests);
  for (const request of requests) await until(async () => answerOf(await nginx.request(request)) === '201');
  assert.deepEqual(requests.map(({ path }) => origin.hits(path)), [2, 2]);
});

test('dry_run forwards everything, and says what it would have done', async () => {
  const request = order('/dry');
  const statusOf = async (each) => {
    const response = await nginx.request(each);
    assert.equal(answerOf(response), '201');
    return variablesOf(response).idempotency_status;
  };

  assert.equal(await statusOf(request), 'new');
  await until(async () => await statusOf(request) === 'replayed');
  assert.equal(await statusOf(changed(request, { body: 'x' })), 'mismatch');
  assert.equal(await statusOf(order('/dry', { key: '"' })), 'invalid');

  // What a dry run has seen binds no real one.
  assert.deepEqual(await nginx.answers(changed(request, { path: '/orders' })), ['201']);
});
