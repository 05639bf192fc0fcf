// agent_security_txt: what is served, what is refused at load, and the contact in refusals.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { checkConfig, startNginx, startOrigin, thisFile, userAgents } from './lib/index.js';

const path = '/.well-known/security.txt';
const expires = 'Expires: 2999-01-01T00:00:00Z\n';
const contact = "https://shop.example/report?a=1&lt;b='2'";
const text = `# Café\r\ncontact: ${contact}\r\n\r\nContact: mailto:security@shop.example\r\n${expires}`;
const signed = `-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA512

- Contact: javascript:void(0)
${expires}-----BEGIN PGP SIGNATURE-----

AAAA
-----END PGP SIGNATURE-----
`;

const curl = { 'user-agent': userAgents.curl };
const bots = 'agent_bot curl operator=curl purpose=tool;';
const serverFor = (name, directives) => `server { include listen.conf; server_name ${name}; ${directives} }`;

const origin = await startOrigin(thisFile);
const nginx = await startNginx(thisFile, {
  listen: ['h2c'],
  files: { 'security.txt': `\ufeff${text}`, 'signed.txt': signed, 'users': '' },
  http: `${bots}
    agent_security_txt security.txt;
    agent_guard on;
    agent_rule deny class=automated;
    agent_limit_zone once key=ip rate=1r/d burst=1;
    ${serverFor('locked.example', `
      auth_basic closed; auth_basic_user_file users; deny all; charset koi8-r;
      location = ${path} { return 404; }`)}
    ${serverFor('moved.example', 'agent_guard off; return 301 https://shop.example/;')}
    ${serverFor('signed.example', 'agent_security_txt signed.txt;')}
    ${serverFor('none.example', `agent_security_txt off; location / { proxy_pass ${origin.url}; }`)}`,
  server: `
    location / { proxy_pass ${origin.url}; }
    location /limited { agent_limit once; proxy_pass ${origin.url}; }`,
});

test('the file is served as it is, less its BOM, whatever else the server says', async () => {
  for (const host of ['shop.example', 'locked.example', 'moved.example']) {
    for (const via of ['http', 'h2c']) {
      const { status, headers, body } = await nginx.request(`${path}?x=1`, { host, via, headers: curl });
      assert.deepEqual([status, headers['content-type'], body], [200, 'text/plain; charset=utf-8', Buffer.from(text)]);
    }
  }
  assert.equal((await nginx.request(path, { host: 'signed.example' })).text, signed);
});

test('HEAD gets its length', async () => {
  const response = await nginx.request(path, { method: 'HEAD' });
  assert.deepEqual([response.status, response.headers['content-length'], response.text],
    [200, String(Buffer.byteLength(text)), '']);
});

test("other paths, other methods and a server with off are the application's", async () => {
  for (const request of [
    { path: `${path}/` }, { path: `${path}.bak` }, { path: '/security.txt' }, { path: '/.well-known/Security.txt' },
    { path, method: 'POST' }, { path, host: 'none.example' },
  ]) {
    const response = await nginx.request({ ...request, headers: { 'user-agent': userAgents.browser } });
    assert.equal(response.json.target, request.path);
  }
});

test("a refusal has its own server's first contact", async () => {
  const contactAt = async (host) => (await nginx.request('/', { host, headers: curl })).json.contact;
  assert.equal(await contactAt('shop.example'), contact);
  assert.equal(await contactAt('signed.example'), 'javascript:void(0)');
  assert.equal(await contactAt('none.example'), undefined);

  const limited = () => nginx.request('/limited', { headers: { 'user-agent': userAgents.browser } });
  await limited();
  const { json } = await limited();
  assert.deepEqual([json.code, json.contact, json['violated-policies']], ['rate_limited', contact, ['once']]);
});

test('the page escapes the contact, and links only to a harmless scheme', async () => {
  const lineAt = async (host) =>
    /<p>Contact.*/.exec((await nginx.request('/', { host, headers: { ...curl, accept: 'text/html' } })).text)?.[0];
  const escaped = contact.replace('&', '&amp;');
  assert.equal(await lineAt('shop.example'), `<p>Contact: <a href="${escaped}">${escaped}</a></p>`);
  assert.equal(await lineAt('signed.example'), '<p>Contact: <a>javascript:void(0)</a></p>');
  assert.equal(await lineAt('none.example'), undefined);
});

test('a read of the file is logged with its class', async (t) => {
  const site = await startNginx(t, {
    files: { 'security.txt': text },
    http: bots,
    server: 'agent_guard on; agent_log agents.jsonl; agent_security_txt security.txt;',
  });
  await site.request(path, { headers: curl });
  await site.stop();

  const records = readFileSync(site.path('agents.jsonl'), 'utf8').trim().split('\n').map((line) => JSON.parse(line));
  assert.deepEqual(records.filter(({ url }) => url).map(({ url, agent_guard: own }) => [url.path, own.name]),
    [[path, 'curl']]);
});

test('a mistake fails the load with both files, the line and the cure', async () => {
  for (const [content, expected] of [
    [`${expires}Contact: security@shop.example\n`, /s\.txt": line 2: the value is no URI; begin it with mailto:/],
    ['Contact: tel:+1-201-555-0123\n', /it has no Expires; add a line/],
    [Buffer.from(`\ufeff${text}`, 'utf16le'), /line 1: this is not UTF-8/],
    [text + '\n'.repeat(32768), /is larger than 32768 bytes/],
    [undefined, /cannot read the file ".*s\.txt"/],
  ]) {
    const { status, message } = await checkConfig({
      files: content ? { 's.txt': content } : {},
      server: 'agent_security_txt s.txt;',
    });
    assert.equal(status, 1);
    assert.match(message, expected);
    assert.match(message, /nginx\.conf:\d+/);
  }
});

test('an expired file warns and is served, with nothing else switched on; a reload renews it', async (t) => {
  const expired = 'Contact: mailto:security@shop.example\nExpires: 2021-12-31T18:37:07z\n';
  const site = await startNginx(t, { files: { 's.txt': expired }, server: 'agent_security_txt s.txt;' });

  const { status, message } = await site.check();
  assert.equal(status, 0);
  assert.match(message, /\[warn\].*s\.txt" has expired.*nginx\.conf:\d+/);

  const mark = site.log.mark();
  assert.equal((await site.request(path)).text, expired);
  await site.log.waitFor(/\[warn\].*has expired/, mark);

  await site.reload({ files: { 's.txt': text } });
  assert.equal((await site.request(path)).text, text);
  assert.doesNotMatch((await site.check()).message, /\[warn\]/);
});
