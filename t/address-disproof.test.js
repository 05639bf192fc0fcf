// When an address may speak against a name, and what a search engine gets when it may not.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  addressList, identify, identifying, now, reverseName, startDns, startNginx, startVendor, thisFile,
  untilIdentified, visitor,
} from './lib/index.js';

const hour = 3600;
const week = 7 * 24 * hour;
const inside = '203.0.113.7';
const outside = '198.51.100.7';
const unanswered = '198.51.100.8';
const list = addressList('203.0.113.0/24');

const dns = await startDns(thisFile);
dns.set(reverseName(unanswered), 'SERVFAIL');

const nginx = await startNginx(thisFile, {
  files: { 'list.json': list },
  http: `
    agent_bot Listed operator=Finder purpose=search ranges=list.json;
    agent_bot Both operator=Finder purpose=search ranges=list.json rdns=finder.example;
    agent_bot Named operator=Finder purpose=search rdns=finder.example;
    agent_bot Partial operator=Finder purpose=search ranges=list.json disprove=off;
    agent_bot Unfetched operator=Finder purpose=search ranges=https://finder.example/list.json;
    agent_bot Half operator=Finder purpose=search ranges=list.json ranges=https://finder.example/list.json;
    agent_bot Bare operator=Finder purpose=search;
    agent_bot Trainer operator=Lab purpose=training ranges=https://lab.example/list.json;
    agent_bot Inhouse operator=Shop purpose=monitor cidr=10.1.0.0/16;
    server { include listen.conf; server_name no-resolver.example; ${identifying} }`,
  server: `
    resolver ${dns.address};
    ${identifying}
    location /proven { agent_rule deny class=!verified,signed; return 204; }
    location /hidden { agent_rule hide class=anonymous; return 204; }
    location /no-bots { agent_rule deny class=automated; return 204; }`,
});

for (const [bot, address, finding] of [
  ['Listed', '203.0.112.255', 'spoofed address_not_listed'],
  ['Listed', '203.0.113.0', 'verified address_listed'],
  ['Listed', '203.0.113.255', 'verified address_listed'],
  ['Listed', '203.0.114.0', 'spoofed address_not_listed'],
  ['Both', outside, 'spoofed address_not_listed'],
  ['Both', unanswered, 'anonymous rdns_failed'],
  ['Named', outside, 'spoofed rdns_mismatch'],
  ['Partial', inside, 'verified address_listed'],
  ['Partial', outside, 'anonymous list_partial'],
  ['Unfetched', outside, 'anonymous list_unavailable'],
  ['Half', inside, 'verified address_listed'],
  ['Half', outside, 'anonymous list_unavailable'],
  ['Inhouse', '10.1.2.3', 'verified address_listed'],
]) {
  test(`${bot} from ${address} is ${finding}`, async () => {
    assert.equal(await identify(nginx, `${bot}/1.0`, address), finding);
  });
}

test('a private address disproves nothing', async () => {
  for (const address of [
    undefined, '127.8.0.1', '10.0.0.1', '172.16.0.1', '172.31.255.255', '192.168.0.1', '100.64.0.1',
    '100.127.255.255', '169.254.7.7', '::1', 'fe80::1', 'fc00::1', 'fd12::1', '::ffff:10.0.0.1',
  ]) {
    for (const bot of ['Listed', 'Both', 'Named']) {
      assert.equal(await identify(nginx, bot, address), 'anonymous address_private', `${bot} from ${address}`);
    }
  }
});

test('the neighbours of the private blocks do disprove', async () => {
  for (const address of ['172.15.255.255', '172.32.0.0', '100.63.255.255', '100.128.0.0', '192.169.0.0']) {
    assert.equal(await identify(nginx, 'Listed', address), 'spoofed address_not_listed', address);
  }
});

test('without a resolver a list disproves by itself, and reverse DNS does not', async () => {
  const reason = async (bot) =>
    (await nginx.request(visitor(bot, outside), { host: 'no-resolver.example' })).headers['x-agent-reason'];
  assert.equal(await reason('Both'), 'address_not_listed');
  assert.equal(await reason('Named'), 'resolver_missing');
});

for (const [who, bot, address, path, status] of [
  ['a proven search bot', 'Listed', inside, '/proven', 204],
  ['a search bot whose list is missing', 'Unfetched', outside, '/proven', 503],
  ['a search bot whose reverse DNS fails', 'Both', unanswered, '/proven', 503],
  ['a search bot from a private address', 'Listed', '10.0.0.1', '/proven', 503],
  ['a search bot behind an unresolved proxy', 'Listed', 'unknown', '/proven', 503],
  ['an unchecked search bot under "hide"', 'Unfetched', outside, '/hidden', 503],
  ['an unchecked search bot that no rule refuses', 'Unfetched', outside, '/', 204],
  ['an unchecked search bot that proof would not help', 'Unfetched', outside, '/no-bots', 403],
  ['a disproved search bot', 'Listed', outside, '/proven', 403],
  ['a search bot with no means of proof', 'Bare', outside, '/proven', 403],
  ['an unchecked bot of another purpose', 'Trainer', outside, '/proven', 403],
]) {
  test(`${who} gets ${status}`, async () => {
    assert.equal((await nginx.request(path, visitor(bot, address))).status, status);
  });
}

test('the 503 says why, and when to come back', async () => {
  const { json, headers } = await nginx.request('/proven', visitor('Unfetched', outside));
  assert.deepEqual([json.code, headers['retry-after'], headers['cache-control']],
    ['identity_unchecked', '300', 'no-store']);
});

test('a pinned file disproves for 7 days after it was written, and proves for ever', async (t) => {
  const dated = await startNginx(t);
  const path = dated.path('dated.json');
  const reloadAged = (age) => {
    writeFileSync(path, JSON.stringify(list));
    utimesSync(path, now() - age, now() - age);
    return dated.reload({
      http: 'agent_bot Listed operator=Finder purpose=search ranges=dated.json;',
      server: identifying,
    });
  };

  await reloadAged(week - hour);
  assert.equal(await identify(dated, 'Listed', outside), 'spoofed address_not_listed');
  assert.deepEqual(dated.log.lines(/\[warn\]/), []);

  await reloadAged(week + hour);
  assert.equal(await identify(dated, 'Listed', outside), 'anonymous list_stale');
  assert.equal(await identify(dated, 'Listed', inside), 'verified address_listed');
  assert.equal(dated.log.lines(/\[warn\].*dated\.json" is over 7 days old/).length, 1);
});

test('a saved copy disproves for 7 days after it was fetched, and again once it is confirmed', async (t) => {
  const url = 'https://finder.example/list.json';
  const vendor = await startVendor(t);
  vendor.serve(url, { body: list });
  const dated = await startNginx(t, {
    http: `
      agent_fetch on ${vendor.fetchParams};
      agent_bot Listed operator=Finder purpose=search ranges=${url};`,
    server: identifying,
  });
  await untilIdentified(dated, 'Listed', inside, 'verified address_listed');
  vendor.serve(url, { status: 500 });

  const restartAged = async (age) => {
    await dated.stop();
    const path = dated.path(`state/${readdirSync(dated.path('state')).find((name) => name.endsWith('.copy'))}`);
    writeFileSync(path, readFileSync(path, 'utf8').replace(/confirmed=\d+/, `confirmed=${now() - age}`));
    await dated.start();
  };

  await restartAged(week - hour);
  assert.equal(await identify(dated, 'Listed', outside), 'spoofed address_not_listed');

  await restartAged(week + hour);
  assert.equal(await identify(dated, 'Listed', outside), 'anonymous list_stale');
  assert.equal(await identify(dated, 'Listed', inside), 'verified address_listed');

  vendor.serve(url, { body: list });
  await untilIdentified(dated, 'Listed', outside, 'spoofed address_not_listed');
});
