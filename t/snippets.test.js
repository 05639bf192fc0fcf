// The snippets of conf.d: identity for the application, and recipes for realip.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { castCatalog, castFiles, startStage } from './lib/cast.js';
import {
  reservePort, root, run, startNginx, startOrigin, startPhp, tempDir, thisFile, userAgents, writeFiles,
} from './lib/index.js';
import { sendRaw } from './lib/client.js';

const origin = await startOrigin(thisFile);
const php = await startPhp(thisFile, { 'index.php': '<?php echo json_encode($_SERVER);' });

const proxied = `include agent-guard/upstream/proxy.conf; proxy_pass ${origin.url};`;
const stage = await startStage(thisFile, {
  http: 'underscores_in_headers on;',
  server: `
    location / { agent_guard on; proxy_set_header Host $host; ${proxied} }
    agent_rule sandbox=@copy class=any path=/copy;
    agent_rule sandbox=@php class=any path=/index.php/copy;
    location @copy { agent_guard on; ${proxied} }
    location @php { include agent-guard/upstream/fastcgi.conf; rewrite ^ /index.php break; ${php.pass} }
    location /off { ${proxied} }
    location /index.php { agent_guard on; include agent-guard/upstream/fastcgi.conf; ${php.pass} }`,
});

const balancer = '127.0.0.2';
const proxyPort = await reservePort();
const recipe = (name, more = '') => `server {
  include listen.conf;
  ${more}
  server_name ${name}.example;
  set_real_ip_from ${balancer};
  set_real_ip_from 10.0.5.0/24;
  include agent-guard/realip/${name}.conf;
  return 200 "$remote_addr $agent_class";
}`;

const behind = await startNginx(thisFile, {
  files: castFiles,
  http: `${castCatalog} agent_guard on;
    ${['load-balancer', 'cloudflare', 'cdn', 'cdn-and-balancer'].map((name) => recipe(name)).join('\n')}
    ${recipe('proxy-protocol', `listen 127.0.0.1:${proxyPort} proxy_protocol;`)}`,
});

const shopper = {
  class: 'signed',
  name: 'Shopper',
  operator: 'OpenAI',
  purpose: 'agent',
  signature: 'valid',
  signer: 'https://shopper.example',
  reason: 'signature_valid',
};
const person = { class: 'browser', signature: 'none', reason: 'no_sign_of_automation' };

const sandboxHeaders = ['sandbox', 'sandbox-parent', 'sandbox_parent', 'sandbox-ttl', 'sandbox_ttl'];

const forgery = {
  headers: Object.fromEntries([...Object.keys(shopper), ...sandboxHeaders].flatMap(
    (name) => [[`Agent-${name}`, ['forged', 'forged']], [`AGENT_${name}`, 'forged']])),
};

const withPrefix = (object, prefix) => Object.fromEntries(Object.entries(object)
  .filter(([name, value]) => name.startsWith(prefix) && value)
  .map(([name, value]) => [name.slice(prefix.length).toLowerCase(), value]));

test('a proxied application gets the identity, which no client can forge', async () => {
  for (const [who, path, expected] of [['shopper', '/', shopper], ['person', '/', person], ['shopper', '/off', {}]]) {
    const { json, text } = await stage.ask(who, path, forgery);
    assert.deepEqual(withPrefix(json.headers, 'agent-'), expected);
    assert.doesNotMatch(text, /forged/);
  }
});

test('so does a FastCGI application', async () => {
  for (const [who, expected] of Object.entries({ shopper, person })) {
    const { json, text } = await stage.ask(who, '/index.php', forgery);
    assert.deepEqual(withPrefix(json, 'AGENT_'), expected);
    assert.doesNotMatch(text, /forged/);
  }
});

test("both get their sandbox's name, and not one that the client chose", async () => {
  const proxy = await stage.ask('person', '/copy', forgery);
  const fastcgi = await stage.ask('person', '/index.php/copy', forgery);

  assert.match(`${proxy.json.headers['agent-sandbox']} ${proxy.json.headers['agent-sandbox-ttl']}`, /^sb\w{24} 2592000$/);
  assert.match(`${fastcgi.json.AGENT_SANDBOX} ${fastcgi.json.AGENT_SANDBOX_TTL}`, /^sb\w{24} 2592000$/);
  assert.doesNotMatch(proxy.text + fastcgi.text, /forged/);
});

const crawler = '203.0.113.7';
const stranger = '198.51.100.7';

for (const [name, from, headers, expected] of [
  ['load-balancer', balancer, { 'x-forwarded-for': crawler }, `${crawler} verified`],
  ['load-balancer', balancer, { 'x-forwarded-for': `${crawler}, 10.0.5.1` }, `${crawler} verified`],
  ['load-balancer', balancer, { 'x-forwarded-for': `${crawler}, ${stranger}` }, `${stranger} anonymous`],
  ['load-balancer', balancer, { 'x-forwarded-for': `${stranger}, 10.0.5.1` }, `${stranger} spoofed`],
  ['load-balancer', '127.0.0.3', { 'x-forwarded-for': crawler }, '127.0.0.3 anonymous'],
  ['cloudflare', balancer, { 'cf-connecting-ip': crawler }, `${crawler} verified`],
  ['cloudflare', balancer, { 'cf-connecting-ip': stranger, 'x-forwarded-for': crawler }, `${stranger} anonymous`],
  ['cloudflare', '127.0.0.3', { 'cf-connecting-ip': crawler }, '127.0.0.3 anonymous'],
  ['cdn', balancer, { 'x-forwarded-for': `${stranger}, ${crawler}` }, `${crawler} verified`],
  ['cdn', balancer, { 'x-forwarded-for': `${crawler}, 10.0.5.1` }, '10.0.5.1 anonymous'],
  ['cdn-and-balancer', balancer, { 'x-forwarded-for': `${crawler}, 10.0.5.1` }, `${crawler} verified`],
  ['cdn-and-balancer', balancer, { 'x-forwarded-for': `${stranger}, 10.0.5.1` }, `${stranger} spoofed`],
]) {
  test(`${name}: ${JSON.stringify(headers)} from ${from}`, async () => {
    const { text } = await behind.request(
      { host: `${name}.example`, from, headers: { ...headers, 'user-agent': userAgents.googlebot } });
    assert.equal(text, expected);
  });
}

test('proxy-protocol: only the balancer is believed', async () => {
  const bytes = `PROXY TCP4 ${crawler} 192.0.2.1 1000 80\r\nGET / HTTP/1.0\r\nUser-Agent: ${userAgents.googlebot}\r\n\r\n`;
  const body = async (from) => (await sendRaw(proxyPort, bytes, { from })).text.split('\r\n\r\n')[1];
  assert.equal(await body(balancer), `${crawler} verified`);
  assert.equal(await body('127.0.0.3'), '127.0.0.3 anonymous');
});

const realipList = (file, ...targets) => run(join(root, 'scripts/realip-list'),
  [file, ...targets.map((target) => origin.url + target)], { env: { ...process.env, no_proxy: '*' } });

origin.serve('/text', { body: '192.0.2.0/24\r\n0.0.0.0/0\n198.51.100.0/22' });
origin.serve('/json', { body: '{"date":"2026/10","addresses":["203.0.113.0\\/24"],"ipv6":["2001:db8::/32","::/0"]}' });
origin.serve('/page', { body: '<h1>Maintenance</h1>' });
origin.serve('/gone', { status: 404, body: '192.0.2.0/24' });
origin.serve('/cut', { body: '192.0.2.0/24\n198.51.100.0/22', cut: true });

test('realip-list turns text and JSON into directives', async () => {
  const file = join(tempDir(), 'cdn.conf');
  assert.equal((await realipList(file, '/text', '/json')).status, 0);
  assert.equal(readFileSync(file, 'utf8'), ['192.0.2.0/24', '198.51.100.0/22', '203.0.113.0/24', '2001:db8::/32']
    .map((prefix) => `set_real_ip_from ${prefix};\n`).join(''));
});

test('realip-list keeps the old file unless every list is good', async () => {
  const dir = tempDir();
  writeFiles(dir, { 'cdn.conf': 'old' });
  for (const target of ['/page', '/gone', '/cut']) {
    const { status, stderr } = await realipList(join(dir, 'cdn.conf'), '/text', target);
    assert.deepEqual([status, readFileSync(join(dir, 'cdn.conf'), 'utf8'), readdirSync(dir)], [1, 'old', ['cdn.conf']]);
    assert.match(stderr, /is unchanged/);
  }
});
