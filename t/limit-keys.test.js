// Whose bucket a request draws on, and how much it takes.

import assert from 'node:assert/strict';
import { showVariables, startOrigin, thisFile, variablesOf } from './lib/index.js';
import { at, testBothStores, tokensLeft, withCookie, zone } from './lib/limited-site.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;
const everywhere = (directives) => `${directives} location / { ${pass} }`;

testBothStores('key=ip is an IPv4 address or an IPv6 /64', {
  zones: zone('z', 'ip', 3),
  server: everywhere('agent_limit z;'),
}, async ({ room }) => {
  for (const [address, expected] of [
    ['192.0.2.1', 3], ['192.0.2.2', 3], ['::ffff:192.0.2.1', 0],
    ['2001:db8:0:1::1', 3], ['2001:db8:0:1:ffff:ffff:ffff:ffff', 0], ['2001:db8::1', 3], ['::c000:201', 3],
  ]) {
    assert.equal(await room('person', '/', at(address)), expected, address);
  }
});

testBothStores('key=session follows a cookie from address to address', {
  zones: zone('z', 'session', 3),
  server: everywhere('agent_session $cookie_sid; agent_limit z;'),
}, async ({ room }) => {
  assert.equal(await room('person', '/', withCookie('sid=a')), 3);
  assert.equal(await room('googlebot', '/', withCookie('theme=dark; sid=a')), 0);
  assert.equal(await room('person', '/', withCookie('sid=A')), 3);
  assert.equal(await room('person', '/', withCookie('sid=')), Infinity);
});

testBothStores('key=agent is a proven identity, and no claim', {
  zones: zone('z', 'agent', 3),
  server: everywhere('agent_limit z;'),
}, async ({ room }) => {
  assert.equal(await room('impostor', '/'), Infinity);
  assert.equal(await room('googlebot', '/'), 3);
  assert.equal(await room('googlebot', '/', at('203.0.113.8')), 0);
  assert.equal(await room('gptbot', '/'), 3);
  assert.equal(await room('shopper', '/'), 3);
  assert.equal(await room('shopper', '/', at('192.0.2.1')), 0);
  assert.equal(await room('reader', '/'), Infinity);
});

testBothStores('a key may be any text with variables', {
  zones: zone('z', '$host:$arg_k', 2),
  server: everywhere('agent_limit z;'),
}, async ({ room }) => {
  assert.equal(await room('curl', '/?k=1'), 2);
  assert.equal(await room('person', '/other?k=1'), 0);
  assert.equal(await room('curl', '/?k=2'), 2);
  assert.equal(await room('curl', '/?k=1', { host: 'other.example' }), 2);
});

testBothStores('the first key that is not empty counts, apart from the others', {
  zones: zone('z', 'account,session,$arg_k,ip', 2),
  server: everywhere('agent_account $arg_user; agent_session $cookie_sid; agent_limit z;'),
}, async ({ room }) => {
  assert.equal(await room('curl', '/?user=same&k=same', withCookie('sid=same')), 2);
  assert.equal(await room('curl', '/?user=same'), 0);
  assert.equal(await room('curl', '/?k=same', withCookie('sid=same')), 2);
  assert.equal(await room('curl', '/?k=same'), 2);
  assert.equal(await room('curl', '/'), 2);
});

testBothStores('a huge cookie is a key like any other, to its last byte', {
  zones: zone('z', 'session', 2),
  http: 'large_client_header_buffers 4 128k;',
  server: everywhere('agent_session $cookie_sid; agent_limit z;'),
}, async ({ room, redis }) => {
  const huge = `sid=${'x'.repeat(100_000)}`;
  assert.equal(await room('curl', '/', withCookie(`${huge}a`)), 2);
  assert.equal(await room('curl', '/', withCookie(`${huge}b`)), 2);
  assert.equal(await room('curl', '/', withCookie(`${huge}a`)), 0);
  for (const key of await redis?.keys() ?? []) assert.ok(await redis.command('MEMORY', 'USAGE', key) < 300);
});

testBothStores('a cost is taken whole or not at all', {
  zones: zone('z', 'ip', 10),
  server: `location /dear { agent_limit z cost=4; ${pass} } location / { agent_limit z; ${pass} }`,
}, async ({ room }) => {
  assert.equal(await room('curl', '/dear'), 2);
  assert.equal(await room('curl', '/'), 2);
});

testBothStores('selectors say who is limited', {
  zones: ['unproven', 'writes', 'search', 'flagged'].map((name) => zone(name, 'ip', 100)).join(''),
  server: everywhere(`
    agent_limit unproven class=!signed,verified;
    agent_limit writes method=write path=/cart;
    agent_limit search purpose=search;
    agent_limit flagged if=$arg_flag;`),
}, async ({ ask }) => {
  for (const [who, path, method, zones] of [
    ['curl', '/cart', 'GET', ['unproven']],
    ['curl', '/cart', 'POST', ['unproven', 'writes']],
    ['shopper', '/cart', 'POST', ['writes']],
    ['shopper', '/?flag=0', 'POST', []],
    ['shopper', '/?flag=1', 'GET', ['flagged']],
    ['googlebot', '/', 'GET', ['search']],
    ['impostor', '/', 'GET', ['unproven', 'search']],
  ]) {
    assert.deepEqual(Object.keys(tokensLeft(await ask(who, path, { method }))), zones, `${who} ${method} ${path}`);
  }
});

testBothStores('outer limits apply too, and each zone once at its highest cost', {
  zones: ['site', 'host', 'inner'].map((name) => zone(name, 'ip', 20)).join(''),
  http: 'agent_limit site cost=2;',
  server: `
    agent_limit host;
    agent_limit host;
    location / { ${pass} }
    location /a {
      agent_limit site;
      agent_limit inner;
      location /a/b { agent_limit host cost=5; if ($arg_x) { set $x 1; } ${pass} }
    }`,
}, async ({ ask }) => {
  assert.deepEqual(tokensLeft(await ask('curl', '/')), { site: 18, host: 19 });
  assert.deepEqual(tokensLeft(await ask('curl', '/a/b')), { site: 16, host: 14, inner: 19 });
  assert.deepEqual(tokensLeft(await ask('curl', '/a/b?x=1')), { site: 14, host: 9, inner: 18 });
});

testBothStores('a zone that refuses leaves the others uncharged', {
  zones: zone('address', 'ip', 7) + zone('session', 'session', 2) + zone('team', '$arg_team', 5),
  server: everywhere('agent_session $cookie_sid; agent_limit address; agent_limit team; agent_limit session;'),
}, async ({ room, statuses }) => {
  assert.deepEqual(await statuses(6, 'curl', '/?team=1', withCookie('sid=a')), [200, 200, 429, 429, 429, 429]);
  assert.equal(await room('curl', '/?team=1'), 3);
  assert.equal(await room('curl', '/'), 2);

  assert.deepEqual(await statuses(4, 'curl', '/', withCookie('sid=b')), [429, 429, 429, 429]);
  assert.equal(await room('googlebot', '/', withCookie('sid=b')), 2);
});

testBothStores('what is exempt, denied or unguarded pays nothing', {
  zones: zone('z', 'ip', 2),
  server: `
    agent_limit z;
    agent_exempt bot=Shopper;
    agent_rule deny class=any path=/private;
    ${showVariables('limit_status')}
    location /      { ${pass} }
    location /off   { agent_guard off; ${pass} }
    location /first { try_files /none /free; }
    location /free  { agent_exempt class=any; ${pass} }`,
}, async ({ ask, room, statuses }) => {
  assert.deepEqual(await statuses(4, 'curl', '/private'), [403, 403, 403, 403]);
  for (const request of [['shopper', '/'], ['curl', '/off'], ['curl', '/first']]) {
    assert.deepEqual(await statuses(4, ...request), [200, 200, 200, 200]);
  }
  assert.equal(await room('curl', '/'), 2);

  const exempt = await ask('shopper', '/');
  assert.deepEqual([exempt.status, variablesOf(exempt), tokensLeft(exempt)], [200, {}, {}]);
});
