// A full disk, played by a limit on file size, and the files of the state directory.

import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { chmodSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  checkConfig, createSigner, fleetOf, output, startNginx, startOrigin, startRedis, thisFile, until,
} from './lib/index.js';
import { metricsLocation, scrape } from './lib/prometheus.js';
import {
  checkLog, linesOf, logName, outcomeFor, recordsOf, sealsOf, untilOpened, untilSealed,
} from './lib/sealed-log.js';

const origin = await startOrigin(thisFile);
const isRoot = process.getuid() === 0;
const padding = 20;

/** The limit holds for the error log too, so the log is first made the longer one. */
async function startSite(t, { server = '', ...options } = {}) {
  const nginx = await startNginx(t, {
    ...options,
    workers: 1,
    wrapper: ['sh', '-c', 'trap "" XFSZ; exec "$@"', 'sh'],
    server: `${server} ${metricsLocation}
      location / { agent_log ${logName}; proxy_pass ${origin.url}; }
      location /strict { agent_log ${logName} on_error=deny; proxy_pass ${origin.url}; }`,
  });
  for (let i = 0; i < padding; i++) await nginx.request(`/${'p'.repeat(4000)}`);
  await untilSealed(nginx, padding);
  return nginx;
}

/** Leaves the worker so many bytes of room; without a number, all that it wants. */
function leaveRoom(nginx, bytes) {
  const limit = bytes === undefined ? 'unlimited' : statSync(nginx.path(logName)).size + bytes;
  const asWorker = isRoot ? ['--reuid=nobody', '--regid=nogroup', '--clear-groups'] : [];
  return output('setpriv', [...asWorker, 'prlimit', `--pid=${nginx.workers[0]}`, `--fsize=${limit}:`]);
}

const lostSoFar = async (nginx) => (await scrape(nginx)).get('agent_guard_log_lost_records_total');
const untilLost = (nginx, count) => until(async () => await lostSoFar(nginx) === count, `${count} lost records`);
const total = (seals, member) => seals.reduce((sum, seal) => sum + seal.agent_guard[member], 0);

test('lost records are counted exactly, and the chain goes on past a torn line', async (t) => {
  const nginx = await startSite(t);
  await leaveRoom(nginx, 100);
  for (let i = 0; i < 3; i++) assert.equal((await nginx.request('/lost', { body: 'x' })).status, 200);
  await nginx.request('/lost');
  await untilLost(nginx, 7);
  assert.equal(nginx.log.lines(/\[error\].*records are being lost: cannot write to ".*agents\.jsonl"/).length, 1);

  await leaveRoom(nginx);
  await nginx.request('/kept');
  await nginx.stop();

  const [{ seals, records, closed }] = checkLog(nginx, logName, { torn: 1 });
  assert.deepEqual([total(seals, 'lost'), total(seals, 'torn'), closed], [7, 1, true]);
  assert.deepEqual(records.slice(padding).map((record) => record.url.path), ['/kept']);
});

test('a record that lacks only its line feed is not lost', async (t) => {
  const nginx = await startSite(t);
  await nginx.request('/strict', { body: 'x' });
  await untilSealed(nginx, padding + 2);

  await leaveRoom(nginx, linesOf(nginx).find((line) => line.includes('"intent"')).length);
  assert.equal((await nginx.request('/strict', { body: 'x' })).status, 200);
  await untilLost(nginx, 1);
  await leaveRoom(nginx);
  await nginx.stop();

  const [{ seals, records }] = checkLog(nginx);
  assert.deepEqual([total(seals, 'lost'), total(seals, 'torn'), records.at(-1).event.action], [1, 0, 'intent']);
});

for (const [change, act] of [
  ['a reload', (nginx) => nginx.reload()],
  ['a restart', (nginx) => nginx.restart()],
]) {
  test(`what a worker could not own up to is counted after ${change}`, async (t) => {
    const nginx = await startSite(t);
    await leaveRoom(nginx, 0);
    await nginx.request('/lost', { body: 'x' });
    await untilLost(nginx, 2);
    await act(nginx);
    await nginx.stop();

    const [first, second] = checkLog(nginx);
    assert.deepEqual([first.closed, total(second.seals, 'lost')], [false, 2]);
  });
}

test('a rotation that makes room begins a clean file, which counts the loss', async (t) => {
  const nginx = await startSite(t);
  await leaveRoom(nginx, 100);
  await nginx.request('/lost', { body: 'x' });
  await untilLost(nginx, 2);
  renameSync(nginx.path(logName), nginx.path('full'));
  nginx.signal('SIGUSR1');
  await untilOpened(nginx);
  assert.equal(total(checkLog(nginx)[0].seals, 'lost'), 2);
});

test('on_error=deny forwards no write off the record, and spends neither its key nor its nonce', async (t) => {
  const signer = createSigner();
  const fleet = fleetOf(await startRedis(t, { appendOnly: true }));
  const nginx = await startSite(t, {
    files: { ...fleet.files, 'keys.json': signer.jwks },
    http: `${fleet.http} agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
    server: 'agent_guard on; agent_idempotency on;',
  });
  const orders = [{ 'idempotency-key': 'k'.repeat(16) }, {}]
    .map((headers) => signer.sign({ path: '/strict/order', body: 'x', headers }));

  await leaveRoom(nginx, 0);
  for (const order of orders) {
    const { status, json, headers } = await nginx.request(order);
    assert.deepEqual([status, json.code, headers['retry-after']], [503, 'log_unavailable', '30']);
  }
  assert.equal((await nginx.request('/strict/read')).status, 200);
  assert.equal(origin.hits('/strict/order'), 0);

  await leaveRoom(nginx);
  for (const order of orders) assert.equal((await nginx.request(order)).status, 200);
  assert.equal(origin.hits('/strict/order'), 2);
});

test('an outcome carries the body that its lost intent would have', async (t) => {
  const nginx = await startSite(t, { server: `location /body { agent_log ${logName} bodies=1k; proxy_pass ${origin.url}; }` });
  const barrier = origin.hold('/body');
  await leaveRoom(nginx, 0);
  const response = nginx.request('/body', { body: 'seven' });
  await barrier.reached();
  await leaveRoom(nginx);
  barrier.release();
  await response;
  assert.equal(Buffer.from((await outcomeFor(nginx, '/body')).agent_guard.sealed_body, 'base64').length, 5 + 40);
});

const plain = { workers: 1, server: `agent_log ${logName}; agent_session $cookie_sid; return 204;` };
const chainsFile = (nginx) => `state/${readdirSync(nginx.path('state')).find((name) => name.endsWith('.chains'))}`;

test('the key and the secret are made once, and for their owner alone', async (t) => {
  const nginx = await startNginx(t, plain);
  await nginx.request('/', { headers: { cookie: 'sid=1' } });
  await nginx.restart();
  await nginx.request('/', { headers: { cookie: 'sid=1' } });
  await nginx.stop();

  const mode = (name) => statSync(nginx.path(name)).mode & 0o777;
  assert.equal(mode('state'), 0o700);
  assert.deepEqual(readdirSync(nginx.path('state')).sort().map((name) => [name.replace(/[0-9a-f]{32}/, 'HASH'), mode(`state/${name}`)]),
    [['log-HASH.chains', 0o600], ['log.key', 0o600], ['log.pub', 0o600], ['secret', 0o600]]);
  assert.equal(checkLog(nginx).length, 2);
  assert.equal(new Set(recordsOf(nginx).map((record) => record.agent_guard.session)).size, 1);
});

test('a lost log.pub is made again, and a lost chains file begins a new series', async (t) => {
  const nginx = await startNginx(t, plain);
  await nginx.stop();
  const before = readFileSync(nginx.path('state/log.pub'), 'utf8');
  for (const name of ['state/log.pub', chainsFile(nginx)]) rmSync(nginx.path(name));
  await nginx.start();
  await nginx.stop();

  assert.equal(readFileSync(nginx.path('state/log.pub'), 'utf8'), before);
  const ids = [...new Set(sealsOf(nginx).map((seal) => seal.agent_guard.chain.id))];
  assert.deepEqual(ids.map((id) => id.split('.')[1]), ['1', '1']);
});

test('a damaged file stops the load, is named, and is left as it is', async (t) => {
  const nginx = await startNginx(t, plain);
  await nginx.stop();
  const stranger = generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'pem' });

  for (const [name, damage, message] of [
    ['state/log.key', (good) => good.subarray(0, 40), /log\.key" holds no Ed25519 private key/],
    ['state/log.pub', () => '', /log\.pub" holds no Ed25519 public key/],
    ['state/log.pub', () => stranger, /log\.pub" belongs to another key; move it aside/],
    ['state/secret', () => 'short', /secret.*needs 32/],
    [chainsFile(nginx), (good) => good.subarray(1), /\.chains" is damaged/],
    [chainsFile(nginx), (good) => Buffer.alloc(good.length), /\.chains" is damaged/],
    [chainsFile(nginx), (good) => Buffer.from(good).fill('"', 30, 31), /\.chains" is damaged/],
  ]) {
    const good = readFileSync(nginx.path(name));
    const bad = Buffer.from(damage(good));
    writeFileSync(nginx.path(name), bad);
    const result = await nginx.check();
    assert.equal(result.status, 1);
    assert.match(result.message, message);
    assert.deepEqual(readFileSync(nginx.path(name)), bad);
    writeFileSync(nginx.path(name), good);
  }
});

test('a state directory that cannot be made is explained', async () => {
  const { status, message } = await checkConfig({ ...plain, http: 'agent_state_path no/such/parent;' });
  assert.equal(status, 1);
  assert.match(message, /cannot make the state directory .* set "agent_state_path", for "agent_log" in .*nginx\.conf:\d+/);
});

test('a key that cannot be read is not replaced', { skip: isRoot && 'root can read anything' }, async (t) => {
  const nginx = await startNginx(t, plain);
  await nginx.stop();
  chmodSync(nginx.path('state/log.key'), 0);
  assert.match((await nginx.check()).message, /cannot read ".*log\.key": Permission denied/);
});
