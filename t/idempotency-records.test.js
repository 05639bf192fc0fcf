// What Redis holds for a key, and what the metrics count.

import assert from 'node:assert/strict';
import { createCipheriv } from 'node:crypto';
import { test } from 'node:test';
import { thisFile, until } from './lib/index.js';
import { changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';
import { counts, metricsLocation, scrape } from './lib/prometheus.js';

const origin = await startOrders(thisFile);
const options = {
  secrets: ['a secret that only this test uses'],
  server: `
    agent_account $http_x_account;
    agent_session $cookie_sid;
    ${metricsLocation}
    location / { agent_idempotency on ttl=2h dedupe=10m max_response=30k; proxy_pass ${origin.url}; }
    location /dry { agent_idempotency dry_run; proxy_pass ${origin.url}; }`,
};
const nginx = await startKeyedSite(thisFile, options);
const { redis } = nginx;

// Made with libsodium alone, as the manual describes the format. If it stops
// replaying, an upgrade would run again the orders of the last day.
const fixture = {
  request: { path: '/orders', body: '{"item":"tea"}', headers: { 'idempotency-key': 'order-1', 'x-account': 'ann' } },
  name: 'ag:i1:Pw8OSKDAG6TdnXY36PLjaQ',
  version: '01',
  state: 'S',
  token: '11'.repeat(16),
  requestHash: '00bdf386acfc9de596b11ff32f2a05c2',
  callerHash: 'd96c00e5e1fb1cd9252787ce44226ad5',
  number: 201,
  nonce: '22'.repeat(24),
  box: '2ea3962e1c51de4d76b93621c683379dc77e04ff069d899b15b5a1a5341ccde4563eb4553f'
    + '7dc0a806e584aa189f1b63ec3090ec0c95c25d3b79c49b7e17d29b060b07d6152625362bd5',
};

function plant(changes) {
  const { name, version, state, token, requestHash, callerHash, number, nonce, box } = { ...fixture, ...changes };
  const fields = [version, Buffer.from(state).toString('hex'), token, requestHash, callerHash,
    number.toString(16).padStart(16, '0'), nonce, box];
  return redis.command('SET', name, Buffer.from(fields.join(''), 'hex'), 'EX', 7200);
}

test('a record in format 1 is replayed', async () => {
  await plant({});
  const { status, headers, text } = await nginx.request(fixture.request);

  assert.deepEqual([status, headers['content-type'], headers.location, text], [201, 'text/plain', '/orders/7', 'order 7']);
  assert.equal(origin.hits('/orders'), 0);
});

test('so is one whose large response lies apart', async () => {
  const annex = { name: 'ag:r1:a56ICcN1DVDUgdSGAuO8sA', key: 'ab6ddd1678c82258014c7426a2e75912386ec00cc1891524e41e2ac270e4d3e9' };
  const body = 'x'.repeat(0x5000);
  await plant({ box: '' });

  const head = Buffer.from(await redis.command('GETRANGE', fixture.name, 0, 57), 'latin1');
  const cipher = createCipheriv('aes-256-gcm', Buffer.from(annex.key, 'hex'), Buffer.alloc(12))
    .setAAD(Buffer.concat([Buffer.from(fixture.name.slice(6), 'base64url'), head]));
  await redis.command('SET', annex.name, Buffer.concat([
    Buffer.from(fixture.nonce, 'hex'), cipher.update('0000000000005000', 'hex'), cipher.update(body), cipher.final(),
    cipher.getAuthTag(),
  ]));

  const { status, text } = await nginx.request(fixture.request);
  assert.deepEqual([status, text, origin.hits('/orders')], [201, body, 0]);
});

const bare = { nonce: '', box: '' };

for (const [what, changes, answer] of [
  ['that is running', { ...bare, state: 'R', number: 7_000_000 }, '409 request_in_progress'],
  ['that has not been renewed', { ...bare, state: 'R', number: 7_300_000 }, '409 outcome_unknown'],
  ['with an unknown outcome', { ...bare, state: 'U', number: 0 }, '409 outcome_unknown'],
  ['with no response', { ...bare, state: 'N' }, '409 response_not_stored'],
  ['of a later version', { version: '02' }, '503 idempotency_unavailable'],
  ['with an altered status', { number: 200 }, '503 idempotency_unavailable'],
  ['with an altered response', { nonce: '33'.repeat(24) }, '503 idempotency_unavailable'],
  ['that is cut short', { box: '00' }, '503 idempotency_unavailable'],
  ['whose large response is lost', { box: '', token: '44'.repeat(16) }, '409 response_not_stored'],
]) {
  test(`a record ${what} gives ${answer}, and stays`, async () => {
    await plant(changes);
    assert.deepEqual(await nginx.answers(fixture.request, fixture.request), [answer, answer]);
    assert.equal(origin.hits('/orders'), 0);
  });
}

test('Redis is told no key, caller, request or response', async () => {
  const [keyed, keyless] = ['private-key-of-some-length', null].map((key) => order('/private-path', {
    key,
    body: 'private-body',
    headers: { 'x-account': 'private-account', cookie: 'sid=private-session', authorization: 'private-token' },
  }));
  for (const [request, count] of [[keyed, 1], [keyless, 1500]]) {
    origin.serve(request.path, { body: 'private-response'.repeat(count), headers: { 'x-private': 'private-header' } });
  }

  await redis.command('CONFIG', 'SET', 'slowlog-log-slower-than', 0);
  assert.deepEqual(await nginx.answers(keyed, keyed, keyless, keyless), ['200', '200 replayed', '200', '200 replayed']);

  const names = await redis.keys('ag:[idr]1:*');
  const told = (await redis.command('SLOWLOG', 'GET', 128)).flatMap((entry) => entry[3]);
  assert.ok(told.some((word) => word.startsWith('ag:d1:')));
  assert.doesNotMatch([...names, ...await redis.command('MGET', ...names), ...told].join(), /private|shop\.example/i);
});

for (const [kind, key, seconds] of [['i1', undefined, 7200], ['d1', null, 600]]) {
  test(`a record of kind ${kind} expires after ${seconds} seconds, running or stored`, async () => {
    const before = await redis.keys('ag:[idr]1:*');
    const request = order('/', { key, headers: { cookie: 'sid=1' } });
    const barrier = origin.hold(request.path);
    const response = nginx.request(request);
    await barrier.reached();

    const [name, ...others] = (await redis.keys('ag:[idr]1:*')).filter((each) => !before.includes(each));
    assert.match(name, new RegExp(`^ag:${kind}:[\\w-]{22}$`));
    assert.deepEqual(others, []);

    for (const state of ['R', 'S']) {
      const [record, ttl] = await redis.pipeline([['GET', name], ['TTL', name]]);
      assert.equal(record.slice(0, 2), `\x01${state}`);
      assert.ok(ttl <= seconds && ttl > seconds - 120, `${ttl}`);
      barrier.release();
      await response;
    }
  });
}

test('the metrics count each write once, and how each claim ended', async (t) => {
  const site = await startKeyedSite(t, options);
  const [stored, released, large, cut] = [{}, { status: 429 }, { body: 'x'.repeat(40_000) }, { cut: true }].map((response) => {
    const request = order();
    origin.serve(request.path, response);
    return request;
  });

  await site.answers(stored, stored, stored, changed(stored, { body: 'x' }), changed(stored, { headers: { cookie: 'a=1' } }),
    released, large, order('/', { key: 'short' }), order('/', { key: '"' }), order('/', { key: null }), '/', order('/dry'));
  await assert.rejects(site.request(cut));
  await site.answers(cut);

  await until(async () => counts(await scrape(site), 'idempotency_outcomes_total').unknown);
  const series = await scrape(site);
  assert.deepEqual(counts(series, 'idempotency_requests_total'), {
    'new on': 4, 'replayed on': 2, 'mismatch on': 1, 'other_caller on': 1, 'too_short on': 1, 'invalid on': 1,
    'outcome_unknown on': 1, 'new dry_run': 1,
  });
  assert.deepEqual(counts(series, 'idempotency_outcomes_total'), { stored: 1, released: 1, not_stored: 1, unknown: 1 });
});
