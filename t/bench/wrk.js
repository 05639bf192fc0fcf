import assert from 'node:assert/strict';
import { join } from 'node:path';
import { headerLines, withDefaults } from '../lib/client.js';
import { output, root, tempDir, writeFiles } from '../lib/index.js';

const dir = tempDir('wrk');
let written;

function wireFormat(description) {
  const { method, path, host, headers } = withDefaults(description);
  const lines = headerLines({ host, ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
  return `${method} ${path} HTTP/1.1\r\n${lines.join('')}\r\n`;
}

/** Sends each request exactly once; every answer must be 200. */
export async function sendAll(url, requests) {
  if (written !== requests) writeFiles(dir, { requests: requests.map(wireFormat).join('\0') });
  written = requests;

  const printed = await output('wrk', [
    '--threads', '1', '--connections', '32', '--duration', '5m', '--timeout', '1m',
    '--script', join(root, 't/bench/each-once.lua'), url, '--', join(dir, 'requests'),
  ]);
  assert.match(printed, new RegExp(`^answered ${requests.length}$`, 'm'));
}
