// The outcomes that a killed worker leaves, which nobody lives to report.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  adminFiles, adminLocation, api, fleetOf, startCluster, startNginx, startOrigin, startRedis, until,
} from './lib/index.js';
import { answerOf, order, startOrders } from './lib/keyed-site.js';

const stores = { 'one Redis': startRedis, 'Cluster': startCluster };

const find = async (nginx, { headers }) =>
  (await api(nginx, 'POST outcomes/search', { key: headers['idempotency-key'] })).json.outcomes?.[0];

async function startSite(t, startStore = startRedis) {
  const [store, origin, webhook] = await Promise.all([startStore(t, { appendOnly: true }), startOrders(t), startOrigin(t)]);
  const { http, files } = fleetOf(store, { params: 'prefix=a[g]*:' });
  const server = `${adminLocation} location / { agent_idempotency on; proxy_pass ${origin.url}; }`;
  const nginx = await startNginx(t, {
    workers: 1,
    http: `${http} agent_notify ${webhook.url}/hook events=outcome;`,
    files: { ...files, ...adminFiles },
    server,
  });
  await until(async () => (await nginx.request(order())).status === 201, 'the records');

  return {
    store, origin, nginx, server,
    told: () => webhook.requests.map(({ body }) => JSON.parse(body).details),
    listed: async () => (await api(nginx, 'GET outcomes')).json.outcomes ?? [],
    settle: (id, body) => api(nginx, `POST outcomes/${id}`, { reason: 'checked', ...body }),

    async begin(request) {
      const barrier = origin.hold(request.path);
      const response = nginx.request(request).catch(() => {});
      await barrier.reached();
      return { response, release: barrier.release };
    },
  };
}

describe('a dead worker', { concurrency: true }, () => {
  for (const [name, startStore] of Object.entries(stores)) {
    test(`has its claims found with no retry, on ${name}`, async (t) => {
      const { store, origin, nginx, told, listed, settle, begin } = await startSite(t, startStore);
      if (!store.shards) await store.pipeline(Array.from({ length: 3000 }, (_, i) => ['SET', `other:${i}`, 1]));

      const requests = Array.from({ length: 9 }, () => order());
      const running = await Promise.all(requests.map(begin));
      await nginx.killWorker(nginx.workers[0]);
      running.forEach(({ release }) => release());

      await until(() => told().length === requests.length, 'the notices');
      const outcomes = await listed();
      assert.deepEqual(outcomes.map(({ id }) => id).sort(), told().map(({ id }) => id).sort());
      assert.ok(outcomes.every(({ state, since, request_id: id }) => state === 'unknown' && since && /^[0-9a-f]{32}$/.test(id)));

      const idOf = async (request) => (await find(nginx, request)).id;
      const [released, completed] = requests;
      await settle(await idOf(released), { decision: 'release' });
      await settle(await idOf(completed), { decision: 'complete', status: 200 });

      assert.deepEqual([answerOf(await nginx.request(released)), answerOf(await nginx.request(completed))], ['201', '200 replayed']);
      assert.deepEqual([origin.hits(released.path), origin.hits(completed.path), (await listed()).length], [2, 1, 7]);
      await until(async () => (await store.keys('*u1:workers')).length === 0, 'an empty roll');
    });
  }

  test('has its request described, if that ran for long or is retried', async (t) => {
    const { store, nginx, listed, begin } = await startSite(t);
    const [long, retried] = [order('/long'), order('/retried')];

    await begin(long);
    await until(async () => (await find(nginx, long)).path);
    await begin(retried);
    assert.ok(await store.command('TTL', 'a[g]*:u1:workers') > 86_000);
    await nginx.killWorker(nginx.workers[0]);

    await until(async () => answerOf(await nginx.request(retried)) === '409 outcome_unknown');
    assert.ok((await listed()).some(({ path }) => path === '/retried'));
    await until(async () => (await listed()).some(({ path }) => path === '/long'));
  });

  test('is not what a reload leaves', async (t) => {
    const { store, nginx } = await startSite(t);
    await nginx.reload();
    await until(async () => (await store.keys('*u1:workers')).length === 0, 'an empty roll');
    assert.deepEqual(nginx.log.lines(/fallen silent/), []);
  });

  /** Begins a request for each decision, and makes those on another machine while the worker is stopped. */
  async function decideWhileStalled(t, decisions, meanwhile = () => {}) {
    const site = await startSite(t);
    const { http, files } = fleetOf(site.store, { params: 'prefix=a[g]*:' });
    const desk = await startNginx(t, { workers: 1, http, files: { ...files, ...adminFiles }, server: site.server });
    const requests = decisions.map(() => order());
    const running = await Promise.all(requests.map(site.begin));

    const [worker] = site.nginx.workers;
    process.kill(worker, 'SIGSTOP');
    try {
      for (const [i, body] of decisions.entries()) {
        const { id } = await until(async () => {
          const outcome = await find(desk, requests[i]);
          return outcome?.state === 'unknown' && outcome;
        });
        assert.equal((await api(desk, `POST outcomes/${id}`, { reason: 'checked', ...body })).status, 200);
      }
      await meanwhile({ ...site, desk, requests, running });
    } finally {
      process.kill(worker, 'SIGCONT');
    }
    return { ...site, requests, running };
  }

  const release = { decision: 'release' };

  test('that comes back with an answer corrects a release, and leaves a completion alone', async (t) => {
    const { nginx, requests, running } = await decideWhileStalled(t, [release, { decision: 'complete', status: 202 }],
      (site) => site.running.forEach((each) => each.release()));

    await Promise.all(running.map(({ response }) => response));
    assert.deepEqual(await Promise.all(requests.map(async (request) => answerOf(await nginx.request(request)))),
      ['201 replayed', '202 replayed']);
    assert.deepEqual(nginx.log.lines(/run twice/), []);
  });

  test('that comes back takes a release back while the application still works', async (t) => {
    const { nginx, origin, requests: [request], running: [first] } = await decideWhileStalled(t, [release]);

    await until(async () => (await find(nginx, request)).state === 'running', 'the claim to be renewed');
    assert.equal(answerOf(await nginx.request(request)), '409 request_in_progress');

    first.release();
    await first.response;
    assert.deepEqual([answerOf(await nginx.request(request)), origin.hits(request.path)], ['201 replayed', 1]);
  });

  test('that comes back after a retry has used the release says that the write may have run twice', async (t) => {
    const { nginx, running: [first] } = await decideWhileStalled(t, [release], async ({ desk, requests, running }) => {
      running[0].release();
      await until(async () => answerOf(await desk.request(requests[0])) === '201 replayed');
    });

    await first.response;
    await nginx.log.waitFor(/\[error\].* answered "i[\w-]+" with 201, .* may have run twice/);
  });
});
