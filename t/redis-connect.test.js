// The ways to reach one Redis: passwords, users, databases, sockets, names and TLS.

import assert from 'node:assert/strict';
import { renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  certificateFor, isShared, newKey, newOrder, reservePort, startCluster, startMachine, startMachines,
  startOrigin, startRedis, startSentinel, tempDir, testCa, until, untilShared, writeFiles,
} from './lib/index.js';
import { leastRights } from './lib/rights.js';

async function assertConnects(t, store, options) {
  const machines = await startMachines(t, 2, store, options);
  assert.equal(await isShared(...machines), true);
  assert.equal(await machines[0].metric('redis_up'), 1);
  assert.deepEqual(machines[0].log.lines(/\[(warn|error)\].*Redis/), []);
  return machines;
}

/** The log gives the cause, and the machine limits by itself. */
async function assertFails(t, store, cause, options) {
  const machine = await startMachine(t, store, options);
  assert.match(await machine.log.waitFor(/Redis at \S+ is down/), cause);

  const key = newKey();
  assert.deepEqual([await machine.take('once', key), await machine.take('once', key)], [200, 429]);
  assert.deepEqual([await machine.metric('redis_up'), await machine.decisions('fallback')], [0, 1]);
  return machine;
}

test('a password in the URL may be percent-encoded', async (t) => {
  await assertConnects(t, await startRedis(t, { password: 'p@ss:/ w%rd;#' }));
});

test('a password file loses its BOM and line end, and outranks the URL', async (t) => {
  const { host, port } = await startRedis(t, { password: 'open sesame' });
  await assertConnects(t, `redis://:stale@${host}:${port} password_file=password`,
    { files: { password: '\ufeffopen sesame\r\n' } });
});

for (const [what, options, login, cause] of [
  ['no password', { password: 'right' }, '', /NOAUTH/],
  ['a wrong password', { password: 'right' }, ':hunter2@', /WRONGPASS/],
  ['an unknown user', {}, 'nobody:hunter2@', /WRONGPASS/],
  ['a password that is not wanted', {}, ':hunter2@', /without any password configured/],
  ['a server that quotes the command back', { settings: 'rename-command EVAL ""' }, '', /unknown command 'EVAL'$/],
  ['a user who may not run scripts', { users: ['guard on >hunter2 ~* +ping'] }, 'guard:hunter2@', /NOPERM.*'eval'/],
]) {
  test(`${what} is reported, without the password`, async (t) => {
    const { host, port } = await startRedis(t, options);
    const machine = await assertFails(t, `redis://${login}${host}:${port}`, cause, { logLevel: 'info' });
    assert.deepEqual(machine.log.lines(/hunter2/), []);
  });
}

test('a changed password is noticed, and a reload brings the new one', async (t) => {
  const redis = await startRedis(t, { password: 'first' });
  const machines = await assertConnects(t, `redis://${redis.host}:${redis.port} password_file=password`,
    { files: { password: 'first' } });

  await redis.pipeline([['CONFIG', 'SET', 'requirepass', 'second'], ['CLIENT', 'KILL', 'USER', 'default']]);
  for (const machine of machines) {
    await machine.log.waitFor(/is down: WRONGPASS/);
    await machine.reload({ files: { password: 'second' } });
  }
  assert.equal(await isShared(...machines), true);
});

for (const [topology, start, rights, address] of [
  ['one server', startRedis, '', ({ url }) => url],
  ['another database', startRedis, '+select', ({ url }) => `${url}/3`],
  ['a Cluster', startCluster, '+cluster|slots +asking', ({ shards }) => `${shards[0].url} cluster`],
]) {
  test(`the manual's ACL is enough for ${topology}`, async (t) => {
    const store = await start(t, { password: 'other', users: [`guard on >word ${leastRights()} ${rights}`] });
    const origin = await startOrigin(t);
    origin.serve('/busy', { status: 503 });
    const [a, b] = await assertConnects(t, address(store).replace(':other@', 'guard:word@'),
      { server: `location / { proxy_pass ${origin.url}; }` });

    const order = newOrder('/busy');
    assert.equal((await a.request(order)).status, 503);
    await until(async () => (await b.request(order, { path: '/order' })).status === 200, 'the nonce to be free');
    assert.equal((await a.request(order)).status, 403);

    for (const redis of store.shards ?? [store]) assert.deepEqual(await redis.command('ACL', 'LOG'), []);
  });
}

test('the manual\'s ACL is enough for Sentinel', async (t) => {
  const { sentinels: [sentinel], name } = await startSentinel(t, { users: [`guard on >word ${leastRights()}`] });
  await sentinel.command('ACL', 'SETUSER', 'guard', 'on', '>word', '+ping', '+sentinel|get-master-addr-by-name');
  await assertConnects(t, `redis://guard:word@${sentinel.host}:${sentinel.port} sentinel=${name}`);
  assert.deepEqual(await sentinel.command('ACL', 'LOG'), []);
});

test('a command that the ACL lacks is reported', async (t) => {
  const { host, port } = await startRedis(t, { users: ['guard on >word ~* +@all -time'] });
  const machine = await startMachine(t, `redis://guard:word@${host}:${port}`);
  assert.equal(await machine.take('once', newKey()), 200);
  await machine.log.waitFor(/Redis has refused a command: .*(can't run this command|no permissions)/);
  assert.equal(await machine.metric('redis_failures_total'), 1);
});

test('the keys go to the database in the URL, after a new connection too', async (t) => {
  const redis = await startRedis(t);
  const machines = await assertConnects(t, `${redis.url}/7`);
  await redis.restart();
  await untilShared(...machines);
  assert.deepEqual(Object.keys(await redis.info()).filter((name) => /^db\d/.test(name)), ['db7']);
});

test('a database that does not exist is reported, and none is used in its place', async (t) => {
  const redis = await startRedis(t);
  await assertFails(t, `${redis.url}/99`, /DB index is out of range/);
  assert.deepEqual(await redis.keys(), []);
});

test('a Unix socket, with a password', async (t) => {
  const redis = await startRedis(t, { password: 'word' });
  const machines = await assertConnects(t, `unix:${redis.socket} password_file=password`,
    { files: { password: 'word' } });
  await redis.restart();
  await untilShared(...machines);
});

test('a Unix socket that is not there is reported', async (t) => {
  await assertFails(t, `unix:${tempDir()}/none.sock`, /none\.sock is down: No such file/);
});

/** A hosts file of nginx's own. Its one name is "localhost", which no lookup takes to the network. */
function ownHosts(...addresses) {
  const dir = tempDir('hosts');
  let version = 0;
  const point = (...targets) => {
    writeFiles(dir, { draft: targets.map((address) => `${address} localhost\n`).join('') });
    // The file is read again when its time changes.
    utimesSync(join(dir, 'draft'), ++version, version);
    renameSync(join(dir, 'draft'), join(dir, 'hosts'));
  };
  point(...addresses);

  const env = { NSS_WRAPPER_HOSTS: join(dir, 'hosts'), NSS_WRAPPER_DISABLE_DEEPBIND: '1' };
  const main = Object.keys(env).map((name) => `env ${name};`).join('\n');
  return { point, options: { main, env: { ...env, LD_PRELOAD: 'libnss_wrapper.so' } } };
}

test('a name is looked up anew when its server goes, or turns into a replica', async (t) => {
  const port = await reservePort();
  const servers = await Promise.all([2, 3, 4].map((n) => startRedis(t, { host: `127.0.0.${n}`, port })));
  const hosts = ownHosts(servers[0].host);
  const machines = await assertConnects(t, `redis://localhost:${port}`, hosts.options);

  hosts.point(servers[1].host);
  await servers[0].kill();
  await untilShared(...machines);

  hosts.point(servers[2].host);
  await servers[1].command('REPLICAOF', servers[2].host, port);
  await untilShared(...machines);
  assert.notDeepEqual(await servers[2].keys('ag:l1:*'), []);
});

test('each address of a name is tried', async (t) => {
  const { port } = await startRedis(t, { host: '127.0.0.3' });
  await assertConnects(t, `redis://localhost:${port}`, ownHosts('127.0.0.2', '127.0.0.3', '127.0.0.4').options);
});

test('TLS, by address and by name', async (t) => {
  const redis = await startRedis(t, { password: 'word', tls: { hosts: ['127.0.0.1', 'localhost'] } });
  await assertConnects(t, redis);
  const machines = await assertConnects(t, redis.arguments.replace('127.0.0.1', 'localhost'));
  await redis.restart();
  await untilShared(...machines);
});

test('TLS carries many commands at once', async (t) => {
  const machines = await assertConnects(t, await startRedis(t, { tls: true }));
  const keys = Array.from({ length: 300 }, newKey);
  for (const [i, status] of [200, 429].entries()) {
    assert.deepEqual(await Promise.all(keys.map((key) => machines[i].take('once', key))), keys.map(() => status));
  }
});

const untrusted = /unable to get local issuer|self.signed certificate/;

for (const [what, hosts, address, cause] of [
  ['of an authority that the system does not trust', ['127.0.0.1'], ({ url }) => url, untrusted],
  ['of another authority than ca=', ['127.0.0.1'], ({ url }) => `${url} ca=other.pem`, untrusted],
  ['for another address', ['127.0.0.2'], (redis) => redis.arguments, /IP address mismatch/],
  ['for another name', ['redis.example', '127.0.0.1'],
    (redis) => redis.arguments.replace('127.0.0.1', 'localhost'), /hostname mismatch/],
]) {
  test(`a certificate ${what} is refused before the password is sent`, async (t) => {
    const redis = await startRedis(t, { password: 'word', tls: { hosts } });
    await assertFails(t, address(redis), cause, { files: { 'other.pem': certificateFor('other.example') } });
    assert.doesNotMatch(await redis.command('CLIENT', 'LIST'), /cmd=(auth|eval)/);
    assert.equal((await redis.info()).cmdstat_eval, undefined);
  });
}

test('a client certificate is shown to a Redis that wants one', async (t) => {
  const redis = await startRedis(t, { tls: { clientCertificates: true } });
  await assertFails(t, redis, /the connection was closed|handshake failed/);
  await assertConnects(t, redis, {
    params: 'certificate=client.pem certificate_key=client.pem',
    files: { 'client.pem': certificateFor('nginx.example') },
  });
});

test('TLS on one side only is reported', async (t) => {
  const { host, port } = await startRedis(t, { tls: true });
  await assertFails(t, `redis://${host}:${port}`, /the connection was closed|does not speak/);

  const plain = await startRedis(t);
  await assertFails(t, `rediss://${plain.host}:${plain.port} ca=${testCa().path}`, /timed out|handshake failed/);
});

test('TLS and passwords reach the servers that Sentinel and Cluster name', async (t) => {
  const options = { tls: true, password: 'word' };
  const [group, cluster] = await Promise.all([
    startSentinel(t, { ...options, sentinelPassword: 'word' }), startCluster(t, options),
  ]);
  await assertConnects(t, group);

  const machines = await assertConnects(t, cluster);
  for (let i = 0; i < 20; i++) assert.equal(await isShared(...machines), true);
});
