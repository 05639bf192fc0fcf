// Who holds a key: many copies at once, slow requests, dead workers.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startRedisProxy, until } from './lib/index.js';
import {
  age, commands, inProgress, onlyRecord, orderTo, startCountingOrigin, startDurableRedis, startOrderMachine, unknown,
} from './lib/order-fleet.js';

function tally(answers) {
  const counts = {};
  for (const answer of answers) counts[answer] = (counts[answer] ?? 0) + 1;
  return counts;
}

async function startThree(t) {
  const [redis, origin] = [await startDurableRedis(t), await startCountingOrigin(t)];
  const machines = await Promise.all([1, 2, 3].map(() => startOrderMachine(t, redis, origin, { workers: 2 })));
  const copies = (order) => Array.from({ length: 1000 }, (_, i) => machines[i % 3].ask(order));
  return { origin, copies };
}

test('1,000 copies on three machines reach the origin once', async (t) => {
  const { origin, copies } = await startThree(t);
  const order = orderTo();
  const barrier = origin.hold(order.path);

  let answered = 0;
  const answers = copies(order).map((answer) => answer.finally(() => answered++));
  await until(() => answered === 999, 'all copies but one to be answered');
  barrier.release();

  assert.deepEqual(tally(await Promise.all(answers)), { '201 run 1': 1, [inProgress]: 999 });
  assert.deepEqual(tally(await Promise.all(copies(order))), { '201 run 1 replayed': 1000 });
  assert.equal(origin.requests.length, 1);
});

test('under wait=, all 1,000 copies get the one response', async (t) => {
  const { origin, copies } = await startThree(t);

  assert.deepEqual(tally(await Promise.all(copies(orderTo('/patient')))), { '201 run 1': 1, '201 run 1 replayed': 999 });
  assert.equal(origin.requests.length, 1);
});

/** An order that the origin holds, sent through a machine behind a proxy; and another machine. */
async function startSlowOrder(t) {
  const [redis, origin] = [await startDurableRedis(t), await startCountingOrigin(t)];
  const proxy = await startRedisProxy(t, redis);
  const [first, other] = await Promise.all([proxy, redis].map((store) => startOrderMachine(t, store, origin)));
  const order = orderTo();

  // Each run of the order waits for the test to give its status.
  const runs = [];
  origin.serve(order.path, async () => {
    const body = `run ${runs.length + 1}`;
    return { body, status: await new Promise((resolve) => { runs.push(resolve); }) };
  });

  const answer = first.ask(order).catch((error) => error.code);
  await until(() => runs.length === 1, 'the order to arrive');
  return { redis, proxy, origin, first, other, order, runs, answer };
}

describe('a claim', { concurrency: true }, () => {
  test('lasts while its request is slow', async (t) => {
    const { proxy, other, order, runs, answer } = await startSlowOrder(t);

    // Longer than a dead worker's claim would.
    await until(() => proxy.count(commands.renew) >= 6, 'six renewals');
    assert.equal(await other.ask(order), inProgress);

    runs[0](201);
    assert.equal(await answer, '201 run 1');
    assert.equal(await other.ask(order), '201 run 1 replayed');
  });

  test('of a dead worker becomes an unknown outcome within seconds, and stays one', async (t) => {
    const { redis, origin, first, other, order, runs, answer } = await startSlowOrder(t);
    await first.killWorker();
    assert.equal(await answer, 'ECONNRESET');

    assert.equal(await other.askUntil(order, inProgress), unknown);
    runs[0](201);
    await age(redis, await onlyRecord(redis), 23 * 3600_000);
    assert.equal(await first.ask(order), unknown);
    assert.equal(origin.requests.length, 1);
  });

  test('that has seemed dead still gets its response stored', async (t) => {
    const { redis, proxy, other, order, runs, answer } = await startSlowOrder(t);
    const renewal = proxy.holdCommands(commands.renew);
    await renewal.reached();
    await age(redis, await onlyRecord(redis), 60_000);
    assert.equal(await other.ask(order), unknown);

    renewal.release();
    assert.equal(await other.askUntil(order, unknown), inProgress);
    runs[0](201);
    assert.equal(await answer, '201 run 1');
    assert.equal(await other.ask(order), '201 run 1 replayed');
  });

  test('that Redis has lost is replaced by its outcome', async (t) => {
    const { redis, other, order, runs, answer } = await startSlowOrder(t);
    await redis.command('DEL', await onlyRecord(redis));

    runs[0](201);
    assert.equal(await answer, '201 run 1');
    assert.equal(await other.ask(order), '201 run 1 replayed');
  });

  test('outlasts a reload', async (t) => {
    const { proxy, first, order, runs, answer } = await startSlowOrder(t);
    await first.reload({}, { drain: false });
    const renewals = proxy.count(commands.renew);
    await until(() => proxy.count(commands.renew) > renewals, 'the old worker to renew');
    assert.equal(await first.ask(order), inProgress);

    runs[0](201);
    assert.equal(await answer, '201 run 1');
    assert.equal(await first.ask(order), '201 run 1 replayed');
  });

  for (const [ending, status] of [['stores', 201], ['releases', 429]]) {
    test(`is not touched when an earlier holder of the key ${ending} it`, async (t) => {
      const { redis, other, order, runs, answer } = await startSlowOrder(t);
      await redis.command('DEL', await onlyRecord(redis));
      const successor = other.ask(order);
      await until(() => runs.length === 2, 'the successor to arrive');

      runs[0](status);
      assert.equal(await answer, `${status} run 1`);
      assert.equal(await other.ask(order), inProgress);

      runs[1](201);
      assert.equal(await successor, '201 run 2');
      assert.equal(await other.ask(order), '201 run 2 replayed');
    });
  }

  test('is not kept alive by an earlier holder of the key', async (t) => {
    const { redis, proxy, other, order, runs, answer } = await startSlowOrder(t);
    const key = await onlyRecord(redis);
    await redis.command('DEL', key);
    const successor = other.ask(order).catch((error) => error.code);
    await until(() => runs.length === 2, 'the successor to arrive');
    await other.killWorker();
    assert.equal(await successor, 'ECONNRESET');
    await age(redis, key, 60_000);

    const renewals = proxy.count(commands.renew);
    await until(() => proxy.count(commands.renew) >= renewals + 2, 'two renewals');
    assert.equal(await other.ask(order), unknown);
    runs[0](201);
    await answer;
  });
});
