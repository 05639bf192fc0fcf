// Rules beside nginx's own directives, through redirects and subrequests.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startStage } from './lib/cast.js';
import { showVariables, startOrigin, thisFile, until, variablesOf } from './lib/index.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;
const deny = 'agent_rule deny class=automated;';
const post = { body: 'order=1' };

origin.serve('/auth', ({ headers }) => ({ headers: { role: headers.role ?? '' } }));
origin.serve('/accel', { headers: { 'x-accel-redirect': '/strict' } });
origin.serve('/ssi', { headers: { 'content-type': 'text/html' }, body: '[<!--# include virtual="/part" -->]' });

const authenticate = 'auth_request /auth; auth_request_set $role $upstream_http_role;';

// The ways in which one location hands a request to another.
const hops = {
  'try_files': (target) => `try_files /none /${target};`,
  'try_files-named': (target) => `try_files /none @${target};`,
  'rewrite': (target) => `rewrite ^ /${target} last;`,
  'error_page': (target) => `error_page 418 = /${target}; return 418;`,
  'error_page-named': (target) => `error_page 418 = @${target}; return 418;`,
};

const targets = {
  open: '',
  strict: deny,
  dry: `agent_guard dry_run; ${deny}`,
  off: `agent_guard off; ${deny}`,
  exempt: 'agent_exempt class=any;',
  writes: 'agent_rule deny class=automated method=write;',
  paths: 'agent_rule deny class=automated path=/hop/;',
};

// The first location, the second, and what curl gets.
const journeys = [
  ['strict', 'open', 403],
  ['open', 'strict', 403],
  ['strict', 'off', 403],
  ['strict', 'exempt', 403],
  ['exempt', 'strict', 200],
  ['off', 'strict', 403],
  ['dry', 'strict', 403],
  ['dry', 'open', 200],
  ['open', 'dry', 200],
  ['open', 'off', 200],
  ['open', 'writes', 403],
  ['off', 'writes', 403],
  ['open', 'paths', 403],
  ['off', 'paths', 403],
];

const nginx = await startStage(thisFile, {
  files: { 'html/site/index.html': 'Index.', 'html/bad.html': 'Bad.', 'users': 'ann:{PLAIN}secret\n' },
  http: `
    map $role $is_guest { guest 1; }
    map $http_user_agent $is_old { "~^curl/([0-6])" 1; "~^(.)" 0; }
    uninitialized_variable_warn off;

    server {
      include listen.conf;
      server_name admin.example;
      agent_guard on;
      agent_rule deny class=automated path=/admin/users;
      location / { ${pass} }
    }

    server {
      include listen.conf;
      server_name rewrites.example;
      rewrite ^/old/(.*) /new/$1;
      location /new/ { agent_guard on; agent_rule deny class=automated path=/old/secret; ${pass} }
    }

    server { include listen.conf; server_name moved.example; agent_guard on; ${deny} return 301 /; }
    server { include listen.conf; server_name bare.example; agent_guard on; ${deny} }`,
  server: `
    agent_guard on;
    ${showVariables('action')}
    error_page 400 414 494 /bad.html;
    error_page 405 @open;

    ${Object.entries(targets).map(([name, rules]) => `
      location /${name} { ${rules} ${pass} }
      location @${name} { ${rules} ${pass} }`).join('')}

    ${Object.entries(hops).flatMap(([name, hop]) => journeys.map(([first, second]) =>
    `location /hop/${name}/${first}/${second} { ${targets[first]} ${hop(second)} }`)).join('\n')}

    location /satisfy { ${deny} satisfy any; allow all; ${pass} }
    location /basic { agent_exempt bot=Shopper; agent_rule allow class=any; auth_basic Shop; auth_basic_user_file users; ${pass} }
    location /forbidden { agent_exempt class=any; deny all; ${pass} }
    location /return { ${deny} return 200 "Here."; }
    location /site/ { location ~ \\.html$ { ${deny} } }
    location /accel { ${pass} }
    location /limit { ${deny} limit_except GET { allow all; } ${pass} }
    location /if { ${deny} if ($arg_a) { ${pass} } if ($arg_b) { return 200; } }

    location = /auth { ${deny} proxy_pass_request_body off; proxy_set_header Content-Length ""; ${pass} }
    location /authenticated { auth_request /auth; ${pass} }
    location /lenient-auth { auth_request /exempt; agent_rule deny class=automated if=$late; set $late 1; ${pass} }
    location = /ssi { ssi on; ${pass} }
    location = /part { ${deny} return 200 "part"; }
    location = /copy { ${deny} proxy_pass ${origin.url}/copy$request_uri; }
    location /mirror { agent_rule deny bot=GPTBot; agent_rule deny bot=Reader if=$late; set $late 1; mirror /copy; ${pass} }

    ${[['direct', pass], ['file', 'try_files /none @open;'], ['off', 'try_files /none /off;']].map(([name, next]) => `
      location /late/set/${name} { agent_rule deny class=any if=$late; set $late $http_role; ${next} }
      location /late/auth/${name} { agent_rule deny class=any if=$role; ${authenticate} ${next} }
      location /late/map/${name} { agent_rule deny class=any if=$is_guest; ${authenticate} ${next} }`).join('')}
    location /late/rewrite { agent_rule deny class=any if=$late; set $late $http_role; rewrite ^ /open last; }
    location /late/dry { agent_guard dry_run; agent_rule deny class=any if=$late; set $late 1; ${pass} }
    location /late/mixed { agent_guard dry_run; agent_rule deny class=any if=$late; set $late 1; try_files /none @open; }
    location /late/allow { agent_rule allow class=any if=$role; ${deny} ${authenticate} ${pass} }
    location ~ ^/captures/(.*) { agent_rule deny class=any if=$is_old; return 200 $1; }`,
});

for (const name of Object.keys(hops)) {
  test(`the rules of both locations hold across ${name}`, async () => {
    for (const [first, second, status] of journeys) {
      const path = `/hop/${name}/${first}/${second}`;
      const before = origin.requests.length;
      await nginx.expect(['curl', path, status, post]);
      assert.equal(origin.requests.length - before, status === 200 ? 1 : 0, path);
      await nginx.expect(['person', path, 200, post]);
    }
  });
}

test('"satisfy any" overrides no refusal', () =>
  nginx.expect(['curl', '/satisfy', 403], ['person', '/satisfy', 200]));

test('neither allow nor an exemption skips nginx\'s own access checks', () => nginx.expect(
  ['curl', '/basic', 401],
  ['shopper', '/basic', 401],
  ['curl', '/basic', 200, { headers: { authorization: `Basic ${btoa('ann:secret')}` } }],
  ['curl', '/forbidden', 403]));

test('a location\'s "return" is guarded, and a server\'s is not', () => nginx.expect(
  ['curl', '/return', 403],
  ['person', '/return', 200],
  ['curl', '/', 301, { host: 'moved.example' }]));

test('a server with no location is guarded', () => nginx.expect(
  ['curl', '/bad.html', 403, { host: 'bare.example' }],
  ['person', '/bad.html', 200, { host: 'bare.example' }]));

test('"index" and X-Accel-Redirect lead into the rules of their target', () => nginx.expect(
  ['curl', '/site/', 403], ['person', '/site/', 200],
  ['curl', '/accel', 403], ['person', '/accel', 200]));

test('"limit_except" and "if" keep the rules of their location', () => nginx.expect(
  ...[['/limit'], ['/limit', post], ['/if?a=1'], ['/if?b=1']].flatMap(([path, description]) =>
    [['curl', path, 403, description], ['person', path, 200, description]])));

test('path= is the client\'s, after a server\'s rewrite too', () => nginx.expect(
  ['curl', '/old/secret', 403, { host: 'rewrites.example' }],
  ['curl', '/new/secret', 200, { host: 'rewrites.example' }]));

test('doubled slashes evade no rule under "merge_slashes off"', async (t) => {
  // nginx parses the path before it knows the host, so the default server's setting counts for all.
  const unmerged = await startStage(t, {
    http: `agent_guard on;
      agent_rule deny class=automated path=/admin/users;
      server { include listen.conf; server_name second.example; location / { return 200 $uri; } }`,
    server: 'merge_slashes off; location / { return 200 $uri; }',
  });

  for (const host of ['shop.example', 'second.example']) {
    assert.equal((await unmerged.ask('curl', '/admin//other', { host })).text, '/admin//other');
    for (const path of ['//admin/users', '/admin///users', '/%61dmin//users', '/%2Fadmin/users', '/admin/%2fusers']) {
      await unmerged.expect(['curl', path, 403, { host }]);
    }
  }
});

test('an absolute target is judged by its own host and path', async () => {
  const status = async (target) =>
    (await nginx.raw(`GET ${target} HTTP/1.1\r\nHost: shop.example\r\nConnection: close\r\n\r\n`)).status;
  assert.equal(await status('http://admin.example/admin/users'), 403);
  assert.equal(await status('http://bare.example'), 403);
  assert.equal(await status('http://bare.example?a'), 403);
  assert.equal(await status('http://bare.example/robots.txt'), 404);
});

test('subrequests are not judged, and exempt nobody', async () => {
  await nginx.expect(['curl', '/auth', 403], ['curl', '/authenticated', 200], ['curl', '/lenient-auth', 403]);
  assert.equal((await nginx.ask('curl', '/ssi')).text, '[part]');
});

test('a mirror gets what is forwarded, and nothing that is refused', async () => {
  await nginx.expect(
    ['gptbot', '/mirror/early', 403, post], ['reader', '/mirror/late', 403, post], ['curl', '/mirror/fine', 200, post]);
  await until(() => origin.hits('/copy/mirror/fine'), 'the copy');
  const copies = origin.requests.filter(({ target }) => target.startsWith('/copy'));
  assert.deepEqual(copies.map(({ target, body }) => [target, String(body)]), [['/copy/mirror/fine', 'order=1']]);
});

for (const path of [
  ...['set', 'auth', 'map'].flatMap((source) => ['direct', 'file', 'off'].map((next) => `/late/${source}/${next}`)),
  '/late/rewrite',
]) {
  test(`if= is read again before forwarding: ${path}`, () =>
    nginx.expect(['curl', path, 403, { headers: { role: 'guest' } }], ['curl', path, 200]));
}

test('a dry run only notes a late refusal', async () => {
  const response = await nginx.ask('curl', '/late/dry');
  assert.deepEqual([response.status, variablesOf(response).action], [200, 'deny']);
  await nginx.expect(['curl', '/late/mixed', 200]);
});

test('an allow cannot wait for auth_request', () =>
  nginx.expect(['curl', '/late/allow', 403, { headers: { role: 'admin' } }]));

test('reading if= leaves a location\'s captures alone', async () => {
  assert.equal((await nginx.ask('curl', '/captures/kept')).text, 'kept');
  await nginx.expect(['curl', '/captures/kept', 403, { headers: { 'user-agent': 'curl/6.0' } }]);
});

test('a malformed request gets its error page', async () => {
  const long = 'a'.repeat(9000);
  for (const [request, status] of [
    ['GET /../a HTTP/1.1\r\nHost: shop.example\r\n\r\n', 400],
    ['GET /%zz HTTP/1.1\r\nHost: shop.example\r\n\r\n', 400],
    ['get / HTTP/1.1\r\n\r\n', 400],
    ['GET / HTTP/1.1\r\n\r\n', 400],
    ['GET / HTTP/1.1\r\nHost: a/b\r\nSignature-Agent: "https://shopper.example"\r\n\r\n', 400],
    ['POST / HTTP/1.1\r\nHost: shop.example\r\nSignature-Input: a\r\nContent-Length: x\r\n\r\n', 400],
    [`GET / HTTP/1.1\r\nHost: shop.example\r\nSignature-Input: a\r\nCookie: ${long}\r\n\r\n`, 400],
    [`GET /${long} HTTP/1.1\r\n\r\n`, 414],
  ]) {
    const response = await nginx.raw(request);
    assert.deepEqual([response.status, response.text.endsWith('Bad.')], [status, true], request.slice(0, 80));
  }
  assert.equal((await nginx.raw('TRACE / HTTP/1.1\r\nHost: shop.example\r\nConnection: close\r\n\r\n')).status, 405);
});

test('a malformed request is no way into a guarded location', async (t) => {
  const guarded = await startStage(t, {
    server: `agent_guard on; error_page 400 414 = /app; location /app { ${deny} ${pass} }`,
  });
  const before = origin.requests.length;
  for (const request of ['\x01\r\n\r\n', 'GET / HTTP/1.1\r\n\r\n', `GET /${'a'.repeat(9000)} HTTP/1.1\r\n\r\n`]) {
    assert.equal((await guarded.raw(request)).status, 403);
  }
  assert.equal(origin.requests.length, before);
});
