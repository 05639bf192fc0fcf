// Floods stay inside their caps, and honest clients are served meanwhile.
// AGENT_GUARD_FLOOD is the number of requests in each.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { browsing, buyPass, newChallenge, ownPaths, redeem, solve } from './lib/challenge.js';
import {
  createSigner, fleetOf, realip, requestHead, reservePort, siteName, startRedis, startSignedSite, startVendor, thisFile,
  until, userAgents, withHeaders,
} from './lib/index.js';
import { nginxHas } from './lib/nginx-build.js';
import { usageOf } from './soak/usage.js';

const connections = 16;
const pipelined = 50;
const rounds = Math.ceil((process.env.AGENT_GUARD_FLOOD || 3200) / connections / pipelined);
const size = rounds * connections * pipelined;

/** In kB, over the worker's memory at the start. ASan keeps what has been freed. */
const maxGrowth = nginxHas('-fsanitize') ? Infinity : 16 * 1024;
const limits = { timeout: 60_000 + 10 * size };

/** In the table of the least agent_memory. */
const places = 6144;

/** With room for the honest of every round. */
const maxPending = 1000 + 30 * rounds;

const shopper = createSigner();
const costly = createSigner({ agent: 'https://costly.example', alg: 'ecdsa-p384-sha384' });
const redis = await startRedis(thisFile);
const vendor = await startVendor(thisFile);
const fleet = fleetOf(redis, { params: 'durable=off' });
const application = `127.0.0.1:${await reservePort()}`;

const nginx = await startSignedSite(thisFile, {
  workers: 1,
  bots: { Shopper: shopper, Costly: costly },
  files: fleet.files,
  http: `${fleet.http}
    ${realip}
    agent_memory 256k;
    agent_fetch on ${vendor.fetchParams};
    agent_discovery open;
    agent_limit_zone invented key=$arg_k rate=1r/h burst=2;
    upstream application { server ${application}; keepalive ${connections}; }
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    server { listen ${application}; agent_guard off; return 204; }`,
  server: `
    agent_session $cookie_sid;
    agent_account $http_x_account;
    add_header X-Answer "$status $agent_refusal $agent_challenge_status" always;
    add_header X-Reason $agent_reason always;
    location / { agent_limit invented; proxy_pass http://application; }
    location /signed { agent_rule allow class=signed; agent_rule deny class=any; proxy_pass http://application; }
    location /orders { agent_idempotency required max_response=0 max_stored=64k; proxy_pass http://application; }
    location /hard { agent_rule challenge class=any; agent_challenge work=2000; proxy_pass http://application; }
    location /easy { agent_rule challenge class=any; agent_challenge work=1 noscript=wait; proxy_pass http://application; }
    location /held { agent_rule approve class=any; agent_approval wait=0 max_pending=${maxPending}; proxy_pass http://application; }
    location /play { agent_rule sandbox=@copy class=any; agent_sandbox max=500; proxy_pass http://application; }
    location @copy { proxy_pass http://application; }`,
});

const pass = await buyPass(nginx, '/hard');
let addresses = 0;

const newAddress = () => `10.${++addresses >> 16 & 255}.${addresses >> 8 & 255}.${addresses & 255}`;
const answerOf = async (...request) => (await nginx.request(...request)).headers['x-answer'].trim();
const all = (text, pattern) => Array.from(text.matchAll(pattern), ([, found]) => found.trim().replace('  ', ' '));
const keysLike = async (pattern) => (await redis.keys(pattern)).length;
const redisMemory = async () => Number((await redis.info()).used_memory);

/** One of each kind: a browser with a pass, a signer, an order, a held request, a sandbox's owner. */
async function assertHonestServed(round = 0) {
  // Its own nonces must not fill so small a table.
  const method = round % Math.ceil(rounds / 4) === 0 ? 'POST' : 'GET';
  const customer = (path, account) =>
    ({ path, method: 'POST', headers: { 'x-account': account, 'idempotency-key': randomUUID() } });

  assert.deepEqual(await Promise.all([
    answerOf('/hard', browsing({ cookie: pass })),
    answerOf(shopper.sign({ path: '/signed', method })),
    answerOf(customer('/orders', randomUUID())),
    answerOf(customer('/held', randomUUID())),
    answerOf(customer('/play', 'regular')),
  ]), ['204', '204', '204', '403 approval_pending', '204']);
}

/**
 * Sends what make() gives, each from a new address unless it names one. Gives how often each
 * answer and each reason came, the seconds that it took, and the tickets of challenges.
 */
async function flood(t, make) {
  const counts = { answers: {}, reasons: {} };
  const tickets = [];
  const [worker] = nginx.workers;

  async function sendSome() {
    const heads = Array.from({ length: pipelined }, (_, i) => {
      const { headers, ...request } = make();
      const connection = i === pipelined - 1 ? 'close' : undefined;
      return requestHead({
        method: 'GET', path: '/', host: siteName, ...request,
        headers: { 'user-agent': userAgents.curl, 'x-forwarded-for': newAddress(), connection, ...headers },
      });
    });
    const { text } = await nginx.raw(heads.join(''));
    for (const [tally, pattern] of [[counts.answers, /\nX-Answer: (.*)/g], [counts.reasons, /\nX-Reason: (.*)/g]]) {
      for (const name of all(text, pattern)) tally[name] = (tally[name] ?? 0) + 1;
    }
    // A copy, or each would keep the whole text.
    tickets.push(...all(text, /data-ticket="(\w+)"/g).map((ticket) => Buffer.from(ticket).toString()));
  }

  await assertHonestServed();
  const before = { worker: usageOf([worker]).memory, redis: await redisMemory(), time: performance.now() };
  let growth = 0;

  for (let round = 0; round < rounds; round++) {
    t.signal.throwIfAborted();
    await Promise.all([...Array.from({ length: connections }, sendSome), assertHonestServed(round)]);
    growth = Math.max(growth, usageOf([worker]).memory - before.worker);
    assert.ok(growth <= maxGrowth, `the worker has grown by ${growth} kB`);
  }

  const seconds = (performance.now() - before.time) / 1000;
  t.diagnostic(`${size} requests in ${seconds.toFixed(1)} s; worker ${growth} kB more; `
    + `Redis ${await redisMemory() - before.redis >> 10} kB more; ${JSON.stringify(counts)}`);
  assert.equal(Object.values(counts.answers).reduce((a, b) => a + b), size);
  return { ...counts, seconds, tickets };
}

/** What a budget lets through. Its clock is nginx's, which may lag. */
const allowance = (burst, rate, seconds) => burst + rate * (seconds + 1);

test('forged signatures from ever new addresses share one budget', limits, async (t) => {
  const { signature } = costly.sign().headers;
  const forgery = withHeaders(costly.sign('/signed', { params: { expires: 2 ** 32 } }), { signature });
  const { answers, reasons, seconds } = await flood(t, () => forgery);

  assert.deepEqual(answers, { '403 denied': size });
  assert.ok(reasons.signature_mismatch * 13 <= allowance(5000, 1250, seconds));
});

test('invented signers from ever new addresses share one budget of fetches', limits, async (t) => {
  const request = createSigner().sign('/signed', { params: { expires: 2 ** 32 } });
  const { answers, seconds } = await flood(t, () =>
    withHeaders(request, { 'signature-agent': `sig1="https://flood.example/${randomUUID()}"` }));

  t.diagnostic(`${vendor.requests.length} fetches`);
  assert.deepEqual(answers, { '403 denied': size });
  assert.ok(vendor.requests.length > 0 && vendor.requests.length <= allowance(60, 5, seconds));
});

test("invented limit keys take a key each in Redis, and do not free a client from the fleet's limit", limits, async (t) => {
  const greedy = () => answerOf('/?k=greedy');
  assert.deepEqual([await greedy(), await greedy()], ['204', '204']);

  const { answers } = await flood(t, () => ({ path: `/?k=${randomUUID()}` }));
  assert.deepEqual(answers, { 204: size });
  assert.equal(await greedy(), '429 rate_limited');
  assert.equal(await keysLike('ag:l1:*'), size + 1);
});

test("a guest's idempotency keys stop at max_stored, whatever its sessions", limits, async (t) => {
  const { answers, seconds } = await flood(t, () => ({
    method: 'POST',
    path: '/orders',
    headers: { 'x-forwarded-for': '198.51.100.1', 'cookie': `sid=${randomUUID()}`, 'idempotency-key': randomUUID() },
  }));

  assert.ok(answers[204] >= 512 && answers[204] <= allowance(512, 512 / 86_400, seconds));
  assert.equal(answers['429 idempotency_quota_exceeded'], size - answers[204]);
});

test('wrong solutions buy nothing, store nothing and spoil no ticket', limits, async (t) => {
  const challenge = await newChallenge(nginx, '/hard');
  const nonces = await keysLike('ag:n1:*');
  const noise = (length) => randomUUID().replaceAll('-', '').repeat(16).slice(0, length);

  const { answers } = await flood(t, () => ({
    method: 'POST',
    path: `${ownPaths}/solve`,
    headers: { 'agent-solution': `${challenge.ticket.slice(0, addresses % 2 ? -8 : undefined).padEnd(78, noise(8))}.${noise(512)}` },
  }));

  // The honest signer has spent at most a nonce in each round.
  assert.ok(await keysLike('ag:n1:*') <= nonces + rounds + 1);
  assert.deepEqual(answers, { '403 solution_invalid invalid': size });
  assert.equal((await redeem(nginx, solve(challenge))).status, 204);
});

test('invented sessions get half of the queue of approvals', limits, async (t) => {
  const { answers } = await flood(t, () => ({ method: 'POST', path: '/held', headers: { cookie: `sid=${randomUUID()}` } }));
  assert.ok(answers['503 approval_queue_full'] >= size - maxPending / 2);
  assert.ok(await redis.command('ZCARD', 'ag:{a1}:pending') <= maxPending);
});

test('new callers get sandboxes up to max, and an owner keeps its own', limits, async (t) => {
  const { answers } = await flood(t, () => ({ path: '/play' }));
  assert.deepEqual(answers, { '204': 499, '503 sandboxes_full': size - 499 });
  assert.equal(await redis.command('ZCARD', 'ag:s1:{sandboxes}live'), 500);
});

test("challenges store nothing; spent tickets and full buckets leave room for a signer's nonces", limits, async (t) => {
  const challenges = async () => (await flood(t, () => browsing({}, { path: '/easy' }))).tickets;
  const wait = (ticket) => ({ path: `${ownPaths}/wait/${ticket}/easy` });

  const nonces = await keysLike('ag:n1:*');
  const [toWait, toSolve] = [await challenges(), await challenges()];
  assert.equal(new Set([...toWait, ...toSolve]).size, 2 * size);
  assert.ok(await keysLike('ag:n1:*') <= nonces + 2 * (rounds + 1));

  await flood(t, () => ({ path: `/?k=twice-${addresses >> 1}` }));

  const solved = await flood(t, () =>
    ({ method: 'POST', path: `${ownPaths}/solve`, headers: { 'agent-solution': `${toSolve.pop()}.${'0'.repeat(512)}` } }));
  assert.deepEqual(solved.answers, { '204 solved': size });

  const last = await newChallenge(nginx, '/easy');
  await until(async () => (await nginx.request(wait(last.ticket))).status === 303);
  assert.deepEqual((await flood(t, () => wait(toWait.pop()))).answers, { '303 waited': size });
  assert.ok(await keysLike('ag:n1:*') < places);

  // Redis would stand in for a full table.
  await redis.kill();
  for (let i = 0; i < 200; i++) assert.equal(await answerOf(shopper.sign({ path: '/signed', method: 'POST' })), '204');
});
