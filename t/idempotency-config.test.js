// What "nginx -t" says of mistakes in agent_idempotency.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkConfig, fleetOf } from './lib/index.js';

const fleet = fleetOf('redis://127.0.0.1:1');

/** The directive goes on line 2 of a file of its own, in a location. */
async function check(words, http = fleet.http) {
  const { status, message } = await checkConfig({
    http,
    server: 'location / { include case.conf; }',
    files: { ...fleet.files, 'case.conf': `\nagent_idempotency ${words};\n` },
  });
  return { status, lines: message.split('\n').filter((line) => /\[(emerg|warn)\]/.test(line)) };
}

async function assertSays(result, status, pattern) {
  const { status: actual, lines } = await result;
  assert.deepEqual([actual, lines.length], [status, 1], lines.join('\n'));
  assert.match(lines[0], pattern);
  assert.match(lines[0], /case\.conf:2$/);
}

const each = (name, values, pattern) => values.map((value) => [`on ${name}=${value}`, pattern]);

for (const [words, pattern] of [
  ['yes', /must begin with "on", "required", "dry_run" or "off"/],
  ['ttl=1h', /must begin with/],
  ['off ttl=1h', /takes nothing after "off"/],
  ['on; agent_idempotency required', /is duplicate/],
  ['on tll=1h', /"tll=1h"/],
  ['on ttl=1h ttl=2h', /ttl/],
  ...each('ttl', ['0', '500ms', '2y', 'day'], /a time from 1s to 1y/),
  ...each('dedupe', ['0', 'on'], /a time from 1s to 1y/),
  ...each('wait', ['2h', '-1s'], /a time from 0 to 1h/),
  ...each('fingerprint', ['xml'], /bytes or json/),
  ...each('unknown', ['retry'], /hold or forward/),
  ...each('mismatch', ['200', '500', 'conflict'], /400, 409 or 422/),
  ...each('release', ['200', '2xx', '600', '6xx', 'xxx', '401,,429', 'none,401'], /statuses from 300 to 599/),
  ...each('max_response', ['big', '-1'], /a size/),
  ...each('max_response', ['65m'], /64m or less/),
  ...each('max_stored', ['512k', '1k max_response=1'], /4k or more, and no less than max_response=/),
  ...each('class', ['robot'], /robot/),
  ...each('bot', ['Nobody'], /Nobody/),
]) {
  test(`"${words}" is refused`, () => assertSays(check(words), 1, pattern));
}

test('without Redis, the message names what to add', () =>
  assertSays(check('on', ''), 1, /add "agent_redis" and "agent_secret"/));

test('dedupe= with no caller is warned of', () =>
  assertSays(check('on dedupe=10s'), 0, /does nothing without "agent_account" or "agent_session"/));

for (const [words, http] of [
  ['off', ''],
  ['dry_run'],
  ['on class=automated method=POST,PUT path=/orders'],
  ['required ttl=1y wait=1h fingerprint=json release=none mismatch=400 unknown=forward max_response=64m max_stored=1g'],
  ['on ttl=1s wait=0 release=3xx,401,5XX max_response=0 max_stored=4k'],
]) {
  test(`"${words}" loads, with no catalog`, async () => {
    assert.deepEqual(await check(words, http), { status: 0, lines: [] });
  });
}
