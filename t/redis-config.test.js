// Mistakes in agent_redis fail nginx -t with the place and the cure, and never show a password.

import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { test } from 'node:test';
import { certificateFor, checkConfig, newSecret, testCa } from './lib/index.js';

const privateKey = (...kind) => generateKeyPairSync(...kind).privateKey.export({ type: 'pkcs8', format: 'pem' });

const files = {
  'secret': newSecret(),
  'password': 'hunter2\n',
  'empty': '\n',
  'lines': 'guard\nhunter2\n',
  'huge': 'hunter2'.repeat(1000),
  'ca.pem': testCa().pem,
  'client.pem': certificateFor('nginx.example'),
  'other.key': privateKey('ec', { namedCurve: 'P-256' }),
  'ed25519.key': privateKey('ed25519'),
};

const check = (args) => checkConfig({ files, http: `agent_redis ${args}; agent_secret secret;` });

function assertRefused({ status, message }, expected) {
  assert.equal(status, 1);
  assert.match(message, expected);
  assert.match(message, /\[emerg\].* in \S+nginx\.conf:\d+$/m);
  assert.doesNotMatch(message, /hunter2/);
}

const url = 'redis://:hunter2@127.0.0.1';
const tlsUrl = 'rediss://:hunter2@127.0.0.1';

for (const args of [
  url,
  'REDIS://guard:hunter2@localhost:6380/15',
  'redis://[::1]:6379/ timeout=50ms prefix=shop: durable=off password_file=password',
  'redis://:hunter2==@127.0.0.1',
  'unix:/run/redis/redis.sock',
  'unix:///run/redis/redis.sock',
  `${url}:26379/2 ${url}:26380/2 ${url}:26381 sentinel=shop`,
  `cluster ${url}:7000/0 ${url}:7001`,
  tlsUrl,
  `${tlsUrl} ca=ca.pem certificate=client.pem certificate_key=client.pem`,
]) {
  test(`agent_redis ${args} loads, with no server there`, async () => {
    const { status, message } = await check(args);
    assert.equal(status, 0, message);
    assert.doesNotMatch(message, /\[warn\]/);
  });
}

for (const [args, expected] of [
  ['', /invalid number of arguments/],
  ['cluster', /needs a URL, such as redis:/],
  ['127.0.0.1:6379', /URL 1 .* begins with redis:\/\/, rediss:\/\/ or unix:/],
  ['guard:hunter2@127.0.0.1', /begins with redis:/],
  ['http://:hunter2@127.0.0.1', /begins with redis:/],
  ['redis://:hunter2@', /its host is no name or address/],
  ['redis://:hunter2@$host', /its host is no name or address/],
  ['redis://:hunter2@[::1:6379', /lacks the closing "]"/],
  ['redis://:hunter2@[::1]6379', /a colon must come before its port/],
  ['redis://guard:hunter2', /its port is no number/],
  [`${url}:0`, /its port is no number from 1 to 65535/],
  [`${url} ${url}:65536 cluster`, /URL 2 .* its port/],
  [`${url}/first`, /only a database's number/],
  [`${url}/01`, /only a database's number/],
  ['redis://127.0.0.1/0?password=hunter2', /only a database's number/],
  ['unix:redis.sock', /a socket's path begins with "\/"/],
  [`unix:/${'x'.repeat(107)}`, /up to 107 bytes/],
  [`${url} hunter2`, /parameter 2 of "agent_redis" is unknown: it takes URLs, cluster, sentinel=/],
  [`${url} hunter2==`, /parameter 2 .* is unknown/],
  ['hunter2@127.0.0.1', /parameter 1 .* is unknown/],
  [`${url} timeout=1s password=hunter2`, /parameter 3 .* password_file=/],
  [`${url} ${url}:6380`, /several URLs only with sentinel=NAME or cluster/],
  [`${url} cluster sentinel=shop`, /sentinel= or cluster, not both/],
  [`${url} sentinel=`, /the value is missing/],
  [`${url} sentinel`, /the value is missing/],
  [`${url} ${url}:26380/2 sentinel=shop`, /the database's number from its first URL/],
  [`${url}/1 cluster`, /only its database 0/],
  [`${url} ${url}:7001/1 cluster`, /only its database 0/],
  [`${url} unix:/run/redis.sock cluster`, /reaches a cluster over TCP/],
  [`${url} ${tlsUrl} cluster`, /all rediss:\/\/ or all plain/],
  [`${url} ca=ca.pem`, /no TLS; write rediss:/],
  [`${tlsUrl} ca=none.pem`, /\/none.pem.*No such file/],
  [`${tlsUrl} ca=password`, /finds no PEM certificate in its ca=/],
  [`${tlsUrl} certificate=client.pem`, /certificate= and certificate_key= together/],
  [`${tlsUrl} certificate_key=client.pem`, /certificate= and certificate_key= together/],
  [`${tlsUrl} certificate=password certificate_key=client.pem`, /needs a PEM certificate=/],
  [`${tlsUrl} certificate=client.pem certificate_key=other.key`, /the certificate_key= that fits it/],
  [`${tlsUrl} certificate=client.pem certificate_key=ed25519.key`, /the certificate_key= that fits it/],
  [`${url} password_file=none`, /\/none.*No such file/],
  [`${url} password_file=empty`, /the password alone, on one line/],
  [`${url} password_file=lines`, /the password alone, on one line/],
  [`${url} password_file=huge`, /password_file=huge/],
  [`${url} timeout=0`, /a time from 1ms to 60s/],
  [`${url} timeout=500`, /a time from 1ms to 60s/],
  [`${url} timeout=soon`, /a time from 1ms to 60s/],
  [`${url} timeout=1s timeout=2s`, /only once/],
  [`${url} "prefix={shop}"`, /no braces/],
  [`${url} prefix=${'x'.repeat(65)}`, /up to 64 bytes/],
  [`${url} durable=maybe`, /durable=maybe.*off/],
  [`${url}; agent_redis ${url}`, /is duplicate/],
]) {
  test(`agent_redis ${args} is refused`, async () => assertRefused(await check(args), expected));
}

test('a password with a quote after an equals sign is not shown', { todo: true }, async () => {
  assert.doesNotMatch((await check('redis://:a=\'hunter2@127.0.0.1')).message, /hunter2/);
});

test('agent_redis needs a secret, and belongs to the http block', async () => {
  assertRefused(await checkConfig({ http: `agent_redis ${url};` }), /needs "agent_secret FILE".*agent-guard secret/);
  assertRefused(await checkConfig({ server: `agent_redis ${url};` }), /is not allowed here/);
});
