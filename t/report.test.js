// agent-guard report, on the log of a real nginx.

import assert from 'node:assert/strict';
import { createHash, createPublicKey, verify } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  agentGuard, createSigner, needsData, newSecret, now, output, realip, root, startNginx, startOrigin,
  startVendor, tempDir, thisFile, userAgents, visitor,
} from './lib/index.js';
import { assertValidXarf, readReport } from './lib/report.js';

const shopper = createSigner({ agent: 'https://shopper.example' });
const nosy = createSigner({ agent: 'https://nosy.example' });
const renter = createSigner({ agent: 'https://keys.renter.example/eu/keys.json', alg: 'ecdsa-p256-sha256' });
const stranger = createSigner({ agent: 'https://stranger.example' });

const planted = {
  cookie: 'plantedcookie', session: 'plantedsession', bearer: 'plantedbearer', query: 'plantedquery',
  referer: 'plantedreferer', body: 'plantedbody', account: 'plantedaccount', label: 'plantedlabel',
  path: 'plantedpath', key: 'plantedkey',
};

const vendor = await startVendor(thisFile);
const origin = await startOrigin(thisFile);
origin.serve('/cart', { status: 503 });
vendor.publish(stranger);

const nginx = await startNginx(thisFile, {
  files: { 'secret': newSecret(), 'shopper.json': shopper.jwks, 'nosy.json': nosy.jwks, 'renter.json': renter.jwks },
  http: `
    agent_secret secret;
    agent_fetch on ${vendor.fetchParams};
    agent_discovery open;
    agent_signature skew=1h;
    ${realip}
    agent_bot Shopper operator=Example purpose=agent signer=${shopper.agent} jwks=shopper.json
              contact=mailto:abuse%2Bagents@shopper.example?cc=other@shopper.example;
    agent_bot Nosy operator=Nosy purpose=agent signer=${nosy.agent} jwks=nosy.json contact=mailto:abuse@nosy.example;
    agent_bot Renter operator=Cloud purpose=hosted signer=${renter.agent} jwks=renter.json;
    agent_bot Googlebot operator=Google purpose=search cidr=203.0.113.0/25 contact=http://www.google.com/bot.html;
    agent_bot Lister operator=Lister purpose=seo cidr=203.0.113.128/25 rdns=lister.example;`,
  server: `
    agent_guard on;
    agent_session $cookie_sid;
    agent_account $http_x_user;
    agent_log agents.jsonl bodies=1k field=order:$http_x_order;
    agent_rule deny class=spoofed;
    location / { proxy_pass ${origin.url}; }`,
});

const headersAt = (address, more) => ({ ...visitor(userAgents.browser, address).headers, ...more });
const expired = () => ({ created: now() - 900 });
const whole = ['@method', '@path'];

async function send(signer, address, description, options) {
  const request = signer.sign({ ...description, headers: headersAt(address, description.headers) }, options);
  await nginx.request(request);
  return request;
}

const shopperSends = (...rest) => send(shopper, '198.51.100.1', ...rest);
const shown = [
  await shopperSends({ path: '/orders', body: 'kettle' }, { cover: whole }),
  await shopperSends({ path: '/products' }, { cover: ['@target-uri', '@query'], params: expired() }),
];
await shopperSends({ path: '/help' });
await shopperSends({ path: '/checkout', body: 'kettle' }, { params: { nonce: undefined } });
await shopperSends({ path: '/cart', body: 'kettle' });
await shopperSends({ path: '/products/kettle' }, { cover: whole, params: expired() });
await shopperSends({ path: '/products/../users/carol' }, { cover: whole, params: expired() });

for (const options of [
  {}, { cover: whole }, { cover: ['@target-uri'] }, { cover: ['@query'] }, { cover: ['@query-param;name="q"'] },
  { cover: ['cookie'] }, { cover: ['authorization'] }, { cover: ['referer'] }, { cover: ['idempotency-key'] },
  { digest: 'sha-256' }, { params: { customer: planted.account } },
]) {
  await send(nosy, '198.51.100.2', {
    path: `/users/${planted.path}/orders/1042;v=${planted.query}?q=${planted.query}&${planted.query}`,
    body: planted.body,
    headers: {
      'cookie': `sid=${planted.session}; other=${planted.cookie}`,
      'authorization': `Bearer ${planted.bearer}`,
      'referer': `https://shop.example/${planted.referer}`,
      'idempotency-key': planted.key,
      'x-user': planted.account,
      'x-order': planted.label,
    },
  }, options);
}

await send(renter, '198.51.100.3', { path: '/orders', body: 'x' }, { params: expired() });
await send(stranger, '198.51.100.4', { path: '/orders', body: 'x' });
await send(createSigner({ agent: shopper.agent, kid: shopper.keyid }), '198.51.100.5', { path: '/' });
await nginx.request('/', visitor(userAgents.googlebot, '203.0.113.7'));
await nginx.request('/', visitor(`${userAgents.googlebot} bots@google.com \xe9\tBcc: x`, '198.51.100.6'));
await nginx.request('/', visitor('Lister/1.0 (+https://elsewhere.example/)', '203.0.113.200'));
await nginx.request('/', { headers: headersAt('198.51.100.7', { 'x-user': 'person' }) });
await nginx.stop();

const log = nginx.path('agents.jsonl');
const lines = readFileSync(log, 'utf8').trimEnd().split('\n');
const throughVendor = ['--proxy', vendor.url, '--ca', vendor.ca];

async function report(args, { secret = nginx.path('secret'), input, out = join(tempDir('report'), 'out') } = {}) {
  const result = await agentGuard(
    ['report', '--json', '--secret', secret, ...throughVendor, ...args, '--out', out, input ? '-' : log], { input });
  return { ...result, out, json: JSON.parse(result.stdout), ...await readReport(out) };
}

const recipients = ({ mail }) => [mail.to, mail.cc, mail.bcc].flatMap((list) => list ?? []).map((to) => to.address);
const securityTxt = (host) => `https://${host}/.well-known/security.txt`;
const expires = 'Expires: 2999-01-01T00:00:00Z\n';

test("a report is a mail to the catalog's contact, with the other two files attached", async () => {
  const tunnels = vendor.tunnels.length;
  const result = await report(['--bot', 'Shopper', '--org', 'Café Shop', '--note', 'Orders that nobody wanted.\nPlease stop.']);
  const { status, json, files, mail, xarf } = result;

  assert.deepEqual([status, json.party, json.requests, json.contact.source], [0, 'Shopper', 7, 'the catalog']);
  assert.deepEqual(recipients(result), ['abuse+agents@shopper.example']);
  assert.deepEqual([mail.from.address, mail.subject], ['abuse@shop.example', 'Abuse report: 7 requests from Shopper']);
  assert.ok(Math.abs(Date.parse(mail.date) - Date.now()) < 3600e3);
  assert.match(mail.text, /Orders that nobody wanted\.\r?\nPlease stop\.[^]*Writes: +3[^]*POST \/orders 200[^]*Café Shop/);
  assert.doesNotMatch(files['report.eml'], /[^\r]\n|[^\n]{999}/);
  assert.deepEqual(mail.attachments.map(({ filename, content }) => [filename, Buffer.from(content).toString()]),
    ['xarf.json', 'evidence.json'].map((name) => [name, files[name]]));

  assert.deepEqual([xarf.source_identifier, xarf.total_requests, xarf.bot_signature, xarf.reporter],
    ['198.51.100.1', 7, 'Shopper', { org: 'Café Shop', contact: 'abuse@shop.example', domain: 'shop.example' }]);
  assert.equal(Buffer.from(xarf.evidence[0].payload, 'base64').toString(), files['evidence.json']);
  assert.equal(xarf.evidence[0].hash, `sha256:${createHash('sha256').update(files['evidence.json']).digest('hex')}`);
  assert.equal(vendor.tunnels.length, tunnels);
});

test('every kind of report is valid XARF', needsData, async () => {
  for (const filter of [['--bot', 'Shopper'], ['--bot', 'Googlebot'], ['--ip', '198.51.100.4'], ['--ip', '198.51.100.6']]) {
    const { xarf } = await report(filter);
    assertValidXarf(xarf);
    assert.throws(() => assertValidXarf({ ...xarf, report_id: 'no UUID' }));
  }
});

const byPath = ({ requests }) => Object.fromEntries(requests.map((request) => [request.path, request]));

test("the recipient can check the signatures with nothing but the signer's public key", async () => {
  const requests = byPath((await report(['--bot', 'Shopper'])).evidence);
  const holds = (signer, hash, { base, value }) => verify(hash, Buffer.from(base),
    { key: createPublicKey({ key: signer.jwk, format: 'jwk' }), dsaEncoding: 'ieee-p1363' }, Buffer.from(value, 'base64'));

  for (const { path, base } of shown) {
    const { signature, key } = requests[path];
    assert.deepEqual([signature.base, key], [base, shopper.keyid]);
    assert.ok(holds(shopper, null, signature));
    assert.ok(!holds(nosy, null, signature));
  }
  assert.ok(holds(renter, 'sha256', (await report(['--bot', 'Renter'])).evidence.requests[0].signature));
});

test("the manual's commands check a signature with OpenSSL", async () => {
  const { out } = await report(['--bot', 'Shopper']);
  const [, commands] = /```sh\n([^`]*openssl[^`]*)```/.exec(readFileSync(join(root, 'docs/report.md'), 'utf8'));
  writeFileSync(join(out, 'public.pem'), createPublicKey(shopper.privateKey).export({ type: 'spki', format: 'pem' }));

  assert.match(await output('sh', ['-ec', commands], { cwd: out }), /Verified Successfully/);
});

test('a signature that could be replayed is withheld, and the mail says so', async () => {
  const { evidence, mail } = await report(['--bot', 'Shopper']);
  const replayable = 'it has not expired and could still be replayed';

  for (const path of ['/help', '/checkout', '/cart']) {
    assert.deepEqual([byPath(evidence)[path].signature, byPath(evidence)[path].signature_withheld], [undefined, replayable]);
  }
  assert.ok(mail.text.includes(`3 signatures withheld: ${replayable}.`));

  const lenient = await report(['--bot', 'Shopper', '--skew', '3600']);
  assert.equal(byPath(lenient.evidence)['/products'].signature_withheld, replayable);
});

test('a path is shown where it is public, and its signature with it', async () => {
  const pathsUnder = async (...args) => (await report(['--bot', 'Shopper', ...args])).evidence.requests
    .filter(({ path }) => path.startsWith('/products/')).map(({ path, signature }) => [path, Boolean(signature)]).sort();

  assert.deepEqual(await pathsUnder('--public', '/prod'), [['/products/*', false], ['/products/../users/*', false]]);
  assert.deepEqual(await pathsUnder('--public', '/products/'), [['/products/../users/*', false], ['/products/kettle', true]]);
});

test("no customer's data is in any file, even where a signature covers it", async () => {
  const { files, mail, evidence, stdout } = await report(['--account', planted.account]);
  const everything = [...Object.values(files), stdout, ...mail.attachments.map(({ content }) => Buffer.from(content))].join();

  assert.equal(evidence.requests.length, 11);
  assert.deepEqual([...new Set(evidence.requests.map(({ path }) => path))], ['/users/*/orders/*']);
  assert.doesNotMatch(everything, /planted|fp:|sealed|1042;|content-digest/i);
  assert.equal(evidence.requests.filter(({ signature }) => signature).length, 1);
  assert.deepEqual(evidence.signatures_withheld, {
    'it covers a path that may identify a customer': 1,
    'it covers a query': 3,
    "it covers a header that may hold a customer's data": 4,
    'it covers a digest from which the body could be guessed': 1,
    "it has a parameter that may hold a customer's data": 1,
  });
});

test('another secret opens no signature; an old one beside it does', async () => {
  const secret = join(tempDir(), 'secret');
  writeFileSync(secret, newSecret());

  assert.deepEqual((await report(['--bot', 'Renter'], { secret })).json.signatures_withheld,
    { 'the secret that was given does not open it': 1 });
  assert.equal((await report(['--bot', 'Renter', '--secret', nginx.path('secret')], { secret })).json.signatures, 1);
});

test("without a catalog contact, the security.txt of the signer's host names one", async () => {
  const url = securityTxt('keys.renter.example');
  vendor.serve(url, { body: `Contact: https://renter.example/form\nContact: mailto:sec@renter.example\n${expires}Canonical: ${url}\n` });
  const listed = await report(['--bot', 'Renter']);
  assert.deepEqual([listed.status, listed.json.contact.source, recipients(listed)], [0, url, ['sec@renter.example']]);

  vendor.serve(securityTxt('stranger.example'), { body: `Contact: mailto:sec@stranger.example\n${expires}` });
  const unlisted = await report(['--ip', '198.51.100.4']);
  assert.deepEqual([unlisted.json.party, recipients(unlisted)], [stranger.agent, ['sec@stranger.example']]);
});

test("for a verified bot it is the catalog's domain, never the user agent's", async () => {
  const tunnels = vendor.tunnels.length;
  vendor.serve(securityTxt('lister.example'), { body: `Contact: mailto:sec@lister.example\n${expires}` });

  assert.deepEqual(recipients(await report(['--bot', 'Lister'])), ['sec@lister.example']);
  assert.deepEqual(vendor.tunnels.slice(tunnels), ['lister.example:443']);
});

test('a security.txt that cannot be trusted is not used', async () => {
  const contact = 'Contact: mailto:sec@renter.example\n';
  vendor.serve(securityTxt('renter.example'), { body: contact + expires });

  for (const [response, why, args = []] of [
    [{ body: `${contact}Expires: 2021-01-01T00:00:00Z\n` }, /it has expired/],
    [{ body: `${contact}${expires}Canonical: ${securityTxt('renter.example')}\n` }, /Canonical is for another place/],
    [{ body: '<!DOCTYPE html>\n' }, /line 1/],
    [{ body: contact + expires + '\n'.repeat(40000) }, /32768/],
    [{ redirect: securityTxt('renter.example') }, /302|redirect/],
    [{ status: 404 }, /404/],
    [{ body: contact + expires }, /--no-fetch/, ['--no-fetch']],
  ]) {
    vendor.serve(securityTxt('keys.renter.example'), response);
    const result = await report(['--bot', 'Renter', ...args]);
    assert.deepEqual([result.status, result.json.contact, recipients(result)], [1, null, []]);
    assert.match(result.json.notes[0], why);
  }
  assert.equal(vendor.hits(securityTxt('renter.example')), 0);
});

test('nobody can add a header to the mail', async () => {
  vendor.serve(securityTxt('keys.renter.example'), { body: `Contact: mailto:a@renter.example%0D%0ABcc:b@x.example\n${expires}` });
  assert.deepEqual(recipients(await report(['--bot', 'Renter'])), []);

  for (const option of ['--to', '--from', '--org']) {
    const { status, json, files } = await report(['--bot', 'Shopper', option, 'a@x.example\r\nBcc: b@x.example']);
    assert.deepEqual([status, files], [2, undefined]);
    assert.ok(json.error.startsWith(`${option} takes`));
  }
});

test("an impostor's requests are left out of the real bot's report", async () => {
  const { status, json, files, evidence } = await report(['--bot', 'Googlebot']);
  assert.deepEqual([status, json.left_out, json.contact], [0, 1, { uri: 'http://www.google.com/bot.html', source: 'the catalog' }]);
  assert.deepEqual(evidence.requests.map(({ ip }) => ip), ['203.0.113.7']);
  assert.ok(!Object.values(files).join().includes('198.51.100.6'));
});

test('an impostor is reported by its address alone, and nothing is fetched', async () => {
  const tunnels = vendor.tunnels.length;

  for (const address of ['198.51.100.5', '198.51.100.6']) {
    const result = await report(['--ip', address]);
    const { status, json, xarf, evidence, files } = result;
    assert.deepEqual([status, json.party, json.proven, recipients(result)], [1, address, false, []]);
    assert.deepEqual([xarf.source_identifier, xarf.bot_signature, evidence.requests[0].class], [address, undefined, 'spoofed']);
    assert.doesNotMatch(Object.values(files).join(), /google\.com|shopper\.example/);
  }
  assert.equal(vendor.tunnels.length, tunnels);

  const addressed = await report(['--ip', '198.51.100.6', '--to', 'abuse@network.example']);
  assert.deepEqual([addressed.status, recipients(addressed)], [0, ['abuse@network.example']]);
});

test('nothing is drafted of several parties, of nobody, or of what may be a customer', async () => {
  for (const [filter, why] of [
    [['--ip', '198.51.100.0/30'], /several parties: Shopper \(7\), Nosy \(11\), Renter \(1\), so choose one/],
    [['--ip', '198.51.100.6/31'], /several parties: 198\.51\.100\.6 \(1\), 198\.51\.100\.7 \(1\),/],
    [['--bot', 'Nobody'], /no request matches/],
    [['--account', 'person'], /may be a customer's/],
  ]) {
    const { status, json, files } = await report(filter);
    assert.deepEqual([status, json.drafted, files], [1, false, undefined]);
    assert.match(json.reason, why);
  }
});

test('a write without an outcome counts, and a foreign line is a finding', async () => {
  const intent = lines.find((line) => line.includes('"action":"intent"'));
  const { status, stderr, mail, evidence } = await report(['--bot', 'Shopper'], { input: `hello\n${intent}\n` });

  assert.equal(status, 1);
  assert.match(stderr, /:1: /);
  assert.match(mail.text, /No outcome: 1/);
  assert.deepEqual(evidence.requests.map(({ path, status: answer }) => [path, answer]), [['/orders', undefined]]);
});

test('a long crawl is counted whole, and does not crowd a later write out of the evidence', async () => {
  const read = lines.find((line) => line.includes('"path":"/help"'));
  const { id } = JSON.parse(read).http.request;
  const reads = Array.from({ length: 2000 }, (_, i) => read.replace(id, String(i).padStart(id.length, '0')));
  const input = [...reads, ...lines.filter((line) => line.includes('"path":"/checkout"')), ''].join('\n');
  const { xarf, evidence } = await report(['--bot', 'Shopper'], { input });

  assert.deepEqual([xarf.total_requests, evidence.requests.length], [2001, 501]);
  assert.equal(byPath(evidence)['/checkout'].method, 'POST');
});

test('an earlier report is never overwritten', async () => {
  const { out, files } = await report(['--bot', 'Shopper']);
  const again = await report(['--bot', 'Nosy'], { out });

  assert.deepEqual([again.status, again.files], [2, files]);
  assert.match(again.json.error, /report\.eml" exists/);
});
