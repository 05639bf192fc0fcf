// Clients over IPv6, IPv4-mapped addresses, Unix sockets and the PROXY protocol.

import assert from 'node:assert/strict';
import { connect } from 'node:net';
import { networkInterfaces } from 'node:os';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import {
  addressList, identify, identifying, reservePort, showIdentity, startDns, startNginx, tempDir, thisFile,
  userAgents,
} from './lib/index.js';

const hasIpv6 = Object.values(networkInterfaces()).flat().some(({ address }) => address === '::1');
const needsIpv6 = { skip: !hasIpv6 && 'needs IPv6 on loopback' };

const sockets = tempDir();
const ipv6 = { host: '::1', port: await reservePort() };
const mapped = { host: '127.0.0.1', port: await reservePort() };
const proxy = { host: '127.0.0.1', port: await reservePort() };
const untrustedProxy = { host: '127.0.0.1', port: await reservePort() };
const unix = { path: `${sockets}/plain` };
const trustedUnix = { path: `${sockets}/trusted` };

const server = (directives) => `server { ${directives} agent_guard on; ${showIdentity} location / { return 204; } }`;

const dns = await startDns(thisFile);
const nginx = await startNginx(thisFile, {
  files: { 'list.json': addressList('203.0.113.0/24', '2001:db8:1::/48') },
  http: `
    resolver ${dns.address};
    agent_bot Crawler operator=Finder purpose=search ranges=list.json rdns=finder.example;
    agent_bot Local operator=Shop purpose=monitor cidr=127.0.0.1 cidr=::1;
    ${hasIpv6 ? server(`listen [::1]:${ipv6.port}; listen [::ffff:127.0.0.1]:${mapped.port} ipv6only=off;`) : ''}
    ${server(`listen unix:${unix.path}; listen 127.0.0.1:${untrustedProxy.port} proxy_protocol;`)}
    ${server(`listen unix:${trustedUnix.path}; set_real_ip_from unix:; real_ip_header X-Forwarded-For;`)}
    ${server(`listen 127.0.0.1:${proxy.port} proxy_protocol;
              set_real_ip_from 127.0.0.1; real_ip_header proxy_protocol;`)}`,
  server: identifying,
});

async function identifyAt(listener, userAgent, { preamble = '', header = '' } = {}) {
  const socket = connect(listener);
  socket.write(`${preamble}GET / HTTP/1.0\r\nUser-Agent: ${userAgent}\r\n${header}\r\n`);
  const response = await text(socket);
  assert.match(response, /^HTTP\/1\.1 204 /);
  return response.match(/(?<=x-agent-(class|reason): )\w+/g).join(' ');
}

for (const [address, finding] of [
  ['2001:db8:1::', 'verified address_listed'],
  ['2001:db8:1:ffff:ffff:ffff:ffff:ffff', 'verified address_listed'],
  ['2001:db8:2::', 'spoofed address_not_listed'],
  ['::ffff:203.0.113.7', 'verified address_listed'],
  ['::ffff:198.51.100.7', 'spoofed address_not_listed'],
  ['2001:db8:2::203.0.113.7', 'spoofed address_not_listed'],
]) {
  test(`a bot from ${address} is ${finding}`, async () => {
    assert.equal(await identify(nginx, 'Crawler', address), finding);
  });
}

for (const [name, listener] of Object.entries({ 'IPv6': ipv6, 'IPv4-mapped': mapped })) {
  test(`an ${name} connection is known by its address`, needsIpv6, async () => {
    assert.equal(await identifyAt(listener, 'Local'), 'verified address_listed');
    assert.equal(await identifyAt(listener, 'Crawler'), 'anonymous address_private');
    assert.equal(await identifyAt(listener, userAgents.browser), 'browser no_sign_of_automation');
  });
}

const forwardedFor = (address) => ({ header: `X-Forwarded-For: ${address}\r\n` });

test('a Unix socket neither proves nor disproves', async () => {
  assert.equal(await identifyAt(unix, 'Local'), 'anonymous address_private');
  assert.equal(await identifyAt(unix, 'Crawler'), 'anonymous address_private');
  assert.equal(await identifyAt(unix, 'Crawler', forwardedFor('203.0.113.7')), 'anonymous realip_missing');
  assert.equal(await identifyAt(unix, userAgents.browser), 'browser no_sign_of_automation');
});

test('realip gives an address to a client on a Unix socket', async () => {
  assert.equal(await identifyAt(trustedUnix, 'Crawler', forwardedFor('203.0.113.7')), 'verified address_listed');
  assert.equal(await identifyAt(trustedUnix, 'Crawler', forwardedFor('198.51.100.7')), 'spoofed address_not_listed');
});

for (const [line, listener, finding] of [
  ['TCP4 203.0.113.7 127.0.0.1 1024 80', proxy, 'verified address_listed'],
  ['TCP4 198.51.100.7 127.0.0.1 1024 80', proxy, 'spoofed address_not_listed'],
  ['TCP6 2001:db8:1::7 ::1 1024 80', proxy, 'verified address_listed'],
  ['UNKNOWN', proxy, 'anonymous address_private'],
  ['TCP4 203.0.113.7 127.0.0.1 1024 80', untrustedProxy, 'anonymous realip_missing'],
]) {
  test(`PROXY ${line}, ${listener === proxy ? 'with' : 'without'} realip, is ${finding}`, async () => {
    assert.equal(await identifyAt(listener, 'Crawler', { preamble: `PROXY ${line}\r\n` }), finding);
  });
}
