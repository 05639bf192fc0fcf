import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { certificateFor, testCa } from './certificates.js';
import { ErrorLog } from './error-log.js';
import { tempDir, writeFiles } from './files.js';
import { loopback, reservePort } from './ports.js';
import { Daemon } from './programs.js';
import { exchange } from './resp.js';
import { defer } from './scope.js';
import { patience, until } from './until.js';

/** The harness's own user and password, so that a test may do as it likes with the others. */
export const keeper = ['keeper', 'keeper-password'];

export const newSecret = () => `${randomBytes(32).toString('hex')}\n`;

const fleetSecret = newSecret();

/** The "http" and "files" that join an nginx to a Redis, a Sentinel group, a Cluster or a proxy. */
export function fleetOf(store, { timeout = `${Math.min(patience / 2, 60000)}ms`, params = '', secrets } = {}) {
  const files = Object.fromEntries((secrets ?? [fleetSecret]).map((secret, i) => [`secret-${i}`, secret]));
  return {
    http: `
      agent_redis ${store.arguments ?? store} timeout=${timeout} ${params};
      agent_secret ${Object.keys(files).join(' ')};`,
    files,
  };
}

export async function startRedis(scope, options = {}) {
  const redis = new Redis(options.port ?? await reservePort(), options);
  defer(scope, () => redis.kill());
  await redis.start();
  return redis;
}

function tlsSettings(port, { clientCertificates }) {
  return `
    port 0
    tls-port ${port}
    tls-cert-file tls.pem
    tls-key-file tls.pem
    tls-ca-cert-file ${testCa().path}
    tls-auth-clients ${clientCertificates ? 'yes' : 'no'}
    tls-replication yes
    tls-cluster yes`;
}

class Redis {
  #command;
  #daemon;

  constructor(port, options) {
    const { host = loopback, password, users = [], tls, appendOnly, settings = '', sentinel } = options;
    const { binary = process.env.AGENT_GUARD_REDIS || 'redis-server' } = options;
    const dir = tempDir('redis');
    const conf = join(dir, 'redis.conf');

    this.host = host;
    this.port = port;
    this.socket = join(dir, 'redis.sock');
    this.url = `${tls ? 'rediss' : 'redis'}://${password ? `:${encodeURIComponent(password)}@` : ''}${host}:${port}`;
    this.parameters = tls ? `ca=${testCa().path}` : '';
    this.arguments = `${this.url} ${this.parameters}`;
    this.log = new ErrorLog(join(dir, 'redis.log'));
    this.#command = sentinel ? [binary.replace(/-server$/, '-sentinel'), conf, '--sentinel'] : [binary, conf];

    writeFiles(dir, {
      ...(tls && { 'tls.pem': certificateFor(...tls.hosts ?? [host]) }),
      'redis.conf': `
        dir ${dir}
        bind ${host}
        ${tls ? tlsSettings(port, tls) : `port ${port}`}
        unixsocket ${this.socket}
        unixsocketperm 777
        save ""
        appendonly ${appendOnly ? 'yes' : 'no'}
        repl-diskless-sync-delay 0
        masteruser ${keeper[0]}
        masterauth ${keeper[1]}
        user ${keeper[0]} on >${keeper[1]} ~* &* +@all
        ${password ? `requirepass "${password}"` : ''}
        ${users.map((user) => `user ${user}`).join('\n')}
        ${settings}\n`,
    });
  }

  get pid() {
    return this.#daemon.pid;
  }

  get running() {
    return this.#daemon.running;
  }

  /** Text goes and comes as Latin-1, one character to a byte. */
  async command(...words) {
    return (await this.pipeline([words]))[0];
  }

  async pipeline(commands) {
    return (await exchange({ path: this.socket }, [['AUTH', ...keeper], ...commands])).slice(1);
  }

  async keys(pattern = '*') {
    return (await this.command('KEYS', pattern)).sort();
  }

  /** The fields of INFO, such as "role", "cmdstat_evalsha" and "errorstat_MOVED". */
  async info() {
    const text = await this.command('INFO', 'everything');
    return Object.fromEntries([...text.matchAll(/^([^#:\s]+):(.*)$/gm)].map(([, name, value]) => [name, value]));
  }

  /** How often it has answered with this kind of error. */
  async errors(kind) {
    return Number(/count=(\d+)/.exec((await this.info())[`errorstat_${kind}`])?.[1] ?? 0);
  }

  async start() {
    this.#daemon = new Daemon(this.#command, this.log.path);
    await until(() => !this.running || this.command('PING').catch(() => false), 'Redis to start');
    if (!this.running) throw new Error(`Redis did not start:\n${this.log.lines().join('\n')}`);
  }

  /** A crash: only what the append-only file holds is left. */
  kill() {
    return this.#daemon.stop('SIGKILL');
  }

  async restart() {
    await this.kill();
    await this.start();
  }

  /** The kernel still accepts connections and bytes, which Redis finds when it thaws. */
  freeze() {
    this.#daemon.signal('SIGSTOP');
  }

  thaw() {
    this.#daemon.signal('SIGCONT');
  }
}
