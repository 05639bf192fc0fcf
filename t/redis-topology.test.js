// Finding the right server: Sentinel and Cluster.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  isShared, newKey, newOrder, reservePort, startCluster, startMachine, startMachines, startOrigin,
  startRedis, startRedisProxy, startSentinel, thisFile, until, untilShared,
} from './lib/index.js';

const nowhere = `redis://127.0.0.1:${await reservePort()}`;
const origin = await startOrigin(thisFile);
const cluster = await startCluster(thisFile);
const [a, b, c] = await startMachines(thisFile, 3, cluster, {
  http: 'agent_limit_zone second key=$arg_second rate=1r/h burst=3;',
  server: `
    location /pair { agent_limit thrice; agent_limit second; empty_gif; }
    location /both { agent_limit thrice; agent_limit once; empty_gif; }
    location /order { proxy_pass ${origin.url}; }`,
});

/** Takes a token, and gives the slot of the bucket that this makes. */
async function slotOfNew(machine, zone, key) {
  const before = await cluster.keys();
  assert.equal(await machine.take(zone, key), 200);
  return cluster.slotOf((await cluster.keys()).find((name) => !before.includes(name)));
}

async function assertNoFailure() {
  for (const machine of [a, b, c]) assert.equal(await machine.decisions('fallback'), 0);
}

test('keys spread over the shards, and go straight to the right one', async () => {
  const keys = Array.from({ length: 100 }, newKey);
  const statuses = (machine) => Promise.all(keys.map((key) => machine.take('both', key)));
  assert.deepEqual(await statuses(a), keys.map(() => 200));
  assert.deepEqual(await statuses(b), keys.map(() => 429));

  for (const shard of cluster.shards) assert.notDeepEqual(await shard.keys('ag:l1:*'), []);
  assert.deepEqual([await cluster.errors('MOVED'), await cluster.errors('CROSSSLOT')], [0, 0]);
  await assertNoFailure();
});

test('a zone is refunded when one on another shard refuses', async () => {
  for (const key of Array.from({ length: 8 }, newKey)) {
    assert.equal(await a.take('once', key), 200);
    assert.equal(await b.take('both', key), 429);

    // The refund is ahead of these on their connection.
    const statuses = [];
    for (const machine of [b, c, a, c]) statuses.push(await machine.take('thrice', key));
    assert.deepEqual(statuses, [200, 200, 200, 429]);
  }
});

test('MOVED is followed, and the bucket goes with its slot', async () => {
  const key = newKey();
  await cluster.move(await slotOfNew(a, 'thrice', key));
  const statuses = [];
  for (const machine of [b, c, a]) statuses.push(await machine.take('thrice', key));
  assert.deepEqual(statuses, [200, 200, 429]);
  await assertNoFailure();
});

test('ASK is followed while a slot is half migrated, also to a shard without the script', async () => {
  const key = newKey();
  const move = await cluster.beginMove(await slotOfNew(a, 'thrice', key));
  const asks = await cluster.errors('ASK');
  assert.equal(await b.take('thrice', key), 200);

  await move.moveKeys();
  await move.to.command('SCRIPT', 'FLUSH');
  assert.deepEqual([await c.take('thrice', key), await a.take('thrice', key)], [200, 429]);
  assert.equal(await cluster.errors('ASK'), asks + 2);

  await move.finish();
  assert.equal(await b.take('thrice', key), 429);
  await assertNoFailure();
});

test('tokens that are refunded on a Cluster are not missed by the machine', async () => {
  const [spent, shared] = [newKey(), newKey()];
  const pair = (machine, second) => machine.request(`/pair?k=${shared}&second=${second}`).then(({ status }) => status);
  for (let i = 0; i < 3; i++) await b.request(`/pair?k=${newKey()}&second=${spent}`);

  assert.deepEqual(await Promise.all([pair(a, spent), pair(a, spent), pair(a, spent)]), [429, 429, 429]);
  for (let i = 0; i < 3; i++) await until(async () => await pair(a, newKey()) === 200, 'a refunded token');
  assert.equal(await pair(a, newKey()), 429);
});

test('a nonce is spent on every machine of a Cluster', async () => {
  for (const order of Array.from({ length: 8 }, () => newOrder())) {
    assert.deepEqual([(await a.request(order)).status, (await b.request(order)).status], [200, 403]);
  }
});

test('one seed that answers is enough', async (t) => {
  assert.equal(await isShared(a, await startMachine(t, `${nowhere} ${cluster.shards[2].url} cluster`)), true);
});

test('a Cluster without "cluster" is named as the mistake, and limits still hold', async (t) => {
  const machine = await startMachine(t, cluster.shards[0].url);
  await until(async () => {
    const key = newKey();
    assert.deepEqual([await machine.take('once', key), await machine.take('once', key)], [200, 429]);
    return machine.log.lines(/\[error\].*Redis is a cluster; add "cluster" to "agent_redis"/).length === 1;
  }, 'the advice');
});

test('the loss of one shard leaves the others in use', async () => {
  const keeper = cluster.ownerOf(await cluster.slotOf('ag:secret1'));
  await keeper.kill();
  for (const machine of [a, b]) await machine.untilMetric('redis_up', 0);

  const outcomes = new Set();
  await until(async () => outcomes.add(await isShared(a, b)).size === 2, 'keys of both kinds');

  await keeper.start();
  await until(async () => /cluster_state:ok/.test(await keeper.command('CLUSTER', 'INFO')), 'the shard to serve');
  for (const machine of [a, b]) await machine.untilMetric('redis_up', 1);
  for (let i = 0; i < 20; i++) assert.equal(await isShared(a, b), true);
});

for (const [mistake, parameter, advice] of [
  ['"cluster"', 'cluster', /"agent_redis ... cluster" is told: .*cluster support disabled/],
  ['sentinel=', 'sentinel=shop', /"agent_redis ... sentinel=" is told: .*unknown command/],
]) {
  test(`${mistake} for a plain Redis is named as the mistake`, async (t) => {
    const machine = await startMachine(t, await startRedis(t), { params: parameter });
    assert.equal(await machine.take('once', newKey()), 200);
    await machine.log.waitFor(advice);
    assert.equal(await machine.metric('redis_up'), 0);
  });
}

test('a name that Sentinel does not know is reported', async (t) => {
  const { sentinels } = await startSentinel(t);
  const machine = await startMachine(t, `${sentinels[0].url} sentinel=shpo`);
  assert.equal(await machine.take('once', newKey()), 200);
  await machine.log.waitFor(/a Sentinel knows no primary named shpo/);
});

for (const [what, sentinelPassword] of [['no password', undefined], ['a password of their own', 'other']]) {
  test(`Sentinels may have ${what}`, async (t) => {
    const group = await startSentinel(t, { password: 'word', sentinelPassword });
    const machines = await startMachines(t, 2, group, { params: 'password_file=password', files: { password: 'word' } });
    assert.equal(await isShared(...machines), true);
  });
}

test('buckets outlast a failover, with one Sentinel dead and another absent', async (t) => {
  const group = await startSentinel(t);
  const machines = await startMachines(t, 2, `${nowhere}/2 ${group.arguments}`);
  const key = newKey();
  assert.equal(await machines[0].take('once', key), 200);
  await until(async () => /keys=2/.test((await group.replica.info()).db2), 'the replica to have the bucket');

  await group.sentinels[0].kill();
  await group.failover({ crash: true });
  await untilShared(...machines);
  assert.equal(await machines[1].take('once', key), 429);
});

test('the primary stays in use while every Sentinel is away', async (t) => {
  const group = await startSentinel(t);
  const machines = await startMachines(t, 2, group);
  assert.equal(await isShared(...machines), true);

  for (const sentinel of group.sentinels) await sentinel.kill();
  for (const machine of machines) await until(() => machine.log.lines(/is down/).length === 3, 'three reports');
  assert.equal(await isShared(...machines), true);
});

test('a map of slots that makes no sense is not followed', async (t) => {
  const proxy = await startRedisProxy(t, cluster.shards[0]);
  const server = `*2\r\n$9\r\n127.0.0.1\r\n:${cluster.shards[0].port}\r\n`;
  const maps = [
    ':1\r\n', '*1\r\n:1\r\n', '*1\r\n*3\r\n:0\r\n:1\r\n:2\r\n',
    `*1\r\n*3\r\n:-1\r\n:5\r\n${server}`,
    `*1\r\n*3\r\n:9\r\n:5\r\n${server}`,
    `*1\r\n*3\r\n:0\r\n:16384\r\n${server}`,
    '*1\r\n*3\r\n:0\r\n:16383\r\n*2\r\n$9\r\n127.0.0.1\r\n:65536\r\n',
    '*1\r\n*3\r\n:0\r\n:16383\r\n*2\r\n$1\r\n?\r\n:6379\r\n',
  ];

  for (const map of maps) {
    const fault = proxy.garble(() => map, /^CLUSTER SLOTS/);
    const machine = await startMachine(t, `${proxy.url} cluster`, { timeout: '60s' });
    await fault.reached();
    assert.deepEqual([await machine.take('once', newKey()), await machine.decisions('fallback')], [200, 1]);
    fault.release();
    await untilShared(a, machine);
    await machine.stop();
  }
});
