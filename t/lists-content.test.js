// What vendors serve, and what operators pin: the forms that are read, and those that are refused.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  addressList, checkConfig, identify, identifying, startNginx, startVendor, thisFile, untilIdentified,
} from './lib/index.js';

const listed = 'verified address_listed';
const notListed = 'spoofed address_not_listed';
const [inside, outside] = ['203.0.113.7', '198.51.100.7'];
const good = addressList('203.0.113.0/24');
const wrong = addressList('198.51.100.0/24');
const site = 'https://finder.example';

const readable = [
  ['JSON with unknown keys', { body: { creationTime: '1999', note: [1], prefixes: [{ ipv4Prefix: inside, zone: 'a' }] } }],
  ['a JSON array', { body: ['2001:db8::/32', inside] }],
  ['text', { body: `\ufeff# crawlers\r\n\r\n2001:db8::/32\r\n${inside} # one\r\n` }],
  ['prefixes that overlap', { body: addressList('203.0.113.0/30', '203.0.113.0/24', '203.0.113.2/31') }],
  ['a zero-width space in a prefix', { body: addressList('203.0.\u200b113.0/24\u200b') }],
  ['JSON inside a page', { body: `<html><pre>${JSON.stringify(good).replaceAll('"', '&quot;')}</pre></html>` }],
  ['gzip', { body: good, gzip: true }],
  ['a redirect to another host', { status: 301, redirect: 'https://cdn.example/list.json' }],
  ['one member of an object', { body: { web: [outside], hooks: [inside] } }, '#hooks'],
];

const huge = `${outside}\n`.repeat(700000);

const refused = [
  ['broken JSON', { body: JSON.stringify(wrong).slice(0, -2) }, 'list_malformed', /JSON/],
  ['one bad entry', { body: addressList(outside, '203.0.113.0/33') }, 'list_malformed', /entry 2/],
  ['an empty body', { body: '' }, 'list_malformed', /no addresses/],
  ['an empty list', { body: { prefixes: [] } }, 'list_malformed', /no addresses/],
  ['the whole Internet', { body: addressList('0.0.0.0/0') }, 'list_malformed', /too wide/],
  ['an error page with status 200', { body: '<html>Just a moment</html>' }, 'list_malformed', /HTML page/],
  ['a missing member', { body: { web: [outside] } }, 'list_malformed', /no array "prefixes"/],
  ['over 8 MB', { body: huge }, 'list_malformed', /larger than/],
  ['over 8 MB once unpacked', { body: huge, gzip: true }, 'list_malformed', /larger than/],
  ['a response that is cut short', { body: `${outside}\n`, cut: true }, 'list_unavailable', /./],
  ['status 404', { status: 404, body: wrong }, 'list_unavailable', /status 404/],
  ['status 206', { status: 206, body: wrong }, 'list_unavailable', /status 206/],
  ['a redirect to plain HTTP', { redirect: 'http://cdn.example/wrong.json' }, 'list_unavailable', /not HTTPS/],
  ['a loop of redirects', { redirect: `${site}/loop` }, 'list_unavailable', /redirects/],
];

const vendor = await startVendor(thisFile);
vendor.serve('https://cdn.example/list.json', { body: good });
vendor.serve('http://cdn.example/wrong.json', { body: wrong });
vendor.serve(`${site}/loop`, { redirect: `${site}/loop` });

function bot(name, response, fragment = '') {
  vendor.serve(`${site}/${name}`, response);
  return `agent_bot ${name} operator=Finder purpose=search "ranges=${site}/${name}${fragment}";`;
}

// "Never" bots have had no good list.  "Once" bots have one, which the restart fetches again.
const readableBots = readable.map(([, response, fragment], i) => bot(`Readable${i}`, response, fragment));
const onceBots = refused.map((_, i) => bot(`Once${i}`, { body: good }));
const http = (bots) => `agent_fetch on ${vendor.fetchParams}; ${bots.join('\n')}`;

const nginx = await startNginx(thisFile, { http: http(onceBots), server: identifying });
for (const i of refused.keys()) await untilIdentified(nginx, `Once${i}`, inside, listed);

await nginx.restart({
  http: http([
    ...readableBots,
    ...refused.flatMap(([, response], i) => [bot(`Once${i}`, response), bot(`Never${i}`, response)]),
  ]),
});

readable.forEach(([what], i) => test(`${what} is read`, async () => {
  await untilIdentified(nginx, `Readable${i}`, inside, listed);
  assert.equal(await identify(nginx, `Readable${i}`, outside), notListed);
}));

refused.forEach(([what, , reason, cause], i) => test(`${what} proves nothing, and replaces nothing`, async () => {
  for (const name of [`Once${i}`, `Never${i}`]) {
    assert.match(await nginx.log.waitFor(new RegExp(`\\[error\\].*cannot fetch "${site}/${name}"`)), cause);
  }
  assert.equal(await identify(nginx, `Never${i}`, outside), `anonymous ${reason}`);
  assert.equal(await identify(nginx, `Once${i}`, inside), listed);
  assert.equal(await identify(nginx, `Once${i}`, outside), notListed);
}));

test('a vendor whose certificate is not trusted gives no list', async (t) => {
  const wary = await startNginx(t, {
    http: `agent_fetch on proxy=${vendor.url}; ${bot('Untrusted', { body: good })}`,
    server: identifying,
  });
  await wary.log.waitFor(/cannot fetch.*certificate/);
  assert.equal(await identify(wary, 'Untrusted', inside), 'anonymous list_unavailable');
});

const pinned = (ranges, content) => ({
  files: { 'list.txt': content },
  http: `agent_bot Crawler operator=Finder purpose=search "ranges=${ranges}";`,
  server: identifying,
});

test('a pinned file is read again by a reload, unless it has gone bad', async (t) => {
  const pinning = await startNginx(t, pinned('list.txt', outside));
  assert.equal(await identify(pinning, 'Crawler', inside), notListed);

  await pinning.reload(pinned('list.txt#hooks', { web: [outside], hooks: [inside] }));
  assert.equal(await identify(pinning, 'Crawler', inside), listed);

  await assert.rejects(pinning.reload(pinned('list.txt', '')), /no addresses/);
  assert.equal(await identify(pinning, 'Crawler', inside), listed);
});

for (const [ranges, content, cause] of [
  ['none.txt', '', /none\.txt.*No such file/],
  ['list.txt', `${inside}\n203.0.113\n`, /list\.txt": line 2: .*203\.0\.113/],
  ['list.txt#hooks', { web: [inside] }, /no array "hooks"/],
  ['http://finder.example/list.json', '', /must start with https:\/\//],
  ['203.0.113.0/24', '', /give an address with cidr=/],
]) {
  test(`ranges=${ranges} fails "nginx -t" with ${cause}`, async () => {
    const { status, message } = await checkConfig(pinned(ranges, content));
    assert.equal(status, 1);
    assert.match(message, cause);
    assert.match(message, /nginx\.conf:\d+/);
  });
}
