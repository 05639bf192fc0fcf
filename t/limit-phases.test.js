// Limits among nginx's other directives: authentication, redirects and subrequests.

import assert from 'node:assert/strict';
import { startOrigin, thisFile, until } from './lib/index.js';
import { at, testBothStores, tokensLeft, withCookie, zone } from './lib/limited-site.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;

origin.serve('/whoami', ({ headers }) => {
  const user = /^Bearer (\w+)-\d$/.exec(headers.authorization)?.[1];
  return user ? { headers: { 'x-user': user } } : { status: 401 };
});
origin.serve('/missing', { status: 404 });
origin.serve('/accel', { headers: { 'x-accel-redirect': '/app' } });

const bearer = (token, address = '192.0.2.1') =>
  ({ headers: { ...at(address).headers, authorization: `Bearer ${token}`, cookie: 'sid=a' } });

const authenticated = {
  zones: zone('address', 'ip', 6) + zone('account', 'account', 3) + zone('session', 'session', 20),
  server: `
    agent_session $cookie_sid;
    agent_limit address;
    agent_limit session;
    location = /whoami { internal; ${pass} }
    location / {
      auth_request /whoami;
      auth_request_set $account $upstream_http_x_user;
      agent_account $account;
      agent_limit account;
      ${pass}
    }
    location /front {
      auth_request /whoami;
      auth_request_set $account $upstream_http_x_user;
      agent_account $account;
      agent_limit account;
      try_files /none @app;
    }
    location @app { ${pass} }
    location /open { ${pass} }
    location /either { satisfy any; allow all; auth_request /whoami; ${pass} }`,
};

testBothStores('an account from auth_request outlasts its token and a redirect', authenticated, async ({ room }) => {
  assert.equal(await room('curl', '/', bearer('ann-1')), 3);
  assert.equal(await room('curl', '/', bearer('ann-2', '192.0.2.2')), 0);
  assert.equal(await room('curl', '/front', bearer('ann-3', '192.0.2.2')), 0);
  assert.equal(await room('curl', '/front', bearer('bob-1', '192.0.2.2')), 3);
});

testBothStores('wrong passwords count against the address alone, and are then stopped', authenticated,
  async ({ machines }) => {
    const [first, last] = [machines[0], machines.at(-1)];
    const checks = origin.hits('/whoami');
    const statuses = [];
    while (statuses.length < 8) statuses.push((await first.ask('curl', '/', bearer('wrong'))).status);

    assert.deepEqual(statuses, [...Array(6).fill(401), 429, 429]);
    assert.equal(origin.hits('/whoami') - checks, 6);
    assert.deepEqual(tokensLeft(await last.ask('curl', '/', bearer('ann-1', '192.0.2.2'))),
      { address: 5, session: 19, account: 2 });
  });

testBothStores('wrong passwords on one machine count on all', authenticated, async ({ machines, redis }) => {
  const written = async () => /calls=(\d+)/.exec((await redis.info()).cmdstat_mget)?.[1];
  for (let i = 1; i <= 6; i++) {
    await machines[0].ask('curl', '/', bearer('wrong'));
    if (redis) await until(async () => await written() >= i, 'Redis to hear of it');
  }
  assert.equal((await machines.at(-1).ask('curl', '/open', at('192.0.2.1'))).status, 429);
});

testBothStores('satisfy any lifts no limit', authenticated, async ({ room }) => {
  assert.equal(await room('curl', '/either'), 6);
});

const redirects = {
  zones: zone('address', 'ip', 50) + zone('session', 'session', 50)
    + zone('first', 'session', 2) + zone('last', 'session', 50),
  files: { 'html/dir/index.html': 'index', 'html/page.shtml': '<!--# include virtual="/app" -->'.repeat(3) },
  server: `
    agent_session $cookie_sid;
    agent_limit address;
    agent_limit session;
    location /app       { agent_limit last; ${pass} }
    location @app       { agent_limit last; ${pass} }
    location /unguarded { agent_guard off; ${pass} }
    location /try       { agent_limit first; try_files /none /app; }
    location /named     { agent_limit first; try_files /none @app; }
    location /rewrite   { agent_limit first; rewrite ^ /app last; }
    location /escape    { agent_limit first; rewrite ^ /unguarded last; }
    location = /dir/    { agent_limit first; }
    location /dir/      { agent_limit last; }
    location /missing   { agent_limit first; proxy_intercept_errors on; error_page 404 = /app; ${pass} }
    location /accel     { agent_limit first; ${pass} }
    location /jump      { agent_limit first; error_page 418 = @app; return 418; }
    location /return    { agent_limit first; return 200; }
    location /page      { agent_limit first; ssi on; ssi_types *; }
    location /mirrored  { agent_limit first; mirror /app/copy; ${pass} }
    location = /app/copy { agent_limit last; proxy_pass ${origin.url}/copy; }
    location /dear      { agent_limit session cost=3; try_files /none /dearer; }
    location /dearer    { agent_limit session cost=7; ${pass} }
    location /dry       { agent_guard dry_run; agent_limit first; try_files /none /app; }`,
};

testBothStores('every location on the way is paid, and each zone once', redirects, async ({ ask, room }) => {
  const paths = ['/try', '/named', '/rewrite', '/dir/', '/missing', '/accel', '/jump'];
  for (const [i, path] of paths.entries()) {
    const client = { headers: { 'cookie': `sid=${i}`, 'x-forwarded-for': `192.0.2.${i}` } };
    assert.deepEqual(tokensLeft(await ask('curl', path, client)), { address: 49, session: 49, first: 1, last: 49 }, path);
    assert.equal(await room('curl', path, client), 1, path);
  }
});

testBothStores('a redirect may raise the cost, and lifts no limit', redirects, async ({ ask, room }) => {
  assert.deepEqual(tokensLeft(await ask('curl', '/dear', withCookie('sid=a'))), { address: 49, session: 43 });
  assert.equal(await room('curl', '/escape', withCookie('sid=b')), 2);
});

testBothStores("a dry location's limit refuses nothing further on", redirects, async ({ statuses }) => {
  assert.deepEqual(await statuses(4, 'curl', '/dry', withCookie('sid=a')), [200, 200, 200, 200]);
});

testBothStores('return pays nothing', redirects, async ({ room }) => {
  assert.equal(await room('curl', '/return', withCookie('sid=a')), Infinity);
  assert.equal(await room('curl', '/try', withCookie('sid=a')), 2);
});

testBothStores('subrequests pay nothing, and a limited request is not mirrored', redirects, async ({ ask, room }) => {
  const page = await ask('curl', '/page.shtml', withCookie('sid=a'));
  assert.equal(page.text.match(/"target":/g).length, 3);

  const copies = origin.hits('/copy');
  assert.equal(await room('curl', '/mirrored', withCookie('sid=b')), 2);
  await until(() => origin.hits('/copy') >= copies + 2, 'the copies');

  assert.deepEqual(tokensLeft(await ask('curl', '/app', withCookie('sid=a'))), { address: 46, session: 48, last: 49 });
  assert.equal(origin.hits('/copy'), copies + 2);
});

const pages = {
  zones: zone('address', 'agent,ip', 3) + zone('session', 'session', 1),
  server: `
    agent_session $cookie_sid;
    proxy_intercept_errors on;
    location = /whoami { internal; ${pass} }
    location /limited  { agent_limit session; empty_gif; }
    location /exempt   { agent_exempt class=any; empty_gif; }
    location /login    { agent_limit address; auth_request /whoami; error_page 401 /$arg_page; ${pass} }
    location /missing  { agent_limit address; error_page 404 /$cookie_page; ${pass} }`,
};

for (const page of ['limited', 'exempt']) {
  testBothStores(`an error page that is ${page} refunds no wrong password`, pages, async ({ machines: [nginx] }) => {
    await nginx.ask('curl', '/limited', withCookie('sid=a'));
    const checks = origin.hits('/whoami');
    for (let i = 0; i < 6; i++) await nginx.ask('curl', `/login?page=${page}`, bearer('wrong'));
    assert.equal(origin.hits('/whoami') - checks, 3);
  });

  testBothStores(`an error page that is ${page} neither refunds nor refuses a write that was made`, pages,
    async ({ ask, statuses }) => {
      await ask('curl', '/limited', withCookie('sid=a'));
      assert.deepEqual(await statuses(5, 'curl', '/missing', { ...withCookie(`sid=a; page=${page}`), body: 'an order' }),
        [404, 404, 404, 429, 429]);
    });
}
