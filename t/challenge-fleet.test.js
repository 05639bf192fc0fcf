// Passes and solutions across machines, outages, full memory and a change of secret.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { browsing, buyPass, cookieOf, newChallenge, redeem, solve } from './lib/challenge.js';
import { fleetOf, newSecret, startNginx, startRedis } from './lib/index.js';

const site = ({ http, files, work = 2000 }) => ({
  workers: 1,
  files: { ...files, 'html/index.html': 'in' },
  http: `agent_bot Bot operator=Example purpose=tool; ${http}`,
  server: `agent_guard on; agent_challenge work=${work}; agent_rule challenge class=any;`,
});
const idOf = (cookie) => cookie.slice(-48, -32);
const statusWith = async (nginx, cookie) => (await nginx.request('/', browsing({ cookie }))).status;

test('with Redis a solution is spent once in the fleet, and an outage locks nobody out', async (t) => {
  const redis = await startRedis(t);
  const [a, b] = [await startNginx(t, site(fleetOf(redis))), await startNginx(t, site(fleetOf(redis)))];

  const solution = solve(await newChallenge(a));
  assert.deepEqual(await redis.keys('*n1:*'), []);

  const cookie = cookieOf(await redeem(b, solution));
  assert.equal((await redeem(a, solution)).json.code, 'solution_reused');
  assert.equal(await statusWith(a, cookie), 200);

  const [key] = await redis.keys('*n1:*');
  assert.ok(await redis.command('TTL', key) > 0);

  await redis.kill();
  assert.equal(await statusWith(b, await buyPass(a)), 200);
});

test('without Redis a solution buys the same pass everywhere, which outlasts a change of secret', async (t) => {
  const files = { old: newSecret(), new: newSecret() };
  const a = await startNginx(t, site({ files, http: 'agent_secret old;' }));
  const b = await startNginx(t, site({ files, http: 'agent_secret new old;' }));

  const solution = solve(await newChallenge(a));
  const [older, newer] = [cookieOf(await redeem(a, solution)), cookieOf(await redeem(b, solution))];
  assert.equal(idOf(older), idOf(newer));
  assert.equal(await statusWith(b, older), 200);

  await b.reload(site({ files, http: 'agent_secret new;' }));
  assert.deepEqual([await statusWith(b, older), await statusWith(b, newer)], [403, 200]);
});

test('with no room for its ticket a solution still buys a pass, and never a second one', async (t) => {
  const nginx = await startNginx(t, site({ http: 'agent_memory 256k;', work: 1 }));
  const first = solve(await newChallenge(nginx));
  await redeem(nginx, first);

  let cookie, again;
  for (let spent = 0; !again; spent++) {
    assert.ok(spent < 2000, 'the memory never filled');
    const solution = solve(await newChallenge(nginx));
    cookie = cookieOf(await redeem(nginx, solution));
    again = cookieOf(await redeem(nginx, solution));
  }

  assert.equal(idOf(again), idOf(cookie));
  assert.equal(await statusWith(nginx, cookie), 200);
  assert.equal((await redeem(nginx, first)).json.code, 'solution_reused');
});
