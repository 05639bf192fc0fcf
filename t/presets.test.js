// The presets of conf.d, with the real catalog and every address list at hand.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  addressList, createSigner, realip, root, startNginx, startOrigin, startVendor, thisFile, until, userAgents, visitor,
} from './lib/index.js';

const home = '198.51.100.7';
const vendors = '203.0.113.7';
const trainers = '192.0.2.7';

const origin = await startOrigin(thisFile);
const vendor = await startVendor(thisFile);

const catalog = readFileSync(join(root, 'conf.d/agents.conf'), 'utf8');
const lists = new Set(catalog.match(/(?<=ranges=)https:[^\s;"]+/g));
for (const list of lists) {
  const [url, member] = list.split('#');
  const cidr = `${url.endsWith('/gptbot.json') ? trainers : vendors}/32`;
  vendor.serve(url, { body: member ? { [member]: [cidr] } : addressList(cidr) });
}

const chatgpt = createSigner({ agent: 'https://chatgpt.com' });
const google = createSigner({ agent: 'https://agent.bot.goog' });
const browserbase = createSigner({ agent: 'https://www.browserbase.com' });
const directories = [chatgpt, google, browserbase].map((signer) => vendor.publish(signer));

const presets = ['observe', 'no-ai-training', 'shop'];
const server = (name, directives) => `server {
  include listen.conf; server_name ${name}.example; ${directives} location / { proxy_pass ${origin.url}; }
}`;

const nginx = await startNginx(thisFile, {
  logLevel: 'info',
  serverName: 'other.example',
  http: `
    agent_fetch on ${vendor.fetchParams};
    include agent-guard/agents.conf;
    include agent-guard/presets/observe.conf;
    access_log agents.log agents;
    ${realip}
    ${server('observe', 'include agent-guard/presets/shop.conf;')}
    ${presets.slice(1).map((name) => server(name, `agent_guard on; include agent-guard/presets/${name}.conf;`)).join('\n')}`,
});

await until(() => {
  const fetched = nginx.log.lines(/fetched "/).join('\n');
  return [...lists, ...directories].every((url) => fetched.includes(`"${url}"`));
}, 'every list and directory');

const request = (preset, method, userAgent, address = home, path = '/cart') =>
  ({ ...visitor(userAgent, address), host: `${preset}.example`, method, path });
const statusOf = async (description) => (await nginx.request(description)).status;

const mozilla = (rest) => `Mozilla/5.0 ${rest}`;
const bingbot = mozilla('(compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)');
const chatgptUser = mozilla('AppleWebKit/537.36 (KHTML, like Gecko); compatible; ChatGPT-User/1.0; +https://openai.com/bot');

// A user agent, and its address if that is not anyone's.
const welcome = {
  'people': [
    [userAgents.browser],
    [mozilla('(X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0')],
    [mozilla('(iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/22F76 Instagram 385.0')],
    [mozilla('(Linux; Android 13; CUBOT KingKong 9) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/138.0.0.0 Mobile Safari/537.36')],
    ['Lynx/2.9.0 libwww-FM/2.14 SSL-MM/1.4.1'],
    [userAgents.browser, '2001:db8::7'],
  ],
  'search engines': [
    [userAgents.googlebot, vendors],
    [bingbot, vendors],
    [mozilla('(compatible; Google-InspectionTool/1.0;)'), vendors],
    [mozilla('(compatible; Storebot-Google/1.0)'), vendors],
    ['AdsBot-Google (+http://www.google.com/adsbot.html)', vendors],
    [mozilla('(Macintosh) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.4 Safari/605.1.15 (Applebot/0.1)'), vendors],
    ['DuckDuckBot/1.1; (+http://duckduckgo.com/duckduckbot.html)', vendors],
    [mozilla('(compatible; OAI-SearchBot/1.0; +https://openai.com/searchbot)'), vendors],
  ],
  'search engines that cannot be checked': [
    [mozilla('(compatible; YandexBot/3.0; +http://yandex.com/bots)')],
    [mozilla('(compatible; Baiduspider/2.0; +http://www.baidu.com/search/spider.html)')],
    [userAgents.googlebot, '10.0.0.7'],
    [bingbot, 'unknown'],
  ],
  'link previews': [
    ['facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)'],
    [mozilla('(Macintosh) AppleWebKit/601.2.4 (KHTML, like Gecko) Safari/601.2.4 facebookexternalhit/1.1 Facebot Twitterbot/1.0')],
    ['Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)'],
    ['TelegramBot (like TwitterBot)'],
    ['WhatsApp/2.23.20.0'],
    [mozilla('(compatible; Discordbot/2.0; +https://discordapp.com)')],
    ['http.rb/5.1.1 (Mastodon/4.2.10; +https://social.example/)'],
  ],
  'webhooks': [
    ['Stripe/1.0 (+https://stripe.com/docs/webhooks)', vendors],
    ['GitHub-Hookshot/044aadd'],
    ['PayPal IPN ( https://www.paypal.com/ipn )'],
    ['Shopify-Captain-Hook'],
    ['Amazon Simple Notification Service Agent'],
    ['Go-http-client/2.0'],
    [undefined],
  ],
  'certificate authorities': [
    [mozilla('(compatible; Let\'s Encrypt validation server; +https://www.letsencrypt.org)')],
    ['cert-manager-challenges/v1.15.0 (linux/amd64) cert-manager/abc'],
  ],
  'Git': [['git/2.39.5'], ['git-lfs/3.3.0 (GitHub; linux amd64; go 1.19.8)'], ['JGit/6.7.0']],
  'feed readers': [
    ['Feedly/1.0 (+http://www.feedly.com/fetcher.html; 16 subscribers; like FeedFetcher-Google)'],
    [mozilla('(compatible; Miniflux/2.2.0; +https://miniflux.app)')],
    ['FreshRSS/1.24.1 (Linux; https://freshrss.org)'],
    ['NetNewsWire (RSS Reader; https://netnewswire.com/)'],
  ],
  'the site\'s own apps, scripts and monitors': [
    ['okhttp/4.12.0'],
    ['Shop/3.1 CFNetwork/1494.0.7 Darwin/23.4.0'],
    ['Dart/3.4 (dart:io)'],
    [userAgents.curl],
    ['python-requests/2.32.3'],
    ['WordPress/6.6; https://shop.example'],
    ['kube-probe/1.30'],
    [mozilla('(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)')],
  ],
};

for (const [group, visitors] of Object.entries(welcome)) {
  test(`no preset refuses ${group}`, async () => {
    for (const [userAgent, address] of visitors) {
      for (const preset of presets) {
        for (const method of ['GET', 'POST']) {
          assert.equal(await statusOf(request(preset, method, userAgent, address)), 200,
            `${preset}: ${method} by ${userAgent}`);
        }
      }
    }
  });
}

const signed = (signer, cover) => (preset, method) =>
  signer.sign(request(preset, method, userAgents.browser), { cover });
const named = (userAgent, address) => (preset, method) => request(preset, method, userAgent, address);

// The client; its status for [GET, POST] under no-ai-training; and under shop.
for (const [name, describe, training, shop] of [
  ['a training crawler', named(userAgents.gptbot, trainers), [403, 403], [403, 403]],
  ['one with no proof', named(mozilla('(compatible; Bytespider)')), [403, 403], [403, 403]],
  ['one that poses as a browser', named(userAgents.browser, trainers), [403, 403], [403, 403]],
  ['a false Googlebot', named(userAgents.googlebot), [200, 200], [403, 403]],
  ['an assistant that does not sign', named(chatgptUser, vendors), [200, 200], [200, 403]],
  ['ChatGPT agent', signed(chatgpt, ['@method', '@path']), [200, 200], [200, 200]],
  ['Google\'s agent', signed(google, ['@method', '@target-uri']), [200, 200], [200, 200]],
  ['an agent that signs only the host', signed(chatgpt, []), [200, 200], [200, 403]],
  ['a rented browser', signed(browserbase, ['@method', '@path']), [200, 200], [200, 403]],
]) {
  test(`what the presets give ${name}`, async () => {
    const statuses = (preset) => Promise.all(['GET', 'POST'].map((method) => statusOf(describe(preset, method))));
    assert.deepEqual(await Promise.all(presets.map(statuses)), [[200, 200], training, shop]);
  });
}

test('a refused crawler can read robots.txt', async () => {
  for (const preset of presets) {
    assert.equal(await statusOf(request(preset, 'GET', userAgents.gptbot, trainers, '/robots.txt')), 200);
  }
});

test('the shop tells an agent how to sign, and a rented browser nothing', async () => {
  const invitation = async (describe) => (await nginx.request(describe('shop', 'POST'))).headers['accept-signature'];
  assert.match(await invitation(named(chatgptUser, vendors)), /"@method" "@path"/);
  assert.equal(await invitation(signed(browserbase, [])), undefined);
});

test('observe logs JSON, with what the rules would have done and no query', async () => {
  const userAgent = `${userAgents.gptbot} "quoted"`;
  await nginx.request(request('observe', 'GET', userAgent, trainers, '/logged?token=secret'));
  const line = await until(() => readFileSync(nginx.path('agents.log'), 'utf8').split('\n')
    .find((text) => text.includes('/logged')), 'the access log');

  const { time, request_id: id, rule, ...rest } = JSON.parse(line);
  assert.match(`${time} ${id} ${rule}`, /^\d{4}-\S+ [0-9a-f]{32} \S+\/shop\.conf:\d+$/);
  assert.deepEqual(rest, {
    address: trainers,
    method: 'GET',
    host: 'observe.example',
    path: '/logged',
    status: '200',
    user_agent: userAgent,
    class: 'verified',
    reason: 'address_listed',
    name: 'GPTBot',
    operator: 'OpenAI',
    purpose: 'training',
    action: 'deny',
  });
});

test('the presets load without a warning', async () => {
  assert.doesNotMatch((await nginx.check()).message, /\[warn\]/);
});
