import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { connect, protocols, send, sendRaw } from './client.js';
import { ErrorLog } from './error-log.js';
import { tempDir, writeFiles } from './files.js';
import { assertLoopbackOnly } from './loopback-only.js';
import { freesNothing, sanitizerEnv } from './nginx-build.js';
import { confFiles, defaults } from './nginx-conf.js';
import { nginxPath, root } from './paths.js';
import { loopback, reservePort, reserveUdpPort } from './ports.js';
import { Daemon, run } from './programs.js';
import { defer } from './scope.js';
import { until } from './until.js';

export async function startNginx(scope, options) {
  const nginx = await Nginx.create(options);
  defer(scope, () => nginx.stop());
  await nginx.start();
  return nginx;
}

/** What `nginx -t` says of a configuration. */
export async function checkConfig(options) {
  return (await Nginx.create(options)).check();
}

class Nginx {
  #options;
  #master;
  #startMark;

  static async create(options = {}) {
    const ports = {};
    for (const listener of ['http', ...options.listen ?? []]) {
      ports[listener] = await (listener === 'quic' ? reserveUdpPort() : reservePort());
    }
    return new Nginx(ports, options);
  }

  constructor(ports, options) {
    this.#options = { ...defaults, ...options };
    this.ports = ports;
    this.url = `http://${loopback}:${ports.http}`;
    this.prefix = tempDir('nginx');
    this.log = new ErrorLog(this.path('error.log'));
    writeFiles(this.prefix, { 'error.log': '' });
    symlinkSync(join(root, 'conf.d'), this.path('agent-guard'));
  }

  path(name) {
    return join(this.prefix, name);
  }

  write(files) {
    writeFiles(this.prefix, files);
    this.#options.files = { ...this.#options.files, ...files };
  }

  /** request('/path'), request('/path', description) or request(description) */
  request(path, description) {
    const request = typeof path === 'string' ? { ...description, path } : { ...path, ...description };
    return send(this.#port(request), request);
  }

  raw(bytes, options) {
    return sendRaw(this.#port(options), bytes, options);
  }

  connect(options) {
    return connect(this.#port(options), options);
  }

  get pid() {
    return this.#master.pid;
  }

  /** The pids of the live workers, those that are shutting down included. */
  get workers() {
    const pids = (pattern) => this.log.lines(pattern, this.#startMark)
      .map((line) => Number(pattern.exec(line)[1]));
    const gone = pids(/: worker process (\d+) exited/);
    return pids(/: start worker process (\d+)$/).filter((pid) => !gone.includes(pid));
  }

  signal(name) {
    this.#master.signal(name);
  }

  async check() {
    writeFiles(this.prefix, confFiles(this.prefix, this.ports, this.#options));
    const { status, stderr } = await run(nginxPath, ['-t', ...this.#arguments('stderr')],
      { env: { ...process.env, ...sanitizerEnv, ...freesNothing } });
    return { status, message: stderr };
  }

  async start(changes) {
    this.#configure(changes);
    const { wrapper = [], env, workers } = this.#options;
    this.#startMark = this.log.mark();
    const master = new Daemon([...wrapper, nginxPath, ...this.#arguments(this.log.path)], this.log.path,
      { ...sanitizerEnv, ...env });
    this.#master = master;
    await until(() => !master.running || this.workers.length >= workers, 'nginx to start');
    if (!master.running) {
      this.#master = undefined;
      // It frees nothing when it gives up.
      const [text] = this.#textSince(this.#startMark).split(/=+\n.*LeakSanitizer/);
      throw new Error(`nginx did not start:\n${text}`);
    }
  }

  /** When this returns, only new workers accept. It throws what nginx refuses. */
  async reload(changes, { drain = true } = {}) {
    const previous = this.#options;
    const old = this.workers;
    const mark = this.log.mark();
    const refusal = () => this.log.lines(new RegExp(`\\[emerg\\] ${this.pid}#`), mark)[0];
    const accepting = (pid) => this.log.lines(new RegExp(` ${pid}#\\d+: gracefully shutting down`)).length === 0;
    const replaced = () => !this.workers.some((pid) => old.includes(pid) && (drain || accepting(pid)));

    this.#configure(changes);
    this.signal('SIGHUP');
    await until(() => refusal() || replaced(), 'the old workers to leave');
    if (refusal()) {
      this.#options = previous;
      this.log.allow(refusal());
      throw new Error(`nginx did not reload: ${refusal()}`);
    }
  }

  async restart(changes) {
    await this.stop();
    await this.start(changes);
  }

  /** Kills a worker, which then is no trouble, and waits for its successor. */
  async killWorker(pid = this.workers[0]) {
    const old = this.workers;
    this.log.allow(`worker process ${pid} exited on signal 9`);
    this.log.allow(`was locked by ${pid}`);
    process.kill(pid, 'SIGKILL');
    await until(() => this.workers.some((worker) => !old.includes(worker)), 'a new worker');
  }

  /** Quits gracefully, and throws if this run had any trouble. */
  async stop() {
    const master = this.#master;
    if (!master) return;
    this.#master = undefined;
    await master.stop('SIGQUIT');

    const troubles = this.log.troubles(this.#startMark);
    if (master.outcome !== 0) troubles.push(`the master ended with ${master.outcome}`);
    assert.ok(troubles.length === 0,
      `nginx had trouble:\n${troubles.join('\n')}\n\nIts log ends:\n${this.#textSince(-80)}`);
  }

  #configure(changes) {
    const options = { ...this.#options, ...changes, files: { ...this.#options.files, ...changes?.files } };
    const files = confFiles(this.prefix, this.ports, options);
    const confs = Object.entries(files).filter(([name]) => name.endsWith('.conf'));
    assertLoopbackOnly(confs.map(([, text]) => text).join('\n'), options);
    writeFiles(this.prefix, files);
    this.#options = options;
  }

  #arguments(errorLog) {
    return ['-p', this.prefix, '-c', this.path('nginx.conf'), '-e', errorLog];
  }

  #textSince(mark) {
    return this.log.lines(/^/, mark).join('\n');
  }

  #port({ via = 'http' } = {}) {
    const { listener } = protocols[via];
    assert.ok(this.ports[listener], `via: '${via}' needs listen: ['${listener}']`);
    return this.ports[listener];
  }
}
