// A shop on loopback with a console, and a crowd of visitors for it to show.

import { setTimeout as pause } from 'node:timers/promises';
import {
  addressList, adminTokens, createSigner, fleetOf, realip, seeded, startNginx, startOrigin, startRedis, startVendor,
  tokenLine, userAgents, visitor,
} from '../t/lib/index.js';

const shopper = createSigner({ agent: 'https://shopper.example' });
const crawler = (name) => `Mozilla/5.0 (compatible; ${name}/1.0)`;
const list = (name) => `https://lists.example/${name}.json`;
const ranges = { Googlebot: '192.0.2.0/26', GPTBot: '192.0.2.64/26', ClaudeBot: '192.0.2.128/26' };

const rules = `agent_rule deny class=spoofed;
agent_rule deny bot=GPTBot;
agent_rule approve class=automated method=write;
`;

/** A surge of this height, around that share of the time. */
const surge = (height, middle, width) => (time) => height * Math.exp(-(((time - middle) / width) ** 2));

/** Each has its requests a second, by the share of the time that has passed. */
const crowd = [
  [(time) => 17 + 4 * Math.sin(9 * time), () => visitor(userAgents.browser, '198.51.100.1')],
  [(time) => 3 + 4 * time, () => shopper.sign(visitor(userAgents.browser, '203.0.113.20'))],
  [() => 3, () => visitor(userAgents.googlebot, '192.0.2.1')],
  [surge(8, 0.25, 0.1), () => visitor(userAgents.gptbot, '192.0.2.65')],
  [() => 1.5, () => ({ ...visitor(crawler('ClaudeBot'), '192.0.2.129'), path: '/blog/' })],
  [() => 2, () => visitor(crawler('AhrefsBot'), '203.0.113.40')],
  [(time) => 1 + surge(7, 0.5, 0.04)(time), () => visitor('python-requests/2.32', '203.0.113.41')],
  [surge(17, 0.72, 0.06), () => visitor(userAgents.googlebot, '203.0.113.66')],
];

const writes = [
  ['POST', '/orders/1042/refund', 'c-2817', '{"amount":"129.00","currency":"EUR","reason":"damaged","items":[{"sku":"TEA-12","count":3}]}'],
  ['DELETE', '/subscriptions/77', 'c-0931'],
  ['PUT', '/account/address', 'c-5544', '{"street":"1 Example Road","city":"Exampleton"}'],
  ['POST', '/orders', 'c-2817', '{"sku":"KETTLE-2","count":40}'],
];

async function visit(nginx, seconds) {
  const random = seeded(1);

  for (let start = Date.now(), time = 0; time < 1; time = (Date.now() - start) / (1000 * seconds)) {
    const requests = crowd.flatMap(([rate, describe]) =>
      Array.from({ length: Math.floor(rate(time) / 2 + random(1000) / 1000) }, describe));
    await Promise.all([pause(500), ...requests.map((request) => nginx.request(request))]);
  }

  for (const [method, path, account, body] of writes) {
    const { headers } = visitor(userAgents.browser, '203.0.113.20');
    const more = { 'x-account': account, 'content-type': body && 'application/json' };
    await nginx.request(shopper.sign({ method, path, body, headers: { ...headers, ...more } }));
  }
}

/** Gives its nginx, once the crowd has come for so many seconds. */
export async function startBusyShop(scope, seconds) {
  const vendor = await startVendor(scope);
  for (const [name, range] of Object.entries(ranges)) vendor.serve(list(name), { body: addressList(range) });

  const origin = await startOrigin(scope);
  const fleet = fleetOf(await startRedis(scope, { appendOnly: true }));
  const nginx = await startNginx(scope, {
    files: {
      ...fleet.files,
      'admins': tokenLine('ops', adminTokens.alice),
      'keys.json': shopper.jwks,
      'rules.conf': rules,
      'blog.conf': 'agent_guard dry_run;\nagent_rule deny purpose=training;\n',
    },
    http: `
      agent_bot Shopper operator=Example purpose=agent signer=${shopper.agent} jwks=keys.json;
      agent_bot Googlebot operator=Google purpose=search ranges=${list('Googlebot')};
      agent_bot GPTBot operator=OpenAI purpose=training ranges=${list('GPTBot')};
      agent_bot ClaudeBot operator=Anthropic purpose=training ranges=${list('ClaudeBot')};
      agent_bot AhrefsBot operator=Ahrefs purpose=seo;
      agent_bot python-requests operator=Python purpose=tool;
      agent_fetch on ${vendor.fetchParams};
      agent_limit_zone per_ip key=ip rate=3r/s burst=20;
      ${fleet.http}
      ${realip}`,
    server: `
      agent_account $http_x_account;
      agent_approval wait=0;
      agent_log agents.jsonl;
      location / { agent_guard on; include rules.conf; agent_limit per_ip class=anonymous; proxy_pass ${origin.url}; }
      location /blog/ { include blog.conf; proxy_pass ${origin.url}; }
      location /guard/ { agent_admin tokens=admins; }`,
  });

  await visit(nginx, seconds);
  return nginx;
}
