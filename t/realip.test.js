// The client's address is the one that nginx's realip gives, wherever that is configured.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  findingOf, identify, realip, showIdentity, startNginx, startOrigin, thisFile, userAgents, visitor,
} from './lib/index.js';

const inside = '203.0.113.7';
const outside = '198.51.100.7';
const bots = `
  agent_bot Crawler operator=Finder purpose=search cidr=203.0.113.0/24;
  agent_bot Local operator=Shop purpose=monitor cidr=127.0.0.0/8;`;

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;

/** Ways from a first location, which has the directives, to the application. */
const routes = (directives) => `
  location /direct { ${directives} ${pass} }
  location /try-files { ${directives} try_files /none /app; }
  location /named { ${directives} try_files /none @app; }
  location /error-page { ${directives} log_not_found off; error_page 404 = /app; }
  location /rewrite { ${directives} rewrite ^ /app last; }`;
const application = (directives = '') => `
  location /app { ${directives} ${pass} }
  location @app { ${directives} ${pass} }`;
const server = (name, directives) => `server { include listen.conf; server_name ${name}; ${directives} }`;

const nginx = await startNginx(thisFile, {
  listen: ['h2c'],
  http: `
    ${bots}
    ${showIdentity}
    proxy_set_header X-Remote-Addr $remote_addr;
    proxy_set_header X-Peer $realip_remote_addr;
    ${server('server', `agent_guard on; ${realip} ${routes('')} ${application()}`)}
    ${server('first', `agent_guard on; ${routes(realip)} ${application()}`)}
    ${server('last', `agent_guard on; ${routes('')} ${application(realip)}`)}
    ${server('late-guard', `${realip} ${routes('')} ${application('agent_guard on;')}`)}
    ${server('first-late-guard', `${routes(realip)} ${application('agent_guard on;')}`)}
    ${server('recursive', `agent_guard on; ${realip} set_real_ip_from 192.0.2.1; real_ip_recursive on; ${routes('')}`)}
    ${server('rules', `
      agent_guard on;
      agent_rule deny class=!verified;
      set $early $agent_class;
      location /resolved { ${realip} ${pass} }
      location /return { ${realip} return 200 "$early $agent_class $remote_addr"; }`)}`,
  server: `agent_guard on; location / { ${pass} }`,
});

const redirects = ['/try-files', '/named', '/error-page'];

for (const [where, host, paths] of [
  ['in the server', 'server', ['/direct', '/rewrite', ...redirects]],
  ['in the first location', 'first', ['/direct', ...redirects]],
  ['in the last location', 'last', ['/rewrite', ...redirects]],
  ['in the server, with a guard in the last location only', 'late-guard', ['/rewrite', ...redirects]],
  ['in the first location, with a guard in the last', 'first-late-guard', redirects],
]) {
  test(`realip ${where}`, async () => {
    for (const path of paths) {
      for (const via of ['http', 'h2c']) {
        for (const [address, finding] of [[inside, 'verified address_listed'], [outside, 'spoofed address_not_listed']]) {
          const response = await nginx.request(visitor('Crawler', address), { host, path, via });
          const { 'x-remote-addr': remote, 'x-peer': peer } = response.json.headers;
          assert.deepEqual([path, findingOf(response), remote, peer], [path, finding, address, '127.0.0.1']);
        }
      }
    }
  });
}

test('a location that is left by "rewrite" before its realip acts lends no address', async () => {
  const response = await nginx.request(visitor('Crawler', inside), { host: 'first', path: '/rewrite' });
  assert.equal(findingOf(response), 'anonymous realip_missing');
  assert.equal(response.json.headers['x-remote-addr'], '127.0.0.1');
});

test("rules see the address that the location's realip will give", async () => {
  const status = async (address) =>
    (await nginx.request(visitor('Crawler', address), { host: 'rules', path: '/resolved' })).status;
  assert.deepEqual([await status(inside), await status(outside)], [200, 403]);
});

test('$remote_addr changes no sooner than without the module', async () => {
  const { text } = await nginx.request(visitor('Crawler', inside), { host: 'rules', path: '/return' });
  assert.equal(text, 'anonymous verified 127.0.0.1');
});

test('an address does not outlast its request on a kept connection', async () => {
  const head = 'GET /direct HTTP/1.1\r\nHost: first\r\nUser-Agent: Crawler\r\n';
  const { text } = await nginx.raw(`${head}X-Forwarded-For: ${inside}\r\n\r\n${head}Connection: close\r\n\r\n`);
  assert.deepEqual(text.match(/(?<=x-agent-reason: )\w+/g), ['address_listed', 'address_private']);
});

for (const [host, chain, finding] of [
  ['server', `${inside}, ${outside}`, 'anonymous realip_missing'],
  ['server', `${outside}, ${inside}`, 'verified address_listed'],
  ['server', `${inside}, 10.0.0.1`, 'anonymous realip_missing'],
  ['server', '10.0.0.1', 'anonymous address_private'],
  ['server', `unknown, ${outside}`, 'anonymous realip_missing'],
  ['server', `${outside}:4711`, 'spoofed address_not_listed'],
  ['server', '[2001:db8::7]:4711', 'spoofed address_not_listed'],
  ['recursive', `${outside}, 192.0.2.1`, 'spoofed address_not_listed'],
  ['server', 'unknown', 'anonymous realip_missing'],
  ['recursive', `${inside}, 192.0.2.1`, 'verified address_listed'],
]) {
  test(`X-Forwarded-For: ${chain} is ${finding}`, async () => {
    assert.equal(findingOf(await nginx.request(visitor('Crawler', chain), { host, path: '/direct' })), finding);
  });
}

for (const [forwarded, finding] of [
  [`for=${inside}, for=${outside}`, 'anonymous realip_missing'],
  ['for="[2001:db8::7]:80"', 'anonymous realip_missing'],
  [`proto=https; For="${outside}:80", for=10.0.0.1`, 'spoofed address_not_listed'],
  ['proto=https', 'spoofed address_not_listed'],
]) {
  test(`beside a resolved address, Forwarded: ${forwarded} is ${finding}`, async () => {
    const headers = { ...visitor('Crawler', outside).headers, forwarded };
    assert.equal(findingOf(await nginx.request({ host: 'server', path: '/direct', headers })), finding);
  });
}

test('a private address that realip has resolved proves, whatever came before it', async () => {
  const response = await nginx.request(visitor('Local', `${outside}, 127.0.0.9`), { host: 'server', path: '/direct' });
  assert.equal(findingOf(response), 'verified address_listed');
});

test('a second proxy that realip does not trust is logged', async (t) => {
  const single = await startNginx(t, { http: bots, server: `agent_guard on; ${realip} location / { ${pass} }` });
  await single.request(visitor('Crawler', `${inside}, ${outside}`));
  await single.log.waitFor(/"x-forwarded-for".*"set_real_ip_from".*client: 198\.51\.100\.7/);
});

test('a peer that realip does not trust cannot name an address', async () => {
  const response = await nginx.request(visitor('Crawler', inside), { host: 'server', path: '/direct', from: '127.0.0.2' });
  assert.equal(findingOf(response), 'anonymous realip_missing');
});

test('no forwarding header is believed without realip', async () => {
  for (const [name, value] of Object.entries({
    'X-Forwarded-For': inside,
    'Forwarded': `for=${inside}`,
    'X-Real-IP': inside,
    'CF-Connecting-IP': inside,
    'True-Client-IP': inside,
  })) {
    const response = await nginx.request({ headers: { 'user-agent': 'Crawler', [name]: value } });
    assert.equal(findingOf(response), 'anonymous realip_missing', name);
  }
});

test("a proxy within a bot's addresses does not lend them to its clients", async () => {
  assert.equal(await identify(nginx, 'Local'), 'verified address_listed');
  assert.equal(await identify(nginx, 'Local', outside), 'anonymous realip_missing');
});

test('a missing realip is logged with its cure, and not for every request', async (t) => {
  const single = await startNginx(t, { workers: 1, http: bots, server: `agent_guard on; location / { ${pass} }` });
  const complaints = () => single.log.lines(/realip/);

  await single.request(visitor('Crawler'));
  assert.deepEqual(complaints(), []);

  await single.request(visitor(userAgents.browser, inside));
  assert.equal(complaints().length, 1);
  for (let i = 0; i < 5; i++) await single.request(visitor('Crawler', inside));
  assert.equal(complaints().length, 1);
  assert.match(complaints()[0], /\[error\].*"x-forwarded-for".*"set_real_ip_from".*client: 127\.0\.0\.1/);
});

test("a location's realip is not reported as missing", async (t) => {
  const single = await startNginx(t, { http: bots, server: `agent_guard on; location / { ${realip} ${pass} }` });
  await single.request(visitor('Crawler', inside));
  assert.deepEqual(single.log.lines(/realip/), []);
});
