// What "nginx -t" says of mistakes in zones, limits and the directives beside them.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { castCatalog, castFiles } from './lib/cast.js';
import { checkConfig } from './lib/index.js';

/** The directives go on line 2 of a file of their own, in http. */
async function check(directives) {
  const { status, message } = await checkConfig({
    http: `${castCatalog} agent_guard on; include case.conf;`,
    files: { ...castFiles, 'case.conf': `\n${directives}\n` },
  });
  return { status, lines: message.split('\n').filter((line) => /\[(emerg|warn)\]/.test(line)) };
}

const zone = (params) => `agent_limit_zone z ${params};`;
const sound = zone('key=ip rate=1r/s burst=5');
const located = (directives) => `server { include listen.conf; server_name other.example; location / { ${directives} } }`;

const mistakes = [
  ['agent_limit_zone key=ip rate=1r/s burst=5;', /begins with a name/],
  ['agent_limit_zone \'a"b\' key=ip rate=1r/s burst=5;', /begins with a name/],
  [`agent_limit_zone ${'z'.repeat(65)} key=ip rate=1r/s burst=5;`, /up to 64/],
  [sound + sound, /"z" is defined twice/],
  ...['rate=1r/s burst=5', 'key=ip burst=5', 'key=ip rate=1r/s']
    .map((params) => [zone(params), /needs key=, rate= and burst=/]),
  ...['address', 'ip,,agent', ',ip', 'ip,']
    .map((key) => [zone(`key=${key} rate=1r/s burst=5`), /a key is ip, session, account, agent or/]),
  ...['0r/s', '5', '5/s', '1.5r/s', '-1r/s', '1r/w', '1000000001r/s', '99999999999999999999r/s']
    .map((rate) => [zone(`key=ip rate=${rate} burst=5`), /r\/s, r\/m, r\/h or r\/d/]),
  ...['0', '-1', '1k', '1000000001'].map((burst) => [zone(`key=ip rate=1r/s burst=${burst}`), /whole number from 1/]),
  [zone('key=ip rate=1r/d burst=1000000000'), /over 10 years/],
  [zone('key=ip rate=1r/s burst=5 on_error=allow'), /local or deny/],
  [zone('key=ip rate=1r/s burst=5 nodelay'), /"nodelay"/],
  [zone('key=ip key=agent rate=1r/s burst=5'), /key/],
  [located(sound), /not allowed here/],

  ['agent_limit nowhere;', /unknown zone "nowhere"; define it/],
  [`${sound} agent_limit zone=z;`, /with no "zone="/],
  [`${sound} agent_limit z cost=6;`, /above the zone's burst/],
  [`${sound} agent_limit z cost=0;`, /whole number from 1/],
  [`${sound} agent_limit z burst=5;`, /"burst=5": it belongs to "agent_limit_zone"/],
  [`${sound} agent_limit z class=robot;`, /robot/],
  [`${sound} agent_limit z bot=Nobody;`, /Nobody/],

  ['agent_session cookie_sid;', /the same for every client/],
  ['agent_account $remote_user; agent_account $remote_user;', /is duplicate/],
  ['agent_metrics;', /not allowed here/],
  [located('proxy_pass http://127.0.0.1:1; agent_metrics;'), /a location of its own/],
];

const doubts = [
  ...['ip,agent', '$host:$http_key,ip', 'key-$http_key,ip']
    .map((key) => [zone(`key=${key} rate=1r/s burst=5`), /is never empty, so those after it are not used/]),
  [zone('key=session rate=1r/s burst=5'), /without "agent_session"/],
  [zone('key=account,ip rate=1r/s burst=5'), /without "agent_account"/],
  [zone('key=ip rate=1r/s burst=5 on_error=deny'), /without "agent_redis"/],
];

for (const [level, status, cases] of [['emerg', 1, mistakes], ['warn', 0, doubts]]) {
  for (const [directives, pattern] of cases) {
    test(`${level}: ${directives}`, async () => {
      const result = await check(directives);
      assert.deepEqual([result.status, result.lines.length], [status, 1], result.lines.join('\n'));
      assert.match(result.lines[0], new RegExp(`\\[${level}\\].* in /\\S+/case\\.conf:2$`));
      assert.match(result.lines[0], pattern);
    });
  }
}

for (const directives of [
  `agent_limit z cost=5; ${sound}`,
  zone('key=$http_key${arg_key},ip rate=1r/s burst=5'),
  zone('key=Agent,IP rate=1000000000R/S burst=1000000000'),
  `${zone('key=session rate=1r/d burst=3650')} ${located('agent_session $cookie_sid;')}`,
  `agent_session $cookie_sid; ${located('agent_session "";')}`,
]) {
  test(`fine: ${directives}`, async () => {
    assert.deepEqual(await check(directives), { status: 0, lines: [] });
  });
}

test('a limit that nothing switches on is warned of', async () => {
  const { status, message } = await checkConfig({ http: `${sound} agent_limit z;` });
  assert.equal(status, 0);
  assert.match(message, /\[warn\].*"agent_guard" is off everywhere/);
});
