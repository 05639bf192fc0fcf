import { createServer } from 'node:http';
import { MockSite } from './mock-site.js';
import { listen, loopback } from './ports.js';

const echo = ({ method, target, headers, body }) =>
  ({ body: { method, target, headers, body: body.toString() } });

/** An application for proxy_pass. Targets are as received: path and query. */
export async function startOrigin(scope, fallback = echo) {
  const origin = new MockSite(scope, fallback);
  const server = createServer({ maxHeaderSize: 1 << 20 }, origin.handler(({ url }) => url));
  const address = `${loopback}:${await listen(scope, server)}`;
  return Object.assign(origin, { address, url: `http://${address}` });
}
