// The shipped catalog, and an operator's own entries.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  addressList, checkConfig, identify, identifying, root, startDns, startNginx, startVendor, thisFile, until,
  untilIdentified, userAgents, variablesOf, visitor,
} from './lib/index.js';

const { browser, googlebot, gptbot } = userAgents;
const [inside, outside] = ['203.0.113.7', '198.51.100.7'];
const catalog = 'include agent-guard/agents.conf;';

const entries = readFileSync(join(root, 'conf.d/agents.conf'), 'utf8').replace(/^\s*#.*/gm, '')
  .split(/^agent_bot /m).slice(1)
  .map((entry) => {
    const [name, ...params] = entry.match(/"[^"]*"|[^\s;]+/g).map((word) => word.replaceAll('"', ''));
    const values = (key) => params.filter((param) => param.startsWith(`${key}=`)).map((param) => param.slice(key.length + 1));
    return { name, tokens: values('token'), lists: values('ranges') };
  });

const dns = await startDns(thisFile);
const nginx = await startNginx(thisFile, {
  http: `
    resolver ${dns.address};
    ${catalog}
    agent_bot gptbot operator=Mine purpose=other token=MyGPT cidr=${inside};
    agent_bot ShopApp operator=Shop purpose=tool token=ShopApp/ "token=Shop Widget";
    agent_bot Till operator=Shop purpose=tool "match=^till-[0-9]{4}$" token=off;
    agent_bot Kiosk operator=Shop purpose=tool "match= Kiosk[0-9]+$";`,
  server: identifying,
});

const variablesFor = async (userAgent, address = outside) => variablesOf(await nginx.request(visitor(userAgent, address)));

test('the catalog loads with no warning, and names no bot twice', async () => {
  const { status, message } = await checkConfig({ http: catalog, server: identifying });
  assert.equal(status, 0);
  assert.doesNotMatch(message, /\[(warn|error)\]/);
  assert.ok(entries.length >= 300);
  assert.equal(new Set(entries.map(({ name }) => name.toLowerCase())).size, entries.length);
});

test('every token of the catalog names its own bot', async () => {
  const misread = [];
  for (const { name, tokens } of entries.filter((entry) => entry.name !== 'GPTBot')) {
    for (const token of tokens.length ? tokens.filter((text) => text !== 'off') : [name]) {
      const found = (await variablesFor(token)).name;
      if (found !== name) misread.push({ token, name, found });
    }
  }
  assert.deepEqual(misread, []);
});

test('every list of the catalog is fetched once, and proves its bots', async (t) => {
  const vendor = await startVendor(t);
  const lists = [...new Set(entries.flatMap((entry) => entry.lists))];
  const urls = lists.map((list) => list.split('#')[0]);
  const members = Object.fromEntries(lists.flatMap((list) => list.split('#').slice(1)).map((name) => [name, [inside]]));
  for (const url of urls) vendor.serve(url, { body: { ...addressList(inside), ...members } });

  const fetching = await startNginx(t, {
    logLevel: 'info',
    http: `agent_fetch on ${vendor.fetchParams}; ${catalog}`,
    server: identifying,
  });
  await until(() => fetching.log.lines(/agent guard: fetched/).length === lists.length, 'every list');

  assert.deepEqual(vendor.requests.map(({ target }) => target).filter((url) => urls.includes(url)).sort(), urls.sort());
  for (const { name, tokens } of entries.filter((entry) => entry.lists.length && entry.tokens[0] !== 'off')) {
    assert.equal(await identify(fetching, tokens[0] ?? name, inside), 'verified address_listed', name);
  }
});

const android = (device, app = '') =>
  `Mozilla/5.0 (Linux; Android 13; ${device}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.0.0 Mobile Safari/537.36${app}`;

for (const [what, userAgent] of [
  ['"LCC" inside "SLCC2"', 'Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0; SLCC2; .NET CLR 2.0.50727)'],
  ['the editor Code', `${browser} Code/1.95.0 Electron/32.2.1`],
  ['a Cubot phone', android('CUBOT KINGKONG 9')],
  ["Instagram's browser", android('Pixel 8', ' Instagram 312.0.0.1 Android')],
  ["Facebook's browser", android('Pixel 8', ' [FB_IAB/FB4A;FBAV/445.0.0.1;]')],
  ["Baidu's app", android('Pixel 8', ' baiduboxapp/13.40.0.10')],
]) {
  test(`${what} is a browser`, async () => {
    assert.equal(await identify(nginx, userAgent, outside), 'browser no_sign_of_automation');
  });
}

for (const [userAgent, name, purpose] of [
  [googlebot, 'Googlebot', 'search'],
  ['Googlebot-Image/1.0', 'Googlebot', 'search'],
  ['Mozilla/5.0 (compatible; Baiduspider/2.0; +http://www.baidu.com/search/spider.html)', 'Baiduspider', 'search'],
  ['Mozilla/5.0 (compatible; Google-InspectionTool/1.0;)', 'Google-InspectionTool', 'search'],
  ['TelegramBot (like TwitterBot)', 'TelegramBot', 'preview'],
  ['facebookexternalhit/1.1 Facebot Twitterbot/1.0', 'iMessage', 'preview'],
  ['Feedly/1.0 (like FeedFetcher-Google)', 'Feedly', 'feed'],
  ['git/2.43.0', 'git', 'tool'],
  ["Mozilla/5.0 (compatible; Let's Encrypt validation server; +https://www.letsencrypt.org)", 'LetsEncrypt', 'tool'],
  ['Google-Extended', undefined, undefined],

  ['ShopApp/3.1 okhttp/4.12', 'ShopApp', 'tool'],
  ['SHOP WIDGET 2', 'ShopApp', 'tool'],
  ['ShopApp 3.1', undefined, undefined],
  ['MyShopApp/3.1', undefined, undefined],
  ['till-0042', 'Till', 'tool'],
  ['till-00420', undefined, undefined],
  ['Till', undefined, undefined],
  [`${browser} Kiosk7`, 'Kiosk', 'tool'],
]) {
  test(`"${userAgent.slice(-60)}" names ${name ?? 'no bot'}`, async () => {
    const variables = await variablesFor(userAgent);
    assert.deepEqual([variables.name, variables.purpose], [name, purpose]);
  });
}

test('an entry replaces the whole of an earlier one, whatever the letter case', async () => {
  assert.equal((await variablesFor(gptbot)).name, undefined);
  assert.deepEqual(await variablesFor('MyGPT/1.0', inside),
    { class: 'verified', reason: 'address_listed', name: 'gptbot', operator: 'Mine', purpose: 'other', signature: 'none' });
});

test("the machines of Google's customers prove no Googlebot", async () => {
  dns.confirm('192.0.2.1', 'crawl-192-0-2-1.googlebot.com');
  dns.confirm('192.0.2.2', '2.2.0.192.bc.googleusercontent.com');
  assert.equal(await identify(nginx, googlebot, '192.0.2.1'), 'verified rdns_confirmed');
  assert.equal(await identify(nginx, googlebot, '192.0.2.2'), 'anonymous list_unavailable');
  assert.deepEqual(entries.filter(({ lists }) => lists.some((list) => list.endsWith('/user-triggered-fetchers.json'))), []);
});

test('a site closed to bots still serves robots.txt and renews its certificate', async (t) => {
  const closed = await startNginx(t, { http: catalog, server: `agent_rule deny class=automated; ${identifying}` });
  const status = async (path) => (await closed.request(path, visitor(gptbot, outside))).status;
  assert.deepEqual(
    [await status('/'), await status('/robots.txt'), await status('/.well-known/acme-challenge/token')], [403, 204, 204]);
});

test('2,000 servers share one catalog, and one fetch of each list', async (t) => {
  const url = 'https://finder.example/list.json';
  const vendor = await startVendor(t);
  vendor.serve(url, { body: addressList(inside) });
  const servers = Array.from({ length: 2000 }, (_, i) => `server { include listen.conf; server_name s${i}.example; }`);
  const large = await startNginx(t, {
    http: `
      server_names_hash_max_size 8192;
      agent_fetch on ${vendor.fetchParams};
      agent_guard on;
      agent_bot Crawler operator=Finder purpose=search ranges=${url};
      ${catalog}
      ${servers.join('\n')}`,
    server: identifying,
  });
  await untilIdentified(large, 'Crawler', inside, 'verified address_listed');
  assert.equal(vendor.hits(url), 1);
});

const whole = 'operator=Shop purpose=tool';

for (const [entry, cause] of [
  ['Probe purpose=tool', /needs both operator= and purpose=/],
  ['Probe operator=Shop', /needs both operator= and purpose=/],
  [whole, /begins with the bot's name/],
  ['Probe operator=Shop purpose=spying', /unknown purpose "spying"; use training/],
  [`Probe ${whole} colour=red`, /colour=red/],
  [`Probe ${whole} purpose=feed`, /purpose/],
  [`Probe ${whole} token=123`, /token=123.*letter/],
  [`Probe ${whole} match=(`, /missing closing parenthesis/],
  [`Probe ${whole} match=`, /match=/],
  [`Probe ${whole} ranges=`, /ranges=/],
  [`Probe ${whole} cidr=192.0.2.0/33`, /192\.0\.2\.0\/33/],
  [`Probe ${whole} rdns=com`, /write a domain/],
  [`Probe ${whole} rdns=*.shop.example`, /write a domain/],
  [`Probe ${whole} rdns=shop..example`, /write a domain/],
  [`Probe ${whole} disprove=maybe`, /disprove=maybe/],
  [`Probe ${whole} contact=abuse@shop.example`, /mailto:/],
]) {
  test(`"agent_bot ${entry}" fails "nginx -t"`, async () => {
    const { status, message } = await checkConfig({ http: `agent_bot ${entry};` });
    assert.equal(status, 1);
    assert.match(message, cause);
    assert.match(message, /nginx\.conf:\d+/);
  });
}

test("the proxies that fetch for Google's users prove no crawler", async () => {
  dns.confirm('192.0.2.3', 'google-proxy-192-0-2-3.google.com');
  for (const name of ['AdsBot-Google', 'Mediapartners-Google', 'APIs-Google', 'Google-Safety']) {
    assert.equal(await identify(nginx, name, '192.0.2.3'), 'anonymous list_unavailable', name);
  }
});
