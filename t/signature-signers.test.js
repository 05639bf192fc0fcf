// Deployed signers, each in its own wire form, against the real catalog.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  addressList, createSigner, directoryPath, now, realip, startOrigin, startSignedSite, startVendor, thisFile,
  thumbprint, until, userAgents, variablesOf, verdictOf, verdicts, visitor,
} from './lib/index.js';

const { signed, invalid } = verdicts;

const asString = { agentForm: 'string' };
const lasting = (seconds, others) => ({ expires: now() + seconds, ...others });
const keysOf = (members) => (jwk) => ({ body: { keys: [{ ...jwk, ...members }] } });
const withoutKid = keysOf({ kid: undefined });

const deployed = [
  {
    name: 'ChatGPT-Agent', operator: 'OpenAI', purpose: 'agent', agent: 'https://chatgpt.com',
    options: { ...asString, components: ['@authority', '@method', '@path', 'signature-agent'], params: lasting(3600) },
    directory: (jwk) => ({
      headers: { 'cache-control': 'no-store' },
      body: { keys: [{ ...jwk, use: 'sig', nbf: now() - 86400, exp: now() + 86400 }], purpose: 'ai' },
    }),
  },
  {
    name: 'Google-Agent', operator: 'Google', purpose: 'agent', agent: 'https://agent.bot.goog', kid: 'aB3x_Q',
    options: { label: 'g', components: ['@target-uri', '@method', 'signature-agent;key="g"'] },
    directory: keysOf({ alg: 'EdDSA' }),
  },
  {
    name: 'DuckAssistBot', operator: 'DuckDuckGo', purpose: 'assistant', agent: 'https://assistbot.duckduckgo.com',
    options: { ...asString, params: lasting(600, { nonce: undefined }) },
  },
  {
    name: 'Shopify', operator: 'Shopify', purpose: 'other', agent: 'https://shopify.com',
    options: { ...asString, params: lasting(90 * 86400) },
    directory: (jwk) => ({ body: jwk }),
  },
  { name: 'Browserbase', operator: 'Browserbase', purpose: 'hosted', agent: 'https://www.browserbase.com' },
  {
    name: 'Cloudflare-Browser-Run', operator: 'Cloudflare', purpose: 'hosted',
    agent: 'https://web-bot-auth.cloudflare-browser-rendering-085.workers.dev',
  },
  {
    name: 'Kernel', operator: 'Kernel', purpose: 'hosted', agent: 'https://www.kernel.sh',
    directory: keysOf({ nbf: now(), exp: now() + 3600 }),
  },
  { operator: 'Amazon', purpose: 'hosted', agent: 'https://abc123.keydirectory.signer.us-east-1.on.aws' },
  { operator: 'Amazon', purpose: 'hosted', agent: 'https://def456.keydirectory.signer.eu-west-1.on.aws' },
  { name: 'Meta-Agent', operator: 'Meta', purpose: 'agent', agent: 'https://www.meta.com', directory: withoutKid },
  { name: 'YouBot', operator: 'You.com', agent: 'https://you.com', directory: withoutKid },
].map((row) => ({ options: asString, directory: keysOf(), ...row, signer: createSigner(row) }));

const signerAt = (agent) => deployed.find((row) => row.agent === agent).signer;
const commerce = createSigner({ agent: 'https://platform.example/ucp/keys.json', alg: 'ecdsa-p256-sha256', kid: 'k1' });

const vendor = await startVendor(thisFile);
for (const { agent, directory, signer } of deployed) vendor.serve(agent + directoryPath, directory(signer.jwk));
vendor.serve(commerce.agent, keysOf({ alg: 'ES256' })(commerce.jwk));
vendor.serve('https://openai.com/gptbot.json', { body: addressList('20.171.206.0/24') });

const origin = await startOrigin(thisFile);
const nginx = await startSignedSite(thisFile, {
  http: `
    agent_fetch on ${vendor.fetchParams};
    include agent-guard/agents.conf;
    agent_bot Platform operator=Example purpose=agent signer=${commerce.agent};
    ${realip}`,
  server: `location / { proxy_pass ${origin.url}; }`,
});

/** The first answer once the signer's directory has arrived. */
const settled = (request) => until(async () => {
  const response = await nginx.request(request);
  return variablesOf(response).reason !== 'directory_unavailable' && response;
}, 'a directory');

for (const { agent, signer, options, name, operator, purpose } of deployed) {
  test(`${agent} is ${operator}`, async () => {
    const response = await settled(signer.sign({ path: '/products?page=2', ...visitor(userAgents.browser) }, options));
    const variables = variablesOf(response);
    assert.equal(verdictOf(response), signed);
    assert.deepEqual(variables,
      { ...variables, signer: agent, operator, ...(name && { name }), ...(purpose && { purpose }) });
  });
}

test('a key with a short kid answers to its thumbprint too', async () => {
  const google = signerAt('https://agent.bot.goog');
  assert.equal(verdictOf(await settled(google.sign('/', { params: { keyid: thumbprint(google.jwk) } }))), signed);
});

test('a Universal Commerce Protocol checkout', async () => {
  const request = commerce.sign({ path: '/checkout', body: { item: 7 }, headers: { 'idempotency-key': 'order-1' } },
    { agentParams: ';type=jwks_uri', digest: 'sha-256', cover: ['@method', '@path', 'idempotency-key'] });
  const response = await settled(request);
  assert.deepEqual([verdictOf(response), variablesOf(response).signer], [signed, commerce.agent]);
  assert.equal(response.json.body, '{"item":7}');
});

test('among the bots that share a signer, the user agent chooses', async () => {
  const request = signerAt('https://www.meta.com').sign(visitor('meta-externalagent/1.1'), asString);
  const { name, purpose } = variablesOf(await settled(request));
  assert.deepEqual([name, purpose], ['meta-externalagent', 'training']);
});

test('a hosted browser cannot borrow a name from its user agent', async () => {
  const request = signerAt('https://www.kernel.sh').sign(visitor(userAgents.googlebot, '8.8.4.4'), asString);
  const variables = variablesOf(await settled(request));
  assert.deepEqual([variables.class, variables.name, variables.purpose], ['signed', 'Kernel', 'hosted']);
});

test('address proof outweighs a bad signature', async () => {
  const forger = createSigner({ agent: 'https://chatgpt.com', kid: signerAt('https://chatgpt.com').keyid });
  const from = (address) => nginx.verdict(forger.sign(visitor(userAgents.gptbot, address), asString));

  await until(async () => await from('20.171.206.7') === 'verified invalid address_listed', 'the list and the keys');
  assert.equal(await from('8.8.4.4'), invalid('signature_mismatch'));
});
