// Forward-confirmed reverse DNS.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  identify, identifying, reverseName, startDns, startNginx, thisFile, until, userAgents, visitor,
} from './lib/index.js';

const confirmed = 'verified rdns_confirmed';
const mismatch = 'spoofed rdns_mismatch';
const failed = 'anonymous rdns_failed';

const dns = await startDns(thisFile);

const configuration = (resolver = `resolver ${dns.address};`) => ({
  http: `
    ${resolver}
    agent_bot Crawler operator=Finder purpose=search rdns=crawl.finder.example rdns=.Second.Example.;
    agent_bot Other operator=Rival purpose=search rdns=rival.example;
    agent_bot Listed operator=Finder purpose=search cidr=192.0.2.0/24 rdns=crawl.finder.example;`,
  server: identifying,
});

const nginx = await startNginx(thisFile, { ...configuration(), listen: ['h2c'], logLevel: 'info' });

// Answers are cached, so each test has addresses of its own.
let used = 0;
const newAddress = () => `203.0.113.${++used}`;

function newCrawler() {
  const address = newAddress();
  const name = `host-${used}.crawl.finder.example`;
  dns.confirm(address, name);
  return { address, name, reverse: reverseName(address) };
}

for (const [name, finding] of [
  ['a.crawl.finder.example', confirmed],
  ['a.b.crawl.finder.example', confirmed],
  ['crawl.finder.example', confirmed],
  ['C.Crawl.FINDER.example', confirmed],
  ['a.second.example', confirmed],
  ['notcrawl.finder.example', mismatch],
  ['a-crawl.finder.example', mismatch],
  ['crawl.finder.example.elsewhere.example', mismatch],
  ['a.crawl.finder.examples', mismatch],
  ['finder.example', mismatch],
]) {
  test(`an address that is ${name} both ways is ${finding}`, async () => {
    const address = newAddress();
    dns.confirm(address, name);
    assert.equal(await identify(nginx, 'Crawler', address), finding);
    assert.equal(dns.count(name) > 0, finding === confirmed, 'only a name under a suffix is looked up');
  });
}

for (const [what, change, finding] of [
  ['the address has no name', ({ reverse }) => dns.set(reverse, 'NXDOMAIN'), mismatch],
  ['the name does not exist', ({ name }) => dns.set(name, 'NXDOMAIN'), mismatch],
  ['the name has no address', ({ name }) => dns.set(name, {}), mismatch],
  ['the name has another address', ({ name }) => dns.set(name, { A: '198.51.100.1' }), mismatch],
  ['the name has it among others',
    ({ name, address }) => dns.set(name, { A: ['198.51.100.1', address], AAAA: '2001:db8::1' }), confirmed],
  ['the reverse lookup gets SERVFAIL', ({ reverse }) => dns.set(reverse, 'SERVFAIL'), failed],
  ['the forward lookup gets SERVFAIL', ({ name }) => dns.set(name, 'SERVFAIL'), failed],
]) {
  test(`when ${what}: ${finding}`, async () => {
    const crawler = newCrawler();
    change(crawler);
    assert.equal(await identify(nginx, 'Crawler', crawler.address), finding);
  });
}

test('silence proves nothing, and holds a request up for less than resolver_timeout', async () => {
  const [first, second] = [newCrawler(), newCrawler()];
  dns.set(first.reverse, 'silence');
  dns.set(second.name, 'silence');
  const findings = await Promise.all([first, second].map(({ address }) => identify(nginx, 'Crawler', address)));
  assert.deepEqual(findings, [failed, failed]);
});

test('IPv6 is confirmed by AAAA, and a mapped address as IPv4', async () => {
  dns.confirm('2001:db8::7', 'six.crawl.finder.example');
  dns.set(reverseName('2001:db8::8'), { PTR: 'six.crawl.finder.example' });
  assert.equal(await identify(nginx, 'Crawler', '2001:db8::7'), confirmed);
  assert.equal(await identify(nginx, 'Crawler', '2001:db8::8'), mismatch);
  assert.equal(await identify(nginx, 'Crawler', `::ffff:${newCrawler().address}`), confirmed);
});

test('a resolver with ipv6=off disproves no IPv6 client that has the right name', async (t) => {
  const ipv4Only = await startNginx(t, configuration(`resolver ${dns.address} ipv6=off;`));
  dns.confirm('2001:db8::9', 'nine.crawl.finder.example');
  assert.equal(await identify(ipv4Only, 'Crawler', '2001:db8::9'), failed);
});

test('reverse DNS proves an address that the list lacks', async () => {
  assert.equal(await identify(nginx, 'Listed', newCrawler().address), confirmed);
});

test('nothing is asked about a listed address or a browser', async () => {
  const address = newAddress();
  assert.equal(await identify(nginx, 'Listed', '192.0.2.1'), 'verified address_listed');
  assert.equal(await identify(nginx, userAgents.browser, address), 'browser no_sign_of_automation');
  assert.deepEqual([dns.count(reverseName('192.0.2.1')), dns.count(reverseName(address))], [0, 0]);
});

test("one bot's confirmation is not another's", async () => {
  const { address } = newCrawler();
  assert.equal(await identify(nginx, 'Crawler', address), confirmed);
  assert.equal(await identify(nginx, 'Other', address), mismatch);
  assert.equal(await identify(nginx, 'Crawler', address), confirmed);
});

test('yes and no are remembered by every worker, and across a reload', async () => {
  const [good, bad] = [newCrawler().address, newAddress()];
  const ask = async () => assert.deepEqual(
    [await identify(nginx, 'Crawler', good), await identify(nginx, 'Crawler', bad)], [confirmed, mismatch]);

  for (let i = 0; i < 10; i++) await ask();
  await nginx.reload();
  await ask();
  assert.deepEqual([dns.count(reverseName(good)), dns.count(reverseName(bad))], [1, 1]);
});

test('requests from one address share a lookup, and others do not wait for it', async (t) => {
  const single = await startNginx(t, { ...configuration(), workers: 1 });
  const { address, reverse } = newCrawler();
  const barrier = dns.hold(reverse);

  const waiting = Array.from({ length: 20 }, () => identify(single, 'Crawler', address));
  await barrier.reached();
  assert.equal(await identify(single, 'Crawler', newCrawler().address), confirmed);

  barrier.release();
  assert.deepEqual(await Promise.all(waiting), Array(20).fill(confirmed));
  assert.equal(dns.count(reverse), 1);
});

test('one /64 gets eight lookups at once, and leaves the rest to others', async (t) => {
  const single = await startNginx(t, { ...configuration(), workers: 1 });
  const addresses = Array.from({ length: 9 }, (_, i) => `2001:db8:5::${i + 1}`);
  const extra = addresses.pop();
  const barriers = addresses.map((address) => dns.hold(reverseName(address)));
  dns.confirm(extra, 'extra.crawl.finder.example');
  dns.confirm('2001:db8:5:1::1', 'next.crawl.finder.example');

  const waiting = addresses.map((address) => identify(single, 'Crawler', address));
  await Promise.all(barriers.map((barrier) => barrier.reached()));
  assert.equal(await identify(single, 'Crawler', extra), failed);
  assert.equal(dns.count(reverseName(extra)), 0);
  assert.equal(await identify(single, 'Crawler', '2001:db8:5:1::1'), confirmed);

  for (const barrier of barriers) barrier.release();
  await Promise.all(waiting);
  await until(async () => await identify(single, 'Crawler', extra) === confirmed, 'a free lookup');
});

for (const via of ['http', 'h2c']) {
  test(`a lookup outlives a client that leaves, over ${via}`, async () => {
    const { address, name, reverse } = newCrawler();
    const barrier = dns.hold(reverse);
    const client = new AbortController();
    const mark = nginx.log.mark();

    const request = nginx.request(visitor('Crawler', address), { via, signal: client.signal });
    await barrier.reached();
    client.abort();
    await assert.rejects(request);
    await nginx.log.waitFor(/client prematurely closed connection/, mark);

    barrier.release();
    await until(() => dns.count(name) > 0, 'the forward lookup');
    assert.equal(await identify(nginx, 'Crawler', address), confirmed);
  });
}

test('a request with a body waits, and is then served', async () => {
  const response = await nginx.request(visitor('Crawler', newCrawler().address), { body: 'x'.repeat(20000) });
  assert.deepEqual([response.status, response.headers['x-agent-reason']], [204, 'rdns_confirmed']);
});

test('a request that waits through a reload gets its answer', async () => {
  const { address, reverse } = newCrawler();
  const barrier = dns.hold(reverse);

  const waiting = identify(nginx, 'Crawler', address);
  await barrier.reached();
  await nginx.reload({}, { drain: false });
  barrier.release();

  assert.equal(await waiting, confirmed);
  await until(() => nginx.workers.length === 2, 'the old workers to leave');
});

test('nginx quits with a lookup under way', async (t) => {
  const quitting = await startNginx(t, configuration());
  const { address, reverse } = newCrawler();
  const barrier = dns.hold(reverse);

  const socket = await quitting.connect();
  socket.write(`GET / HTTP/1.0\r\nUser-Agent: Crawler\r\nX-Forwarded-For: ${address}\r\n\r\n`);
  await barrier.reached();
  socket.destroy();
  await quitting.stop();
  assert.equal(quitting.log.lines(/exited with code 0/).length, 2);
});
