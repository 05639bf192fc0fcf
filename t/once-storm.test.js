// By the origin's own ledger, no order runs twice and no client gets another's answer.
// AGENT_GUARD_ORDERS sets the size, and AGENT_GUARD_SEED the seed.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startCluster, startSentinel, until } from './lib/index.js';
import { keepsRecords, startDurableRedis } from './lib/order-fleet.js';
import { weatherStorm } from './lib/order-storm.js';

describe('every order runs at most once', { concurrency: true }, () => {
  test('on one Redis that crashes', async (t) => {
    const redis = await startDurableRedis(t);
    const figures = await weatherStorm(t, redis, () => [redis], () => ({ 'Redis crashes': () => redis.restart() }));
    assert.ok(figures['Redis crashes'] > 0);
  });

  test('through failovers, planned and not', async (t) => {
    const group = await startSentinel(t, keepsRecords);
    const failover = (crash) => async () => {
      await group.failover({ crash });
      await group.rejoin();
    };

    const figures = await weatherStorm(t, group, () => [group.primary], () => ({
      'planned failovers': failover(false),
      'crash failovers': failover(true),
    }));
    assert.ok(figures['planned failovers'] > 0 && figures['crash failovers'] > 0);
  });

  test('on a Cluster whose slots move', async (t) => {
    const cluster = await startCluster(t, keepsRecords);

    // The keys whose requests are still running.
    const findRunning = `
      local keys = {}
      for _, key in ipairs(redis.call('KEYS', 'ag:i1:*')) do
        if redis.pcall('GETRANGE', key, 1, 1) == 'R' then keys[#keys + 1] = key end
      end
      return keys`;

    async function reshard(shard) {
      const running = await shard.command('EVAL', `#!lua flags=allow-cross-slot-keys\n${findRunning}`, 0);
      for (const key of [...running.slice(0, 3), 'ag:secret1']) await cluster.move(await cluster.slotOf(key));
    }

    async function crash(shard) {
      await shard.restart();
      await until(async () => /cluster_state:ok/.test(await shard.command('CLUSTER', 'INFO')), 'the shard to serve');
    }

    const figures = await weatherStorm(t, cluster, () => cluster.shards, (anyOf) => ({
      'reshardings': () => reshard(anyOf(cluster.shards)),
      'shard crashes': () => crash(anyOf(cluster.shards)),
    }));
    assert.ok(figures.reshardings > 0 && figures['shard crashes'] > 0);
  });
});
