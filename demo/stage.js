// All that the scenes need, on loopback: the shop, two nginx with one Redis, and
// stand-ins for the vendors' servers and for DNS.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  addressList, commandPath, directoryPath, fleetOf, output, realip, showVariables, startDns, startNginx,
  startOrigin, startRedis, startVendor, tempDir, until, userAgents, variablesOf, visitor,
} from '../t/lib/index.js';
import { keepsRecords } from '../t/lib/order-fleet.js';
import { createShop } from './shop.js';

export const rules = readFileSync(new URL('rules.conf', import.meta.url), 'utf8');
export const zone = 'agent_limit_zone per_client key=ip rate=1r/m burst=4;';
export const shownVariables = ['class', 'name', 'reason', 'action', 'rule'];
export const shopper = 'https://shopper.example';
export const googleAddress = '66.249.66.1';

const googleList = 'https://developers.google.com/static/crawling/ipranges/common-crawlers.json';

export async function startStage(scope) {
  const keyPath = join(tempDir('shopper'), 'shopper.key');
  const publicKeys = await output(commandPath, ['keygen', keyPath]);

  const vendor = await startVendor(scope);
  vendor.serve(shopper + directoryPath, { body: publicKeys });
  vendor.serve(googleList, { body: addressList(`${googleAddress}/32`) });

  const dns = await startDns(scope);
  const shop = await startOrigin(scope, createShop());
  const fleet = fleetOf(await startRedis(scope, keepsRecords));
  const options = {
    files: { ...fleet.files, 'rules.conf': rules },
    serverName: '127.0.0.1',
    http: `
      include agent-guard/agents.conf;
      agent_bot Shopper operator=Example purpose=agent signer=${shopper};
      agent_fetch on ${vendor.fetchParams};
      agent_signature scheme=http;
      ${fleet.http}
      ${zone}
      resolver ${dns.address};
      ${realip}`,
    server: `
      include rules.conf;
      ${showVariables(...shownVariables)}
      location / { proxy_pass ${shop.url}; }
      location = /metrics { agent_metrics; agent_guard off; }`,
  };
  const nginx = await startNginx(scope, options);
  const twin = await startNginx(scope, options);

  const crawl = () => nginx.request('/products', visitor(userAgents.googlebot, googleAddress));
  await until(async () => variablesOf(await crawl()).reason === 'address_listed', "Google's list to load");

  return { url: nginx.url, twinUrl: twin.url, keyPath };
}
