// Commands and replies that go astray, and a Redis that is away or full.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startRedisProxy, until } from './lib/index.js';
import {
  age, commands, inProgress, onlyRecord, orderTo, startCountingOrigin, startDurableRedis, startOrderMachine,
  unavailable, unknown,
} from './lib/order-fleet.js';

/** A machine behind a proxy, and one that reaches Redis directly. */
async function startSite(t, options) {
  const [redis, origin] = [await startDurableRedis(t), await startCountingOrigin(t)];
  const proxy = await startRedisProxy(t, redis);
  const [machine, other] = await Promise.all([
    startOrderMachine(t, proxy, origin, options), startOrderMachine(t, redis, origin)]);

  // So that Redis has the script, and a command that is held can run.
  const warmUp = orderTo();
  await machine.askUntil(warmUp, unavailable, inProgress);
  assert.equal(await other.askUntil(warmUp, inProgress, unknown), '201 run 1 replayed');
  await redis.command('DEL', ...await redis.keys('ag:i1:*'));
  return { redis, origin, proxy, machine, other };
}

/** Gives a function that lets the origin answer, and then gives what the client got. */
async function holdAtOrigin({ origin, machine }, order) {
  const barrier = origin.hold(order.path);
  const answer = machine.askUntil(order, unavailable, inProgress);
  await barrier.reached();
  return () => {
    barrier.release();
    return answer;
  };
}

const impatient = { timeout: '700ms' };

const faults = {
  'is cut off': { spoil: (proxy, command) => proxy.cutBefore(command) },
  'has its reply cut off': { spoil: (proxy, command) => proxy.cutAfter(command) },
  'vanishes': { spoil: (proxy, command) => proxy.swallow(command), options: impatient },
  'is answered too late': { spoil: (proxy, command) => proxy.holdReplies(command), options: impatient },
  'is answered with nonsense': { spoil: (proxy, command) => proxy.garble(() => '?\r\n', command) },
};

describe('a command', { concurrency: 4 }, () => {
  for (const [what, { spoil, options }] of Object.entries(faults)) {
    test(`a claim that ${what} gives 503, and leaves the key free`, async (t) => {
      const { origin, proxy, machine, other } = await startSite(t, options);
      const order = orderTo();
      const fault = spoil(proxy, commands.claim);

      assert.equal(await machine.ask(order), unavailable);
      assert.equal(origin.hits(order.path), 0);
      fault.release();

      assert.equal(await other.askUntil(order, inProgress), '201 run 1');
      assert.equal(await machine.askUntil(order, unavailable), '201 run 1 replayed');
    });

    test(`a renewal that ${what} is made up for`, async (t) => {
      const site = await startSite(t, options);
      const { redis, proxy, other } = site;
      const order = orderTo();
      const finish = await holdAtOrigin(site, order);

      const fault = spoil(proxy, commands.renew);
      await fault.reached();
      await age(redis, await onlyRecord(redis), 60_000);
      fault.release();
      assert.equal(await other.askUntil(order, unknown), inProgress);

      assert.equal(await finish(), '201 run 1');
      assert.equal(await other.askUntil(order, inProgress), '201 run 1 replayed');
    });

    test(`a store that ${what} loses no response`, async (t) => {
      const site = await startSite(t, options);
      const order = orderTo();
      const finish = await holdAtOrigin(site, order);

      const fault = spoil(site.proxy, commands.close);
      assert.equal(await finish(), '201 run 1');
      await fault.reached();
      fault.release();
      assert.equal(await site.other.askUntil(order, inProgress, unknown), '201 run 1 replayed');
    });
  }

  test('a claim that arrives after it was given up does not take the key', async (t) => {
    const { redis, proxy, machine, other } = await startSite(t);
    const order = orderTo();
    proxy.cutBefore(commands.claim);
    assert.equal(await machine.ask(order), unavailable);
    await until(async () => (await redis.keys('ag:i1:*')).length === 1, 'the claim to be withdrawn');

    await redis.command(...proxy.words.findLast((words) => commands.claim.test(words.join(' '))));
    assert.equal(await other.ask(order), '201 run 1');
  });

  test('a release that is sent twice does not free the key of the next request', async (t) => {
    const { redis, origin, proxy, machine, other } = await startSite(t);
    const order = orderTo();
    origin.serve(order.path, () => (origin.hits(order.path) === 1 ? { status: 429, body: 'later' } : { body: 'done' }));
    assert.equal(await machine.ask(order), '429 later');
    const finish = await holdAtOrigin({ origin, machine: other }, order);

    await redis.command(...proxy.words.findLast((words) => commands.close.test(words.join(' '))));
    assert.equal(await machine.ask(order), inProgress);
    assert.equal(await finish(), '200 done');
  });

  test('a client that leaves while its claim is under way leaves the key free', async (t) => {
    const { origin, proxy, machine, other } = await startSite(t);
    const order = orderTo();
    const reply = proxy.holdReplies(commands.claim);
    const closes = proxy.count(commands.close);
    const leave = new AbortController();
    const answer = machine.ask({ ...order, signal: leave.signal });

    await reply.reached();
    leave.abort();
    await assert.rejects(answer);
    await until(() => proxy.count(commands.close) > closes, 'the claim to be withdrawn');
    reply.release();

    assert.equal(await other.askUntil(order, inProgress), '201 run 1');
    assert.equal(origin.hits(order.path), 1);
  });
});

describe('a large response', { concurrency: 4 }, () => {
  const body = 'teapot'.repeat(50_000);

  async function startLarge(t) {
    const site = await startSite(t);
    const order = orderTo();
    site.origin.serve(order.path, { body });
    const ask = async (machine, ...passing) => (await machine.askUntil(order, ...passing)).replace(body, 'whole');
    return { ...site, order, ask };
  }

  for (const [fault, command] of [['cutBefore', 'storeLarge'], ['cutAfter', 'storeLarge'], ['cutBefore', 'close']]) {
    test(`is stored in spite of ${fault}(${command})`, async (t) => {
      const { proxy, machine, other, ask } = await startLarge(t);
      const cut = proxy[fault](commands[command]);

      assert.equal(await ask(machine), '200 whole');
      await cut.reached();
      assert.equal(await ask(other, inProgress), '200 whole replayed');
    });
  }

  test('that cannot be fetched gives 503, and stays on record', async (t) => {
    const { proxy, machine, ask } = await startLarge(t);
    assert.equal(await ask(machine), '200 whole');

    proxy.cutAfter(commands.fetchLarge);
    assert.equal(await ask(machine), unavailable);
    assert.equal(await ask(machine, unavailable), '200 whole replayed');
  });

  test('is encrypted, outlives its record, and is fetched for the same request alone', async (t) => {
    const { redis, proxy, machine, order, ask } = await startLarge(t);
    assert.equal(await ask(machine), '200 whole');
    const [annex] = await redis.keys('ag:r1:*');

    assert.doesNotMatch(await redis.command('GET', annex), /teapot/);
    const [ofAnnex, ofRecord] = await redis.pipeline([['PTTL', annex], ['PTTL', await onlyRecord(redis)]]);
    assert.ok(ofAnnex > ofRecord && ofRecord > 0);

    assert.equal(await machine.ask({ ...order, body: 'teapot' }), '422 idempotency_key_reused');
    assert.equal(proxy.count(commands.fetchLarge), 0);
  });

  test('that is damaged or lost does not let the order run again', async (t) => {
    const { redis, origin, machine, order, ask } = await startLarge(t);
    assert.equal(await ask(machine), '200 whole');
    const [annex] = await redis.keys('ag:r1:*');

    await redis.command('SETRANGE', annex, 1000, 'some other bytes');
    assert.equal(await ask(machine), unavailable);
    await redis.command('DEL', annex);
    assert.equal(await ask(machine), '409 response_not_stored');
    assert.equal(origin.hits(order.path), 1);
  });

  test('comes back whole at every size around the limit of a record', async (t) => {
    const { redis, origin, machine } = await startSite(t);
    const sizes = Array.from({ length: 24 }, (_, i) => 16_325 + i);

    for (const size of sizes) {
      const order = orderTo();
      origin.serve(order.path, { body: 'x'.repeat(size) });
      assert.ok(`${await machine.ask(order)} replayed` === await machine.ask(order), `at ${size} bytes`);
    }
    const annexes = (await redis.keys('ag:r1:*')).length;
    assert.ok(annexes > 0 && annexes < sizes.length, `${annexes} of them are large`);
  });
});

describe('Redis', { concurrency: 4 }, () => {
  test('while it is away, keyed writes get 503 and the rest pass', async (t) => {
    const { redis, origin, other } = await startSite(t);
    const [before, during] = [orderTo(), orderTo()];
    assert.equal(await other.ask(before), '201 run 1');
    await redis.kill();

    const refusal = await other.request(during);
    assert.deepEqual([refusal.status, refusal.headers['retry-after']], [503, '1']);
    assert.equal(await other.ask(before), unavailable);
    assert.equal(await other.ask(orderTo('/clicks')), unavailable);
    assert.equal(origin.hits(during.path), 0);

    const click = { path: '/clicks', headers: { 'x-account': 'ann' }, body: 'kettle' };
    assert.deepEqual([await other.ask(click), await other.ask(click)], ['201 run 1', '201 run 2']);
    assert.equal(await other.ask('/orders'), '201 run 1');

    await redis.start();
    assert.equal(await other.askUntil(before, unavailable), '201 run 1 replayed');
    assert.equal(await other.ask(during), '201 run 1');
    assert.deepEqual([await other.ask(click), await other.ask(click)], ['201 run 3', '201 run 3 replayed']);
  });

  test('a machine that starts without it forwards no keyed write', async (t) => {
    const [redis, origin] = [await startDurableRedis(t), await startCountingOrigin(t)];
    await redis.kill();
    const machine = await startOrderMachine(t, redis, origin);
    const order = orderTo();
    assert.equal(await machine.ask(order), unavailable);

    await redis.start();
    assert.equal(await machine.askUntil(order, unavailable), '201 run 1');
  });

  for (const reloads of [false, true]) {
    test(`an outcome is delivered when it returns${reloads ? ', by a worker that a reload has replaced' : ''}`, async (t) => {
      const { redis, origin, other: machine } = await startSite(t);
      const order = orderTo();
      const finish = await holdAtOrigin({ origin, machine }, order);
      await redis.kill();
      assert.equal(await finish(), '201 run 1');
      if (reloads) await machine.reload({}, { drain: false });

      await redis.start();
      assert.equal(await machine.askUntil(order, unavailable, inProgress, unknown), '201 run 1 replayed');
      await until(() => machine.workers.length === 1, 'the old worker to leave');
    });
  }

  test('a worker that cannot deliver an outcome says so, and still quits', async (t) => {
    const { redis, origin, other: machine } = await startSite(t);
    const order = orderTo();
    const finish = await holdAtOrigin({ origin, machine }, order);
    await redis.kill();
    assert.equal(await finish(), '201 run 1');

    await machine.reload();
    assert.equal(machine.log.lines(/cannot tell Redis the outcome of "ag:i1:/).length, 1);
    await redis.start();
    assert.equal(await machine.askUntil(order, unavailable), unknown);
  });

  test('when it is full, it still replays, takes no new key, and gets the outcomes later', async (t) => {
    const site = await startSite(t);
    const { redis, origin, machine } = site;
    const [stored, running, refused] = [orderTo(), orderTo(), orderTo()];
    const finish = await holdAtOrigin(site, running);
    const key = await onlyRecord(redis);
    assert.equal(await machine.ask(stored), '201 run 1');
    await redis.command('CONFIG', 'SET', 'maxmemory', 1);

    assert.equal(await machine.ask(stored), '201 run 1 replayed');
    assert.equal(await machine.ask(refused), unavailable);
    assert.equal(origin.hits(refused.path), 0);
    await machine.log.waitFor(/Redis has refused a command: .*OOM/);

    assert.equal(await finish(), '201 run 1');
    await age(redis, key, 60_000);
    assert.equal(await machine.askUntil(running, unknown), inProgress);

    await redis.command('CONFIG', 'SET', 'maxmemory', 0);
    assert.equal(await machine.askUntil(running, inProgress), '201 run 1 replayed');
    assert.equal(await machine.ask(refused), '201 run 1');
  });

  test('when it is full, refused keys leave nginx nothing to keep sending', async (t) => {
    const { redis, proxy, machine } = await startSite(t);
    await redis.command('CONFIG', 'SET', 'maxmemory', 1);
    const closes = proxy.count(commands.close);

    for (let i = 0; i < 20; i++) assert.equal(await machine.ask(orderTo()), unavailable);
    await machine.stop();
    assert.equal(proxy.count(commands.close) - closes, 20);
  });
});
