// Planted secrets reach neither the log nor the error log, with every capability on.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  createSigner, fleetOf, reservePort, startNginx, startOrigin, startRedis, thisFile, withHeaders,
} from './lib/index.js';
import { fingerprint, logName, recordsFor } from './lib/sealed-log.js';

const secret = 'Hunter2Planted';
const jwt = `eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.${secret}`;
const base64 = (text) => Buffer.from(text).toString('base64');

const signer = createSigner();
const origin = await startOrigin(thisFile);
const fleet = fleetOf(await startRedis(thisFile, { appendOnly: true }));
const closedPort = await reservePort();

const nginx = await startNginx(thisFile, {
  listen: ['h2c'],
  logLevel: 'info',
  files: { ...fleet.files, 'keys.json': signer.jwks },
  http: `${fleet.http}
    agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;
    agent_limit_zone single key=session rate=1r/d burst=1;
    agent_redact email x-voucher;
    server { include listen.conf; server_name inner.example; location / { agent_log ${logName}; client_max_body_size 1; } }
    server { include listen.conf; server_name plain.example; location / { proxy_pass http://127.0.0.1:${closedPort}; } }`,
  server: `
    agent_guard on;
    agent_session $cookie_sid;
    agent_account $http_x_user;
    agent_idempotency on;
    agent_log ${logName} bodies=1k field=uri:$request_uri field=from:$http_referer field=note:$http_x_note
      field=email:$http_x_email field=posted:$request_body;
    add_header X-Id $request_id always;
    location / { proxy_pass ${origin.url}; }
    location /denied { agent_rule deny class=any; }
    location /dry { agent_guard dry_run; agent_rule deny class=any; proxy_pass ${origin.url}; }
    location /limited { agent_limit single; proxy_pass ${origin.url}; }
    location /down { proxy_pass http://127.0.0.1:${closedPort}; }
    location /small { client_max_body_size 1; }
    location /files { }
    location /auth { auth_request /down; }`,
});

/** Sends a request, and gives its outcome once both logs are found clean. */
async function plant(path, description) {
  const { headers } = await nginx.request(path, description);
  const { outcome } = await recordsFor(nginx, (record) => record.http.request.id === headers['x-id']);
  const spellings = [secret, ...['', 'a', 'aa'].map((shift) => base64(shift + secret).slice(4, -4))];

  for (const name of [logName, 'error.log']) {
    const lines = readFileSync(nginx.path(name), 'latin1').split('\n');
    assert.deepEqual(lines.filter((line) => spellings.some((spelling) => line.includes(spelling))), []);
  }
  return outcome;
}

const masked = (text) => text.replace(/fp:[0-9a-f]{24}/g, '#');

test('an argument with a usual name, or one from agent_redact, has a fingerprint for its value', async () => {
  const names = `token access_token refresh-token id_token accessToken AUTHTOKEN tokens[] key api_key apikey APIKey
    client_secret password Passwd pwd pass new_password2 user[password] user%5Bpassword%5D %74oken to%256ben code state
    code_verifier session sid PHPSESSID jsessionid sig signature X-Amz-Signature X-Amz-Credential X-Goog-Signature auth
    authorization otp pin jwt SAMLResponse ticket _csrf card_number cardno ccnum newpass pswd passwordconfirm cvv
    email EMAIL user[email] x-voucher`.split(/\s+/);
  const { url } = await plant(`/?${names.map((name) => `${name}=${secret}`).join('&')}`);
  assert.equal(masked(url.query), names.map((name) => `${name}=#`).join('&'));
  assert.equal(new Set(url.query.match(/fp:\w+/g)).size, 1);
});

test('what is no secret stays as it was sent', async () => {
  const query = 'q=red+shoes%21&page=2&author=ann&passenger=3&keyword=a&next=/cart?x=1&to=a@b.example&at=12:30&flag&token=';
  const { url } = await plant(`/orders/17;v=2/a%20b?${query}`);
  assert.deepEqual([url.path, url.query], ['/orders/17;v=2/a%20b', query]);
});

test('of a target, only the part that holds a secret goes', async () => {
  for (const [target, expected] of [
    [`/?a=1&next=/cb?token=${secret}&b=2`, '/?a=1&next=#&b=2'],
    [`/?next=https%3A%2F%2Fa.example%2F%3Fa%3D1%26code%3D${secret}`, '/?next=#'],
    [`/?next=%252F%253Ftoken%253D${secret}`, '/?next=#'],
    [`/?feed=https://ann:${secret}@a.example/`, '/?feed=#'],
    [`/?a=1;password=${secret}`, '/?a=#'],
    [`/?json=%7B%22a%22:1,%20%22password%22:%22${secret}%22%7D`, '/?json=#'],
    [`/?{"pin":"${secret}=1"}`, '/?#'],
    [`/?${'n'.repeat(100)}_token=${secret}`, '/?#'],
    [`/?${secret}${secret}==`, '/?#'],
    [`/?t=${jwt}`, '/?t=#'],
    [`/verify/${jwt}/now`, '/verify/#/now'],
    [`/cart;jsessionid=${secret}/items`, '/cart;jsessionid=#/items'],
    [`/go/https%3A%2F%2Fa.example%2F%3Ftoken%3D${secret}`, '/go/#'],
    [`/cb#access_token=${secret}`, '/cb#access_token=#'],
  ]) {
    const { url, labels } = await plant(target);
    assert.equal(masked(url.query ? `${url.path}?${url.query}` : url.path), expected);
    assert.equal(masked(labels.uri), expected);
  }
});

test('the session is hidden under any name, and has one fingerprint everywhere', async () => {
  const { url, agent_guard: { session } } = await plant(`/s/${secret}?x=${secret}&${secret}=1`, { headers: { cookie: `sid=${secret}` } });
  assert.equal(url.path, `/s/${session}`);
  assert.equal(masked(url.query), 'x=#&#');
  assert.ok(url.query.startsWith(`x=${session}&`));
});

test('a Referer loses its query, fragment and password', async () => {
  for (const [referer, expected] of [
    [`https://a.example/page?token=${secret}`, 'https://a.example/page'],
    [`https://a.example/page#access_token=${secret}`, 'https://a.example/page'],
    [`https://ann:${secret}@a.example/`, 'https://a.example/'],
    [`https://a.example/a;jsessionid=${secret}`, 'https://a.example/a;jsessionid=#'],
  ]) {
    assert.equal(masked((await plant('/', { headers: { referer } })).http.request.referrer), expected);
  }
});

test('a credential that serves as the account or a field is a fingerprint too', async () => {
  for (const headers of [
    { 'authorization': `Bearer ${secret}`, 'x-user': secret, 'x-note': `Bearer ${secret}` },
    { 'x-api-key': secret, 'x-user': `key ${secret}`, 'x-note': secret },
    { 'cookie': `a=1; login=${secret}`, 'x-user': secret, 'x-note': secret },
  ]) {
    const { user, labels } = await plant('/', { headers: { ...headers, 'x-email': secret } });
    for (const value of [user.id, labels.note, labels.email]) assert.match(value, fingerprint);
  }
});

test('many cookies do not crowd out the credential', async () => {
  const authorization = `Basic ${base64(`ann:${secret}`)}`;
  const alone = await plant('/', { headers: { authorization } });
  const crowded = await plant('/', { headers: { cookie: Array(20).fill('a=1'), authorization } });
  assert.match(alone.agent_guard.credential, fingerprint);
  assert.equal(crowded.agent_guard.credential, alone.agent_guard.credential);
});

test('a body is hidden even where a field names it', async () => {
  for (const body of [`user=ann&password=a/b;c?${secret}`, { user: 'ann', password: `a/${secret}` }]) {
    assert.match(masked((await plant('/', { body })).labels.posted), /^(user=)?#$/);
  }
});

for (const via of ['http', 'h2c']) {
  test(`no refusal, and no error of nginx's own, quotes a secret over ${via}`, async () => {
    const loaded = (path, key = path) => signer.sign({
      via,
      path: `${path}?token=${secret}`,
      body: `password=${secret}`,
      headers: {
        'cookie': `sid=${via}${secret}`,
        'authorization': `Bearer ${secret}`,
        'referer': `https://a.example/?token=${secret}`,
        'idempotency-key': `${secret}${via}${key}`,
      },
    }, { cover: ['@query', 'authorization'], digest: 'sha-256' });
    const unkeyed = withHeaders(loaded('/'), { 'idempotency-key': undefined });

    const mark = nginx.log.mark();
    const statuses = [];
    for (const request of [
      loaded('/'), loaded('/other', '/'), { ...loaded('/digest'), body: `pin=${secret}` }, unkeyed, unkeyed,
      loaded('/denied'), loaded('/dry'), loaded('/limited'), loaded('/limited'),
      loaded('/down'), loaded('/small'), loaded('/files/none'), loaded('/auth'),
    ]) {
      statuses.push((await plant(request)).http.response.status_code);
    }

    assert.deepEqual(statuses, [200, 422, 400, 200, 403, 403, 200, 200, 429, 502, 413, 404, 500]);
    assert.match(nginx.log.lines(/"denied"/, mark)[0], /, client: 127\.0\.0\.1, server: shop\.example, request_id: [0-9a-f]{32}$/);
    assert.equal(nginx.log.lines(/connect\(\) failed/, mark)[0].split(', client: ')[1],
      `127.0.0.1, server: shop.example, request: "POST /down HTTP/${via === 'http' ? '1.1' : '2.0'}", `
      + `upstream: "http://127.0.0.1:${closedPort}", host: "shop.example"`);
  });
}

test('a path that overfills an error message does no harm', async () => {
  for (const length of [1700, 1850, 1900, 4000]) {
    assert.equal((await plant(`/down/${'a'.repeat(length)};sid=${secret}/${'b/'.repeat(200)}`)).http.response.status_code, 502);
  }
});

test("a server without a log keeps nginx's messages as they are", async () => {
  await nginx.request('/?page=2', { host: 'plain.example' });
  await nginx.log.waitFor(/request: "GET \/\?page=2 HTTP\/1\.1"/);
});

test('a card number is hidden under any name, and other numbers are not', async () => {
  const kept = 'at=1798894800007&order=4111111111111112&short=42';
  const { url } = await plant(`/?n=4111111111111111&m=5555+5555+5555+4444&a=3782%20822463%2010005&${kept}`);
  assert.equal(masked(url.query), `n=#&m=#&a=#&${kept}`);
});

test('a token that serves as the account is a fingerprint', async () => {
  assert.equal(masked((await plant('/', { headers: { 'x-user': jwt } })).user.id), '#');
});

test('the error log has no session that stands in a path', async () => {
  await plant(`/down/${secret}/x`, { headers: { cookie: `sid=${secret}` } });
  await nginx.log.waitFor(/request: "GET \/down\/fp:\w+\/x /);
});

test("a location's log keeps the query out of an error that comes before its turn", async () => {
  await nginx.request(`/up?token=${secret}`, { host: 'inner.example', body: 'too long' });
  await nginx.log.waitFor(/too large body.* request: "POST \/up HTTP/);
});
