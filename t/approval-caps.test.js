// The caps on what held requests may take of Redis and of a worker.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { test } from 'node:test';
import { answerOf, held, heldRead, startApprover } from './lib/approvals.js';
import { startOrigin, startRedis, thisFile } from './lib/index.js';

const megabyte = 1024 * 1024;
const workerConnections = 4096;

const origin = await startOrigin(thisFile);
const redis = await startRedis(thisFile, { appendOnly: true });
const nginx = await startApprover(thisFile, redis, origin, {
  listen: ['h2c'],
  server: 'http2_max_concurrent_streams 5000; keepalive_requests 5000;',
});

const answer = async (request) => answerOf(await nginx.request(request));

test('at 128 MB, decided requests make room and their decisions stand; pending ones do not', async () => {
  const large = () => held('/ask', { body: 'x'.repeat(60_000) });
  const countBytes = (bytes) => redis.command('HINCRBY', 'ag:{a1}:data', 'bytes', bytes);
  const [denied, granted, pending] = [large(), large(), large()];
  const ids = [await nginx.ask(denied), await nginx.ask(granted), await nginx.ask(pending)];

  const others = 128 * megabyte - 200_000;
  await countBytes(others);
  assert.equal(await answer(large()), '503 approval_queue_full');

  await nginx.decide(ids[0], 'deny');
  await nginx.decide(ids[1], 'approve');
  const dropped = () => Promise.all(ids.map(async (id) => (await nginx.show(id)).dropped ?? false));

  await nginx.ask(large());
  assert.deepEqual(await dropped(), [true, false, false]);
  await nginx.ask(large());
  assert.equal(await answer(large()), '503 approval_queue_full');
  assert.deepEqual(await dropped(), [true, true, false]);

  assert.equal((await nginx.show(ids[0])).decision.reason, 'checked');
  assert.deepEqual([await answer(denied), await answer(granted)], ['403 approval_denied', '200']);
  assert.equal(await countBytes(-others), 3 * await redis.command('HSTRLEN', 'ag:{a1}:data', `p:${ids[2]}`));
});

test('a worker pauses 4,096 requests, tells the next to come back, and lets one of the copies through', async (t) => {
  const request = heldRead('/pause');
  const session = connect(`http://127.0.0.1:${nginx.ports.h2c}`, { maxSessionMemory: 100 });
  t.after(() => session.destroy());
  await once(session, 'remoteSettings');

  const statuses = [];
  while (statuses.length < 4096) {
    for (let i = 0; i < 256; i++) {
      const stream = session.request({ ':path': request.path, ':authority': 'shop.example', ...request.headers }).resume();
      statuses.push(once(stream, 'response').then(([headers]) => headers[':status']));
    }
    await nginx.untilPaused(statuses.length);
  }

  await nginx.decide(await nginx.ask(request), 'approve');
  const passed = (await Promise.all(statuses)).filter((status) => status !== 403);
  assert.deepEqual([passed, origin.hits(request.path)], [[200], 1]);
});

test('no request pauses once under a quarter of the connections is free', async (t) => {
  const sockets = [];
  t.after(() => sockets.forEach((socket) => socket.destroy()));

  // Half a request keeps its connection from being reused.
  const occupy = async (count) => {
    while (sockets.length < count) {
      sockets.push((await nginx.connect()).setTimeout(0).on('error', () => {}));
      sockets.at(-1).write('GET / HTTP/1.1\r\n');
    }
  };

  await occupy(workerConnections * 3 / 4 - 50);
  const first = await nginx.pause(held('/pause'));

  await occupy(workerConnections * 3 / 4 + 50);
  await nginx.ask(held('/pause'));

  await nginx.decide(first.id, 'approve');
  assert.equal((await first.response).status, 200);
});
