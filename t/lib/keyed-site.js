// What the tests of agent_idempotency share.

import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { startNginx } from './nginx.js';
import { startOrigin } from './origin.js';
import { listen, loopback } from './ports.js';
import { fleetOf, startRedis } from './redis.js';
import { until } from './until.js';

/** An origin that takes each request for a new order, and numbers it. */
export function startOrders(scope) {
  let count = 0;
  return startOrigin(scope, () => ({ status: 201, body: { order: ++count } }));
}

/** An application that the test answers for: next() gives Node's response to the next request. */
export async function startPuppet(scope) {
  const waiting = [];
  const server = createServer((incoming, outgoing) => incoming.resume().on('end', () => waiting.push(outgoing)));
  const url = `http://${loopback}:${await listen(scope, server)}`;
  return { url, waiting, next: () => until(() => waiting.shift(), 'a request to the application') };
}

/** startNginx(), or another such function, with a Redis that keeps records: nginx.redis. */
export async function startKeyedSite(scope, { http = '', files, secrets, ...options }, start = startNginx) {
  const redis = await startRedis(scope, { appendOnly: true });
  const fleet = fleetOf(redis, { secrets });
  const nginx = await start(scope, { ...options, http: `${fleet.http} ${http}`, files: { ...fleet.files, ...files } });

  return Object.assign(nginx, {
    redis,

    /** Sends the requests one after another, and gives answerOf() each. */
    async answers(...requests) {
      const answers = [];
      for (const request of requests) answers.push(answerOf(await nginx.request(request)));
      return answers;
    },

    /** Retries for as long as the first request is running. */
    settled: (request) => until(async () => {
      const response = await nginx.request(request);
      return answerOf(response) !== '409 request_in_progress' && response;
    }, 'the first request to end'),
  });
}

/** A POST under a new key, to a target that no other request has. */
export function order(path = '/orders', { key = randomUUID(), headers, ...rest } = {}) {
  return {
    path: `${path}?${randomUUID()}`,
    method: 'POST',
    body: '{"item":"tea"}',
    ...rest,
    headers: { 'idempotency-key': key ?? undefined, ...headers },
  };
}

export const changed = (request, { headers, ...rest }) =>
  ({ ...request, ...rest, headers: { ...request.headers, ...headers } });

/** Such as "201", "201 replayed" or "409 outcome_unknown". */
export function answerOf(response) {
  const { status, headers } = response;
  if (headers['idempotent-replayed'] === 'true') return `${status} replayed`;
  return headers['content-type'] === 'application/problem+json' ? `${status} ${response.json.code}` : `${status}`;
}

/** The bytes of a request, for a test that holds the socket itself. */
export function bytesOf({ method, path, headers, body }) {
  const lines = Object.entries({ host: 'shop.example', 'content-length': body.length, ...headers })
    .filter(([, value]) => value !== undefined).map(([name, value]) => `${name}: ${value}\r\n`);
  return `${method} ${path} HTTP/1.1\r\n${lines.join('')}\r\n${body}`;
}
