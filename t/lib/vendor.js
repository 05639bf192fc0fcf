import http from 'node:http';
import https from 'node:https';
import { isIPv6 } from 'node:net';
import { TLSSocket } from 'node:tls';
import { certificateFor, testCa } from './certificates.js';
import { MockSite } from './mock-site.js';
import { listen, loopback } from './ports.js';

export const directoryPath = '/.well-known/http-message-signatures-directory';

/** An address list in the shape that most vendors publish. */
export const addressList = (...cidrs) => ({
  prefixes: cidrs.map((cidr) => ({ [isIPv6(cidr.split('/')[0]) ? 'ipv6Prefix' : 'ipv4Prefix']: cidr })),
});

function credentials(...hosts) {
  const pem = certificateFor(...hosts);
  return { key: pem, cert: pem };
}

const urlOf = ({ url, socket, headers }) =>
  (url.startsWith('/') ? `${socket.encrypted ? 'https' : 'http'}://${headers.host}${url}` : url);

/** A proxy that plays every host itself. Targets are whole URLs. */
export async function startVendor(scope) {
  const vendor = new MockSite(scope, { status: 404 });
  const handler = vendor.handler(urlOf);
  const tunnels = [];

  const proxy = http.createServer(handler).on('connect', ({ url: authority }, socket) => {
    tunnels.push(authority);
    socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
    const host = authority.replace(/^\[|\]?:\d+$/g, '');
    proxy.emit('connection', new TLSSocket(socket, { isServer: true, ...credentials(host) }));
  });
  const direct = https.createServer(credentials(loopback, 'localhost'), handler);

  const url = `http://${loopback}:${await listen(scope, proxy)}`;
  const tlsUrl = `https://${loopback}:${await listen(scope, direct)}`;
  const ca = testCa().path;

  return Object.assign(vendor, {
    url,
    tlsUrl,
    ca,
    tunnels,
    fetchParams: `proxy=${url} ca=${ca}`,

    /** Serves the keys of signers at the first one's directory, and gives its URL. */
    publish(...signers) {
      const { agent } = signers[0];
      const { origin, pathname } = new URL(agent);
      const directory = pathname === '/' ? origin + directoryPath : agent;
      vendor.serve(directory, {
        headers: { 'content-type': 'application/http-message-signatures-directory+json' },
        body: { keys: signers.map(({ jwk }) => jwk) },
      });
      return directory;
    },
  });
}
