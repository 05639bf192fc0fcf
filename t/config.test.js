// What "nginx -t" says of each mistake: its file, its line, its cause and its cure.

import assert from 'node:assert/strict';
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { castCatalog, castFiles } from './lib/cast.js';
import { checkConfig, createSigner, tempDir, writeFiles } from './lib/index.js';

const files = {
  ...castFiles,
  'junk.txt': 'junk\n',
  'empty.txt': '',
  'list.txt': '192.0.2.0/24\n',
  'private.json': createSigner().privateKey.export({ format: 'jwk' }),
};

const includes = {
  http: { http: `${castCatalog} include case.conf;`, server: 'agent_guard on;' },
  server: { http: `${castCatalog} agent_guard on;`, server: 'include case.conf;' },
  location: { http: castCatalog, server: 'agent_guard on; location / { include case.conf; }' },
};

/** Puts the directives on line 2 of a file of their own. */
async function check(level, directives, options = includes[level]) {
  const { status, message } = await checkConfig({ ...options, files: { ...files, 'case.conf': `\n${directives}\n` } });
  return { status, lines: message.split('\n').filter((line) => /\[(emerg|warn)\]/.test(line)) };
}

function assertSays({ status, lines }, level, pattern) {
  assert.equal(status, level === 'emerg' ? 1 : 0, lines.join('\n'));
  assert.equal(lines.length, 1, lines.join('\n'));
  assert.match(lines[0], new RegExp(`\\[${level}\\].* in /\\S+/case\\.conf:2$`));
  assert.match(lines[0], pattern);
}

const bot = 'agent_bot A operator=B purpose=tool';
const rule = 'agent_rule deny class=any';

const mistakes = {
  location: [
    ['agent_guard yes;', /must be "on", "dry_run" or "off"/],
    ['agent_guard on; agent_guard off;', /is duplicate/],
    ['agent_guard;', /invalid number of arguments/],

    ['agent_rule;', /invalid number of arguments/],
    ['agent_rule block class=any;', /unknown action "block".*allow.*deny/],
    ['agent_rule exempt class=any;', /unknown action "exempt"/],
    ['agent_rule class=spoofed deny;', /unknown action "class=spoofed": begin the rule with/],
    ['agent_rule deny;', /must say whom it means: add class=/],
    ['agent_rule allow path=/a method=GET;', /must say whom it means/],
    ['agent_rule deny spoofed;', /"spoofed": unknown selector; use class=/],
    ['agent_rule deny class = spoofed;', /value is missing; write NAME=VALUE/],
    ['agent_rule deny class=bot;', /unknown class "bot"; use signed/],
    ['agent_rule deny class=signed, verified;', /empty item; join items with commas/],
    ['agent_rule deny class=!;', /empty item/],
    ['agent_rule deny class=signed,!verified;', /negates a whole list; write it once/],
    ['agent_rule deny class=!any;', /no class is left/],
    ['agent_rule deny class=signed class=verified;', /no class is left.*one list/],
    ['agent_rule deny purpose=ai;', /unknown purpose "ai".*training/],
    ['agent_rule deny purpose=agent purpose=hosted;', /no purpose is left.*one list/],
    ['agent_rule deny bot=Nobody;', /unknown bot "Nobody"; use a name from the catalog/],
    ['agent_rule deny bot=!curl,Nobody;', /unknown bot "Nobody"/],
    ['agent_rule deny operator=GPTBot;', /unknown operator "GPTBot"/],
    ['agent_rule deny operator="Feed Works";', /quotes around the whole parameter/],
    ['agent_rule deny bot=curl bot=GPTBot;', /given twice.*one list/],
    ['agent_rule deny operator=Google operator=OpenAI;', /given twice/],
    [`${rule} method=POST method=PUT;`, /given twice/],
    [`${rule} from=10.0.0.0/8 from=192.0.2.1;`, /given twice/],
    [`${rule} path=/a path=/b;`, /given twice.*two rules/],
    [`${rule} method=DELTE;`, /unknown method "DELTE"; use read, write/],
    ...['admin', '!/admin', '~', '~*'].map((path) => [`${rule} path=${path};`, /write path=\/prefix or path=~regex/]),
    ...['/admin/*', '/a,/b', '/a?b=c', '/caf%C3%A9', '/a//b', '/a/../b']
      .map((path) => [`${rule} path=${path};`, /a prefix cannot have .*use path=~regex/]),
    [`${rule} path=~(a;`, /missing closing parenthesis at offset 2/],
    ...['a=b', ':b', '!a'].map((arg) => [`${rule} arg=${arg};`, /write arg=NAME or arg=NAME:VALUE/]),
    [`${rule} from=192.0.2.0/33;`, /from=192\.0\.2\.0\/33.*prefix/],
    [`${rule} from=office.example;`, /office\.example.*address/],
    [`${rule} from=10.0.0.1/8;`, /"10\.0\.0\.1\/8" has bits past its prefix; write/],
    [`${rule} covers=@path,Method;`, /"method" would be a header; write @method/],
    ...['bot=GPTBot', 'operator=Google', 'purpose=search']
      .map((name) => [`agent_rule deny class=browser ${name};`, /a browser has no bot.*two rules/]),
    [`${rule} covers=@body;`, /unknown component "@body"; use nonce/],
    ...['', 'flag', '!$arg_a', '$', '$arg_a=1', '$arg_a$arg_b', '$arg_a,$arg_b']
      .map((value) => [`${rule} if=${value};`, /write if=\$variable.*"map"/]),

    ['agent_exempt;', /invalid number of arguments/],
    ['agent_exempt allow;', /unknown selector/],
    ['agent_exempt bot=Nobody;', /unknown bot "Nobody"/],
    ['agent_signature skew=5s;', /not allowed here/],
  ],

  server: [
    ...[`${bot};`, 'agent_fetch off;', 'agent_discovery open;', 'agent_memory 1m;', 'agent_state_path a;']
      .map((directive) => [directive, /not allowed here/]),
    ['agent_signature; agent_signature;', /is duplicate/],
    ['agent_signature age=1h;', /"age=1h".*takes max_age=, skew=, scheme= or replay=/],
    ['agent_signature max_age=soon;', /write a time/],
    ['agent_signature max_age=0;', /1s or more/],
    ['agent_signature skew=2d;', /24h or less/],
    ['agent_signature skew=1s skew=2s;', /only once/],
    ['agent_signature scheme=ftp;', /write https, http/],
    ['agent_signature replay=on;', /write writes, all or off/],
  ],

  http: [
    ['agent_bot;', /invalid number of arguments/],
    ['agent_bot operator=B purpose=tool;', /begins with the bot's name/],
    ['agent_bot A purpose=tool;', /needs both operator= and purpose=/],
    ['agent_bot A operator=B;', /needs both operator= and purpose=/],
    ['agent_bot A operator=B,C purpose=tool;', /a name has no ","/],
    ['agent_bot A operator=B purpose=crawl;', /unknown purpose "crawl".*search/],
    ['agent_bot 42 operator=B purpose=tool;', /needs a token=/],
    [`${bot} ip=192.0.2.1;`, /"ip=192\.0\.2\.1".*takes operator=.*cidr=/],
    [`${bot} purpose=feed;`, /only once/],
    [`${bot} token=;`, /value is missing/],
    [`${bot} token=1.0;`, /"token=1\.0".*letter/],
    [`${bot} match=[a;`, /missing terminating \]/],
    [`${bot} cidr=192.0.2;`, /192\.0\.2.*address/],
    [`${bot} cidr=2001:db8::1/32;`, /bits past its prefix/],
    [`${bot} ranges=192.0.2.0/24;`, /give an address with cidr=/],
    [`${bot} ranges=missing.txt;`, /missing\.txt.*No such file/],
    [`${bot} ranges=junk.txt;`, /junk\.txt.*"junk"/],
    [`${bot} ranges=empty.txt;`, /cannot use the address list .*empty\.txt/],
    [`${bot} ranges=http://vendor.example/list;`, /vendor\.example.*https/i],
    [`${bot} rdns=*.example.com;`, /write a domain/],
    [`${bot} rdns=com;`, /write a domain/],
    [`${bot} disprove=no;`, /write on or off/],
    [`${bot} signer=agent.example;`, /such as signer=https:/],
    [`${bot} jwks=shopper.json;`, /jwks= but no signer=; add/],
    [`${bot} signer=https://a.example jwks=https://a.example/keys;`, /takes a file in jwks=/],
    [`${bot} signer=https://a.example jwks=missing.json;`, /missing\.json.*No such file/],
    [`${bot} signer=https://a.example jwks=junk.txt;`, /cannot use the keys .*junk\.txt/],
    [`${bot} contact=abuse@example.com;`, /such as contact=mailto:/],

    ['agent_discovery on;', /must be "listed" or "open"/],
    ['agent_discovery open; agent_discovery open;', /is duplicate/],
    ['agent_memory 1k;', /256k or more/],
    ['agent_memory much;', /"agent_memory".*invalid value/],
    ['agent_memory 1m; agent_memory 2m;', /is duplicate/],
    ['agent_state_path a;', /is duplicate/],
    ['agent_fetch off;', /is duplicate/],
  ],
};

for (const [level, rows] of Object.entries(mistakes)) {
  for (const [directives, pattern] of rows) {
    test(`${level}: ${directives}`, async () => assertSays(await check(level, directives), 'emerg', pattern));
  }
}

// In nginx.conf itself, since the harness adds an agent_fetch unless it sees one there.
for (const [parameters, level, pattern] of [
  ['proxy=http://127.0.0.1:1', 'emerg', /must begin with "on" or "off"/],
  ['off timeout=1s', 'emerg', /takes proxy=, ca=, allow= or refresh=/],
  ['off proxy=ftp://127.0.0.1', 'emerg', /"proxy=ftp:.*http/],
  ['off ca=missing.pem', 'emerg', /missing\.pem.*No such file/],
  ['off allow=intranet', 'emerg', /intranet.*address/],
  ['off refresh=daily', 'emerg', /write a time/],
  ['off refresh=0', 'emerg', /1s or more/],
  ['off refresh=8d', 'warn', /after 7 days; shorten refresh=/],
]) {
  test(`http: agent_fetch ${parameters};`, async () => {
    const { status, message } = await checkConfig({ http: `agent_fetch ${parameters};` });
    assert.equal(status, level === 'emerg' ? 1 : 0, message);
    assert.match(message, new RegExp(`\\[${level}\\].*${pattern.source}.* in /\\S+/nginx\\.conf:\\d+\n`));
  });
}

test('the guard needs a catalog', async () => {
  for (const mode of ['on', 'dry_run']) {
    assertSays(await check('server', `agent_guard ${mode};`, { server: 'include case.conf;' }),
      'emerg', /knows no bots.*include agent-guard\/agents\.conf;/);
  }
});

test('an unknown variable in if= fails, in nginx\'s own words', async () => {
  const { status, lines } = await check('location', `${rule} if=$nothing;`);
  assert.equal(status, 1);
  assert.match(lines[0], /unknown "nothing" variable/);
});

for (const [directives, pattern] of [
  ['agent_rule allow class=signed;', /"allow" changes nothing.*"agent_exempt"/],
  ['agent_rule deny class=spoofed; agent_rule allow class=spoofed;', /"allow" changes nothing/],
  ['agent_rule allow bot=Googlebot; agent_rule deny class=spoofed;', /"allow" changes nothing/],
  ['agent_rule allow purpose=search; agent_rule deny purpose=training;', /"allow" changes nothing/],
  ['agent_rule deny purpose=!search;', /refuses people too; add class=automated/],
  ['agent_rule hide bot=!Googlebot;', /refuses people too/],
  ['agent_exempt bot=Reader;', /never matches: it needs proof.*add class=anonymous/],
  ['agent_exempt class=signed operator=Google;', /never matches/],
  ['agent_rule allow purpose=feed,tool; agent_rule deny class=automated;', /never matches/],
  [`agent_guard off; ${rule}; ${rule};`, /off throughout this block: set it/],
  ['agent_guard off; agent_exempt path=/a;', /off throughout this block/],
  ['error_page 404 = /app; agent_rule hide class=automated;', /may serve the very page.*"try_files"/],
]) {
  test(`warning: ${directives}`, async () => assertSays(await check('location', directives), 'warn', pattern));
}

const signs = 'signer=https://a.example';

for (const [directives, pattern] of [
  [`${bot} cidr=0.0.0.0/0;`, /lets strangers prove this name/],
  [`${bot} cidr=::/0;`, /lets strangers prove this name/],
  [`${bot} ${signs} jwks=private.json;`, /private\.json" holds a private key.*public keys/],
  [`${bot} cidr=192.0.2.0/24; ${bot} cidr=198.51.100.0/24;`, /earlier "A", whose cidr= is lost.*after the catalog/],
  [`${bot} ranges=list.txt; ${bot} ranges=https://a.example/list;`, /whose file in ranges= is lost/],
  [`${bot} ${signs} jwks=shopper.json; ${bot} ${signs};`, /whose jwks= is lost/],
]) {
  test(`warning: ${directives}`, async () => assertSays(await check('http', directives), 'warn', pattern));
}

test('warning: rules with the guard off everywhere', async () => {
  assertSays(await check('server', `${rule};`, { server: 'include case.conf;' }), 'warn', /off everywhere: set it/);
});

test('warning: a pinned list that is too old to disprove', async () => {
  const dir = tempDir();
  writeFiles(dir, { 'old.txt': files['list.txt'] });
  utimesSync(join(dir, 'old.txt'), 1, 1);
  assertSays(await check('http', `${bot} ranges=${dir}/old.txt;`), 'warn', /over 7 days old.*renew it/);
});

for (const [level, directives] of [
  ['location', 'agent_rule allow bot=Googlebot; agent_rule deny class=automated;'],
  ['location', 'agent_rule deny class=automated purpose=!search;'],
  ['location', 'agent_exempt path=/health;'],
  ['location', 'agent_exempt bot=Reader class=anonymous; agent_exempt bot=Reader,Shopper;'],
  ['location', 'agent_rule deny class=browser purpose=!search;'],
  ['location', `agent_guard off; ${rule}; location /a { agent_guard dry_run; }`],
  ['location', 'error_page 404 /404.html; agent_rule hide class=automated;'],
  ['http', `${bot} cidr=10.0.0.0/8 cidr=fc00::/7;`],
  ['http', `${bot} cidr=192.0.2.0/25; ${bot} cidr=192.0.2.0/24 ranges=list.txt;`],
  ['server', 'agent_signature max_age=90d skew=0 scheme=$scheme replay=all;'],
  ['http', `agent_rule deny bot=A; ${bot} ranges=list.txt;`],
]) {
  test(`no complaint: ${directives}`, async () => {
    assert.deepEqual(await check(level, directives), { status: 0, lines: [] });
  });
}

test('the module alone, with no directive, loads in silence', async () => {
  assert.deepEqual(await check('http', '', {}), { status: 0, lines: [] });
});
