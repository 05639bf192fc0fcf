import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { test } from 'node:test';
import { clients, startBannedSite } from './lib/banned-site.js';
import {
  api, fleetOf, newSecret, startCluster, startRedis, startRedisProxy, startSentinel, until, userAgents, visitor,
} from './lib/index.js';

const from = (address) => visitor(userAgents.browser, address);
const read = async (nginx, path = 'lockdown') => (await api(nginx, `GET ${path}`)).json;
const untilAgreed = (nginx) => until(async () => (await read(nginx)).shared, 'the machine to agree with Redis');

async function startMachine(t, store, { workers = 1, ...options } = {}) {
  const nginx = await startBannedSite(t, { fleet: fleetOf(store, options), workers });
  await untilAgreed(nginx);
  return nginx;
}

const startPair = async (t, store, options) =>
  [await startMachine(t, store, options), await startMachine(t, store, options)];

async function listOf(redis) {
  const [key] = await redis.keys('*b1:*');
  return { key, boxes: key ? await redis.command('LRANGE', key, 0, -1) : [] };
}

for (const [name, start] of Object.entries({ 'one Redis': startRedis, 'Cluster': startCluster })) {
  test(`a lockdown and a block reach the fleet through ${name}, and any machine lifts them`, async (t) => {
    const [a, b] = await startPair(t, await start(t), { workers: 2 });

    assert.equal((await a.lock('closed')).shared, true);
    await b.untilStatus(503);
    const block = await a.block({ address: '203.0.113.1' });
    assert.equal(block.shared, true);
    await b.untilStatus(403, clients.person);

    await b.lock('off');
    await b.lift(block);
    await a.untilStatus(200);
    await a.untilStatus(200, clients.person);

    // Sooner than the other machine would have heard of them by itself.
    await b.lift(await a.block({ agent: 'Buyer' }));
    await a.lock('closed', { host: 'shop.example' });
    await b.lock('off');
    assert.deepEqual([(await read(a)).mode, (await read(a, 'blocks')).total], ['off', 0]);
  });
}

test('a failover of Sentinel lifts nothing', async (t) => {
  const group = await startSentinel(t);
  const [a, b] = await startPair(t, group);
  await a.lock('closed');
  await group.failover({ crash: true });
  await untilAgreed(a);
  await untilAgreed(b);
  assert.deepEqual([await a.status(), await b.status()], [503, 503]);

  assert.equal((await b.lock('off')).shared, true);
  await a.untilStatus(200);
});

test('an outage: the last state holds, a machine can be changed alone, and an empty Redis is filled again', async (t) => {
  const redis = await startRedis(t);
  const [a, b] = await startPair(t, redis);
  await a.lock('closed');
  await b.untilStatus(503);

  await redis.kill();
  await b.restart();
  assert.deepEqual([await a.status(), await b.status()], [503, 503]);

  const block = await b.block({ address: '203.0.113.1' });
  assert.equal(block.shared, false);
  assert.match(block.warning, /holds on this machine/);
  assert.deepEqual([await a.status(clients.person), await b.status(clients.person)], [200, 403]);
  assert.match((await b.request('/metrics')).text, /^agent_guard_bans_unshared 2$/m);
  assert.equal((await read(a)).shared, false);

  await redis.start();
  await a.untilStatus(403, clients.person);
  const newcomer = await startBannedSite(t, { fleet: fleetOf(redis), workers: 1 });
  await newcomer.untilStatus(503);
  await newcomer.untilStatus(403, clients.person);
});

test('neither a machine that was down nor a Redis that goes back in time revives what was lifted', async (t) => {
  const redis = await startRedis(t);
  const [a, b] = await startPair(t, redis);
  await a.lock('closed');
  const block = await a.block({ address: '203.0.113.1' });
  await b.untilStatus(403, clients.person);
  await b.stop();

  await a.lock('off');
  await a.lift(block);
  await a.stop();

  // As after a failover to a replica that lags; the list then grows to its old length by other bans.
  await redis.command('LTRIM', (await listOf(redis)).key, 0, 1);
  await b.start();
  await untilAgreed(b);
  await b.block({ address: '192.0.2.1' });
  await b.block({ address: '192.0.2.2' });

  await a.start();
  await untilAgreed(a);
  assert.equal(await a.refused(), '');
  assert.equal(await a.status(from('192.0.2.1')), 403);
  await until(async () => await b.refused() === '');
});

test('a running machine notices a list of the same length that is not the one it has read', async (t) => {
  const redis = await startRedis(t);
  const [a, b] = await startPair(t, redis);
  await a.lock('closed');
  await a.lock('off');

  const { key, boxes } = await listOf(redis);
  await redis.pipeline([['MULTI'], ['RPOP', key], ['RPUSH', key, 'something else'], ['EXEC']]);
  await until(async () => (await listOf(redis)).boxes.length > boxes.length, 'the lifting to be put back');

  await untilAgreed(b);
  assert.deepEqual([await a.status(), await b.status()], [200, 200]);
  await a.log.waitFor(/1 of the lockdowns and blocks in Redis are damaged/);
});

test('a lockdown holds on its machine before Redis answers, and outlasts an admin who hangs up', async (t) => {
  const redis = await startRedis(t);
  const proxy = await startRedisProxy(t, redis);
  const [a, b] = [await startMachine(t, proxy), await startMachine(t, redis)];

  const held = proxy.holdCommands(/b1:/);
  const abort = new AbortController();
  const call = api(a, 'PUT lockdown', { mode: 'closed', reason: 'a drill' }, { signal: abort.signal });
  await a.untilStatus(503);
  assert.equal(await b.status(), 200);

  abort.abort();
  await assert.rejects(call);
  held.release();
  await b.untilStatus(503);
});

test('an approval lets no request through a lockdown that began while it waited', async (t) => {
  const nginx = await startBannedSite(t, {
    fleet: fleetOf(await startRedis(t, { appendOnly: true })),
    workers: 1,
    server: 'location /refunds { agent_rule approve class=automated; agent_approval wait=60s; empty_gif; }',
  });
  await untilAgreed(nginx);

  const held = nginx.request('/refunds', { method: 'POST', headers: { 'x-account': 'customer-7' } });
  const { id } = await until(async () => (await read(nginx, 'approvals')).approvals?.[0], 'an approval');
  await nginx.lock('read_only');
  assert.equal((await api(nginx, `POST approvals/${id}`, { decision: 'approve', reason: 'fine' })).status, 200);
  assert.equal((await held).json.code, 'lockdown');
});

test('Redis holds nothing readable, under a key that expires, through a change of secret', async (t) => {
  const redis = await startRedis(t);
  const [old, next] = [newSecret(), newSecret()];
  const a = await startMachine(t, redis, { secrets: [old] });
  await a.block({ account: 'customer-1234', reason: 'card testing' });
  await a.block({ address: '203.0.113.1', ttl: '2h' });

  const { key, boxes } = await listOf(redis);
  assert.doesNotMatch(key + boxes.join(), /customer|card|alice|203\.0/);
  assert.ok(!boxes.join().includes(String.fromCharCode(203, 0, 113, 1)));
  const ttl = await redis.command('TTL', key);
  assert.ok(ttl > 3600 && ttl <= 7201, `${ttl}`);

  const b = await startMachine(t, redis, { secrets: [next, old] });
  assert.equal(await b.status(clients.person), 403);
  await b.lock('closed');
  await a.untilStatus(503);

  const stranger = await startBannedSite(t, { fleet: fleetOf(redis, { secrets: [newSecret()] }), workers: 1 });
  await stranger.log.waitFor(/secret mismatch/);
  const answer = await stranger.lock('closed');
  assert.deepEqual([answer.shared, await stranger.status()], [false, 503]);
  assert.match(answer.warning, /another "agent_secret"/);
});

test('changes that race on two machines all arrive, and Redis drops what is outdated', async (t) => {
  const redis = await startRedis(t);
  const machines = await startPair(t, redis, { workers: 2 });
  const answers = await Promise.all(Array.from({ length: 250 }, (_, i) => machines[i % 2].block({ address: `192.0.2.${i}` })));
  assert.ok(answers.every(({ shared }) => shared));
  assert.equal((await listOf(redis)).boxes.length, 250);

  await redis.command('RPUSH', (await listOf(redis)).key, ...Array.from({ length: 1300 }, () => randomBytes(8).toString('hex')));
  await machines[0].lock('closed');
  await untilAgreed(machines[1]);
  assert.equal((await listOf(redis)).boxes.length, 251);

  await machines[1].stop();
  rmSync(machines[1].path('state/bans'));
  await machines[1].start();
  await untilAgreed(machines[1]);
  assert.deepEqual([(await read(machines[1], 'blocks')).total, await machines[1].status()], [250, 503]);
});
