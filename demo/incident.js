// The night of docs/incident.md: an agent runs wild in a shop behind two nginx.

import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  createSigner, fleetOf, realip, startNginx, startOrigin, startRedis, startVendor, tempDir, until, userAgents,
  visitor, writeFiles,
} from '../t/lib/index.js';

const concierge = createSigner({ agent: 'https://concierge.example' });
const orderCount = 40;
const victim = '1017';
const neighbours = ['1018', '1019', '1020'];
const sessions = { 'c1f0e7a2d94b6358': victim, '7be2409ac3d1f865': '2203' };
const [victimSession, otherSession] = Object.keys(sessions);

const securityTxt = (host) =>
  `Contact: mailto:security@${host}\nExpires: ${new Date(Date.now() + 180 * 86400e3).toISOString()}\n`;

/** It knows who is logged in, and yet shows anyone any account's page. */
function createCarelessShop(orders) {
  return ({ method, headers }) => {
    const account = sessions[/sid=(\w+)/.exec(headers.cookie)?.[1]] ?? '';
    if (method === 'POST') orders.push(account);
    return { status: method === 'POST' ? 201 : 200, headers: { 'x-account': account }, body: {} };
  };
}

async function startFleet(scope, shop, vendor) {
  const fleet = fleetOf(await startRedis(scope));
  const options = {
    workers: 1,
    files: {
      ...fleet.files,
      'rules.conf': readFileSync(new URL('incident.conf', import.meta.url), 'utf8'),
      'security.txt': securityTxt('shop.example'),
    },
    http: `
      agent_bot Concierge operator=Example purpose=agent signer=${concierge.agent};
      agent_fetch on ${vendor.fetchParams};
      ${fleet.http}
      ${realip}`,
    server: `
      include rules.conf;
      agent_security_txt security.txt;
      agent_session $cookie_sid;
      agent_log agents.jsonl field=account:$upstream_http_x_account;
      location / { proxy_pass ${shop.url}; }
      location = /ready { agent_log off; return 200 $agent_class; }`,
  };
  const machines = [await startNginx(scope, options), await startNginx(scope, options)];

  for (const nginx of machines) {
    await until(async () => (await nginx.request(concierge.sign('/ready'))).text === 'signed', "the agent's keys");
  }
  return { machines, secret: Object.values(fleet.files)[0] };
}

function* theNight() {
  const from = (address, session, path, body) => ({
    path,
    body,
    headers: { ...visitor(userAgents.browser, address).headers, cookie: session && `sid=${session}` },
  });
  const agent = (...request) =>
    concierge.sign(from('203.0.113.24', victimSession, ...request), { cover: ['@method', '@path'] });
  const forger = createSigner({ agent: concierge.agent, kid: concierge.keyid });

  yield from('198.51.100.7', otherSession, '/products');
  yield from('198.51.100.7', otherSession, '/orders', 'product=teapot');
  yield agent('/products?q=kettle');
  for (let i = 0; i < orderCount; i++) yield agent('/orders', 'product=kettle');
  for (const account of neighbours) yield agent(`/accounts/${account}/orders`);
  yield forger.sign(from('192.0.2.66', undefined, '/orders', 'product=kettle'));
}

/** Gives the directory in which the morning's files are gathered, and the environment for its commands. */
export async function stageIncident(scope) {
  const vendor = await startVendor(scope);
  vendor.publish(concierge);
  vendor.serve(`${concierge.agent}/.well-known/security.txt`, { body: securityTxt('concierge.example') });

  const orders = [];
  const shop = await startOrigin(scope, createCarelessShop(orders));
  const { machines, secret } = await startFleet(scope, shop, vendor);

  for (const [index, request] of [...theNight()].entries()) await machines[index % 2].request(request);

  const dir = tempDir('incident');
  const placed = orders.filter((account) => account === victim).length;
  writeFiles(dir, {
    'agent-guard.secret': secret,
    'alert.txt': `Account ${victim} has placed ${placed} orders within a minute.\n`,
  });

  for (const [index, nginx] of machines.entries()) {
    const copies = join(dir, `web${index + 1}`);
    await nginx.stop();
    mkdirSync(copies);
    copyFileSync(nginx.path('agents.jsonl'), join(copies, 'agents.jsonl'));
    copyFileSync(nginx.path('state/log.pub'), join(copies, 'log.pub'));
  }

  return { dir, env: { PROXY: vendor.url, CA: vendor.ca } };
}
