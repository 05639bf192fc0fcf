// What machines share through Redis, and what someone who reads Redis finds there.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import {
  isShared, newKey, newOrder, newSecret, reservePort, startMachine, startMachines, startOrigin, startRedis,
  startRedisProxy, thisFile, until, untilShared,
} from './lib/index.js';

const origin = await startOrigin(thisFile);
origin.serve('/busy', { status: 503 });
origin.serve('/later', { status: 429 });
origin.serve('/broken', { status: 500 });

const server = `
  location / { proxy_pass ${origin.url}; }
  location /down { proxy_pass http://127.0.0.1:${await reservePort()}; }`;

async function setUp(t) {
  const redis = await startRedis(t);
  const proxy = await startRedisProxy(t, redis);
  const machines = [await startMachine(t, proxy, { server }), ...await startMachines(t, 2, redis, { server })];
  return { redis, proxy, machines };
}

async function outcome(machine, order, path = order.path) {
  const response = await machine.request(order, { path });
  return response.status === 403 ? response.json.code : response.status;
}

const replayed = 'signature_replayed';

test('of many copies sent to three machines at once, one is forwarded', async (t) => {
  const { machines } = await setUp(t);
  for (let round = 0; round < 10; round++) {
    const order = newOrder(`/race-${round}`);
    const outcomes = await Promise.all(Array.from({ length: 12 }, (_, i) => outcome(machines[i % 3], order)));
    assert.deepEqual(outcomes.sort(), [200, ...Array(11).fill(replayed)]);
    assert.equal(origin.hits(order.path), 1);
  }
});

test('a nonce is given back to the fleet unless the application may have acted', async (t) => {
  const { redis, machines: [a, b, c] } = await setUp(t);
  for (const [path, status] of [['/busy', 503], ['/later', 429], ['/down', 502]]) {
    const order = newOrder();
    assert.equal(await outcome(a, order, path), status);
    await until(async () => (await redis.keys('ag:n1:*')).length === 0, 'the nonce to be given back');
    assert.deepEqual([await outcome(b, order), await outcome(c, order), await outcome(a, order)],
      [200, replayed, replayed]);
    await redis.command('DEL', ...await redis.keys('ag:n1:*'));
  }

  const order = newOrder();
  assert.deepEqual([await outcome(a, order, '/broken'), await outcome(b, order)], [500, replayed]);
});

test('a replay does not give back the nonce of the first request', async (t) => {
  const { machines: [a, b, c] } = await setUp(t);
  const order = newOrder();
  const outcomes = [];
  for (const machine of [a, b, b, c, a]) outcomes.push(await outcome(machine, order));
  assert.deepEqual(outcomes, [200, replayed, replayed, replayed, replayed]);
});

test('a request whose reply is lost goes on, and its nonce stays spent', async (t) => {
  const { proxy, machines: [a, b] } = await setUp(t);
  const order = newOrder();
  const cut = proxy.cutAfter(/ag:n1:/);
  assert.equal(await outcome(a, order), 200);
  await cut.reached();
  assert.deepEqual([await outcome(a, order), await outcome(b, order)], [replayed, replayed]);
});

test('without Redis, each machine still knows the nonces that it has spent', async (t) => {
  const { redis, machines: [a, b] } = await setUp(t);
  const [before, during] = [newOrder(), newOrder()];
  assert.equal(await outcome(a, before), 200);

  await redis.kill();
  assert.deepEqual([await outcome(a, before), await outcome(a, during), await outcome(a, during)],
    [replayed, 200, replayed]);

  await redis.start();
  await untilShared(a, b);
  assert.deepEqual([await outcome(a, before), await outcome(a, during)], [replayed, replayed]);
});

test('sites with different prefixes share a Redis and nothing else', async (t) => {
  const redis = await startRedis(t);
  const shop = await startMachines(t, 2, redis, { params: 'prefix=shop:' });
  const blog = await startMachine(t, redis, { params: `prefix=${'b'.repeat(64)}`, secrets: [newSecret()] });
  assert.deepEqual([await isShared(...shop), await isShared(shop[0], blog)], [true, false]);
  assert.equal(await blog.metric('secret_mismatch'), 0);
  assert.deepEqual([...new Set((await redis.keys()).map((key) => /^(shop:|b{64})/.exec(key)?.[0]))],
    ['b'.repeat(64), 'shop:']);
});

test('every key expires, and nothing that is sent to Redis names a client', async (t) => {
  const redis = await startRedis(t);
  const proxy = await startRedisProxy(t, redis);
  const secret = newSecret();
  const machine = await startMachine(t, proxy, {
    secrets: [secret],
    http: ['ip', 'session', 'account', 'agent']
      .map((key) => `agent_limit_zone per_${key} key=${key} rate=1r/m burst=5; agent_limit per_${key};`).join('\n'),
    server: `agent_session $cookie_sid; agent_account $http_x_account; ${server}`,
  });

  const [session, account, from] = [newKey(), 'alice@example.com', '127.83.201.77'];
  const order = newOrder();
  const headers = { ...order.headers, 'cookie': `sid=${session}`, 'x-account': account };
  assert.equal((await machine.request(order, { headers, from })).status, 200);

  const keys = await redis.keys();
  assert.deepEqual(keys.map((key) => key.replace(/:[\w-]{22}$/, ':*')),
    [...Array(4).fill('ag:l1:*'), 'ag:n1:*', 'ag:secret1']);

  const longest = { l1: 61, n1: 300 + 60 + 60 + 1, secret1: 25 * 3600 };
  for (const key of keys) {
    const ttl = await redis.command('TTL', key);
    assert.ok(ttl > 0 && ttl <= longest[key.split(':')[1]], `${key} lasts ${ttl} s`);
  }

  const nonce = /nonce="(.*?)"/.exec(order.base)[1];
  const sent = proxy.commands.join('\n');
  for (const value of [session, account, from, Buffer.from(from.split('.')), nonce, 'Shopper', secret.trim()]) {
    for (const bytes of [Buffer.from(value), createHash('sha256').update(value).digest().subarray(0, 9)]) {
      for (const form of ['latin1', 'hex', 'base64url']) assert.ok(!sent.includes(bytes.toString(form)), `${value}`);
    }
  }
});

test('a key that something else has overwritten is taken for a full bucket', async (t) => {
  const { redis, machines: [a, b, c] } = await setUp(t);
  for (const spoil of [['SET', 'text'], ['LPUSH', 'item']]) {
    const key = newKey();
    assert.equal(await a.take('once', key), 200);
    const [name] = await redis.keys('ag:l1:*');
    await redis.pipeline([['DEL', name], [spoil[0], name, spoil[1]]]);

    assert.deepEqual([await b.take('once', key), await c.take('once', key)], [200, 429]);
    assert.ok(await redis.command('TTL', name) > 0);
    await redis.command('DEL', name);
  }
});
