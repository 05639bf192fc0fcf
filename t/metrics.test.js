// What agent_metrics serves.

import assert from 'node:assert/strict';
import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { everyone } from './lib/cast.js';
import {
  addressList, adminFiles, adminLocation, fleetOf, now, root, startNginx, startOrigin, startRedis, tempDir, thisFile, until,
  userAgents, visitor, writeFiles,
} from './lib/index.js';
import { at, siteOf, startMachine, zone } from './lib/limited-site.js';
import { counts, metricsLocation, scrape } from './lib/prometheus.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;

const options = {
  zones: zone('tight', '$arg_k', 2) + zone('roomy', '$arg_k', 100),
  files: { 'html/page': 'page' },
  server: `
    agent_rule deny class=spoofed;
    agent_rule hide purpose=training;
    agent_exempt bot=Renter;
    agent_limit tight;
    agent_limit roomy;
    ${metricsLocation}
    location /       { ${pass} }
    location /page   { }
    location /dry    { agent_guard dry_run; ${pass} }
    location /winding { auth_request /auth; mirror /copy; try_files /none /page?$args; }`,
};

test('it answers reads with Prometheus text that no cache keeps', async (t) => {
  const nginx = await startMachine(t, null, options);
  const { status, headers } = await nginx.request('/metrics');
  assert.deepEqual([status, headers['content-type'], headers['cache-control']],
    [200, 'text/plain; version=0.0.4', 'no-store']);
  assert.equal((await scrape(nginx)).get('agent_guard_requests_total{class="signed",action="deny",mode="on"}'), 0);

  assert.equal((await nginx.request('/metrics', { method: 'HEAD' })).status, 200);
  assert.equal((await nginx.request('/metrics', { body: 'x' })).status, 405);
});

test("nginx's access checks guard it, and it is empty where nothing is guarded", async (t) => {
  const nginx = await startNginx(t, { server: 'location / { agent_metrics; allow 127.0.0.2; deny all; }' });
  assert.equal((await nginx.request('/')).status, 403);
  const { status, text } = await nginx.request('/', { from: '127.0.0.2' });
  assert.deepEqual([status, text], [200, '']);
});

test('requests are counted by class, action, mode and reason', async (t) => {
  const nginx = await startMachine(t, null, options);
  for (const who of everyone) await nginx.ask(who, '/');
  await nginx.ask('impostor', '/dry');
  await nginx.expect(['person', '/winding', 200]);

  const series = await scrape(nginx);
  assert.deepEqual(counts(series, 'requests_total'), {
    'browser allow on': 2,
    'anonymous allow on': 3,
    'verified allow on': 1,
    'verified hide on': 1,
    'spoofed deny on': 1,
    'spoofed deny dry_run': 1,
    'signed allow on': 1,
    'signed exempt on': 1,
  });
  assert.deepEqual(counts(series, 'reasons_total'), {
    no_sign_of_automation: 2,
    no_proof_published: 2,
    user_agent_missing: 1,
    address_listed: 2,
    address_not_listed: 2,
    signature_valid: 2,
  });
});

for (const [store, decisions] of [['shared memory', { machine: 11 }], ['Redis', { redis: 8, machine: 3 }]]) {
  test(`limits are counted by zone and result, in ${store}`, async (t) => {
    const nginx = await startMachine(t, store === 'Redis' ? fleetOf(await startRedis(t)) : null, options);
    await siteOf([nginx]).statuses(4, 'curl', '/winding?k=a');
    await siteOf([nginx]).statuses(3, 'curl', '/dry?k=b');

    const series = await scrape(nginx);
    assert.deepEqual(counts(series, 'limit_requests_total'), {
      'tight passed on': 2,
      'tight limited on': 2,
      'roomy passed on': 2,
      'tight passed dry_run': 2,
      'tight limited dry_run': 1,
      'roomy passed dry_run': 2,
    });
    assert.deepEqual(counts(series, 'limit_decisions_total'), decisions);
  });
}

test('counts are exact across workers, reloads and crashes', async (t) => {
  const nginx = await startMachine(t, null, { ...options, workers: 10 });
  const visit = () => Promise.all(Array.from({ length: 100 }, () => nginx.ask('person', '/page?k=a')));

  await visit();
  await nginx.reload({ files: { 'zones.conf': zone('new', 'ip', 1) + options.zones } });
  await visit();
  await nginx.killWorker();
  await visit();

  const series = await scrape(nginx);
  assert.deepEqual(counts(series, 'requests_total'), { 'browser allow on': 300 });
  assert.deepEqual(counts(series, 'limit_requests_total'),
    { 'tight passed on': 2, 'tight limited on': 298, 'roomy passed on': 2 });
});

test('no client adds a series', async (t) => {
  const nginx = await startMachine(t, null, options);
  const before = [...(await scrape(nginx)).keys()];

  for (let i = 0; i < 30; i++) {
    const { headers } = visitor(`Bot${i}/1.0 (+https://bot${i}.example)`, `192.0.2.${i}`);
    await nginx.request(`/${i}?k=${i}`,
      { host: `${i}.example`, headers: { ...headers, 'signature-agent': `"https://signer${i}.example"` } });
  }
  assert.deepEqual([...(await scrape(nginx)).keys()], before);
});

test('each list has its age, whatever its name, or -1', async (t) => {
  const dir = tempDir('lists');
  const name = 'a"b\\c.json';
  writeFiles(dir, { [name]: addressList('192.0.2.0/24') });
  utimesSync(join(dir, name), now() - 86400, now() - 86400);

  const bot = (id, ranges) => `agent_bot ${id} operator=Example purpose=search 'ranges=${ranges}';`;
  const nginx = await startNginx(t, {
    http: `agent_guard on; ${bot('Pinned', join(dir, name))} ${bot('Twin', join(dir, name))}
      ${bot('Unfetched', 'https://lists.example/a.json')} ${bot('Same', 'https://lists.example/a.json')}`,
    server: metricsLocation,
  });

  const { 'https://lists.example/a.json': never, ...pinned } = counts(await scrape(nginx), 'list_age_seconds');
  const [[source, age], ...others] = Object.entries(pinned);
  assert.deepEqual([never, source, others], [-1, join(dir, 'a\\"b\\\\c.json'), []]);
  assert.ok(age >= 86400 && age < 86700, `${age}`);
});

test('the whole catalog gives well-formed text, and the manual has every name', async (t) => {
  const { http, files } = fleetOf(await startRedis(t));
  const nginx = await startNginx(t, {
    files: { ...files, ...adminFiles },
    http: `${http} include agent-guard/agents.conf; agent_guard on; agent_idempotency on; agent_log agents.jsonl;
      agent_notify ${(await startOrigin(t)).url}/hook; ${options.zones}`,
    server: `${metricsLocation} ${adminLocation}
      agent_session $cookie_sid;
      agent_rule approve class=signed;
      agent_rule sandbox=@copy class=unlisted;
      agent_rule challenge class=browser;
      location @copy { return 204; }`,
  });
  await scrape(nginx);
  const served = (await nginx.request('/metrics')).text.match(/(?<=^# TYPE )\w+/gm);
  const documented = readFileSync(join(root, 'docs/metrics.md'), 'utf8').match(/(?<=^\| `)agent_guard_\w+(?=`)/gm);
  assert.deepEqual(served.sort(), documented.sort());
});

test('a proxy that realip does not know is counted, and logged once', async (t) => {
  const nginx = await startMachine(t, null, { ...options, workers: 1 });
  const missing = async () => (await scrape(nginx)).get('agent_guard_realip_missing_total');

  await nginx.ask('person', '/');
  await nginx.request('/', { ...visitor(userAgents.browser), from: '127.0.0.2' });
  assert.equal(await missing(), 0);

  for (const who of ['person', 'googlebot', 'curl']) await nginx.ask(who, '/', { ...at('192.0.2.1'), from: '127.0.0.2' });
  assert.equal(await missing(), 3);
  assert.equal(nginx.log.lines(/\[error\].*realip has not resolved.*set_real_ip_from/).length, 1);
});

test("Redis's health shows", async (t) => {
  const redis = await startRedis(t);
  const nginx = await startMachine(t, fleetOf(redis), { ...options, workers: 1 });
  const gauge = async (name) => (await scrape(nginx)).get(`agent_guard_${name}`);

  await until(async () => await gauge('redis_up') === 1, 'Redis to be up');
  assert.deepEqual([await gauge('redis_failures_total'), await gauge('secret_mismatch')], [0, 0]);

  await redis.command('CONFIG', 'SET', 'maxmemory', '1');
  await nginx.ask('curl', '/?k=a');
  assert.ok(await gauge('redis_failures_total') >= 1);

  await redis.kill();
  await until(async () => await gauge('redis_up') === 0, 'Redis to be down');
});
