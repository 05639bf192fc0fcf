import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen, loopback } from './ports.js';
import { readValues } from './resp.js';
import { defer } from './scope.js';
import { until } from './until.js';

const everything = /^/;
const hasNotRun = (reply) => reply instanceof Error && /^(NOSCRIPT|MOVED|ASK) /.test(reply.message);

/** Stands between nginx and one plain Redis, and spoils what it is told to. */
export async function startRedisProxy(scope, redis) {
  const proxy = new RedisProxy(redis);
  proxy.port = await listen(scope, createServer({ noDelay: true }, (client) => proxy.serve(client)));
  proxy.url = redis.url.replace(/[^/@]+$/, `${loopback}:${proxy.port}`);
  proxy.arguments = proxy.url;
  defer(scope, () => proxy.mend());
  return proxy;
}

/** A pattern is tried on a command's words, joined by spaces. */
class RedisProxy {
  commands = [];
  words = [];
  connections = 0;
  #redis;
  #cuts = new Set();
  #faults = new Set();

  constructor(redis) {
    this.#redis = redis;
  }

  count(pattern) {
    return this.commands.filter((command) => pattern.test(command)).length;
  }

  holdCommands(pattern) {
    return this.#add('command', pattern, ({ released }) => released);
  }

  holdReplies(pattern) {
    return this.#add('reply', pattern, ({ released }) => released);
  }

  /** Redis never gets the command, nor what follows it on that connection. */
  swallow(pattern) {
    return this.#add('command', pattern, ({ link }) => { link.swallowing = true; });
  }

  delay(milliseconds, pattern) {
    return this.#add('reply', pattern, () => sleep(milliseconds));
  }

  /** The function gives the bytes to send in place of a reply's. */
  garble(change, pattern) {
    return this.#add('reply', pattern, ({ bytes }) => change(bytes));
  }

  cutBefore(pattern) {
    return this.#add('command', pattern, cutOnce);
  }

  /** The command has run, and its reply is lost. */
  cutAfter(pattern) {
    return this.#add('reply', pattern, cutOnce);
  }

  cut() {
    for (const cut of this.#cuts) cut();
  }

  mend() {
    for (const fault of this.#faults) fault.release();
  }

  async serve(client) {
    const server = connect({ host: this.#redis.host, port: this.#redis.port, noDelay: true });
    const link = { cut: () => { client.destroy(); server.destroy(); } };
    const unanswered = [];

    const forward = async () => {
      for await (const { value, bytes } of readValues(client)) {
        const command = value.join(' ');
        this.commands.push(command);
        this.words.push(value);
        await this.#apply('command', command, link, bytes);
        if (link.swallowing || server.destroyed) continue;
        unanswered.push(command);
        server.write(bytes);
      }
    };
    const answer = async () => {
      for await (const { value, bytes } of readValues(server)) {
        const command = unanswered.shift();
        client.write(hasNotRun(value) ? bytes : await this.#apply('reply', command, link, bytes));
      }
    };

    this.connections++;
    this.#cuts.add(link.cut);
    for (const socket of [client, server]) socket.on('error', () => {});
    await Promise.race([forward(), answer()]).catch(() => {});
    this.#cuts.delete(link.cut);
    client.destroy();
    server.end();
  }

  #add(side, pattern = everything, act) {
    const fault = { side, pattern, act, hits: 0 };
    fault.released = new Promise((resolve) => {
      fault.release = () => { this.#faults.delete(fault); resolve(); };
    });
    this.#faults.add(fault);
    return {
      reached: (count = 1) => until(() => fault.hits >= count, `a ${side} that matches ${pattern}`),
      release: fault.release,
    };
  }

  async #apply(side, command, link, bytes) {
    const fault = [...this.#faults].find((one) => one.side === side && one.pattern.test(command));
    if (!fault) return bytes;
    fault.hits++;
    return await fault.act({ ...fault, link, bytes }) ?? bytes;
  }
}

function cutOnce({ link, release }) {
  release();
  link.cut();
}
