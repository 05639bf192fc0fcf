// Inputs far larger or rarer than usual. They have no peer.

import { randomBytes, randomInt, randomUUID } from 'node:crypto';
import { createSigner, fleetOf, realip, startNginx, startRedis, userAgents, visitor } from '../../lib/index.js';
import { newBrowser } from '../browsers.js';
import { pagePath, startServer } from '../server.js';
import { signedRequest } from '../signatures.js';

const catalog = 'include agent-guard/agents.conf;';
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** `setUp(scope)` gives the guard's options, what both servers share, and `request(index)`. */
const row = (title, requests, setUp) => ({
  title,
  requests,

  async start(scope) {
    const { both = {}, http = '', server, request, ...options } = await setUp(scope);
    return {
      bare: await startServer(scope, 'bare nginx', { module: false, ...both }),
      guard: await startServer(scope, 'Agent Guard', {
        ...options,
        http: `${catalog} ${both.http ?? ''} ${http}`,
        server: `agent_guard on; ${server} ${both.server ?? ''}`,
      }),
      peers: [],
      makeRequests: (count) => times(count, request),
    };
  },
});

const longUserAgent = (title, words) => row(`a user agent of 8 KB: ${title}`, 2000, () => ({
  server: 'agent_rule deny class=spoofed;',
  request: () => ({ path: pagePath, headers: { 'user-agent': words().slice(0, 8000) } }),
}));

function signatures(title, requests, alg, count = 1) {
  return row(title, requests, () => {
    const signer = createSigner({ alg });
    const more = (request, index) => signer.sign(request, { label: `sig${index + 2}`, member: 'sig1', agentForm: 'none',
      components: ['@authority', 'signature-agent'] });
    return {
      files: { 'keys.json': signer.jwks },
      http: `agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
      server: 'agent_rule deny class=!signed;',
      request: () => times(count - 1, (index) => index).reduce(more, signedRequest({ by: signer })),
    };
  });
}

// Every other /30 of 11.0.0.0/9, so that none can be merged with the next.
const address = (index, host = 0) => [24, 16, 8, 0].map((shift) => ((11 << 24) + 8 * index + host) >> shift & 255).join('.');

export default [
  longUserAgent("a browser's words", () => newBrowser()['user-agent'].concat(' ').repeat(120)),
  longUserAgent("bots' names", () => 'Googlebot GPTBot Android crawler.com; '.repeat(220)),

  signatures('16 fresh Ed25519 signatures in one request', 300, 'ed25519', 16),
  signatures('a fresh ECDSA P-256 signature', 2000, 'ecdsa-p256-sha256'),
  signatures('a fresh ECDSA P-384 signature', 300, 'ecdsa-p384-sha384'),
  signatures('a fresh RSA-PSS signature, of 2,048 bits', 500, 'rsa-pss-sha512'),

  row('1,000 rules, each of whose paths is compared', 5000, () => ({
    server: times(1000, (index) => `agent_rule deny class=any path=/private/${index}/;`).join('\n'),
    request: () => ({ path: pagePath, headers: newBrowser() }),
  })),

  row('a crawler among a million prefixes, in four lists', 10_000, () => ({
    both: { http: realip },
    files: Object.fromEntries(times(4, (list) =>
      [`list${list}.txt`, times(250_000, (index) => `${address(4 * index + list)}/30\n`).join('')])),
    http: `agent_bot GPTBot operator=OpenAI purpose=training ${times(4, (list) => `ranges=list${list}.txt`).join(' ')};`,
    server: 'agent_rule deny class=!verified;',
    request: () => ({ path: pagePath, ...visitor(userAgents.gptbot, address(randomInt(1_000_000), 1)) }),
  })),

  row('a signed, keyed and logged write of 10 MB', 8, async (scope) => {
    const signer = createSigner();
    const redis = await startRedis(scope, { appendOnly: true });
    const { http, files } = fleetOf(redis);
    const body = randomBytes(5_000_000).toString('hex');
    const large = 'client_max_body_size 16m;';
    const origin = await startNginx(scope, { module: false, workers: 1, http: large, server: 'return 200;' });
    return {
      both: { http: large, server: `location / { proxy_pass ${origin.url}; proxy_http_version 1.1; proxy_set_header Connection ""; }` },
      files: { ...files, 'keys.json': signer.jwks },
      helperPids: [redis.pid],
      http: `${http} agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
      server: 'agent_rule deny class=!signed; agent_idempotency required; agent_log requests.jsonl;',
      request: () => signer.sign({ path: '/orders', body, headers: { 'idempotency-key': randomUUID() } }, { digest: 'sha-256' }),
    };
  }),
];
