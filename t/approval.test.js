import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { json as readJson } from 'node:stream/consumers';
import { test } from 'node:test';
import { answerOf, changed, held, heldRead, startApprover } from './lib/approvals.js';
import { api, checkConfig, fleetOf, newOrder, reservePort, startOrigin, startRedis, thisFile, userAgents } from './lib/index.js';

const origin = await startOrigin(thisFile);
const redis = await startRedis(thisFile, { appendOnly: true });

const place = (path, directives) => `location ${path} { include held.conf; ${directives} proxy_pass ${origin.url}; }`;
const server = `
  underscores_in_headers on;
  ${place('/brief', 'agent_approval wait=50ms status=202;')}
  ${place('/lapse', 'agent_approval wait=1m ttl=1s;')}
  ${place('/short', 'agent_approval wait=0 ttl=2s;')}
  ${place('/small', 'agent_approval wait=0 max_body=16;')}
  ${place('/few', 'agent_approval wait=0 per_caller=2;')}
  ${place('/tenant', 'agent_approval wait=0 header=X-Tenant;')}
  ${place('/dry', 'agent_guard dry_run;')}`;

const namesakePort = await reservePort();
const shop = (port) => ({
  server,
  serverName: 'shop.example other.example',
  http: `server {
    listen 127.0.0.1:${port};
    server_name shop.example;
    agent_guard on;
    agent_account $http_x_account;
    ${place('/', 'agent_approval wait=0;')}
  }`,
});

const nginx = await startApprover(thisFile, redis, origin, shop(namesakePort));
const other = await startApprover(thisFile, redis, origin, { ...shop(await reservePort()), workers: 2 });

const answer = async (request, machine = nginx) => answerOf(await machine.request(request));

test('a paused request goes on, as it was sent, once another machine has the decision', async () => {
  const request = held('/pause', { headers: { authorization: 'Bearer of-the-agent' } });
  const { id, response } = await nginx.pause(request);
  assert.equal(origin.hits(request.path), 0);

  assert.equal((await other.decide(id, 'approve')).json.state, 'approved');

  const { status, json, headers } = await response;
  assert.deepEqual([status, json.body, json.headers.authorization], [200, request.body, 'Bearer of-the-agent']);
  assert.deepEqual([headers['x-approval'], headers['x-approval-status']], [id, 'approved']);
  assert.equal((await nginx.show(id)).state, 'used');
  assert.equal(origin.hits(request.path), 1);
});

test('a browser is not held', async () => {
  const response = await nginx.request(held('/ask', { headers: { 'user-agent': userAgents.browser } }));
  assert.deepEqual([response.status, response.headers['x-approval-status']], [200, undefined]);
});

test('a resent request joins its approval, and the grant lets it through once', async () => {
  const request = held();
  const { status, headers, json } = await nginx.request(request);
  assert.deepEqual([status, json.code, headers['retry-after'], headers['cache-control']], [403, 'approval_pending', '5', 'no-store']);
  assert.equal(json.poll, headers.location);

  assert.equal(await other.ask(request), json.approval);
  await nginx.decide(json.approval, 'approve');
  assert.equal(origin.hits(request.path), 0);

  assert.equal(await answer(request, other), '200');
  assert.notEqual(await nginx.ask(request), json.approval);
  assert.equal(origin.hits(request.path), 1);
});

test('when the wait ends the client gets status=', async () => {
  const request = held('/brief');
  assert.equal(await answer(request), '202 approval_pending');
  assert.equal(origin.hits(request.path), 0);
});

test('the Location shows the state and no more, to whoever has all of it', async () => {
  const request = held();
  const { headers: { location }, json: { approval } } = await nginx.request(request);
  const poll = () => other.request(location);

  const pending = await poll();
  assert.deepEqual([pending.status, pending.headers['retry-after'], pending.headers['cache-control']], [200, '5', 'no-store']);
  assert.deepEqual(pending.json, { id: approval, state: 'pending', expires: (await nginx.show(approval)).expires });

  await nginx.decide(approval, 'approve');
  assert.deepEqual((await poll()).json, { ...pending.json, state: 'approved' });
  await nginx.request(request);
  assert.equal((await poll()).json.state, 'used');

  const [path, query] = location.split('?');
  const another = await nginx.ask(held());
  for (const wrong of [path, `${path}?token=`, `${location}0`, `${path}?token=${approval}`, `${path}/?${query}`,
    location.replace(approval, another), { path: location, method: 'POST' }]) {
    assert.equal(await answer(wrong), '404 approval_not_found');
  }
});

test('a denial ends the pause, and stands for a resent request', async () => {
  const request = held('/pause');
  const { id, response } = await nginx.pause(request);
  await other.decide(id, 'deny');

  const denied = await response;
  assert.equal(answerOf(denied), '403 approval_denied');
  assert.doesNotMatch(denied.text, /checked|alice/);

  const again = await other.request(request);
  assert.deepEqual([answerOf(again), again.json.approval], ['403 approval_denied', id]);
  assert.equal(origin.hits(request.path), 0);
});

test('an approval, a grant and a denial all end with the ttl', async () => {
  const requests = [held('/short'), held('/short')];
  const paused = nginx.request(held('/lapse'));
  const ids = [await nginx.ask(requests[0]), await nginx.ask(requests[1])];
  await nginx.decide(ids[0], 'deny');
  await nginx.decide(ids[1], 'approve');

  const lapsed = await paused;
  assert.equal(answerOf(lapsed), '403 approval_expired');
  assert.equal(answerOf(await nginx.decide(lapsed.json.approval, 'approve')), '410 approval_expired');

  await nginx.untilState(ids[1], 'expired');
  for (const request of requests) {
    assert.ok(!ids.includes(await nginx.ask(request)));
    assert.equal(origin.hits(request.path), 0);
  }
});

test('one grant lets one request through under a race across machines', async () => {
  for (let round = 0; round < 5; round++) {
    const request = held();
    await nginx.grant(request);
    const answers = await Promise.all(Array.from({ length: 24 }, (_, index) => answer(request, index % 2 ? nginx : other)));
    assert.deepEqual(answers.filter((text) => text !== '403 approval_pending'), ['200']);
    assert.equal(origin.hits(request.path), 1);
  }
});

test('of several paused copies one goes on, and nobody is asked about the others', async () => {
  const request = held('/pause');
  const copies = [];
  for (const machine of [nginx, other, nginx, other]) copies.push(await machine.pause(request));
  await nginx.decide(copies[0].id, 'approve');

  const answers = await Promise.all(copies.map(async ({ response }) => answerOf(await response)));
  assert.deepEqual(answers.sort(), ['200', ...Array(3).fill('403 approval_used')]);
  assert.equal(origin.hits(request.path), 1);
  assert.equal((await nginx.list('limit=1000')).approvals.filter(({ target }) => target === request.path).length, 1);
});

test('a changed byte or caller needs a new grant', async () => {
  const request = held('/tenant', { headers: { 'cookie': 'sid=one', 'x-tenant': 'a' } });
  const ids = [await nginx.grant(request)];
  const { headers: signature } = newOrder(request.path);

  for (const change of [
    { body: '{"refund":121}' }, { body: `${request.body} ` }, { body: '' }, { method: 'PUT' }, { host: 'other.example' },
    { path: `${request.path}&` }, { path: request.path.replace('/t', '/%74') },
    ...[{ 'content-type': 'text/plain' }, { 'content-encoding': 'gzip' }, { 'x-http-method-override': 'DELETE' },
      { X_HTTP_Method_Override: 'DELETE' }, { 'if-none-match': '*' }, { 'x-forwarded-host': 'other.example' },
      { 'x-tenant': 'b' }, { 'x-tenant': ['a', 'b'] },
      { 'x-account': randomUUID() }, { 'x-account': undefined }, { cookie: 'sid=two' }, { cookie: undefined }, signature,
    ].map((headers) => ({ headers })),
  ]) {
    const id = await nginx.ask(changed(request, change));
    assert.ok(!ids.includes(id), JSON.stringify(change));
    ids.push(id);
  }

  assert.equal(origin.hits(request.path), 0);
  const incidental = { 'authorization': 'Bearer refreshed', 'cookie': 'sid=one; theme=dark', 'x-request-id': '2' };
  assert.equal(await answer({ ...changed(request, { headers: incidental }), from: '127.0.0.9' }), '200');
});

test('beside an absolute target, the Host header is part of the request', async () => {
  const send = async (host) => /"approval":"(\w+)"/.exec((await nginx.raw(
    `GET http://shop.example/ask/absolute HTTP/1.0\r\nHost: ${host}\r\nX-Account: absolute\r\n\r\n`)).text)[1];
  const id = await send('shop.example');
  assert.notEqual(await send('other.example'), id);
  assert.deepEqual((await nginx.show(id)).headers, [['host', 'shop.example']]);
});

test('a proven agent is a caller, and with nothing else its credentials tell its users apart', async () => {
  const path = `/ask?${randomUUID()}`;
  const from = (authorization) => changed(newOrder(path), { headers: { authorization } });
  const id = await nginx.grant(from('Bearer one'));
  assert.notEqual(await nginx.ask(from('Bearer two')), id);
  assert.equal(await answer(from('Bearer one')), '200');
});

test('with a session but no account, tokens tell callers apart, and so do cookies that can be read in two ways', async () => {
  const request = held('/ask', { headers: { 'x-account': undefined, 'cookie': 'sid=one' } });
  const ids = [await nginx.grant(request)];

  for (const headers of [
    { authorization: 'Bearer one' }, { authorization: 'Bearer two' }, { 'x-api-key': 'one' },
    ...['sid=one; sid=two', 'SID=one; sid=two', 'SID=one; sid=three', 'decoy=one; SID=one; sid=two', 'a=b, sid=one; sid=two',
      'a, sid=one; sid=two', 'SID = one; sid=two'].map((cookie) => ({ cookie })),
  ]) {
    const id = await nginx.ask(changed(request, { headers }));
    assert.ok(!ids.includes(id), JSON.stringify(headers));
    ids.push(id);
  }

  assert.equal(await answer(changed(request, { headers: { cookie: 'seen=someone; sid=one; seen=2' } })), '200');
});

test('the approver sees which server has the request, and another of its name does not take the grant', async () => {
  const { host, server: name } = await nginx.show(await nginx.ask(held('/ask', { host: 'staging.example' })));
  assert.deepEqual([host, name], ['staging.example', 'shop.example']);

  const request = held();
  await nginx.grant(request);
  const [response] = await once(httpRequest({
    ...request, host: '127.0.0.1', port: namesakePort, agent: false, headers: { ...request.headers, host: 'shop.example' },
  }).end(request.body), 'response');

  assert.equal(response.statusCode, 403);
  assert.equal((await nginx.show((await readJson(response)).approval)).listener, `127.0.0.1:${namesakePort}`);
  assert.equal(await answer(request, other), '200');
});

test('with no account, session or proof, approve denies', async () => {
  const request = held('/ask', { headers: { 'x-account': undefined } });
  const response = await nginx.request(request);
  assert.deepEqual([answerOf(response), response.headers['x-approval-status']], ['403 denied', 'no_caller']);
  assert.equal(origin.hits(request.path), 0);
});

test('a body too large to show is refused, with or without a length', async () => {
  await nginx.ask(held('/small', { body: 'x'.repeat(16) }));
  for (const headers of [{}, { 'transfer-encoding': 'chunked', 'content-length': undefined }]) {
    assert.equal(await answer(held('/small', { body: 'x'.repeat(17), headers })), '413 approval_too_large');
  }
});

test('a caller has a cap, which a new session does not lift and a decision does', async () => {
  const account = randomUUID();
  const next = () => held('/few', { headers: { 'x-account': account, 'cookie': `sid=${randomUUID()}` } });
  const first = next();
  const id = await nginx.ask(first);
  await other.ask(next());

  assert.equal(await answer(next()), '429 approval_over_quota');
  assert.equal(await nginx.ask(first), id);
  await nginx.ask(held('/few'));

  await nginx.decide(id, 'deny');
  await nginx.ask(next());
});

test('a dry run counts, and neither holds nor stores', async () => {
  const { total } = await nginx.list();
  const response = await nginx.request(heldRead('/dry'));
  assert.deepEqual([response.status, response.headers['x-approval-status']], [200, 'pending']);
  assert.equal(await nginx.metric('approval_requests_total{status="pending",mode="dry_run"}'), 1);
  assert.equal((await api(nginx, 'GET approvals')).json.total, total);
});

test('mistakes fail the load, with the cure', async () => {
  const fleet = fleetOf(redis);
  const check = async (server, options = fleet) => (await checkConfig({ ...options, server })).message;
  const rule = 'agent_rule approve class=automated;';

  assert.match(await check(rule, {}), /\[emerg\].*add "agent_redis".*for the rule in .*nginx\.conf:\d+/);
  assert.match(await check(rule), /\[warn\].*denies all but proven agents in .*nginx\.conf:\d+/);

  for (const [parameters, cure] of Object.entries({
    'wait=2h': /from 0 to 1h/, 'ttl=0': /from 1s to 30d/, 'status=200': /202, 503/, 'max_body=2m': /0 to 1m/,
    'per_caller=0': /from 1 to/, 'header=Cookie': /a credential would be stored/, 'header=a,b': /one header/,
    '; agent_approval': /duplicate/,
  })) {
    assert.match(await check(`agent_approval ${parameters};`), cure);
  }
});
