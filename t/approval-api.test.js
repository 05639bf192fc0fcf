import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { answerOf, held, startApprover } from './lib/approvals.js';
import { api, startOrigin, startRedis, thisFile, until, userAgents } from './lib/index.js';
import { checkLog, linesOf, outcomeFor } from './lib/sealed-log.js';

const origin = await startOrigin(thisFile);
const webhook = await startOrigin(thisFile);
const redis = await startRedis(thisFile, { appendOnly: true });

const nginx = await startApprover(thisFile, redis, origin, {
  http: `agent_notify ${webhook.url}/hook; agent_redact voucher;`,
  server: `
    agent_log agents.jsonl;
    location /token { include held.conf; agent_account $http_authorization; proxy_pass ${origin.url}; }
    location /large { include held.conf; agent_approval wait=0 max_body=1m; proxy_pass ${origin.url}; }`,
});

const keys = ['data', 'pending', 'decided', 'live', 'past'].map((name) => `ag:{a1}:${name}`);
const clear = () => redis.command('DEL', ...keys);
const idsOf = ({ approvals }) => approvals.map(({ id }) => id);

// First, for the webhook gets only so many at once.
test('the webhook hears once of each approval, and of no payload', async () => {
  const request = held();
  const id = await nginx.ask(request);
  await nginx.ask(request);
  const later = await nginx.ask(held());

  const about = (which) => webhook.requests.map(({ body }) => body.toString()).filter((text) => text.includes(which));
  await until(() => about(later).length, 'the webhook');
  assert.equal(about(id).length, 1);
  assert.doesNotMatch(about(id)[0], /refund|\?n=/);
});

test('an approval shows the exact request, who asks, and then the decision', async () => {
  const request = held('/ask', { body: '{"note":"<b>é\u202e\0</b>"}\n', headers: { 'x-http-method-override': 'PUT' } });
  const { json: refusal } = await nginx.request(request);
  const { created, expires, rule, agent, operator, ...shown } = await nginx.show(refusal.approval);

  assert.deepEqual(shown, {
    id: refusal.approval,
    state: 'pending',
    method: 'POST',
    host: 'shop.example',
    server: 'shop.example',
    listener: new URL(nginx.url).host,
    target: request.path,
    content_type: 'application/json',
    headers: [['content-type', 'application/json'], ['x-http-method-override', 'PUT']],
    body: request.body,
    body_bytes: Buffer.byteLength(request.body),
    class: 'anonymous',
    account: request.headers['x-account'],
    address: '127.0.0.1',
    user_agent: userAgents.curl,
    request_id: refusal.request_id,
  });
  assert.deepEqual([agent, operator, Date.parse(expires) - Date.parse(created)], [undefined, undefined, 3_600_000]);
  assert.match(rule, /held\.conf:1$/);

  const { json } = await nginx.decide(refusal.approval, 'approve', { as: 'bob' });
  assert.deepEqual(json.decision, { by: 'bob', at: json.decision.at, reason: 'checked' });
  assert.deepEqual(await nginx.show(refusal.approval), json);
});

test('a body that is not UTF-8 comes in base64 too, and an empty one as empty text', async () => {
  const body = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const shown = await nginx.show(await nginx.ask(held('/ask', { body })));
  assert.deepEqual([shown.body, shown.body_base64], [body.toString('latin1'), body.toString('base64')]);

  const empty = await nginx.show(await nginx.ask(held('/ask', { method: 'DELETE', body: undefined })));
  assert.deepEqual([empty.body, empty.body_bytes, empty.body_base64], ['', 0, undefined]);
});

test('no bytes in a target or a header can spoil the list', async () => {
  const odd = '"\\\x7f\xed\xa0\x80\xc0\x80\xf4\x90\x80\x80\xef\xbf\xbf\xe2';
  const fields = ['User-Agent', 'X-Account', 'Content-Type'].map((name) => `${name}: curl/8 \x01${odd}\r\n`).join('');
  const { text } = await nginx.raw(Buffer.from(`GET /ask?${odd.replace('\x7f', '')} HTTP/1.0\r\nHost: shop.example\r\n${fields}\r\n`, 'latin1'));
  assert.ok(idsOf(await nginx.list()).includes(/"approval":"(\w+)"/.exec(text)[1]));
});

test('no credential is shown, and nothing can be read in Redis', async () => {
  const request = held('/token', { headers: { authorization: 'Bearer the-token', cookie: 'sid=the-session' } });
  const id = await nginx.grant(request);
  assert.doesNotMatch(JSON.stringify(await nginx.show(id)), /the-token|the-session/);

  const stored = (await redis.command('HGETALL', keys[0])).join();
  assert.doesNotMatch(stored, /the-token|the-session|refund|\/token|127\.0\.0|alice|checked/);
});

test('the stored form is that of version 1, and every key expires', async () => {
  const id = await nginx.ask(held());
  assert.match(await redis.command('HGET', keys[0], `h:${id}`), /^pending \d{13} \d{13} [0-9a-f]{32} [0-9a-f]{32} \d+ $/);
  await nginx.decide(id, 'deny');

  for (const key of await redis.keys('*{a1}*')) {
    assert.ok(keys.includes(key) && await redis.command('TTL', key) > 3600, key);
  }
});

test('of two decisions at once, one counts', async () => {
  const id = await nginx.ask(held());
  const responses = await Promise.all([nginx.decide(id, 'approve'), nginx.decide(id, 'deny', { as: 'bob' })]);
  assert.deepEqual(responses.map(answerOf).sort(), ['200', '409 already_decided']);
  assert.deepEqual(await nginx.show(id), responses.find(({ status }) => status === 200).json);
  assert.equal(answerOf(await nginx.decide(id, 'approve')), '409 already_decided');
});

test('bad calls are refused, and decide nothing', async () => {
  const id = await nginx.ask(held());
  for (const [call, body, expected] of [
    [`POST approvals/${id}`, { decision: 'approve' }, '400 reason_required'],
    [`POST approvals/${id}`, { decision: 'yes', reason: 'r' }, '400 invalid_request'],
    [`POST approvals/${id}`, { reason: 'r' }, '400 invalid_request'],
    [`POST approvals/${id}`, { decision: 'approve', reason: 'r', by: 'bob' }, '400 invalid_request'],
    [`POST approvals/${'0'.repeat(32)}`, { decision: 'approve', reason: 'r' }, '404 not_found'],
    [`GET approvals/${id}0`, undefined, '404 not_found'],
    ['GET approvals?state=denied', undefined, '400 invalid_request'],
    ['GET approvals?limit=1001', undefined, '400 invalid_request'],
  ]) {
    assert.equal(answerOf(await api(nginx, call, body)), expected, call);
  }
  assert.equal((await nginx.show(id)).state, 'pending');
});

test('the list has the pending, oldest first, and then the decided, newest first', async () => {
  await clear();
  assert.deepEqual(await nginx.list(), { approvals: [], total: 0, pending: 0 });

  const ids = [];
  while (ids.length < 5) ids.push(await nginx.ask(held()));
  await nginx.decide(ids[3], 'deny');
  await nginx.decide(ids[1], 'approve');
  const order = [0, 2, 4, 1, 3].map((index) => ids[index]);

  for (let offset = 0; offset <= 6; offset++) {
    const page = await nginx.list(`limit=2&offset=${offset}`);
    assert.deepEqual([idsOf(page), page.total, page.pending], [order.slice(offset, offset + 2), 5, 3]);
    assert.equal(page.next_offset, offset < 3 ? offset + 2 : undefined);
  }

  const pending = await nginx.list('state=pending');
  assert.deepEqual([idsOf(pending), pending.total], [order.slice(0, 3), 3]);
  assert.deepEqual(await nginx.list('limit=0'), { approvals: [], total: 5, pending: 3 });
});

test('a page is bounded in bytes, and no body is cut', async () => {
  await clear();
  const body = 'x'.repeat(800_000);
  for (let count = 0; count < 4; count++) await nginx.ask(held('/large', { body }));

  const page = await nginx.list();
  assert.deepEqual([page.approvals.map((one) => one.body === body), page.next_offset], [[true, true, true], 3]);
  await clear();
});

test('ten thousand approvals are listed by the page, and swept in slices when they expire', async () => {
  const seed = (expires) => redis.command('EVAL', `
    for i = 1, 10000 do
      local id = string.format('%032x', i)
      redis.call('HSET', KEYS[1], 'h:' .. id, 'pending 1 ${expires} ' .. id .. ' ab 1 ', 'c:ab', 10000, 'bytes', 10000)
      redis.call('ZADD', KEYS[2], i, id)
      redis.call('ZADD', KEYS[4], ${expires}, id)
    end
    redis.call('EXPIRE', KEYS[1], 3600)`, 5, ...keys);
  const lookups = async () => Number(/cmdstat_hget:calls=(\d+)/.exec(await redis.command('INFO', 'commandstats'))[1]);

  await seed(Date.now() + 600_000);
  const before = await lookups();
  const page = await nginx.list('offset=9000');
  assert.deepEqual([page.approvals.length, page.pending, await lookups() - before], [100, 10_000, 300]);
  assert.equal(answerOf(await nginx.request(held())), '503 approval_queue_full');

  await seed(Date.now() - 1000);
  assert.deepEqual(await nginx.list('limit=0'), { approvals: [], total: 1000, pending: 0 });
  assert.deepEqual([await redis.command('HLEN', keys[0]), await redis.command('HGET', keys[0], 'bytes')], [1001, '1000']);
  await clear();
});

test('every decision is in the sealed log, with the request that it is about and no secret', async () => {
  const [secret, session] = [randomUUID(), randomUUID()];

  for (const [decision, as, path, url] of [
    ['approve', 'alice', `/ask/7?size=2&token=${secret}&voucher=${secret}`, /^\/ask\/7\?size=2&token=fp:\w+&voucher=fp:\w+$/],
    ['deny', 'bob', `/ask/${session}`, /^undefined$/],
  ]) {
    const { json, headers } = await nginx.request(held('/ask', { path, headers: { cookie: `sid=${session}` } }));
    await nginx.decide(json.approval, decision, { as });
    await nginx.request(headers.location);

    const { agent_guard: { admin } } = await outcomeFor(nginx, `/guard/api/approvals/${json.approval}`);
    assert.match(String(admin.url), url);
    assert.deepEqual({ ...admin, url }, {
      user: as, change: 'approval_decide', target: json.approval, decision, reason: 'checked',
      method: 'POST', host: 'shop.example', url, request_id: json.request_id,
    });

    await outcomeFor(nginx, headers.location.split('?')[0]);
    assert.doesNotMatch(linesOf(nginx).join(), new RegExp(`${secret}|${session}|${headers.location.split('=')[1]}`));
  }

  await nginx.stop();
  assert.ok(checkLog(nginx).every(({ closed }) => closed));
});
