// What a limited client is told, and when it may come back.

import assert from 'node:assert/strict';
import { showVariables, startOrigin, thisFile, until, variablesOf } from './lib/index.js';
import { limitField, testBothStores, tokensLeft, withCookie, zone } from './lib/limited-site.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;

/** For a time that has been running down since the test began. */
const assertNearly = (seconds, full) => assert.ok(seconds <= full && seconds > full - 300, `${seconds} for ${full}`);

const threeZones = {
  zones: zone('hourly', '$remote_addr', 2)
    + zone('daily', 'session', 2, 'rate=4r/d') + zone('roomy', 'ip', 10, 'rate=3r/h'),
  server: `
    agent_session $cookie_sid;
    agent_limit hourly; agent_limit daily; agent_limit roomy;
    ${showVariables('limit_status', 'refusal', 'action')}
    expires 1h;
    location / { ${pass} }
    location /dry { agent_guard dry_run; ${pass} }
    location /own { error_page 429 /busy; ${pass} }`,
};
const session = withCookie('sid=a');

testBothStores('a program is told where it stands, and a browser is not', threeZones, async ({ ask }) => {
  const response = await ask('curl', '/', session);
  assert.deepEqual(limitField(response, 'ratelimit-policy'),
    { hourly: { q: 2, w: 7200 }, daily: { q: 2, w: 43200 }, roomy: { q: 10, w: 12000 } });
  assert.deepEqual(limitField(response), {
    hourly: { r: 1, t: 3600, a: 1, w: 3600 },
    daily: { r: 1, t: 21600, a: 1, w: 21600 },
    roomy: { r: 9, t: 1200, a: 9, w: 1200 },
  });
  assert.equal(response.headers['retry-after'], undefined);

  const { headers, ...page } = await ask('person', '/', session);
  assert.deepEqual([page.status, headers.ratelimit, headers['ratelimit-policy']], [200, undefined, undefined]);
  assert.equal(headers['x-agent-limit_status'], 'passed');
});

testBothStores('a 429 names each zone that refused, and the longest wait', threeZones, async ({ ask, statuses }) => {
  await statuses(2, 'curl', '/', session);
  const response = await ask('curl', '/refused', { ...session, body: 'an order' });
  const { request_id: id, detail, ...problem } = response.json;

  assert.deepEqual(problem, {
    'type': 'https://iana.org/assignments/http-problem-types#quota-exceeded',
    'title': 'Too Many Requests',
    'status': 429,
    'code': 'rate_limited',
    'violated-policies': ['hourly', 'daily'],
  });
  assert.match(`${id} ${detail}`, /^[0-9a-f]{32} \w/);
  assert.deepEqual(['content-type', 'cache-control', 'expires'].map((name) => response.headers[name]),
    ['application/problem+json', 'no-store', undefined]);
  assert.deepEqual(variablesOf(response), { limit_status: 'limited', refusal: 'rate_limited', action: 'allow' });
  assert.equal(origin.hits('/refused'), 0);

  const { hourly, daily } = limitField(response);
  assert.deepEqual([hourly.r, daily.r, Number(response.headers['retry-after'])], [0, 0, daily.t]);
  assertNearly(hourly.t, 3600);
  assertNearly(daily.t, 21600);
  assert.deepEqual(Object.keys(limitField(response, 'ratelimit-policy')).sort(), ['daily', 'hourly', 'roomy']);
});

testBothStores('a browser gets a page, and error_page replaces it', threeZones, async ({ ask, room }) => {
  await room('person', '/');
  const page = await ask('person', '/', { headers: { accept: 'text/html' } });
  assert.deepEqual([page.status, page.headers['content-type'], tokensLeft(page).hourly], [429, 'text/html', 0]);
  assert.match(page.text, /rate_limited/);

  const own = await ask('person', '/own', { body: 'an order' });
  assert.deepEqual([own.status, own.json.method, own.json.target, own.json.body], [429, 'GET', '/busy', '']);
  assert.equal(tokensLeft(own).hourly, 0);
  assertNearly(Number(own.headers['retry-after']), 3600);
});

testBothStores('a dry run counts and tells the log, and changes no response', threeZones, async ({ ask }) => {
  for (const expected of ['passed', 'passed', 'limited', 'limited']) {
    const response = await ask('curl', '/dry');
    assert.deepEqual([response.status, response.json.target], [200, '/dry']);
    assert.deepEqual(variablesOf(response),
      { limit_status: expected, action: 'allow', ...(expected === 'limited' && { refusal: 'rate_limited' }) });
    assert.deepEqual(Object.keys(response.headers).filter((name) => /^(ratelimit|retry-after)/.test(name)), []);
  }
});

testBothStores('a dear request waits for all of its tokens', {
  zones: zone('z', 'ip', 5),
  server: `agent_limit z cost=4; location / { ${pass} }`,
}, async ({ ask }) => {
  await ask('curl', '/');
  const response = await ask('curl', '/');
  assert.deepEqual([response.status, tokensLeft(response)], [429, { z: 1 }]);
  assertNearly(Number(response.headers['retry-after']), 3 * 3600);
});

testBothStores('a client that keeps knocking gets in once Retry-After has passed', {
  zones: zone('z', 'ip', 2, 'rate=2r/s'),
  server: `agent_limit z; location / { ${pass} }`,
}, async ({ ask }) => {
  const refusal = await until(async () => {
    const responses = await Promise.all(Array.from({ length: 6 }, () => ask('curl', '/')));
    return responses.find(({ status }) => status === 429);
  }, 'a refusal');
  assert.equal(refusal.headers['retry-after'], '1');

  const due = performance.now() + 1000;
  await until(async () => {
    const late = performance.now() > due;
    const { status } = await ask('curl', '/');
    assert.ok(status === 200 || !late);
    return status === 200;
  }, 'a token');
});

testBothStores('a request that was limited keeps its nonce', {
  zones: zone('z', '$arg_k', 1),
  server: `agent_limit z; location / { ${pass} }`,
}, async ({ ask }) => {
  const order = { method: 'POST', signing: { params: { nonce: 'only-one' } } };
  await ask('curl', '/?k=1');
  assert.equal((await ask('shopper', '/?k=1', order)).status, 429);
  assert.equal((await ask('shopper', '/?k=2', order)).status, 200);
  assert.equal((await ask('shopper', '/?k=3', order)).json.code, 'signature_replayed');
});
