// When address lists are fetched, and by whom.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  addressList, checkConfig, identify, identifying, startNginx, startVendor, until, untilIdentified, userAgents,
} from './lib/index.js';

const url = 'https://finder.example/list.json';
const listed = 'verified address_listed';
const notListed = 'spoofed address_not_listed';
const unavailable = 'anonymous list_unavailable';
const [first, second] = ['203.0.113.7', '198.51.100.7'];

const bot = (name, ranges = url) => `agent_bot ${name} operator=Finder purpose=search ranges=${ranges};`;

async function startServing(t, response = { body: addressList(first) }) {
  const vendor = await startVendor(t);
  vendor.serve(url, response);
  return vendor;
}

const startFetching = (t, vendor, { params = '', bots = bot('Crawler'), ...options } = {}) => startNginx(t, {
  http: `agent_fetch on ${vendor.fetchParams} ${params}; ${bots}`,
  server: `${identifying} location /pid { return 200 "$pid $agent_reason"; }`,
  ...options,
});

test('one fetch serves every worker, and every bot that has the list', async (t) => {
  const vendor = await startServing(t);
  const nginx = await startFetching(t, vendor, { workers: 4, bots: bot('Crawler') + bot('Images') });
  await untilIdentified(nginx, 'Crawler', first, listed);

  const answers = new Set();
  await until(async () => {
    const { text } = await nginx.request('/pid', { headers: { 'user-agent': 'Images', 'x-forwarded-for': first } });
    return answers.add(text).size === 4;
  }, 'an answer from each worker');

  assert.deepEqual(answers, new Set(nginx.workers.map((pid) => `${pid} address_listed`)));
  assert.equal(vendor.requests.length, 1);
  assert.match(vendor.last.headers['user-agent'], /^AgentGuard\/\d/);
});

test('"nginx -t" and "agent_fetch off" fetch nothing', async (t) => {
  const vendor = await startServing(t);
  const nginx = await startNginx(t, {
    http: `agent_fetch off ${vendor.fetchParams}; ${bot('Crawler')}`,
    server: identifying,
  });
  assert.equal(await identify(nginx, 'Crawler', first), unavailable);
  await nginx.stop();

  const { status } = await checkConfig({ http: `agent_fetch on ${vendor.fetchParams}; ${bot('Crawler')}`, server: identifying });
  assert.equal(status, 0);
  assert.deepEqual(vendor.tunnels, []);
});

test('a list is refreshed, also after a reload, and may shrink', async (t) => {
  const vendor = await startServing(t, { body: addressList(first, second) });
  const nginx = await startFetching(t, vendor, { params: 'refresh=1s' });
  await untilIdentified(nginx, 'Crawler', second, listed);

  vendor.serve(url, { body: addressList(first) });
  await untilIdentified(nginx, 'Crawler', second, notListed);

  await nginx.reload();
  vendor.serve(url, { body: addressList(second) });
  await untilIdentified(nginx, 'Crawler', second, listed);
  assert.equal(await identify(nginx, 'Crawler', first), notListed);
});

test('a reload keeps the lists that are held, and fetches only new ones', async (t) => {
  const added = 'https://finder.example/images.json';
  const vendor = await startServing(t);
  vendor.serve(added, { body: addressList(second) });
  const nginx = await startFetching(t, vendor);
  await untilIdentified(nginx, 'Crawler', first, listed);

  await nginx.reload({ http: `agent_fetch on ${vendor.fetchParams}; ${bot('Crawler')} ${bot('Images', added)}` });
  assert.equal(await identify(nginx, 'Crawler', first), listed);
  await untilIdentified(nginx, 'Images', second, listed);
  assert.deepEqual([vendor.hits(url), vendor.hits(added)], [1, 1]);
});

test('a failed fetch is logged, and tried again long before the next refresh', async (t) => {
  const vendor = await startServing(t, { status: 503 });
  const nginx = await startFetching(t, vendor);
  await nginx.log.waitFor(/\[error\].*cannot fetch "https:\/\/finder\.example\/list\.json".*status 503/);
  assert.equal(await identify(nginx, 'Crawler', second), unavailable);

  vendor.serve(url, { body: addressList(first) });
  await untilIdentified(nginx, 'Crawler', first, listed);
});

const killWorkers = async (nginx) => {
  for (const pid of nginx.workers) await nginx.killWorker(pid);
};

test('lists, and their refreshing, outlast the workers', async (t) => {
  const vendor = await startServing(t);
  const nginx = await startFetching(t, vendor, { params: 'refresh=1s' });
  await untilIdentified(nginx, 'Crawler', first, listed);

  await killWorkers(nginx);
  assert.equal(await identify(nginx, 'Crawler', first), listed);

  vendor.serve(url, { body: addressList(second) });
  await untilIdentified(nginx, 'Crawler', second, listed);
});

for (const [what, interrupt] of [['a reload', (nginx) => nginx.reload()], ["its worker's death", killWorkers]]) {
  test(`a fetch that ${what} cuts short is made again`, async (t) => {
    const vendor = await startServing(t, { hang: true });
    const nginx = await startFetching(t, vendor);
    await until(() => vendor.hits(url) === 1, 'the first fetch');

    vendor.serve(url, { body: addressList(first) });
    await interrupt(nginx);
    await untilIdentified(nginx, 'Crawler', first, listed);
  });
}

test('a vendor that hangs holds up no request, no other list and no quit', async (t) => {
  const other = 'https://rival.example/list.json';
  const vendor = await startServing(t, { hang: true });
  vendor.serve(other, { body: addressList(second) });
  const nginx = await startFetching(t, vendor, { bots: bot('Crawler') + bot('Rival', other) });
  await until(() => vendor.hits(url) === 1, 'the fetch');

  assert.equal(await identify(nginx, 'Crawler', first), unavailable);
  assert.equal(await identify(nginx, userAgents.browser, first), 'browser no_sign_of_automation');
  await untilIdentified(nginx, 'Rival', second, listed);

  // Had anything waited for the fetch to time out, that would be logged.
  await nginx.stop();
  assert.deepEqual(nginx.log.lines(/cannot fetch/), []);
});

test('the list of a replaced entry is not fetched', async (t) => {
  const vendor = await startServing(t);
  const nginx = await startFetching(t, vendor, { bots: bot('Crawler', 'https://old.example/list.json') + bot('Crawler') });
  await untilIdentified(nginx, 'Crawler', first, listed);
  await nginx.stop();
  assert.deepEqual(vendor.tunnels, ['finder.example:443']);
});

test('a list that agent_memory cannot hold is named, and leaves the last one in force', async (t) => {
  const vendor = await startServing(t);
  const nginx = await startFetching(t, vendor, { params: 'refresh=1s', bots: `agent_memory 256k; ${bot('Crawler')}` });
  await untilIdentified(nginx, 'Crawler', first, listed);

  vendor.serve(url, { body: Array.from({ length: 20000 }, (_, i) => `2001:db8:${i.toString(16)}::1`) });
  await nginx.log.waitFor(/\[error\].*list\.json.*raise "agent_memory"/);
  assert.equal(await identify(nginx, 'Crawler', first), listed);

  await nginx.reload({ http: `agent_fetch on ${vendor.fetchParams}; agent_memory 8m; ${bot('Crawler')}` });
  await untilIdentified(nginx, 'Crawler', '2001:db8:4e1f::1', listed);
});
