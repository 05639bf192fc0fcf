// Actions, the order of rules and blocks, exemptions, and dry runs.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { everyone, startStage } from './lib/cast.js';
import { showVariables, startOrigin, thisFile, userAgents, variablesOf, visitor } from './lib/index.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;
const post = { body: 'item=1' };

const actions = ['allow', 'mask', 'deny', 'hide'];
const pairs = actions.flatMap((outer) => actions.map((inner) => [outer, inner]));

const actionLocations = actions.map((action) =>
  `location /${action} { agent_rule ${action} class=automated; ${pass} }`).join('\n');

const server = (name, directives) =>
  `server { include listen.conf; server_name ${name}; ${directives} }`;

const nginx = await startStage(thisFile, {
  logLevel: 'info',
  http: `
    agent_guard on;
    ${showVariables('action', 'refusal')}
    agent_rule deny class=automated path=/by-http;

    ${server('closed.example', `
      agent_exempt from=192.0.2.0/24;
      agent_exempt class=any path=/health;
      agent_rule deny class=any;
      location / { ${pass} }
      location /loose { agent_rule allow class=any; ${pass} }
      location /feed { agent_exempt class=anonymous purpose=feed; ${pass} }
      location /search { agent_exempt bot=Googlebot; ${pass} }
      location /both { agent_rule hide class=any; agent_exempt class=browser; ${pass} }
      location /off { agent_guard off; ${pass} }`)}

    ${server('hidden.example', `agent_rule hide class=any; location / { ${pass} }`)}
    ${server('dry.example', `agent_guard dry_run; ${actionLocations}`)}
    ${server('off.example', `agent_guard off; ${actionLocations}`)}`,
  server: `
    agent_rule mask class=automated path=/by-server;
    ${actionLocations}
    location / { ${pass} }
    location /by- { agent_rule allow class=any; ${pass} }

    location /first {
      agent_rule allow bot=Googlebot;
      agent_rule mask  purpose=training;
      agent_rule hide  class=verified,spoofed;
      agent_rule deny  class=anonymous;
      ${pass}
    }

    ${pairs.map(([outer, inner]) => `location /pair/${outer}/${inner} {
      agent_rule ${outer} class=automated;
      location /pair/${outer}/${inner}/x { agent_rule ${inner} class=automated; ${pass} }
    }`).join('\n')}

    location /proven { agent_rule allow purpose=search,feed; agent_rule deny class=any; ${pass} }
    location /claimed { agent_rule allow class=any purpose=search,feed; agent_rule deny class=any; ${pass} }
    location /verified-only { agent_rule allow class=verified; agent_rule deny class=automated; ${pass} }
    location /no-search { agent_rule deny purpose=search; ${pass} }`,
});

const closed = { host: 'closed.example' };

test('a request that no rule matches goes on', async () => {
  assert.deepEqual(await nginx.whoGets(200, '/'), everyone);
  assert.deepEqual(variablesOf(await nginx.ask('curl', '/')), { action: 'allow' });
});

test('allow forwards the request whole', async () => {
  const { json } = await nginx.ask('curl', '/allow?a=1', post);
  assert.deepEqual([json.method, json.target, json.body], ['POST', '/allow?a=1', 'item=1']);
});

for (const [action, description, status, refusal] of [
  ['deny', {}, 403, 'denied'],
  ['deny', post, 403, 'denied'],
  ['hide', {}, 404, 'hidden'],
  ['hide', post, 404, 'hidden'],
  ['mask', {}, 200, 'masked'],
  ['mask', post, 403, 'denied'],
]) {
  test(`${action} answers a ${description.body ? 'write' : 'read'} with ${status}, and forwards nothing`, async () => {
    const before = origin.requests.length;
    const response = await nginx.ask('curl', `/${action}`, description);
    assert.equal(response.status, status);
    assert.deepEqual(variablesOf(response), { action, refusal });
    assert.equal(origin.requests.length, before);

    assert.equal((await nginx.ask('person', `/${action}`, description)).json.target, `/${action}`);
  });
}

test('mask has an empty body that is not to be indexed', async () => {
  const { text, headers } = await nginx.ask('curl', '/mask');
  assert.deepEqual([text, headers['content-length'], headers['x-robots-tag']], ['', '0', 'noindex']);
});

test('hide has the very page of a missing file', async () => {
  const hidden = await nginx.ask('curl', '/hide');
  const missing = await nginx.ask('curl', '/no-such-file', { host: 'off.example' });
  assert.equal(missing.status, 404);
  assert.deepEqual([hidden.text, hidden.headers['content-type']], [missing.text, missing.headers['content-type']]);
});

test('in one block the first match decides, however strict the later ones', async () => {
  const expected = { googlebot: 'allow', gptbot: 'mask', impostor: 'hide', curl: 'deny', person: 'allow' };
  for (const [who, action] of Object.entries(expected)) {
    assert.equal(variablesOf(await nginx.ask(who, '/first')).action, action, who);
  }
});

test('across blocks the strictest verdict wins', async () => {
  for (const [outer, inner] of pairs) {
    const strictest = actions[Math.max(actions.indexOf(outer), actions.indexOf(inner))];
    const response = await nginx.ask('curl', `/pair/${outer}/${inner}/x`);
    assert.equal(variablesOf(response).action, strictest, `${inner} inside ${outer}`);
  }
});

test('an inner allow lifts no rule of http or server', async () => {
  assert.equal(variablesOf(await nginx.ask('curl', '/by-http')).action, 'deny');
  assert.equal(variablesOf(await nginx.ask('curl', '/by-server')).action, 'mask');
  assert.deepEqual(await nginx.whoGets(200, '/loose', closed), []);
});

test('allow by name needs proof, unless class= says otherwise', async () => {
  assert.deepEqual(await nginx.whoGets(200, '/proven'), ['googlebot']);
  assert.deepEqual(await nginx.whoGets(200, '/claimed'), ['reader', 'googlebot', 'impostor']);
});

test('an exemption lifts the rules of outer blocks, for those it names', async () => {
  assert.deepEqual(await nginx.whoGets(200, '/feed', closed), ['reader']);
  assert.deepEqual(await nginx.whoGets(200, '/search', closed), ['googlebot']);
});

test('an exemption lifts the rules of its own and inner blocks', async () => {
  await nginx.expect(
    ['person', '/both', 200, closed],
    ['curl', '/both', 404, closed],
    ['curl', '/both', 200, { ...closed, headers: { 'x-forwarded-for': '192.0.2.9' } }]);
});

test('an exemption is logged with its place', async () => {
  const mark = nginx.log.mark();
  assert.deepEqual(variablesOf(await nginx.ask('reader', '/feed', closed)), { action: 'exempt' });
  await nginx.log.waitFor(/exempted by \S+nginx\.conf:\d+/, mark);
});

test('a path earns an exemption only if the origin will read it as nginx does', async () => {
  for (const place of ['feed', 'health']) {
    await nginx.expect(
      ['reader', `/${place}/a%20b?next=/../x`, 200, closed],
      ...[`/admin/../${place}`, `/admin/%2e%2e/${place}`, `/admin%2F..%2F${place}`, `//${place}`,
        `/${place}/..;/admin`, `/${place}/..\\admin`, `/${place}/%252e%252e/admin`,
      ].map((path) => ['reader', path, 403, closed]));
  }
});

test('a location can switch the guard off', async () => {
  assert.deepEqual(await nginx.whoGets(200, '/off', closed), everyone);
});

test('no rule refuses a read of robots.txt, security.txt or an ACME token', async () => {
  for (const host of ['closed.example', 'hidden.example']) {
    for (const path of ['/robots.txt', '/.well-known/security.txt', '/.well-known/acme-challenge/Ab-_9']) {
      assert.deepEqual(await nginx.whoGets(200, path, { host }), everyone, `${host}${path}`);
      await nginx.expect(['curl', path, 200, { host, method: 'HEAD' }]);
    }
  }
});

test('writes to those paths, and paths that resemble them, are judged', async () => {
  await nginx.expect(
    ['curl', '/robots.txt', 403, { ...closed, ...post }],
    ['curl', '/.well-known/acme-challenge/a', 403, { ...closed, method: 'PUT' }],
    ...['/robots.txt/x', '/robots.txt.php', '/a/robots.txt', '/admin/../robots.txt', '/.well-known/other',
      '/.well-known/acme-challenge/../../admin', '/.well-known/acme-challenge/..;/..;/admin',
    ].map((path) => ['curl', path, 403, closed]));
});

test('a search bot that is refused only for want of a check gets 503', async () => {
  const unchecked = visitor(userAgents.googlebot, '10.1.2.3');
  const response = await nginx.request('/verified-only', unchecked);
  assert.deepEqual([response.status, response.json.code], [503, 'identity_unchecked']);
  assert.match(response.headers['retry-after'], /^[1-9]\d*$/);

  assert.equal((await nginx.request('/no-search', unchecked)).status, 403);
  assert.equal((await nginx.request('/verified-only', visitor(userAgents.gptbot, '10.1.2.3'))).status, 403);
  await nginx.expect(['impostor', '/verified-only', 403]);
});

test('a dry run decides as "on" does, and answers as "off" does', async () => {
  const seen = ({ status, headers, json }) => ({
    status,
    names: Object.keys(headers).filter((name) => !name.startsWith('x-agent-')),
    forwarded: json,
  });

  for (const action of actions) {
    for (const description of [{}, post]) {
      const [on, dry, off] = await Promise.all(['shop', 'dry', 'off'].map(
        (name) => nginx.ask('curl', `/${action}`, { ...description, host: `${name}.example` })));
      assert.deepEqual(variablesOf(dry), variablesOf(on));
      assert.deepEqual(variablesOf(off), {});
      assert.deepEqual(seen(dry), seen(off));
    }
  }
});

test('a dry run logs what it would have refused', async () => {
  const mark = nginx.log.mark();
  await nginx.expect(['curl', '/deny', 200, { host: 'dry.example' }]);
  await nginx.log.waitFor(/would have refused with "denied"/, mark);
});

test('a reload changes the rules', async (t) => {
  const rule = (action) => `agent_guard on; agent_rule ${action} bot=curl; location / { ${pass} }`;
  const changing = await startStage(t, { server: rule('deny') });
  await changing.expect(['curl', '/', 403]);
  await changing.reload({ server: rule('hide') });
  await changing.expect(['curl', '/', 404]);
});
