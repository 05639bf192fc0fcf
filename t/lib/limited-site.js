// A site with limits, on one machine or on two that share a Redis.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseList } from 'structured-headers';
import { startStage } from './cast.js';
import { fleetOf, startRedis } from './redis.js';

export const zone = (name, key, burst, rest = 'rate=1r/h') =>
  `agent_limit_zone ${name} key=${key} burst=${burst} ${rest};`;

export const withCookie = (cookie) => ({ headers: { cookie } });
export const at = (address) => ({ headers: { 'x-forwarded-for': address } });

/** One machine of the cast's site. Its zones are in a file, for reload({ files }). */
export function startMachine(scope, fleet, { zones, http = '', server, files, ...options }) {
  return startStage(scope, {
    ...options,
    http: `${fleet?.http ?? ''} include zones.conf; ${http}`,
    server: `agent_guard on; ${server}`,
    files: { ...fleet?.files, 'zones.conf': zones, ...files },
  });
}

/** The machines take requests in turn, so no bucket but Redis's sees them all. */
export function siteOf(machines) {
  let turn = 0;
  const ask = (...request) => machines[turn++ % machines.length].ask(...request);

  async function statuses(count, ...request) {
    const result = [];
    while (result.length < count) result.push((await ask(...request)).status);
    return result;
  }

  /** How many such requests get 200 before one gets 429. */
  async function room(...request) {
    for (let passed = 0; passed < 50; passed++) {
      const { status } = await ask(...request);
      if (status === 429) return passed;
      assert.equal(status, 200);
    }
    return Infinity;
  }

  const reload = (changes) => Promise.all(machines.map((machine) => machine.reload(changes)));

  return { machines, ask, statuses, room, reload };
}

/** Runs body(site) against shared memory, and against Redis. */
export function testBothStores(name, options, body) {
  test(`${name}, in shared memory`, async (t) => body(siteOf([await startMachine(t, null, options)])));

  test(`${name}, in Redis`, async (t) => {
    const redis = await startRedis(t);
    const machines = [await startMachine(t, fleetOf(redis), options), await startMachine(t, fleetOf(redis), options)];
    await body({ ...siteOf(machines), redis });
  });
}

/** RateLimit or RateLimit-Policy as { zone: { parameter: number } }. */
export function limitField({ headers }, name = 'ratelimit') {
  return headers[name] && Object.fromEntries(parseList(headers[name]).map(([item, params]) => {
    assert.equal(typeof item, 'string');
    return [item, Object.fromEntries(params)];
  }));
}

/** The tokens that a response says are left, by zone. */
export const tokensLeft = (response) =>
  Object.fromEntries(Object.entries(limitField(response) ?? {}).map(([name, { r }]) => [name, r]));
