// The recipes of conf.d/idempotency.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fleetOf, reservePort, startNginx, thisFile } from './lib/index.js';
import { changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';

const origin = await startOrders(thisFile);
const accounts = { 'Bearer old': 'ann', 'Bearer new': 'ann', 'Bearer bob': 'bob' };
origin.serve('/whoami', ({ headers: { authorization } }) => {
  if (!authorization) return {};
  return accounts[authorization] ? { headers: { 'x-account': accounts[authorization] } } : { status: 401 };
});

const server = `
  proxy_intercept_errors on;
  ${['stripe', 'acp', 'ucp'].map((name) => `
    include agent-guard/idempotency/${name}-errors.conf;
    location /${name} { include agent-guard/idempotency/${name}.conf; proxy_pass ${origin.url}; }`).join('')}

  location /orders {
    include agent-guard/idempotency/account.conf;
    agent_idempotency required;
    proxy_pass ${origin.url};
  }
  location = /_account {
    internal;
    proxy_pass ${origin.url}/whoami;
    proxy_pass_request_body off;
    proxy_set_header Content-Length "";
  }`;

const nginx = await startKeyedSite(thisFile, { server });
const cutOff = await startNginx(thisFile, { ...fleetOf(`redis://127.0.0.1:${await reservePort()}`), server });

const recipes = {
  stripe: {
    read: ({ error: { type, code, message } }) => message && `${type} ${code}`,
    missing: '201', put: '201', afterFailure: '500 replayed',
    respelled: '400 idempotency_error idempotency_key_reused',
    reused: '400 idempotency_error idempotency_key_reused',
    invalid: '400 idempotency_error idempotency_key_invalid',
    running: '409 idempotency_error idempotency_key_in_use',
    taken: '409 idempotency_error idempotency_key_taken',
    unknown: '409 idempotency_error outcome_unknown',
    large: '409 idempotency_error response_not_stored',
    down: '503 api_error unavailable',
  },
  acp: {
    read: ({ type, code, message }) => message && `${type} ${code}`,
    respelled: '201 replayed', put: '201', afterFailure: '201',
    missing: '400 invalid_request idempotency_key_required',
    reused: '422 invalid_request idempotency_conflict',
    invalid: '400 invalid_request idempotency_key_invalid',
    running: '409 invalid_request idempotency_in_flight',
    taken: '409 invalid_request idempotency_key_taken',
    unknown: '409 invalid_request outcome_unknown',
    large: '409 invalid_request response_not_stored',
    down: '503 service_unavailable unavailable',
  },
  ucp: {
    read: ({ code, content }) => content && code,
    missing: '201', respelled: '201 replayed', put: '201 replayed', afterFailure: '500 replayed',
    reused: '409 idempotency_key_reused',
    invalid: '400 idempotency_key_invalid',
    running: '409 request_in_progress',
    taken: '409 idempotency_key_taken',
    unknown: '409 outcome_unknown',
    large: '409 response_not_stored',
    down: '503 unavailable',
  },
};

for (const [name, { read, ...expected }] of Object.entries(recipes)) {
  const path = `/${name}/orders.html`;

  function wordsOf(response) {
    const { status, headers } = response;
    if (headers['idempotent-replayed']) return `${status} replayed`;
    if (status < 400) return `${status}`;

    assert.equal(headers['content-type'], 'application/json');
    return `${status} ${read(response.json)}`;
  }

  /** The answer to a second request, after the application has given that response to the first. */
  async function second(change, response = { status: 201 }, request = order(path)) {
    origin.serve(request.path, () => (origin.hits(request.path) === 1 ? response : { status: 201 }));
    await nginx.request(request).catch((error) => assert.ok(response.cut, error));

    const retry = await nginx.request(changed(request, change));
    return retry.headers['retry-after'] ? second(change, response, request) : wordsOf(retry);
  }

  test(`${name}.conf answers in its protocol's words`, async () => {
    const held = order(path);
    const barrier = origin.hold(held.path);
    const first = nginx.request(held);
    await barrier.reached();
    const running = await nginx.request(held);
    barrier.release();

    assert.deepEqual([wordsOf(await first), running.headers['retry-after']], ['201', '1']);
    assert.equal(await second({}), '201 replayed');
    assert.deepEqual({
      running: wordsOf(running),
      missing: wordsOf(await nginx.request(order(path, { key: null }))),
      invalid: wordsOf(await nginx.request(order(path, { key: 'short' }))),
      respelled: await second({ body: '{ "item": "tea" }' }),
      reused: await second({ body: '{"item":"gin"}' }),
      taken: await second({ headers: { authorization: 'Bearer bob' } }),
      put: await second({}, undefined, order(path, { method: 'PUT' })),
      afterFailure: await second({}, { status: 500 }),
      unknown: await second({}, { cut: true }),
      large: await second({}, { body: 'x'.repeat(1_100_000) }),
      down: wordsOf(await cutOff.request(order(path))),
    }, expected);
  });

  test(`${name}.conf leaves the application's own errors alone`, async () => {
    const request = order(path);
    origin.serve(request.path, { status: 400, body: 'no such item' });
    assert.deepEqual([(await nginx.request(request)).text, (await nginx.request(request)).text],
      ['no such item', 'no such item']);
  });
}

test('account.conf gives each account its own keys, through a change of token', async () => {
  const request = order('/orders', { key: '1' });
  const bearing = (token) => changed(request, { headers: { authorization: token && `Bearer ${token}`, 'x-account': 'ann' } });

  assert.deepEqual(await nginx.answers(...['old', 'new', 'bob', 'revoked', undefined].map(bearing)),
    ['201', '201 replayed', '201', '401', '400 idempotency_key_too_short']);
});
