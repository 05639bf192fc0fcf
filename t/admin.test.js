import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  adminFiles, adminLocation, adminTokens, api, checkConfig, createSigner, root, startNginx, startOrigin, thisFile,
  tokenLine, userAgents,
} from './lib/index.js';
import { checkLog, recordsFor } from './lib/sealed-log.js';

const origin = await startOrigin(thisFile);
origin.serve('/whoami', ({ headers: { cookie } }) => ({
  'sid=staff': { headers: { 'x-admin': 'ops' } },
  'sid=customer': {},
}[cookie] ?? { status: 401, headers: { 'x-admin': 'claimed' } }));

const signIn = 'auth_request /whoami; auth_request_set $admin $upstream_http_x_admin; agent_admin user=$admin;';
const passwords = 'auth_basic staff; auth_basic_user_file passwords;';

const nginx = await startNginx(thisFile, {
  listen: ['h2c'],
  files: { ...adminFiles, passwords: 'ops:{PLAIN}word\n' },
  http: `server { include listen.conf; server_name unlogged.example; ${adminLocation} }`,
  server: `
    agent_log agents.jsonl path=/shop;
    ${adminLocation}
    location /bare { agent_admin tokens=admins; }
    location /sso/ { ${signIn} }
    location /sso-page/ { ${signIn} recursive_error_pages off; error_page 401 = /sso-page/api/lockdown; }
    location /basic/ { ${passwords} agent_admin user=$remote_user; }
    location /if/ { agent_admin tokens=admins; if ($arg_a) { add_header X-If yes always; } }
    location /limited/ { agent_admin tokens=admins; limit_except GET { allow 127.0.0.1; deny all; } }
    location = /whoami { internal; proxy_pass ${origin.url}; proxy_pass_request_body off; proxy_set_header Content-Length ""; }
    location = /subrequest { auth_request /guard/api/lockdown; empty_gif; }
    location = /missing { error_page 404 = /guard/api/lockdown; return 404; }
    location = /missing-sso { error_page 404 = /sso/api/lockdown; return 404; }`,
});

const bearer = { authorization: `Bearer ${adminTokens.alice}` };
const basic = (pair) => ({ authorization: `Basic ${Buffer.from(pair).toString('base64')}` });
const json = { 'content-type': 'application/json' };
const off = { mode: 'off', reason: 'a drill' };

const summary = (response) =>
  `${response.status} ${/problem\+json/.test(response.headers['content-type']) ? response.json.code : ''}`.trim();
const get = async (path, headers = {}, more = {}) => summary(await nginx.request(path, { headers, ...more }));
const put = (location, headers, more) =>
  nginx.request(`${location}/api/lockdown`, { method: 'PUT', body: off, headers: { ...json, ...headers }, ...more });
const adminOf = async (...args) => (await put(...args)).json.change.by;

test('a token names its admin, as Bearer or as any user\'s password', async () => {
  assert.equal(await adminOf('/guard', bearer), 'alice');
  assert.equal(await adminOf('/guard', { authorization: `bearer  ${adminTokens.bob}` }, { via: 'h2c' }), 'bob');
  assert.equal(await adminOf('/guard', basic(`alice:${adminTokens.bob}`)), 'bob');

  const { headers } = await api(nginx, 'GET lockdown');
  assert.deepEqual([headers['cache-control'], headers['x-content-type-options']], ['no-store', 'nosniff']);
});

test('without a right token nothing is served, not even which calls there are', async () => {
  const hash = adminFiles.admins.split(/[:\n]/)[1];

  for (const path of ['/guard/', '/guard/api/lockdown', '/guard/api/nothing']) {
    for (const headers of [{}, { authorization: 'Bearer' }, basic('alice:'), { authorization: 'Basic !' }]) {
      assert.equal(await get(path, headers), '401 admin_token_missing');
    }
    for (const headers of [{ authorization: `Bearer ${hash}` }, basic('alice:guess'), { authorization: `${bearer.authorization}x` }]) {
      assert.equal(await get(path, headers), '401 admin_token_wrong');
    }
  }
  assert.match((await nginx.request('/guard/')).headers['www-authenticate'], /^Basic realm=/);
});

test('user= takes the name that auth_request or auth_basic vouches for', async () => {
  assert.equal(await adminOf('/sso', { cookie: 'sid=staff' }), 'ops');
  assert.equal(await get('/sso/api/lockdown', { 'cookie': 'sid=customer', 'x-admin': 'ops' }), '403 admin_unknown');
  assert.equal(await get('/sso/api/lockdown', bearer), '401');
  assert.equal(await get('/sso-page/api/lockdown'), '401');

  assert.equal(await adminOf('/basic', basic('ops:word')), 'ops');
  assert.equal(await get('/basic/api/lockdown', basic('ops:guess')), '401');
});

test('a page of another origin can neither read nor change', async () => {
  for (const headers of [
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site', 'origin': 'https://shop.example' },
    ...['null', 'https://other.example', 'https://shop.example:8443', 'https://shop.example.other.example']
      .map((value) => ({ origin: value })),
  ]) {
    assert.equal(summary(await put('/sso', { cookie: 'sid=staff', ...headers })), '403 cross_site');
    assert.equal(await get('/guard/api/lockdown', { ...bearer, ...headers }), '403 cross_site');
  }

  for (const headers of [{ 'sec-fetch-site': 'same-origin' }, { origin: 'https://shop.example' }]) {
    for (const via of ['http', 'h2c']) assert.equal(await adminOf('/guard', { ...bearer, ...headers }, { via }), 'alice');
  }
});

test('credentials that a browser adds by itself count only with JSON, which no form can send', async () => {
  const post = (location, headers) =>
    get(`${location}/api/blocks`, headers, { body: JSON.stringify({ account: 'a', reason: 'a drill' }) });

  for (const type of [undefined, 'text/plain', 'text/plain; application/json', 'application/x-www-form-urlencoded']) {
    assert.equal(await post('/guard', { ...basic(`a:${adminTokens.bob}`), 'content-type': type }), '415 json_required');
    assert.equal(await post('/sso', { ...bearer, 'cookie': 'sid=staff', 'content-type': type }), '415 json_required');
    assert.equal(await post('/guard', { ...bearer, 'content-type': type }), '201');
  }
  assert.equal(await post('/sso', { 'cookie': 'sid=staff', 'content-type': 'Application/JSON; charset=utf-8' }), '201');
});

test('a change needs a reason and a sound body', async () => {
  for (const [body, expected] of [
    ['', '400 reason_required'],
    ...[undefined, null, ' \n'].map((reason) => [{ mode: 'closed', reason }, '400 reason_required']),
    ...[
      { mode: 'closed', reason: 7 }, { mode: 'closed', reason: 'a'.repeat(1001) }, { mode: 'closed', reason: 'a\0' },
      { mode: 'closed', reason: 'a', by: 'bob' }, '{"mode":"off","mode":"closed","reason":"a"}',
      '{"mode":"closed","reason":"a"} x', '{"mode":', '[]', 'mode=closed&reason=a', '['.repeat(5000),
      Buffer.from('{"mode":"closed","reason":"\xff"}', 'latin1'),
    ].map((bad) => [bad, '400 invalid_request']),
    [`\ufeff${JSON.stringify(off)}`, '200'],
    [JSON.stringify(off) + ' '.repeat(100000), '200'],
  ]) {
    assert.equal(summary(await put('/guard', bearer, { body })), expected, `${JSON.stringify(body)}`.slice(0, 80));
    assert.equal((await api(nginx, 'GET lockdown')).json.mode, 'off');
  }
});

test('HEAD reads, and other methods and paths are told apart', async () => {
  const head = await api(nginx, 'HEAD lockdown');
  assert.deepEqual([head.status, head.text], [200, '']);

  for (const method of ['POST', 'PATCH', 'DELETE', 'OPTIONS']) {
    const response = await api(nginx, `${method} lockdown`);
    assert.deepEqual([summary(response), response.headers.allow], ['405 method_not_allowed', 'GET, HEAD, PUT']);
  }
  assert.equal(await get('/guard/', bearer, { method: 'POST' }), '405 method_not_allowed');

  for (const path of ['api', 'api/', 'api/lockdowns', 'api/lockdown/x', 'lockdown']) {
    assert.equal(await get(`/guard/${path}`, bearer), '404 not_found');
  }
});

test('a subrequest is never served, and an error page is no way in', async () => {
  assert.equal(await get('/subrequest', bearer), '403');
  assert.equal(await get('/missing'), '401 admin_token_missing');
  assert.equal(await get('/missing-sso'), '401');

  await nginx.request('/missing', { method: 'PUT', headers: bearer, body: { mode: 'closed', reason: 'a drill' } });
  assert.equal((await api(nginx, 'GET lockdown')).json.mode, 'off');
});

test('"if" and "limit_except" keep the API and its gate', async () => {
  const inIf = await nginx.request('/if/api/lockdown?a=1', { headers: bearer });
  assert.deepEqual([inIf.status, inIf.headers['x-if']], [200, 'yes']);
  assert.equal(await get('/if/api/lockdown?a=1'), '401 admin_token_missing');

  assert.equal(await adminOf('/limited', bearer), 'alice');
  assert.equal(summary(await put('/limited', {})), '401 admin_token_missing');
  assert.equal(summary(await put('/limited', bearer, { from: '127.0.0.2' })), '403');
});

test('a location works with or without its last slash', async () => {
  assert.equal(await adminOf('/bare', bearer), 'alice');
  assert.equal(await get('/bareapi/lockdown', bearer), '404');

  for (const path of ['/bare', '/guard']) {
    const { status, headers } = await nginx.request(path);
    assert.deepEqual([status, new URL(headers.location, nginx.url).pathname], [301, `${path}/`]);
  }
});

test('every change is in the sealed log, whatever its selectors, and from a server that has none', async () => {
  for (const host of ['shop.example', 'unlogged.example']) {
    const reason = `"${host}"\n<b>é\u202e`.padEnd(990, '.');
    await api(nginx, 'PUT lockdown', { mode: 'off', reason }, { as: 'bob', host });

    const { intent, outcome } = await recordsFor(nginx, (record) => record.agent_guard.admin?.reason === reason);
    assert.deepEqual(intent.agent_guard.admin, { user: 'bob', change: 'lockdown', mode: 'off', reason });
    assert.equal(outcome.http.response.status_code, 200);
    assert.ok(Date.parse(outcome['@timestamp']));
  }

  await api(nginx, 'PUT lockdown', { mode: 'ajar', reason: 'a slip' });
  const { outcome } = await recordsFor(nginx, (record) => record.agent_guard.admin?.reason === 'a slip');
  assert.equal(outcome.agent_guard.admin.error, 'invalid_request');

  checkLog(nginx);
  assert.doesNotMatch(readFileSync(nginx.path('agents.jsonl'), 'latin1'), /token-of-the/);
});

test('with no log at all, a change is in the error log whatever its level', async (t) => {
  const site = await startNginx(t, { files: adminFiles, server: `error_log error.log error; ${adminLocation}` });
  await api(site, 'PUT lockdown', { mode: 'closed', reason: 'two\nlines' });
  await site.log.waitFor(/an admin's change: \{"status":200,"user":"alice","change":"lockdown",.*"reason":"two\\(n|u000a)lines"/);
});

test('a mistake in the configuration names its place and its cure', async () => {
  const files = { ...adminFiles, empty: '# nobody\n', plain: `${tokenLine('ops', 'a')}dev:token\n` };

  for (const [server, message] of [
    ['location /a/ { agent_admin; }', /no open mode/],
    ['location /a/ { agent_admin tokens=admins user=$uri_of_admin; }', /either tokens=FILE or user=/],
    ['location /a/ { agent_admin tokens=absent; }', /absent/],
    ['location /a/ { agent_admin tokens=empty; }', /has no token/],
    ['location /a/ { agent_admin tokens=plain; }', /line 2 is not a name, a colon/],
    ['location /a/ { agent_admin user=ops; }', /one variable/],
    ['location /a/ { agent_admin user=$HTTP_x_user; }', /any client can send/],
    ['location /a/ { agent_admin user=$remote_addr; }', /proves nothing/],
    ['location /a/ { agent_admin user=$remote_user; }', /any client can choose/],
    [`location /a/ { ${passwords} satisfy any; agent_admin user=$remote_user; }`, /any client can choose/],
    [`location /a/ { ${passwords} agent_admin user=$remote_user; limit_except GET { auth_basic off; } }`, /any client can choose/],
    ['location = /a { agent_admin tokens=admins; }', /prefix location/],
    ['location ~ /a { agent_admin tokens=admins; }', /prefix location/],
    ['location @a { agent_admin tokens=admins; }', /prefix location/],
    ['location /a/ { agent_admin tokens=admins; empty_gif; }', /can serve nothing else/],
  ]) {
    const result = await checkConfig({ files, server });
    assert.equal(result.status, 1, server);
    assert.match(result.message, message);
    assert.match(result.message, /nginx\.conf:\d+/);
  }

  const unchecked = await checkConfig({ server: 'location /a/ { set $admin ops; agent_admin user=$admin; }' });
  assert.match(unchecked.message, /\[warn\].*whoever has a \$admin is an admin/);
  assert.deepEqual(nginx.log.lines(/whoever has/), []);
});

test('the manual\'s recipe keeps agents that show themselves out of an admin\'s session', async (t) => {
  const recipe = /Keeping agents out.*?```nginx\n(.*?)```/s.exec(readFileSync(join(root, 'docs/admin.md'), 'utf8'))[1];
  const signer = createSigner();
  const site = await startNginx(t, {
    files: { 'agent-admins': adminFiles.admins, 'agent-scripts': tokenLine('deploy', 'of-a-script'), 'keys.json': signer.jwks },
    http: `
      include agent-guard/agents.conf;
      agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
    server: recipe.replaceAll('/etc/nginx/', '').replace('http://127.0.0.1:8080', origin.url),
  });
  const status = async (...args) => (await site.request(...args)).status;

  for (const path of ['/backoffice/refunds', '/guard/api/lockdown']) {
    const as = (userAgent) => ({ path, headers: { ...bearer, 'cookie': 'sid=staff', 'user-agent': userAgent } });
    const agents = [userAgents.curl, userAgents.gptbot, undefined, userAgents.browser.replace('Chrome', 'HeadlessChrome')];

    assert.equal(await status(as(userAgents.browser)), 200);
    for (const agent of [...agents.map(as), signer.sign(as(userAgents.browser))]) assert.equal(await status(agent), 403);
  }
  assert.equal(origin.hits('/backoffice/refunds'), 1);

  const script = { headers: { authorization: 'Bearer of-a-script' } };
  assert.equal(await status('/guard-cli/api/lockdown', script), 200);
  assert.equal(await status('/guard-cli/api/lockdown', { ...script, from: '127.0.0.2' }), 403);
  assert.equal(await status('/guard-cli/api/lockdown', { headers: bearer }), 401);
});
