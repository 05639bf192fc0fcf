// The form of a refusal, and what becomes of the refused request.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startStage } from './lib/cast.js';
import { startOrigin, startPhp, thisFile, until } from './lib/index.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;
const deny = 'agent_rule deny class=automated;';
const protocols = ['http', 'h2c', 'https', 'h2'];

const php = await startPhp(thisFile, {
  'page.php': `<?php
    header('Cache-Control: public, max-age=600');
    echo json_encode([
      'method' => $_SERVER['REQUEST_METHOD'],
      'body' => file_get_contents('php://input'),
      'length' => $_SERVER['CONTENT_LENGTH'],
    ]);`,
});

const caching = `
  expires 1h;
  add_header Cache-Control public always;
  add_header CDN-Cache-Control max-age=600 always;
  add_header Surrogate-Control max-age=600 always;
  add_header X-Frame-Options DENY always;`;

const pages = { uri: '/page', named: '@page', php: '/page.php', 'named-php': '@php' };

const nginx = await startStage(thisFile, {
  listen: ['h2c', 'tls'],
  files: { 'html/sorry.html': 'Sorry.' },
  server: `
    agent_guard on;
    add_header X-Request-Id $request_id always;

    location /open { ${pass} }
    ${['deny', 'hide', 'mask'].map((action) => `
      location /${action} { agent_rule ${action} class=automated; ${pass} }
      location /cached/${action} { agent_rule ${action} class=automated; ${caching} ${pass} }`).join('')}

    location /signed { agent_rule allow class=signed; ${deny} ${pass} }
    location /openai { agent_rule allow class=signed operator=OpenAI; ${deny} ${pass} }
    location /covered { agent_rule allow class=signed covers=@query,content-digest,nonce; ${deny} ${pass} }
    location /uncovered { agent_rule deny class=signed covers=!@query; ${pass} }
    location /training { agent_rule deny purpose=training; ${pass} }
    location /hidden-unsigned { agent_rule hide class=anonymous; ${pass} }

    ${Object.entries(pages).map(([name, page]) =>
    `location /to/${name} { ${deny} error_page 403 ${page}; proxy_request_buffering off; ${pass} }`).join('\n')}
    location /to/file { ${deny} error_page 403 /sorry.html; ${pass} }
    location /to/hidden { agent_rule hide class=automated; error_page 404 /sorry.html; ${pass} }
    location /to/missing { ${deny} error_page 403 /missing.html; ${pass} }
    location /to/elsewhere { ${deny} error_page 403 https://help.example/bots; ${pass} }
    location /to/other-status { ${deny} error_page 404 /sorry.html; ${pass} }
    location /to/invited { agent_rule deny class=anonymous; error_page 403 /sorry.html; ${pass} }
    location /to/application { ${deny} error_page 403 = @page; ${pass} }

    location = /sorry.html { ${deny} ${caching} }
    location = /page { ${deny} ${pass} }
    location @page { ${deny} ${pass} }
    location = /page.php { ${deny} ${php.pass} }
    location @php { ${deny} rewrite ^ /page.php break; ${php.pass} }`,
});

/** Plain HTTP/1.1 by hand, on one connection. */
async function converse(t) {
  const socket = await nginx.connect();
  t.after(() => socket.destroy());
  let text = '';
  socket.on('data', (chunk) => { text += chunk; });
  const statuses = () => [...text.matchAll(/HTTP\/1\.1 (\d+)/g)].map(([, status]) => Number(status));

  return {
    send: (line, headers = [], body = '') =>
      socket.write([`${line} HTTP/1.1`, 'Host: shop.example', ...headers, '', body].join('\r\n')),
    statuses: (count) => until(() => statuses().length >= count && statuses(), `${count} responses`),
  };
}

test('a refusal is a problem document', async () => {
  for (const via of protocols) {
    const { status, headers, json } = await nginx.ask('curl', '/deny', { via });
    const { detail, ...rest } = json;
    assert.deepEqual([status, headers['content-type']], [403, 'application/problem+json']);
    assert.deepEqual(rest, {
      type: 'about:blank', title: 'Forbidden', status: 403, code: 'denied', request_id: headers['x-request-id'],
    });
    assert.match(detail, /rules of this site/);
    assert.match(json.request_id, /^[0-9a-f]{32}$/);
  }
});

test('it is a page for a client that prefers HTML', async () => {
  for (const [accept, type] of [
    ['text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8', 'text/html'],
    ['application/json;q=0.5, TEXT/HTML', 'text/html'],
    ['*/*', 'application/problem+json'],
    ['application/json, text/html', 'application/problem+json'],
    ['text/html;q=0.5, */*', 'application/problem+json'],
    ['text/html;q=0', 'application/problem+json'],
    [';;,=,', 'application/problem+json'],
  ]) {
    const { status, headers } = await nginx.ask('curl', '/deny', { headers: { accept } });
    assert.deepEqual([status, headers['content-type']], [403, type], accept);
  }
});

test('the page has the code and the id, and none of the client\'s text', async () => {
  const { text, headers } = await nginx.ask('curl', '/deny/<marker>?<marker>',
    { headers: { 'accept': 'text/html', 'user-agent': 'curl/8 <marker>' } });
  assert.match(text, /^<!DOCTYPE html>[^]*denied/);
  assert.ok(text.includes(headers['x-request-id']));
  assert.doesNotMatch(text, /marker/);
});

test('HEAD gets the same head, and no body', async () => {
  const { text } = await nginx.raw('HEAD /deny HTTP/1.1\r\nHost: shop.example\r\nConnection: close\r\n\r\n');
  assert.match(text, /^HTTP\/1\.1 403 [^]*Content-Type: application\/problem\+json\r\n[^{]*\r\n\r\n$/);
});

test('conditions and ranges do not change a refusal', async () => {
  for (const headers of [{ 'if-none-match': '*' }, { 'if-match': '"a"' }, { range: 'bytes=0-1' }]) {
    await nginx.expect(['curl', '/mask', 200, { headers }], ['curl', '/deny', 403, { headers }]);
  }
});

test('no refusal may be stored, whatever "expires" and "add_header" say', async () => {
  for (const path of ['/cached/deny', '/cached/hide', '/cached/mask', '/to/file', '/to/hidden']) {
    for (const via of ['http', 'h2']) {
      const { headers } = await nginx.ask('curl', path, { via });
      assert.equal(headers['cache-control'], 'no-store', path);
      assert.deepEqual(Object.keys(headers).filter((name) => /expires|.-control/.test(name)), ['cache-control']);
      assert.equal(headers['x-frame-options'], 'DENY');
    }
  }
  assert.equal((await nginx.ask('person', '/cached/deny')).headers['cache-control'], 'max-age=3600, public');
});

test('Accept-Signature is sent just where a signature would change the answer', async () => {
  for (const [who, path, invited] of [
    ['curl', '/signed', true],
    ['nameless', '/signed', true],
    ['curl', '/openai', true],
    ['shopper', '/covered', true],
    ['shopper', '/uncovered', true],
    ['curl', '/to/invited', true],
    ['curl', '/deny', false],
    ['gptbot', '/training', false],
    ['renter', '/openai', false],
    ['googlebot', '/openai', false],
    ['curl', '/hidden-unsigned', false],
  ]) {
    const { status, headers } = await nginx.ask(who, path);
    assert.ok(status >= 403, `${who} ${path}`);
    assert.equal('accept-signature' in headers, invited, `${who} ${path}`);
  }
});

test('a signature made as Accept-Signature asks is let in', async () => {
  for (const path of ['/signed?a', '/covered?a', '/uncovered?a']) {
    const { headers } = await nginx.ask(path === '/signed?a' ? 'curl' : 'shopper', path);
    const [, label, list] = /^(\w+)=\((.*)\);created;expires;tag="web-bot-auth"$/.exec(headers['accept-signature']);
    const components = list.split(' ').map((item) => item.replace(/^"([^"]*)"/, '$1'));
    await nginx.expect(['shopper', path, 200, { body: 'x', signing: { label, components, digest: 'sha-256' } }]);
  }
});

test('error_page replaces the body, and is not judged itself', async () => {
  for (const [path, status] of [['/to/file', 403], ['/to/hidden', 404]]) {
    for (const description of [{}, { body: 'x' }, { method: 'DELETE', via: 'h2' }]) {
      const response = await nginx.ask('curl', path, description);
      assert.deepEqual([response.status, response.text], [status, 'Sorry.']);
    }
  }
  await nginx.expect(['curl', '/sorry.html', 403]);
});

test('error_page may redirect, be missing, or be for another status', async () => {
  const { status, headers } = await nginx.ask('curl', '/to/elsewhere');
  assert.deepEqual([status, headers.location, headers['cache-control']], [302, 'https://help.example/bots', 'no-store']);
  await nginx.expect(['curl', '/to/missing', 404]);
  assert.equal((await nginx.ask('curl', '/to/other-status')).json.code, 'denied');
});

for (const name of Object.keys(pages)) {
  test(`the error page "${name}" is fetched as a GET with no body`, async () => {
    for (const description of [
      ...protocols.map((via) => ({ via, body: 'order=1' })),
      { via: 'http', method: 'PUT', body: 'order=1', headers: { 'transfer-encoding': 'chunked' } },
      { via: 'h2c', method: 'PUT', body: 'order=1', headers: { 'content-length': undefined } },
      { via: 'http', method: 'DELETE' },
    ]) {
      const { status, headers, json } = await nginx.ask('curl', `/to/${name}`, description);
      const length = Number(json.length ?? json.headers['content-length'] ?? 0);
      assert.deepEqual([status, headers['cache-control'], json.method, json.body, length],
        [403, 'no-store', 'GET', '', 0], JSON.stringify(description));
      assert.equal(json.headers?.['transfer-encoding'], undefined);
    }
  });
}

test('an error_page that leads to the application serves a refused request as a GET', async () => {
  const { status, json } = await nginx.ask('curl', '/to/application', { body: 'order=1' });
  assert.deepEqual([status, json.method, json.target, json.body], [403, 'GET', '/to/application', '']);
});

test('a refused client is not asked for its body', async (t) => {
  for (const [path, status] of [
    ['/deny', 403], ['/hide', 404], ['/to/file', 403], ['/to/named', 403], ['/to/php', 403], ['/open', 100],
  ]) {
    const client = await converse(t);
    client.send(`POST ${path}`, ['Expect: 100-continue', 'Content-Length: 5']);
    assert.deepEqual(await client.statuses(1), [status], path);
  }
});

test('the connection outlives a refusal, and its body is not taken for a request', async (t) => {
  const inner = 'GET /open/inner HTTP/1.1\r\nHost: shop.example\r\n\r\n';
  const client = await converse(t);

  client.send('GET /deny');
  client.send('GET /mask');
  client.send('GET /to/named');
  client.send('POST /deny', [`Content-Length: ${inner.length}`], inner);
  client.send('POST /hide', ['Transfer-Encoding: chunked'], `${inner.length.toString(16)}\r\n${inner}\r\n0\r\n\r\n`);
  client.send('GET /open/last');

  assert.deepEqual(await client.statuses(6), [403, 200, 403, 403, 404, 200]);
  assert.deepEqual([origin.hits('/open/inner'), origin.hits('/open/last')], [0, 1]);
});

test('nor is it after an error page', async () => {
  const inner = 'GET /open/inner HTTP/1.1\r\nHost: shop.example\r\n\r\n';
  const last = 'GET /open HTTP/1.1\r\nHost: shop.example\r\nConnection: close\r\n\r\n';

  for (const name of Object.keys(pages)) {
    const { status } = await nginx.raw(
      `POST /to/${name} HTTP/1.1\r\nHost: shop.example\r\nContent-Length: ${inner.length}\r\n\r\n${inner}${last}`);
    assert.deepEqual([status, origin.hits('/open/inner')], [403, 0], name);
  }
});

test('a large refused upload gets its answer', async () => {
  const body = Buffer.alloc(900_000);
  for (const via of ['http', 'h2c']) {
    for (const path of ['/deny', '/to/named']) {
      assert.equal((await nginx.ask('curl', path, { via, body })).status, 403, `${via} ${path}`);
    }
  }
});
