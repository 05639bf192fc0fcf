import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { statSync, truncateSync } from 'node:fs';
import { addressList, fleetOf, needsData, realip, startRedis, until, userAgents } from '../../lib/index.js';
import { accessLogTo } from '../access-log.js';
import { aiRobots, newBrowser } from '../browsers.js';
import { requestOf, startLuaLimiter } from '../limits.js';
import { pagePath, startServer } from '../server.js';
import { signedRequest, signer, startNodeVerifier } from '../signatures.js';

const logName = 'requests.jsonl';
const zone = { perMinute: 6_000_000, burst: 1_000_000 };
const listen = ['tls'];

const customers = 10_000;
const requestsPerVisit = 10;

// Of 20 visits. The stock limiter needs a session and an account, so every client has them.
const visitors = [
  [15, (headers) => {
    const browser = { ...headers, ...newBrowser() };
    return () => ({ headers: browser });
  }],
  [2, (headers) => () =>
    ({ headers: { ...headers, 'user-agent': userAgents.googlebot, 'x-forwarded-for': `66.249.66.${randomInt(32)}` } })],
  [2, (headers) => () => ({ headers: { ...headers, 'user-agent': userAgents.curl } })],
  [1, (headers) => () => signedRequest({ headers })],
].flatMap(([share, visitor]) => Array(share).fill(visitor));

const visit = (index, via) => Array.from({ length: requestsPerVisit },
  visitors[index % visitors.length](requestOf(randomInt(customers)).headers))
  .map(({ headers }) => ({ via, path: pagePath, headers }));

async function startGuard(scope) {
  const redis = await startRedis(scope);
  const { http, files } = fleetOf(redis);
  const zones = ['ip', 'agent', 'session', 'account']
    .map((key) => `agent_limit_zone ${key} key=${key} rate=${zone.perMinute}r/m burst=${zone.burst} on_error=deny;`);

  return startServer(scope, 'Agent Guard', {
    listen,
    files: { ...files, 'keys.json': signer.jwks, 'google.json': addressList('66.249.66.0/27') },
    helperPids: [redis.pid],
    http: `include agent-guard/agents.conf; ${realip} ${http} ${zones.join('\n')}
      agent_bot Googlebot operator=Google purpose=search ranges=google.json;
      agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
    server: `agent_guard on;
      agent_session $cookie_sid;
      agent_account $http_x_account;
      agent_log ${logName};
      include agent-guard/presets/shop.conf;
      agent_rule deny class=anonymous purpose=search,agent;
      agent_limit ip class=!signed,verified;
      agent_limit agent class=signed,verified;
      agent_limit session;
      agent_limit account;`,
  });
}

/** It verifies no crawler, and only a signed request goes to the sidecar. */
async function startStock(scope) {
  const limiter = await startLuaLimiter(scope, zone);
  const verifier = await startNodeVerifier(scope);

  const stock = await startServer(scope, 'regex, sidecar, Lua and access_log', {
    ...limiter,
    listen,
    helperPids: [...limiter.helperPids, verifier.pid],
    main: `${limiter.main} pcre_jit on;`,
    http: `${limiter.http} ${verifier.http} ${accessLogTo(logName)}`,
    server: `${aiRobots().directive} ${verifier.server}
      location / { ${limiter.server} if ($http_signature) { rewrite ^ /signed$uri last; } }
      location /signed/ { internal; alias html/; ${limiter.server} auth_request /verify; }`,
  });
  await until(async () => (await stock.nginx.request(signedRequest(requestOf(0)))).status === 200, 'the sidecar');
  return stock;
}

const row = (via, protocol) => ({
  title: `a shop's rules, limits and log on mixed traffic, over ${protocol} with TLS`,
  skip: needsData.skip,
  requests: 20_000,

  async start(scope) {
    const [guard, stock] = [await startGuard(scope), await startStock(scope)];
    await guard.microseconds(visit(0, via));
    await until(() => statSync(guard.nginx.path(logName)).size > 5000, 'the log');
    assert.match((await guard.nginx.request(signedRequest(requestOf(0)))).headers.ratelimit, /agent.*session.*account/);

    return {
      bare: await startServer(scope, 'bare nginx', { module: false, listen, http: realip }),
      guard,
      peers: [stock],
      target: { peer: stock, ratio: 1 / 5 },

      makeRequests(count) {
        for (const { nginx } of [guard, stock]) truncateSync(nginx.path(logName));
        return Array.from({ length: count / requestsPerVisit }, (_, index) => visit(index, via)).flat();
      },
    };
  },
});

export default [row('https', 'HTTP/1.1'), row('h2', 'HTTP/2')];
