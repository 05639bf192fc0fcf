// Two machines with every feature on, and all that they depend on.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  addressList, adminFiles, adminLocation, createSigner, directoryPath, fleetOf, realip, root, startDns,
  startNginx, startOrigin, startVendor,
} from '../lib/index.js';
import { startDurableRedis } from '../lib/order-fleet.js';
import { metricsLocation } from '../lib/prometheus.js';
import { startDaemonized } from './daemonized.js';
import { startShop } from './shop.js';

export const signers = {
  pinned: createSigner({ agent: 'https://pinned.example' }),
  listed: createSigner({ agent: 'https://listed.example', alg: 'ecdsa-p256-sha256' }),
  stranger: createSigner({ agent: 'https://stranger.example' }),
};

/** More than the module remembers. */
export const strangers = Array.from({ length: 400 }, (_, i) => `${signers.stranger.agent}/keys/${i}`);

/** With all its URLs at one host, since the vendor stops everything to make each host's certificate. */
const catalog = readFileSync(join(root, 'conf.d/agents.conf'), 'utf8')
  .replace(/(ranges|signer)=https:\/\/(?!\S*\*)/g, '$1=https://listed.example/');

/** An answer that may come late, never, cut short, or as an error. */
const unreliable = (random, response) => async () => {
  await sleep([0, 0, 0, 500, 3000][random(5)]);
  return { ...response, ...[{ hang: true }, { cut: true }, { status: 500 }][random(15)] };
};

async function startVendors(scope, random) {
  const vendor = await startVendor(scope);
  const serve = (url, body) => vendor.serve(url, unreliable(random, { body }));
  serve(signers.listed.agent + directoryPath, signers.listed.jwks);
  serve('https://listed.example/addresses.json', addressList('192.0.2.0/24'));
  for (const url of strangers) serve(url, signers.stranger.jwks);
  for (const { 1: kind, 2: url, index } of catalog.matchAll(/(ranges|signer)=([^\s;]+)/g)) {
    serve(url, kind === 'ranges' ? addressList(`2001:db8:${index.toString(16)}::/48`) : signers.listed.jwks);
  }
  return vendor;
}

async function startResolver(scope) {
  const dns = await startDns(scope);
  for (let i = 0; i < 200; i++) dns.confirm(`203.0.113.${i}`, `crawl-${i}.crawler.example`);
  for (let i = 0; i < 20; i++) dns.set(`crawl-${i}.crawler.example`, i & 1 ? 'silence' : 'SERVFAIL');
  return dns;
}

const configuration = ({ fleet, shop, vendor, dns, webhook }) => ({
  listen: ['h2c', 'tls'],
  files: {
    ...fleet.files,
    ...adminFiles,
    'catalog.conf': catalog,
    'pinned.jwks': signers.pinned.jwks,
    'security.txt': `Contact: mailto:ops@shop.example\nExpires: ${new Date(Date.now() + 90 * 86_400_000).toISOString()}\n`,
  },
  http: `${fleet.http}
    ${realip}
    resolver ${dns.address};
    include catalog.conf;
    agent_fetch on ${vendor.fetchParams} refresh=1m;
    agent_discovery open;
    agent_notify ${webhook.url} outage=1s;
    agent_redact voucher;

    agent_bot Pinned operator=Example purpose=agent signer=${signers.pinned.agent} jwks=pinned.jwks;
    agent_bot Listed operator=Example purpose=agent signer=${signers.listed.agent}
              ranges=https://listed.example/addresses.json;
    agent_bot Crawler operator=Example purpose=search rdns=crawler.example;
    agent_bot Rented operator=Example purpose=hosted;

    agent_limit_zone per_ip key=ip rate=20r/s burst=100;
    agent_limit_zone per_agent key=agent rate=500r/s burst=1000;
    agent_limit_zone per_session key=session rate=5r/s burst=30;
    agent_limit_zone per_account key=account rate=100r/s burst=200 on_error=deny;
    agent_limit_zone searches key=pass,ip rate=1r/s burst=5;

    upstream shop { server ${shop.production.address} max_fails=0; server ${shop.production.address} max_fails=0; keepalive 4; }
    keepalive_timeout 5s;
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    proxy_set_header X-Request-Id $request_id;
    proxy_next_upstream error timeout non_idempotent;
    proxy_read_timeout 15s;
    proxy_buffers 128 8k;`,
  server: `
    agent_guard on;
    agent_session $cookie_sid;
    agent_account $http_x_account;
    agent_security_txt security.txt;
    agent_log agents.jsonl bodies=256 field=upstream:$upstream_status;
    agent_approval wait=3s ttl=1m;
    agent_sandbox ttl=1m;
    agent_challenge work=1000 noscript=wait;
    add_header X-Class $agent_class always;

    agent_rule mask purpose=training;
    agent_rule deny class=spoofed;
    agent_rule sandbox=@sandbox purpose=hosted;
    agent_limit per_ip class=!signed,verified;
    agent_limit per_agent class=signed,verified;
    agent_limit per_session;

    location / { agent_idempotency on dedupe=10s; proxy_pass http://shop; }
    location /nothing { return 204; }
    location /trial { agent_guard dry_run; agent_idempotency dry_run; agent_rule deny class=any; proxy_pass http://shop; }
    location /search { agent_rule challenge class=any; agent_limit searches; proxy_pass http://shop; }
    location /orders {
      agent_idempotency required ttl=5m wait=1s fingerprint=json;
      agent_limit per_account;
      proxy_read_timeout 3s;
      proxy_pass http://shop;
    }
    location /refunds { agent_idempotency on ttl=5m; agent_rule approve class=any; proxy_pass http://shop; }
    location @sandbox { agent_idempotency on ttl=1m; proxy_pass ${shop.copy.url}; }
    ${adminLocation}
    ${metricsLocation}`,
});

/** "steady" keeps its workers throughout, so that they can be measured; "restless" does not. */
export async function startSite(scope, random) {
  const redis = await startDurableRedis(scope);
  const parts = {
    redis,
    fleet: fleetOf(redis, { timeout: '1s' }),
    shop: await startShop(scope),
    vendor: await startVendors(scope, random),
    dns: await startResolver(scope),
    webhook: await startOrigin(scope, unreliable(random, { status: 204 })),
  };
  const steady = await startNginx(scope, configuration(parts));
  const restless = await startDaemonized(scope, configuration(parts));
  return { ...parts, steady, restless, machines: [steady, restless] };
}
