// agent_notify: what is posted, how often, and what a failing webhook costs.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { adminFiles, adminLocation, api, checkConfig, reservePort, startOrigin, startVendor, until } from './lib/index.js';
import { order, startKeyedSite } from './lib/keyed-site.js';
import { counts, metricsLocation, scrape } from './lib/prometheus.js';

const hook = '/services/hunter2';

async function startSite(t, params = '', { webhook, url } = {}) {
  webhook ??= await startOrigin(t);
  const origin = await startOrigin(t, { cut: true });
  const nginx = await startKeyedSite(t, {
    http: `agent_notify ${url ?? webhook.url + hook} ${params};`,
    files: adminFiles,
    server: `${adminLocation} ${metricsLocation} agent_account $http_x_account; location / { agent_idempotency on; proxy_pass ${origin.url}; }`,
  });
  const told = () => webhook.requests.map(({ body }) => JSON.parse(body));
  return {
    nginx, webhook, told,
    lose: (...args) => nginx.request(order(...args)).catch(() => {}),
    untilTold: (count) => until(() => told().length >= count && told(), `${count} notices`),
  };
}

describe('agent_notify', { concurrency: true }, () => {
  test('posts through a proxy, with no payload, query or credential, and no live markup', async (t) => {
    const webhook = await startVendor(t);
    const url = `https://hooks.example${hook}`;
    webhook.serve(url, { body: 'ok' });
    const { lose, untilTold } = await startSite(t, `${webhook.fetchParams} console=https://ops.example/guard/`, { webhook, url });

    const path = '/<!channel>`@here*&https://evil.example/"x';
    await lose(path, { key: 'private-key', body: 'private-body', headers: { 'x-account': 'private', authorization: 'private' } });

    const [{ event, machine, time, details, text }] = await untilTold(1);
    assert.deepEqual([webhook.last.method, webhook.last.headers['content-type']], ['POST', 'application/json']);
    assert.deepEqual([event, details.path, details.method, details.server], ['outcome_unknown', path, 'POST', 'shop.example']);
    assert.ok(machine && Date.parse(time));
    assert.ok(text.includes('\npath: `/%3C!channel%3E%60%40here*%26https[:]//evil[.]example/%22x`\n'), text);
    assert.ok(text.endsWith('\nhttps://ops.example/guard/'));
    assert.doesNotMatch(`${webhook.last.body}`, /private|\?/);
  });

  test('tells who has set and lifted a lockdown, and why, but not of a change that fails', async (t) => {
    const { nginx, untilTold } = await startSite(t, 'events=lockdown');
    const reason = '<!here> `a flood`\nby: bob';

    assert.equal((await api(nginx, 'PUT lockdown', { mode: 'ajar', reason })).status, 400);
    await api(nginx, 'PUT lockdown', { mode: 'read_only', ttl: '5m', host: 'shop.example', reason });
    await api(nginx, 'PUT lockdown', { mode: 'off', reason: 'over' }, { as: 'bob' });

    const [set, lifted] = await untilTold(2);
    assert.deepEqual([set.event, lifted.event], ['lockdown_changed', 'lockdown_changed']);
    const { ttl, ...details } = set.details;
    assert.deepEqual(details, { mode: 'read_only', site: 'shop.example', by: 'alice', reason });
    assert.match(ttl, /^(2\d\d|300)s$/);
    assert.deepEqual(lifted.details, { mode: 'off', by: 'bob', reason: 'over' });
    assert.match(set.text, /\nreason: `%3C!here%3E %60a flood%60%0Aby: bob`$/);
  });

  test('turns a flood into a count', async (t) => {
    const { lose, told } = await startSite(t);
    await Promise.all(Array.from({ length: 40 }, () => lose()));

    const sum = () => told().reduce((total, { event, details }) => total + (event === 'omitted' ? Number(details.count) : 1), 0);
    await until(() => sum() >= 40, 'the count');
    assert.deepEqual([sum(), told().at(-1).details.event], [40, 'outcome_unknown']);
    assert.ok(told().length < 15);
  });

  test('tells of an outage and its end once for the machine, across a reload', async (t) => {
    const { nginx, lose, untilTold } = await startSite(t, 'outage=1s');
    await nginx.redis.kill();
    await untilTold(1);
    await nginx.reload();
    await nginx.redis.start();
    await untilTold(2);

    const notices = await until(async () => {
      await lose();
      return (await untilTold(2)).some(({ event }) => event === 'outcome_unknown') && untilTold(3);
    });
    assert.deepEqual(notices.slice(0, 3).map(({ event }) => event), ['redis_down', 'redis_up', 'outcome_unknown']);
    assert.equal(notices[0].details.cause, 'unreachable');
  });

  for (const params of ['outage=1h', 'outage=0 events=outcome,approval']) {
    test(`keeps a short outage to itself under ${params}`, async (t) => {
      const { nginx, webhook, lose, told, untilTold } = await startSite(t, params);
      webhook.serve(hook, () => ({ status: told().length === 1 ? 503 : 200 }));
      await lose();
      await untilTold(1);

      // The second attempt comes after two looks at Redis.
      await nginx.redis.kill();
      await untilTold(2);
      await nginx.redis.start();
      await until(() => lose().then(() => told().length > 2));
      assert.deepEqual(told().filter(({ event }) => event.startsWith('redis')), []);
    });
  }

  test('tries again after a 503, but not after a 404', async (t) => {
    const { nginx, webhook, lose, untilTold } = await startSite(t);
    const statuses = [503, 200, 404, 200];
    webhook.serve(hook, () => ({ status: statuses.shift() }));

    await lose('/a');
    await untilTold(1);
    await lose('/b');
    await untilTold(3);
    await lose('/c');
    assert.deepEqual((await untilTold(4)).map(({ details }) => details.path), ['/a', '/a', '/b', '/c']);

    await until(async () => counts(await scrape(nginx), 'notifications_total').sent === 2);
    assert.equal(counts(await scrape(nginx), 'notifications_total').failed, 1);
    assert.match(nginx.log.lines(/webhook/).join(), /try again: .* 503.*is lost: .* 404/);
  });

  test('leaves a notice that hangs to the workers after a reload', async (t) => {
    const { nginx, webhook, lose, untilTold } = await startSite(t);
    webhook.serve(hook, { hang: true });
    await lose();
    await untilTold(1);

    webhook.serve(hook, {});
    await nginx.reload();
    const [first, second] = await untilTold(2);
    assert.deepEqual(second, first);
  });

  test('logs a failure without the URL', async (t) => {
    const port = await reservePort(t);
    const { nginx, lose } = await startSite(t, '', { url: `http://localhost:${port}${hook}` });
    await lose();
    assert.doesNotMatch(await nginx.log.waitFor(/cannot post to the webhook/), new RegExp(`hunter2|localhost|port ${port}`));
  });

  test('refuses a mistake without the URL', async () => {
    const url = 'https://hooks.example/hunter2';
    for (const [args, cause] of [
      ['http://hooks.example/hunter2', /must start with https/],
      ['hooks.example/hunter2', /not a valid URL/],
      [`events=redis ${url}`, /must begin with the webhook's URL/],
      [`${url} ${url}?a=b`, /parameter 2 .* is unknown/],
      [`${url} events=approval,deploy`, /the events are approval, outcome, lockdown and redis/],
      [`${url} proxy=ftp://ops:hunter2@127.0.0.1`, /"proxy=\.\.\.": a proxy's URL must/],
      [`${url} proxy="http://ops:hunter2@127.0.0.1"`, /put the quotes around/],
      [`${url} proxy=http://127.0.0.1 proxy=http://ops:hunter2@127.0.0.1`, /only once/],
      [`${url} backup="${url}"`, /put the quotes around/],
      [`${url}; agent_fetch off proxy=ftp://ops:hunter2@127.0.0.1`, /a proxy's URL must/],
      [`${url}; agent_fetch off http://ops:hunter2@127.0.0.1`, /"http:\.\.\.": "agent_fetch" takes proxy=/],
      [`${url}; agent_redis redis://127.0.0.1 url="redis://ops:hunter2@127.0.0.1"`, /put the quotes around/],
      [`${url}; agent_notify ${url}`, /is duplicate/],
    ]) {
      const { status, message } = await checkConfig({ http: `agent_notify ${args};` });
      assert.equal(status, 1);
      assert.match(message, cause);
      assert.doesNotMatch(message, /hunter2/);
    }
  });
});
