// A signature with a nonce is good for one forwarded request.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import {
  createSigner, now, requestHead, reservePort, startOrigin, startSignedSite, thisFile, until, verdicts, withHeaders,
} from './lib/index.js';

const signer = createSigner();
const ecdsa = createSigner({ alg: 'ecdsa-p256-sha256' });
const courier = createSigner({ agent: 'https://courier.example' });

const origin = await startOrigin(thisFile);
const proxy = `proxy_pass ${origin.url};`;
const nobody = `127.0.0.1:${await reservePort()}`;

const server = (name, parameters) =>
  `server { include listen.conf; server_name ${name}; agent_signature ${parameters}; location / { ${proxy} } }`;

const nginx = await startSignedSite(thisFile, {
  workers: 4,
  listen: ['h2c'],
  bots: { Shopper: [signer, ecdsa], Courier: courier },
  files: { 'html/site/index.php': '' },
  http: `
    limit_req_zone $server_name zone=scarce:64k rate=1r/m;
    upstream second { server ${nobody} max_fails=0; server ${origin.address} backup; }
    ${server('all.example', 'replay=all')}
    ${server('off.example', 'replay=off')}
    ${server('exact.example', 'skew=0')}`,
  server: `
    root html;
    location / { ${proxy} }
    location @app { ${proxy} }
    location /tried { try_files /none /app; }
    location /named { try_files /none @app; }
    location /rewritten { rewrite ^ /app last; }
    location /site/ { index index.php; }
    location = /site/index.php { ${proxy} }
    location /vouched { auth_request /yes; ${proxy} }
    location = /yes { return 204; }
    location /unguarded { agent_guard off; ${proxy} }
    location /to-unguarded { try_files /none /unguarded; }
    location /fallback { error_page 502 = @app; proxy_pass http://${nobody}; }
    location /second { proxy_pass http://second; }
    location /down { proxy_pass http://${nobody}; }
    location /down-paged { error_page 502 /app; proxy_pass http://${nobody}; }
    location /failing-paged { proxy_intercept_errors on; error_page 500 =503 /busy; ${proxy} }
    location /locked { auth_request /no; ${proxy} }
    location /locked-paged { error_page 401 /app; auth_request /no; ${proxy} }
    location = /no { return 401; }
    location /denied { agent_rule deny class=signed; ${proxy} }
    location /scarce { limit_req zone=scarce; limit_req_status 429; ${proxy} }
    location /dry { agent_guard dry_run; ${proxy} }`,
});

const replayed = 'signature_replayed';

/** The refusal's code, or else the status. */
async function outcome(...request) {
  const response = await nginx.request(...request);
  return response.headers['content-type'] === 'application/problem+json' ? response.json.code : response.status;
}

const twice = async (request) => [await outcome(request), await outcome(request)];

// It covers no path, so that one signature can be tried at several.
const order = (description, options) => signer.sign({ method: 'POST', ...description }, options);

test('a replay is refused, and does not reach the application', async () => {
  const request = order({ path: '/once', body: 'one' });
  assert.equal((await nginx.request(request)).json.body, 'one');

  const { status, headers, json } = await nginx.request(request, { via: 'h2c' });
  assert.deepEqual([status, json.code, headers['cache-control']], [403, replayed, 'no-store']);
  assert.equal(origin.hits('/once'), 1);
});

const modes = [
  ['shop.example', ['GET', 'HEAD', 'OPTIONS'], 200],
  ['shop.example', ['POST', 'PUT', 'PATCH', 'DELETE', 'MKCOL', 'PURGE'], replayed],
  ['all.example', ['GET', 'POST'], replayed],
  ['off.example', ['GET', 'POST'], 200],
];

for (const [host, methods, second] of modes) {
  test(`at ${host}, a second ${methods.join(', ')} gets ${second}`, async () => {
    for (const method of methods) assert.deepEqual(await twice(order({ host, method })), [200, second], method);
  });
}

test('a read neither spends a nonce nor minds that it is spent', async () => {
  const request = order();
  const results = [];
  for (const method of ['GET', 'POST', 'GET', 'DELETE']) results.push(await outcome(request, { method }));
  assert.deepEqual(results, [200, 200, 200, replayed]);
});

test('a signature without a nonce can be used again', async () => {
  assert.deepEqual(await twice(order({}, { params: { nonce: undefined } })), [200, 200]);
});

test('a nonce belongs to its signer, and a forgery cannot spend it', async () => {
  const options = { params: { nonce: 'number-1' } };
  const forger = createSigner({ kid: signer.keyid });
  assert.equal(await nginx.verdict(forger.sign({ method: 'POST' }, options)), verdicts.invalid('signature_mismatch'));
  assert.equal(await outcome(courier.sign({ method: 'POST' }, options)), 200);
  assert.equal(await outcome(order({}, options)), 200);
  assert.equal(await outcome(order({}, { ...options, cover: ['@path'] })), replayed);
});

test('another label or spelling makes no new signature', async () => {
  const request = order();
  const { 'signature-input': input, signature } = request.headers;
  assert.equal(await outcome(request), 200);
  assert.equal(await outcome(withHeaders(request, {
    'signature-input': input.replace('sig1=(', 'other=( '),
    'signature': signature.replace('sig1', 'other'),
  })), replayed);
});

test('nor does the twin of an ECDSA signature', async () => {
  const groupOrder = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;
  const request = ecdsa.sign({ method: 'POST' });
  const [r, s] = request.signature.toString('hex').match(/.{64}/g);
  const twin = Buffer.from(r + (groupOrder - BigInt(`0x${s}`)).toString(16).padStart(64, '0'), 'hex');

  assert.equal(await outcome(request), 200);
  assert.equal(await outcome(withHeaders(request, { signature: `sig1=:${twin.toString('base64')}:` })), replayed);
});

test('every signature of a request is spent, or none', async () => {
  const pair = () => [order(), courier.sign({ method: 'POST' }, { label: 'second' })];
  const joined = (a, b) => withHeaders(a,
    Object.fromEntries(Object.keys(a.headers).map((name) => [name, [a.headers[name], b.headers[name]]])));

  const [first, second] = pair();
  assert.deepEqual([await outcome(joined(first, second)), await outcome(first), await outcome(second)],
    [200, replayed, replayed]);

  const [fresh] = pair();
  assert.deepEqual([await outcome(joined(fresh, second)), await outcome(fresh)], [replayed, 200]);
});

test('of 40 copies that race through four workers, one is forwarded', async () => {
  const barrier = origin.hold('/race');
  const request = order({ path: '/race' });
  const results = [];
  const racers = Array.from({ length: 40 }, async () => results.push(await outcome(request)));

  await until(() => results.length + origin.hits('/race') === 40, 'each to be refused or forwarded');
  barrier.release();
  await Promise.all(racers);
  assert.deepEqual(results, [...Array(39).fill(replayed), 200]);
});

for (const path of ['/tried', '/named', '/rewritten', '/site/', '/vouched', '/to-unguarded', '/fallback', '/second']) {
  test(`a nonce is spent once on the way through ${path}`, async () => {
    const before = origin.requests.length;
    assert.deepEqual(await twice(order({ path, body: 'one' })), [200, replayed]);
    assert.deepEqual(origin.requests.slice(before).map(({ method, body }) => `${method} ${body}`), ['POST one']);
  });
}

for (const status of [400, 429, 500, 503]) origin.serve(`/answer/${status}`, { status });
origin.serve('/failing-paged', { status: 500 });

const retries = [
  ['the application answers 429', '/answer/429', 429, 200],
  ['the application answers 503', '/answer/503', 503, 200],
  ['the application answers 400', '/answer/400', 400, replayed],
  ['the application answers 500', '/answer/500', 500, replayed],
  ['an error page turns its 500 into 503', '/failing-paged', 503, replayed],
  ['the connection is refused', '/down', 502, 200],
  ['authentication fails', '/locked', 401, 200],
  ['authentication fails, with a proxied error page', '/locked-paged', 401, 200],
  ['a rule denies it', '/denied', 403, 200],
  ['the connection is refused, with a proxied error page', '/down-paged', 502, 200],
];

for (const [name, path, first, second] of retries) {
  test(`after ${name}, a retry gets ${second}`, async () => {
    const request = order();
    assert.equal((await nginx.request(request, { path })).status, first);
    assert.deepEqual(await twice(request), [second, replayed]);
  });
}

test('a retry after limit_req is no replay', async () => {
  await nginx.request('/scarce');
  const request = order();
  assert.deepEqual([await outcome(request, { path: '/scarce' }), ...await twice(request)], [429, 200, replayed]);
});

test('a wrong body does not spend the nonce of the right one', async () => {
  const request = order({ body: 'one' }, { digest: 'sha-256' });
  assert.deepEqual([await outcome(request, { body: 'two' }), ...await twice(request)], ['digest_mismatch', 200, replayed]);
});

test('a client that hangs up on the application has spent its nonce', async () => {
  const barrier = origin.hold('/impatient');
  const request = order({ path: '/impatient' });
  const socket = await nginx.connect();
  socket.write(requestHead(request));
  await barrier.reached();
  await text(socket.end());
  assert.equal(await outcome(request, { path: '/' }), replayed);
});

test('a replay cannot outwait the record of its nonce', async () => {
  const slow = { host: 'exact.example', body: 'one', headers: { 'content-length': 3 } };

  const { socket, request } = await until(async () => {
    const signed = order(slow, { digest: 'sha-256', params: { expires: now() } });
    const held = await nginx.connect();
    held.write(requestHead(withHeaders({ ...signed, path: '/slow' }, { expect: '100-continue' })));
    await once(held, 'data');
    if (await nginx.verdict(signed) === verdicts.signed) return { socket: held, request: signed };
    held.destroy();
  }, 'two copies to arrive within their second');

  await until(async () => await nginx.verdict(request) === verdicts.invalid('signature_expired'));
  socket.write('one');
  assert.match(await text(socket), /^HTTP\/1\.1 403 /);
  assert.equal(origin.hits('/slow'), 0);
});

test('a dry run forwards a replay', async () => {
  assert.deepEqual(await twice(order({ path: '/dry' })), [200, 200]);
});
