// npm's web-bot-auth and http-message-signatures, in both directions.

import assert from 'node:assert/strict';
import { createPublicKey } from 'node:crypto';
import { join } from 'node:path';
import { test } from 'node:test';
import * as messages from 'http-message-signatures';
import * as webBotAuth from 'web-bot-auth';
import { signerFromJWK, verifier } from 'web-bot-auth/crypto';
import {
  algorithms, commandPath, contentDigest, createSigner, output, startOrigin, startSignedSite, tempDir, thisFile,
  verdictOf, verdicts, writeFiles,
} from './lib/index.js';

const agent = 'https://agent.example';
const path = '/orders/a%20b?size=9&colour=deep+red';
const url = `https://shop.example${path}`;
const body = '{"item":7}';

const signers = Object.fromEntries(algorithms.map((alg) => [alg, createSigner({ alg })]));
const origin = await startOrigin(thisFile);
const nginx = await startSignedSite(thisFile, {
  listen: ['tls'],
  bots: { Shopper: Object.values(signers) },
  server: `location / { proxy_pass ${origin.url}; }`,
});

const dir = tempDir();
writeFiles(dir, { body });

const lifetime = () => ({ created: new Date(), expires: new Date(Date.now() + 300_000) });

// What web-bot-auth supports, by the names in a JWK and in Web Crypto.
const supported = [
  ['ed25519', 'EdDSA', { name: 'Ed25519' }],
  ['rsa-pss-sha512', 'PS512', { name: 'RSA-PSS', hash: 'SHA-512' }],
];

for (const [alg, jose] of supported) {
  for (const claim of [`"${agent}"`, `sig1="${agent}"`]) {
    test(`web-bot-auth signs with ${alg} as ${claim}`, async () => {
      const signer = await signerFromJWK({ ...signers[alg].privateKey.export({ format: 'jwk' }), alg: jose });
      const claimed = { 'signature-agent': claim };
      const signature = await webBotAuth.signatureHeaders(new Request(url, { headers: claimed }), signer, lifetime());
      const request = { via: 'h2', path, headers: { ...claimed, ...signature } };

      assert.equal(await nginx.verdict(request), verdicts.signed);
      assert.equal(await nginx.verdict(request, { host: 'shop.example:8443' }), verdicts.invalid('signature_mismatch'));
    });
  }
}

for (const alg of algorithms) {
  test(`http-message-signatures signs with ${alg}`, async () => {
    const { privateKey, keyid } = signers[alg];
    const { headers } = await messages.httpbis.signMessage({
      key: messages.createSigner(privateKey, alg, keyid),
      fields: [
        '@method', '@authority', '@scheme', '@target-uri', '@request-target', '@path', '@query',
        '@query-param;name="colour"', 'content-digest', 'signature-agent;key="own"', 'priority;sf', 'priority;bs',
      ],
      params: ['created', 'expires', 'keyid', 'alg', 'nonce', 'tag'],
      paramValues: { ...lifetime(), nonce: alg, tag: 'web-bot-auth' },
    }, {
      method: 'POST',
      url,
      headers: { 'signature-agent': `own="${agent}"`, 'content-digest': contentDigest(body), 'priority': 'u=1,   i' },
    });

    const response = await nginx.request({ path, headers, body });
    assert.deepEqual([verdictOf(response), response.json.body], [verdicts.signed, body]);
  });
}

/** A key from the command, and a function that signs for "url" with it. */
async function commandSigner(alg, name) {
  const key = join(dir, `${name}-${alg}`);
  const { keys: [jwk] } = JSON.parse(await output(commandPath, ['keygen', '--alg', alg, key]));
  const sign = async (args) =>
    JSON.parse(await output(commandPath, ['sign', '--json', '--key', key, '--agent', agent, ...args, url]));
  return { jwk, sign };
}

const withBody = ['--body', join(dir, 'body'), '--header', 'Content-Type: application/json'];
const forms = [['GET', []], ['GET', ['--legacy-agent']], ['POST', withBody]];

for (const [alg, , algorithm] of supported) {
  test(`web-bot-auth accepts the command's ${alg}`, async () => {
    const { jwk, sign } = await commandSigner(alg, 'web-bot-auth');
    const verify = verifier(await crypto.subtle.importKey('jwk', jwk, algorithm, true, ['verify']));

    for (const [method, args] of forms) {
      const headers = await sign(args);
      await webBotAuth.verify(new Request(url, { method, headers }), verify);
      await assert.rejects(webBotAuth.verify(new Request(`${url}x`, { method, headers }), verify), /invalid signature/);
    }

    const { WEBCRYPTO_SHA256: hash, BASE64URL_DECODE: encode } = webBotAuth.helpers;
    assert.equal(jwk.kid, await webBotAuth.jwkToKeyID(jwk, hash, encode));
  });
}

for (const alg of algorithms) {
  test(`http-message-signatures accepts the command's ${alg}`, async () => {
    const { jwk, sign } = await commandSigner(alg, 'messages');
    const verify = messages.createVerifier(createPublicKey({ key: jwk, format: 'jwk' }), alg);
    const keyLookup = async ({ keyid }) => (keyid === jwk.kid ? { id: keyid, algs: [alg], verify } : null);

    for (const [method, args] of [...forms, ['GET', ['--keyed-agent', '--cover', '@target-uri']]]) {
      const headers = await sign(args);
      assert.equal(await messages.httpbis.verifyMessage({ keyLookup }, { method, url, headers }), true, String(args));
      assert.equal(await messages.httpbis.verifyMessage({ keyLookup }, { method, url: `${url}x`, headers }), false);
    }
  });
}
