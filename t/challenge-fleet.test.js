// Passes and solutions across machines, outages and a change of secret.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { browsing, buyPass, cookieOf, newChallenge, redeem, solve } from './lib/challenge.js';
import { fleetOf, newSecret, startNginx, startRedis } from './lib/index.js';

const site = ({ http, files }) => ({
  workers: 1,
  files: { ...files, 'html/index.html': 'in' },
  http: `agent_bot Bot operator=Example purpose=tool; ${http}`,
  server: 'agent_guard on; agent_challenge work=2000; agent_rule challenge class=any;',
});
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
  const idOf = (cookie) => cookie.slice(-48, -32);

  const solution = solve(await newChallenge(a));
  const [older, newer] = [cookieOf(await redeem(a, solution)), cookieOf(await redeem(b, solution))];
  assert.equal(idOf(older), idOf(newer));
  assert.equal(await statusWith(b, older), 200);

  await b.reload(site({ files, http: 'agent_secret new;' }));
  assert.deepEqual([await statusWith(b, older), await statusWith(b, newer)], [403, 200]);
});
