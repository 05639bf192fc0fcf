// No order is forwarded on the word of a Redis that could forget it.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { newSecret, startRedis, startSentinel, until } from './lib/index.js';
import {
  inProgress, keepsRecords, orderTo, startCountingOrigin, startDurableRedis, startOrderMachine, unavailable,
} from './lib/order-fleet.js';
import { leastRights } from './lib/rights.js';

const read = { path: '/limited', headers: { 'x-account': 'ann' } };

describe('settings', { concurrency: 3 }, () => {
  for (const [name, good, bad] of [
    ['appendonly', 'yes', 'no'],
    ['maxmemory-policy', 'noeviction', 'allkeys-lru'],
    ['maxmemory-policy', 'noeviction', 'volatile-ttl'],
  ]) {
    const cure = new RegExp(`\\[error\\].* can lose records; set "${name} ${good}" there`);
    const startSpoilt = (t) => startRedis(t, { settings: `${keepsRecords.settings}\n${name} ${bad}` });

    test(`"${name} ${bad}" gives 503 until it is mended, and leaves limits alone`, async (t) => {
      const [redis, origin] = [await startSpoilt(t), await startCountingOrigin(t)];
      const machine = await startOrderMachine(t, redis, origin);
      const order = orderTo();

      assert.equal(await machine.ask(order), unavailable);
      await machine.log.waitFor(cure);
      assert.equal(await machine.ask(read), '201 run 1');

      await redis.command('CONFIG', 'SET', name, good);
      assert.equal(await machine.askUntil(order, unavailable), '201 run 1');
    });

    test(`"${name} ${bad}" is noticed while nginx runs`, async (t) => {
      const [redis, origin] = [await startDurableRedis(t), await startCountingOrigin(t)];
      const machine = await startOrderMachine(t, redis, origin);
      assert.equal(await machine.ask(orderTo()), '201 run 1');

      await redis.command('CONFIG', 'SET', name, bad);
      await machine.log.waitFor(cure);
      assert.equal(await machine.ask(orderTo()), unavailable);
      assert.equal(origin.requests.length, 1);
    });
  }

  test('the log names the settings of a Redis that starts after nginx', async (t) => {
    const redis = await startRedis(t, { settings: 'maxmemory-policy allkeys-lru' });
    await redis.kill();
    const machine = await startOrderMachine(t, redis, await startCountingOrigin(t));
    await machine.log.waitFor(/for records, is down/);

    await redis.start();
    await machine.log.waitFor(/set "appendonly yes" and "maxmemory-policy noeviction" there/);
    assert.equal(await machine.ask(orderTo()), unavailable);
  });

  test('durable=off accepts a Redis that can forget', async (t) => {
    const redis = await startRedis(t, { settings: 'maxmemory-policy allkeys-lru' });
    const machine = await startOrderMachine(t, redis, await startCountingOrigin(t), { params: 'durable=off' });
    const order = orderTo();

    assert.deepEqual([await machine.ask(order), await machine.ask(order)], ['201 run 1', '201 run 1 replayed']);
    assert.deepEqual(machine.log.lines(/can lose records/), []);
  });

  test('conf.d/redis.conf keeps a record through a crash, whatever was set before it', async (t) => {
    const redis = await startRedis(t, { settings: `maxmemory-policy allkeys-lru\nappendfsync no\n${keepsRecords.settings}` });
    const machine = await startOrderMachine(t, redis, await startCountingOrigin(t));
    const order = orderTo();
    assert.deepEqual(await redis.command('CONFIG', 'GET', 'appendfsync'), ['appendfsync', 'always']);
    assert.equal(await machine.ask(order), '201 run 1');

    await redis.restart();
    assert.equal(await machine.askUntil(order, unavailable), '201 run 1 replayed');
    assert.deepEqual(machine.log.lines(/can lose records/), []);
  });

  test('a Redis user with only the documented commands will do', async (t) => {
    const redis = await startRedis(t, {
      ...keepsRecords,
      users: [`guard on >word ${leastRights('`agent_idempotency`')}`],
    });
    const origin = await startCountingOrigin(t);
    const machine = await startOrderMachine(t, redis.url.replace('//', '//guard:word@'), origin);

    for (const body of ['small', 'large'.repeat(100_000)]) {
      const order = orderTo();
      origin.serve(order.path, { body });
      const barrier = origin.hold(order.path);
      const answer = machine.ask(order);
      await barrier.reached();
      assert.equal(await machine.ask(order), inProgress);
      barrier.release();
      assert.equal(await answer, `200 ${body}`);
      assert.equal(await machine.ask(order), `200 ${body} replayed`);
    }
    assert.deepEqual(await redis.command('ACL', 'LOG'), []);
  });
});

async function startReplicated(t, options) {
  const [primary, replica] = await Promise.all([startDurableRedis(t), startDurableRedis(t)]);
  await replica.command('REPLICAOF', primary.host, primary.port);
  await until(async () => (await primary.pipeline([['SET', 'probe', 1], ['WAIT', 1, 100]]))[1] === 1, 'the replica');
  const origin = await startCountingOrigin(t);
  return { primary, replica, origin, machine: await startOrderMachine(t, primary, origin, options) };
}

describe('replicas', { concurrency: true }, () => {
  test('one has the claim before the origin has the order, and limits do not wait for that', async (t) => {
    const { primary, replica, origin, machine } = await startReplicated(t, { timeout: '60s' });
    const order = orderTo();
    origin.serve(order.path, async () => ({ body: `${(await replica.keys('ag:i1:*')).length} claim` }));

    replica.freeze();
    const answer = machine.ask(order);
    await until(async () => (await primary.info()).blocked_clients === '1', 'nginx to wait for the replica');

    const statuses = [];
    for (let i = 0; i < 4; i++) statuses.push((await machine.request(read)).status);
    assert.deepEqual(statuses, [201, 201, 201, 429]);
    assert.equal((await primary.keys('ag:l1:*')).length, 1);
    assert.equal(origin.hits(order.path), 0);

    replica.thaw();
    assert.equal(await answer, '200 1 claim');
  });

  test('a frozen one gives 503 and leaves the key free; replays go on', async (t) => {
    const { primary, replica, origin, machine } = await startReplicated(t, { timeout: '2s' });
    const [before, during] = [orderTo(), orderTo()];
    assert.equal(await machine.askUntil(before, unavailable), '201 run 1');

    replica.freeze();
    assert.equal(await machine.ask(during), unavailable);
    await machine.log.waitFor(/no replica of Redis has confirmed/);
    assert.equal(origin.hits(during.path), 0);
    await until(async () => (await primary.keys('ag:i1:*')).length === 1, 'the claim to be withdrawn');
    assert.equal(await machine.askUntil(before, unavailable), '201 run 1 replayed');

    replica.thaw();
    assert.equal(await machine.askUntil(during, unavailable), '201 run 1');
  });

  test('a primary whose last one has gone carries on alone', async (t) => {
    const { replica, machine } = await startReplicated(t, { timeout: '1s' });
    await replica.kill();
    assert.equal(await machine.askUntil(orderTo(), unavailable), '201 run 1');
  });

  test('no worker, old or new, trusts a primary whose replica Sentinel may just have promoted', async (t) => {
    const [group, origin] = [await startSentinel(t, keepsRecords), await startCountingOrigin(t)];
    const machine = await startOrderMachine(t, group, origin, { timeout: '1s' });
    assert.equal(await machine.askUntil(orderTo(), unavailable), '201 run 1');

    // The first step of a planned failover. The Sentinels still name the old primary.
    const promoted = performance.now();
    await group.replica.command('REPLICAOF', 'NO', 'ONE');
    const ofOld = await machine.ask(orderTo());
    await machine.reload({}, { drain: false });
    const ofNew = await machine.ask(orderTo());

    if (performance.now() - promoted > 3500) t.skip('the machine is too slow for the seconds of distrust');
    else assert.deepEqual([ofOld, ofNew, origin.requests.length], [unavailable, unavailable, 1]);
  });
});

describe('secrets', { concurrency: true }, () => {
  const [old, next] = [newSecret(), newSecret()];

  async function startTwo(t, secrets) {
    const [redis, origin] = [await startDurableRedis(t), await startCountingOrigin(t)];
    const first = await startOrderMachine(t, redis, origin, { secrets: [old] });
    const order = orderTo();
    assert.equal(await first.ask(order), '201 run 1');
    return { origin, order, first, second: await startOrderMachine(t, redis, origin, { secrets }) };
  }

  test('a machine with another one says so, and gives 503', async (t) => {
    const { origin, order, second } = await startTwo(t, [next]);

    assert.deepEqual([await second.ask(order), await second.ask(orderTo())], [unavailable, unavailable]);
    await second.log.waitFor(/secret mismatch/);
    assert.equal(origin.requests.length, 1);

    await second.useSecrets(next, old);
    assert.equal(await second.ask(order), '201 run 1 replayed');
  });

  test('at every step of a change, every machine replays every record', async (t) => {
    const { order, first, second } = await startTwo(t, [old]);
    const orders = [order];

    for (const secrets of [[old, next], [next, old]]) {
      for (const changed of [first, second]) {
        await changed.useSecrets(...secrets);
        for (const machine of [first, second]) {
          orders.push(orderTo());
          assert.equal(await machine.ask(orders.at(-1)), '201 run 1');
        }
        for (const machine of [first, second]) {
          for (const each of orders) assert.equal(await machine.ask(each), '201 run 1 replayed');
        }
      }
    }

    await first.useSecrets(next);
    assert.equal(await first.ask(orders.at(-1)), '201 run 1 replayed');
  });

  test('a record that outlives its secret does not run again', async (t) => {
    const { origin, order, second } = await startTwo(t, [next, old]);
    assert.equal(await second.ask(order), '201 run 1 replayed');

    await second.useSecrets(next);
    assert.equal(await second.ask(order), unavailable);
    await second.log.waitFor(/cannot decrypt .* both the new file and the old/);
    assert.equal(origin.requests.length, 1);
  });
});
