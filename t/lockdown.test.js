import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { afterEach, describe, test } from 'node:test';
import { clients, startBannedSite } from './lib/banned-site.js';
import { api, startOrigin, thisFile, until } from './lib/index.js';
import { outcomeFor } from './lib/sealed-log.js';

const origin = await startOrigin(thisFile);
const nginx = await startBannedSite(thisFile, {
  serverName: 'shop.example blog.example',
  http: `
    server { include listen.conf; server_name wiki.example; agent_guard on; location / { empty_gif; } }`,
  server: `
    agent_log agents.jsonl;
    location /partner { agent_exempt from=203.0.113.2; empty_gif; }
    location /dry { agent_guard dry_run; empty_gif; }
    location /off { agent_guard off; empty_gif; }
    location /returns { return 200; }
    location /any { satisfy any; allow all; empty_gif; }
    location /slow { auth_request /auth; proxy_pass ${origin.url}; }
    location = /auth { internal; proxy_pass ${origin.url}; }
    location = /robots.txt { proxy_pass ${origin.url}; }`,
});

const write = { method: 'POST' };
const state = async (site = nginx) => (await api(site, 'GET lockdown')).json;
const secondsLeft = ({ expires, change }) => (Date.parse(expires) - Date.parse(change.at)) / 1000;

describe('a lockdown', () => {
  afterEach(() => nginx.lock('off'));

  test('is off at first', async () => {
    assert.deepEqual(await state(), { mode: 'off', lockdowns: [], shared: false });
    assert.equal(await nginx.refused(), '');
  });

  test('turns away automation, but not people, proven search engines or webhooks, at once on every worker', async () => {
    const answer = await nginx.lock('closed');
    assert.deepEqual([answer.mode, answer.change.by, answer.change.reason, answer.warning],
      ['closed', 'alice', 'a drill', undefined]);
    assert.ok(Math.abs(secondsLeft(answer) - 3600) <= 1);
    assert.deepEqual(await state(), answer);

    for (const path of ['/', '/returns', '/any']) assert.equal(await nginx.refused({ path }), 'tool buyer impostor');

    const { status, headers, json, text } = await nginx.request(clients.tool);
    assert.deepEqual([status, json.code, json.mode, headers['retry-after'], headers['cache-control']],
      [503, 'lockdown', 'closed', '300', 'no-store']);
    assert.doesNotMatch(text, /drill|alice/);

    assert.equal((await nginx.lock('off', { reason: 'over' })).change.reason, 'over');
    assert.equal(await nginx.refused(), '');
  });

  test('that is read_only stops writes alone', async () => {
    await nginx.lock('read_only');
    assert.equal(await nginx.refused(), '');
    assert.equal(await nginx.refused(write), 'tool buyer impostor');
  });

  test('ends by itself, and does not bring back the longer one that it replaced', async () => {
    await nginx.lock('closed');
    await nginx.lock('closed', { ttl: 60 });
    assert.ok((await nginx.request(clients.tool)).headers['retry-after'] <= 60);
    await nginx.lock('closed', { ttl: '1s' });
    await nginx.untilStatus(200);
    assert.equal((await state()).mode, 'off');
  });

  test('reaches people only by class=, and vital bots only by that or by name', async () => {
    for (const [selectors, expected] of [
      ['path=/cart', 'tool buyer impostor'],
      ['path=/other', ''],
      ['class=any  path=~^/ca', 'person tool buyer finder hook impostor'],
      [['class=verified'], 'buyer finder hook'],
      [['operator=Example Labs'], 'buyer'],
      [['purpose=search'], 'finder impostor'],
      [['bot=!Buyer'], 'tool impostor'],
      [['from=203.0.113.0/24', 'method=GET'], 'tool'],
      [[], 'tool buyer impostor'],
    ]) {
      await nginx.lock('closed', { selectors });
      assert.equal(await nginx.refused({ path: '/cart' }), expected, `${selectors}`);
    }
  });

  test('with a mistake is refused, and changes nothing', async () => {
    for (const [body, detail] of [
      [{ mode: undefined }, /"mode" must be/],
      [{ mode: 'readonly' }, /"mode" must be/],
      [{ mode: true }, /must be a string/],
      ...[0, -1, 1.5, '', 'soon', '31d', []].map((ttl) => [{ ttl }, /"ttl" must be/]),
      ...['', '.', 'https://shop.example', 'shop.example:443', '*.example', 'a,b', 'a'.repeat(256)]
        .map((host) => [{ host }, /"host" must be one name/]),
      ...['', ' ', [''], [1], {}, 7, `path=/${'a'.repeat(1000)}`].map((selectors) => [{ selectors }, /"selectors" must be/]),
      [{ selectors: 'clas=signed' }, /unknown selector/],
      [{ selectors: 'class=singed' }, /unknown class "singed"/],
      [{ selectors: 'bot=Byer' }, /unknown bot "Byer"/],
      [{ selectors: 'path=~(' }, /"path=~\("/],
      [{ selectors: 'if=$arg_a' }, /cannot read variables/],
      [{ selectors: ['path=/a class=any'] }, /has a space/],
      [{ selectors: 'class=signed class=verified' }, /no class is left/],
      [{ mode: 'read_only', selectors: 'method=GET' }, /stops only writes/],
      [{ mode: 'off', selectors: 'bot=Buyer' }, /takes no "selectors"/],
      [{ selector: 'bot=Buyer' }, /Unknown member "selector"/],
    ]) {
      const { status, json } = await api(nginx, 'PUT lockdown', { mode: 'closed', reason: 'a drill', ...body });
      assert.equal(status, 400, JSON.stringify(body));
      assert.match(json.detail, detail);
    }
    assert.equal(await nginx.refused(write), '');
  });

  test('for one host leaves that of another in force', async () => {
    const statuses = (...hosts) => Promise.all(hosts.map((host) => nginx.status(clients.tool, { host })));
    const all = () => statuses('shop.example', 'blog.example', 'wiki.example');

    assert.equal((await nginx.lock('closed', { host: 'Shop.Example.' })).host, 'shop.example');
    assert.deepEqual(await all(), [503, 200, 200]);
    assert.deepEqual(await statuses('SHOP.example.:8080', 'made-up.example'), [503, 503]);

    const answer = await nginx.lock('closed', { host: 'wiki.example' });
    assert.deepEqual([answer.host, answer.lockdowns.length, answer.warning], ['wiki.example', 2, undefined]);
    assert.deepEqual(await all(), [503, 200, 503]);

    assert.equal((await nginx.lock('off', { host: 'shop.example' })).host, 'wiki.example');
    assert.deepEqual(await all(), [200, 200, 503]);

    await nginx.lock('closed');
    assert.equal((await nginx.lock('off', { host: 'blog.example' })).mode, 'closed');
    assert.deepEqual((await nginx.lock('off')).lockdowns, []);
    assert.deepEqual(await all(), [200, 200, 200]);

    assert.match((await nginx.lock('closed', { host: 'shpo.example' })).warning, /check its spelling/);
  });

  test('spares the exempt, open paths, the admin and the metrics, and is only noted in a dry run', async () => {
    await nginx.lock('closed', { selectors: 'class=any' });
    assert.equal(await nginx.refused({ path: '/partner' }), 'person buyer finder hook impostor');
    for (const path of ['/robots.txt', '/.well-known/acme-challenge/a', '/metrics', '/off', '/dry']) {
      assert.equal(await nginx.refused({ path }), '', path);
    }

    assert.equal((await nginx.request('/robots.txt?page=orders')).json.target, '/robots.txt');
    assert.equal(await nginx.status(clients.tool, { path: '/robots.txt', ...write }), 503);
    assert.equal((await outcomeFor(nginx, '/dry')).agent_guard.dry_refusal, 'lockdown');

    const { text } = await nginx.request('/metrics');
    assert.match(text, /^agent_guard_bans\{kind="lockdown"\} 1$/m);
    assert.match(text, /^agent_guard_ban_refusals_total\{kind="lockdown",mode="dry_run"\} 6$/m);
  });

  test('stops a request that was waiting as it began', async () => {
    const barrier = origin.hold('/auth');
    const status = nginx.status(clients.tool, { path: '/slow', ...write });
    await barrier.reached(1);
    await nginx.lock('read_only');
    barrier.release();
    assert.deepEqual([await status, origin.hits('/slow')], [503, 0]);
  });

  test('is told to the webhook', async (t) => {
    const site = await startBannedSite(t, { http: `agent_notify ${origin.url}/told events=lockdown;` });
    await site.lock('read_only', { reason: 'a flood of orders' });
    const { body } = await until(() => origin.requests.find(({ target }) => target === '/told'));
    assert.match(`${body}`, /read_only.*alice.*a flood of orders/s);
  });
});

describe('lockdowns and blocks', () => {
  test('outlast a reload, another agent_memory, a crash and a restart; so does their lifting', async (t) => {
    const site = await startBannedSite(t, { http: 'include memory.conf;', files: { 'memory.conf': '' } });
    await site.block({ address: '203.0.113.1' });
    const before = await site.lock('closed', { selectors: 'bot=Buyer' });

    for (const upset of [
      () => site.reload(),
      () => site.reload({ files: { 'memory.conf': 'agent_memory 256k;' } }),
      () => site.killWorker(),
      () => site.restart(),
    ]) {
      await upset();
      assert.equal(await site.refused(), 'person buyer');
      assert.deepEqual(await state(site), before);
    }

    await site.lock('off');
    await site.lift((await api(site, 'GET blocks')).json.blocks[0]);
    await site.restart();
    assert.equal(await site.refused(), '');
  });

  test('move with the state directory', async (t) => {
    const site = await startBannedSite(t, { workers: 1 });
    await site.lock('closed');

    const conf = readFileSync(site.path('nginx.conf'), 'utf8');
    writeFileSync(site.path('nginx.conf'), conf.replace(site.path('state'), site.path('moved')));
    site.signal('SIGHUP');
    await until(() => existsSync(site.path('moved/bans')), 'the file in its new place');
    assert.deepEqual(readFileSync(site.path('moved/bans')), readFileSync(site.path('state/bans')));
  });

  test('keep the names that a changed catalog still has', async (t) => {
    const site = await startBannedSite(t, {
      workers: 1, http: 'include more.conf;', files: { 'more.conf': 'agent_bot Gone operator=Gone purpose=tool;' },
    });
    await site.lock('closed', { selectors: 'bot=Gone,Buyer' });
    await site.reload({ files: { 'more.conf': '' } });
    assert.equal(await site.refused(), 'buyer');
    await site.log.waitFor(/cannot follow all of a lockdown's selectors: unknown bot "Gone"/);
  });

  test('are read from a file of version 1, and a bad file does not stop nginx', async (t) => {
    const site = await startBannedSite(t, { workers: 1 });
    await site.lock('closed');
    assert.match(readFileSync(site.path('state/bans'), 'latin1'), /^agent-guard-bans version=1\n.*a drill$/s);

    const far = '3800000000000000';
    const ban = Buffer.from(`01${far}1000000000000000${far}0100 0005 4275796572 0000 0003 6f7073 0003 776879`.replaceAll(' ', ''), 'hex');
    const file = (version, ...rest) => Buffer.concat([Buffer.from(`agent-guard-bans version=${version}\n`), ...rest]);

    for (const [content, refused, complains] of [
      [file(1, ban), 'buyer', false],
      [file(1, ban, ban.subarray(0, 30)), 'buyer', true], [file(2, ban), '', true], ['', '', true],
    ]) {
      await site.stop();
      writeFileSync(site.path('state/bans'), content);
      const mark = site.log.mark();
      await site.start();
      assert.equal(await site.refused(), refused);
      assert.equal(site.log.lines(/bans" is damaged or of a later version/, mark).length > 0, complains);
    }
  });

  test('hold when they cannot be saved, and say so', async (t) => {
    const site = await startBannedSite(t, { workers: 1 });
    mkdirSync(site.path('state/bans'));
    assert.match((await site.lock('closed')).warning, /not saved/);
    assert.equal(await site.status(), 503);
    assert.match((await site.request('/metrics')).text, /^agent_guard_bans_unsaved 1$/m);

    rmSync(site.path('state/bans'), { recursive: true });
    await site.restart();
    assert.equal(await site.status(), 503);
  });
});
