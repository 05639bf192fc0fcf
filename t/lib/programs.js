import { execFile, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { sanitizerReport } from './error-log.js';
import { commandPath } from './paths.js';
import { until } from './until.js';

/** Runs a program to its end, whatever its exit status. A sanitizer's report is an error. */
export function run(program, args, { input, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: Infinity, ...options },
      (error, stdout, stderr) => {
        if (error && !Number.isInteger(error.code)) reject(error);
        else if (sanitizerReport.test(stderr)) reject(new Error(`${program} has a fault:\n${stderr}`));
        else resolve({ status: child.exitCode, stdout, stderr });
      });
    // A program may exit without reading its input.
    child.stdin.on('error', () => {}).end(input);
  });
}

/** What a program prints; it must succeed. */
export async function output(program, args, options) {
  const { status, stdout, stderr } = await run(program, args, options);
  if (status !== 0) throw new Error(`${program} exited with ${status}:\n${stderr}`);
  return stdout;
}

export const agentGuard = (args, options) => run(commandPath, args, options);

/** A server in the foreground, which ends with this process at the latest. */
export class Daemon {
  #child;

  constructor(command, logPath, env = {}) {
    const log = openSync(logPath, 'a');
    this.#child = spawn('setpriv', ['--pdeathsig', 'TERM', ...command], {
      stdio: ['ignore', log, log],
      env: { ...process.env, ...env },
      detached: true,
    });
    closeSync(log);
  }

  get pid() {
    return this.#child.pid;
  }

  /** The exit status or the fatal signal; null while it runs. */
  get outcome() {
    return this.#child.exitCode ?? this.#child.signalCode;
  }

  get running() {
    return this.outcome === null;
  }

  signal(name) {
    this.#child.kill(name);
  }

  /** Kills it, children included, and throws if the signal does not end it. */
  async stop(signal = 'SIGTERM') {
    this.signal(signal);
    try {
      await until(() => !this.running, `process ${this.pid} to quit`);
    } finally {
      if (this.running) process.kill(-this.pid, 'SIGKILL');
    }
  }
}
