// Which requests get records, and in which file, wherever nginx takes them.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkConfig, reservePort, startNginx, startOrigin, thisFile, visitor } from './lib/index.js';
import { checkLog, fingerprint, logName, outcomeFor, recordsFor, recordsOf, sealsOf } from './lib/sealed-log.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;
const bots = 'agent_bot Trainer operator=Example purpose=training;';

const nginx = await startNginx(thisFile, {
  workers: 1,
  listen: ['h2c'],
  files: { 'html/sorry.html': 'Sorry', 'users': 'alice:{PLAIN}right\n' },
  http: `${bots}
    upstream flaky { server 127.0.0.1:${await reservePort()} max_fails=0; server ${origin.address} backup; }`,
  server: `
    agent_guard on;
    agent_rule deny purpose=training;
    agent_session $cookie_sid;
    agent_log ${logName};
    log_subrequest on;
    if ($arg_early) { return 301 /elsewhere; }
    location / { ${pass} }
    location /return { return 204; }
    location /small { client_max_body_size 4; ${pass} }
    location /rewrite { rewrite ^ /rewritten?other=1 last; }
    location /try { try_files /none @app; }
    location /try-own { agent_log own.jsonl; try_files /none @app; }
    location /try-off { agent_log off; try_files /none @app; }
    location /into-off { try_files /none /off; }
    location @app { ${pass} }
    location /off { agent_log off; ${pass} }
    location /writes { agent_log ${logName} method=write class=anonymous; ${pass} }
    location /dry { agent_guard dry_run; ${pass} }
    location /unguarded { agent_guard off; ${pass} }
    location /auth { auth_request /check; mirror /copy; ${pass} }
    location /flaky { proxy_pass http://flaky; }
    location /upload { agent_log ${logName} bodies=1k; ${pass} }
    location /private {
      auth_basic shop;
      auth_basic_user_file users;
      agent_account $remote_user;
      error_page 401 403 /sorry.html;
      ${pass}
    }
    location /front { try_files $uri =404; error_page 404 = /controller; }
    location /indexed/ { index /denied; }
    location /denied { agent_rule deny class=any; ${pass} }
    location /hall/ { index /private; }
    location = /sorry.html { }`,
});

const gist = ({ http, agent_guard: own }) => [http.request?.method, http.response.status_code, own.forwarded];

/** The one worker writes in order, so all that came before is in the file. */
let fences = 0;
async function loggedPaths() {
  await nginx.request(`/fence-${++fences}`);
  await outcomeFor(nginx, `/fence-${fences}`);
  return recordsOf(nginx).map((record) => record.url?.path);
}

test('requests that nginx cannot parse are on record', async () => {
  for (const [i, [bytes, method, status, path]] of [
    ['\x16\x03\x01 hello\r\n\r\n', undefined, 400],
    ['GET /../up HTTP/1.1\r\nHost: a\r\n\r\n', 'GET', 400, '/../up'],
    ['POST /no-host HTTP/1.1\r\n\r\n', 'POST', 400, '/no-host'],
    [`GET /big HTTP/1.1\r\nHost: a\r\nX: ${'x'.repeat(9000)}\r\n\r\n`, 'GET', 400, '/big'],
    [`GET /${'x'.repeat(9000)} HTTP/1.1\r\n\r\n`, undefined, 414, `/${'x'.repeat(8187)}`],
    ['TRACE /trace HTTP/1.0\r\n\r\n', 'TRACE', 405, '/trace'],
  ].entries()) {
    const from = `127.0.1.${i + 1}`;
    await nginx.raw(bytes, { from });
    const { intent, outcome } = await recordsFor(nginx, (record) => record.client.ip === from);
    assert.deepEqual([intent, ...gist(outcome), outcome.url?.path], [undefined, method, status, false, path]);
  }
});

test('so are those that end before the application, with their session', async () => {
  for (const [path, query, status] of [['/early', '?early=1', 301], ['/return', '', 204], ['/small', '', 413]]) {
    await nginx.request(path + query, { body: 'too long', headers: { cookie: 'sid=1' } });
    const { intent, outcome } = await recordsFor(nginx, path);
    assert.deepEqual([intent, ...gist(outcome), outcome.agent_guard.class], [undefined, 'POST', status, false, 'anonymous']);
    assert.match(outcome.agent_guard.session, fingerprint);
  }
});

for (const via of ['http', 'h2c']) {
  test(`a write whose client leaves has an intent, and an outcome with no answer, over ${via}`, async () => {
    const path = `/left-${via}`;
    const barrier = origin.hold(path);
    const leaving = new AbortController();
    const left = assert.rejects(nginx.request(path, { via, body: 'x', signal: leaving.signal }));
    await barrier.reached();
    leaving.abort();
    await left;

    const { intent, outcome } = await recordsFor(nginx, path);
    assert.deepEqual([intent.event.action, ...gist(outcome)], ['intent', 'POST', 499, true]);
    const [{ status, sent }] = outcome.agent_guard.upstream;
    assert.deepEqual([status, sent > 0], [undefined, true]);
  });
}

test('half a body is not forwarded, and has no digest', async () => {
  const socket = await nginx.connect();
  socket.end('POST /upload HTTP/1.1\r\nHost: shop.example\r\nContent-Length: 10\r\n\r\nhalf').resume();
  const { intent, outcome } = await recordsFor(nginx, '/upload');
  assert.deepEqual([intent, ...gist(outcome), outcome.agent_guard.request_digest], [undefined, 'POST', 400, false, undefined]);
});

test("a redirected write has one intent, under the client's own target", async () => {
  for (const path of ['/rewrite', '/try', '/into-off']) {
    await nginx.request(`${path}?a=%41`, { body: 'x' });
    const { intent, outcome } = await recordsFor(nginx, path);
    assert.deepEqual([intent.url.query, ...gist(outcome)], ['a=%41', 'POST', 200, true]);
  }
});

test("a location's own log, or its off, lasts through a redirect", async () => {
  for (const path of ['/try-own', '/try-off', '/off']) await nginx.request(path, { body: 'x' });
  assert.ok((await recordsFor(nginx, '/try-own', 'own.jsonl')).intent);
  assert.deepEqual((await loggedPaths()).filter((path) => /^\/(try-|off)/.test(path)), []);
});

test('subrequests have no records', async () => {
  await nginx.request('/auth');
  assert.deepEqual(gist(await outcomeFor(nginx, '/auth')), ['GET', 200, true]);
  assert.deepEqual([origin.hits('/check'), origin.hits('/copy')], [1, 1]);
  assert.deepEqual((await loggedPaths()).filter((path) => /^\/(auth|check|copy)/.test(path)), ['/auth']);
});

test('an error page changes neither the method nor the fact that nothing was forwarded', async () => {
  const basic = (password) => ({ authorization: `Basic ${Buffer.from(`alice:${password}`).toString('base64')}` });
  for (const [path, method, headers, status, user] of [
    ['/private/1', 'POST', basic('wrong'), 401],
    ['/private/2', 'GET', basic('wrong'), 401],
    ['/private/3', 'POST', { 'user-agent': 'Trainer', ...basic('right') }, 403],
    ['/private/4', 'GET', basic('right'), 200, 'alice'],
  ]) {
    await nginx.request(path, { method, headers });
    const { intent, outcome } = await recordsFor(nginx, path);
    assert.deepEqual([intent, ...gist(outcome), outcome.user?.id], [undefined, method, status, status === 200, user]);
  }
});

test('each upstream that was tried is named', async () => {
  await nginx.request('/flaky');
  const { upstream } = (await outcomeFor(nginx, '/flaky')).agent_guard;
  assert.deepEqual(upstream.map(({ status, sent }) => [status, sent > 0]), [[undefined, false], [200, true]]);
});

test('selectors narrow the log', async () => {
  await nginx.request('/writes/read');
  await nginx.request('/writes/browser', { method: 'PUT', ...visitor('Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0') });
  await nginx.request('/writes/tool', { method: 'PUT' });
  assert.deepEqual((await loggedPaths()).filter((path) => path?.startsWith('/writes')), ['/writes/tool', '/writes/tool']);
});

test('a dry run records what it would have refused', async () => {
  await nginx.request('/dry', { method: 'POST', ...visitor('Trainer') });
  const { intent, outcome } = await recordsFor(nginx, '/dry');
  for (const { agent_guard: own } of [intent, outcome]) {
    assert.deepEqual([own.action, own.dry_run, own.dry_refusal, own.refusal], ['deny', true, 'denied', undefined]);
  }
  assert.deepEqual(gist(outcome), ['POST', 200, true]);
});

test('a location without the guard has records without a verdict', async () => {
  await nginx.request('/unguarded', { method: 'POST', ...visitor('Trainer') });
  const { intent, outcome } = await recordsFor(nginx, '/unguarded');
  assert.deepEqual([intent.agent_guard.action, outcome.rule, ...gist(outcome)], [undefined, undefined, 'POST', 200, true]);
});

test('each file is a series of its own, and begins with the rules', () => {
  assert.notEqual(checkLog(nginx)[0].series, checkLog(nginx, 'own.jsonl')[0].series);
  assert.match(JSON.stringify(sealsOf(nginx)[0].agent_guard.rules), /^\[(\["[^"]*nginx\.conf:\d+","deny"\],?){2}\]$/);
});

test('the log needs neither the guard nor a catalog', async (t) => {
  const plain = await startNginx(t, { server: `location /logged { agent_log ${logName}; ${pass} } location / { ${pass} }` });
  await plain.request('/other');
  await plain.request('/logged', { body: 'x' });
  await plain.stop();
  assert.deepEqual(recordsOf(plain).map(({ url, event, agent_guard: own }) => [url.path, event.action, own.class]),
    [['/logged', 'intent', undefined], ['/logged', 'outcome', undefined]]);
});

const manyFields = Array.from({ length: 33 }, (_, i) => `field=f${i}:$uri`).join(' ');

for (const [mistake, http, message] of [
  ['no file', 'agent_log class=signed;', /begins with "off" or a regular file's name/],
  ['a variable in the name', 'agent_log $host.jsonl;', /with no variables/],
  ['syslog', 'agent_log syslog:server=127.0.0.1;', /a regular file's name/],
  ['words after off', 'agent_log off class=signed;', /takes nothing after "off"/],
  ['two in a block', 'agent_log a.jsonl; agent_log b.jsonl;', /is duplicate/],
  ['an unknown parameter', 'agent_log a.jsonl buffer=1k;', /buffer/],
  ['an unknown bot', `${bots} agent_log a.jsonl bot=Nobody;`, /Nobody/],
  ['a field with no value', 'agent_log a.jsonl field=order;', /write field=NAME:VALUE/],
  ['a quote in a name', 'agent_log a.jsonl \'field=a"b:$uri\';', /letters, digits/],
  ['a repeated field', 'agent_log a.jsonl field=a:$uri field=a:$host;', /another field has that name/],
  ['too many fields', `agent_log a.jsonl ${manyFields};`, /up to 32 fields/],
  ['too much body', 'agent_log a.jsonl bodies=65k;', /from 0 to 64k/],
  ['a wrong on_error', 'agent_log a.jsonl on_error=local;', /continue or deny/],
  ["an access log's file", 'agent_log a.jsonl; access_log a.jsonl;', /is another log too/],
  ["a buffered access log's file", 'access_log a.jsonl combined buffer=4k; agent_log a.jsonl;', /is another log too/],
  ["the error log's file", 'agent_log error.log;', /is another log too/],
  ...['on', 'stderr', '/dev/stdout'].map((name) => [`"${name}"`, `agent_log ${name};`, /a regular file's name/]),
  ['a list with commas', 'agent_redact email,phone;', /with spaces between them/],
]) {
  test(`nginx -t refuses ${mistake}, with the place`, async () => {
    const result = await checkConfig({ http });
    assert.equal(result.status, 1);
    assert.match(result.message, message);
    assert.match(result.message, /nginx\.conf:\d+/);
  });
}

test('a write that error_page takes to the application has an intent', async () => {
  await nginx.request('/front', { body: 'order=1' });
  const { intent, outcome } = await recordsFor(nginx, '/front');
  assert.deepEqual([intent.http.request.method, ...gist(outcome)], ['POST', 'POST', 200, true]);
});

test('behind index, the last location decides what was forwarded, and for whom', async () => {
  await nginx.request('/indexed/');
  assert.deepEqual(gist(await outcomeFor(nginx, '/indexed/')), ['GET', 403, false]);

  nginx.log.allow(/password mismatch/);
  await nginx.request('/hall/', { headers: { authorization: `Basic ${btoa('alice:wrong')}` } });
  const outcome = await outcomeFor(nginx, '/hall/');
  assert.deepEqual([...gist(outcome), outcome.user], ['GET', 401, false, undefined]);
});

test('the path that nginx acted on is on record, however it was disguised', async () => {
  for (const [i, disguise] of [
    (path) => `${'/'.repeat(4100)}${path}`, (path) => `/${encodeURIComponent(`key:/../${path}`)}`,
    (path) => `/${path}#key:`,
  ].entries()) {
    await nginx.request(disguise(`cancel/${i}`));
    await outcomeFor(nginx, (record) => record.agent_guard.resolved_path === `/cancel/${i}`);
  }
});

test('a selector on the class works where nothing else identifies', async (t) => {
  const plain = await startNginx(t, { http: bots, server: `agent_log ${logName} class=automated; location / { ${pass} }` });
  await plain.request('/by-a-bot', visitor('Trainer/1.0'));
  await outcomeFor(plain, '/by-a-bot');
});
