import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { test } from 'node:test';
import {
  addressList, adminFiles, api, fleetOf, newSecret, realip, startCluster, startNginx, startOrigin, startRedis,
  startVendor, thisFile, until, userAgents, visitor,
} from './lib/index.js';

const origin = await startOrigin(thisFile);
const bots = `
  agent_bot GPTBot operator=OpenAI purpose=training cidr=203.0.113.0/24;
  agent_bot curl operator=curl purpose=tool;`;

const site = ({ http = '', files, server = '', admin = 'agent_admin tokens=admins;', ...options } = {}) => ({
  files: { ...adminFiles, ...files },
  http: `${bots} ${realip} agent_limit_zone once key=ip rate=1r/d burst=1; ${http}`,
  server: `
    agent_guard on;
    ${server}
    location / { proxy_pass ${origin.url}; }
    location /closed { agent_rule deny purpose=training; proxy_pass ${origin.url}; }
    location /trial { agent_guard dry_run; agent_rule hide class=any; proxy_pass ${origin.url}; }
    location /once { agent_rule allow class=any; agent_limit once; proxy_pass ${origin.url}; }
    location /guard/ { agent_guard off; ${admin} }`,
  ...options,
});

const browser = visitor(userAgents.browser, '198.51.100.1');
const gptbot = visitor(userAgents.gptbot, '203.0.113.1');
const curl = visitor(userAgents.curl, '198.51.100.2');

const sum = (counts) => counts.reduce((a, b) => a + b, 0);
const totals = ({ series }) =>
  Object.fromEntries(Object.entries(series).map(([name, counts]) => [name, sum(counts)]).filter(([, n]) => n));
const status = async (nginx) => (await api(nginx, 'GET status')).json;
const traffic = async (nginx, query = '') => (await api(nginx, `GET traffic?${query}`)).json;

async function send(nginx, count, path, who) {
  for (let i = 0; i < count; i++) await nginx.request(path, who);
}

const untilTraffic = (nginx, holds, query) => until(async () => {
  const figures = await traffic(nginx, query);
  return holds(figures) && figures;
}, 'the figures to be filed');

const requestsOf = (rows) => sum(rows.map((row) => row.requests));

function placeOf(nginx, text) {
  const lines = readFileSync(nginx.path('nginx.conf'), 'utf8').split('\n');
  return `${nginx.path('nginx.conf')}:${lines.findIndex((line) => line.includes(text)) + 1}`;
}

test('traffic is counted by class, agent, rule and code, and outlasts a reload', async (t) => {
  const nginx = await startNginx(t, site());
  await send(nginx, 5, '/', browser);
  await send(nginx, 2, '/', gptbot);
  await send(nginx, 4, '/closed', gptbot);
  await send(nginx, 3, '/once', curl);
  await send(nginx, 1, '/trial', curl);
  const rules = [
    { action: 'deny', rule: placeOf(nginx, 'location /closed'), requests: 4, refused: 4 },
    { action: 'hide', rule: placeOf(nginx, 'location /trial'), requests: 1, would_refuse: 1 },
  ];
  await nginx.reload();

  for (const [window, step, steps] of [['5m', 5, 60], ['1h', 60, 60], ['24h', 1800, 48]]) {
    const figures = await traffic(nginx, `window=${window}`);
    const end = Date.parse(figures.start) + 1000 * step * steps;

    assert.deepEqual([figures.scope, figures.step, figures.series.signed.length], ['machine', step, steps]);
    assert.ok(end > Date.now() - 60_000 && end <= Date.now() + 1000 * step);
    assert.deepEqual(figures.machines, [{ host: hostname().toLowerCase() }]);
    assert.deepEqual(totals(figures), { browser: 5, verified: 6, anonymous: 4, refused: 6, would_refuse: 1 });
    assert.deepEqual(figures.agents, [
      { class: 'verified', purpose: 'training', name: 'GPTBot', operator: 'OpenAI', requests: 6, refused: 4 },
      { class: 'anonymous', purpose: 'tool', name: 'curl', operator: 'curl', requests: 4, refused: 2, would_refuse: 1 },
    ]);
    assert.deepEqual(figures.rules, rules);
    assert.deepEqual(figures.refusals.map((row) => [row.code, row.requests]),
      [['denied', 4], ['rate_limited', 2], ['hidden', 1]]);
  }

  for (const query of ['window=1y', 'scope=world']) {
    assert.equal((await api(nginx, `GET traffic?${query}`)).json.code, 'invalid_request');
  }
});

test('the first step of a sign-in is no refusal, but a wrong token is', async (t) => {
  const nginx = await startNginx(t, site({ workers: 1 }));
  for (const who of [browser, curl]) await nginx.request('/guard/', who);
  await nginx.request('/guard/', { headers: { authorization: 'Bearer guess' } });

  assert.deepEqual((await traffic(nginx)).refusals, [{ code: 'admin_token_wrong', requests: 1, refused: 1 }]);
});

test('what was counted before there was a console is not shown as new', async (t) => {
  const nginx = await startNginx(t, site({ admin: '' }));
  await send(nginx, 3, '/', browser);
  await nginx.reload(site());
  await send(nginx, 1, '/', browser);

  assert.deepEqual(totals(await traffic(nginx)), { browser: 1 });
});

test('a flood of names fills no more than its rows, and spares the other figures', async (t) => {
  const names = Array.from({ length: 120 }, (_, i) => `Crawler${i}`);
  const http = `agent_memory 1m; ${names.map((name) => `agent_bot ${name} operator=X purpose=seo;`).join('\n')}`;
  const nginx = await startNginx(t, site({ http, workers: 1 }));
  await send(nginx, 9, '/closed', gptbot);
  await traffic(nginx);
  await Promise.all(names.map((name) => nginx.request('/', visitor(`${name}/1.0`, '198.51.100.3'))));

  const figures = await traffic(nginx);
  assert.deepEqual(totals(figures), { verified: 9, anonymous: 120, refused: 9 });
  assert.equal(figures.agents[0].name, 'GPTBot');
  assert.ok(figures.agents.length > 10 && figures.agents.length < 50);
});

test("the figures are the fleet's, and the machine's own while Redis is away", async (t) => {
  const redis = await startRedis(t);
  const [one, two] = await Promise.all([1, 2].map(() => startNginx(t, site(fleetOf(redis)))));
  await send(one, 2, '/closed', gptbot);
  await send(two, 3, '/closed', gptbot);

  const figures = await untilTraffic(one, (f) => requestsOf(f.agents) === 5 && totals(f).verified === 5);
  assert.equal(figures.scope, 'fleet');
  assert.deepEqual(totals(figures), { verified: 5, refused: 5 });
  assert.deepEqual(totals(await traffic(two, 'scope=machine')), { verified: 3, refused: 3 });
  assert.deepEqual((await status(one)).redis, { state: 'up', failures: 0 });

  const keys = await redis.keys('ag:t1:*');
  const names = new Set();
  for (const key of keys) {
    const [, window] = /^ag:t1:(5m|1h|24h):\d+[05]$/.exec(key);
    const ttl = await redis.command('TTL', key);
    assert.ok(ttl > 0 && ttl <= { '5m': 300, '1h': 3600, '24h': 86400 }[window]);
    for (const name of await redis.command('HKEYS', key)) names.add(name.replace(/\t\/.*nginx.conf:\d+$/, '\tPLACE'));
  }
  assert.deepEqual([...names].sort(), [
    'actions\t\tverified\tdeny\ton',
    'agents\trefused\tverified\ttraining\tGPTBot\tOpenAI',
    `machines\t\t${hostname().toLowerCase()}`,
    'refusals\trefused\tdenied',
    'rules\trefused\tdeny\tPLACE',
  ]);

  await redis.command('HSET', keys.find((key) => key.includes('1h')), '', '1', 'junk', 'x', 'refusals\trefused\t\xff', '-4');
  assert.deepEqual(totals(await traffic(one)), { verified: 5, refused: 5 });

  await two.reload(site(fleetOf(redis, { secrets: [newSecret()] })));
  two.log.allow(/secret mismatch/);
  await until(async () => (await status(two)).redis.state === 'secret_mismatch', 'the mismatch to show');

  await redis.kill();
  const own = await traffic(one);
  assert.deepEqual([own.scope, totals(own)], ['machine', { verified: 2, refused: 2 }]);
  await until(async () => (await status(one)).redis.state === 'down', 'the outage to show');
});

test("the fleet's figures work on Cluster", async (t) => {
  const nginx = await startNginx(t, site(fleetOf(await startCluster(t))));
  await untilTraffic(nginx, (figures) => figures.scope === 'fleet');
  await send(nginx, 2, '/', curl);

  await untilTraffic(nginx, (figures) => figures.scope === 'fleet' && totals(figures).anonymous === 2, 'window=5m');
});

test('the status tells of lists, the log and a missing realip', async (t) => {
  const vendor = await startVendor(t);
  vendor.serve('https://good.example/list', { body: addressList('192.0.2.0/24') });
  const nginx = await startNginx(t, site({
    files: { 'pinned.txt': '192.0.2.1\n' },
    http: `
      agent_fetch on ${vendor.fetchParams};
      agent_bot Lister operator=X purpose=seo ranges=https://good.example/list ranges=https://gone.example/list
                ranges=pinned.txt;`,
    server: 'agent_log agents.jsonl;',
  }));

  const health = await until(async () => {
    const now = await status(nginx);
    return now.lists[0].state === 'fresh' && now.lists[1].failures > 0 && now;
  }, 'the fetches to end');

  assert.deepEqual(health.lists.map(({ url, state, age, failures }) => [url, state, age >= 0, failures >= 0]), [
    ['https://good.example/list', 'fresh', true, true],
    ['https://gone.example/list', 'missing', false, true],
    [nginx.path('pinned.txt'), 'file', true, false],
  ]);
  assert.deepEqual([health.admin, health.redis, health.log, health.realip],
    ['alice', { state: 'none' }, { state: 'ok', lost_records: 0 }, { state: 'ok', requests: 0 }]);

  await nginx.request('/', { ...gptbot, from: '127.0.0.2' });
  assert.deepEqual((await status(nginx)).realip, { state: 'missing', requests: 1 });
});
