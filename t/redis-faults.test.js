// A Redis that is slow, silent, cut off or talks nonsense costs one timeout at most, and no request.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  isShared, mutate, newKey, newOrder, seeded, startMachine, startOrigin, startRedis, startRedisProxy, until,
  untilShared,
} from './lib/index.js';

const charges = /ag:l1:/;

/** One machine behind the proxy, and a witness that reaches Redis directly. */
async function setUp(t, options) {
  const redis = await startRedis(t);
  const proxy = await startRedisProxy(t, redis);
  const machine = await startMachine(t, proxy, options);
  const witness = await startMachine(t, redis);
  await untilShared(machine, witness);
  return { redis, proxy, machine, witness };
}

async function tokensLeft(machine, key) {
  let count = 0;
  while (await machine.take('thrice', key) === 200) count++;
  return count;
}

const silences = {
  slow: ({ proxy }) => proxy.holdReplies().release,
  silent: ({ proxy }) => proxy.swallow().release,
  frozen: ({ redis }) => { redis.freeze(); return () => redis.thaw(); },
  paused: async ({ redis }) => {
    await redis.command('CLIENT', 'PAUSE', 600000, 'WRITE');
    return () => redis.command('CLIENT', 'UNPAUSE');
  },
};

for (const [name, begin] of Object.entries(silences)) {
  test(`after one timeout, no request waits for a ${name} Redis`, async (t) => {
    const site = await setUp(t, { timeout: '300ms' });
    const { proxy, machine, witness } = site;
    const mark = machine.log.mark();
    const end = await begin(site);

    assert.equal(await machine.take('once', newKey()), 200);
    await machine.untilMetric('redis_up', 0);
    await machine.log.waitFor(/is down: timed out/, mark);

    // A request that waits has a command, which is either sent or counted as failed.
    const state = async () => [proxy.count(charges), await machine.metric('redis_failures_total')];
    const [before, unaided, connections] = [await state(), await machine.decisions('fallback'), proxy.connections];
    let requests = 0;
    await until(async () => {
      const key = newKey();
      assert.deepEqual([await machine.take('once', key), await machine.take('once', key)], [200, 429]);
      requests++;
      return proxy.connections >= connections + 2;
    }, 'two more attempts to connect');
    assert.equal((await state())[1], before[1]);
    assert.ok((await state())[0] <= before[0] + 1);
    assert.equal(await machine.decisions('fallback'), unaided + requests);
    assert.equal(machine.log.lines(/is down/, mark).length, 1);

    await end();
    await untilShared(machine, witness);
    await machine.log.waitFor(/\[warn\].* is up/, mark);
  });
}

test('a request whose limit has timed out does not wait for its nonce too', async (t) => {
  const origin = await startOrigin(t);
  const { proxy, machine } = await setUp(t, {
    timeout: '1s',
    server: `location /order { agent_limit once; proxy_pass ${origin.url}; }`,
  });

  proxy.swallow(charges);
  proxy.swallow(/ag:n1:/);
  assert.equal((await machine.request(newOrder(`/order?k=${newKey()}`))).status, 200);
  assert.equal(machine.log.lines(/is down: timed out/).length, 1);
});

test('a zone with on_error=deny answers 503 while Redis is away', async (t) => {
  const { redis, machine } = await setUp(t, { zones: { strict: 'rate=1r/d burst=1 on_error=deny' } });
  const key = newKey();
  await redis.kill();
  assert.equal(await machine.take('strict', key), 503);

  await redis.start();
  await machine.untilMetric('redis_up', 1);
  assert.deepEqual([await machine.take('strict', key), await machine.take('strict', key)], [200, 429]);
});

test('a reply that is slow but in time counts', async (t) => {
  const { proxy, machine, witness } = await setUp(t);
  const key = newKey();
  assert.equal(await witness.take('once', key), 200);

  const held = proxy.holdReplies(charges);
  const status = machine.take('once', key);
  await held.reached();
  assert.equal(await machine.metric('redis_up'), 1);
  held.release();
  assert.equal(await status, 429);
});

for (const [what, fault, left, timeout] of [
  ['lost with its connection', (proxy) => proxy.cutAfter(charges), 2],
  ['later than the timeout', (proxy) => proxy.holdReplies(charges), 2, '1s'],
  ['garbled', (proxy) => proxy.garble(() => '?\r\n', charges), 2],
  ['never asked for, since the connection was cut', (proxy) => proxy.cutBefore(charges), 3],
]) {
  test(`a charge is not repeated when its reply is ${what}`, async (t) => {
    const { proxy, machine, witness } = await setUp(t, { timeout });
    const key = newKey();
    const { reached, release } = fault(proxy);
    assert.equal(await machine.take('thrice', key), 200);
    await reached();
    release();

    await untilShared(machine, witness);
    assert.equal(await tokensLeft(witness, key), left);
  });
}

test('a connection that Redis closes is opened again, with no outage', async (t) => {
  const { proxy, machine, witness } = await setUp(t);
  const { connections } = proxy;
  proxy.cut();
  await until(() => proxy.connections > connections, 'a new connection');
  assert.equal(await isShared(machine, witness), true);
  assert.deepEqual(machine.log.lines(/is down/), []);
});

test('scripts that Redis has forgotten are loaded again, and run once', async (t) => {
  const { redis, machine, witness } = await setUp(t);
  const keys = Array.from({ length: 20 }, newKey);
  const before = await redis.errors('NOSCRIPT');
  await redis.command('SCRIPT', 'FLUSH');

  assert.deepEqual(await Promise.all(keys.map((key) => machine.take('thrice', key))), keys.map(() => 200));
  assert.ok(await redis.errors('NOSCRIPT') > before);
  assert.deepEqual(await Promise.all(keys.map((key) => tokensLeft(witness, key))), keys.map(() => 2));
  assert.equal(await machine.metric('redis_failures_total'), 0);
});

for (const [error, spoil, mend] of [
  ['READONLY', (other) => ['REPLICAOF', other.host, other.port], ['REPLICAOF', 'NO', 'ONE']],
  ['OOM', () => ['CONFIG', 'SET', 'maxmemory', 1], ['CONFIG', 'SET', 'maxmemory', 0]],
  ['NOREPLICAS', () => ['CONFIG', 'SET', 'min-replicas-to-write', 1], ['CONFIG', 'SET', 'min-replicas-to-write', 0]],
]) {
  test(`${error} is logged, and leaves the limit to the machine while it lasts`, async (t) => {
    const { redis, machine, witness } = await setUp(t);
    await redis.command(...spoil(await startRedis(t)));

    const key = newKey();
    assert.deepEqual([await machine.take('once', key), await machine.take('once', key)], [200, 429]);
    await machine.log.waitFor(new RegExp(`\\[error\\].*Redis.*(${error}|LOADING)`));

    await redis.command(...mend);
    await untilShared(machine, witness);
  });
}

test('a password that the server quotes back stays out of the log', async (t) => {
  const proxy = await startRedisProxy(t, await startRedis(t, { password: 'hunter2' }));
  proxy.garble(() => '-ERR unknown command \'AUTH\', with args beginning with: \'hunter2\' \r\n', /^AUTH/);
  const machine = await startMachine(t, proxy);
  assert.match(await machine.log.waitFor(/is down/), /is down: ERR unknown command 'AUTH'$/);
});

const nonsense = [
  'HTTP/1.1 400 Bad Request\r\n\r\n', '+OK\r\n', ':1\r\n', '$-1\r\n', '*-1\r\n', '*0\r\n', '-\r\n', '\r\n',
  '*1\r\n$1\r\n1\r\n', '*1\r\n*0\r\n', '*2\r\n:1\r\n:1\r\n', '*1\r\n:1\r\n*1\r\n:1\r\n', '*1\r\n:0\r\n',
  '*1\r\n:9223372036854775807\r\n', '*1\r\n:-9223372036854775808\r\n', '*1\r\n:99999999999999999999\r\n',
  '*2147483647\r\n', '*-2\r\n', '$9223372036854775807\r\n', '$-2\r\n', '*1\r\n'.repeat(100), '%1\r\n+a\r\n+b\r\n',
  `-ERR ${'%s%n\x1b\0'.repeat(5000)}\r\n`, '-MOVED 99999 :0\r\n', '-ASK\r\n', '-NOSCRIPT\r\n',
];

test('nonsense in place of a reply harms no request, and sharing goes on after it', async (t) => {
  const random = seeded(7);
  const origin = await startOrigin(t);
  const { proxy, machine, witness } = await setUp(t, {
    timeout: '150ms',
    server: `location /order { proxy_pass ${origin.url}; }`,
  });
  const noise = () => String.fromCharCode(...Array.from({ length: 1 + random(200) }, () => random(256)));
  const changes = [
    ...nonsense.map((text) => () => text),
    ...Array(6).fill(noise),
    ...Array(12).fill((reply) => mutate(reply, random)),
  ];

  for (const [i, change] of changes.entries()) {
    // New workers, which have no earlier failures to back off from.
    if (i % 2 === 0) await machine.reload();
    let garbled = false;
    const fault = proxy.garble((bytes) => {
      garbled = true;
      return Buffer.from(change(bytes.toString('latin1')), 'latin1');
    }, /ag:[ln]1:/);

    await until(async () => {
      const responses = await Promise.all([machine.request(`/once?k=${newKey()}`), machine.request(newOrder())]);
      for (const { status } of responses) assert.ok([200, 403, 429].includes(status), `${status} for change ${i}`);
      return garbled;
    }, 'a reply to be garbled');
    fault.release();
  }

  await untilShared(machine, witness);
  assert.deepEqual(machine.log.lines(/[^ -~]/), []);
});

test('nonsense from the first byte on is reported', async (t) => {
  const proxy = await startRedisProxy(t, await startRedis(t));
  for (const [reply, cause] of [
    ['SSH-2.0-OpenSSH\r\n', /does not speak Redis's protocol/],
    ['+OK\r\n', /does not answer as Redis does/],
  ]) {
    const fault = proxy.garble(() => reply);
    const machine = await startMachine(t, proxy);
    assert.equal(await machine.take('once', newKey()), 200);
    assert.match(await machine.log.waitFor(/is down/), cause);
    fault.release();
    await machine.untilMetric('redis_up', 1);
  }
});
