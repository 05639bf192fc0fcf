// Bad headers never crash a worker and never raise trust.

import assert from 'node:assert/strict';
import { verify } from 'node:crypto';
import { test } from 'node:test';
import * as sf from 'structured-headers';
import {
  createSigner, mutate, rawVerdicts, requestHead, seeded, startSignedSite, thisFile, userAgents, verdicts, withHeaders,
} from './lib/index.js';

const { signed, invalid, unverified } = verdicts;
const malformed = invalid('signature_malformed');
const tooLarge = invalid('signature_too_large');

// A fixed key, time and nonce make the same mutations on every run.
const signer = createSigner({ key: { kty: 'OKP', crv: 'Ed25519', d: Buffer.alloc(32, 7).toString('base64url'), x: '' } });
const nginx = await startSignedSite(thisFile, {
  listen: ['h2c'],
  bots: { Shopper: signer },
  http: 'large_client_header_buffers 8 64k; agent_signature max_age=60y;',
});

const good = signer.sign({ headers: { 'user-agent': userAgents.browser } },
  { params: { created: 1700000000, expires: 4000000000, nonce: 'c2VlZGVk' } });
const input = good.headers['signature-input'];
const many = (count, make, separator) => Array.from({ length: count }, (_, i) => make(i)).join(separator);

const faults = [
  ['no Signature', { signature: undefined }, malformed],
  ['an empty Signature', { signature: '' }, malformed],
  ['a Signature under another label', { signature: good.headers.signature.replace('sig1', 'sig2') }, malformed],
  ['a Signature that is a string', { signature: 'sig1="abc"' }, malformed],
  ['a Signature that is not base64', { signature: 'sig1=:*?*:' }, malformed],
  ['a Signature of no bytes', { signature: 'sig1=::' }, invalid('signature_mismatch')],
  ['a Signature of 3,000 bytes', { signature: `sig1=:${'A'.repeat(4000)}:` }, tooLarge],
  ['no Signature-Input', { 'signature-input': undefined }, unverified('signature_missing')],
  ['an unclosed list', { 'signature-input': input.replace(')', '') }, malformed],
  ['an item for a list', { 'signature-input': input.replace(/\(.*\)/, '"@authority"') }, malformed],
  ['a token for a component', { 'signature-input': input.replace('"@authority"', 'host') }, malformed],
  ['a final comma', { 'signature-input': `${input},` }, malformed],
  ['an unquoted tag', { 'signature-input': input.replace('"web-bot-auth"', 'web-bot-auth') }, malformed],
  ['a time of 20 digits', { 'signature-input': input.replace('expires=', 'expires=9999999999') }, malformed],
  ['a byte beyond ASCII', { 'signature-input': input.replace('nonce="', 'nonce="\xe9') }, malformed],
  ['17 signatures', { 'signature-input': many(17, (i) => input.replace('sig1', `s${i}`), ', ') }, tooLarge],
  ['100 components', { 'signature-input': input.replace('(', `(${many(100, (i) => `"x${i}" `, '')}`) }, tooLarge],
  ['3,000 parameters', { 'signature-input': input + many(3000, (i) => `;p${i}`, '') }, tooLarge],
  ['a nonce of 40 kB', { 'signature-input': input.replace('nonce="', `nonce="${'n'.repeat(40000)}`) }, tooLarge],
  ['an unclosed Signature-Agent', { 'signature-agent': 'sig1="https://agent.example' }, invalid('signature_agent_malformed')],
  ['a number for an agent', { 'signature-agent': 'sig1=7' }, invalid('signature_agent_malformed')],
  ['an agent of 4 kB', { 'signature-agent': `sig1="https://agent.example/${'a'.repeat(4000)}"` },
    unverified('signature_agent_unsupported')],
  ['nothing but nonsense', { 'signature-input': '((', 'signature-agent': undefined }, unverified('signature_unreadable')],
];

for (const [name, headers, expected] of faults) {
  test(`${name}: ${expected}`, async () => {
    for (const via of ['http', 'h2c']) assert.equal(await nginx.verdict(withHeaders(good, headers), { via }), expected, via);
  });
}

test('a Signature header alone, as ActivityPub sends it, is no concern of ours', async () => {
  const headers = { 'user-agent': userAgents.browser, 'signature': 'keyId="a",signature="b"' };
  assert.equal(await nginx.verdict({ headers }), 'browser none no_sign_of_automation');
});

test('a large covered header verifies, up to a limit', async () => {
  const covering = (size) => signer.sign({ headers: { large: 'x'.repeat(size) } }, { cover: ['large'] });
  assert.equal(await nginx.verdict(covering(16000)), signed);
  assert.equal(await nginx.verdict(covering(40000)), tooLarge);
});

/** Whether, to another parser, some label still has the signed input, agent and signature. */
function isIntact(headers) {
  const member = (fields, name, key) => sf.serializeList([sf.parseDictionary(fields[name].trim()).get(key)]);
  try {
    return member(headers, 'signature-agent', 'sig1') === member(good.headers, 'signature-agent', 'sig1')
      && [...sf.parseDictionary(headers['signature-input'].trim()).keys()].some((label) => {
        // RFC 9651 asks parsers to overlook missing padding.
        const value = sf.parseDictionary(headers.signature.trim().replace(/=+:$/, ':')).get(label)?.[0];
        return member(headers, 'signature-input', label) === member(good.headers, 'signature-input', 'sig1')
          && verify(null, Buffer.from(good.base), signer.privateKey, Buffer.from(value));
      });
  } catch {
    return false;
  }
}

test('of 3,000 mutations, only those that change no meaning are signed', async () => {
  const random = seeded(9421);
  const names = ['signature-input', 'signature-input', 'signature', 'signature-agent'];
  const seen = new Set();

  // Each batch has an address, and so a budget for failures, of its own.
  for (let batch = 1; batch <= 30; batch++) {
    const requests = Array.from({ length: 100 }, (_, i) => {
      const name = names[random(names.length)];
      return withHeaders(good, { [name]: mutate(good.headers[name], random), connection: i < 99 ? undefined : 'close' });
    });
    const bytes = requests.map((request) => requestHead(request)).join('');
    const results = rawVerdicts(await nginx.raw(bytes, { from: `127.0.1.${batch}` }));
    assert.equal(results.length, requests.length);

    for (const [i, result] of results.entries()) {
      seen.add(result);
      if (result === signed) assert.ok(isIntact(requests[i].headers), JSON.stringify(requests[i].headers));
      else assert.match(result, /^(spoofed invalid|anonymous unverified) [a-z_]+$/);
    }
  }

  for (const result of [signed, malformed, invalid('signature_mismatch'), unverified('key_unknown')]) {
    assert.ok(seen.has(result), result);
  }
});
