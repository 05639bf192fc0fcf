// Real user agents, real address lists and a real access log, through nginx.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  dataPath, identify, identifying, needsData, startNginx, startVendor, untilIdentified, userAgents,
} from './lib/index.js';

const googleLists = 'https://developers.google.com/static/crawling/ipranges';

const linesOf = (name) => readFileSync(dataPath(name), 'latin1').split('\n').filter(Boolean);

const server = `
  ${identifying}
  keepalive_requests 100000;
  location /who { return 200 "found: $agent_class $agent_reason\\n"; }`;

const startCatalog = (t, fetch = 'off') =>
  startNginx(t, { http: `agent_fetch ${fetch}; include agent-guard/agents.conf;`, server });

/** Gives each visit its "finding", from one connection. */
async function replay(nginx, visits) {
  const heads = visits.map(({ userAgent, address = '198.51.100.7' }) =>
    `GET /who HTTP/1.1\r\nHost: shop.example\r\nX-Forwarded-For: ${address}\r\n${
      userAgent === undefined ? '' : `User-Agent: ${userAgent}\r\n`}`);
  const { text } = await nginx.raw(`${heads.join('\r\n')}Connection: close\r\n\r\n`);
  const findings = text.match(/(?<=^found: ).*/gm);
  assert.equal(findings.length, visits.length);
  return visits.map((visit, i) => ({ ...visit, finding: findings[i] }));
}

function tally(visits) {
  const counts = {};
  for (const { finding } of visits) counts[finding] = (counts[finding] ?? 0) + 1;
  return counts;
}

async function shareAutomated(t, strings) {
  const visits = await replay(await startCatalog(t), strings.map((userAgent) => ({ userAgent })));
  const automated = visits.filter(({ finding }) => !finding.startsWith('browser')).length;
  t.diagnostic(`${automated} of ${visits.length} are taken as automated`);
  return automated / visits.length;
}

test('97% of bots are taken as automated', needsData, async (t) => {
  assert.ok(await shareAutomated(t, linesOf('user-agents/bots.txt')) >= 0.97);
});

// Proxies, viewers, libraries, crawlers and checkers among the browsers; model-labelled.
const programs = new RegExp([
  'CloudFront', 'googleweblight', 'docs\\.google\\.com/viewer', 'OSSProxy', 'redirection service',
  'MozacFetch', '^ColdFusion', 'Synapse\\)', 'WinInet Component',
  'Miniature\\.io', 'Powermarks', 'companies_crawl', '^fliptop', '^oo2-agent',
].join('|'));

test('at most 0.3% of browsers are taken as automated', needsData, async (t) => {
  const all = linesOf('user-agents/browsers.txt');
  const browsers = all.filter((userAgent) => !programs.test(userAgent));
  assert.equal(all.length - browsers.length, 15);
  assert.ok(await shareAutomated(t, browsers) <= 0.003);
});

test("the Googlebots of a real log are told apart by Google's real list", needsData, async (t) => {
  const vendor = await startVendor(t);
  vendor.serve(`${googleLists}/common-crawlers.json`, { body: readFileSync(dataPath('address-lists/google-common-crawlers.json')) });
  const nginx = await startCatalog(t, `on ${vendor.fetchParams}`);
  await untilIdentified(nginx, userAgents.googlebot, '66.249.66.1', 'verified address_listed');

  const visits = await replay(nginx, linesOf('access-log/access.log').map((line) => {
    const userAgent = line.split('"')[5];
    return { address: line.split(' ')[0], userAgent: userAgent === '-' ? undefined : userAgent };
  }));
  t.diagnostic(JSON.stringify(tally(visits)));

  assert.equal(visits.length, 10000);
  assert.deepEqual(tally(visits.filter(({ userAgent }) => userAgent?.includes('Googlebot'))),
    { 'verified address_listed': 539, 'spoofed address_not_listed': 4 });
});

for (const file of [
  'anthropic-bots.json', 'bing-ipv4.txt', 'google-common-crawlers.json', 'google-special-crawlers.json',
  'google-user-triggered-agents.json', 'google-user-triggered-fetchers.json', 'openai-gptbot.json',
]) {
  test(`every prefix of ${file} proves its bot`, needsData, async (t) => {
    const content = readFileSync(dataPath(`address-lists/${file}`), 'utf8');
    const nginx = await startNginx(t, {
      files: { [file]: content },
      http: `agent_bot Crawler operator=Finder purpose=search ranges=${file};`,
      server,
    });
    const visits = content.match(/[\da-f.:]+(?=\/\d+)/g).map((address) => ({ userAgent: 'Crawler', address }));

    assert.deepEqual(tally(await replay(nginx, visits)), { 'verified address_listed': visits.length });
    assert.equal(await identify(nginx, 'Crawler', '198.51.100.7'), 'spoofed address_not_listed');
  });
}
