import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  addressList, createSigner, dataPath, needsData, realip, root, showVariables, startVendor, until,
  userAgents, variablesOf, visitor,
} from '../../lib/index.js';
import { directives } from '../../lib/loopback-only.js';
import { aiRobots, newBrowser } from '../browsers.js';
import { pagePath, startServer } from '../server.js';

const readData = (name) => readFileSync(dataPath(name), 'utf8');
const unique = (items) => [...new Set(items)];

const realPrefixes = () => unique(readdirSync(dataPath('address-lists'))
  .flatMap((name) => readData(`address-lists/${name}`).match(/(?<=")[\da-f]+[.:][\da-f.:]+\/\d+(?=")/g) ?? []));

const catalogUrls = (parameter) => unique(
  directives(readFileSync(join(root, 'conf.d/agents.conf'), 'utf8'), 'agent_bot').flat()
    .filter((arg) => arg.startsWith(`${parameter}=https:`))
    .map((arg) => arg.slice(parameter.length + 1)));

/** A URL's fragment names the member of the document that holds the list. */
function serveList(vendor, url, cidrs) {
  const [target, member] = url.split('#');
  vendor.serve(target, { body: member ? { [member]: cidrs } : addressList(...cidrs) });
  return target;
}

const site = (probe = '') => `${realip} location = /class { ${probe} }`;

async function startRegex(scope) {
  const { names, directive } = aiRobots();
  const regex = await startServer(scope, `one regex of ${names.length} names`, {
    module: false,
    main: 'pcre_jit on;',
    server: `${site()} ${directive}`,
  });
  assert.equal((await regex.nginx.request(pagePath, visitor(userAgents.gptbot))).status, 403);
  return regex;
}

/** Deals the prefixes out among the catalog's lists, and waits until all are loaded. */
async function startGuard(scope, prefixes) {
  const vendor = await startVendor(scope);
  const urls = catalogUrls('ranges');
  const shares = urls.map((_, list) => prefixes.filter((_, index) => index % urls.length === list));
  const targets = urls.map((url, list) => serveList(vendor, url, shares[list]));

  // A missing directory would be asked for again and again during the run.
  for (const agent of catalogUrls('signer')) vendor.publish(createSigner({ agent }));

  // Only a browser gets 200 from these rules, and it passes all of them.
  const guard = await startServer(scope, 'Agent Guard', {
    http: `agent_fetch on ${vendor.fetchParams}; include agent-guard/agents.conf;`,
    server: `${site(showVariables('class'))}
      agent_guard on;
      agent_rule deny class=spoofed;
      agent_rule deny purpose=training;
      agent_rule deny purpose=agent,assistant,hosted method=write;
      agent_rule deny class=automated;`,
  });

  const [gptbotAddress] = shares[urls.indexOf('https://openai.com/gptbot.json')][0].split('/');
  const probe = () => guard.nginx.request('/class', visitor(userAgents.gptbot, gptbotAddress));
  await until(() => targets.every((target) => vendor.hits(target) > 0), 'every list to be fetched');
  await until(async () => variablesOf(await probe()).class === 'verified', "GPTBot's list to count");
  assert.equal((await probe()).status, 403);
  assert.deepEqual(guard.nginx.log.lines(/\[(error|warn)\].*agent guard/), []);

  console.log(`  ${prefixes.length} prefixes in ${urls.length} lists`);
  return guard;
}

/** Gives a function that draws IPv4 addresses from the /8s that no list touches. */
function strangers(prefixes) {
  const taken = new Set([10, 127, ...prefixes.filter((cidr) => cidr.includes('.')).map((cidr) => parseInt(cidr))]);
  return () => {
    for (;;) {
      const octets = randomBytes(4);
      if (octets[0] > 0 && octets[0] < 224 && !taken.has(octets[0])) return octets.join('.');
    }
  };
}

export default {
  title: 'classify never-seen browsers, with the whole catalog and its address lists',
  skip: needsData.skip,
  requests: 20_000,
  restarts: true,
  countInstructions: true,

  async start(scope) {
    const prefixes = realPrefixes();
    const stranger = strangers(prefixes);
    const regex = await startRegex(scope);
    return {
      bare: await startServer(scope, 'bare nginx', { module: false, server: site() }),
      guard: await startGuard(scope, prefixes),
      peers: [regex],
      target: { peer: regex, ratio: 1 / 2 },
      makeRequests: (count) => Array.from({ length: count },
        () => ({ path: pagePath, headers: { ...newBrowser(), 'x-forwarded-for': stranger() } })),
    };
  },
};
