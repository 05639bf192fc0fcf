// Machines that guard one origin's orders with one Redis, for the tests of faults.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { fleetOf, root, startNginx, startOrigin, startRedis, until } from './index.js';

/** Options for a Redis with the settings that the project ships. */
export const keepsRecords = { settings: `include ${join(root, 'conf.d/redis.conf')}` };

export const startDurableRedis = (scope) => startRedis(scope, keepsRecords);

/** What a Redis proxy sees of each step in a key's life. */
export const commands = {
  claim: /^EVALSHA \S+ \d \S+ claim /,
  renew: /^EVALSHA \S+ \d \S+ renew /,
  close: /^EVALSHA \S+ \d \S+ close /,
  storeLarge: /^SET ag:r1:/,
  fetchLarge: /^GET ag:r1:/,
};

/** An order with a key and a target of its own. */
export function orderTo(location = '/orders') {
  const key = randomUUID();
  return { path: `${location}/${key}`, headers: { 'idempotency-key': key, 'x-account': 'ann' }, body: 'kettle' };
}

/** Such as "201 run 1", "201 run 1 replayed" or "409 outcome_unknown". */
export function gist({ status, headers, text }) {
  if (headers['content-type'] === 'application/problem+json') return `${status} ${JSON.parse(text).code}`;
  return `${status} ${text}${headers['idempotent-replayed'] === 'true' ? ' replayed' : ''}`;
}

export const unavailable = '503 idempotency_unavailable';
export const inProgress = '409 request_in_progress';
export const unknown = '409 outcome_unknown';

/** An origin that says how often it has had the target. */
export async function startCountingOrigin(scope) {
  const origin = await startOrigin(scope, ({ target }) => ({ status: 201, body: `run ${origin.hits(target)}` }));
  return origin;
}

function membership(store, options) {
  const { http, files } = fleetOf(store, options);
  return {
    files,
    http: `${http}
      agent_bot Probe operator=Example purpose=tool;
      agent_limit_zone reads key=account rate=1r/h burst=3 on_error=deny;`,
  };
}

/** An nginx of one worker by default. The other options are fleetOf()'s. */
export async function startOrderMachine(scope, store, origin, { workers = 1, ...options } = {}) {
  const nginx = await startNginx(scope, {
    ...membership(store, options),
    workers,
    server: `
      agent_account $http_x_account;
      location /orders { agent_idempotency required; proxy_pass ${origin.url}; }
      location /patient { agent_idempotency required wait=1m; proxy_pass ${origin.url}; }
      location /clicks { agent_idempotency on dedupe=1m; proxy_pass ${origin.url}; }
      location /limited { agent_guard on; agent_limit reads; proxy_pass ${origin.url}; }`,
  });

  const ask = async (order) => gist(await nginx.request(order));

  /** Retries while the answer is one of these, and gives the first that is not. */
  const askUntil = (order, ...passing) => until(async () => {
    const answer = await ask(order);
    return !passing.includes(answer) && answer;
  }, `an answer other than ${passing.join(' or ')}`);

  const useSecrets = (...secrets) => nginx.reload(membership(store, { ...options, secrets }));

  return Object.assign(nginx, { ask, askUntil, useSecrets });
}

/** The name of the only record in Redis. */
export async function onlyRecord(redis) {
  const keys = await redis.keys('ag:i1:*');
  assert.equal(keys.length, 1);
  return keys[0];
}

/** Takes time off a record's life, as if nobody had renewed it for so long. */
export async function age(redis, key, milliseconds) {
  await redis.command('EVAL', "redis.call('PEXPIRE', KEYS[1], redis.call('PTTL', KEYS[1]) - ARGV[1])", 1, key, milliseconds);
}
