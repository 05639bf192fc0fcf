// What a record says of a request.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { test } from 'node:test';
import {
  createSigner, fleetOf, realip, seeded, startNginx, startOrigin, startRedis, thisFile, until, userAgents, visitor,
} from './lib/index.js';
import { checkLog, fingerprint, logName, outcomeFor, recordsFor, recordsOf } from './lib/sealed-log.js';

const signer = createSigner();
const origin = await startOrigin(thisFile, { status: 201, headers: { 'x-order': 'A-17' }, body: 'created' });
const fleet = fleetOf(await startRedis(thisFile, { appendOnly: true }));

const nginx = await startNginx(thisFile, {
  listen: ['h2c', 'tls'],
  files: { ...fleet.files, 'keys.json': signer.jwks },
  http: `${fleet.http}
    agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json contact=mailto:abuse@agent.example;
    agent_bot Crawler operator=Example purpose=search cidr=8.8.8.0/24 contact=mailto:abuse@crawler.example;
    agent_limit_zone roomy key=ip rate=1000r/s burst=10000;
    agent_limit_zone single key=ip rate=1r/d burst=1;`,
  server: `${realip}
    large_client_header_buffers 4 16k;
    agent_guard on;
    agent_session $cookie_sid;
    agent_account $http_x_user;
    agent_log ${logName} field=order:$upstream_http_x_order field=note:$http_x_note;
    add_header X-Id $request_id always;
    agent_rule deny class=spoofed;
    agent_rule allow class=signed;
    location / { proxy_pass ${origin.url}; }
    location /orders { agent_limit roomy; agent_idempotency on; proxy_pass ${origin.url}; }
    location /single { agent_limit single; proxy_pass ${origin.url}; }
    location /bodies { agent_log ${logName} bodies=100; proxy_pass ${origin.url}; }`,
});

const placeOf = (text) => {
  const path = nginx.path('nginx.conf');
  return `${path}:${readFileSync(path, 'utf8').split('\n').findIndex((line) => line.includes(text)) + 1}`;
};

const sealedLength = (text) => Buffer.from(text, 'base64').length - 24 - 16;

async function send(path, description) {
  const response = await nginx.request(path, description);
  return { response, ...await recordsFor(nginx, (record) => record.http.request.id === response.headers['x-id']) };
}

for (const [via, version, tls] of [['http', '1.1'], ['h2c', '2'], ['https', '1.1', '1.3'], ['h2', '2', '1.3']]) {
  test(`a signed order over ${via} has every field, in its intent and its outcome`, async () => {
    const request = signer.sign({
      via,
      path: `/orders/${via}?item=7`,
      body: 'seven',
      from: '127.0.0.9',
      headers: {
        'user-agent': 'Shopper/2.0',
        'referer': 'https://shop.example/cart',
        'cookie': 'sid=0123456789',
        'authorization': 'Bearer 9876543210',
        'idempotency-key': `key-${via}`,
        'x-user': 'alice',
      },
    });
    const before = Date.now();
    const { response, intent, outcome } = await send(request);
    const { chain, session, credential, upstream, idempotency_key: key, ...own } = outcome.agent_guard;
    const { request_digest: requestDigest, response_digest: responseDigest, ...verdict } = own;

    const [start, end] = [outcome.event.start, outcome['@timestamp']].map(Date.parse);
    assert.equal(new Date(end).toISOString(), outcome['@timestamp']);
    assert.ok(before - 1 <= start && start <= Date.parse(intent['@timestamp']) && end <= Date.now());
    assert.equal(outcome.event.duration, (end - start) * 1e6);

    assert.deepEqual(outcome.host, { name: hostname().toLowerCase() });
    assert.ok(nginx.workers.includes(outcome.process.pid));
    assert.equal(outcome.client.ip, '127.0.0.9');
    assert.ok(outcome.client.port > 1023);
    assert.equal(outcome.tls !== undefined, tls !== undefined);
    if (tls) assert.match(`${outcome.tls.version} ${outcome.tls.cipher}`, /^1\.[23] \S*(AES|CHACHA)/);

    assert.equal(outcome.http.version, version);
    const { bytes, ...asked } = outcome.http.request;
    assert.deepEqual(asked,
      { id: response.headers['x-id'], method: 'POST', referrer: 'https://shop.example/cart', body: { bytes: 5 } });
    assert.ok(bytes > 300);
    assert.equal(outcome.http.response.status_code, 201);
    assert.ok(outcome.http.response.body.bytes >= 7 && outcome.http.response.bytes > outcome.http.response.body.bytes);
    assert.deepEqual(outcome.url, { domain: 'shop.example', path: `/orders/${via}`, query: 'item=7' });
    assert.deepEqual(outcome.user_agent, { original: 'Shopper/2.0' });
    assert.deepEqual(outcome.user, { id: 'alice' });
    assert.deepEqual(outcome.labels, { order: 'A-17' });
    assert.ok(placeOf('allow class=signed').endsWith(outcome.rule.id));

    assert.deepEqual(verdict, {
      version: 1,
      class: 'signed',
      reason: 'signature_valid',
      name: 'Shopper',
      operator: 'Example',
      purpose: 'agent',
      signature_status: 'valid',
      signer: signer.agent,
      signer_key: signer.keyid,
      contact: 'mailto:abuse@agent.example',
      action: 'allow',
      limit: 'passed',
      idempotency: 'new',
      forwarded: true,
    });

    const prints = [session, credential, key, requestDigest, responseDigest];
    for (const print of prints) assert.match(print, fingerprint);
    assert.equal(new Set(prints).size, prints.length);

    assert.deepEqual(upstream.map(({ address, status }) => [address, status]), [[origin.address, 201]]);
    assert.ok(upstream[0].sent > 300 && upstream[0].duration >= 0);

    for (const member of ['host', 'process', 'client', 'tls', 'url', 'user_agent', 'user', 'rule']) {
      assert.deepEqual(intent[member], outcome[member]);
    }
    assert.deepEqual([intent.http.response, intent.labels, intent.agent_guard.upstream], [undefined, undefined, undefined]);
    assert.deepEqual([intent.agent_guard.session, intent.agent_guard.request_digest], [session, requestDigest]);
    assert.equal(intent.agent_guard.chain.id, chain.id);
    assert.equal(sealedLength(intent.agent_guard.sealed_signature), request.base.length + 1 + 88);
  });
}

test('the intent is in the file before the application has the request', async () => {
  origin.serve('/first', () => ({ body: recordsOf(nginx).filter((record) => record.url.path === '/first') }));
  const { json } = await nginx.request('/first', { method: 'DELETE' });
  assert.deepEqual(json.map((record) => [record.event.action, record.http.request.method]), [['intent', 'DELETE']]);
});

test('only a method that changes state has an intent', async () => {
  const intended = [];
  for (const method of ['GET', 'HEAD', 'OPTIONS', 'POST', 'PUT', 'PATCH', 'DELETE', 'PURGE']) {
    if ((await send('/methods', { method })).intent) intended.push(method);
  }
  assert.deepEqual(intended, ['POST', 'PUT', 'PATCH', 'DELETE', 'PURGE']);
});

test('a replayed response is on record as one that did not reach the application', async () => {
  const order = { body: 'again', headers: { 'idempotency-key': 'twice', 'x-user': 'bob' } };
  const first = await send('/orders', order);
  const second = await send('/orders', { ...order, headers: { ...order.headers, 'idempotency-key': '"twice"' } });
  const { idempotency, forwarded, upstream, idempotency_key: key } = second.outcome.agent_guard;
  assert.deepEqual([second.intent, idempotency, forwarded, upstream], [undefined, 'replayed', false, undefined]);
  assert.equal(key, first.outcome.agent_guard.idempotency_key);
});

test('a proven bot has its contact on record, and an impostor does not', async () => {
  const real = (await send('/', visitor('Crawler/1', '8.8.8.8'))).outcome;
  assert.deepEqual([real.client.ip, real.agent_guard.class, real.agent_guard.reason, real.agent_guard.contact],
    ['8.8.8.8', 'verified', 'address_listed', 'mailto:abuse@crawler.example']);

  const { intent, outcome } = await send('/', { ...visitor('Crawler/1', '2600::9'), body: 'x' });
  const { chain, ...own } = outcome.agent_guard;
  assert.deepEqual([intent, outcome.client.ip, outcome.http.response.status_code], [undefined, '2600::9', 403]);
  assert.ok(placeOf('deny class=spoofed').endsWith(outcome.rule.id));
  assert.deepEqual(own, {
    version: 1,
    class: 'spoofed',
    reason: 'address_not_listed',
    name: 'Crawler',
    operator: 'Example',
    purpose: 'search',
    signature_status: 'none',
    action: 'deny',
    refusal: 'denied',
    forwarded: false,
  });
});

test('a request over its limit says so', async () => {
  await send('/single', visitor(userAgents.browser));
  const { agent_guard: own, http } = (await send('/single', visitor(userAgents.browser))).outcome;
  assert.deepEqual([own.class, own.limit, own.refusal, http.response.status_code], ['browser', 'limited', 'rate_limited', 429]);
});

test('bodies= keeps the start of a body encrypted, and a digest of all of it', async () => {
  const digests = [];
  for (const [via, body] of [['http', 'short'], ['h2', 'short'], ['http', 'x'.repeat(1e5)], ['h2', `${'x'.repeat(1e5)}y`]]) {
    const { intent, outcome } = await send('/bodies', { via, body });
    assert.equal(origin.last.body.toString(), body);
    assert.equal(sealedLength(intent.agent_guard.sealed_body), Math.min(body.length, 100));
    assert.equal(outcome.agent_guard.sealed_body, undefined);
    digests.push(outcome.agent_guard.request_digest);
  }
  assert.deepEqual(digests.map((digest) => digests.indexOf(digest)), [0, 0, 2, 3]);

  const unread = (await send('/', { body: 'short' })).intent.agent_guard;
  assert.deepEqual([unread.sealed_body, unread.request_digest], [undefined, undefined]);
});

test('UTF-8 is kept, and any other byte is read as Latin-1', async () => {
  const text = Buffer.from('é€😀 "\\ \x1b[2J \u2028').toString('latin1');
  await nginx.raw(`GET /utf8 HTTP/1.0\r\nUser-Agent: ${text}\xff\xc0\x80\xed\xa0\x80\r\n\r\n`);
  assert.equal((await outcomeFor(nginx, '/utf8')).user_agent.original, 'é€😀 "\\ \x1b[2J \u2028ÿÀ\x80í\xa0\x80');
});

test('long text is cut', async () => {
  const { outcome } = await send(`/${'p'.repeat(9000)}?q=${'q'.repeat(2000)}`,
    { headers: { 'user-agent': 'u'.repeat(5000), 'x-note': 'n'.repeat(5000) } });
  assert.deepEqual([outcome.url.path, outcome.url.query, outcome.user_agent.original, outcome.labels.note]
    .map((text) => text.length), [8192, 2002, 1024, 1024]);
});

test('whatever bytes a client sends, each request is one line of JSON in a sound chain', async () => {
  const random = seeded(5);
  const pieces = ['"', '\\', '%', '%00', '%0a', '%22', '=', '&', ';', '?', '/', 'token=', 'eyJ', '"}}}', '"hash":"', '\x7f'];
  const noise = (least) => Array.from({ length: random(12) }, () => (random(2)
    ? pieces[random(pieces.length)]
    : String.fromCharCode(least + random(256 - least)))).join('');
  const outcomes = () => recordsOf(nginx).filter((record) => record.client.ip === '127.0.0.66' && record.event.action === 'outcome');

  for (let i = 0; i < 300; i++) {
    const least = i % 5 ? 33 : 0;
    const headers = ['User-Agent: ', 'Referer: http://', 'Cookie: sid=', 'X-User: ', 'X-Note: ', 'Idempotency-Key: ', 'Host: h']
      .map((start) => `${start}${start === 'Host: h' && i % 7 ? '' : noise(least)}\r\n`).join('');
    await nginx.raw(`${i % 2 ? 'GET' : 'PUT'} /a${noise(least)} HTTP/1.0\r\n${headers}\r\n`, { from: '127.0.0.66' });
  }

  await until(() => outcomes().length >= 300, 'every outcome');
  assert.equal(outcomes().length, 300);
  assert.deepEqual([201, 400].map((status) => outcomes().some((record) => record.http.response.status_code === status)), [true, true]);
  await nginx.stop();
  checkLog(nginx);
});
