import assert from 'node:assert/strict';
import { once } from 'node:events';
import { held } from '../../lib/approvals.js';
import { adminFiles, adminLocation, api, defer, fleetOf, startRedis, until } from '../../lib/index.js';
import { counts, metricsLocation, scrape } from '../../lib/prometheus.js';
import { newBrowser } from '../browsers.js';
import { pagePath, startServer } from '../server.js';

const pausedCount = 2000;
const decisions = 100;

async function startGuard(scope, name, redis) {
  const { http, files } = fleetOf(redis);
  const server = await startServer(scope, name, {
    files: { ...files, ...adminFiles },
    helperPids: [redis.pid],
    http: `include agent-guard/agents.conf; ${http}`,
    server: `agent_guard on;
      agent_account $http_x_account;
      agent_approval wait=1h;
      agent_rule approve class=automated path=/held;
      location /held { empty_gif; }
      ${adminLocation}
      ${metricsLocation}`,
  });

  // Whole costs are compared: what the guard adds to either is too small to divide by.
  return { ...server, includesNginx: false };
}

/** Sends the requests on sockets that never time out. Gives a Map from each target to its socket. */
async function pauseAll(nginx) {
  const sockets = new Map();
  while (sockets.size < pausedCount) {
    const { path, headers } = held('/held');
    const socket = (await nginx.connect()).setTimeout(0).on('error', () => {});
    socket.write(`GET ${path} HTTP/1.1\r\nHost: shop.example\r\nX-Account: ${headers['x-account']}\r\n\r\n`);
    sockets.set(path, socket);
  }
  await until(async () => counts(await scrape(nginx), 'approval_events_total').paused === pausedCount, 'all to pause');
  return sockets;
}

async function slowestWake(decider, sockets) {
  let slowest = 0;
  for (const { id, target } of (await api(decider, `GET approvals?limit=${decisions}`)).json.approvals) {
    const answered = once(sockets.get(target), 'data');
    const start = performance.now();
    await api(decider, `POST approvals/${id}`, { decision: 'approve', reason: 'benchmark' });
    assert.match(String(await answered), /^HTTP\/1.1 200/);
    slowest = Math.max(slowest, performance.now() - start);
  }
  return slowest;
}

export default {
  title: `serve browsers beside ${pausedCount} paused requests`,
  requests: 30_000,
  countInstructions: true,
  figures: [{
    title: `Milliseconds from a decision on another machine to the response, slowest of ${decisions}`,
    of: (contender) => contender.slowestWake?.(),
  }],

  async start(scope) {
    const redis = await startRedis(scope, { appendOnly: true });
    const idle = await startGuard(scope, 'Agent Guard, none paused', await startRedis(scope, { appendOnly: true }));
    const guard = await startGuard(scope, `Agent Guard, ${pausedCount} paused`, redis);
    const decider = await startGuard(scope, 'another machine', redis);

    let sockets = await pauseAll(guard.nginx);
    const leave = () => sockets.forEach((socket) => socket.destroy());
    defer(scope, leave);

    // Counting instructions begins with a restart.
    const restart = guard.nginx.restart.bind(guard.nginx);
    guard.nginx.restart = async (changes) => {
      leave();
      await restart(changes);
      sockets = await pauseAll(guard.nginx);
    };

    return {
      bare: await startServer(scope, 'bare nginx', { module: false }),
      guard: { ...guard, slowestWake: () => slowestWake(decider.nginx, sockets) },
      peers: [idle],
      target: { peer: idle, ratio: 1.05 },
      makeRequests: (count) => Array.from({ length: count }, () => ({ path: pagePath, headers: newBrowser() })),
    };
  },
};
