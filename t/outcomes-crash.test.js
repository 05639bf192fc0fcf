// The outcomes that a killed worker leaves, which nobody lives to report.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  adminFiles, adminLocation, api, fleetOf, startCluster, startNginx, startOrigin, startRedis, until,
} from './lib/index.js';
import { answerOf, order, startOrders } from './lib/keyed-site.js';

const stores = { 'one Redis': startRedis, 'Cluster': startCluster };

async function startSite(t, startStore = startRedis) {
  const [store, origin, webhook] = await Promise.all([startStore(t, { appendOnly: true }), startOrders(t), startOrigin(t)]);
  const { http, files } = fleetOf(store, { params: 'prefix=a[g]*:' });
  const nginx = await startNginx(t, {
    workers: 1,
    http: `${http} agent_notify ${webhook.url}/hook events=outcome;`,
    files: { ...files, ...adminFiles },
    server: `${adminLocation} location / { agent_idempotency on; proxy_pass ${origin.url}; }`,
  });
  await until(async () => (await nginx.request(order())).status === 201, 'the records');

  return {
    store, origin, nginx,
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

      const idOf = async ({ headers }) => (await api(nginx, `GET outcomes?key=${headers['idempotency-key']}`)).json.outcomes[0].id;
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
    await until(async () => (await api(nginx, `GET outcomes?key=${long.headers['idempotency-key']}`)).json.outcomes[0].path);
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

  test('that comes back corrects a release, and leaves a completion alone', async (t) => {
    const { store, nginx, begin } = await startSite(t);
    const { http, files } = fleetOf(store, { params: 'prefix=a[g]*:' });
    const desk = await startNginx(t, { workers: 1, http, files: { ...files, ...adminFiles }, server: adminLocation });
    const requests = [order(), order()];
    const running = await Promise.all(requests.map(begin));

    const [worker] = nginx.workers;
    process.kill(worker, 'SIGSTOP');
    try {
      for (const [i, body] of [{ decision: 'release' }, { decision: 'complete', status: 202 }].entries()) {
        const { id } = await until(async () => (await api(desk, `GET outcomes?key=${requests[i].headers['idempotency-key']}`))
          .json.outcomes?.find(({ state }) => state === 'unknown'));
        assert.equal((await api(desk, `POST outcomes/${id}`, { reason: 'checked', ...body })).status, 200);
      }
    } finally {
      process.kill(worker, 'SIGCONT');
    }

    running.forEach(({ release }) => release());
    await Promise.all(running.map(({ response }) => response));
    assert.deepEqual(await Promise.all(requests.map(async (request) => answerOf(await nginx.request(request)))),
      ['201 replayed', '202 replayed']);
  });
});
