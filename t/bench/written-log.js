// A log that nginx has written, and programs that read it, as contenders.

import { randomBytes, randomInt } from 'node:crypto';
import { output, realip } from '../lib/index.js';
import { newBrowser } from './browsers.js';
import { pagePath, startServer } from './server.js';
import { sendAll } from './wrk.js';

export const logRecords = 100_000;

const newRequest = () => ({
  path: `${pagePath}?category=shoes&page=${randomInt(100)}`,
  headers: { ...newBrowser(), 'x-user': `customer-${randomInt(1000)}`, 'cookie': `sid=${randomBytes(16).toString('hex')}` },
});

/** Gives the log's path and key, and the part of a contest that fills it. */
export async function startLog(scope) {
  const { nginx } = await startServer(scope, 'writer', {
    http: 'include agent-guard/agents.conf;',
    server: `${realip} agent_guard on; agent_session $cookie_sid; agent_account $http_x_user; agent_log requests.jsonl;`,
  });
  const path = nginx.path('requests.jsonl');

  await sendAll(nginx.url, Array.from({ length: logRecords }, newRequest));
  await nginx.stop();

  return {
    path,
    pub: nginx.path('state/log.pub'),
    contest: { bare: reader('wc -l', ['wc', '-l', path]), makeRequests: () => Array(logRecords) },
  };
}

export const reader = (name, command) => ({
  name,
  async microseconds() {
    const times = await output('bash', ['-c', 'TIMEFORMAT="%3U %3S"; { time "$@" > /dev/null; } 2>&1', 'bash', ...command]);
    return times.split(' ').reduce((sum, seconds) => sum + seconds * 1e6, 0);
  },
});
