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
const pages = ['README.md', ...filesUnder('docs').filter((path) => path.endsWith('.md'))];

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
async function load(example) {
  const text = example
    .replace(/^load_module .*|^\s*listen .*/gm, '')
    .replace(/^http \{\n([^]*)^\}/m, '$1')
    .replace(/\bserver \{/g, '$& include listen.conf;')
    .replace(/\/(etc|var\/\w+)\/nginx\//g, '');
  const files = Object.fromEntries(all(example, /\/etc\/nginx\/([\w.-]+\.(?:json|jwks|secret|txt))\b/g)
    .map((name) => [name, stubs[name.split('.').at(-1)]]));
  for (const name of all(example, /tokens=\/etc\/nginx\/([\w.-]+)/g)) files[name] = tokenLine('ops', 'a token');
  const catalog = text.includes('agents.conf') ? '' : 'include agent-guard/agents.conf;';
  const guard = /^agent_guard /m.test(text) ? '' : 'agent_guard on;';

  const inHttp = await checkConfig({ files, http: `${catalog}\n${text}`, server: guard, serverName: 'other.example' });
  return /is not allowed here/.test(inHttp.message)
    ? checkConfig({ files, http: `${catalog} ${guard}`, server: text })
    : inHttp;
}

const anchorsOf = (path) => all(read(path), /^#+ (.*)/gm)
  .map((title) => title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'));

for (const page of pages) {
  test(`the examples of ${page} load without a warning`, async () => {
    for (const example of all(read(page), /^```nginx\n([^]*?)^```/gm).filter((text) => !text.includes('...'))) {
      const { status, message } = await load(example);
      assert.ok(status === 0 && !message.includes('[warn]'), `${example}\n${message}`);
    }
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
