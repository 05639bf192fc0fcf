// What limits ask of one Redis, and what they do when its answer is late or lost.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { promisify } from 'node:util';
import {
  fleetOf, showVariables, startOrigin, startRedis, startRedisProxy, thisFile, until, variablesOf,
} from './lib/index.js';
import { siteOf, startMachine, tokensLeft, withCookie, zone } from './lib/limited-site.js';
import { counts, metricsLocation, scrape } from './lib/prometheus.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;

const charge = /^EVAL.* ag:l1:/s;

const options = {
  workers: 1,
  listen: ['h2c'],
  logLevel: 'info',
  zones: zone('z', 'ip', 5) + zone('session', 'session', 5) + zone('strict', 'ip', 5, 'rate=1r/h on_error=deny')
    + zone('busy', 'ip', 1_000_000, 'rate=100000r/s'),
  server: `
    agent_session $cookie_sid;
    ${showVariables('limit_status')}
    ${metricsLocation}
    location /       { agent_limit z; agent_limit session; ${pass} }
    location /strict { agent_limit z; agent_limit strict; ${pass} }
    location /crowd  { agent_limit strict; empty_gif; }
    location /dry    { agent_guard dry_run; agent_limit strict; ${pass} }
    location /busy   { agent_limit busy; empty_gif; }`,
};

/** A machine behind a proxy, and one beside it. Both have been charged for another client. */
async function startPair(t, fleetOptions) {
  const redis = await startRedis(t);
  const proxy = await startRedisProxy(t, redis);
  const nginx = await startMachine(t, fleetOf(proxy, fleetOptions), options);
  const other = await startMachine(t, fleetOf(redis), options);
  for (const machine of [nginx, other]) await untilShared(machine);
  return { redis, proxy, nginx, other };
}

let strangers = 0;

const untilShared = (nginx) => until(async () => {
  const stranger = { headers: { 'x-forwarded-for': `2001:db8:${(strangers++).toString(16)}::1` } };
  return (await nginx.ask('curl', '/strict', stranger)).status === 200;
}, 'Redis to answer');

test("all of a request's zones take one call, and a flood takes none", async (t) => {
  const { proxy, nginx } = await startPair(t);
  const before = proxy.count(charge);
  assert.deepEqual(await siteOf([nginx]).statuses(25, 'curl', '/', withCookie('sid=a')),
    [...Array(5).fill(200), ...Array(20).fill(429)]);
  assert.equal(proxy.count(charge) - before, 5);
});

test('a busy key is served from leases', async (t) => {
  const { nginx } = await startPair(t);
  const head = 'GET /busy HTTP/1.1\r\nHost: shop.example\r\n';
  await until(async () => {
    await nginx.raw(`${`${head}\r\n`.repeat(199)}${head}Connection: close\r\n\r\n`);
    const { lease, redis } = counts(await scrape(nginx), 'limit_decisions_total');
    return lease > 2 * redis;
  }, 'leases to take over');
});

test('every key expires, and shows no address or session', async (t) => {
  const { redis, proxy, nginx } = await startPair(t);
  await redis.command('FLUSHALL');
  await siteOf([nginx]).room('curl', '/', withCookie('sid=telltale'));

  const keys = await redis.keys('ag:l1:*');
  assert.equal(keys.length, 2);
  for (const key of keys) {
    const ttl = await redis.command('TTL', key);
    assert.ok(ttl > 5 * 3600 - 300 && ttl <= 5 * 3600 + 1, `${ttl}`);
  }
  for (const secret of ['telltale', '198.51.100.7', '\xc6\x33\x64\x07']) {
    assert.ok(!proxy.commands.join().includes(secret), secret);
  }
});

test('a forgotten script is loaded again, and the request counts once', async (t) => {
  const { redis, nginx, other } = await startPair(t);
  await nginx.ask('curl', '/');
  await redis.command('SCRIPT', 'FLUSH');
  assert.deepEqual(tokensLeft(await other.ask('curl', '/strict')), { z: 3, strict: 4 });
  assert.deepEqual(tokensLeft(await nginx.ask('curl', '/')), { z: 2 });
});

test('junk in place of a bucket is overwritten', async (t) => {
  const { redis, nginx, other } = await startPair(t);
  await redis.command('FLUSHALL');
  await nginx.ask('curl', '/', withCookie('sid=a'));
  const [a, b] = await redis.keys('ag:l1:*');
  await redis.pipeline([['SET', a, 'junk'], ['DEL', b], ['RPUSH', b, 'junk']]);

  assert.deepEqual(tokensLeft(await other.ask('curl', '/', withCookie('sid=a'))), { z: 4, session: 4 });
  for (const key of [a, b]) assert.ok(await redis.command('TTL', key) > 0);
});

for (const [name, spoil, fleetOptions] of [
  ['lost', (proxy) => proxy.cutAfter(charge)],
  ['late', (proxy) => proxy.holdReplies(charge), { timeout: '500ms' }],
  ['of another shape', (proxy) => proxy.garble(() => '*2\r\n:1\r\n:1\r\n', charge)],
  ['not a number', (proxy) => proxy.garble(() => Buffer.from(`$8\r\n${'\xff'.repeat(8)}\r\n`, 'latin1'), charge)],
]) {
  test(`a charge whose reply is ${name} passes, and is not sent again`, async (t) => {
    const { proxy, nginx, other } = await startPair(t, fleetOptions);
    const fault = spoil(proxy);
    assert.equal((await nginx.ask('curl', '/')).status, 200);
    await fault.reached();
    proxy.mend();

    await untilShared(nginx);
    assert.equal(await siteOf([other]).room('curl', '/'), 4);
  });
}

test('without Redis a machine carries on from what it last heard', async (t) => {
  const { redis, nginx, other } = await startPair(t);
  await siteOf([other, other, nginx]).statuses(3, 'curl', '/');
  await redis.kill();
  assert.equal(await siteOf([nginx]).room('curl', '/'), 2);
  assert.equal(counts(await scrape(nginx), 'limit_decisions_total').fallback, 2);
});

test('on_error=deny answers 503 without Redis, and charges nothing', async (t) => {
  const { redis, nginx } = await startPair(t);
  await redis.kill();

  for (let i = 0; i < 7; i++) {
    const { status, headers, json } = await nginx.ask('curl', '/strict');
    assert.deepEqual([status, json.code, headers['retry-after'], headers['cache-control'], headers.ratelimit],
      [503, 'limit_unavailable', '5', 'no-store', undefined]);
  }
  const dry = await nginx.ask('curl', '/dry');
  assert.deepEqual([dry.status, variablesOf(dry)], [200, { limit_status: 'unavailable' }]);

  await redis.start();
  await untilShared(nginx);
  assert.equal(await siteOf([nginx]).room('curl', '/strict'), 5);
});

test('a Redis that refuses to write is as good as away', async (t) => {
  const { redis, nginx } = await startPair(t);
  await redis.command('CONFIG', 'SET', 'maxmemory', '1');
  assert.equal((await nginx.ask('googlebot', '/strict')).status, 503);
  assert.equal(await siteOf([nginx]).room('curl', '/'), 5);
});

for (const hours of [-24, 24]) {
  test(`a machine whose clock is ${hours} hours off neither refills nor drains a bucket`, async (t) => {
    const redis = await startRedis(t);
    const right = await startMachine(t, fleetOf(redis), options);
    const skewed = await startMachine(t, fleetOf(redis), {
      ...options,
      main: 'env FAKETIME; env FAKETIME_DONT_FAKE_MONOTONIC;',
      wrapper: ['env', 'LD_PRELOAD=/usr/$LIB/faketime/libfaketime.so.1', 'FAKETIME_DONT_FAKE_MONOTONIC=1',
        `FAKETIME=${hours > 0 ? '+' : ''}${hours}h`],
    });

    const { headers } = await skewed.request('/metrics');
    assert.equal(Math.round((Date.parse(headers.date) - Date.now()) / 3_600_000), hours);
    assert.equal(await siteOf([right, skewed]).room('curl', '/'), 5);
  });
}

test('a client that half-closes while Redis is asked gets its answer', async (t) => {
  const { proxy, nginx } = await startPair(t);
  const held = proxy.holdReplies(charge);
  const socket = await nginx.connect();

  socket.allowHalfOpen = true;
  socket.write('GET /busy HTTP/1.0\r\nHost: shop.example\r\n\r\n');
  await held.reached();
  socket.end();
  await nginx.request('/metrics');
  held.release();

  assert.match(await text(socket), /^HTTP\/1.1 200/);
});

test('thousands of requests may wait for Redis at once', async (t) => {
  const { proxy, nginx } = await startPair(t);
  const held = proxy.holdReplies(charge);
  const answers = [];

  for (let i = 0; i < 40; i++) {
    const socket = await nginx.connect({ via: 'h2c' });
    const session = http2.connect('http://shop.example', { createConnection: () => socket });
    await once(session, 'remoteSettings');
    const streams = Array.from({ length: 110 }, (_, j) => session.request(
      { ':path': '/crowd', 'x-forwarded-for': `198.18.${i}.${j}` }).resume());
    answers.push(Promise.all(streams.map((stream) => once(stream, 'response'))).finally(() => session.destroy()));
    await Promise.all(streams.map((stream) => stream.pending && once(stream, 'ready')));
    await promisify(session.ping).call(session);
  }
  await nginx.request('/metrics');
  held.release();

  const statuses = (await Promise.all(answers)).flat().map(([head]) => head[':status']);
  assert.deepEqual(new Set(statuses), new Set([200]));
});

test('a worker that is slow to write does not take Redis for silent', async (t) => {
  const redis = await startRedis(t);
  const nginx = await startMachine(t, fleetOf(redis, { timeout: '500ms' }), {
    ...options,
    files: { users: `ann:$2b$14$${'a'.repeat(53)}\n` },
    server: `${options.server} location /login { auth_basic shop; auth_basic_user_file users; empty_gif; }`,
  });
  await untilShared(nginx);

  // One turn has both: a charge, and then a second or so of bcrypt.
  const socket = await nginx.connect({ via: 'h2c' });
  const session = http2.connect('http://shop.example', { createConnection: () => socket });
  await once(session, 'remoteSettings');
  const streams = [{ ':path': '/crowd' }, { ':path': '/login', 'authorization': `Basic ${btoa('ann:guess')}` }]
    .map((head) => once(session.request(head).resume(), 'response'));

  const statuses = (await Promise.all(streams)).map(([head]) => head[':status']);
  session.destroy();
  nginx.log.allow(/password mismatch/);
  assert.deepEqual(statuses, [200, 401]);
});

test('streams that are reset while Redis is asked harm no other', async (t) => {
  const { proxy, nginx } = await startPair(t);
  const socket = await nginx.connect({ via: 'h2c' });
  const session = http2.connect('http://shop.example', { createConnection: () => socket });
  await once(session, 'connect');

  const held = proxy.holdReplies(charge);
  const streams = Array.from({ length: 40 }, (_, i) => session.request(
    { ':path': i % 2 ? '/reset' : '/kept', 'x-forwarded-for': `192.0.2.${i}` }).resume());
  const answers = streams.filter((_, i) => i % 2 === 0).map((stream) => once(stream, 'response'));

  await held.reached();
  for (const stream of streams.filter((_, i) => i % 2)) stream.close(http2.constants.NGHTTP2_CANCEL);
  await until(() => nginx.log.lines(/client canceled stream/).length === 20, 'the resets');
  held.release();

  const statuses = (await Promise.all(answers)).map(([head]) => head[':status']);
  session.destroy();
  assert.deepEqual([statuses, origin.hits('/reset')], [Array(20).fill(200), 0]);
});

test('a request that waits for Redis outlasts a reload, with its body', async (t) => {
  const { proxy, nginx, other } = await startPair(t);
  const held = proxy.holdReplies(charge);
  const body = 'x'.repeat(200_000);
  const waiting = nginx.ask('curl', '/', { body });

  await held.reached();
  await nginx.reload({}, { drain: false });
  held.release();

  assert.equal((await waiting).json.body, body);
  assert.equal(await siteOf([other, nginx]).room('curl', '/'), 4);
});
