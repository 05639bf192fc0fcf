// What clients do.

import { randomUUID } from 'node:crypto';
import http2 from 'node:http2';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { challengeOf, cookieOf, ownPaths, solve } from '../lib/challenge.js';
import { requestHead, siteName, userAgents, withHeaders } from '../lib/index.js';
import { signers, strangers } from './site.js';

const protocols = [...Array(25).fill('http'), 'h2c', 'h2c', 'h2c', 'https', 'h2'];
const fates = ['stall', 'cut', 'lost', 'shed', 'large', 'slow', 'slow', 'slow'];

/** Such as "200", "201 replayed", "403 denied" or "broken". */
export function answerOf(response) {
  if (!response) return 'broken';
  if (response.headers['content-type'] === 'application/problem+json') return `${response.status} ${response.json.code}`;
  return `${response.status}${response.headers['idempotent-replayed'] ? ' replayed' : ''}`;
}

/** The workers' caches of signatures would take the whole run to fill, which looks just like a leak. */
export async function fillCaches(nginx) {
  const headers = { 'user-agent': userAgents.curl };
  const head = (connection) => requestHead(withHeaders(signers.pinned.sign({ path: '/nothing', headers }), { connection }));
  for (let i = 0; i < 80; i++) await nginx.raw(Array.from({ length: 200 }, () => head()).join('') + head('close'));
}

/** By name: [its weight, the answers that a run must see, the visit]. A visit gives its answer. */
export function visitsTo({ machines, steady, shop }, random, note) {
  const anyOf = (list) => list[random(list.length)];

  const from = (userAgent, { headers, ...description } = {}) => ({
    via: anyOf(protocols),
    path: `/products/${random(1000)}?voucher=${random(1e6)}`,
    ...description,
    headers: { 'user-agent': userAgent, 'x-forwarded-for': `198.18.${random(256)}.${random(256)}`, ...headers },
  });
  const tool = (description) => from(userAgents.curl, description);
  const unwanted = (what, headers) => ({ headers: { 'x-unwanted': what, ...headers } });
  const at = (address) => ({ headers: { 'x-forwarded-for': address } });

  async function send(request, machine = anyOf(machines)) {
    const response = await machine.request(request).catch(() => {});
    note(response);
    return response;
  }

  const ask = async (...args) => answerOf(await send(...args));

  async function classOf(request) {
    return (await send(request))?.headers['x-class'] ?? 'broken';
  }

  /** Tries again, on any machine, for about ten seconds. */
  async function insist(request, isFinal, check) {
    for (let pause = 100; ; pause *= 2) {
      const response = await send(request);
      check?.(response);
      if (isFinal.test(answerOf(response)) || pause > 6000) return answerOf(response);
      await sleep(pause);
    }
  }

  function newOrder() {
    const key = randomUUID();
    shop.orders.set(key, { fate: fates[random(60)], runs: 0 });
    const headers = { 'idempotency-key': key, 'x-account': `customer-${random(500)}`, 'content-type': 'application/json' };
    const request = tool({ path: '/orders', method: anyOf(['POST', 'PUT']), headers, body: JSON.stringify({ key }) });
    return random(3) ? request : signers.pinned.sign(request, { digest: 'sha-256' });
  }

  /** The admin reads its decision from the shop's books. */
  function newRefund() {
    const path = `/refunds/${randomUUID()}`;
    shop.refunds.set(path, { decision: ['approve', 'approve', 'deny'][random(4)], grants: new Set(), runs: 0 });
    const headers = { 'x-account': `customer-${random(500)}`, 'idempotency-key': random(2) ? randomUUID() : undefined };
    return tool({ path, method: 'POST', headers, body: 'all of it' });
  }

  const strangerRead = () => signers.stranger.sign(tool(), { agent: anyOf(strangers) });
  const crawl = () => from('Crawler/1.0', at(`203.0.113.${random(256)}`));
  const rented = () => from('Rented/1.0', {
    ...unwanted('a sandboxed request', { 'cookie': `sid=${random(5000)}`, 'idempotency-key': randomUUID() }),
    body: random(2) ? 'a basket' : undefined,
  });

  async function order() {
    const request = newOrder();
    const key = request.headers['idempotency-key'];
    const check = (response) => {
      if (response?.status < 300 && response.text.trim() !== key) shop.breaches.push(`${key} got another's answer`);
    };
    if (random(10) === 0) await send({ ...request, signal: AbortSignal.timeout(random(20)) });
    const copies = Array.from({ length: anyOf([1, 1, 2]) }, () => insist(request, /^20/, check));
    return (await Promise.all(copies)).at(-1);
  }

  async function refund() {
    const request = newRefund();
    const copies = Array.from({ length: anyOf([1, 1, 2]) }, () => insist(request, /^200|denied/));
    return (await Promise.all(copies)).at(-1);
  }

  async function challenged() {
    const page = await send(from(userAgents.browser, { path: '/search', ...unwanted('a search with no pass', { accept: 'text/html' }) }));
    if (page?.status !== 403 || !page.text.includes('data-ticket')) return answerOf(page);
    const headers = { 'agent-solution': solve(challengeOf(page)) };
    const solved = await send(from(userAgents.browser, { method: 'POST', path: `${ownPaths}/solve`, headers }));
    const cookie = solved && cookieOf(solved);
    return cookie ? ask(from(userAgents.browser, { path: '/search', headers: { cookie } })) : answerOf(solved);
  }

  /** Streams that wait for every kind of thing are reset, some with half a body; or the connection just goes. */
  async function resets() {
    const socket = await anyOf(machines).connect({ via: 'h2c' });
    const session = http2.connect(`http://${siteName}`, { createConnection: () => socket }).on('error', () => {});
    const makers = [newOrder, newOrder, newRefund, strangerRead, crawl, rented, tool, () => tool({ path: '/large' })];
    const streams = makers.map((make) => {
      const { path, body, method = body ? 'POST' : 'GET', headers } = make();
      const stream = session.request({ ':method': method, ':path': path, ...headers }).on('error', () => {});
      if (body) stream[random(4) ? 'end' : 'write'](body);
      note();
      return stream;
    });
    const resetting = Promise.all(streams.map(async (stream) => {
      await sleep(anyOf([0, 1, 5, 50, 500]));
      stream.destroy(new Error('reset'));
    }));
    await (random(4) ? resetting : sleep(random(50)));
    socket.destroy();
    return 'reset';
  }

  /** Sends an order a little at a time, and may give up; or is slow to read a large page. */
  async function slowClient() {
    const { body = '', ...request } = random(3) ? newOrder() : tool({ path: '/large', method: 'GET' });
    const headers = { ...request.headers, 'content-length': body.length, 'connection': 'close' };
    const bytes = requestHead({ ...request, host: siteName, headers }) + body;
    const socket = (await anyOf(machines).connect()).on('error', () => {});
    note();
    try {
      for (const [start, end] of [[0, 20], [20, -30], [-30, -10], [-10]]) {
        socket.write(bytes.slice(start, end));
        await sleep(800);
        if (random(10) === 0) return 'gave up';
      }
      return (await text(socket)).slice(9, 12) || 'broken';
    } finally {
      socket.destroy();
    }
  }

  const browse = (machine) => ask(from(userAgents.browser, { headers: { cookie: `sid=${randomUUID()}` } }), machine);
  const forged = () => withHeaders(signers.pinned.sign(tool(unwanted('a forgery'))), { signature: signers.pinned.sign().headers.signature });

  return {
    'browser, steady machine': [20, ['200'], () => browse(steady)],
    'browser, restless machine': [20, ['200'], () => browse(machines[1])],
    'greedy tool': [18, ['200', '429 rate_limited'], () => ask(tool({ headers: { cookie: 'sid=greedy' } }))],
    'blocked tool': [1, ['403 blocked'], () => ask(tool(at('198.51.100.2')))],
    'training bot': [2, ['200'], () => ask(from(userAgents.gptbot, unwanted('a masked request')))],
    'crawler, by DNS': [3, ['verified', 'spoofed'], () => classOf(crawl())],
    'crawler, by list': [2, ['verified'], () => classOf(from('Listed/1.0', at(`192.0.2.${random(256)}`)))],
    'signed read': [5, ['signed'], () => classOf(signers.listed.sign(tool()))],
    'signed write': [3, ['200'], () => ask(signers.pinned.sign(tool({ body: randomUUID(), headers: { cookie: `sid=${random(500)}` } }), { digest: 'sha-256' }))],
    'unlisted signer': [2, ['unlisted'], () => classOf(strangerRead())],
    'forged signature': [2, ['403 denied'], () => ask(forged())],
    'dry run': [2, ['200'], () => ask(tool({ path: '/trial', body: 'a try', headers: { 'idempotency-key': randomUUID() } }))],
    'sandboxed': [4, ['200'], () => ask(rented())],
    'challenged': [2, ['200'], challenged],
    'order': [10, ['201', '201 replayed'], order],
    'refund': [2, ['200', '403 approval_denied'], refund],
    'HTTP/2 resets': [1, ['reset'], resets],
    'slow client': [1, ['200', '201'], slowClient],
  };
}
