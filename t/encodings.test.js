// Keys and secrets in a form that is easily given by mistake: the message names the cause.

import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  agentGuard, checkConfig, newSecret, startNginx, tempDir, thisFile, writeFiles,
} from './lib/index.js';
import { logName } from './lib/sealed-log.js';

const pair = generateKeyPairSync('ed25519');
const privateJwk = pair.privateKey.export({ format: 'jwk' });
const publicJwk = JSON.stringify(pair.publicKey.export({ format: 'jwk' }));
const publicPem = pair.publicKey.export({ type: 'spki', format: 'pem' });
const utf16 = (text) => Buffer.from(`\ufeff${text}\r\n`, 'utf16le');

const bot = 'agent_bot Shopper operator=Example purpose=agent signer=https://agent.example jwks=file;';

for (const [name, http, file, message] of [
  ['a secret in UTF-16', 'agent_secret file;', utf16(newSecret()), /is UTF-16/],
  ['a secret in big-endian UTF-16', 'agent_secret file;', utf16(newSecret()).swap16(), /is UTF-16/],
  ["Redis's password in UTF-16", 'agent_redis redis://127.0.0.1:1 password_file=file;', utf16('password'), /is UTF-16/],
  ['a key set in UTF-16', bot, utf16(publicJwk), /is UTF-16/],
  ['PEM for a key set', bot, publicPem, /is PEM/],
]) {
  test(`nginx names ${name}`, async () => {
    const result = await checkConfig({ http, files: { file } });
    assert.notEqual(result.status, 0);
    assert.match(result.message, message);
  });
}

test('a random secret may begin as UTF-16 does', async () => {
  const file = Buffer.concat([Buffer.from([0xff, 0xfe, 0x41, 0]), Buffer.alloc(28, 0x9c)]);
  assert.equal((await checkConfig({ http: 'agent_secret file;', files: { file } })).status, 0);
});

const dir = tempDir('encodings');
const [keygen, verify] = [['keygen', '--public'], ['log', 'verify', '--pub']];

for (const [name, command, file, message] of [
  ['a private key in UTF-16', keygen, utf16(JSON.stringify(privateJwk)), /is UTF-16/],
  ['PEM for a private key', keygen, pair.privateKey.export({ type: 'pkcs8', format: 'pem' }), /is PEM/],
  ['a set for a private key', keygen, JSON.stringify({ keys: [privateJwk] }), /is a set of keys/],
  ['a log.pub in UTF-16', verify, utf16(publicPem), /is UTF-16/],
  ['two log.pub in one file', verify, publicPem + publicPem, /several keys/],
]) {
  test(`the command names ${name}`, async () => {
    writeFiles(dir, { file });
    const { status, stderr } = await agentGuard([...command, join(dir, 'file')], { input: '' });
    assert.equal(status, 2);
    assert.match(stderr, message);
  });
}

test('spaces that a terminal leaves at the ends of lines change nothing', async () => {
  const nginx = await startNginx(thisFile, { server: `agent_log ${logName}; location / { return 204; }` });
  await nginx.request('/');
  await nginx.stop();

  const input = readFileSync(nginx.path(logName), 'utf8').replaceAll('\n', ' \t\r\n');
  const { stdout } = await agentGuard([...verify, nginx.path('state/log.pub')], { input });
  assert.match(stdout, /^Whole\. {2}Records: 1\./);
});
