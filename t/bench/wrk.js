import assert from 'node:assert/strict';
import { join } from 'node:path';
import { headerLines, withDefaults } from '../lib/client.js';
import { output, root, tempDir, writeFiles } from '../lib/index.js';

const dir = tempDir('wrk');
let written;

function wireFormat(description) {
  const { method, path, host, headers, body } = withDefaults(description);
  const lines = headerLines({ host, 'content-length': body?.length, ...headers })
    .map(([name, value]) => `${name}: ${value}\r\n`);
  return `${method} ${path} HTTP/1.1\r\n${lines.join('')}\r\n${body ?? ''}`;
}

function wrk(script, duration, url, requests) {
  if (written !== requests) writeFiles(dir, { requests: requests.map(wireFormat).join('\0') });
  written = requests;

  return output('wrk', [
    '--threads', '1', '--connections', '32', '--duration', duration, '--timeout', '1m',
    '--script', join(root, 't/bench', script), url, '--', join(dir, 'requests'), String(requests[0].status ?? 200),
  ]);
}

/** Sends each request exactly once; every answer must have the first one's `status`, by default 200. */
export async function sendAll(url, requests) {
  assert.match(await wrk('each-once.lua', '5m', url, requests), new RegExp(`^answered ${requests.length}$`, 'm'));
}

/** Sends them in turn for three seconds, and gives the 99th percentile of latency in µs. */
export async function p99(url, requests) {
  const printed = await wrk('in-turn.lua', '3s', url, requests);
  assert.match(printed, /^refused 0 /m);
  return Number(/ p99 (\d+)$/m.exec(printed)[1]);
}
