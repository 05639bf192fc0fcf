// agent_secret: its file, a machine with the wrong one, and changing it.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  checkConfig, isShared, newKey, newOrder, newSecret, startMachine, startMachines, startOrigin, startRedis, until,
  untilShared,
} from './lib/index.js';

const [first, second, third] = [newSecret(), newSecret(), newSecret()];

for (const [args, expected] of [
  ['none', /\/none".*No such file/],
  ['good none', /\/none".*No such file/],
  ['short', /it has 31 bytes and needs 32; make one with "agent-guard secret"/],
  ['good short', /\/short": it has 31 bytes/],
  ['empty', /it has 0 bytes/],
  ['.', /cannot use the secret/],
  ['good good good', /invalid number of arguments/],
  ['good; agent_secret good', /is duplicate/],
]) {
  test(`agent_secret ${args} is refused`, async () => {
    const files = { good: first, short: `${'hunter2'.padEnd(31, '!')}\r\n`, empty: '' };
    const { status, message } = await checkConfig({ files, http: `agent_secret ${args};` });
    assert.equal(status, 1);
    assert.match(message, expected);
    assert.match(message, /nginx\.conf:\d+/);
    assert.doesNotMatch(message, /hunter2/);
  });
}

test('line ends and a BOM are no part of a text secret', async (t) => {
  const redis = await startRedis(t);
  const text = first.trim();
  const machines = [];
  for (const secret of [text, `${text}\n`, `${text}\r\n`, `\ufeff${text}\r\n\r\n`]) {
    machines.push(await startMachine(t, redis, { secrets: [secret] }));
  }
  assert.equal(await isShared(...machines), true);
});

test('every byte of a binary secret counts', async (t) => {
  const redis = await startRedis(t);
  const binary = (last) => ({ secrets: [Buffer.from(`\n\0${'\xfe'.repeat(29)}${last}`, 'latin1')] });
  assert.equal(await isShared(...await startMachines(t, 2, redis, binary('\n'))), true);
  await (await startMachine(t, redis, binary('\r'))).untilMetric('secret_mismatch', 1);
});

test('a machine with another secret says so, limits by itself, and writes nothing', async (t) => {
  const redis = await startRedis(t);
  const fleet = await startMachines(t, 2, redis, { secrets: [first] });
  assert.equal(await isShared(...fleet), true);
  const contents = () => redis.pipeline([['DBSIZE'], ['HGETALL', 'ag:secret1']]);
  const before = await contents();

  const stranger = await startMachine(t, redis, { secrets: [second, third] });
  const key = newKey();
  assert.deepEqual([await stranger.take('once', key), await stranger.take('once', key)], [200, 429]);
  assert.match(await stranger.log.waitFor(/secret mismatch/), /\[error\].*"agent_secret".*OLD_FILE/);
  assert.deepEqual([await stranger.metric('secret_mismatch'), await fleet[0].metric('secret_mismatch')], [1, 0]);
  assert.deepEqual(await contents(), before);

  await stranger.reloadFleet({ secrets: [first] });
  assert.equal(await isShared(stranger, ...fleet), true);
  assert.equal(await stranger.metric('secret_mismatch'), 0);
});

test('deleting the record of the secret lets a new one in', async (t) => {
  const redis = await startRedis(t);
  const machine = await startMachine(t, redis, { secrets: [first] });
  await machine.untilMetric('redis_up', 1);
  await machine.reloadFleet({ secrets: [second] });
  await machine.untilMetric('secret_mismatch', 1);

  await redis.command('DEL', 'ag:secret1');
  await machine.untilMetric('secret_mismatch', 0);
});

test('buckets and nonces outlast two rolling changes of the secret', async (t) => {
  const redis = await startRedis(t);
  const origin = await startOrigin(t);
  const server = `location /order { proxy_pass ${origin.url}; }`;
  const machines = await startMachines(t, 2, redis, { secrets: [first], server });
  const [key, order] = [newKey(), newOrder()];
  assert.deepEqual([await machines[0].take('once', key), (await machines[0].request(order)).status], [200, 200]);

  for (const secrets of [[second, first], [second], [third, second], [third]]) {
    for (const machine of machines) {
      await machine.reloadFleet({ secrets });
      assert.equal(await isShared(...machines), true);
    }
    const newcomer = await startMachine(t, redis, { secrets, server });
    assert.deepEqual([await newcomer.take('once', key), (await newcomer.request(order)).status], [429, 403]);
  }
  for (const machine of machines) assert.deepEqual(machine.log.lines(/mismatch/), []);
});

test('machines that still have the old secret can join a Redis that was emptied during the change', async (t) => {
  const redis = await startRedis(t);
  const changed = await startMachine(t, redis, { secrets: [second, first] });
  await until(async () => (await redis.keys()).length === 1, 'the first record');
  assert.equal(await isShared(changed, await startMachine(t, redis, { secrets: [first] })), true);
});

test('after a change, old and new workers agree again when Redis loses everything', async (t) => {
  const redis = await startRedis(t);
  const veteran = await startMachine(t, redis, { secrets: [first] });
  for (const secrets of [[first], [second, first], [second]]) {
    await veteran.reloadFleet({ secrets });
    await veteran.untilMetric('redis_up', 1);
  }

  await redis.kill();
  const newcomer = await startMachine(t, redis, { secrets: [second] });
  await redis.start();
  await untilShared(veteran, newcomer);
});
