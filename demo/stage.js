// All that the scenes need, on loopback: the shop and its copy, two nginx with one
// Redis, and stand-ins for the vendors' servers and for DNS.

import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  addressList, commandPath, defer, directoryPath, fleetOf, output, realip, showVariables, startDns, startNginx,
  startOrigin, startRedis, startVendor, tempDir, tokenLine, until, userAgents, variablesOf, visitor,
} from '../t/lib/index.js';
import { keepsRecords } from '../t/lib/order-fleet.js';
import { createSandboxShop } from './sandbox-shop.js';
import { createShop } from './shop.js';

export const rules = readFileSync(new URL('rules.conf', import.meta.url), 'utf8');
export const zone = 'agent_limit_zone per_client key=ip rate=1r/m burst=4;';
export const shownVariables = ['class', 'name', 'reason', 'action', 'rule'];
export const shopper = 'https://shopper.example';
export const newcomer = 'https://newcomer.example';
export const googleAddress = '66.249.66.1';

const googleList = 'https://developers.google.com/static/crawling/ipranges/common-crawlers.json';

const newToken = () => randomBytes(24).toString('hex');

/** Has the copy ask for the deleted sandboxes every second. */
function keepTidy(scope, copy, nginx, token) {
  const listDeleted = async (offset) => (await nginx.request(`/deleted/api/sandboxes?state=deleted&offset=${offset}`,
    { headers: { authorization: `Bearer ${token}` } })).json.sandboxes ?? [];
  const timer = setInterval(() => copy.tidy(listDeleted).catch(() => {}), 1000);
  defer(scope, () => clearInterval(timer));
}

export async function startStage(scope) {
  const [token, copyToken] = [newToken(), newToken()];
  const keyPath = join(tempDir('shopper'), 'shopper.key');
  const publicKeys = await output(commandPath, ['keygen', keyPath]);

  const vendor = await startVendor(scope);
  for (const agent of [shopper, newcomer]) vendor.serve(agent + directoryPath, { body: publicKeys });
  vendor.serve(googleList, { body: addressList(`${googleAddress}/32`) });

  const dns = await startDns(scope);
  const shop = await startOrigin(scope, createShop());
  const copy = createSandboxShop();
  const copyOrigin = await startOrigin(scope, copy.handle);
  const fleet = fleetOf(await startRedis(scope, keepsRecords));
  const options = {
    files: {
      ...fleet.files,
      'rules.conf': rules,
      'admins': tokenLine('ops', token),
      'copy-tokens': tokenLine('copy', copyToken),
    },
    serverName: '127.0.0.1',
    http: `
      include agent-guard/agents.conf;
      agent_bot Shopper operator=Example purpose=agent signer=${shopper};
      agent_bot Newcomer operator=Startup purpose=agent signer=${newcomer};
      agent_fetch on ${vendor.fetchParams};
      agent_signature scheme=http;
      ${fleet.http}
      ${zone}
      resolver ${dns.address};
      ${realip}`,
    server: `
      include rules.conf;
      agent_session $cookie_sid;
      agent_approval wait=0;
      agent_challenge work=100000;
      agent_log agents.jsonl;
      ${showVariables(...shownVariables)}
      location / { proxy_pass ${shop.url}; }
      location @sandbox { include agent-guard/upstream/proxy.conf; proxy_pass ${copyOrigin.url}; }
      location /guard/ { agent_admin tokens=admins; agent_guard off; }
      location /deleted/ {
        if ($request !~ "^GET /deleted/api/sandboxes\\?state=deleted(&offset=\\d+)? ") { return 403; }
        agent_admin tokens=copy-tokens;
        agent_guard off;
      }
      location = /metrics { agent_metrics; agent_guard off; }`,
  };
  const nginx = await startNginx(scope, options);
  const twin = await startNginx(scope, options);

  const crawl = () => nginx.request('/products', visitor(userAgents.googlebot, googleAddress));
  await until(async () => variablesOf(await crawl()).reason === 'address_listed', "Google's list to load");

  keepTidy(scope, copy, nginx, copyToken);
  return { url: nginx.url, twinUrl: twin.url, keyPath, token, copyToken, copy };
}
