import { keeper, startRedis } from './redis.js';
import { until } from './until.js';

const name = 'shop';

/** A primary, its replica and three Sentinels, which fail over only when they are told to. */
export async function startSentinel(scope, { sentinelPassword, ...options } = {}) {
  const [primary, replica] = await Promise.all([startRedis(scope, options), startRedis(scope, options)]);
  await follow(replica, primary);

  const sentinels = await Promise.all([1, 2, 3].map(() => startRedis(scope, {
    sentinel: true,
    binary: options.binary,
    tls: options.tls,
    password: sentinelPassword,
    settings: `
      sentinel monitor ${name} ${primary.host} ${primary.port} 2
      sentinel auth-user ${name} ${keeper[0]}
      sentinel auth-pass ${name} ${keeper[1]}
      sentinel sentinel-user ${keeper[0]}
      sentinel sentinel-pass ${keeper[1]}
      sentinel down-after-milliseconds ${name} 600000`,
  })));
  for (const sentinel of sentinels) await sentinel.command('SENTINEL', 'DEBUG', 'INFO-PERIOD', 2000);

  return new SentinelGroup(primary, replica, sentinels);
}

async function follow(replica, primary) {
  await replica.command('REPLICAOF', primary.host, primary.port);
  await until(async () => (await replica.info()).master_link_status === 'up'
    && /state=online/.test((await primary.info()).slave0), 'the replica to catch up');
}

class SentinelGroup {
  constructor(primary, replica, sentinels) {
    this.name = name;
    this.primary = primary;
    this.replica = replica;
    this.sentinels = sentinels;
    this.arguments = `${sentinels.map(({ url }) => url).join(' ')} sentinel=${name} ${primary.parameters}`;
  }

  /** Promotes the replica, after killing the primary if it is a crash. The two swap names. */
  async failover({ crash = false } = {}) {
    const sentinels = this.sentinels.filter(({ running }) => running);
    const { primary: old, replica: heir } = this;

    await until(async () => (await sentinels[0].command('SENTINEL', 'REPLICAS', name))
      .some((fields) => fields[fields.indexOf('master-link-status') + 1] === 'ok'), 'Sentinel to see the replica');
    if (crash) await old.kill();
    await until(() => sentinels[0].command('SENTINEL', 'FAILOVER', name).catch(() => false), 'a failover to begin');

    for (const sentinel of sentinels) {
      await until(async () => {
        const [, port] = await sentinel.command('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', name);
        return Number(port) === heir.port;
      }, 'every Sentinel to name the new primary');
    }
    this.primary = heir;
    this.replica = old;
  }

  /** Makes the old primary a replica now, which Sentinel does only after some seconds. */
  async rejoin() {
    if (!this.replica.running) await this.replica.start();
    await follow(this.replica, this.primary);
  }
}
