// Chains and seals through workers, reloads, rotations, restarts and crashes; the witness.

import assert from 'node:assert/strict';
import { appendFileSync, copyFileSync, renameSync, statSync, truncateSync } from 'node:fs';
import { test } from 'node:test';
import { fleetOf, startNginx, startOrigin, startRedis, thisFile, until } from './lib/index.js';
import {
  checkLog, linesOf, logName, recordsOf, sealsOf, untilOpened, untilSealed,
} from './lib/sealed-log.js';

const origin = await startOrigin(thisFile);

async function startSite(t, options) {
  const nginx = await startNginx(t, { server: `agent_log ${logName}; location / { proxy_pass ${origin.url}; }`, ...options });
  await untilOpened(nginx);
  return nginx;
}

async function rotate(nginx, name, replace = () => {}) {
  renameSync(nginx.path(logName), nginx.path(name));
  replace();
  nginx.signal('SIGUSR1');
  await untilOpened(nginx);
}

const numbers = (chains) => chains.map((chain) => chain.number);
const paths = (chains) => chains.flatMap((chain) => chain.records).map((record) => record.url.path);

test('each worker keeps a chain, and its seals name the others', async (t) => {
  const nginx = await startSite(t, { workers: 3 });
  let sent = 0;
  await until(async () => {
    await nginx.request(`/${sent++}`, { body: 'x' });
    return new Set(recordsOf(nginx).map((record) => record.process.pid)).size === 3;
  }, 'every worker to serve');
  await untilSealed(nginx, 2 * sent);

  const chains = checkLog(nginx);
  assert.deepEqual(chains.map((chain) => chain.pid).sort(), nginx.workers.sort());
  for (const { number, seals, closed, file } of chains) {
    const others = seals.at(-1).agent_guard.others.map(([other, , state]) => [other, state]);
    assert.deepEqual(others.sort(), [1, 2, 3].filter((other) => other !== number).map((other) => [other, 'open']));
    assert.deepEqual([closed, file], [false, 1]);
  }

  await nginx.stop();
  assert.deepEqual(checkLog(nginx).map((chain) => chain.closed), [true, true, true]);
});

test('numbers go on through reloads and restarts, and nginx -t takes none', async (t) => {
  const nginx = await startSite(t);
  await nginx.request('/first');
  await nginx.reload();
  await untilOpened(nginx);
  await nginx.request('/second');
  assert.equal((await nginx.check()).status, 0);
  await nginx.restart();
  await untilOpened(nginx);
  await nginx.request('/third');
  await nginx.stop();

  const chains = checkLog(nginx);
  assert.deepEqual(numbers(chains), [1, 2, 3, 4, 5, 6]);
  assert.deepEqual(paths(chains), ['/first', '/second', '/third']);
  assert.ok(chains.every(({ closed, series }) => closed && series === chains[0].series));
  assert.deepEqual(chains[5].seals[0].agent_guard.others.filter(([, , state]) => state === 'closed')
    .map(([number]) => number).sort(), [1, 2, 3, 4]);
});

test('a write that outlasts a reload and a rotation has its outcome in the new file', async (t) => {
  const nginx = await startSite(t, { workers: 1 });
  const barrier = origin.hold('/slow');
  const response = nginx.request('/slow', { body: 'x' });
  await barrier.reached();
  await nginx.reload({}, { drain: false });
  await untilOpened(nginx);
  await rotate(nginx, 'old');
  barrier.release();
  await response;
  await nginx.stop();

  const actions = (name) => checkLog(nginx, name).flatMap((chain) => chain.records).map((record) => record.event.action);
  assert.deepEqual([actions('old'), actions(logName)], [['intent'], ['outcome']]);
});

test('rotations and reloads under load lose nothing, and each file stands alone', async (t) => {
  const nginx = await startSite(t, { server: `agent_log ${logName}; location / { return 204; }` });
  const sent = [];
  let busy = true;
  let tried = 0;

  // A connection that a leaving worker has not yet read from is closed unanswered.
  const clients = Array.from({ length: 4 }, async () => {
    while (busy) {
      const path = `/${tried++}`;
      if (await nginx.request(path).catch(() => null)) sent.push(path);
    }
  });

  const names = ['1', '2', '3', '4'];
  try {
    for (const name of names) {
      const goal = sent.length + 40;
      await until(() => sent.length >= goal, 'traffic');
      if (name === '3') await nginx.reload().then(() => untilOpened(nginx));
      await rotate(nginx, name);
    }
  } finally {
    busy = false;
    await Promise.all(clients);
  }
  await nginx.stop();

  const files = [...names, logName].map((name) => checkLog(nginx, name));
  assert.deepEqual(files.map(numbers), [[1, 2], [3, 4], [5, 6, 7, 8], [9, 10], [11, 12]]);
  assert.deepEqual(files.map(([{ file }]) => file), [1, 3, 5, 9, 11]);
  assert.ok(files.flat().every((chain) => chain.closed));
  assert.deepEqual(paths(files.flat()).sort(), sent.sort());
});

test('a new file that gets the inode of a compressed one is not taken for it', async (t) => {
  const nginx = await startSite(t);
  const { ino } = statSync(nginx.path(logName));
  await rotate(nginx, 'first');
  await rotate(nginx, 'second', () => {
    copyFileSync(nginx.path('first'), nginx.path('kept'));
    truncateSync(nginx.path('first'));
    renameSync(nginx.path('first'), nginx.path(logName));
  });
  await nginx.stop();

  assert.equal(statSync(nginx.path(logName)).ino, ino);
  assert.deepEqual(['kept', 'second', logName].map((name) => checkLog(nginx, name)[0].file), [1, 3, 5]);
});

test('USR1 with nothing renamed begins new chains in the same file', async (t) => {
  const nginx = await startSite(t, { workers: 1 });
  nginx.signal('SIGUSR1');
  await until(() => sealsOf(nginx).length === 3, 'a second chain');
  assert.deepEqual(checkLog(nginx).map(({ number, file, closed }) => [number, file, closed]), [[1, 1, true], [2, 1, false]]);
});

test('a killed worker leaves its intent, and its successor says that it died', async (t) => {
  const nginx = await startSite(t, { workers: 1 });
  const barrier = origin.hold('/fatal');
  const failed = assert.rejects(nginx.request('/fatal', { body: 'x' }));
  await barrier.reached();
  await untilSealed(nginx, 1);

  // This seal follows the worker's note of the one before it.
  await nginx.request('/later');
  await until(() => recordsOf(nginx).length === 2, 'the next record');
  await nginx.killWorker();
  await failed;
  await untilOpened(nginx);
  await nginx.stop();

  const [dead, successor] = checkLog(nginx);
  assert.deepEqual([dead.closed, dead.records[0].event.action, paths([dead])], [false, 'intent', ['/fatal', '/later']]);
  const [[number, seq, state]] = successor.seals[0].agent_guard.others;
  assert.deepEqual([number, seq >= 3, state], [1, true, 'dead']);
});

test('half a line from a power cut does not swallow the next', async (t) => {
  const nginx = await startSite(t);
  await nginx.stop();
  appendFileSync(nginx.path(logName), '{"@timestamp":"20');
  await nginx.start();
  await untilOpened(nginx);
  await nginx.stop();
  assert.deepEqual(numbers(checkLog(nginx, logName, { torn: 1 })), [1, 2, 3, 4]);
});

/** What Redis should hold of a file: each chain's last seal. */
const lastSeals = (nginx) => Object.fromEntries(linesOf(nginx).filter((line) => line.includes('"signature":"')).map((line) => {
  const { event, agent_guard: { chain, file } } = JSON.parse(line);
  return [chain.id.split('.')[1], `${chain.seq} ${file} ${event.action} ${line.slice(line.lastIndexOf('"chain":{'))}`];
}));

async function untilWitnessed(redis, nginx) {
  const key = `ag:w1:${checkLog(nginx)[0].series}`;
  await until(async () => {
    const expected = lastSeals(nginx);
    const held = await redis.command('HMGET', key, ...Object.keys(expected));
    return held.join() === Object.values(expected).join();
  }, 'Redis to hold the last seals');
  return key;
}

test("Redis holds each chain's last seal, the closing one included", async (t) => {
  const redis = await startRedis(t);
  const nginx = await startSite(t, fleetOf(redis));
  await nginx.request('/');
  await untilSealed(nginx, 1);
  await untilWitnessed(redis, nginx);

  await nginx.stop();
  const key = await untilWitnessed(redis, nginx);
  assert.deepEqual((await redis.command('HVALS', key)).map((seal) => seal.split(' ')[2]), ['close', 'close']);
  assert.ok(await redis.command('TTL', key) > 399 * 86400);
});

test('the log goes on while Redis is away, and the witness catches up', async (t) => {
  const redis = await startRedis(t);
  const nginx = await startSite(t, { ...fleetOf(redis), workers: 1 });
  await redis.kill();
  assert.equal((await nginx.request('/', { body: 'x' })).status, 200);
  await untilSealed(nginx, 2);
  await redis.start();
  await untilWitnessed(redis, nginx);
});
