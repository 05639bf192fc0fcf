// Clients that load a fleet, and the two halves of the limits' promise.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Agent, get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { newKey } from './machine.js';
import { until } from './until.js';

const lanes = 6;
const pause = 8;
const mostRequests = 100000;

/** A zone is { name, rate, burst }, with its rate by the second. */
export class Traffic {
  /** { zone, key, fair, machine, status, sent, received }, in the order of arrival; times are in seconds. */
  records = [];
  #machines;
  #agent = new Agent({ keepAlive: true });
  #clients = [];
  #running = true;

  /** Runs the clients that "body" adds until it ends, and gives the records. */
  static async run(machines, body) {
    const traffic = new Traffic();
    traffic.#machines = machines;
    try {
      await body(traffic);
    } finally {
      traffic.#running = false;
      await Promise.all(traffic.#clients);
      traffic.#agent.destroy();
    }
    return traffic.records;
  }

  /** Asks all machines far too often, and takes a new key after so many refusals. */
  greedy(zone, { key = newKey(), refusals = Infinity } = {}) {
    let refused = 0;
    this.#repeat(async (machine) => {
      const record = await this.#send({ zone, key, machine, fair: false });
      if (record.key === key && record.status === 429 && ++refused >= refusals) [key, refused] = [newKey(), 0];
    });
  }

  /**
   * Asks as fast as a bucket of 90% allows, and takes a new key after so many requests. Its tokens
   * begin to come back only with the answer, so it fits whenever nginx has seen the request.
   */
  fair(zone, { requests = Infinity } = {}) {
    const [rate, burst] = [0.9 * zone.rate, 0.9 * zone.burst];
    const newBucket = () => ({ key: newKey(), full: 0, underWay: 0, sent: 0 });
    let current = newBucket();

    this.#repeat(async (machine) => {
      if (current.sent >= requests) current = newBucket();
      const bucket = current;
      if (Math.max(bucket.full - seconds(), 0) * rate + bucket.underWay + 1 > burst) return;

      bucket.sent++;
      bucket.underWay++;
      const { received } = await this.#send({ zone, key: bucket.key, machine, fair: true });
      bucket.full = Math.max(bucket.full, received) + 1 / rate;
      bucket.underWay--;
    });
  }

  /** Waits for so many more records of a kind. */
  more(count, matches = () => true) {
    const start = this.records.length;
    return until(() => this.records.slice(start).filter(matches).length >= count, `${count} more of ${matches}`);
  }

  #repeat(step) {
    for (let lane = 0; lane < lanes; lane++) {
      this.#clients.push((async () => {
        while (this.#running && this.records.length < mostRequests) {
          await step(this.#machines[lane % this.#machines.length]);
          await sleep(pause);
        }
      })());
    }
  }

  async #send(request) {
    const sent = seconds();
    const url = `${request.machine.url}/${request.zone.name}?k=${request.key}`;
    const status = await once(get(url, { agent: this.#agent }), 'response')
      .then(([response]) => response.resume().statusCode, (error) => error.code);
    const record = { ...request, status, sent, received: seconds() };
    this.records.push(record);
    return record;
  }
}

const seconds = () => performance.now() / 1000;

/** Every answer is 200, or 429 for a greedy client. */
export function assertServed(records) {
  const wrong = records.filter(({ status, fair }) => status !== 200 && (fair || status !== 429));
  assert.deepEqual(wrong.map(({ zone, fair, status }) => ({ zone: zone.name, fair, status })), []);
}

/** A request surely passed within an interval if it was both sent and answered within it. */
export function assertWithinLimit(records) {
  const passed = records.filter(({ status }) => status === 200);

  for (const key of new Set(passed.map((record) => record.key))) {
    const passes = passed.filter((record) => record.key === key);
    for (const { sent: start, zone: { name, rate, burst } } of passes) {
      let count = 0;
      for (const { sent, received } of passes) {
        if (sent >= start && ++count > burst + rate * (received - start + 0.1)) {
          assert.fail(`${count} requests passed zone "${name}" within ${(received - start).toFixed(3)} s`);
        }
      }
    }
  }
}
