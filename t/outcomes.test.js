// Unknown outcomes through the admin API: listed, found, released and completed.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  adminFiles, adminLocation, api, createSigner, fleetOf, startNginx, startSignedSite, thisFile, until,
} from './lib/index.js';
import { answerOf, changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';

const signer = createSigner();
const origin = await startOrders(thisFile);
const secrets = ['the secret of the first year, 32'];
const nginx = await startKeyedSite(thisFile, {
  secrets,
  bots: { Shopper: signer },
  files: adminFiles,
  server: `
    agent_account $http_x_account;
    agent_idempotency on dedupe=1h;
    ${adminLocation}
    location / { proxy_pass ${origin.url}; if ($http_x_closed) { proxy_pass http://unix:/nowhere; } }
    location /dry { agent_idempotency dry_run; proxy_read_timeout 50ms; proxy_pass ${origin.url}; }`,
}, startSignedSite);
nginx.log.allow(/connect\(\) to unix:|upstream timed out/);

const listed = async (query = '', site = nginx) => (await api(site, `GET outcomes?${query}`)).json;
const search = async (body, site = nginx) => (await api(site, 'POST outcomes/search', body)).json;
const find = async (request, more) => (await search({ key: request.headers['idempotency-key'], ...more })).outcomes[0];
const recordOf = (id) => `ag:i1:${id.slice(1, 23)}`;
const settle = (id, decision, more, site = nginx) =>
  api(site, `POST outcomes/${id}`, { decision, reason: 'checked in the shop', ...more });

/** The application takes the request and breaks off; later ones succeed. */
async function lose(request = order()) {
  const before = (await listed()).outcomes.map(({ id }) => id);
  origin.serve(request.path, { cut: true });
  await nginx.request(request).catch(() => {});
  origin.serve(request.path, { status: 201, body: 'anew' });
  const outcome = await until(async () =>
    (await listed()).outcomes.find(({ id, state }) => state === 'unknown' && !before.includes(id)));
  return { request, id: outcome.id, outcome };
}

test('an unknown outcome is listed with its request, under the id that the error log gives', async () => {
  const since = nginx.log.mark();
  const { outcome, id } = await lose(order('/private-path', { key: 'private-key', headers: { 'x-account': 'private-account' } }));
  const [, logged, requestId] = /outcome of "(.*?)" is unknown.*request_id: (\w+)/.exec(await nginx.log.waitFor(/is unknown/, since));
  const { since: start, expires, ...rest } = outcome;

  assert.deepEqual(rest, {
    id: logged, state: 'unknown', server: 'shop.example', method: 'POST', path: '/private-path', key: 'private-key',
    account: 'private-account', request_id: requestId,
  });
  assert.ok(Math.abs(Date.parse(expires) - Date.parse(start) - 86_400_000) < 60_000);
  assert.equal((await api(nginx, `GET outcomes/${id}`)).json.request_id, requestId);

  const [record, members, ttl] = await nginx.redis.pipeline([
    ['GET', recordOf(id)], ['ZRANGE', 'ag:u1:outcomes', 0, -1], ['TTL', 'ag:u1:outcomes']]);
  assert.doesNotMatch(record + members, /private|shop\.example|POST/);
  assert.deepEqual([record.slice(0, 2), record.slice(58, 90)], ['\x01U', requestId]);
  assert.deepEqual(members, [id.slice(0, 23) + record.slice(2, 18)]);
  assert.ok(ttl > 86_000);
});

test('a key is found in any state, for its own server and account', async () => {
  const request = order('/', { key: '"a key & more"', headers: { 'x-account': 'ann' } });
  assert.equal(await find(request, { account: 'ann' }), undefined);

  const barrier = origin.hold(request.path);
  const response = nginx.request(request);
  await barrier.reached();
  const running = await find(request, { account: 'ann', server: 'Shop.Example' });
  assert.equal(running.state, 'running');
  assert.equal(answerOf(await settle(running.id, 'release')), '409 not_unknown');

  barrier.release();
  await response;
  const { state, status, id } = (await search({ key: 'a key & more', account: 'ann' })).outcomes[0];
  assert.deepEqual([state, status, id], ['stored', 201, running.id]);
  assert.equal(answerOf(await settle(id, 'complete', { status: 500 })), '409 not_unknown');

  for (const more of [{}, { account: 'bob' }, { account: 'ann', server: 'other.example' }, { account: 'ann', sandbox: 's' }]) {
    assert.equal(await find(request, more), undefined);
  }
});

test('after a release one of several retries runs anew, though its nonce is spent', async () => {
  const { request, id } = await lose(signer.sign(order()));
  assert.deepEqual(await nginx.answers(request), ['409 outcome_unknown']);
  assert.equal((await settle(id, 'release')).json.state, 'released');
  assert.equal(answerOf(await settle(id, 'release')), '409 not_unknown');
  assert.ok(!(await listed()).outcomes.some((each) => each.id === id));

  assert.deepEqual(await nginx.answers(changed(request, { headers: { 'x-closed': '1' } })), ['502']);
  assert.equal((await find(request)).state, 'released');

  const answers = await Promise.all([1, 2, 3, 4].map(async () => answerOf(await nginx.settled(request))));
  assert.deepEqual(answers.sort(), ['201', '201 replayed', '201 replayed', '201 replayed']);
  assert.equal(origin.hits(request.path), 2);
});

test('a released key is free for another request, but that needs a nonce of its own', async () => {
  const { request, id } = await lose(signer.sign(order()));
  await settle(id, 'release');
  assert.deepEqual(await nginx.answers(changed(request, { body: 'other' })), ['403 signature_replayed']);

  const unsigned = order('/', { key: request.headers['idempotency-key'] });
  assert.equal(answerOf(await nginx.settled(unsigned)), '201');
});

test('a completed outcome is replayed, to the same request alone', async () => {
  const { request, id } = await lose();
  const { json } = await settle(id, 'complete', { status: 201, body: '{"order":"é"}', location: '/orders/7' });
  assert.deepEqual([json.state, json.status, json.path], ['stored', 201, '/orders']);

  const { status, headers, text } = await nginx.request(request);
  assert.deepEqual([status, headers['idempotent-replayed'], headers['content-type'], headers.location, text],
    [201, 'true', 'application/json', '/orders/7', '{"order":"é"}']);
  assert.deepEqual(await nginx.answers(changed(request, { body: 'other' })), ['422 idempotency_key_reused']);
  assert.equal(origin.hits(request.path), 1);
  assert.ok(await nginx.redis.command('TTL', recordOf(id)) > 86_000);
});

test('a write under dedupe= is listed and settled too, and a dry run is not', async () => {
  const dry = order('/dry');
  origin.serve(dry.path, { hang: true });
  const { total } = await listed();
  const since = nginx.log.mark();
  assert.deepEqual(await nginx.answers(dry), ['504']);
  assert.deepEqual(nginx.log.lines(/is unknown/, since), []);

  const { request, id } = await lose(order('/', { key: null, headers: { 'x-account': 'ann' } }));
  assert.deepEqual([id[0], (await listed()).total], ['d', total + 1]);
  await settle(id, 'complete', { status: 204 });
  assert.deepEqual(await nginx.answers(request), ['204 replayed']);
});

test('a decision about one attempt does not count for the next', async () => {
  const { request, id } = await lose();
  await settle(id, 'release');

  origin.serve(request.path, { cut: true });
  await nginx.request(request).catch(() => {});
  const next = await until(async () => (await find(request)).state === 'unknown' && find(request));

  assert.equal(answerOf(await settle(id, 'release')), '409 superseded');
  assert.equal(answerOf(await settle(id, 'complete', { status: 500 })), '409 superseded');
  assert.deepEqual([await nginx.answers(request), origin.hits(request.path)], [['409 outcome_unknown'], 2]);
  assert.equal((await settle(next.id, 'complete', { status: 201 })).status, 200);
});

test('of decisions that race, one counts', async () => {
  const { id } = await lose();
  const answers = await Promise.all([200, 201, 202, undefined, undefined].map(async (status) =>
    answerOf(await settle(id, status ? 'complete' : 'release', { status }))));
  assert.deepEqual(answers.sort(), ['200', ...Array(4).fill('409 not_unknown')]);
});

test('a bad decision is refused with its cause, and changes nothing', async () => {
  const { id } = await lose();
  for (const [decision, more, cause] of [
    ['retry', {}, /"release" or "complete"/],
    [undefined, {}, /"release" or "complete"/],
    ['release', { reason: undefined }, /reason/],
    ['release', { status: 201 }, /goes with "complete"/],
    ['complete', {}, /200 to 599/],
    ['complete', { status: '201' }, /200 to 599/],
    ['complete', { status: 101 }, /200 to 599/],
    ['complete', { status: 204, body: 'x' }, /no body/],
    ['complete', { status: 200, body: {} }, /string/],
    ['complete', { status: 200, body: 'x'.repeat(16_000) }, /16000 bytes/],
    ['complete', { status: 200, location: '/\r\nSet-Cookie: a=1' }, /printable/],
  ]) {
    const { status, json } = await settle(id, decision, more);
    assert.equal(status, 400);
    assert.match(json.detail, cause);
  }

  for (const other of ['secret1', `x${id.slice(1)}`, `i${'A'.repeat(30)}`, id.slice(0, 23)]) {
    assert.equal(answerOf(await settle(other, 'release')), '404 not_found');
  }
  for (const body of [{ account: 'ann' }, { key: '' }, { key: 7 }]) {
    assert.equal((await search(body)).code, 'invalid_request');
  }
  assert.match((await listed('key=k')).detail, /outcomes\/search/);
  assert.equal((await api(nginx, `GET outcomes/${id}`)).json.state, 'unknown');
});

test('the list has pages, and forgets a record that is gone', async () => {
  const [first] = [await lose(), await lose()];
  const ids = (list) => list.outcomes.map(({ id }) => id);
  const all = ids(await listed());

  assert.deepEqual(ids(await listed('limit=2&offset=1')), all.slice(1, 3));
  assert.deepEqual(await listed('limit=0'), { outcomes: [], total: all.length });

  await nginx.redis.command('DEL', recordOf(first.id));
  const page = await listed(`limit=1&offset=${all.indexOf(first.id)}`);
  assert.deepEqual([ids(page), page.total], [[all[all.indexOf(first.id) + 1]], all.length - 1]);
});

test('a machine that only serves the API settles too, and reads what the old secret has sealed', async (t) => {
  const { id } = await lose();
  const { http, files } = fleetOf(nginx.redis, { secrets: ['the secret of the second year, 32', ...secrets] });
  const desk = await startNginx(t, { http, files: { ...files, ...adminFiles }, server: adminLocation, workers: 1 });

  await until(async () => (await listed('', desk)).outcomes);
  assert.equal((await settle(id, 'release', {}, desk)).json.path, '/orders');
});

test('a key is found from another server block, once, and a miss says how little it proves', async (t) => {
  const { request, id } = await lose();
  const key = request.headers['idempotency-key'];
  const { http, files } = fleetOf(nginx.redis, { secrets });
  const shops = ['a', 'b'].map((name) => `server { listen unix:${nginx.path(`${name}.sock`)}; server_name shop.example; }`);
  const desk = await startNginx(t, {
    http: http + shops.join(' '), files: { ...files, ...adminFiles }, server: adminLocation, serverName: 'desk.example', workers: 1,
  });

  const found = await until(async () => (await search({ key }, desk)).outcomes && search({ key }, desk));
  assert.deepEqual([found.outcomes.map((each) => each.id), found.total, found.warning], [[id], 1, undefined]);
  assert.match((await search({ key, account: 'ann' }, desk)).warning, /does not prove/);
});
