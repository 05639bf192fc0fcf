// The forge preset before a real Git server, under a flood that poses as browsers.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, get } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { browsing, buyPass } from './lib/challenge.js';
import {
  createSigner, output, realip, startNginx, startOrigin, tempDir, thisFile, userAgents, writeFiles,
} from './lib/index.js';
import { counts, metricsLocation, scrape } from './lib/prometheus.js';

const floodSize = Number(process.env.AGENT_GUARD_FLOOD ?? 1000);
const sha = '0123456789abcdef0123456789abcdef01234567';

const costly = [
  '/ops/app/blame/branch/main/a.c', `/ops/app/commit/${sha}`, `/ops/app/src/commit/${sha}/a.c`, '/ops/app/compare/a...b',
  '/ops/app/-/commits/main', `/ops/app/-/blob/${sha}/a.c`, '/ops/app/-/blame/main/a.c?format=atom', '/app.git/log/',
  `/app.git/tree/a.c?id=${sha}`, '/ops/app/archive/main.tar.gz', '/search?q=a', '/index.php?title=A&oldid=7',
  '/ops/app/%62lame/main/a.c', '/api/../ops/app/blame/main/a.c', '/ops/app/search/branch/main', '/index.php?search=a',
  '/index.php?title=A&action=history', `/app.git/tree/a.c?h=${sha}`, `/app.git/blob/?id=${sha}`,

  // In the dress of an open page.
  `/app.git/commit/a.rss?id=${sha}`, '/app/log/a.atom', '/app.git/log/info/refs', `/app/commit/info/refs?id=${sha}`,
  '/app/log/-/commits/?format=atom', '/app/log/src/branch/main/', '/app/log/rss.xml', '/api/?url=app.git/log/',
  '/?r=app.git&p=log', '/app.git?p=log', '/api/?oldid=7', '/wiki/api.php?search=a', '/app/log/index.php?feed=atom',
];
const open = [
  '/', '/robots.txt', '/ops/app', '/ops/app/issues/1', '/ops/app/src/branch/main/a.c', '/ops/app/raw/branch/main/a.c',
  '/ops/app.rss', '/ops/app/-/commits/main?format=atom', '/app.git/atom/?h=main', '/~ops/app/log/rss.xml',
  '/api/v1/repos/ops/app/commits', '/ops/app/archive/v1.tar.gz', '/ops/log/releases.rss',
  '/index.php?title=A&action=history&feed=atom', '/w/api.php?action=opensearch&search=a', '/w/rest.php/v1/search/title?q=a',
  '/repo/search?q=a', '/app.git/plain/a.c?h=stable',

  // Current files, in directories that have the names of costly pages.
  '/ops/app/raw/branch/main/log/a.c', '/ops/app/src/branch/main/search/a.c', '/ops/app/-/raw/main/diff/a.c',
  '/app.git/plain/src/log/a.c', '/~ops/app/blob/main/stats/a.c',
];

const dir = tempDir('git');
const git = (...args) => output('git', ['-C', dir, '-c', 'user.name=ops', '-c', 'user.email=ops@shop.example', ...args]);
writeFiles(dir, { 'log/README': 'hello\n' });
await git('init', '-q', 'log');
await git('-C', 'log', 'add', '.');
await git('-C', 'log', 'commit', '-qm', 'Begin');

// Git's smart protocol, for a repository that has the name of a costly page.
const origin = await startOrigin(thisFile);
const uploadPack = (input, ...args) => execFileSync('git', ['upload-pack', '--stateless-rpc', ...args, join(dir, 'log')], { input });
const gitReply = (type, body) => ({ headers: { 'content-type': `application/x-git-upload-pack-${type}` }, body });

origin.serve('/ops/log/info/refs?service=git-upload-pack',
  gitReply('advertisement', `001e# service=git-upload-pack\n0000${uploadPack('', '--advertise-refs')}`));
origin.serve('/ops/log/git-upload-pack', ({ body }) => gitReply('result', uploadPack(body)));

const signer = createSigner();
const nginx = await startNginx(thisFile, {
  files: { 'keys.json': signer.jwks },
  http: `include agent-guard/agents.conf;
    agent_bot Googlebot operator=Google purpose=search cidr=203.0.113.0/24;
    agent_bot Reader operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
  server: `${realip} ${metricsLocation}
    agent_guard on;
    agent_challenge work=5000;
    include agent-guard/presets/forge.conf;
    location / { proxy_pass ${origin.url}; }`,
});

async function flood() {
  const agent = new Agent({ keepAlive: true });
  let next = 0;
  await Promise.all(Array.from({ length: 16 }, async () => {
    for (let n = next++; n < floodSize; n = next++) {
      const address = n % 2 ? `11.${n >> 16}.${n >> 8 & 255}.${n & 255}` : `2001:db8:${(n >> 16).toString(16)}:${(n & 65535).toString(16)}::1`;
      const { headers } = browsing({ 'x-forwarded-for': address, 'x-flood': '1' });
      const [response] = await once(get(nginx.url, { agent, headers, path: costly[n % costly.length] }), 'response');
      assert.equal(response.statusCode, 403, response.req.path);
      await once(response.resume(), 'end');
    }
  }));
  agent.destroy();
}

async function useTheSite() {
  await git('-c', 'http.proxy=', 'clone', '-q', `${nginx.url}/ops/log`, 'clone');
  assert.equal(readFileSync(join(dir, 'clone/README'), 'utf8'), 'hello\n');

  for (const path of open) {
    assert.equal((await nginx.request(path, { headers: { 'user-agent': 'Miniflux/2.2' } })).status, 200, path);
  }

  const googlebot = browsing({ 'user-agent': userAgents.googlebot, 'x-forwarded-for': '203.0.113.7' });
  const person = browsing({ cookie: await buyPass(nginx, costly[0]) });
  for (const path of costly) {
    for (const request of [{ ...googlebot, path }, signer.sign(path), { ...person, path }]) {
      assert.equal((await nginx.request(request)).status, 200, path);
    }
  }
}

test(`none of ${floodSize} scrapers reaches a costly page, while Git, feeds, proven bots and people do`, async () => {
  await Promise.all([flood(), useTheSite()]);
  assert.equal(origin.requests.filter(({ headers }) => headers['x-flood']).length, 0);
  assert.deepEqual(counts(await scrape(nginx), 'challenges_total'), { 'page on': floodSize + 1 });
});

test("Git's user agent opens no costly page but an archive", async () => {
  for (const path of costly.filter((each) => !each.includes('/archive/'))) {
    assert.equal((await nginx.request(path, { headers: { 'user-agent': 'git/2.39.5' } })).json.code, 'challenge_required', path);
  }
});

test('an open page can ask for an archive to be made', async () => {
  assert.equal((await nginx.request('/ops/app/archive/main.zip', browsing({}, { method: 'POST' }))).status, 200);
});
