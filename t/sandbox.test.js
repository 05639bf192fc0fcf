// Sandboxes of a fleet: their names, the admin's calls, and what Redis holds.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { from, startStage } from './lib/cast.js';
import {
  adminFiles, adminLocation, api, fleetOf, newSecret, startCluster, startRedis, startRedisProxy, thisFile, until,
} from './lib/index.js';
import { answerOf } from './lib/keyed-site.js';
import { counts, metricsLocation, scrape } from './lib/prometheus.js';
import { callerFromHeaders, inSession, namePattern, newAccount, startApplications } from './lib/sandbox.js';
import { recordsFor } from './lib/sealed-log.js';

const { production, copy, toProduction, toCopy } = await startApplications(thisFile);

function siteOn(store, options) {
  const fleet = fleetOf(store, options);
  return {
    workers: 1,
    files: { ...fleet.files, ...adminFiles, 'fleet.conf': fleet.http },
    http: 'include fleet.conf;',
    server: `
      agent_guard on;
      agent_log agents.jsonl field=sandbox:$agent_sandbox;
      agent_rule sandbox=@copy class=automated;
      ${callerFromHeaders}
      location / { ${toProduction} }
      location /orders { agent_idempotency on; ${toProduction} }
      location /pages { agent_idempotency on; ssi on; add_after_body /after; ${toProduction} }
      location /once { agent_sandbox ephemeral; agent_idempotency on; ${toProduction} }
      location /brief { agent_sandbox ttl=1s per_client=1; ${toProduction} }
      location /few { agent_sandbox per_client=2; ${toProduction} }
      location /small { agent_sandbox max=2; ${toProduction} }
      location @copy { ${toCopy} }
      ${adminLocation} ${metricsLocation}`,
  };
}

const redis = await startRedis(thisFile, { appendOnly: true });
const nginx = await startStage(thisFile, siteOn(redis));
const twin = await startStage(thisFile, siteOn(redis));

const seen = async (who, caller, { on = nginx, path = '/' } = {}) => (await on.ask(who, path, caller)).json;
const nameOf = async (...request) => (await seen(...request)).name;
const reason = { reason: 'a test' };
const fork = async (name, on = nginx) => (await api(on, `POST sandboxes/${name}/fork`, reason)).json;
const remove = (name, on = nginx) => api(on, `DELETE sandboxes/${name}`, reason);
const listed = async (state, on = nginx) =>
  (await api(on, `GET sandboxes?limit=1000&state=${state}`)).json.sandboxes.map(({ name }) => name);

test('a name is made on first use, and resumed on any machine', async () => {
  const caller = newAccount();
  const first = await seen('shopper', caller);

  assert.match(first.name, namePattern);
  assert.deepEqual([first.application, first.parent, first.ttl], ['copy', undefined, '2592000']);
  assert.equal(await nameOf('shopper', caller, { on: twin }), first.name);
  assert.deepEqual(await seen('person', caller), { application: 'production', method: 'GET', target: '/', body: '' });
});

test('first requests that race get one name', async () => {
  const caller = newAccount();
  const names = await Promise.all(Array.from({ length: 12 }, (_, i) => nameOf('curl', caller, { on: i % 2 ? twin : nginx })));
  assert.equal(new Set(names).size, 1);
});

test('each agent and caller has its own, and a claim is not the proof', async () => {
  const [account, id] = [newAccount(), randomUUID()];
  const names = await Promise.all([
    ...['shopper', 'renter', 'googlebot', 'impostor', 'curl', 'nameless'].map((who) => nameOf(who, account)),
    nameOf('curl', { headers: { 'x-account': id } }),
    nameOf('curl', inSession(id)),
    nameOf('curl', inSession('', '198.51.100.1')),
    nameOf('curl', inSession('', '198.51.100.2')),
    nameOf('shopper'),
  ]);
  assert.equal(new Set(names.filter((name) => namePattern.test(name))).size, 11);
});

test('an account outlasts its sessions, and a session or a proof its addresses', async () => {
  const { headers } = newAccount();
  for (const [who, one, other] of [
    ['curl', { headers: { ...headers, 'x-session': 'a' } }, { headers: { ...headers, 'x-session': 'b' } }],
    ['curl', inSession('roaming', '198.51.100.3'), inSession('roaming', '198.51.100.4')],
    ['shopper', inSession('', '198.51.100.3'), inSession('', '198.51.100.4')],
    ['curl', inSession('', '2001:db8::1'), inSession('', '2001:db8::2')],
  ]) {
    assert.equal(await nameOf(who, one), await nameOf(who, other), JSON.stringify(one));
  }
});

test('an ephemeral name is for one request, and nothing is stored', async () => {
  const [caller, before] = [newAccount(), await listed('live')];
  const [one, other] = [await seen('curl', caller, { path: '/once' }), await seen('curl', caller, { path: '/once' })];

  assert.match(one.name, namePattern);
  assert.notEqual(one.name, other.name);
  assert.equal(one.ttl, '0');
  assert.deepEqual(await listed('live'), before);
});

test('the list says whose each is, by pages', async () => {
  const caller = newAccount();
  const name = await nameOf('shopper', caller);
  const { json: { created, used, expires, ...sandbox } } = await api(twin, `GET sandboxes/${name}`);

  assert.deepEqual(sandbox, { name, agent: 'Shopper', account: caller.headers['x-account'], current: true });
  assert.deepEqual([used, Date.parse(expires) - Date.parse(used)], [created, 30 * 86400e3]);
  assert.equal((await api(twin, `GET sandboxes/${await nameOf('impostor', caller)}`)).json.agent, undefined);

  const all = await listed('live');
  const { json: page } = await api(twin, 'GET sandboxes?offset=1&limit=1');
  assert.ok(all.includes(name));
  assert.deepEqual([page.total, page.sandboxes.map((each) => each.name)], [all.length, [all[1]]]);
});

test('a fork takes its owner over; to fork the parent again goes back', async () => {
  const caller = newAccount();
  const name = await nameOf('shopper', caller);
  const response = await api(twin, `POST sandboxes/${name}/fork`, reason);
  const first = response.json;

  assert.deepEqual([response.status, first.parent, first.agent, first.used], [201, name, 'Shopper', undefined]);
  for (const on of [nginx, twin]) {
    const { name: now, parent } = await seen('shopper', caller, { on });
    assert.deepEqual([now, parent], [first.name, name]);
  }
  assert.equal((await api(nginx, `GET sandboxes/${name}`)).json.current, false);
  assert.ok(JSON.stringify(await recordsFor(twin, `/guard/api/sandboxes/${name}/fork`)).includes(first.name));

  const second = await fork(name);
  assert.notEqual(second.name, first.name);
  assert.equal(await nameOf('shopper', caller), second.name);
});

test('a fork of an unused fork is copied from what the application has', async () => {
  const caller = newAccount();
  const name = await nameOf('curl', caller);
  const child = await fork(name);
  const grandchild = await fork(child.name);

  assert.deepEqual([grandchild.parent, (await seen('curl', caller)).parent], [child.name, name]);
  await fork(grandchild.name);
  assert.equal((await seen('curl', caller)).parent, grandchild.name);
});

test('a deleted name never comes back, and is listed for the application', async () => {
  const caller = newAccount();
  const name = await nameOf('curl', caller);
  const { status, json } = await remove(name, twin);

  assert.deepEqual([status, json.name], [200, name]);
  assert.deepEqual([(await listed('live')).includes(name), (await listed('deleted')).includes(name)], [false, true]);

  const next = await seen('curl', caller);
  assert.deepEqual([next.name === name, next.parent], [false, undefined]);
});

test('a deleted parent is not listed until its fork has been copied, or deleted', async () => {
  for (const finish of [(caller) => seen('curl', caller), (_, child) => remove(child)]) {
    const caller = newAccount();
    const name = await nameOf('curl', caller);
    const child = await fork(name);

    await remove(name);
    assert.ok(!(await listed('deleted')).includes(name));
    await finish(caller, child.name);
    assert.ok((await listed('deleted')).includes(name));
  }
});

test('the calls refuse what is wrong', async () => {
  const name = await nameOf('curl', newAccount());
  for (const [call, body, answer] of [
    ['POST sandboxes/nothing/fork', reason, '404 not_found'],
    [`DELETE sandboxes/f${name}`, reason, '404 not_found'],
    ['GET sandboxes/%ff%0d%0a', undefined, '404 not_found'],
    ['GET sandboxes?state=delete', undefined, '400 invalid_request'],
    ['GET sandboxes?limit=1001', undefined, '400 invalid_request'],
  ]) {
    assert.equal(answerOf(await api(nginx, call, body)), answer, call);
  }
  assert.equal((await api(nginx, `DELETE sandboxes/${name}`, {})).status, 400);
  assert.ok((await listed('live')).includes(name));
});

test('an unused sandbox expires, and makes room for another', async () => {
  const caller = newAccount();
  const { name, ttl } = await seen('curl', caller, { path: '/brief' });

  assert.equal(ttl, '1');
  await until(async () => !(await listed('live')).includes(name), 'the sandbox to expire');
  assert.equal((await remove(name)).status, 404);

  const next = await nameOf('curl', caller, { path: '/brief' });
  assert.deepEqual([namePattern.test(next), next === name], [true, false]);
  assert.equal(await redis.command('HEXISTS', 'ag:s1:{sandboxes}', name), 0);
});

test('one address can make only so many, whatever its sessions', async () => {
  const ask = (session, on, address = '198.51.100.50') => on.ask('curl', '/few', inSession(session, address));
  const { json: { name } } = await ask('few-1', nginx);

  assert.deepEqual([await ask('few-2', twin), await ask('few-3', twin), await ask('few-1', twin),
    await ask('few-4', twin, '198.51.100.51')].map(answerOf), ['200', '429 too_many_sandboxes', '200', '200']);
  await remove(name);
  assert.equal(answerOf(await ask('few-3', nginx)), '200');
  assert.equal(counts(await scrape(twin), 'sandbox_requests_total').too_many, 1);
});

test("idempotency keys are apart from production's, and from another sandbox's", async () => {
  const path = `/orders?${randomUUID()}`;
  const order = { body: 'tea', headers: { ...newAccount().headers, 'idempotency-key': randomUUID() } };
  const answers = [];

  for (const who of ['shopper', 'person', 'renter', 'shopper', 'person']) {
    const response = await twin.ask(who, path, order);
    answers.push(`${answerOf(response)} ${response.json.application} ${response.json.body}`);
  }
  assert.deepEqual(answers,
    ['200 copy tea', '200 production tea', '200 copy tea', '200 replayed copy tea', '200 replayed production tea']);
  assert.deepEqual([copy.hits(path), production.hits(path)], [2, 1]);
});

test("a replay of the copy's page makes no subrequest to production", async () => {
  const order = from('curl', '/pages', { body: 'tea', headers: { 'idempotency-key': randomUUID() } });
  copy.serve('/pages', { headers: { 'content-type': 'text/html' }, body: '[<!--# include virtual="/included" -->]' });

  assert.deepEqual([await nginx.request(order), await nginx.request(order)].map(answerOf), ['200', '200 replayed']);
  assert.deepEqual([production.hits('/included'), production.hits('/after')], [0, 0]);
});

test('a retry is replayed in an ephemeral sandbox too', async () => {
  const order = from('shopper', '/once', { body: 'tea', headers: { 'idempotency-key': randomUUID() } });
  assert.deepEqual([await nginx.request(order), await twin.request(order)].map(answerOf), ['200', '200 replayed']);
});

test('a keyed request that gets no whole answer is not sent again', async () => {
  const path = `/orders?${randomUUID()}`;
  const order = { body: 'tea', headers: { 'idempotency-key': randomUUID() } };

  copy.serve(path, { body: 'half', cut: true });
  await nginx.ask('curl', path, order).catch(() => {});
  await until(async () => answerOf(await nginx.ask('curl', path, order)) === '409 outcome_unknown', 'the outcome');
  assert.deepEqual([copy.hits(path), production.hits(path)], [1, 0]);
});

test('a nonce is good once, and the intent is on record before the copy has the write', async () => {
  const path = `/${randomUUID()}`;
  const write = from('shopper', path, { body: 'tea', ...newAccount() });
  const { json: { name } } = await nginx.request(write);
  const { intent, outcome } = await recordsFor(nginx, path);

  assert.ok(intent && JSON.stringify(outcome).includes(name));
  assert.equal(answerOf(await twin.request(write)), '403 signature_replayed');
  assert.equal(copy.hits(path), 1);
});

test('Redis holds version 1, in keys that expire, and nothing readable of the caller', async () => {
  const caller = { headers: { 'x-account': 'a-plain-account', 'x-session': 'a-plain-session' } };
  const name = await nameOf('shopper', caller);
  const keys = await redis.keys('ag:s1:*');

  assert.deepEqual(keys, ['ag:s1:{sandboxes}', 'ag:s1:{sandboxes}deleted', 'ag:s1:{sandboxes}live']);
  for (const key of keys) assert.ok(await redis.command('TTL', key) > 86400, key);
  assert.doesNotMatch(String(await redis.command('HGETALL', keys[0])), /plain|Shopper|198\.51/);

  const [owner, client, created, used, parent, source, label] = await redis.command(
    'EVAL', "return {cmsgpack.unpack(redis.call('HGET', KEYS[1], ARGV[1]))}", '1', keys[0], name);
  assert.deepEqual([owner.length, client.length, used, parent, source, label.length],
    [16, 16, created, '', '', 40 + 'Shopper\na-plain-account'.length]);
});

test('the fleet holds only so many; its names outlast a change of secret; an outage stops them', async (t) => {
  const [old, fresh] = [newSecret(), newSecret()];
  const proxy = await startRedisProxy(t, await startRedis(t, { appendOnly: true }));
  const site = await startStage(t, siteOn(proxy, { secrets: [old] }));
  const ask = (session, path = '/small') => site.ask('curl', path, inSession(session));
  const { json: { name } } = await site.ask('shopper', '/small');

  assert.deepEqual([await ask('a'), await ask('b'), await ask('a')].map(answerOf), ['200', '503 sandboxes_full', '200']);
  await site.log.waitFor(/no room for another sandbox/);

  for (const secrets of [[fresh, old], [fresh]]) {
    await site.reload({ files: siteOn(proxy, { secrets }).files });
    assert.equal(await nameOf('shopper', {}, { on: site }), name);
  }
  assert.equal((await api(site, `GET sandboxes/${name}`)).json.agent, 'Shopper');

  const before = production.requests.length;
  proxy.cutBefore(/ use /);
  assert.deepEqual([await ask('a'), await ask('a', '/once')].map(answerOf), ['503 sandbox_unavailable', '200']);
  await until(async () => await nameOf('shopper', {}, { on: site }) === name, 'the name to be resumed');
  assert.equal(production.requests.length, before);
});

test('it all works on a Cluster', async (t) => {
  const site = await startStage(t, siteOn(await startCluster(t), { params: 'durable=off' }));
  const name = await until(() => nameOf('shopper', {}, { on: site }), 'a sandbox');
  const child = await fork(name, site);

  assert.equal(await nameOf('shopper', {}, { on: site }), child.name);
  await remove(name, site);
  assert.deepEqual([await listed('live', site), await listed('deleted', site)], [[child.name], [name]]);
});
