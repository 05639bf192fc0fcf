// The manual against the source: nothing is missing, examples load, links lead somewhere.

import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { addressList, checkConfig, createSigner, root, tokenLine } from './lib/index.js';

const read = (path) => readFileSync(join(root, path), 'utf8');
const all = (text, pattern) => [...text.matchAll(pattern)].map(([, match]) => match);

const filesUnder = (dir) => readdirSync(join(root, dir), { withFileTypes: true })
  .flatMap((entry) => (entry.isDirectory() ? filesUnder(join(dir, entry.name)) : join(dir, entry.name)));

const source = filesUnder('src/http').map(read).join('\n');
const reference = read('docs/reference.md');
const pages = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', 'SECURITY.md',
  ...filesUnder('docs').filter((path) => path.endsWith('.md'))];

const section = (title) => reference.split(/^## /m).find((text) => text.startsWith(`${title}\n`));
const firstCells = (title) => all(all(section(title), /^\| (.*?) \|/gm).join(), /`\$?(\w+)`/g);

for (const [kind, known, inSource, documented] of [
  ['directive', 'agent_rule', all(source, /ngx_string\("(agent_\w+)"\),\s+NGX_HTTP_\w+[^}]*NGX_CONF_/g),
    all(section('Directives'), /^### (\w+)\n\n```\nSyntax: +\1\b[^`]*\nDefault: .+\nContext: .+\n```/gm)],
  ['variable', 'agent_class', all(source, /\{ ngx_string\("(agent_\w+)"\),(?![^}]*NGX_CONF_)/g),
    firstCells('Variables')],
  ['reason', 'key_unknown', all(read('src/core/reason.h'), /X\(\w+, "(\w+)"/g),
    [...firstCells('Reasons'), ...all(section('Reasons'), /^`(\w+)` is the reason/gm)]],
  ['refusal code', 'denied', all(source, /\.code = "(\w+)"/g), firstCells('Refusal codes')],
]) {
  test(`the reference has every ${kind} of the source, and no other`, () => {
    assert.ok(inSource.includes(known));
    assert.deepEqual(documented.sort(), [...new Set(inSource)].sort());
  });
}

const stubs = {
  json: addressList('192.0.2.0/24'),
  jwks: createSigner().jwks,
  secret: 'a'.repeat(64),
  txt: 'Contact: mailto:security@shop.example\nExpires: 2999-01-01T00:00:00Z\n',
};

/** What `nginx -t` says of an example, in the outermost block that takes it. */
async function load(example, http = '') {
  const text = example
    .replace(/^load_module .*|^\s*listen .*/gm, '')
    .replace(/^http \{\n([^]*)^\}/m, '$1')
    .replace(/\bserver \{/g, '$& include listen.conf;')
    .replace(/\/(etc|var\/\w+)\/nginx\//g, '');
  const files = { 'fastcgi.conf': '', 'proxy_params': '', 'fleet.secret': stubs.secret,
    'cdn-addresses.conf': 'set_real_ip_from 192.0.2.0/24;' };
  for (const name of all(example, /\/etc\/nginx\/([\w.-]+\.(?:json|jwks|secret|txt))\b/g)) {
    files[name] = stubs[name.split('.').at(-1)];
  }
  for (const name of all(example, /tokens=\/etc\/nginx\/([\w.-]+)/g)) files[name] = tokenLine('ops', 'a token');
  const catalog = `${text.includes('agents.conf') ? '' : 'include agent-guard/agents.conf;'} ${http}`;
  const guard = /^agent_guard /m.test(text) ? '' : 'agent_guard on;';

  const inHttp = await checkConfig({ files, http: `${catalog}\n${text}`, server: guard, serverName: 'other.example' });
  return /is not allowed here/.test(inHttp.message)
    ? checkConfig({ files, http: `${catalog} ${guard}`, server: text })
    : inHttp;
}

async function assertLoads(example, http) {
  const { status, message } = await load(example, http);
  assert.ok(status === 0 && !message.includes('[warn]'), `${example}\n${message}`);
}

const isConfiguration = (text) => /^\s*[a-z_]+ [^]*[;}]\s*$/.test(text.replace(/(^|\s)#.*/g, ''));

/** Those marked as nginx's, and those whose mark was forgotten. */
const examplesOfPage = (path) => [...read(path).matchAll(/^ *```(.*)\n([^]*?)^ *```/gm)]
  .filter(([, language, text]) => language === 'nginx' || (language === '' && isConfiguration(text)))
  .map(([, , text]) => text);

/** In a comment, an example is indented and follows an empty line. */
const examplesOfSnippet = (path) => all(read(path), /^#\n((?:(?:#\n)?# {5}.*\n)+)/gm)
  .map((text) => text.replace(/^#( {5})?/gm, '')).filter(isConfiguration);

const snippets = filesUnder('conf.d').filter((path) => path.endsWith('.conf') && path !== 'conf.d/redis.conf');

for (const snippet of snippets) {
  test(`the examples of ${snippet} load without a warning`, async () => {
    const examples = examplesOfSnippet(snippet);
    const zones = examples.filter((text) => text.startsWith('agent_limit_zone'));

    for (const example of examples.filter((text) => !zones.includes(text))) {
      const fleet = example.includes('idempotency') ? 'agent_redis redis://127.0.0.1:1; agent_secret fleet.secret;' : '';
      const limited = example.startsWith('agent_limit ');
      await assertLoads(limited ? examples[0] + example : example,
        `upstream app { server 127.0.0.1:1; } ${fleet} ${limited ? zones.join('') : ''}`);
    }
  });
}

test('some example includes each file of conf.d', () => {
  const examples = [...pages.flatMap(examplesOfPage), ...snippets.flatMap(examplesOfSnippet)].join('');
  const included = all(examples, /^\s*include +agent-guard\/(\S+);/gm).map((name) => `conf.d/${name}`);
  assert.deepEqual(snippets.filter((path) => !included.includes(path)), []);
});

const anchorsOf = (path) => all(read(path), /^#+ (.*)/gm)
  .map((title) => title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'));

for (const page of pages) {
  test(`the examples of ${page} load without a warning`, async () => {
    for (const example of examplesOfPage(page)) await assertLoads(example);
  });

  test(`the links of ${page} lead somewhere`, () => {
    const broken = all(read(page).replace(/^```[^]*?^```/gm, ''), /\]\((?!https?:)([^)\s]+)\)/g).filter((link) => {
      const [file, anchor] = link.split('#');
      const path = file ? join(dirname(page), file) : page;
      return !existsSync(join(root, path)) || (anchor && !anchorsOf(path).includes(anchor));
    });
    assert.deepEqual(broken, []);
  });
}

test("the fleet's page allows each command that a Redis script runs", () => {
  const used = new Set(all(source, /redis\.p?call\('(\w+)'/g).map((name) => name.toLowerCase()));
  const allowed = all(read('docs/fleet.md'), /\+([a-z]+)/g);
  assert.ok(used.has('getrange'));
  assert.deepEqual([...used].filter((name) => !allowed.includes(name)), []);
});
