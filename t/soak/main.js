// See scripts/soak.

import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { seeded, withScope } from '../lib/index.js';
import { changes, choresAt } from './admin.js';
import { faultsOf } from './faults.js';
import { startSite } from './site.js';
import { usageOf } from './usage.js';
import { checkGrowth, checkLog, judgesMemory } from './verdict.js';
import { answerOf, fillCaches, visitsTo } from './visits.js';

const secondsPerFault = 5;
const maxVisitsAtOnce = 300;

/** The workers' pools of upstream connections, and the connections to Redis that they open on demand. */
const descriptorsKept = 16;

function readOptions() {
  const defaults = { minutes: '20', rate: '150', seed: '1' };
  const options = Object.fromEntries(Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]));
  return Object.fromEntries(Object.entries(parseArgs({ options }).values).map(([name, text]) => {
    if (!(Number(text) >= 1)) throw new Error(`--${name} takes a number, 1 or more`);
    return [name, Number(text)];
  }));
}

class Tally extends Map {
  add = (name) => this.set(name, (this.get(name) ?? 0) + 1);

  toString() {
    return [...this].sort((a, b) => b[1] - a[1]).map(([name, count]) => `${name}: ${count}`).join('; ');
  }
}

class Soak {
  responses = new Tally();
  changes = new Tally();
  faults = new Tally();
  samples = { workers: [], master: [] };
  killed = [];
  requests = 0;
  skipped = 0;
  failed = false;

  constructor(site, random, options) {
    Object.assign(this, { site, random, ...options });
    this.visits = Object.entries(visitsTo(site, random, this.note))
      .map(([name, [weight, expected, visit]]) => ({ name, weight, expected, visit, answers: new Tally() }));
  }

  note = (response) => {
    this.requests++;
    if (response) this.responses.add(answerOf(response));
  };

  get seconds() {
    return (performance.now() - this.start) / 1000;
  }

  /** From 0 to 1. */
  get progress() {
    return this.failed ? 1 : this.seconds / (60 * this.minutes);
  }

  async every(seconds, chore) {
    while (this.progress < 1) {
      await Promise.all([chore(), sleep(Math.min(seconds, (1 - this.progress) * 60 * this.minutes) * 1000)]);
    }
  }

  /** At a fixed rate, whatever the answers take. A machine that cannot keep up skips some. */
  async traffic() {
    const deck = this.visits.flatMap((visit) => Array(visit.weight).fill(visit));
    const running = new Set();
    let started = 0;

    await this.every(0.01, async () => {
      for (const due = this.seconds * this.rate; started < due; started++) {
        if (running.size >= maxVisitsAtOnce || started < (this.seconds - 1) * this.rate) {
          this.skipped++;
          continue;
        }
        const { visit, answers } = deck[this.random(deck.length)];
        const done = visit().catch((error) => `broken (${error.code ?? error.message})`)
          .then((answer) => answers.add(answer)).then(() => running.delete(done));
        running.add(done);

        // Node accepts one connection in each turn, and the origin must keep up.
        await nextTurn();
        await nextTurn();
      }
    });
    await Promise.all(running);
  }

  /** An upgrade comes near each end, so that one master sees the reloads between them. */
  async trouble() {
    const { restless } = this.site;
    const faults = Object.entries(faultsOf(this.site, this.random, this.killed));
    const upgrade = ['binary upgrade', () => restless.upgrade(() => sleep(2000))];
    const upgrades = [0.05, 0.8];
    const deck = [];

    await sleep(secondsPerFault * 1000);
    await this.every(secondsPerFault, async () => {
      if (deck.length === 0) deck.push(...faults);
      const [name, fault] = this.progress > upgrades[0] && upgrades.shift() ? upgrade : deck.splice(this.random(deck.length), 1)[0];
      await fault();
      this.faults.add(name);
      if (upgrades.length === 1) this.samples.master.push(usageOf([restless.pid]));
    });
  }

  async run() {
    const { workers } = this.site.steady;
    const before = usageOf(workers).descriptors;
    const report = () => console.error(`${Math.round(this.seconds / 60)} min: ${this.requests} requests; `
      + `the steady workers have ${usageOf(workers).memory} kB`);

    if (judgesMemory(this.minutes)) await fillCaches(this.site.steady);
    this.start = performance.now();
    await Promise.all([
      this.traffic(),
      this.trouble(),
      this.every(1, () => this.samples.workers.push(usageOf(workers))),
      this.every(60, report),
      ...choresAt(this.site, this.random, this.changes.add, this.note).map((chore) => this.every(...chore)),
    ].map((task) => task.catch((error) => {
      this.failed ||= error;
    })));
    if (this.failed) return [this.failed.stack];

    // Longer than any fetch, pause or stall that may still be under way.
    await sleep(12_000);
    const after = usageOf(workers).descriptors;
    console.log(`${this.minutes} minutes, ${this.requests} requests, ${this.skipped} visits skipped, seed ${this.seed}`);
    console.log(`Descriptors of the steady workers at rest: ${before} before, ${after} after`);
    return [...after > before + descriptorsKept ? ['descriptors were left open'] : [], ...this.judge()];
  }

  judge() {
    const { orders, refunds, breaches } = this.site.shop;
    const runs = (books) => [...books.values()].reduce((sum, entry) => sum + entry.runs, 0);

    console.log(`Faults: ${this.faults}\nAdmin: ${this.changes}\nResponses: ${this.responses}`);
    console.log(`Orders: ${orders.size} made, ${runs(orders)} run. Held requests: ${refunds.size} made, ${runs(refunds)} run.`);
    console.log(`Webhook calls: ${this.site.webhook.requests.length}. Fetches: ${this.site.vendor.requests.length}.`);
    console.log('Visits:');
    for (const { name, answers } of this.visits) console.log(`  ${name}: ${answers}`);

    console.log('The median of each quarter of the run:');
    return [
      ...breaches,
      ...checkGrowth('steady workers', this.samples.workers, this.minutes),
      ...checkGrowth('reloaded master', this.samples.master, this.minutes),
      ...this.responses.has('500') ? ['nginx answered 500'] : [],
      ...this.visits[0].answers.size > 1 ? ['the steady machine failed a browser'] : [],
      ...changes.filter((name) => !this.changes.has(name)).map((name) => `the admin never got to ${name}`),
      ...this.visits.flatMap(({ name, expected, answers }) =>
        expected.filter((answer) => !answers.has(answer)).map((answer) => `${name} never got ${answer}`)),
    ];
  }
}

/** Stops both machines, and reads their logs. */
async function inspect({ steady, restless, redis }, killed) {
  const problems = [];
  for (const machine of [steady, restless]) await machine.stop().catch((error) => problems.push(error.message));
  problems.push(...restless.log.troubles());

  const seals = await redis.pipeline((await redis.keys('ag:w1:*')).map((key) => ['HVALS', key]));
  steady.write({ 'witness.txt': `${seals.flat().join('\n')}\n` });
  const witness = steady.path('witness.txt');
  console.log('Logs:');
  return [...problems, ...await checkLog('steady', steady, witness, []), ...await checkLog('restless', restless, witness, killed)];
}

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(`${error.message}\nusage: scripts/soak [--minutes N] [--rate VISITS_PER_SECOND] [--seed N]`);
  process.exit(2);
}

const problems = await withScope(async (scope) => {
  const random = seeded(options.seed);
  const soak = new Soak(await startSite(scope, random), random, options);
  return [...await soak.run(), ...await inspect(soak.site, soak.killed)];
});

console.log(problems.length > 0 ? `FAILED:\n${problems.slice(0, 100).join('\n')}` : 'Passed.');
process.exit(problems.length > 0 ? 1 : 0);
