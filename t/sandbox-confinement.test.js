// No way leads from a sandbox to production.  This nginx has no Redis.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { castCatalog, castFiles, startStage } from './lib/cast.js';
import {
  adminFiles, adminLocation, api, checkConfig, reservePort, showVariables, startOrigin, thisFile, until, variablesOf,
} from './lib/index.js';
import { answerOf } from './lib/keyed-site.js';
import { counts, metricsLocation, scrape } from './lib/prometheus.js';
import { callerFromHeaders, inSession, namePattern, newAccount, startApplications } from './lib/sandbox.js';

const { production, copy, toProduction, toCopy } = await startApplications(thisFile);
const login = await startOrigin(thisFile, ({ headers }) =>
  (headers['x-user'] ? { headers: { 'x-user': headers['x-user'] } } : { status: 401 }));
const toNobody = `proxy_pass http://127.0.0.1:${await reservePort()};`;

/** A location that sends bots to a sandbox of its own. */
const pair = (name, sandbox, first = toProduction) => `
  location /${name} { agent_rule sandbox=@${name} class=automated; ${first} }
  location @${name} { ${sandbox} }`;

const guarded = 'auth_request /login; auth_request_set $user $upstream_http_x_user; agent_account $user;';

const nginx = await startStage(thisFile, {
  listen: ['h2c'],
  files: {
    ...adminFiles,
    'html/sorry.html': 'sorry',
    'html/locked.html': 'locked',
    'html/secret.txt': 'production',
    'html/file': 'production',
  },
  http: `
    agent_limit_zone one key=$arg_k rate=1r/d burst=1;
    proxy_cache_path cache keys_zone=pages:1m;

    server {
      include listen.conf;
      server_name inherits.example;
      agent_guard on;
      agent_rule sandbox=@copy class=automated;
      ${callerFromHeaders}
      proxy_cache pages;
      proxy_cache_key $request_uri;
      proxy_cache_valid 1h;
      expires 1h;
      location / { ${toProduction} }
      location @copy { ${toCopy} }
    }`,
  server: `
    agent_guard on;
    ${callerFromHeaders}
    ${showVariables('action', 'sandbox')}
    location / { ${toProduction} }
    location /off { agent_guard off; ${toProduction} }
    location /secret.txt { }
    location /sorry.html { }
    location /answer { return 200 production; }
    location /safe { internal; agent_sandbox_safe on; ${toCopy} }
    location = /login { internal; proxy_pass_request_body off; proxy_set_header Content-Length ""; proxy_pass ${login.url}; }
    location @production { ${toProduction} }
    location @json { return 502 '{"error":"down"}'; }
    location @signin { return 302 /signin; }

    ${pair('plain', toCopy)}
    ${pair('fallback', `error_page 502 = @production; ${toNobody}`)}
    ${pair('page', `error_page 502 /; ${toNobody}`)}
    ${pair('unguarded', `error_page 502 = /off; ${toNobody}`)}
    ${pair('recursive', `recursive_error_pages on; error_page 502 = /loop; ${toNobody}`)}
    location /loop { recursive_error_pages on; error_page 502 = /loop; ${toProduction} }
    ${pair('intercept', `proxy_intercept_errors on; error_page 404 = @production; ${toCopy}`)}
    ${pair('static', `error_page 502 /sorry.html; ${toNobody}`)}
    ${pair('disguise', `error_page 502 = /secret.txt; ${toNobody}`)}
    ${pair('json', `error_page 502 @json; ${toNobody}`)}
    ${pair('try', 'try_files /none @production;')}
    ${pair('rewrite', 'rewrite ^ /$arg_to last;')}
    ${pair('inner', `if ($arg_a) { proxy_pass ${copy.url}; } limit_except GET { proxy_pass ${copy.url}; } ${toCopy}`)}
    ${pair('mirrored', toCopy, `mirror /off; ${toProduction}`)}
    ${pair('mirroring', `mirror /off; mirror /safe; ${toCopy}`)}
    ${pair('after', `post_action /off; ${toCopy}`)}
    ${pair('bare', `agent_guard off; error_page 502 = /off; ${toNobody}`)}
    ${pair('ssi', `ssi on; ssi_types *; ${toCopy}`)}
    ${pair('front', toCopy, 'try_files $uri /off;')}
    ${pair('passed', toCopy, 'error_page 418 = @production; return 418;')}
    ${pair('file', toCopy, '')}
    ${pair('early', toCopy, 'return 200 production;')}
    ${pair('moved', toCopy, `${guarded} post_action /off; return 302 /;`)}
    ${pair('private', toCopy, `${guarded} ${toProduction}`)}
    ${pair('again', `auth_request /login; error_page 401 = @signin; ${toCopy}`)}
    ${pair('bypass', toCopy, `${guarded} error_page 401 = @production; ${toProduction}`)}
    ${pair('back', toCopy, `${guarded} error_page 401 = @back; ${toProduction}`)}
    ${pair('limited', toCopy, `agent_limit one; error_page 429 = @production; ${toProduction}`)}
    ${pair('locked', toCopy, `agent_limit one; error_page 429 /locked.html; ${toProduction}`)}
    location = /locked.html { auth_request /login; }
    ${pair('dry', toCopy, `agent_guard dry_run; ${toProduction}`)}
    ${pair('capped', `agent_sandbox ttl=1h per_client=2 max=3; ${toCopy}`)}
    ${pair('settled', `agent_sandbox ttl=1h; ${toCopy}`, 'agent_sandbox ttl=2h; rewrite ^ /off last;')}
    location /later { ${guarded} agent_rule sandbox=@plain class=any if=$user; ${toProduction} }
    ${adminLocation} ${metricsLocation}`,
});

/** Sends a bot's request, and fails if production gets anything. */
async function confined(path, description) {
  const before = production.requests.length;
  const response = await nginx.ask('curl', path, description);
  assert.deepEqual(production.requests.slice(before).map(({ target }) => target), [], path);
  return response;
}

const write = { body: 'tea' };
const user = (name) => ({ headers: { 'x-user': name } });

test('the copy gets the request as it was sent', async () => {
  for (const via of ['http', 'h2c']) {
    const body = 'x'.repeat(100000);
    const { json } = await confined('/plain/a%2Fb?c=d', { method: 'PUT', body, via });
    assert.deepEqual([json.application, json.method, json.target, json.body], ['copy', 'PUT', '/plain/a%2Fb?c=d', body]);
  }
});

test('every way in ends in the sandbox', async () => {
  for (const path of ['/front', '/passed', '/file', '/mirrored', '/inner', '/inner?a=1']) {
    for (const description of [{}, write]) {
      assert.equal((await confined(path, description)).json.application, 'copy', path);
    }
  }
  assert.equal((await confined('/later', user('ops'))).json.application, 'copy');
  assert.equal((await confined('/early')).status, 403);
});

test('no redirect leads out', async () => {
  for (const path of ['/fallback', '/page', '/unguarded', '/recursive', '/disguise', '/try', '/bare',
    ...['', 'off', 'answer', 'secret.txt', 'guard/', 'metrics'].map((to) => `/rewrite?to=${to}`)]) {
    for (const description of [{}, write]) {
      assert.equal(answerOf(await confined(path, description)), '502 sandbox_confined', path);
    }
  }
  await nginx.log.waitFor(/kept a sandboxed request out of location "@production".*agent_sandbox_safe on/);
  assert.equal(counts(await scrape(nginx), 'sandbox_confined_total')[''], 26);
});

test("nor does the copy's own answer", async () => {
  for (const to of ['/', '/off', '/secret.txt', '@production']) {
    copy.serve('/plain?accel', { headers: { 'x-accel-redirect': to } });
    assert.equal(answerOf(await confined('/plain?accel', write)), '502 sandbox_confined', to);
  }
  copy.serve('/intercept', { status: 404 });
  assert.equal(answerOf(await confined('/intercept', write)), '404 sandbox_confined');
});

test('an error page may be a file or a "return"', async () => {
  for (const [path, text] of [['/static', 'sorry'], ['/json', '{"error":"down"}']]) {
    const response = await confined(path, write);
    assert.deepEqual([response.status, response.text], [502, text]);
  }
});

test('a location that is marked safe may be reached, with the name', async () => {
  const { json } = await confined('/rewrite?to=safe', write);
  assert.deepEqual([json.application, json.body, namePattern.test(json.name)], ['copy', 'tea', true]);
});

test('no subrequest leads out', async () => {
  const before = production.requests.length;

  copy.serve('/ssi', { body: '[<!--# include virtual="/off" --><!--# include virtual="/secret.txt" -->]' });
  assert.equal((await confined('/ssi')).text, '[]');

  assert.equal((await confined('/after', write)).json.application, 'copy');

  const id = randomUUID();
  await confined(`/mirroring?${id}`, write);
  await until(() => copy.hits(`/safe?${id}`), 'the safe mirror');
  await nginx.ask('person', '/');
  assert.equal(production.requests.length, before + 1);
});

test('it enters after authentication, which names the account', async () => {
  const nameOf = async (name) => (await confined('/private', user(name))).json.name;
  assert.equal(await nameOf('ops'), await nameOf('ops'));
  assert.notEqual(await nameOf('ops'), await nameOf('sales'));

  assert.equal((await confined('/again', user('ops'))).json.application, 'copy');
  assert.equal((await confined('/again')).status, 302);
});

test('a rejected request reaches neither application', async () => {
  const before = copy.requests.length;
  assert.equal((await confined('/private', write)).status, 401);
  for (const path of ['/bypass', '/back']) assert.equal(answerOf(await confined(path, write)), '403 sandbox_confined');

  const confinements = async () => counts(await scrape(nginx), 'sandbox_confined_total')[''];
  const earlier = await confinements();
  assert.equal((await confined('/moved', write)).status, 302);
  await until(async () => await confinements() !== earlier, 'the post_action to be turned back');
  assert.equal(copy.requests.length, before);
});

test("it enters after limits, and a refusal's page is not production's to serve", async () => {
  const path = `/limited?k=${randomUUID()}`;
  assert.deepEqual([(await confined(path)).status, (await confined(path)).status, copy.hits(path)], [200, 429, 1]);

  const locked = path.replace('limited', 'locked');
  assert.deepEqual([(await confined(locked)).status, (await confined(locked, user('ops'))).text], [401, 'locked']);
});

test("production's cache is neither read nor filled, and nor is one in front", async () => {
  const ask = (who, path) => nginx.ask(who, path, { host: 'inherits.example', ...newAccount() });
  for (const order of [['person', 'curl', 'curl', 'person'], ['curl', 'curl', 'person', 'person']]) {
    const path = `/${randomUUID()}`;
    for (const who of order) {
      const { json, headers } = await ask(who, path);
      assert.deepEqual([json.application, headers['cache-control']],
        who === 'curl' ? ['copy', 'no-store'] : ['production', 'max-age=3600']);
    }
    assert.deepEqual([copy.hits(path), production.hits(path)], [2, 1]);
  }
});

test('a dry run diverts nothing, and names nothing', async () => {
  const before = counts(await scrape(nginx), 'sandbox_requests_total');
  const response = await nginx.ask('curl', '/dry', write);

  assert.deepEqual([response.json.application, variablesOf(response)], ['production', { action: 'sandbox' }]);
  assert.deepEqual(counts(await scrape(nginx), 'sandbox_requests_total'), before);
});

test("a location's own settings outlast a redirect, and outrank the sandbox's", async () => {
  assert.equal((await confined('/settled')).json.ttl, '7200');
});

test('without Redis the caps hold on the machine, and the API says what it needs', async () => {
  const answers = [];
  for (const [session, host] of [['a', 1], ['b', 1], ['c', 1], ['a', 1], ['d', 2], ['e', 2]]) {
    answers.push(answerOf(await confined('/capped', inSession(session, `198.51.100.${host}`))));
  }
  assert.deepEqual(answers, ['200', '200', '429 too_many_sandboxes', '200', '200', '503 sandboxes_full']);
  assert.equal(answerOf(await api(nginx, 'GET sandboxes')), '501 redis_required');
});

test('without Redis a name derives from the secret', async () => {
  const caller = newAccount();
  const nameOf = async () => (await confined('/plain', caller)).json.name;
  const name = await nameOf();

  assert.match(name, namePattern);
  await nginx.restart();
  assert.equal(await nameOf(), name);

  nginx.write({ 'state/secret': 'another secret, of 32 bytes or more' });
  await nginx.reload();
  assert.notEqual(await nameOf(), name);
});

test('a mistake fails the load, with its cure', async () => {
  for (const [directive, cure] of [
    ['agent_sandbox ttl=0', /above zero and up to 10y, or "ephemeral"/],
    ['agent_sandbox ttl=soon', /write a time/],
    ['agent_sandbox ttl=1d ephemeral', /takes no other parameter/],
    ['agent_sandbox max=0', /from 1 to/],
    ['agent_sandbox per_client=many', /from 1 to/],
    ['agent_sandbox on', /takes ttl=, max= and per_client=, or ephemeral/],
    ['agent_sandbox; agent_sandbox', /is duplicate/],
    ['agent_sandbox_safe on', /not allowed here/],
  ]) {
    const { status, message } = await checkConfig({ http: castCatalog, files: castFiles, server: `${directive};` });
    assert.equal(status, 1, directive);
    assert.match(message, cure);
    assert.match(message, /nginx\.conf:\d+/);
  }
});
