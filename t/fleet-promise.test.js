// Three machines under load: no key gets more than its limit, and a client within 90% is never refused.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import {
  assertServed, assertWithinLimit, newKey, startCluster, startMachines, startRedis, startSentinel, Traffic, until,
} from './lib/index.js';

// Only a zone with a high rate and a large burst gives leases.
const slow = { name: 'slow', rate: 20, burst: 10 };
const busy = { name: 'busy', rate: 100, burst: 100 };

const zones = Object.fromEntries([slow, busy].map(({ name, rate, burst }) => [name, `rate=${rate}r/s burst=${burst}`]));

const startFleet = (t, store) => startMachines(t, 3, store, { zones, workers: 2 });

async function decisions(machines, by) {
  return (await Promise.all(machines.map((machine) => machine.decisions(by)))).reduce((a, b) => a + b);
}

/** All four kinds of client, from before an event until well after it. */
function load(machines, event = () => {}) {
  const refused = (zone) => (record) => record.zone === zone && record.status === 429;

  return Traffic.run(machines, async (traffic) => {
    const leased = await decisions(machines, 'lease');
    traffic.greedy(slow);
    traffic.fair(slow);
    traffic.greedy(busy, { refusals: 40 });
    traffic.fair(busy, { requests: 150 });

    await traffic.more(20, refused(slow));
    await event(traffic);
    await Promise.all([
      traffic.more(25, ({ zone, fair, status }) => zone === slow && !fair && status === 200),
      traffic.more(150, ({ zone, fair }) => zone === busy && fair),
      traffic.more(40, refused(busy)),
      until(async () => await decisions(machines, 'lease') > leased + 10, 'leases to be used'),
    ]);
  });
}

async function assertPromise(machines, event) {
  const unaided = await decisions(machines, 'fallback');
  const records = await load(machines, event);
  assert.equal(await decisions(machines, 'fallback'), unaided);
  assertServed(records);
  assertWithinLimit(records);
}

/** Every worker of every machine has a connection to this server, and no other. */
async function untilAllAt(machines, primary, others = []) {
  const clients = async (redis) => (await redis.command('CLIENT', 'LIST')).match(/cmd=eval\S* user=default/g) ?? [];
  await until(async () => (await clients(primary)).length === machines.length * 2, 'every worker to connect');
  for (const redis of others) await until(async () => (await clients(redis)).length === 0, 'every worker to leave');
}

test('the check finds a limit that each machine keeps for itself', async (t) => {
  const machines = [];
  while (machines.length < 3) machines.push(...await startMachines(t, 1, await startRedis(t), { zones }));

  const records = await Traffic.run(machines, (traffic) => {
    traffic.greedy(slow, { key: newKey() });
    return traffic.more(60, ({ status }) => status === 200);
  });
  assert.throws(() => assertWithinLimit(records), /requests passed zone "slow"/);
});

const valkey = process.env.PATH.split(delimiter).map((dir) => join(dir, 'valkey-server')).find(existsSync);

for (const [name, binary, skip] of [['Redis'], ['Valkey', valkey, !valkey && 'needs valkey-server on PATH']]) {
  test(`the promise holds on a single ${name}`, { skip }, async (t) => {
    await assertPromise(await startFleet(t, await startRedis(t, { binary })));
  });

  test(`the promise holds on ${name} with Sentinel, through a failover and a crash`, { skip }, async (t) => {
    const group = await startSentinel(t, { binary });
    const machines = await startFleet(t, group);
    await assertPromise(machines);

    for (const crash of [false, true]) {
      const records = await load(machines, async () => {
        await group.failover({ crash });
        await untilAllAt(machines, group.primary, crash ? [] : [group.replica]);
      });

      // While the primary changes, the promise is each machine's own.
      assertServed(records);
      for (const one of machines) {
        assertWithinLimit(records.filter(({ machine, zone }) => machine === one && zone === slow));
      }

      await group.rejoin();
      await assertPromise(machines);
    }
  });

  test(`the promise holds on a ${name} Cluster, through a resharding`, { skip }, async (t) => {
    const cluster = await startCluster(t, { binary });
    const machines = await startFleet(t, cluster);

    await assertPromise(machines, async (traffic) => {
      let moves = 0;
      await until(async () => {
        for (const key of await cluster.keys()) {
          const move = await cluster.beginMove(await cluster.slotOf(key));
          await traffic.more(20);
          await move.moveKeys();
          await traffic.more(20);
          await move.finish();
          moves++;
        }
        return moves >= 12 && await cluster.errors('ASK') > 0 && await cluster.errors('MOVED') > 0;
      }, 'requests to meet moving slots');
    });
    assert.equal(await cluster.errors('CROSSSLOT'), 0);
  });
}
