import assert from 'node:assert/strict';
import { test } from 'node:test';
import { held, startApprover } from './lib/approvals.js';
import { startBrowser } from './lib/browser.js';
import {
  adminTokens, api, defer, startNginx, startOrigin, startRedis, thisFile, until, userAgents,
} from './lib/index.js';
import { order } from './lib/keyed-site.js';
import { patience } from './lib/until.js';

const origin = await startOrigin(thisFile);
const nginx = await startApprover(thisFile, await startRedis(thisFile, { appendOnly: true }), origin, {
  server: `
    location /shop { proxy_pass ${origin.url}; }
    location /orders { agent_idempotency on; proxy_pass ${origin.url}; }
    location /trial { agent_rule sandbox=@copy class=automated; proxy_pass ${origin.url}; }
    location /orders/one { agent_idempotency on; agent_sandbox ephemeral; agent_rule sandbox=@copy class=any; }
    location /gate { agent_rule challenge class=any; proxy_pass ${origin.url}; }
    location @copy { proxy_pass ${origin.url}; }`,
});
const browser = await startBrowser(thisFile);

const markup = '<img/src=x/onerror=alert(1)></script><b/id="planted">';
const desk = { width: 800, height: 600 };
const tool = { headers: { 'user-agent': userAgents.curl } };

/** An error in the page, or a breach of its policy. */
const faults = [];

/** Buttons are pressed by keyboard, since a click waits for frames, which are slow to draw. */
async function newPage(options) {
  const page = await browser.newPage({ viewport: desk, ...options });
  const dialog = page.locator('dialog');

  page.setDefaultTimeout(patience);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (alert) => faults.push(alert.message()));
  page.on('console', (message) => /^Failed to load resource/.test(message.text()) || faults.push(message.text()));
  await page.addInitScript(() =>
    addEventListener('securitypolicyviolation', (event) => console.error(event.violatedDirective)));

  return Object.assign(page, {
    dialog,
    refresh: () => page.evaluate(() => dispatchEvent(new Event('online'))),
    shows: (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor(),
    press: (name, within = 'body') =>
      page.locator(within).getByRole('button', { name, exact: true, disabled: false }).press('Enter'),
    choose: (list, text) => page.locator(`${list} li`).filter({ hasText: text }).locator('button').press('Enter'),
    review: (text) => page.choose('#approvals', text),
    async confirm(name, reason) {
      await dialog.getByLabel('Reason').fill(reason);
      await page.press(name, 'dialog');
      await page.waitForFunction(() => document.querySelector('dialog [role=alert]')?.hidden !== true);
      assert.deepEqual(await dialog.getByRole('alert').allTextContents(), []);
    },
  });
}

const signedIn = await newPage({ httpCredentials: { username: 'any', password: adminTokens.alice } });

/** Loads the console afresh, over plain HTTP. Any fault fails the test. */
async function open(t, { page = signedIn, site = nginx, path = '/guard/' } = {}) {
  defer(t, async () => assert.deepEqual([faults.splice(0), await page.locator('img, #planted').count()], [[], 0]));

  await page.goto(site.url.replace('127.0.0.1', 'shop.example') + path);
  await page.locator('#link.good').waitFor();
  return page;
}

/** A request that waits until the test ends. */
async function ask(t, request) {
  const id = await nginx.ask(request);
  defer(t, () => nginx.decide(id, 'deny'));
  return id;
}

const posted = (type, body) => held('/ask', { body, headers: { 'content-type': type } });

/** The text of the body's view, with each mark in «». */
const bodyShown = (page) => page.locator('#body').evaluate((body) => {
  const copy = body.cloneNode(true);
  for (const mark of copy.querySelectorAll('.mark')) mark.textContent = `«${mark.textContent}»`;
  for (const part of copy.querySelectorAll('dt, dd, small')) part.before('|');
  return copy.textContent;
});

test('the page is for admins, and allows nothing but its own style and script', async () => {
  const { headers } = await nginx.request('/guard/', { headers: { authorization: `Bearer ${adminTokens.bob}` } });

  assert.equal((await nginx.request('/guard/')).status, 401);
  assert.equal(headers['cache-control'], 'no-store');
  assert.equal(headers['content-security-policy'].replace(/'sha256-[\w+/]{43}='/g, 'HASH'),
    "default-src 'none'; style-src HASH; script-src HASH; connect-src 'self'; img-src data:; base-uri 'none'; "
    + "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'");
});

test('an admin approves and denies, and planted markup stays text', async (t) => {
  const headers = { 'user-agent': `${userAgents.curl} ${markup}`, 'x-account': markup };
  const good = await nginx.pause(held(`/pause/good${markup}`, { body: JSON.stringify({ [markup]: markup }), headers }));
  const bad = await nginx.pause(held('/pause/bad', { body: markup, headers }));
  const page = await open(t);

  await page.locator('#approvals li').filter({ hasText: '/pause/good' }).getByRole('button').click();
  assert.equal((await page.dialog.innerText()).split(markup).length - 1, 3);
  assert.equal(await page.title(), '(2) Agent Guard');
  await page.press('Approve', 'dialog');
  await page.dialog.getByLabel('Reason').fill('not yet');
  await page.keyboard.press('Enter');
  await page.confirm('Approve', markup);
  assert.equal((await good.response).json.body, JSON.stringify({ [markup]: markup }));

  await page.review('/pause/bad');
  await page.shows('dialog', 'not the JSON that its type says');
  await page.dialog.getByLabel('Reason').pressSequentially('no');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  assert.equal((await bad.response).json.code, 'approval_denied');

  await page.getByLabel('All', { exact: true }).press('Space');
  await page.shows('#approvals li', `alice, just now: ${markup}`);
});

test('a body is laid out with nothing lost, changed or hidden', async (t) => {
  const form = 'application/x-www-form-urlencoded';
  const cases = [
    ['application/json', '{"2":1.10, "1":12345678901234567890,"\\u0032":[-0,1E3,{ }],"s":"a  \\"},\\n"}',
      '{\n  "2": 1.10,\n  "1": 12345678901234567890,\n  "\\u0032"«reads» 2«repeated»: [\n    -0,\n    1E3,\n    {}\n  ],\n'
      + '  "s": "a  \\"},\\n"\n}'],
    ['application/json', '"p\u0430y \u0430\u0440\u0440 \uff11 \u202ex\u200b\u200b\u00a0\u{e0041}\u3164 Zoë привет"',
      '"p\u0430«U+0430»y \u0430«U+0430»\u0440«U+0440»\u0440«U+0440» \uff11«U+FF11» «U+202E»x«U+200B ×2»«U+00A0»«U+E0041»'
      + '«U+3164» Zoë привет"'],
    [form, 'a=1+2&%61=%0A=&&b=%ff', '|a|1 2|sent as 1+2|a|sent as %61«repeated»|«LF»=|sent as %0A=|«empty»|«no value»'
      + '|b|%ff«cannot be decoded»'],
    ['text/plain', `\ufeffone\r\n${'\n'.repeat(500)}two\0`, '«U+FEFF»one«CR»«LF ×501»\ntwo«NUL»'],
    ['text/plain', `\\u${'\x01é'.repeat(5000)}`, `\\\\u${'\\u{0001}\\u{00E9}'.repeat(5000)}`],
    ['application/json', Buffer.from([0x22, 0xe9, 0x80, 0x22]), '"é«U+0080»"'],
  ].map(([type, body, shown]) => ({ request: posted(type, body), shown }));

  for (const { request } of cases) await ask(t, request);
  const page = await open(t);

  for (const { request, shown } of cases) {
    await page.review(request.path);
    assert.equal(await bodyShown(page), shown);

    await page.dialog.getByLabel('Bytes').press('Space');
    const digits = (await bodyShown(page)).split('\n').map((line) => line.slice(8, 56).replaceAll(' ', ''));
    assert.equal(digits.join(''), Buffer.from(request.body).toString('hex'));
    await page.keyboard.press('Escape');
  }
});

test('what an application may read otherwise is pointed out', async (t) => {
  const json = 'application/json';
  const form = 'application/x-www-form-urlencoded';
  const sent = (headers, body = '{"note":"&sum=999&"}') => held('/ask', { body, headers });
  const cases = [
    [sent({ 'content-type': `${json}; charset=UTF-8`, 'x-forwarded-host': 'shop.example' })],
    [sent({ 'content-type': `${form},/json` }), 'more than one type'],
    [sent({ 'content-type': [json, form] }), 'repeated', 'more than one type'],
    [sent({ 'content-type': form }), 'also valid JSON'],
    [sent({ 'content-type': `${json}; a="charset=utf-8"; charset=utf-7`, 'content-encoding': 'br' }), 'unpacks', 'another charset'],
    [sent({ 'x-http-method-override': 'DELETE' }, `{"sum":1,"SUM":"${' '.repeat(300)}"}`), 'the method', 'repeated', 'SP ×300'],
    [held('/ask/view/%2e%2e/%64elete#'), 'another path', 'cut off'],
    [sent({}, '"\u05d0100\u05d0999"')],
  ];
  const page = await open(t);

  for (const [request, ...warnings] of cases) {
    const id = await nginx.ask(request);
    await page.evaluate((approval) => globalThis.review(approval), await nginx.show(id));
    await nginx.decide(id, 'deny');

    const shown = await page.locator('dialog :is(.mark:not(.gloss), .notice.warn)').allTextContents();
    const expected = warnings.length ? [...warnings, 'Look at the red marks'] : [];
    assert.deepEqual(shown.map((text, i) => (text.includes(expected[i]) ? expected[i] : text)), expected);
  }

  const lefts = await page.locator('#body .foreign').evaluate(({ firstChild: text }) => [...text.data].map((_, i) => {
    const range = document.createRange();
    range.setStart(text, i);
    range.setEnd(text, i + 1);
    return range.getBoundingClientRect().left;
  }));
  assert.deepEqual(lefts, [...lefts].sort((a, b) => a - b), 'numbers are drawn in the order that they were sent');
});

test('on a phone, all of a long request comes before the buttons', async (t) => {
  const request = posted('application/json', `{"a":"${'w'.repeat(20_000)}${' '.repeat(2000)}","last":true}`);
  request.path += `&${'q'.repeat(900)}`;
  await ask(t, request);
  await signedIn.setViewportSize({ width: 340, height: 700 });
  defer(t, () => signedIn.setViewportSize(desk));
  const page = await open(t);

  await page.review('more');
  const overflows = await page.evaluate(() => [...document.querySelectorAll('html, dialog, dialog *')]
    .filter((element) => element.clientWidth > 0 && element.scrollWidth > element.clientWidth).map(({ tagName }) => tagName));
  const [last, approve] = await Promise.all([page.getByText('"last"'), page.getByRole('button', { name: 'Approve' })]
    .map((part) => part.boundingBox()));

  assert.deepEqual(overflows, []);
  assert.ok(last.y > 700 && approve.y > last.y);
});

test('a refresh moves nothing that is being read or typed', async (t) => {
  const first = await ask(t, held('/ask/first'));
  const second = await ask(t, held('/ask/second'));
  const page = await open(t);
  const row = page.locator('#approvals li').filter({ hasText: '/ask/second' });

  await row.hover();
  defer(t, () => page.mouse.move(0, 0));
  const before = await row.boundingBox();
  await nginx.decide(first, 'deny');
  await page.refresh();
  await page.shows('#approvals .gone', '/ask/first');
  assert.deepEqual(await row.boundingBox(), before);

  await page.review('/ask/second');
  await page.dialog.getByLabel('Reason').fill('half a rea');
  await ask(t, held('/ask/third'));
  await nginx.decide(second, 'deny', { as: 'bob' });
  await page.refresh();
  await page.shows('dialog', 'Meanwhile bob has denied this request.');
  await page.keyboard.type('son');

  assert.equal(await page.dialog.getByLabel('Reason').inputValue(), 'half a reason');
  assert.match(await page.dialog.innerText(), /\/ask\/second/);
  assert.ok(await page.dialog.getByRole('button', { name: 'Approve' }).isDisabled());
});

test('new requests reach somebody whose keyboard stays in the list, and a long list has pages', async (t) => {
  const askMany = (count, path) => Promise.all(Array.from({ length: count }, () => ask(t, held(path))));
  let ids = await askMany(6, '/ask');
  const page = await open(t);

  await page.locator('#approvals li button').first().press('Tab');
  for (const round of [1, 2, 3]) {
    await Promise.all(ids.map((id) => nginx.decide(id, 'deny')));
    ids = await askMany(6, `/ask/round${round}`);
    await page.refresh();
    await page.locator('#approvals li').filter({ hasText: `/ask/round${round}` }).nth(5).waitFor();
  }
  assert.equal(await page.locator('#approvals li:focus-within').count(), 1);

  await askMany(2, '/ask');
  await page.refresh();
  await page.press('Next', '#approvals');
  await page.shows('#approvals .pager', '7–8 of 8');
  assert.equal(await page.locator('#approvals li').count(), 2);
});

test('an answer for the page that has been left is not shown as the next one', async (t) => {
  const page = await open(t);
  const shown = await page.evaluate(async () => {
    const answers = [];
    let offset = 0;
    const refresh = globalThis.watch(() => `approvals?offset=${offset}`, (answer) => answers.push(answer), console.error);
    const underWay = refresh();

    offset = 6;
    await underWay;
    await refresh();
    return answers.length;
  });

  assert.equal(shown, 1);
});

test('an admin locks down and blocks, and lifts both', async (t) => {
  const page = await open(t);
  const untilAnswered = (status) =>
    until(async () => (await nginx.request('/shop', tool)).status === status, `a tool to get ${status}`);

  await page.press('Lockdown…');
  await page.getByLabel('Closed').press('Space');
  await page.getByLabel('Selectors').fill('class=nobody');
  await page.dialog.getByLabel('Reason').fill(markup);
  await page.keyboard.press('Enter');
  await page.shows('dialog [role=alert]', 'nobody');
  await page.getByLabel('Selectors').fill('');
  await page.confirm('Lock down', markup);
  await page.shows('#lockdown', 'Lockdown: closed');
  await untilAnswered(503);

  await page.press('Lift lockdown…');
  await page.confirm('Lift', 'over');
  await page.locator('#lockdown').waitFor({ state: 'hidden' });
  await untilAnswered(200);

  await page.press('Add a block…');
  await page.getByLabel('Kind').selectOption('address');
  await page.getByLabel('Value').fill('127.0.0.1');
  await page.confirm('Block', markup);
  await untilAnswered(403);

  await page.press('Lift', '#blocks');
  await page.confirm('Lift', 'over');
  await untilAnswered(200);
});

test('an admin settles unknown outcomes', async (t) => {
  const orders = [order('/orders/one'), order('/orders/two')];
  for (const request of orders) {
    origin.serve(request.path, { body: 'lost', cut: true });
    await nginx.request(request).catch(() => {});
    origin.serve(request.path, { status: 201 });
  }
  await until(async () => (await api(nginx, 'GET outcomes')).json.total === 2, 'the outcomes to be unknown');
  const page = await open(t);

  await page.choose('#outcomes', /orders\/one.*in a sandbox/);
  await page.shows('dialog dd', 'ephemeral');
  await page.confirm('Release', 'it never ran');
  assert.equal((await nginx.request(orders[0])).status, 201);

  await page.press('Find by key…');
  await page.getByLabel('Idempotency key').fill(orders[1].headers['idempotency-key']);
  await page.press('Find', 'dialog');
  await page.getByLabel('Status').fill('202');
  await page.getByLabel('Body').fill('{"order":7}');
  await page.confirm('Complete', 'it ran');
  const { status, json } = await nginx.request(orders[1]);
  assert.deepEqual([status, json], [202, { order: 7 }]);
});

test('an admin forks and deletes a sandbox', async (t) => {
  await nginx.request(held('/trial', { headers: { 'x-account': markup } }));
  const page = await open(t);
  const count = async () => (await api(nginx, 'GET sandboxes')).json.total;

  await page.press('Manage');
  await page.confirm('Fork', 'a second try');
  assert.equal(await count(), 2);

  await page.choose('#sandboxes', 'a fork');
  await page.confirm('Delete', 'done');
  assert.equal(await count(), 1);
});

test("the fleet's challenges are shown", async (t) => {
  await nginx.request('/gate', tool);
  await until(async () => (await api(nginx, 'GET traffic')).json.challenges.length, 'the challenge to be reported');
  const page = await open(t);

  await page.shows('#traffic-whose', 'Whole fleet: 1 machine');
  await page.shows('#refusals tr', /^Challenge problem1$/);
});

test('with no Redis, under user= and another prefix, it shows traffic and a lost connection', async (t) => {
  origin.serve('/who', ({ headers }) => (headers.cookie ? { headers: { 'x-user': 'ops' } } : { status: 401 }));
  const site = await startNginx(t, {
    workers: 1,
    http: 'agent_bot curl operator=curl purpose=tool;',
    server: `
      location /shop { agent_guard on; agent_rule deny purpose=tool; proxy_pass ${origin.url}; }
      location = /who { proxy_pass ${origin.url}; proxy_pass_request_body off; proxy_set_header Content-Length ""; }
      location /a/b { auth_request /who; auth_request_set $who $upstream_http_x_user; agent_admin user=$who; }`,
  });
  for (let i = 0; i < 3; i++) await site.request('/shop', tool);
  const cookies = [{ name: 'sid', value: '1', domain: 'shop.example', path: '/' }];
  const page = await open(t, { site, path: '/a/b', page: await newPage({ storageState: { cookies } }) });

  await page.shows('#admin', 'Signed in as ops');
  await page.shows('#traffic-whose', 'Only this machine');
  await page.shows('#agents tr', 'curl anonymous33');
  await page.shows('#refusals tr', /^deny nginx.conf:\d+3$/);
  await page.shows('#approvals', 'This needs agent_redis.');

  await page.getByText('Show as a table').click();
  await page.locator('#chart-table tr').nth(60).waitFor();
  const anonymous = await page.locator('#chart-table td:nth-child(5)').allTextContents();
  assert.equal(anonymous.reduce((sum, text) => sum + Number(text), 0), 3);

  await page.locator('#chart').focus();
  await page.keyboard.press('Home');
  await page.shows('#legend button', 'Anonymous 0');

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.press('Switch between light and dark');
  assert.notEqual(await background(), light);

  await page.press('Lockdown…');
  await page.confirm('Lock down', 'a drill');
  await page.shows('#lockdown', 'ops, just now: a drill');

  await site.stop();
  await page.refresh();
  await page.shows('#offline', 'nginx does not answer. What you see is from');
  await site.start();
  await page.refresh();
  await page.locator('#offline').waitFor({ state: 'hidden' });

  await page.context().clearCookies();
  await page.refresh();
  await page.shows('#offline', 'You are no longer signed in.');
});
