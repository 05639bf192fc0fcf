// The recipes for fail2ban and logrotate, with those programs and a real log.

import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  agentGuard, createSigner, output, realip, root, startNginx, startOrigin, tempDir, thisFile, userAgents, visitor,
  writeFiles,
} from './lib/index.js';
import { logName, recordsOf, untilOpened, untilSealed } from './lib/sealed-log.js';

const origin = await startOrigin(thisFile);
const signer = createSigner();
const pass = `proxy_pass ${origin.url};`;

const site = {
  files: { 'keys.json': signer.jwks },
  http: `
    agent_bot Crawler operator=Finder purpose=search cidr=203.0.113.0/24;
    agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
  server: `
    agent_guard on;
    agent_account $http_x_note;
    agent_log ${logName} field=note:$http_x_note;
    ${realip}
    location /       { agent_rule deny class=spoofed; ${pass} }
    location /hidden { agent_rule hide class=spoofed; ${pass} }
    location /closed { agent_rule deny class=any; ${pass} }
    location /open   { ${pass} }
    location /dry    { agent_guard dry_run; agent_rule deny class=spoofed; ${pass} }`,
};

const tool = (program, args, env) => output(program, args, { env: { ...env, PATH: `${process.env.PATH}:/usr/sbin` } })
  .catch((error) => assert.fail(
    error.code === 'ENOENT' ? `needs Debian's package "${program.split('-')[0]}"` : error));

const recipe = join(root, 'monitoring/fail2ban');

test('fail2ban finds refused impostors, and nobody whom a client names', async (t) => {
  const nginx = await startNginx(t, site);

  // Whole and partial records that accuse another address, wherever a client can write.
  await nginx.request(visitor('Crawler', '198.51.100.1'));
  await untilSealed(nginx, 1);
  const forged = JSON.stringify(recordsOf(nginx)[0]).replace('198.51.100.1', '192.0.2.66').replaceAll('Crawler', 'X');
  const forgeries = [
    forged,
    `"},${forged.slice(forged.indexOf('"client"'))}`,
    `\\"},${forged.slice(forged.indexOf('"agent_guard"'))}`,
  ];
  const framing = (userAgent, address, path) => forgeries.map((text) => ({
    path: `${path}/%0a${encodeURIComponent(text)}?${text}`,
    headers: {
      ...visitor(`${userAgent} ${text}`, address).headers, 'x-note': text, 'referer': `https://a.example/${text}`,
    },
  }));

  const requests = [
    { ...visitor('Crawler', '2001:db8::2'), path: '/hidden', body: 'x' },
    ...framing('Crawler', '198.51.100.3', ''),

    ...framing(userAgents.browser, '198.51.100.4', '/closed'),
    ...framing('Crawler', '198.51.100.5', '/open'),
    ...framing('Crawler', '198.51.100.6', '/dry'),
    { ...visitor('Crawler', '203.0.113.7'), path: '/closed' },
    { ...visitor('Crawler', '192.0.2.66, 198.51.100.8'), path: '/closed' },
    signer.sign(visitor('Shopper', '198.51.100.9'), { params: { created: 1, expires: 2 } }),
  ];
  for (const request of requests) assert.notEqual((await nginx.request(request)).status, 400);
  await untilSealed(nginx, 1 + requests.length);

  const found = await tool('fail2ban-regex',
    ['--out', '<ip> <time>', nginx.path(logName), join(recipe, 'filter.d/agent-guard.conf')], { TZ: 'JST-9' });
  const rows = found.trim().split('\n').map((row) => row.split(' '));

  assert.deepEqual(rows.map(([address]) => address).sort(),
    ['198.51.100.1', ...forgeries.map(() => '198.51.100.3'), '2001:db8::2']);
  assert.equal(Math.floor(rows[0][1]), Math.floor(Date.parse(JSON.parse(forged)['@timestamp']) / 1000));
});

test("fail2ban loads the jail beside Debian's configuration", async () => {
  const dir = tempDir();
  await tool('fail2ban-client', ['--version']);
  cpSync('/etc/fail2ban', dir, { recursive: true, filter: (path) => !/jail\.(d|local)$/.test(path) });
  cpSync(recipe, dir, { recursive: true });
  writeFiles(dir, { [logName]: '', 'jail.d/log.local': `[agent-guard]\nlogpath = ${join(dir, logName)}\n` });

  assert.match(await tool('fail2ban-client', ['-c', dir, '-d']), /'agent-guard', 'addfailregex'[^]*'start', 'agent-guard'/);
});

test('a log verifies after logrotate has rotated and compressed it under load', async (t) => {
  const nginx = await startNginx(t, site);
  const { uid, gid } = userInfo();
  nginx.write({
    'logrotate.conf': readFileSync(join(root, 'conf.d/logrotate.example'), 'utf8')
      .replace(/\/(var\/log\/nginx|run)\//g, `${nginx.prefix}/`).replace('www-data adm', `${uid} ${gid}`),
  });

  let sent = 0;
  let rotating = true;
  const load = (async () => {
    for (; rotating; sent++) await nginx.request('/open', { body: 'x' });
  })();

  try {
    for (let day = 0; day < 3; day++) {
      await untilOpened(nginx);
      await tool('logrotate', ['--force', '--state', nginx.path('logrotate.state'), nginx.path('logrotate.conf')]);
    }
    await untilOpened(nginx);
  } finally {
    rotating = false;
    await load;
  }
  await nginx.stop();

  const files = readdirSync(nginx.prefix).filter((name) => name.startsWith(logName)).sort();
  assert.deepEqual(files, ['', '.1', '.2.gz', '.3.gz'].map((suffix) => logName + suffix));
  assert.equal(statSync(nginx.path(logName)).mode & 0o777, 0o640);

  const { status, stdout } = await agentGuard(
    ['log', 'verify', '--json', '--pub', 'state/log.pub', ...files], { cwd: nginx.prefix });
  assert.deepEqual([status, JSON.parse(stdout).records], [0, 2 * sent], stdout);
});
