import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { afterEach, test } from 'node:test';
import { clients, startBannedSite } from './lib/banned-site.js';
import { api, fleetOf, startRedis, thisFile, until, userAgents, visitor } from './lib/index.js';
import { linesOf, outcomeFor } from './lib/sealed-log.js';

const nginx = await startBannedSite(thisFile, {
  server: `
    agent_log agents.jsonl;
    location /partner { agent_exempt class=any; empty_gif; }
    location /dry { agent_guard dry_run; empty_gif; }`,
});

const list = async (query = '', site = nginx) => (await api(site, `GET blocks${query}`)).json;
const statusesFrom = (...addresses) =>
  Promise.all(addresses.map((address) => nginx.status(visitor(userAgents.browser, address))));
const statusWith = (headers) => nginx.status(clients.person, { headers });

afterEach(async () => {
  for (const block of (await list()).blocks) await nginx.lift(block);
});

test('an agent is blocked by its name, proven or claimed, until that is lifted', async () => {
  const { shared, ...block } = await nginx.block({ agent: 'finder', ttl: '10m' });
  assert.deepEqual([block.kind, block.value, block.change.by, shared], ['agent', 'Finder', 'alice', false]);
  assert.deepEqual((await list()).blocks, [block]);
  assert.equal(await nginx.refused(), 'finder impostor');

  const { status, json, headers } = await nginx.request(clients.finder);
  assert.deepEqual([status, json.code], [403, 'blocked']);
  assert.ok(headers['retry-after'] > 300 && headers['retry-after'] <= 600);

  assert.equal((await nginx.lift(block)).value, 'Finder');
  assert.equal(await nginx.refused(), '');

  for (const id of [block.id, 'nonsense', `${block.id}00`]) {
    assert.equal((await api(nginx, `DELETE blocks/${id}`, { reason: 'again' })).json.code, 'not_found');
  }
});

test('an address is blocked alone, as a prefix, or with its IPv6 /64', async () => {
  const values = [];
  for (const address of ['::ffff:192.0.2.7', '198.18.4.0/23', '2001:db8:1:2::9', '2001:db8:a0::/44', '2001:db8:5::1/128']) {
    values.push((await nginx.block({ address })).value);
  }
  assert.deepEqual(values, ['192.0.2.7', '198.18.4.0/23', '2001:db8:1:2::/64', '2001:db8:a0::/44', '2001:db8:5::1/128']);

  assert.deepEqual(await statusesFrom('192.0.2.7', '198.18.5.255', '2001:db8:1:2:f::', '2001:db8:af::1', '2001:db8:5::1'),
    Array(5).fill(403));
  assert.deepEqual(await statusesFrom('192.0.2.8', '198.18.6.0', '2001:db8:1:3::9', '2001:db8:b0::', '2001:db8:5::2'),
    Array(5).fill(200));

  const page = await list('?limit=2&offset=1');
  assert.deepEqual([page.total, ...page.blocks.map(({ value }) => value)], [5, values[3], values[2]]);
  assert.equal((await api(nginx, 'GET blocks?limit=1001')).status, 400);
});

test('a session and an account are blocked, and the session is written nowhere', async () => {
  const session = 'session-of-a-customer';
  const block = await nginx.block({ session, reason: 'stolen' });
  await nginx.block({ account: 'customer-7' });

  assert.equal(await statusWith({ cookie: `sid=${session}` }), 403);
  assert.equal(await statusWith({ 'x-account': 'customer-7' }), 403);
  assert.equal(await statusWith({ 'cookie': 'sid=customer-7', 'x-account': 'customer-70' }), 200);

  const { agent_guard: { admin } } = await outcomeFor(nginx, (record) => record.agent_guard.admin?.reason === 'stolen');
  assert.deepEqual([admin.change, admin.kind, admin.target], ['block', 'session', block.id]);

  await nginx.lock('off');
  const written = [JSON.stringify([block, await list()]), ...linesOf(nginx), readFileSync(nginx.path('state/bans'))];
  assert.ok(!written.join().includes(session));
});

test('a block holds against an exemption, but not on open paths, the admin\'s own or in a dry run', async () => {
  await nginx.block({ address: '127.0.0.1' });
  const statuses = await Promise.all(['/partner', '/robots.txt', '/metrics', '/dry']
    .map(async (path) => (await nginx.request(path)).status));
  assert.deepEqual(statuses, [403, 200, 200, 200]);
  assert.equal((await outcomeFor(nginx, '/dry')).agent_guard.dry_refusal, 'blocked');
});

test('a second block of the same replaces the first, and ends by itself', async () => {
  const first = await nginx.block({ agent: 'Buyer' });
  assert.equal((await nginx.block({ agent: 'Buyer', ttl: 1 })).id, first.id);
  await nginx.untilStatus(200, clients.buyer);
  assert.equal((await list()).total, 0);
  await until(async () => /^agent_guard_bans\{kind="agent"\} 0$/m.test((await nginx.request('/metrics')).text));
});

test('a mistake is refused, and blocks nobody', async () => {
  for (const [body, detail] of [
    [{}, /exactly one/],
    [{ agent: 'Buyer', account: 'a' }, /exactly one/],
    [{ agent: 'Byer' }, /name from the catalog/],
    [{ address: 'shop.example' }, /not an IP address/],
    [{ address: '192.0.2.7/24' }, /bits past its prefix/],
    [{ address: '0.0.0.0/0' }, /wider than \/8/],
    [{ address: '::/0' }, /wider than \/16/],
    [{ session: ' ' }, /empty/],
    [{ account: 'a'.repeat(256) }, /1 to 255 bytes/],
    [{ account: 7 }, /must be a string/],
    [{ agent: 'Buyer', ttl: '2y' }, /"ttl" must be/],
    [{ ip: '192.0.2.7' }, /Unknown member "ip"/],
  ]) {
    const { status, json } = await api(nginx, 'POST blocks', { reason: 'a drill', ...body });
    assert.equal(status, 400, JSON.stringify(body));
    assert.match(json.detail, detail);
  }
  assert.equal((await list()).total, 0);
});

test('10,000 blocks reach another machine; one more is refused, and a lockdown is not', async (t) => {
  const fleet = fleetOf(await startRedis(t));
  const site = await startBannedSite(t, { fleet, workers: 1 });
  const far = '3800000000000000';
  const bans = Array.from({ length: 10000 }, (_, i) =>
    `01${far}1000000000000000${far}04000005${Buffer.from(`${10000 + i}`).toString('hex')}000000000000`);

  await site.stop();
  writeFileSync(site.path('state/bans'), Buffer.concat([Buffer.from('agent-guard-bans version=1\n'), Buffer.from(bans.join(''), 'hex')]));
  await site.start();

  const { status, json } = await api(site, 'POST blocks', { account: 'one more', reason: 'a drill' });
  assert.deepEqual([status, json.code], [409, 'too_many_blocks']);
  await site.block({ account: '10000' });
  await site.lock('read_only');

  const other = await startBannedSite(t, { fleet, workers: 1 });
  await until(async () => (await list('?limit=0', other)).total === 10000, 'all the blocks');
  assert.equal(await other.status(clients.person, { headers: { 'x-account': '19999' } }), 403);
});
