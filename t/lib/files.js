import { spawn } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

// nginx's workers may run as another user, and must read what tests write.
process.umask(0o022);

const scratch = mkdtempSync(join(tmpdir(), 'agent-guard-'));
chmodSync(scratch, 0o755);

if (process.env.AGENT_GUARD_KEEP) {
  console.error(`keeping ${scratch}`);
} else {
  // Its input closes however this process ends, which an exit handler cannot match.
  spawn('sh', ['-c', 'read -r _; rm -rf "$0"', scratch],
    { stdio: ['pipe', 'ignore', 'ignore'], detached: true }).unref();
}

let made = 0;

/** A new directory that lasts as long as this process. */
export function tempDir(name = 'files') {
  const dir = join(scratch, `${name}-${++made}`);
  mkdirSync(dir);
  return dir;
}

/** Text and bytes as they are, anything else as JSON. */
export const serialize = (content) =>
  typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content);

export function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, serialize(content));
  }
}
