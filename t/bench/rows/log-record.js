import assert from 'node:assert/strict';
import { randomBytes, randomInt } from 'node:crypto';
import { readFileSync, truncateSync } from 'node:fs';
import { until } from '../../lib/index.js';
import { accessLogTo } from '../access-log.js';
import { newBrowser } from '../browsers.js';
import { pagePath, startServer } from '../server.js';

const logName = 'requests.jsonl';

const newRequest = () => ({
  path: `${pagePath}?category=shoes&page=${randomInt(100)}`,
  headers: { ...newBrowser(), referer: 'https://shop.example/', cookie: `sid=${randomBytes(16).toString('hex')}` },
});

const membersOf = (object) => Object.entries(object)
  .flatMap(([name, value]) => (typeof value === 'object' ? membersOf(value).map((inner) => `${name}.${inner}`) : name));

async function membersLoggedBy({ nginx }) {
  await nginx.request(newRequest());
  const line = await until(
    () => /^.*"outcome".*\n/m.exec(readFileSync(nginx.path(logName), 'utf8'))?.[0], 'a record');
  return membersOf(JSON.parse(line)).filter((name) => !name.startsWith('agent_guard.chain.'));
}

export default {
  title: 'write a sealed, redacted record of each request',
  requests: 20_000,
  restarts: true,

  async start(scope) {
    const accessLog = await startServer(scope, 'buffered access_log in JSON', {
      module: false,
      http: accessLogTo(logName),
    });
    const guard = await startServer(scope, 'Agent Guard', {
      server: `agent_session $cookie_sid; agent_log ${logName};`,
    });
    assert.deepEqual(await membersLoggedBy(guard), await membersLoggedBy(accessLog));

    return {
      bare: await startServer(scope, 'bare nginx', { module: false }),
      guard,
      peers: [accessLog],
      target: { peer: accessLog, ratio: 1 },

      makeRequests(count) {
        // Or the rounds would add up to gigabytes.
        for (const { nginx } of [guard, accessLog]) truncateSync(nginx.path(logName));
        return Array.from({ length: count }, newRequest);
      },
    };
  },
};
