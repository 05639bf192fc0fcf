// An nginx that leaves its parent, as in production. One in the foreground ignores USR2.

import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect, protocols, send } from '../lib/client.js';
import { ErrorLog } from '../lib/error-log.js';
import { defer, output, reservePort, tempDir, until, writeFiles } from '../lib/index.js';
import { assertLoopbackOnly } from '../lib/loopback-only.js';
import { sanitizerEnv } from '../lib/nginx-build.js';
import { confFiles, defaults } from '../lib/nginx-conf.js';
import { nginxPath } from '../lib/paths.js';
import { isRunning } from './usage.js';

/** Takes the options of startNginx(). */
export async function startDaemonized(scope, options) {
  const ports = {};
  for (const listener of ['http', ...options.listen]) ports[listener] = await reservePort();

  const nginx = new Daemonized(ports, { ...defaults, ...options });
  await nginx.start(scope);
  return nginx;
}

class Daemonized {
  #options;
  #ports;

  constructor(ports, options) {
    this.#ports = ports;
    this.#options = options;
    this.prefix = tempDir('nginx');
    this.log = new ErrorLog(this.path('error.log'));
  }

  path(name) {
    return join(this.prefix, name);
  }

  request(path, description) {
    const request = typeof path === 'string' ? { ...description, path } : { ...path, ...description };
    return send(this.#port(request), request);
  }

  connect(options) {
    return connect(this.#port(options), options);
  }

  signal(name) {
    process.kill(this.pid, name);
  }

  /** The present master's workers, those that are shutting down included. */
  get workers() {
    const children = readFileSync(`/proc/${this.pid}/task/${this.pid}/children`, 'utf8');
    return (children.match(/\d+/g) ?? []).map(Number);
  }

  async start(scope) {
    const files = confFiles(this.prefix, this.#ports, this.#options);
    files['nginx.conf'] = files['nginx.conf'].replace('daemon off;', '');
    assertLoopbackOnly(files['nginx.conf'], this.#options);
    writeFiles(this.prefix, files);

    await output(nginxPath, ['-p', this.prefix, '-c', this.path('nginx.conf'), '-e', this.log.path],
      { env: { ...process.env, ...sanitizerEnv } });
    await this.#meetMaster();

    // Later masters stay in the first one's group. The input closes however this process ends.
    const guard = spawn('sh', ['-c', 'read -r _; kill -s KILL -- "-$0"', this.pid],
      { stdio: ['pipe', 'ignore', 'ignore'], detached: true });
    defer(scope, () => guard.stdin.end());
  }

  reload() {
    return this.#untilNewWorkers(this.#options.workers, () => this.signal('SIGHUP'));
  }

  /** Gives the pid of the newest worker, which it has killed. */
  async killWorker() {
    const pid = this.workers.at(-1);
    this.log.allow(`worker process ${pid} exited on signal 9`);
    this.log.allow(`was locked by ${pid}`);
    await this.#untilNewWorkers(1, () => process.kill(pid, 'SIGKILL'));
    return pid;
  }

  /** Both masters serve until overlap() is over. */
  async upgrade(overlap) {
    const old = this.pid;
    this.signal('SIGUSR2');
    await this.#meetMaster();
    await overlap();
    await this.#quit(old);
  }

  stop() {
    return this.#quit(this.pid);
  }

  async #quit(pid) {
    process.kill(pid, 'SIGQUIT');
    await until(() => !isRunning(pid), `master ${pid} to quit`);
    await this.log.waitFor(new RegExp(` ${pid}#\\d+: exit$`));
  }

  async #meetMaster() {
    this.pid = await until(async () => {
      const pid = Number(await readFile(this.path('nginx.pid'), 'utf8').catch(() => 0));
      return pid !== this.pid && pid;
    }, 'a new master');
    await until(() => this.workers.length >= this.#options.workers, 'its workers');
  }

  async #untilNewWorkers(count, cause) {
    const old = this.workers;
    cause();
    await until(() => this.workers.filter((pid) => !old.includes(pid)).length >= count, 'new workers');
  }

  #port({ via = 'http' } = {}) {
    return this.#ports[protocols[via].listener];
  }
}
