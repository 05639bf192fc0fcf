// What the nginx under test was built with.

import { spawnSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from './files.js';
import { nginxPath, root } from './paths.js';

// A worker that runs as another user may have no way into the checkout.
const knownLeaks = join(tempDir('leaks'), 'known.txt');
copyFileSync(join(root, 't/lib/nginx-leaks.txt'), knownLeaks);

/** For every nginx; one without sanitizers ignores them. */
export const sanitizerEnv = {
  // Some tests preload a library, and nginx and the module both have an ngx_modules.
  ASAN_OPTIONS: 'verify_asan_link_order=0:detect_odr_violation=0',
  LSAN_OPTIONS: `suppressions=${knownLeaks}:print_suppressions=0`,
  UBSAN_OPTIONS: 'print_stacktrace=1',
};

/** For `nginx -t` and the like, which exit without freeing. */
export const freesNothing = { LSAN_OPTIONS: 'detect_leaks=0' };

let description;

function describe() {
  description ??= String(spawnSync(nginxPath, ['-V'], { env: freesNothing }).stderr);
  return description;
}

export const nginxHas = (option) => describe().includes(option);

export const nginxIsAtLeast = (version) =>
  /nginx\/([\d.]+)/.exec(describe())[1].localeCompare(version, 'en', { numeric: true }) >= 0;
