// A client that passes only because its path is always open loses its query.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startStage } from './lib/cast.js';
import { startOrigin, thisFile } from './lib/index.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url}`;
const server = (name, directives) => `server { include listen.conf; server_name ${name}; ${directives} }`;

const nginx = await startStage(thisFile, {
  http: `
    agent_guard on;
    agent_rule deny purpose=training;
    ${server('dry', `agent_guard dry_run; location / { ${pass}; }`)}
    ${server('variable', `set $early $request_uri; location / { ${pass}$request_uri; }`)}
    ${server('try-files', `location / { try_files /none /app?own=1&$args; } location /app { ${pass}; }`)}
    ${server('rewrite', `rewrite ^ /robots.txt?own=1; location / { ${pass}; }`)}
    ${server('replace', `rewrite ^ /robots.txt?own=1?; location / { ${pass}; }`)}`,
  server: `location / { ${pass}; }`,
});

for (const [who, host, path, target] of [
  ['gptbot', 'shop.example', '/robots.txt?p=1', '/robots.txt'],
  ['gptbot', 'shop.example', '/.well-known/acme-challenge/a?p=1&q', '/.well-known/acme-challenge/a'],
  ['gptbot', 'variable', '/robots.txt?p=1', '/robots.txt'],
  ['gptbot', 'try-files', '/robots.txt?p=1', '/app?own=1&'],
  ['gptbot', 'rewrite', '/robots.txt?p=1&q=2', '/robots.txt?own=1'],
  ['gptbot', 'replace', '/robots.txt?1', '/robots.txt?own=1'],
  ['gptbot', 'dry', '/robots.txt?p=1', '/robots.txt?p=1'],
  ['googlebot', 'shop.example', '/robots.txt?p=1', '/robots.txt?p=1'],
]) {
  test(`${host}: ${path} from ${who} arrives as ${target}`, async () => {
    assert.equal((await nginx.ask(who, path, { host })).json.target, target);
  });
}
