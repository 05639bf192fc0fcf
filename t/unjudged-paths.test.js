// Ways by which nginx itself could carry a refused or unjudged write to the application.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { answerOf, held, startApprover } from './lib/approvals.js';
import { api, startOrigin, startRedis, thisFile, until } from './lib/index.js';

const origin = await startOrigin(thisFile);
const app = `proxy_pass ${origin.url};`;
const nginx = await startApprover(thisFile, await startRedis(thisFile, { appendOnly: true }), origin, {
  listen: ['h2c'],
  server: `
    error_page 418 = @app;
    if ($arg_route) { return 418; }
    location @app { ${app} }
    location = /after { internal; ${app} }
    location /held { include held.conf; post_action @app; ${app} }
    location /denied { agent_rule deny class=any; post_action /after; ${app} }
    location /open { post_action /after; ${app} }
    location /small { include held.conf; client_max_body_size 4; error_page 413 = @app; ${app} }`,
});

const answer = async (request) => answerOf(await nginx.request(request));

test('post_action follows no request that is held, denied or locked out', async () => {
  assert.deepEqual([await answer(held('/held')), await answer(held('/denied'))], ['403 approval_pending', '403 denied']);

  await api(nginx, 'PUT lockdown', { mode: 'closed', reason: 'a drill' });
  assert.equal(await answer(held('/open')), '503 lockdown');
  await api(nginx, 'PUT lockdown', { mode: 'off', reason: 'a drill' });

  assert.equal(await answer(held('/open', { path: '/open' })), '200');
  await until(() => origin.hits('/after'), 'the action of a request that has passed');
  assert.deepEqual(origin.requests.map(({ target }) => target), ['/open', '/after']);
});

test('a named page for a body that is too large is not sent the write', async () => {
  for (const via of ['http', 'h2c']) {
    const { json } = await nginx.request(held('/small', { method: 'DELETE', via, headers: { 'content-length': 14 } }));
    assert.deepEqual([json.method, json.body], ['GET', '']);
  }
});

test('a write that the server itself routes to a named location stays a write', async () => {
  const { json } = await nginx.request('/any?route=1', { body: 'abc' });
  assert.deepEqual([json.method, json.body], ['POST', 'abc']);
});
