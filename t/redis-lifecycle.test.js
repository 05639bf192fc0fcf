// Starts, reloads, quits and outages, with requests under way.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertServed, assertWithinLimit, isShared, modulePath, newKey, newOrder, startMachine, startMachines, startOrigin,
  startRedis, startRedisProxy, startSentinel, Traffic, until, untilShared, withScope,
} from './lib/index.js';
import { needsDebianNginx } from './lib/paths.js';

const charges = /ag:l1:/;

/** A request for a spent key, whose refusal the proxy is holding. */
async function holdRefusal(t, options) {
  const redis = await startRedis(t);
  const proxy = await startRedisProxy(t, redis);
  const [machine, witness] = [await startMachine(t, proxy, options), await startMachine(t, redis)];
  await untilShared(machine, witness);
  const key = newKey();
  assert.equal(await witness.take('once', key), 200);

  const held = proxy.holdReplies(charges);
  const status = machine.take('once', key);
  await held.reached();
  return { proxy, machine, witness, held, status };
}

test('nginx starts without Redis, and joins when it comes', async (t) => {
  const redis = await startRedis(t);
  await redis.kill();
  const machines = await startMachines(t, 2, redis);
  assert.equal(await isShared(...machines), false);
  assert.match(await machines[0].log.waitFor(/is down/), /\[error\].*Connection refused/);

  await redis.start();
  await untilShared(...machines);
  assert.equal(machines[0].log.lines(/is down/).length, 1);
});

test('nginx starts, reloads and quits beside a frozen Redis', async (t) => {
  const redis = await startRedis(t);
  redis.freeze();
  const machine = await startMachine(t, redis, { timeout: '200ms' });
  assert.equal(await machine.take('once', newKey()), 200);

  // Nothing but requests may keep a worker from quitting.
  await machine.reloadFleet({ timeout: '60s' });
  await machine.stop();
});

test('the first request of a new worker is judged by the fleet', async (t) => {
  const redis = await startRedis(t);
  const proxy = await startRedisProxy(t, redis);
  const key = newKey();
  assert.equal(await (await startMachine(t, redis)).take('once', key), 200);

  const held = proxy.holdReplies(/secret1/);
  const machine = await startMachine(t, proxy);
  const status = machine.take('once', key);
  await held.reached();
  await machine.request('/metrics');
  held.release();
  assert.equal(await status, 429);
});

test('a reload lets the old worker wait for its reply', async (t) => {
  const { machine, witness, held, status } = await holdRefusal(t);
  await machine.reload({}, { drain: false });
  held.release();
  assert.equal(await status, 429);
  await until(() => machine.workers.length === 1, 'the old worker to leave');
  assert.equal(await isShared(machine, witness), true);
});

for (const [what, end, expected, timeout] of [
  ['its reply', ({ held }) => held.release(), 429],
  ['its connection', ({ proxy }) => proxy.cut(), 200, '60s'],
  ['its timeout', () => {}, 200, '1s'],
]) {
  test(`a quit with a command pending ends with ${what}`, async (t) => {
    const site = await holdRefusal(t, { timeout });
    site.machine.signal('SIGQUIT');
    await site.machine.log.waitFor(/gracefully shutting down/);
    await end(site);
    assert.equal(await site.status, expected);
    await site.machine.stop();
  });
}

for (const [signal, main] of [['SIGTERM', ''], ['SIGQUIT', 'worker_shutdown_timeout 100ms;']]) {
  test(`${signal} ${main} does not wait for Redis`, async (t) => {
    const { machine, status } = await holdRefusal(t, { main, timeout: '60s' });
    machine.signal(signal);
    await assert.rejects(status, { code: 'ECONNRESET' });
    await machine.stop();
  });
}

test('replies for clients that have left are dropped', async (t) => {
  const redis = await startRedis(t);
  const proxy = await startRedisProxy(t, redis);
  const origin = await startOrigin(t);
  const machine = await startMachine(t, proxy, {
    listen: ['h2c'],
    logLevel: 'info',
    server: `location /order { proxy_pass ${origin.url}; }`,
  });

  for (const request of [{ path: `/once?k=${newKey()}` }, newOrder()]) {
    const [held, client, mark] = [proxy.holdReplies(/ag:[ln]1:/), new AbortController(), machine.log.mark()];
    const response = machine.request(request, { via: 'h2c', signal: client.signal });
    await held.reached();
    client.abort();
    await assert.rejects(response);
    await machine.log.waitFor(/client prematurely closed|reset by peer/, mark);
    held.release();
    assert.equal(await machine.take('once', newKey()), 200);
  }
  assert.deepEqual([origin.requests.length, await machine.metric('redis_failures_total')], [0, 0]);
});

test('killing, freezing and restarting Redis under load gives no 5xx, and sharing resumes', async (t) => {
  const zone = { name: 'slow', rate: 20, burst: 10 };
  const redis = await startRedis(t);
  const machines = await startMachines(t, 3, redis, { zones: { slow: 'rate=20r/s burst=10' }, timeout: '300ms' });
  await untilShared(...machines);

  const records = await Traffic.run(machines, async (traffic) => {
    traffic.greedy(zone);
    traffic.fair({ ...zone, rate: zone.rate / 2, burst: zone.burst / 2 });

    for (const [name, begin, end] of [
      ['a kill', () => redis.kill(), () => redis.start()],
      ['a freeze', () => redis.freeze(), () => redis.thaw()],
      ['a freeze and a restart', () => redis.freeze(), () => redis.restart()],
    ]) {
      await traffic.more(100);
      await begin();
      for (const machine of machines) await machine.untilMetric('redis_up', 0);
      await traffic.more(300);
      await end();

      const since = performance.now();
      await untilShared(...machines);
      t.diagnostic(`sharing resumed ${Math.round(performance.now() - since)} ms after ${name}`);
    }
  });

  assertServed(records);
  for (const one of machines) assertWithinLimit(records.filter(({ machine, fair }) => machine === one && !fair));
});

test('the pause between attempts does not grow with the outage', async (t) => {
  const redis = await startRedis(t);
  const proxy = await startRedisProxy(t, redis);
  await redis.kill();
  await startMachine(t, proxy);

  // Pauses that kept doubling from 50 ms would take more than half a minute.
  await until(() => proxy.connections >= 11, 'eleven attempts');
});

test('the debug log harms no worker, and has no password', () => withScope(async (scope) => {
  const redis = await startRedis(scope, { password: 'hunter2', tls: { hosts: ['localhost'] } });

  for (const store of [redis.arguments.replace(redis.host, 'localhost'), await startSentinel(scope)]) {
    const machines = await startMachines(scope, 2, store, { logLevel: 'debug' });
    assert.equal(await isShared(...machines), true);
    assert.deepEqual(machines[0].log.lines(/hunter2/), []);
  }
}));

const modules = {
  'nchan': '/usr/lib/nginx/modules/ngx_nchan_module.so',
  'Agent Guard': modulePath,
};

for (const order of [['nchan', 'Agent Guard'], ['Agent Guard', 'nchan']]) {
  test(`both use Redis when ${order.join(' is loaded before ')}`, needsDebianNginx, async (t) => {
    const redis = await startRedis(t);
    const machines = await startMachines(t, 2, redis, {
      module: false,
      main: order.map((name) => `load_module ${modules[name]};`).join('\n'),
      http: `
        agent_fetch off;
        agent_state_path state;
        upstream channels { nchan_redis_server ${redis.url}; }`,
      server: `
        nchan_channel_id news;
        location /publish { nchan_publisher; nchan_redis_pass channels; }
        location /subscribe { nchan_subscriber; nchan_redis_pass channels; }`,
    });
    assert.equal(await isShared(...machines), true);

    for (const machine of machines) await machine.log.waitFor(/nchan: Redis .* ready/);
    assert.ok((await machines[0].request('/publish', { body: 'hello' })).status < 300);
    assert.equal((await machines[1].request('/subscribe')).text, 'hello');
  });
}
