// The class and reason of each kind of client, and which evidence outranks which.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  addressList, createSigner, findingOf, identifying, startNginx, startVendor, thisFile, userAgents,
  variablesOf, visitor,
} from './lib/index.js';

const { browser, curl } = userAgents;
const inside = '203.0.113.7';
const outside = '198.51.100.7';

const shopper = createSigner({ agent: 'https://shopper.example' });
const stranger = createSigner({ agent: 'https://stranger.example' });
const unknownKey = createSigner({ agent: shopper.agent });
const vendor = await startVendor(thisFile);
vendor.publish(stranger);

const nginx = await startNginx(thisFile, {
  listen: ['tls'],
  files: { 'keys.json': shopper.jwks, 'crawler.json': addressList('203.0.113.0/24') },
  http: `
    agent_fetch on ${vendor.fetchParams};
    agent_discovery open;
    agent_bot Crawler operator=Finder purpose=search ranges=crawler.json;
    agent_bot Shopper operator=Mall purpose=agent signer=${shopper.agent} jwks=keys.json;
    agent_bot Reader operator=News purpose=feed;
    agent_bot Trainer operator=Lab purpose=training cidr=192.0.2.0/24;`,
  server: identifying,
});

const crawler = { name: 'Crawler', operator: 'Finder', purpose: 'search' };

for (const [who, request, expected] of [
  ['a browser', visitor(browser, outside), { class: 'browser', reason: 'no_sign_of_automation' }],
  ['no user agent', visitor(undefined, outside), { class: 'anonymous', reason: 'user_agent_missing' }],
  ['an empty user agent', visitor('', outside), { class: 'anonymous', reason: 'user_agent_missing' }],
  ['a program with no entry', visitor(curl, outside), { class: 'anonymous', reason: 'user_agent_automated' }],
  ['a bot with no means of proof', visitor('Reader/1.0', outside),
    { class: 'anonymous', reason: 'no_proof_published', name: 'Reader', operator: 'News', purpose: 'feed' }],
  ["a signer's name with no signature", visitor('Shopper/1.0', outside),
    { class: 'anonymous', reason: 'not_signed', name: 'Shopper', operator: 'Mall', purpose: 'agent' }],
  ['a bot from its addresses', visitor('Crawler/1.0', inside),
    { class: 'verified', reason: 'address_listed', ...crawler }],
  ['a bot from elsewhere', visitor('Crawler/1.0', outside),
    { class: 'spoofed', reason: 'address_not_listed', ...crawler }],
  ["a bot from another bot's addresses", visitor('Crawler/1.0', '192.0.2.1'),
    { class: 'spoofed', reason: 'address_not_listed', ...crawler }],
  ["a program from a bot's addresses", visitor(curl, inside),
    { class: 'anonymous', reason: 'user_agent_automated' }],
  ["two bots' names", visitor('Crawler/1.0 Reader/1.0', inside),
    { class: 'anonymous', reason: 'user_agent_automated' }],
]) {
  test(`${who}: ${expected.class}, ${expected.reason}`, async () => {
    for (const via of ['http', 'h2']) {
      assert.deepEqual(variablesOf(await nginx.request(request, { via })), { signature: 'none', ...expected });
    }
  });
}

const signatures = {
  valid: (request) => shopper.sign(request),
  invalid: (request) => shopper.sign(request, { values: { '@authority': 'other.example' } }),
  unverified: (request) => unknownKey.sign(request),
};

// A valid signature decides first, then address proof, then disproof.
for (const [signature, userAgent, address, finding, name] of [
  ['valid', 'Crawler/1.0', inside, 'signed signature_valid', 'Shopper'],
  ['valid', 'Crawler/1.0', outside, 'signed signature_valid', 'Shopper'],
  ['valid', browser, '192.0.2.1', 'signed signature_valid', 'Shopper'],
  ['invalid', 'Crawler/1.0', inside, 'verified address_listed', 'Crawler'],
  ['invalid', 'Crawler/1.0', outside, 'spoofed signature_mismatch', 'Crawler'],
  ['invalid', 'Reader/1.0', outside, 'spoofed signature_mismatch', 'Reader'],
  ['invalid', browser, outside, 'spoofed signature_mismatch', 'Shopper'],
  ['unverified', 'Crawler/1.0', inside, 'verified address_listed', 'Crawler'],
  ['unverified', 'Crawler/1.0', outside, 'spoofed address_not_listed', 'Crawler'],
  ['unverified', browser, outside, 'anonymous key_unknown', 'Shopper'],
]) {
  test(`signature ${signature}, ${userAgent.split('/')[0]} from ${address}: ${finding}`, async () => {
    const response = await nginx.request(signatures[signature](visitor(userAgent, address)));
    const variables = variablesOf(response);
    assert.deepEqual([findingOf(response), variables.name, variables.signature], [finding, name, signature]);
  });
}

test('a signer that is not in the catalog gains no name from its user agent', async () => {
  const response = await nginx.request(stranger.sign(visitor('Crawler/1.0', outside)));
  assert.deepEqual(variablesOf(response), { class: 'unlisted', reason: 'signature_valid', signature: 'valid' });
});

test('each request on a connection is identified afresh', async () => {
  const head = (userAgent, address) =>
    `GET / HTTP/1.1\r\nHost: shop.example\r\nUser-Agent: ${userAgent}\r\nX-Forwarded-For: ${address}\r\n`;
  const { text } = await nginx.raw([
    head('Crawler/1.0', inside), head('Crawler/1.0', outside), `${head(browser, outside)}Connection: close\r\n\r\n`,
  ].join('\r\n'));
  assert.deepEqual(text.match(/(?<=x-agent-class: )\w+/g), ['verified', 'spoofed', 'browser']);
});
