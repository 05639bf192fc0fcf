import { chromium } from 'playwright-core';
import { output } from './programs.js';
import { defer } from './scope.js';

/**
 * Debian's Chromium, which can resolve no name but those of `hosts`, as in `{ 'shop.example': '127.0.0.1' }`.
 * It speaks HTTP/3 to the origins in `quic`, as in `['shop.example:443']`, and to no others. Gives Playwright's Browser.
 */
export async function startBrowser(scope, { hosts = { 'shop.example': '127.0.0.1' }, quic, args = [] } = {}) {
  const rules = [...Object.entries(hosts).map((pair) => `MAP ${pair.join(' ')}`), 'MAP * ~NOTFOUND', 'EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({
    executablePath: process.env.AGENT_GUARD_CHROMIUM ?? (await output('sh', ['-c', 'command -v chromium'])).trim(),
    args: ['--disable-gpu', quic ? `--origin-to-force-quic-on=${quic.join()}` : '--disable-quic',
      '--no-proxy-server', `--host-resolver-rules=${rules.join()}`, ...args],
  });
  defer(scope, () => browser.close());
  return browser;
}
