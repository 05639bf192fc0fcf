import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { fleetOf } from './redis.js';
import { startSignedSite } from './signed-site.js';
import { createSigner } from './signer.js';
import { until } from './until.js';

const signer = createSigner();

export const newKey = () => randomUUID();

/** A signed write whose nonce is good once in the fleet. */
export const newOrder = (path = '/order') => signer.sign({ method: 'POST', path });

/**
 * One nginx of a fleet, with a zone and a location for each of "zones", { name: parameters },
 * keyed by the argument k. "timeout", "params" and "secrets" are those of fleetOf().
 */
export async function startMachine(scope, store, { zones, http = '', server = '', files, ...options } = {}) {
  const allZones = Object.entries({ once: 'rate=1r/d burst=1', thrice: 'rate=1r/d burst=3', ...zones });
  const fleetFiles = (fleet) => ({ ...fleet.files, 'fleet.conf': fleet.http });

  const nginx = await startSignedSite(scope, {
    workers: 1,
    ...options,
    bots: { Shopper: signer },
    files: { ...fleetFiles(fleetOf(store, options)), ...files },
    http: `
      include fleet.conf;
      ${allZones.map(([name, parameters]) => `agent_limit_zone ${name} key=$arg_k ${parameters};`).join('\n')}
      ${http}`,
    server: `
      ${allZones.map(([name]) => `location = /${name} { agent_limit ${name}; empty_gif; }`).join('\n')}
      location = /metrics { agent_metrics; }
      ${server}`,
  });

  return Object.assign(nginx, {
    take: async (zone, key) => (await nginx.request(`/${zone}?k=${key}`)).status,
    metric: async (name) => sampleOf((await nginx.request('/metrics')).text, name),
    decisions: (by) => nginx.metric(`limit_decisions_total{by="${by}"}`),
    untilMetric: (name, value) => until(async () => await nginx.metric(name) === value, `${name} to be ${value}`),
    reloadFleet: (changes) => nginx.reload({ files: fleetFiles(fleetOf(store, { ...options, ...changes })) }),
  });
}

export async function startMachines(scope, count, store, options) {
  const machines = [];
  while (machines.length < count) machines.push(await startMachine(scope, store, options));
  return machines;
}

function sampleOf(text, name) {
  const line = text.split('\n').find((sample) => sample.startsWith(`agent_guard_${name} `));
  return Number(line?.split(' ').at(-1) ?? 0);
}

/** Whether a token that the first machine takes is gone for the others. */
export async function isShared(first, ...others) {
  const key = newKey();
  assert.equal(await first.take('once', key), 200);
  const statuses = await Promise.all(others.map((machine) => machine.take('once', key)));
  assert.deepEqual(statuses.filter((status) => status !== 200 && status !== 429), []);
  return !statuses.includes(200);
}

export const untilShared = (...machines) => until(() => isShared(...machines), 'the machines to share a limit');
