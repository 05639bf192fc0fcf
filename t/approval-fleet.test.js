// Approvals through reloads, restarts and Redis's faults, and on each kind of Redis.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { answerOf, changed, held, startApprover } from './lib/approvals.js';
import {
  api, newOrder, newSecret, startCluster, startOrigin, startRedis, startRedisProxy, startSentinel, thisFile, until,
} from './lib/index.js';

const origin = await startOrigin(thisFile);
const appendOnly = true;

const untilServing = (nginx) => until(
  async () => answerOf(await nginx.request(held())) === '403 approval_pending', 'Redis to take approvals');

async function assertPassesOnce(holder, decider) {
  const request = held('/pause');
  const { id, response } = await holder.pause(request);
  assert.equal((await decider.decide(id, 'approve')).status, 200);
  assert.deepEqual([(await response).status, origin.hits(request.path)], [200, 1]);
}

describe('approvals in a fleet', { concurrency: 3 }, () => {
  test('under Sentinel, a grant and its use outlast a failover', async (t) => {
    const group = await startSentinel(t, { appendOnly });
    const nginx = await startApprover(t, group, origin);
    await untilServing(nginx);

    const [used, kept] = [held(), held()];
    await nginx.grant(used);
    await nginx.grant(kept);
    assert.equal((await nginx.request(used)).status, 200);

    await group.failover({ crash: true });
    await group.rejoin();
    await untilServing(nginx);

    await nginx.ask(used);
    await until(async () => (await nginx.request(kept)).status === 200, 'the grant to be taken');
    assert.deepEqual([origin.hits(used.path), origin.hits(kept.path)], [1, 1]);
  });

  test('on Cluster they work across machines, and follow their slot', async (t) => {
    const cluster = await startCluster(t, { appendOnly });
    const machines = [await startApprover(t, cluster, origin), await startApprover(t, cluster, origin)];
    for (const machine of machines) await untilServing(machine);
    await assertPassesOnce(...machines);

    const request = held('/pause');
    const { id, response } = await machines[0].pause(request);
    await cluster.move(await cluster.slotOf('ag:{a1}:data'));
    assert.equal((await machines[1].decide(id, 'approve')).status, 200);
    assert.deepEqual([(await response).status, await cluster.errors('CROSSSLOT')], [200, 0]);
  });

  test('a quitting worker sees its paused request through; grants outlast restarts', async (t) => {
    const redis = await startRedis(t, { appendOnly });
    const nginx = await startApprover(t, redis, origin);

    const { id, response } = await nginx.pause(held('/pause'));
    await nginx.reload({}, { drain: false });
    await nginx.decide(id, 'approve');
    assert.equal((await response).status, 200);

    const request = held();
    await nginx.grant(request);
    await redis.restart();
    await nginx.restart();
    assert.equal((await nginx.request(request)).status, 200);
  });

  test('a machine that is quitting still hears of a lockdown, for its paused requests', async (t) => {
    const redis = await startRedis(t, { appendOnly });
    const [leaving, staying] = [await startApprover(t, redis, origin), await startApprover(t, redis, origin)];
    const { id, response } = await leaving.pause(held('/pause'));

    leaving.signal('SIGQUIT');
    await leaving.log.waitFor(/gracefully shutting down/);
    await api(staying, 'PUT lockdown', { mode: 'closed', reason: 'a drill' });
    await until(() => existsSync(leaving.path('state/bans')), 'the lockdown to arrive');

    await staying.decide(id, 'approve');
    assert.equal(answerOf(await response), '503 lockdown');
  });

  test('with Redis away nothing held goes through, and a paused request outlasts the outage', async (t) => {
    const redis = await startRedis(t, { appendOnly });
    const nginx = await startApprover(t, redis, origin);
    const request = held();
    const { headers: { location }, json } = await nginx.request(request);
    await nginx.decide(json.approval, 'approve');
    const { id, response } = await nginx.pause(held('/pause'));

    await redis.kill();
    assert.equal(answerOf(await nginx.request(request)), '503 approval_unavailable');
    assert.equal(answerOf(await nginx.request(location)), '503 approval_unavailable');
    assert.equal(answerOf(await api(nginx, 'GET approvals')), '503 redis_unavailable');
    assert.equal(origin.hits(request.path), 0);

    await redis.start();
    await untilServing(nginx);
    await nginx.decide(id, 'approve');
    assert.deepEqual([(await response).status, (await nginx.request(request)).status], [200, 200]);
  });

  test('a grant whose taking is not answered sends nothing; one whose client has left comes back', async (t) => {
    const redis = await startRedis(t, { appendOnly });
    const proxy = await startRedisProxy(t, redis);
    const nginx = await startApprover(t, proxy, origin, { listen: ['h2c'] });

    const left = held();
    const id = await nginx.grant(left);
    const controller = new AbortController();
    const barrier = proxy.holdReplies(/ take /);
    nginx.request({ ...left, via: 'h2c', signal: controller.signal }).catch(() => {});
    await barrier.reached(1);
    controller.abort();
    await until(() => proxy.count(/ give_back /), 'the grant to be given back');
    barrier.release();
    await nginx.untilState(id, 'approved');

    proxy.cutAfter(/ take /);
    assert.equal(answerOf(await nginx.request(left)), '503 approval_unavailable');
    assert.equal(origin.hits(left.path), 0);
  });

  test('paused requests share one poll, which misses no decision and stops with the last', async (t) => {
    const redis = await startRedis(t, { appendOnly });
    const proxy = await startRedisProxy(t, redis);
    const nginx = await startApprover(t, proxy, origin);
    const decider = await startApprover(t, redis, origin);
    const polls = () => proxy.count(/^ZRANGEBYSCORE \S+decided/);

    await nginx.ask(held());
    assert.equal(polls(), 0);

    const responses = Array.from({ length: 50 }, () => nginx.request(held('/pause')));
    await nginx.untilPaused(50);

    // This one is decided, and the poll has gone past that, before it learns that it is pending.
    const late = held('/pause');
    const barrier = proxy.holdReplies(/ ask /);
    const response = nginx.request(late);
    await barrier.reached(1);
    const { approvals } = await decider.list();
    await decider.decide(approvals.at(-1).id, 'approve');

    const [before, scripts] = [polls(), proxy.count(/\{a1\}:data/)];
    await until(() => polls() >= before + 3, 'more polls');
    assert.equal(proxy.count(/\{a1\}:data/), scripts);
    barrier.release();
    assert.equal((await response).status, 200);

    await Promise.all(approvals.slice(1, -1).map(({ id }) => decider.decide(id, 'deny')));
    assert.deepEqual([...new Set((await Promise.all(responses)).map(answerOf))], ['403 approval_denied']);

    const [last, beats] = [polls(), proxy.count(/secret1/)];
    await until(() => proxy.count(/secret1/) >= beats + 2, 'two heartbeats');
    assert.ok(polls() <= last + 1);
  });

  test('the queue has a cap, of which sessions alone get half, and a proven agent\'s sessions three quarters', async (t) => {
    const redis = await startRedis(t, { appendOnly });
    const server = `location /four { include held.conf; agent_approval wait=0 max_pending=4; proxy_pass ${origin.url}; }`;
    const nginx = await startApprover(t, redis, origin, { server });
    const guest = () => held('/four', { headers: { 'x-account': undefined, 'cookie': `sid=${randomUUID()}` } });
    const agent = () => changed(newOrder('/four'), { headers: { cookie: `sid=${randomUUID()}` } });

    const statuses = [];
    for (const request of [guest(), guest(), guest(), agent(), agent(), held('/four'), held('/four')]) {
      statuses.push((await nginx.request(request)).status);
    }
    assert.deepEqual(statuses, [403, 403, 503, 403, 503, 403, 503]);
    await nginx.log.waitFor(/no room for another approval/);
  });

  test('a grant that version 1 has stored can be read and used', async (t) => {
    const { secret, request, id, fields } = JSON.parse(readFileSync(new URL('fixtures/approval-1.json', import.meta.url)));
    const redis = await startRedis(t, { appendOnly });
    const nginx = await startApprover(t, redis, origin, { secrets: [secret] });

    for (const [field, value] of Object.entries(fields)) {
      const unexpired = value.replace(/^(approved \d+) \d+/, `$1 ${Date.now() + 600_000}`);
      await redis.command('HSET', 'ag:{a1}:data', field, /^[pd]:/.test(field) ? Buffer.from(value, 'base64') : unexpired);
    }

    const { target, body, decision } = await nginx.show(id);
    assert.deepEqual([target, body, decision.reason], [request.path, request.body, 'checked']);
    assert.equal((await nginx.request(request)).status, 200);
  });

  test('approvals outlast a change of secret, and what cannot be read cannot be approved', async (t) => {
    const [old, fresh] = [newSecret(), newSecret()];
    const nginx = await startApprover(t, await startRedis(t, { appendOnly }), origin, { secrets: [old] });
    const requests = [held(), held()];
    const ids = [await nginx.ask(requests[0]), await nginx.ask(requests[1])];

    await nginx.reloadFleet({ secrets: [fresh, old] });
    assert.equal((await nginx.decide(ids[0], 'approve')).json.body, requests[0].body);
    assert.equal((await nginx.request(requests[0])).status, 200);

    await nginx.reloadFleet({ secrets: [fresh] });
    assert.equal((await nginx.show(ids[1])).unreadable, true);
    assert.equal(answerOf(await nginx.decide(ids[1], 'approve')), '409 approval_unreadable');
    assert.equal((await nginx.decide(ids[1], 'deny')).status, 200);
  });
});
