// The challenge as HTTP: tickets, solutions and passes, on one machine.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { browsing, buyPass, challengeOf, cookieOf, newChallenge, ownPaths, redeem, solve } from './lib/challenge.js';
import {
  checkConfig, createSigner, realip, showVariables, startNginx, startOrigin, thisFile, until, userAgents, variablesOf,
} from './lib/index.js';
import { counts, metricsLocation, scrape } from './lib/prometheus.js';
import { linesOf, outcomeFor } from './lib/sealed-log.js';

const signer = createSigner();
const origin = await startOrigin(thisFile);
const app = `proxy_pass ${origin.url};`;
const challenged = `agent_rule challenge class=any; ${app}`;
const bots = `
  agent_bot Googlebot operator=Google purpose=search cidr=203.0.113.0/24;
  agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`;

const nginx = await startNginx(thisFile, {
  listen: ['tls'],
  serverName: 'shop.example other.example',
  files: { 'keys.json': signer.jwks, 'html/sorry.html': 'sorry' },
  http: `${bots}
    agent_limit_zone per_pass key=pass,ip rate=1r/d burst=2;
    agent_challenge work=5000;
    agent_challenge_text message "Ours & <b>yours</b>";
    map $http_accept_language $title { ~^de "Einen Moment"; }
    ${showVariables('challenge_status', 'pass_status', 'pass', 'refusal')}
    server { include listen.conf; server_name dry.example; agent_guard dry_run; location / { ${challenged} } }`,
  server: `${realip} ${metricsLocation}
    agent_guard on;
    agent_log agents.jsonl;
    location /          { ${challenged} }
    location /open      { ${app} }
    location /hard      { agent_challenge work=10000; ${challenged} }
    location /brief     { agent_challenge ttl=1s; ${challenged} }
    location /wait      { agent_challenge noscript=wait; ${challenged} }
    location /limited   { agent_limit per_pass; ${challenged} }
    location /returns   { agent_rule challenge class=any; return 200 secret; }
    location /later     { try_files /missing @app; }
    location @app       { ${challenged} }
    location /if        { set $late 1; uninitialized_variable_warn off; agent_rule challenge class=any if=$late; ${app} }
    location /worded    { agent_challenge_text title $title; agent_challenge_text no_script $arg_say; ${challenged} }
    location = /sorry.html { }
    location /dressed {
      error_page 403 /sorry.html;
      expires 1h;
      gzip on;
      add_header Content-Security-Policy "default-src 'none'" always;
      add_header CDN-Cache-Control max-age=600 always;
      ${challenged}
    }`,
});

const visit = (path, cookie, description) => nginx.request(path, browsing({ cookie }, description));
const answerOf = (response) => `${response.status} ${variablesOf(response).challenge_status}`;
const passStatus = async (...args) => variablesOf(await visit(...args)).pass_status;
const flip = (text, at) => text.slice(0, at) + (text[at] === '0' ? '1' : '0') + text.slice(at + 1);

test('a browser gets a page, and for its solution a pass', async () => {
  const page = await visit('/first');
  assert.equal(answerOf(page), '403 page');
  assert.equal(page.headers['content-type'], 'text/html; charset=utf-8');
  assert.equal(page.headers['set-cookie'], undefined);
  assert.equal(origin.hits('/first'), 0);

  const bought = await redeem(nginx, solve(challengeOf(page)));
  assert.equal(answerOf(bought), '204 solved');
  assert.equal(bought.headers['cache-control'], 'no-store');

  const served = await visit('/first', cookieOf(bought));
  assert.equal(served.status, 200);
  assert.deepEqual(variablesOf(served), { pass_status: 'valid', pass: /Request: <code>(\w{16})/.exec(page.text)[1] });
});

test('a client that cannot run the page gets a problem', async () => {
  const requests = [
    { headers: { 'user-agent': userAgents.curl, 'accept': '*/*' } },
    browsing({ accept: 'application/json' }),
    browsing({ accept: 'application/atom+xml' }),
    { method: 'PROPFIND' },
    { body: { a: 1 } },
  ];
  for (const request of requests) {
    const response = await nginx.request('/api', request);
    assert.equal(answerOf(response), '403 problem');
    assert.equal(response.json.code, 'challenge_required');
  }

  const form = await nginx.request('/api', browsing({}, { body: 'a=1' }));
  assert.equal(answerOf(form), '403 problem');
  assert.doesNotMatch(form.text, /<script/);
  assert.equal(origin.hits('/api'), 0);
});

test('HEAD gets the headers of the page alone', async () => {
  const [head, get] = [await visit('/', undefined, { method: 'HEAD' }), await visit('/')];
  assert.deepEqual([answerOf(head), head.text], ['403 page', '']);
  assert.equal(head.headers['content-length'], get.headers['content-length']);
});

test('proven bots and robots.txt skip it, and a mere name does not', async () => {
  const googlebot = (address) => browsing({ 'user-agent': userAgents.googlebot, 'x-forwarded-for': address });
  assert.equal((await nginx.request('/', googlebot('203.0.113.7'))).status, 200);
  assert.equal((await nginx.request('/', googlebot('198.51.100.7'))).status, 403);
  assert.equal((await nginx.request(signer.sign('/'))).status, 200);
  assert.equal((await visit('/robots.txt')).status, 200);
});

test('it holds before "return", after "try_files" and for a late condition', async () => {
  const cookie = await buyPass(nginx);
  for (const path of ['/returns', '/later', '/if']) {
    assert.equal(answerOf(await visit(path)), '403 page', path);
    assert.equal((await visit(path, cookie)).status, 200, path);
  }
});

test("the site's error page, policy and caching do not touch the page", async () => {
  const page = await nginx.request('/dressed', browsing({ 'accept-encoding': 'gzip' }));
  assert.ok(challengeOf(page).ticket);
  assert.match(page.headers['content-security-policy'], /^default-src 'none'; style-src 'sha256-[^,]*$/);
  assert.deepEqual([page.headers['cache-control'], page.headers['cdn-cache-control']], ['no-store', undefined]);

  const other = await nginx.request('/dressed');
  assert.deepEqual([other.status, other.text], [403, 'sorry']);
});

test('texts are replaced one by one, and stay text', async () => {
  const german = await nginx.request('/worded?say="><script>', browsing({ 'accept-language': 'de' }));
  assert.match(german.text, /<h1>Einen Moment<\/h1>\n<p>Ours &amp; &lt;b&gt;yours&lt;\/b&gt;<\/p>/);
  assert.equal(challengeOf(german).says, '&quot;&gt;&lt;script&gt;');
  assert.match((await visit('/worded')).text, /<h1>One moment, please<\/h1>/);
});

test('the cookie suits the scheme that the browser uses', async () => {
  const attributes = async (description) => (await redeem(nginx, solve(await newChallenge(nginx)), description))
    .headers['set-cookie'][0].replace(/=\w{78};/, ';');
  const plain = 'agent_pass; Max-Age=604800; Path=/; HttpOnly; SameSite=Lax';
  const secure = `__Host-${plain}; Secure`;

  assert.equal(await attributes(), plain);
  assert.equal(await attributes({ via: 'h2' }), secure);
  assert.equal(await attributes({ headers: { origin: 'https://shop.example' } }), secure);
  assert.equal(await attributes({ headers: { 'x-forwarded-proto': 'https' } }), secure);
  assert.equal(await attributes({ via: 'https', headers: { origin: 'http://shop.example' } }), plain);
  assert.equal((await visit('/', await buyPass(nginx, '/', { via: 'h2' }), { via: 'h2' })).status, 200);
});

test('a forged or altered solution buys nothing, and spoils nothing', async () => {
  const solution = solve(await newChallenge(nginx));
  const pass = (await buyPass(nginx)).split('=')[1];
  const wrong = [
    undefined, '', '.', solution.slice(0, 78), solution.slice(0, -8), `${solution}0`, solution.replace(/.$/, 'g'),
    ...[0, 1, 3, 10, 20, 27, 40, 77, 86].map((at) => flip(solution, at)),
    `${(await newChallenge(nginx)).ticket}${solution.slice(78)}`,
    solve({ ticket: solution.slice(0, 78), target: 2 ** 32 }),
    solve({ ticket: pass, target: (await newChallenge(nginx)).target }),
  ];
  for (const text of wrong) {
    const response = await redeem(nginx, text);
    assert.deepEqual([response.status, response.json.code, cookieOf(response)], [403, 'solution_invalid', undefined], text);
    assert.equal(variablesOf(response).refusal, 'solution_invalid');
  }
  assert.equal(answerOf(await redeem(nginx, solution, { host: 'other.example' })), '403 invalid');
  assert.equal(answerOf(await redeem(nginx, solution)), '204 solved');
});

test('one solution buys one pass, however many bring it at once', async () => {
  const solution = solve(await newChallenge(nginx));
  const answers = await Promise.all(Array.from({ length: 12 }, async () => answerOf(await redeem(nginx, solution))));
  assert.deepEqual(answers.sort(), ['204 solved', ...Array(11).fill('403 reused')]);
});

test('an altered pass, a ticket or the pass of another host is no pass', async () => {
  const cookie = await buyPass(nginx);
  const { ticket } = await newChallenge(nginx);
  const wrong = [11, 12, 14, 20, 30, 38, 45, 88].map((at) => flip(cookie, at));

  for (const text of [...wrong, `${cookie}0`, cookie.slice(0, -1), 'agent_pass=', `agent_pass=${ticket}`]) {
    const response = await visit('/', text);
    assert.deepEqual([response.status, variablesOf(response).pass_status], [403, 'invalid'], text);
  }
  assert.equal(await passStatus('/', cookie, { host: 'other.example' }), 'invalid');
  assert.equal(await passStatus('/', cookie, { host: 'SHOP.example.:8080' }), 'valid');
  assert.equal(await passStatus('/', `x_${cookie}`), undefined);
});

test('a pass is found among up to eight cookies of its name', async () => {
  const cookie = await buyPass(nginx);
  const stale = (count) => `a=b; ${`${flip(cookie, 50)}; `.repeat(count)}`;
  assert.equal(await passStatus('/', `${stale(7)}${cookie};z=1`), 'valid');
  assert.equal(await passStatus('/', `${stale(8)}${cookie}`), 'invalid');

  const lines = ['GET / HTTP/1.0', 'Host: shop.example', `Cookie: ${stale(1)}`, `Cookie: ${cookie}`];
  assert.equal((await nginx.raw(`${lines.join('\r\n')}\r\n\r\n`)).status, 200);
});

test('a pass counts where no more work is asked than it cost', async () => {
  const cheap = await visit('/hard', await buyPass(nginx));
  assert.deepEqual([cheap.status, variablesOf(cheap).pass_status], [403, 'weak']);

  const dear = await buyPass(nginx, '/hard');
  for (const path of ['/hard', '/', '/wait']) assert.equal((await visit(path, dear)).status, 200);
});

test('a pass that many addresses share is one client', async () => {
  const [shared, own] = [await buyPass(nginx), await buyPass(nginx)];
  const statuses = [];
  for (const [cookie, host] of [[shared, 1], [shared, 2], [`__Host-${shared}`, 3], [own, 3]]) {
    statuses.push((await nginx.request('/limited', browsing({ cookie, 'x-forwarded-for': `198.51.100.${host}` }))).status);
  }
  assert.deepEqual(statuses, [200, 200, 429, 200]);
});

test('the way back never leaves the site', async () => {
  const cookie = await buyPass(nginx);
  for (const back of ['/a?b=//c', '//evil.example/', '/\\evil.example', '///evil.example', '/%2F/evil.example', '/@evil.example']) {
    const { status, headers } = await visit(`${ownPaths}/check${back}`, cookie);
    const { link } = challengeOf(await visit(`${ownPaths}/check${back}`));
    assert.equal(status, 303);
    for (const url of [headers.location, link]) {
      assert.equal(new URL(url, 'https://shop.example').href, new URL(`https://shop.example${back}`).href);
    }
  }
  assert.doesNotMatch((await visit('/wait?"><script>alert(1)</script>')).text, /<script>alert/);
});

test('a dry run counts, and changes no response', async () => {
  const dry = { host: 'dry.example' };
  assert.equal(answerOf(await visit('/', undefined, dry)), '200 page');
  assert.equal((await redeem(nginx, 'x', dry)).json.target, `${ownPaths}/solve`);
  assert.equal(counts(await scrape(nginx), 'challenges_total')['page dry_run'], 1);
});

test('pages, solutions and passes are counted once each', async () => {
  const before = await scrape(nginx);
  await nginx.request('/');
  await redeem(nginx, 'x');
  await visit('/later', await buyPass(nginx));
  await visit('/open', 'agent_pass=x');

  const change = new Map([...await scrape(nginx)].map(([series, value]) => [series, value - before.get(series)]));
  assert.deepEqual(counts(change, 'challenges_total'), { 'page on': 1, 'problem on': 1 });
  assert.deepEqual(counts(change, 'challenge_solutions_total'), { solved: 1, invalid: 1 });
  assert.deepEqual(counts(change, 'challenge_passes_total'), { valid: 1, invalid: 1 });
});

test('the log leads from a pass to its challenge, and holds no pass', async () => {
  const logged = async (which) => {
    const { challenge, pass_status, pass } = (await outcomeFor(nginx, which)).agent_guard;
    return [challenge, pass_status, pass];
  };
  const cookie = await buyPass(nginx, '/logged/page');
  await visit('/logged/valid', cookie);
  await visit('/hard/logged', cookie);
  await nginx.request('/logged/invalid', { headers: { cookie: 'agent_pass=x' } });

  const id = (await outcomeFor(nginx, '/logged/page')).http.request.id.slice(0, 16);
  const isPurchase = (record) => record.url?.path === `${ownPaths}/solve` && record.agent_guard.pass === id;
  assert.deepEqual(await logged('/logged/page'), ['page', undefined, undefined]);
  assert.deepEqual(await logged(isPurchase), ['solved', undefined, id]);
  assert.deepEqual(await logged('/logged/valid'), [undefined, 'valid', id]);
  assert.deepEqual(await logged('/hard/logged'), ['page', 'weak', undefined]);
  assert.deepEqual(await logged('/logged/invalid'), ['problem', 'invalid', undefined]);

  const tag = cookie.slice(-32);
  assert.deepEqual([...linesOf(nginx), ...nginx.log.lines(/./)].filter((line) => line.includes(tag)), []);
});

describe('as time passes', { concurrency: true }, () => {
  test('a ticket expires', async () => {
    const challenge = await newChallenge(nginx, '/brief');
    await until(async () => (await redeem(nginx, challenge.ticket)).json.code === 'solution_expired', 'its end');
    assert.equal(answerOf(await redeem(nginx, solve(challenge))), '403 expired');
  });

  test('a pass expires by its own ttl, and by that of the location', async () => {
    const lasting = await buyPass(nginx);
    const brief = await until(async () => cookieOf(await redeem(nginx, solve(await newChallenge(nginx, '/brief')))), 'a pass');
    await until(async () => await passStatus('/', brief) === 'expired', 'its end');
    await until(async () => await passStatus('/brief', lasting) === 'expired', 'its end');
    assert.equal((await visit('/', brief)).status, 403);
    assert.equal((await visit('/', lasting)).status, 200);
  });

  test('waiting buys one pass, which counts only where waiting does', async () => {
    const asked = Date.now();
    const { refresh, link } = await newChallenge(nginx, '/wait/a%20b?c=d&e');
    assert.equal(link, refresh);

    const bought = await until(async () => {
      const response = await visit(refresh);
      if (response.status === 303) return response;
      assert.deepEqual([answerOf(response), challengeOf(response).refresh], ['403 early', refresh]);
    }, 'the wait to end');
    assert.ok(Date.now() - asked > 1500);

    const cookie = cookieOf(bought);
    assert.equal((await visit(bought.headers.location, cookie)).headers.location, '/wait/a%20b?c=d&e');
    assert.deepEqual([await passStatus('/wait', cookie), await passStatus('/', cookie)], ['valid', 'weak']);

    const again = await visit(refresh);
    assert.deepEqual([answerOf(again), challengeOf(again).refresh], ['403 reused', undefined]);
  });
});

test('only a ticket that allows it can be waited for', async () => {
  const { ticket, refresh, link } = await newChallenge(nginx);
  assert.deepEqual([refresh, link], [undefined, undefined]);
  assert.equal(answerOf(await visit(`${ownPaths}/wait/${ticket}/`)), '403 invalid');
});

test('a visitor who has waited in vain is not sent round again unasked', async () => {
  const from = (referer) => newChallenge(nginx, '/wait?a', { headers: { referer } });
  assert.ok((await from('http://shop.example/wait')).refresh);

  const { refresh, link } = await from('http://shop.example/wait?a');
  assert.ok(link && !refresh);
});

test("the module's own paths never reach the application", async () => {
  for (const path of ['/', '/solve', '/wait', '/wait/', '/wait//', '/check', '/checks', '/other']) {
    assert.equal((await nginx.request(ownPaths + path)).status, 403, path);
  }
  assert.equal((await nginx.request(`${ownPaths}/solve`, { body: 'x'.repeat(100_000) })).status, 403);
});

test('a pass outlasts a restart with no "agent_secret"', async () => {
  const cookie = await buyPass(nginx);
  await nginx.restart();
  assert.equal((await visit('/', cookie)).status, 200);
});

test('a mistake in the configuration is named', async () => {
  const cases = [
    ['agent_challenge work=0;', /emerg.*"work=0": write a number of hashes.*nginx.conf:\d+/],
    ['agent_challenge work=100000001;', /emerg.*from 1 to 100000000/],
    ['agent_challenge work=5;', /warn.*counts hashes, not bits/],
    ['agent_challenge ttl=0;', /emerg.*from 1s to 400d/],
    ['agent_challenge ttl=2y;', /emerg.*from 1s to 400d/],
    ['agent_challenge noscript=on;', /emerg.*write off or wait/],
    ['agent_challenge ttl=1d; agent_challenge ttl=2d;', /emerg.*is duplicate/],
    ['agent_challenge_text script x;', /emerg.*unknown text "script"; write language, title/],
    ['agent_challenge_text title a; agent_challenge_text title b;', /emerg.*is duplicate/],
    ['agent_limit_zone z key=pass rate=1r/s burst=1;', /warn.*"key=pass" does nothing without "agent_rule challenge"/],
    ['agent_bot B operator=O purpose=tool; agent_guard on; agent_rule challenge class=any; agent_state_path /dev/null/x;',
      /emerg.*cannot make the state directory.*for the challenge in .*nginx.conf:\d+/],
  ];
  for (const [http, message] of cases) assert.match((await checkConfig({ http })).message, message);
});
