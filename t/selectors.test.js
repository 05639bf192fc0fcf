// Whom and what each selector matches.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { everyone, startStage } from './lib/cast.js';
import { createSigner, startVendor, thisFile, until, userAgents, visitor } from './lib/index.js';

const but = (...names) => everyone.filter((who) => !names.includes(who));

// The selector; whom it matches in "deny"; whom in "allow" and "agent_exempt", if that differs.
const identities = [
  ['class=browser', ['person']],
  ['class=anonymous', ['curl', 'nameless', 'reader']],
  ['class=verified', ['googlebot', 'gptbot']],
  ['class=spoofed', ['impostor']],
  ['class=signed', ['shopper', 'renter']],
  ['class=unlisted', []],
  ['class=automated', but('person')],
  ['class=any', everyone],
  ['CLASS=Spoofed,BROWSER', ['person', 'impostor']],
  ['class=!signed,verified', ['person', 'curl', 'nameless', 'reader', 'impostor']],
  ['class=automated class=!anonymous,signed', ['googlebot', 'gptbot', 'impostor']],
  ['bot=googleBOT', ['googlebot', 'impostor'], ['googlebot']],
  ['bot=curl,Shopper', ['curl', 'shopper'], ['shopper']],
  ['bot=!Googlebot,Renter', but('googlebot', 'impostor', 'renter'), ['gptbot', 'shopper']],
  ['operator=openai', ['gptbot', 'shopper']],
  ['"operator=Feed Works,Cloud"', ['reader', 'renter'], ['renter']],
  ['class=automated operator=!OpenAI,Google', ['curl', 'nameless', 'reader', 'renter']],
  ['purpose=SEARCH,tool', ['curl', 'googlebot', 'impostor'], ['googlebot']],
  ['purpose=!search,tool', but('curl', 'googlebot', 'impostor'), ['gptbot', 'shopper', 'renter']],
  ['class=anonymous purpose=feed', ['reader']],
  ['class=signed operator=OpenAI purpose=agent', ['shopper']],
  ['operator=OpenAI bot=!GPTBot', ['shopper']],
];

const methods = (list) => list.split(' ').map((method) => ({ method }));
const suffixes = (...list) => list.map((suffix) => ({ suffix }));
const addresses = (...list) => list.map((address) => ({ headers: { 'x-forwarded-for': address } }));
const flags = (...list) => list.map((flag) => ({ headers: { flag } }));
const covering = (...list) => list.map((cover) => ({ who: 'shopper', signing: { cover } }));
const withoutNonce = { who: 'shopper', signing: { params: { nonce: undefined } } };

// The selector; requests that it matches; requests that it does not; those that only "deny" matches.
const requests = [
  ['method=read', methods('GET HEAD OPTIONS PROPFIND'), methods('POST PUT PATCH DELETE MKCOL READ')],
  ['method=write', methods('POST PUT PATCH DELETE PURGE READ'), methods('GET HEAD OPTIONS')],
  ['method=delete,Put', methods('DELETE PUT'), methods('GET POST')],
  ['method=!GET,HEAD', methods('POST OPTIONS'), methods('GET HEAD')],
  ['method=write method=!POST', methods('PUT'), methods('GET POST')],

  ['path=/admin', suffixes('admin', 'admin/users', 'administrator', '%61dmin', 'admin?a=b'),
    suffixes('', 'Admin', 'x/admin', '?/admin', 'admin/../x'),
    suffixes('/admin', 'x/../admin', './admin', 'x/..%2Fadmin', '%2Fadmin')],
  ['path=/shop/pay', suffixes('shop/pay;v=1'), suffixes('x;/shop/pay', 'shop/x;pay', 'x?;/../shop/pay'),
    suffixes(';x/shop/pay', 'shop;v=1/pay', 'x/..;/shop/pay', 'x\\..\\shop\\pay', 'shop%5Cpay', 'shop%3Bv/pay',
      'a/b/..;/../shop/pay', ';a\\b/shop/pay', 'x;\\..\\shop/pay', 'x\\..;\\shop/pay')],
  ['path=~\\.png$', suffixes('a.png'), suffixes('a;png'), suffixes('admin;.png', 'a.png;v=1')],
  ['path=/p/a/b', suffixes('p/a/b'), suffixes('p/a'), suffixes('x/..//p/%61%2Fb')],
  ['path=/café', suffixes('caf%C3%A9'), suffixes('cafe')],
  ['path=~\\.pdf$', suffixes('a.pdf', 'a%2Epdf', 'a.pdf?x'), suffixes('a.PDF', 'a.pdfx', '?a.pdf'),
    suffixes('x/../a.pdf')],
  ['path=~*\\.pdf$', suffixes('a.PDF'), suffixes('a.pd')],
  ['"path=~^/a{2,3}$"', suffixes('aa'), suffixes('a')],
  ['path=/a/ path=~z$', suffixes('a/z'), suffixes('a/y', 'b/z')],

  ['arg=debug', suffixes('?debug', '?debug=', '?a=1&debug=0', '?%64ebug=1'),
    suffixes('', '?debugger', '?a=debug', 'debug'), suffixes('?DEBUG=1')],
  ['arg=do:buy', suffixes('?do=buy', '?a&do=%62uy', '?do=buy&do=buy'), suffixes('?do', '?do=buyer', '?undo=buy'),
    suffixes('?do=look&do=buy', '?do=buy&do=look', '?Do=buy')],
  ['"arg=q:a b:c"', suffixes('?q=a+b:c', '?q=a%20b%3Ac'), suffixes('?q=a%2Bb:c')],

  ['from=192.0.2.0/25,2001:db8::/32', addresses('192.0.2.0', '192.0.2.127', '::ffff:192.0.2.1', '2001:db8::1'),
    addresses('192.0.2.128', '2001:db9::1')],
  ['from=!192.0.2.1', addresses('192.0.2.2', '2001:db8::1'), addresses('192.0.2.1')],

  ['covers=@method,@PATH', covering(['@method', '@path'], ['@target-uri', '@method']),
    [...covering([], ['@method']), {}]],
  ['covers=User-Agent', covering(['user-agent']), covering(['x-forwarded-for'])],
  ['covers=nonce', covering([]), [withoutNonce, {}]],
  ['covers=!nonce', [withoutNonce, {}], covering([])],
  ['covers=content-digest', [{ who: 'shopper', body: 'x', signing: { digest: 'sha-256' } }],
    [{ who: 'shopper', body: 'x' }]],

  ['if=$http_flag', flags('1', 'no', '00'), flags(undefined, '', '0')],
];

const forms = {
  deny: { rules: (selector) => `agent_rule deny ${selector};`, matched: 403 },
  allow: { rules: (selector) => `agent_rule allow ${selector}; agent_rule deny class=any;`, matched: 204 },
  exempt: { rules: (selector) => `agent_rule deny class=any; agent_exempt ${selector};`, matched: 204 },
};

const selectors = [...identities.map(([text]) => text), ...requests.map(([text]) => `class=any ${text}`),
  'class=signed,unlisted bot=Googlebot', 'class=any bot=curl'];
const hostOf = (form, selector) => `${form}${selectors.indexOf(selector)}.example`;

const stranger = createSigner({ agent: 'https://stranger.example' });
const vendor = await startVendor(thisFile);
vendor.publish(stranger);

const nginx = await startStage(thisFile, {
  http: `agent_guard on;
    agent_fetch on ${vendor.fetchParams};
    agent_discovery open;
    ${selectors.flatMap((selector) => Object.entries(forms).map(([form, { rules }]) => `server {
      include listen.conf;
      server_name ${hostOf(form, selector)};
      ${rules(selector)}
      location / { return 204; }
    }`)).join('\n')}`,
});

for (const [selector, refused, favoured = refused] of identities) {
  test(selector, async () => {
    for (const [form, { matched }] of Object.entries(forms)) {
      const who = await nginx.whoGets(matched, '/', { host: hostOf(form, selector) });
      assert.deepEqual(who, form === 'deny' ? refused : favoured, form);
    }
  });
}

for (const [selector, matches, misses, doubtful = []] of requests) {
  test(selector, async () => {
    for (const [form, { matched }] of Object.entries(forms)) {
      const host = hostOf(form, `class=any ${selector}`);
      const missed = matched === 403 ? 204 : 403;
      const rows = (list, status) => list.map(({ who = 'curl', suffix = '', ...description }) =>
        [who, `/${suffix}`, status, { ...description, host }]);

      await nginx.expect(...rows(matches, matched), ...rows(misses, missed), ...rows(doubtful, 403));
    }
  });
}

test('an unlisted signature neither proves a claimed name nor forfeits it', async () => {
  const status = async (form, selector, userAgent) => (await nginx.request(
    stranger.sign({ ...visitor(userAgent, '198.51.100.7'), host: hostOf(form, selector) }))).status;

  await until(async () => await status('deny', 'class=unlisted', userAgents.curl) === 403, 'the directory');

  assert.equal(await status('deny', 'bot=googleBOT', userAgents.googlebot), 403);
  assert.equal(await status('allow', 'bot=googleBOT', userAgents.googlebot), 403);
  assert.equal(await status('allow', 'class=signed,unlisted bot=Googlebot', userAgents.googlebot), 403);
  assert.equal(await status('allow', 'class=any bot=curl', userAgents.curl), 204);
});
