import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { dataPath } from '../lib/index.js';

const webkit = 'AppleWebKit/537.36 (KHTML, like Gecko)';

// Each kind puts the serial number where a real browser has a build number.
const kinds = [
  (major, serial) => `(Windows NT 10.0; Win64; x64) ${webkit} Chrome/${major}.0.${serial} Safari/537.36`,
  (major, serial) => `(Macintosh; Intel Mac OS X 10_15_7) ${webkit} Chrome/${major}.0.${serial} Safari/537.36`,
  (major, serial) => `(Linux; Android 14; SM-S${major}B) ${webkit} Chrome/${major}.0.${serial} Mobile Safari/537.36`,
  (major, serial) => `(Windows NT 10.0; Win64; x64) ${webkit} Chrome/${major}.0.0.0 Safari/537.36 Edg/${major}.0.${serial}`,
  (major, serial) => `(X11; Linux x86_64; rv:${major}.0) Gecko/20100101 Firefox/${major}.${serial}`,
  (major, serial) => `(iPhone; CPU iPhone OS 18_${major % 7} like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.${serial} Mobile/15E148 Safari/604.1`,
];

let made = 0;

/** A browser's headers, with a user agent that no earlier call gave. */
export function newBrowser() {
  const serial = `${1000 + Math.floor(made / 250)}.${made++ % 250}`;
  return {
    'user-agent': `Mozilla/5.0 ${kinds[randomInt(kinds.length)](randomInt(110, 145), serial)}`,
    'accept': 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8',
    'accept-language': 'en-US,en;q=0.9',
    'accept-encoding': 'gzip, deflate, br',
  };
}

/** ai.robots.txt's names as one regex. Without word boundaries it would cost several times more. */
export function aiRobots() {
  const names = Object.keys(JSON.parse(readFileSync(dataPath('bot-lists/ai-robots.json'), 'utf8')));
  const pattern = names.map((name) => name.replace(/[^\w -]/g, '\\$&')).join('|');
  return { names, directive: `if ($http_user_agent ~ "\\b(${pattern})\\b") { return 403; }` };
}
