// The copies of address lists in the state directory.

import assert from 'node:assert/strict';
import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  addressList, identify, identifying, startNginx, startVendor, untilIdentified,
} from './lib/index.js';

const url = 'https://finder.example/list.json';
const bot = `agent_bot Crawler operator=Finder purpose=search ranges=${url};`;
const listed = 'verified address_listed';
const [inside, outside] = ['203.0.113.7', '198.51.100.7'];

async function start(t, prepare = () => {}) {
  const vendor = await startVendor(t);
  vendor.serve(url, { body: addressList(inside) });
  const barrier = vendor.hold(url);
  const fetching = { http: `agent_fetch on ${vendor.fetchParams}; ${bot}` };
  const nginx = await startNginx(t, { ...fetching, server: identifying });

  prepare(nginx);
  barrier.release();
  await untilIdentified(nginx, 'Crawler', inside, listed);
  return { nginx, vendor, fetching };
}

const copiesOf = (nginx) => readdirSync(nginx.path('state')).filter((name) => name.endsWith('.copy'))
  .map((name) => nginx.path(`state/${name}`));

async function assertListIsHeld(nginx) {
  assert.equal(await identify(nginx, 'Crawler', inside), listed);
  assert.equal(await identify(nginx, 'Crawler', outside), 'spoofed address_not_listed');
}

test('a list is in force from the first request after a restart, with its vendor away', async (t) => {
  const { nginx, vendor } = await start(t);
  vendor.serve(url, { hang: true });
  await nginx.restart();
  await assertListIsHeld(nginx);
});

test('a saved copy is used under "agent_fetch off"', async (t) => {
  const { nginx, vendor } = await start(t);
  await nginx.restart({ http: bot });
  await assertListIsHeld(nginx);
  assert.equal(vendor.hits(url), 1);
});

test('a list survives a change of agent_memory', async (t) => {
  const { nginx } = await start(t);
  await nginx.reload({ http: `agent_memory 1m; ${bot}` });
  await assertListIsHeld(nginx);
});

test('a bad list does not replace the saved copy', async (t) => {
  const { nginx, vendor } = await start(t);
  const saved = readFileSync(copiesOf(nginx)[0], 'utf8');

  vendor.serve(url, { body: { prefixes: [] } });
  await nginx.restart();
  await nginx.log.waitFor(/cannot fetch/);
  assert.deepEqual(copiesOf(nginx).map((path) => readFileSync(path, 'utf8')), [saved]);
});

test('a damaged copy is named, ignored, and replaced by the next fetch', async (t) => {
  const { nginx, fetching } = await start(t);
  const [path] = copiesOf(nginx);
  const saved = readFileSync(path, 'utf8');

  for (const [damaged, cause] of [
    ['', /is not a saved copy/],
    [saved.slice(0, -3), /is cut short or damaged/],
    [saved.replace('version=1', 'version=9'), /unknown format version/],
    [saved.replace('finder.example', 'rivals.example'), /copy of another URL/],
    [saved.replace(inside, '203.0.113.x'), /203\.0\.113\.x/],
  ]) {
    await nginx.stop();
    writeFileSync(path, damaged);
    const mark = nginx.log.mark();
    await nginx.start({ http: bot });

    assert.match(await nginx.log.waitFor(/\[error\].*ignoring the saved copy/, mark), cause);
    assert.equal(await identify(nginx, 'Crawler', inside), 'anonymous list_unavailable');
  }

  await nginx.restart(fetching);
  await untilIdentified(nginx, 'Crawler', inside, listed);
  await nginx.restart({ http: bot });
  await assertListIsHeld(nginx);
});

test('a list that cannot be saved is still used, and the log says why', async (t) => {
  const { nginx } = await start(t, (started) => chmodSync(started.path('state'), 0o500));
  await assertListIsHeld(nginx);
  await nginx.log.waitFor(/\[error\].*cannot save "https:\/\/finder\.example\/list\.json".*Permission denied/);
  assert.deepEqual(copiesOf(nginx), []);
});
