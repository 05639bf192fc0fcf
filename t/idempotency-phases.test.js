// Which requests agent_idempotency applies to, and how it goes with authentication, rules, limits and signatures.

import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createSigner, reservePort, startSignedSite, tempDir, thisFile, userAgents, writeFiles } from './lib/index.js';
import { changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';

const origin = await startOrders(thisFile);
const signer = createSigner();
const root = tempDir('www');
writeFiles(root, { 'shop/index.app': '', 'members/index.app': '', 'dav/.keep': '' });
chmodSync(join(root, 'dav'), 0o777);

const pass = `proxy_pass ${origin.url};`;

const nginx = await startKeyedSite(thisFile, {
  bots: { Shopper: signer },
  http: `
    agent_limit_zone two key=$http_x_client rate=1r/d burst=2;
    map $http_x_mode $keyed { keyed 1; }

    server { include listen.conf; server_name _ nameless.example; agent_idempotency on; location / { ${pass} } }

    server {
      include listen.conf;
      server_name inherits.example;
      agent_idempotency on;
      location / { ${pass} }
      location /off { agent_idempotency off; ${pass} }
      location /off/away { agent_idempotency off; rewrite ^ /x last; }
      location /into-off { rewrite ^ /off last; }
      location /if { if ($http_host) { set $seen 1; } ${pass} }
      location /except { limit_except GET { allow all; } ${pass} }
    }`,
  server: `
    root ${root};
    index index.app;
    location /plain { ${pass} }
    location /on { agent_idempotency on; ${pass} }
    location /required { agent_idempotency required; ${pass} }
    location @plain { ${pass} }
    location ~ index.app$ { ${pass} }

    location /rewritten { agent_idempotency on; rewrite ^ /plain last; }
    location /tried { agent_idempotency on; try_files $uri /plain; }
    location /tried-named { agent_idempotency on; try_files $uri @plain; }
    location /missed { agent_idempotency on; error_page 404 405 = @plain; }
    location /shop/ { agent_idempotency on; }
    location /to-on { rewrite ^ /on last; }
    location /dry-to-on { agent_idempotency dry_run; rewrite ^ /on last; }
    location /narrow-to-on { agent_idempotency required method=DELETE; rewrite ^ /on last; }
    location /to-narrow { agent_idempotency on; rewrite ^ /deletes last; }
    location /to-required { agent_idempotency on; rewrite ^ /required last; }

    location /deletes { agent_idempotency required method=DELETE; ${pass} }
    location /paths { agent_idempotency on path=/paths/in; ${pass} }
    location /bots { agent_guard off; agent_idempotency on class=automated; ${pass} }
    location /flagged { agent_idempotency on if=$keyed; ${pass} }

    location /members { agent_idempotency on; try_files $uri/ /members/index.app; }
    location = /members/index.app {
      auth_request /auth;
      auth_request_set $account $http_x_user;
      agent_account $account;
      ${pass}
    }
    location = /auth { if ($http_x_revoked) { return 401; } return 204; }

    ${['off', 'dry_run', 'on'].map((mode) => `location /guard-${mode} {
      agent_guard ${mode}; agent_idempotency on; agent_rule deny class=any if=$http_x_denied; ${pass}
    }`).join('\n')}
    location /exempt { agent_exempt from=127.0.0.0/8; agent_idempotency on; ${pass} }
    location /limited { agent_limit two; agent_idempotency on; ${pass} }
    location /forward { agent_idempotency on unknown=forward; ${pass} }
    location /apology { agent_idempotency required; error_page 400 422 /plain; ${pass} }
    location @required { agent_idempotency required; ${pass} }
    location @login { ${pass} }
    location /dry-fallback {
      agent_idempotency dry_run;
      error_page 502 = @required;
      proxy_pass http://127.0.0.1:${await reservePort()};
    }
    location /front { agent_idempotency required; error_page 400 = @plain; ${pass} }
    ${['$http_x_user', '""'].map((account, i) => `location /door${i} {
      agent_idempotency on; agent_account ${account}; auth_request /auth; error_page 401 = @login; ${pass}
    }`).join('\n')}
    location /dav { agent_idempotency on; dav_methods PUT DELETE; }`,
}, startSignedSite);

const inherits = { host: 'inherits.example' };

for (const [path, request, applies] of [
  ['/plain', {}, false],
  ...['/rewritten', '/tried', '/tried-named', '/missed', '/shop/', '/to-on', '/dry-to-on', '/narrow-to-on', '/to-narrow',
    '/dry-fallback',    '/guard-off', '/guard-dry_run', '/guard-on', '/exempt', '/paths/in'].map((each) => [each, {}, true]),
  ...['/', '/into-off', '/if', '/except'].map((each) => [each, inherits, true]),
  ['/off', inherits, false],
  ['/off/away', inherits, false],
  ['/paths/out', {}, false],
  ['/deletes', { method: 'DELETE' }, true],
  ['/deletes', {}, false],
  ['/bots', { headers: { 'user-agent': userAgents.curl } }, true],
  ['/bots', { headers: { 'user-agent': userAgents.browser } }, false],
  ['/flagged', { headers: { 'x-mode': 'keyed' } }, true],
  ['/flagged', {}, false],
]) {
  test(`it ${applies ? 'applies' : 'does not apply'} to ${path} ${JSON.stringify(request)}`, async () => {
    const keyed = order(path, request);
    const before = origin.requests.length;
    assert.deepEqual(await nginx.answers(keyed, keyed), ['201', applies ? '201 replayed' : '201']);
    assert.equal(origin.requests.length - before, applies ? 1 : 2);
  });
}

test('of two locations on the way, the stricter decides', async () => {
  assert.deepEqual(await nginx.answers(order('/to-required', { key: null })), ['400 idempotency_key_missing']);
});

for (const [way, path] of [['try_files', '/members/7'], ['index', '/members/']]) {
  test(`behind ${way}, the last location authenticates a retry and names the account`, async () => {
    const request = order(path, { key: way, headers: { 'x-user': 'ann' } });
    const [bob, revoked] = [{ 'x-user': 'bob' }, { 'x-revoked': '1' }].map((headers) => changed(request, { headers }));
    assert.deepEqual(await nginx.answers(revoked, request, bob, revoked, request),
      ['401', '201', '201', '401', '201 replayed']);
  });
}

test('a refusal by a rule uses no key, and comes before a replay', async () => {
  const request = order('/guard-on');
  const denied = changed(request, { headers: { 'x-denied': '1' } });
  assert.deepEqual(await nginx.answers(denied, request, denied), ['403 denied', '201', '403 denied']);
});

test('a dry run of the rules changes nothing for the key', async () => {
  const request = order('/guard-dry_run', { headers: { 'x-denied': '1' } });
  assert.deepEqual(await nginx.answers(request, request, changed(request, { body: 'x' })),
    ['201', '201 replayed', '422 idempotency_key_reused']);
});

test('a replay counts against limits, and a limited request uses no key', async () => {
  const [first, second] = [1, 2].map(() => order('/limited', { headers: { 'x-client': 'one' } }));
  assert.deepEqual(await nginx.answers(first, first, second, changed(second, { headers: { 'x-client': 'two' } })),
    ['201', '201 replayed', '429 rate_limited', '201']);
});

test('an error page for a refusal is fetched without the order', async () => {
  assert.deepEqual(await nginx.answers(order('/apology', { key: null })), ['400']);
  assert.deepEqual([origin.last.method, `${origin.last.body}`], ['GET', '']);
});

test("nginx's own DAV is an application too", async () => {
  const path = join(root, 'dav/list');
  const [put, remove] = ['PUT', 'DELETE'].map((method) => order('/dav/list', { method, body: method === 'PUT' ? 'tea' : '' }));

  assert.deepEqual(await nginx.answers(put), ['201']);
  assert.equal(readFileSync(path, 'utf8'), 'tea');
  assert.deepEqual(await nginx.answers(remove, remove, put), ['204', '204 replayed', '201 replayed']);
  assert.ok(!existsSync(path));
});

const signed = (path) => signer.sign(order(path), { digest: 'sha-256' });

for (const path of ['/on', '/shop/']) {
  test(`a signed request to ${path} may be sent again under its own key, and under no other`, async () => {
    const request = signed(path);
    const rekeyed = changed(request, { headers: { 'idempotency-key': `another-key-for-${path}` } });
    const resigned = signer.sign(order(path, { key: rekeyed.headers['idempotency-key'] }));

    assert.deepEqual(await nginx.answers(request, request, rekeyed, resigned),
      ['201', '201 replayed', '403 signature_replayed', '201']);
  });
}

test('a retry with a new signature is a replay', async () => {
  const request = order('/on');
  assert.deepEqual(await nginx.answers(signer.sign(request), signer.sign(request)), ['201', '201 replayed']);
});

test('a body that is not the signed one uses no key, and gets no replay', async () => {
  const request = signed('/on');
  const altered = changed(request, { body: '{"item":"gin"}' });
  assert.deepEqual(await nginx.answers(altered, request, altered), ['400 digest_mismatch', '201', '400 digest_mismatch']);
});

test('a key that is freed gives the nonce back', async () => {
  const request = signed('/on');
  origin.serve(request.path, () => ({ status: origin.hits(request.path) === 1 ? 401 : 201 }));
  assert.deepEqual(await nginx.answers(request, request, request), ['401', '201', '201 replayed']);
});

test('unknown=forward takes the same signature again', async () => {
  const request = signed('/forward');
  origin.serve(request.path, () => ({ status: 201, cut: origin.hits(request.path) === 1 }));
  await assert.rejects(nginx.request(request));
  assert.deepEqual(await nginx.answers(request, request), ['201', '201 replayed']);
});

for (const [who, path] of [['an account', '/door0'], ['a guest', '/door1']]) {
  test(`one whom authentication rejects can neither read nor take the key of ${who}`, async () => {
    const [first, second] = [0, 1].map(() => order(path, { headers: { 'x-user': 'ann' } }));
    const revoked = (request) => changed(request, { headers: { 'x-revoked': '1' } });
    assert.deepEqual(await nginx.answers(first, revoked(first), first), ['201', '201', '201 replayed']);
    assert.deepEqual(await nginx.answers(revoked(second), revoked(second), second), ['201', '201 replayed', '201']);
  });
}

test('a refused write keeps its status, whatever its error page answers', async () => {
  assert.equal((await nginx.request(order('/front', { key: null }))).status, 400);
});

test('in a server without a name, another port is another request', async () => {
  const request = order('/', { host: 'nameless.example:8001' });
  assert.deepEqual(await nginx.answers(request, request, changed(request, { host: 'nameless.example:8002' })),
    ['201', '201 replayed', '422 idempotency_key_reused']);
});
