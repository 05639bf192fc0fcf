import { reservePort } from './ports.js';
import { keeper, startRedis } from './redis.js';
import { until } from './until.js';

const slotCount = 16384;
const shardCount = 3;

const firstSlot = (shard) => Math.ceil(shard * slotCount / shardCount);

/** Three primaries with a third of the slots each, and no replicas. */
export async function startCluster(scope, { settings = '', ...options } = {}) {
  const shards = await Promise.all(Array.from({ length: shardCount }, async (_, i) => {
    const busPort = await reservePort();
    const shard = await startRedis(scope, {
      ...options,
      settings: `
        cluster-enabled yes
        cluster-port ${busPort}
        cluster-node-timeout 600000
        cluster-allow-replica-migration no
        ${settings}`,
    });
    const [id] = await shard.pipeline([
      ['CLUSTER', 'MYID'],
      ['CLUSTER', 'SET-CONFIG-EPOCH', i + 1],
      ['CLUSTER', 'ADDSLOTSRANGE', firstSlot(i), firstSlot(i + 1) - 1],
    ]);
    return Object.assign(shard, { id, busPort });
  }));

  // A shard that has heard of another only by gossip may not ask for its slots for minutes.
  for (const shard of shards) {
    for (const other of shards.filter((one) => one !== shard)) {
      await until(async () => {
        if ((await shard.command('CLUSTER', 'SLOTS')).some(([, , [, port]]) => port === other.port)) return true;
        await shard.command('CLUSTER', 'MEET', other.host, other.port, other.busPort);
        return false;
      }, 'two shards to meet');
    }
  }
  for (const shard of shards) {
    await until(async () => /cluster_state:ok/.test(await shard.command('CLUSTER', 'INFO')), 'the cluster to form');
  }
  return new Cluster(shards);
}

class Cluster {
  #moved = new Map();

  constructor(shards) {
    this.shards = shards;
    this.arguments = `${shards[0].url} cluster ${shards[0].parameters}`;
  }

  async keys(pattern) {
    return (await Promise.all(this.shards.map((shard) => shard.keys(pattern)))).flat().sort();
  }

  async errors(kind) {
    return (await Promise.all(this.shards.map((shard) => shard.errors(kind)))).reduce((a, b) => a + b);
  }

  slotOf(key) {
    return this.shards.find(({ running }) => running).command('CLUSTER', 'KEYSLOT', key);
  }

  ownerOf(slot) {
    return this.#moved.get(slot) ?? this.shards.findLast((_, i) => firstSlot(i) <= slot);
  }

  /** Leaves a slot half migrated, by default to the next shard, until finish(). */
  async beginMove(slot, to) {
    const from = this.ownerOf(slot);
    to ??= this.shards[(this.shards.indexOf(from) + 1) % shardCount];
    await to.command('CLUSTER', 'SETSLOT', slot, 'IMPORTING', from.id);
    await from.command('CLUSTER', 'SETSLOT', slot, 'MIGRATING', to.id);

    const moveKeys = async (keys) => {
      keys ??= await from.command('CLUSTER', 'GETKEYSINSLOT', slot, 1000000);
      if (keys.length === 0) return;
      await from.command('MIGRATE', to.host, to.port, '', 0, 60000, 'AUTH2', ...keeper, 'KEYS', ...keys);
    };
    const finish = async () => {
      await moveKeys();
      for (const shard of new Set([to, from, ...this.shards])) {
        await shard.command('CLUSTER', 'SETSLOT', slot, 'NODE', to.id);
      }
      this.#moved.set(slot, to);
      await this.#agree();
    };
    return { from, to, moveKeys, finish };
  }

  async move(slot, to) {
    await (await this.beginMove(slot, to)).finish();
  }

  /** A shard that took a slot before it knew the newest epoch could lose it again. */
  #agree() {
    return until(async () => {
      const views = await Promise.all(this.shards.map((shard) => shard.command('CLUSTER', 'INFO')));
      return new Set(views.map((view) => /cluster_current_epoch:\d+/.exec(view)[0])).size === 1;
    }, 'the shards to agree');
  }
}
