// Clients that name no bot, at the addresses of an AI operator's crawler.

import assert from 'node:assert/strict';
import { utimesSync } from 'node:fs';
import { test } from 'node:test';
import {
  addressList, identify, identifying, startNginx, startVendor, tempDir, thisFile, untilIdentified, userAgents,
  variablesOf, visitor, writeFiles,
} from './lib/index.js';

const { browser } = userAgents;

const old = tempDir();
writeFiles(old, { 'list.txt': '192.0.2.80/28\n' });
utimesSync(`${old}/list.txt`, 1e9, 1e9);

const nginx = await startNginx(thisFile, {
  http: `
    agent_bot Trainer operator=Lab purpose=training cidr=192.0.2.0/28 cidr=2001:db8:1::/48;
    agent_bot Indexer operator=Lab purpose=ai_search cidr=192.0.2.16/28 cidr=192.0.2.8/29;
    agent_bot Helper operator=Desk purpose=assistant cidr=192.0.2.32/28 cidr=192.0.2.24/29;
    agent_bot Answers operator=Finder purpose=ai_search cidr=192.0.2.48/28;
    agent_bot Crawler operator=Finder purpose=search cidr=192.0.2.48/28 cidr=198.51.100.0/24;
    agent_bot Unsure operator=Lab purpose=training cidr=192.0.2.64/28 disprove=off;
    agent_bot Former operator=Lab purpose=training ranges=${old}/list.txt;
    agent_bot curl operator=curl purpose=tool;
    agent_bot Script operator=Shop purpose=tool cidr=192.0.2.2;
    agent_bot Reader operator=News purpose=feed;
    agent_bot Pinger operator=Watch purpose=monitor cidr=192.0.2.96/28;`,
  server: `${identifying} location /no-training { agent_rule deny purpose=training; return 204; }`,
});

const crawler = { class: 'anonymous', reason: 'crawler_address', signature: 'none' };
const person = { class: 'browser', reason: 'no_sign_of_automation', signature: 'none' };

for (const [whose, address, expected] of [
  ['a training crawler', '192.0.2.1', { ...crawler, name: 'Trainer', operator: 'Lab', purpose: 'training' }],
  ['it, over IPv6', '2001:db8:1::9', { ...crawler, name: 'Trainer', operator: 'Lab', purpose: 'training' }],
  ['an assistant', '192.0.2.33', { ...crawler, name: 'Helper', operator: 'Desk', purpose: 'assistant' }],
  ['two bots of one operator', '192.0.2.9', { ...crawler, operator: 'Lab' }],
  ['the bots of two operators', '192.0.2.25', crawler],
  ['an AI bot and a search engine', '192.0.2.49', person],
  ['a search engine', '198.51.100.1', person],
  ['a monitor', '192.0.2.97', person],
  ['a bot with disprove=off', '192.0.2.65', person],
  ['a list that is over 7 days old', '192.0.2.81', person],
  ["a crawler's neighbour", '192.0.2.200', person],
  ["a crawler's IPv6 neighbour", '2001:db8:2::9', person],
]) {
  test(`a browser from the address of ${whose} is ${expected.class}`, async () => {
    assert.deepEqual(variablesOf(await nginx.request(visitor(browser, address))), expected);
  });
}

test('a rule against its purpose stops the crawler in disguise', async () => {
  assert.equal((await nginx.request('/no-training', visitor(browser, '192.0.2.1'))).status, 403);
  assert.equal((await nginx.request('/no-training', visitor(browser, '192.0.2.200'))).status, 204);
});

test('no user agent, a tool and unnamed automation are no disguise either', async () => {
  for (const userAgent of [undefined, '', userAgents.curl, 'SomeCrawler/1.0']) {
    assert.deepEqual(variablesOf(await nginx.request(visitor(userAgent, '192.0.2.1'))),
      { ...crawler, name: 'Trainer', operator: 'Lab', purpose: 'training' }, userAgent);
    assert.equal((await nginx.request('/no-training', visitor(userAgent, '192.0.2.200'))).status, 204);
  }
});

test("another bot keeps its name at a crawler's address", async () => {
  assert.equal(await identify(nginx, 'Reader', '192.0.2.1'), 'anonymous no_proof_published');
  assert.equal(await identify(nginx, 'Script', '192.0.2.1'), 'spoofed address_not_listed');
});

test('the addresses follow a list as it changes', async (t) => {
  const url = 'https://lab.example/list.json';
  const vendor = await startVendor(t);
  vendor.serve(url, { body: addressList('192.0.2.0/24') });
  const fetching = await startNginx(t, {
    http: `
      agent_fetch on ${vendor.fetchParams} refresh=1s;
      agent_bot Trainer operator=Lab purpose=training ranges=${url};`,
    server: identifying,
  });
  await untilIdentified(fetching, browser, '192.0.2.1', 'anonymous crawler_address');

  vendor.serve(url, { body: addressList('203.0.113.0/24') });
  await untilIdentified(fetching, browser, '203.0.113.1', 'anonymous crawler_address');
  assert.equal(await identify(fetching, browser, '192.0.2.1'), 'browser no_sign_of_automation');
});
