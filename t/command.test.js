// agent-guard secret, keygen and sign, as a user runs them.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  agentGuard, algorithms, commandPath, contentDigest, output, startOrigin, startSignedSite, tempDir, thisFile,
  thumbprint, verdictOf, verdicts, writeFiles,
} from './lib/index.js';

const agent = 'https://agent.example';
const cwd = tempDir();
const printed = (...args) => output(commandPath, args, { cwd });
const read = (name) => readFileSync(join(cwd, name), 'utf8');
const modeOf = (name) => statSync(join(cwd, name)).mode & 0o777;

const publicKeys = {};
for (const alg of algorithms) publicKeys[alg] = JSON.parse(await printed('keygen', '--alg', alg, alg));
writeFiles(cwd, { 'order.json': '{"item":7}\n', 'public.json': publicKeys.ed25519 });

const origin = await startOrigin(thisFile);
const nginx = await startSignedSite(thisFile, {
  bots: { Shopper: Object.values(publicKeys).map(({ keys: [jwk] }) => ({ agent, jwk })) },
  serverName: 'shop.example 127.0.0.1',
  http: 'agent_signature scheme=$scheme;',
  server: `location / { proxy_pass ${origin.url}; }`,
});

const signing = ['sign', '--key', 'ed25519', '--agent', agent];
const site = 'http://shop.example';
const headersFor = async (...args) => JSON.parse(await printed(...signing, '--json', ...args));

test('secret prints 32 new bytes', async () => {
  const [first, second] = [await printed('secret'), await printed('secret')];
  assert.match(first, /^[0-9a-f]{64}\n$/);
  assert.notEqual(first, second);
  assert.match(JSON.parse(await printed('secret', '--json')).secret, /^[0-9a-f]{64}$/);
});

test('secret writes a private file, and prints nothing', async () => {
  assert.equal(await printed('secret', 'fleet.secret'), '');
  assert.match(read('fleet.secret'), /^[0-9a-f]{64}\n$/);
  assert.equal(modeOf('fleet.secret'), 0o600);
});

for (const command of ['secret', 'keygen']) {
  test(`${command} never overwrites a file`, async () => {
    const { status, stdout, stderr } = await agentGuard([command, join(cwd, 'order.json')]);
    assert.deepEqual([status, stdout, read('order.json')], [2, '', '{"item":7}\n']);
    assert.match(stderr, /order\.json.*exists/);
  });
}

for (const alg of algorithms) {
  test(`keygen keeps the private half of ${alg} to itself`, async () => {
    const { keys: [jwk] } = publicKeys[alg];
    assert.equal(jwk.kid, thumbprint(jwk));
    assert.deepEqual(['d', 'p', 'q', 'dp', 'dq', 'qi'].filter((member) => member in jwk), []);
    assert.deepEqual([thumbprint(JSON.parse(read(alg))), modeOf(alg)], [jwk.kid, 0o600]);
    assert.deepEqual(JSON.parse(await printed('keygen', '--public', alg)), publicKeys[alg]);
  });

  test(`nginx accepts what sign makes with ${alg}`, async () => {
    const headers = JSON.parse(await printed('sign', '--json', '--key', alg, '--agent', agent, `${site}/a?b`));
    assert.equal(await nginx.verdict('/a?b', { headers }), verdicts.signed);
  });
}

test('keygen makes Ed25519 unless told otherwise', async () => {
  assert.equal(JSON.parse(await printed('keygen', 'default')).keys[0].crv, 'Ed25519');
});

test('sign prints headers for curl, good for one order', async () => {
  const url = `${nginx.url}/orders?gift=1`;
  const input = await printed(...signing, '--body', 'order.json', '--header', 'X-Note: rush', '--header', 'X-Empty:', url);
  const curl = () => output('curl', ['-q', '-si', '--noproxy', '*', '-H', '@-', '--data-binary', '@order.json', url], { cwd, input });

  assert.match(await curl(), /^HTTP\/1\.1 200 .*^x-agent-class: signed\r$/ms);
  const { body, headers } = origin.last;
  assert.deepEqual([String(body), headers['x-note'], headers['content-digest']],
    [read('order.json'), 'rush', contentDigest(read('order.json'))]);
  assert.match(await curl(), /"code":"signature_replayed"/);
});

test('by default the method, path, query and headers are covered', async () => {
  const headers = await headersFor('--method', 'DELETE', '--header', 'X-Note: rush', `${site}/a?b`);
  const request = { method: 'DELETE', path: '/a?b', headers };
  for (const change of [{ method: 'PUT' }, { path: '/c?b' }, { path: '/a?c' }, { headers: { ...headers, 'X-Note': 'slow' } }]) {
    assert.equal(await nginx.verdict(request, change), verdicts.invalid('signature_mismatch'), JSON.stringify(change));
  }
  assert.equal(await nginx.verdict(request), verdicts.signed);
});

const options = [
  [['--legacy-agent'], 'Signature-Agent', /^"https:\/\/agent\.example"$/],
  [['--keyed-agent'], 'Signature-Input', /"signature-agent";key="sig1"/],
  [['--label', 'mine'], 'Signature', /^mine=:/],
  [['--no-nonce'], 'Signature-Input', /^(?!.*nonce)/],
  [['--cover', '@target-uri'], 'Signature-Input', /^(?!.*@method).*"@target-uri"/],
  [['--header', 'Accept: a', '--header', 'accept: b'], 'Accept', /^a, b$/],
];

for (const [args, name, pattern] of options) {
  test(`sign ${args.join(' ')}`, async () => {
    const headers = await headersFor(...args, `${site}/a`);
    assert.match(headers[name], pattern);
    assert.equal(verdictOf(await nginx.request('/a', { headers })), verdicts.signed);
  });
}

test('sign --expires sets the lifetime', async () => {
  const input = (await headersFor('--expires', '90', site))['Signature-Input'];
  const [created, expires] = ['created', 'expires'].map((name) => new RegExp(`;${name}=(\\d+)`).exec(input)[1]);
  assert.equal(expires - created, 90);
});

for (const [url, path] of [['HTTP://Shop.Example:80', '/'], [`${site}?a`, '/?a'], [`${site}/a%2fb#part`, '/a%2fb']]) {
  test(`sign reads ${url} as a client does`, async () => {
    assert.equal(await nginx.verdict(path, { headers: await headersFor('--cover', '@target-uri', url) }), verdicts.signed);
  });
}

const mistakes = [
  [[], /Usage|command/],
  [['sing'], /sing/],
  [['secret', '--long'], /--long/],
  [['secret', 'no/such/directory'], /no\/such\/directory/],
  [['keygen'], /FILE/],
  [['keygen', '--alg', 'hmac-sha256', 'unmade'], /hmac-sha256/],
  [['sign', '--agent', agent, site], /--key/],
  [['sign', '--key', 'ed25519', site], /--agent/],
  [['sign', '--key', 'absent', '--agent', agent, site], /absent/],
  [['sign', '--key', 'order.json', '--agent', agent, site], /order\.json/],
  [['sign', '--key', 'public.json', '--agent', agent, site], /private|public/],
  [['sign', '--key', 'ed25519', '--agent', 'agent.example', site], /agent/],
  [[...signing, 'shop.example'], /URL/],
  [[...signing, '--expires', '5m', site], /--expires/],
  [[...signing, '--label', 'Not Good', site], /label/],
  [[...signing, '--header', 'no colon', site], /Name: value/],
  [[...signing, '--header', 'A: b\r\nC: d', site], /Name: value/],
  [[...signing, '--cover', 'accept', site], /component_missing for accept:/],
  [[...signing, '--cover', '@path, @query-param;name="id"', site], /component_missing for @query-param;name="id":/],
  [[...signing, '--body', 'absent', site], /absent/],
];

for (const [args, pattern] of mistakes) {
  test(`agent-guard ${JSON.stringify(args)} says what is wrong`, async () => {
    const { status, stdout, stderr } = await agentGuard(args, { cwd });
    assert.deepEqual([status, stdout, existsSync(join(cwd, 'unmade'))], [2, '', false]);
    assert.match(stderr, pattern);
  });
}

test('every command has help', async () => {
  for (const command of ['secret', 'keygen', 'sign']) {
    assert.match(await printed('--help'), new RegExp(`^  ${command} `, 'm'));
    assert.match(await printed(command, '--help'), new RegExp(`^Usage: agent-guard ${command} `));
  }
  assert.match(await printed('--version'), /^agent-guard \d+\.\d+/);
});
