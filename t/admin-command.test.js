// The commands that drive the admin API, against a real one.

import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { held, startApprover } from './lib/approvals.js';
import {
  adminTokens, agentGuard, api, reservePort, startNginx, startOrigin, startRedis, tempDir, testCa, thisFile, tokenLine,
  until, userAgents, writeFiles,
} from './lib/index.js';
import { answerOf, order } from './lib/keyed-site.js';

const cwd = tempDir();
const origin = await startOrigin(thisFile);
const redis = await startRedis(thisFile, { appendOnly: true });
const nginx = await startApprover(thisFile, redis, origin, {
  listen: ['tls'],
  server: `
    location /orders { agent_idempotency on; proxy_pass ${origin.url}; }
    location /play { agent_rule sandbox=@copy class=automated; proxy_pass ${origin.url}; }
    location @copy { proxy_pass ${origin.url}; }`,
});

const settings = { AGENT_GUARD_URL: `${nginx.url}/guard`, AGENT_GUARD_TOKEN: adminTokens.alice, LC_ALL: 'C.UTF-8' };
const command = (args, { env, input } = {}) =>
  agentGuard(typeof args === 'string' ? args.split(' ') : args, { cwd, input, env: { ...process.env, ...settings, ...env } });

async function printed(args, options) {
  const { status, stdout, stderr } = await command(args, options);
  assert.deepEqual([status, stderr], [0, '']);
  return stdout;
}

const json = async (args, options) => JSON.parse(await printed(`${args} --json`, options));
const asTool = (headers) => ({ headers: { 'user-agent': userAgents.curl, ...headers } });

test('token appends a line that nginx accepts, even to a file with no last line end', async (t) => {
  const first = (await printed('token ops admins')).trim();
  assert.equal(statSync(join(cwd, 'admins')).mode & 0o777, 0o600);
  writeFiles(cwd, { admins: readFileSync(join(cwd, 'admins'), 'utf8').trim() });
  const { token } = await json('token night-shift admins');

  const admins = readFileSync(join(cwd, 'admins'), 'utf8');
  assert.equal(admins, tokenLine('ops', first) + tokenLine('night-shift', token));

  const site = await startNginx(t, { files: { admins }, server: 'location /g/ { agent_admin tokens=admins; }' });
  writeFiles(cwd, { token: `\ufeff${token}\r\n` });
  assert.equal((await json(`status --url ${site.url}/g/ --token-file token`)).admin, 'night-shift');
  assert.equal((await json(`status --url ${site.url}/g --token-file -`, { input: first })).admin, 'ops');
});

test('token prints both without a file', async () => {
  const [, token, , , line] = (await printed('token ops')).split('\n');
  assert.equal(`${line}\n`, tokenLine('ops', token));
});

test('an approval is shown whole, with nothing that a terminal would hide or obey', async () => {
  const body = 'café 注文\u001b[2J\r\nstate approved\u202e\u200b\u3164\u0000\u009b<U+0041>';
  const request = held('/ask', { body, headers: { 'content-type': 'text/plain', 'x-account': 'a\u009bb' } });
  const id = await nginx.ask(request);

  const shown = await printed(`approvals show ${id}`);
  assert.ok(shown.includes(`\n| POST ${request.path}\n`));
  assert.ok(shown.endsWith('|\n| café 注文<U+001B>[2J<U+000D>\n| state approved<U+202E><U+200B><U+3164><U+0000><U+009B><U+003C>U+0041>\n'), shown);
  assert.match(await printed(`approvals show ${id}`, { env: { LC_ALL: 'C' } }), /\| caf<U\+00E9> <U\+6CE8>/);

  const [heading, row] = (await printed('approvals --state pending')).split('\n');
  assert.equal(row.indexOf('a<U+009B>b'), heading.indexOf('ACCOUNT'));
  assert.equal(row.indexOf('POST'), heading.indexOf('METHOD'));

  const text = await printed(`approvals show ${id} --json`);
  assert.match(text, /^[ -~\n]+$/);
  assert.equal(JSON.parse(text).body, body);
});

test('approvals are decided once', async () => {
  const [yes, no] = [held(), held()];
  const [approved, denied] = [await nginx.ask(yes), await nginx.ask(no)];

  assert.match(await printed(`approvals approve ${approved} --reason fine`), /^decision\.by +alice$/m);
  assert.equal((await json(`approvals deny ${denied} --reason no`)).state, 'denied');
  assert.deepEqual([(await nginx.request(yes)).status, (await nginx.request(no)).status], [200, 403]);

  const { status, stderr } = await command(`approvals approve ${denied} --reason again`);
  assert.deepEqual([status, /already_decided/.test(stderr)], [1, true]);
});

test('lockdown is set, shown and lifted', async () => {
  const set = await json('lockdown closed --reason drill --ttl 10m --selector class=automated --selector path=/orders');
  assert.deepEqual([set.mode, set.selectors], ['closed', ['class=automated', 'path=/orders']]);
  assert.match(await printed('lockdown'), /^mode +closed\n(.*\n)*change\.reason +drill$/m);
  await until(async () => (await nginx.request('/orders', asTool())).status === 503);

  assert.equal((await json('lockdown off --reason over')).mode, 'off');
  await until(async () => (await nginx.request('/orders', asTool())).status === 200);
});

test('a block is added, listed and lifted', async () => {
  assert.equal(await printed('block'), 'There are no such blocks.\n');
  const { id } = await json('block add --session - --ttl 5m --reason stolen', { input: 'the-session\n' });
  await until(async () => (await nginx.request('/orders', asTool({ cookie: 'sid=the-session' }))).status === 403);

  assert.match(await printed('block list'), new RegExp(`^ID +KIND +EXPIRES +BY +REASON\n${id} +session +\\S+ +alice +stolen\n$`));
  await printed(`block lift ${id} --reason mended`);
  assert.equal((await json('block')).total, 0);
});

test('outcomes are found, released and completed', async () => {
  const requests = ['a&b=c+d%20e-0123456789', undefined].map((key) => order('/orders', { key }));
  const ids = [];

  for (const request of requests) {
    origin.serve(request.path, { cut: true });
    await nginx.request(request).catch(() => {});
    origin.serve(request.path, {});
    ids.push((await until(async () => (await json(`outcomes --key ${request.headers['idempotency-key']}`))
      .outcomes.find(({ state }) => state === 'unknown'))).id);
  }

  assert.match(await printed('outcomes'), new RegExp(`^${ids[0]} +unknown .* POST +/orders `, 'm'));
  await printed(`outcomes release ${ids[0]} --reason absent`);
  await printed(`outcomes complete ${ids[1]} --status 201 --body - --content-type text/csv --reason present`, { input: 'order,7\n' });

  const replay = await nginx.request(requests[1]);
  assert.deepEqual([answerOf(await nginx.request(requests[0])), answerOf(replay), replay.headers['content-type'], replay.text],
    ['200', '201 replayed', 'text/csv', 'order,7\n']);
});

test('a key is in no URL, and an empty option is not taken for none', async (t) => {
  const mock = await startOrigin(t, { body: '{"outcomes": []}' });
  await printed(`outcomes --url ${mock.url} --key private-key --account private-account`);
  assert.deepEqual([mock.last.target, JSON.parse(mock.last.body)],
    ['/api/outcomes/search', { key: 'private-key', account: 'private-account' }]);

  for (const args of [['outcomes', '--key'], ['lockdown', 'off', '--reason', 'over', '--host']]) {
    const { status, stderr } = await command([...args, '', '--url', mock.url]);
    assert.deepEqual([status, mock.requests.length], [2, 1]);
    assert.match(stderr, /is empty/);
  }
});

test('sandboxes are listed, forked and deleted', async () => {
  await nginx.request('/play', asTool({ 'x-account': 'ann' }));
  const [{ name }] = (await json('sandboxes')).sandboxes;
  const fork = await json(`sandboxes fork ${name} --reason trial`);
  assert.match(await printed('sandboxes'), new RegExp(`^${fork.name} +true +${name} `, 'm'));

  await printed(`sandboxes delete ${name} --reason done`);
  assert.equal((await command(`sandboxes show ${name}`)).status, 1);
});

test('a list is fetched to its end', async () => {
  const before = (await json('approvals')).total;
  for (let i = 0; i < 40; i++) await nginx.ask(held('/ask', { body: 'x'.repeat(60_000) }));
  assert.ok((await api(nginx, 'GET approvals?limit=1000')).json.next_offset);

  const { approvals, total } = await json('approvals');
  assert.deepEqual([new Set(approvals.map(({ id }) => id)).size, total], [before + 40, before + 40]);
});

test('HTTPS needs a certificate that is trusted', async () => {
  const url = `https://127.0.0.1:${nginx.ports.tls}/guard/`;
  assert.match((await command(`block --url ${url}`)).stderr, /certificate/);
  await printed(`block --url ${url} --ca ${testCa().path}`);
});

test('a mistake gives status 2 and its cause, and never the token', async (t) => {
  origin.serve('/api/status', { redirect: `${origin.url}/elsewhere` });
  for (const [args, cause, env] of [
    ['status', /set AGENT_GUARD_URL/, { AGENT_GUARD_URL: '' }],
    ['status', /set AGENT_GUARD_TOKEN/, { AGENT_GUARD_TOKEN: '' }],
    ['status', /admin_token_wrong/, { AGENT_GUARD_TOKEN: 'hunter2' }],
    ['status', /on one line/, { AGENT_GUARD_TOKEN: 'hunter2\r\nX: y' }],
    ['status --token hunter2', /cannot read the file of the token/],
    [`status --url http://shop.example/guard --proxy ${origin.url}`, /must start with https/],
    ['status --url https://ops:hunter2@127.0.0.1/', /no password/],
    [`status --url ${origin.url}`, /status 302, and not as the admin API does/],
    [`status --url http://127.0.0.1:${await reservePort(t)}`, /no answer from/],
    ['lockdown closed', /needs --reason/],
    ['lockdown shut --reason r', /no action "shut"/],
    ['lockdown closed --ttl soon --reason r', /"ttl" must be a time/],
    ['block --address 203.0.113.7', /"list" takes no --address/],
    ['block add 203.0.113.7 --reason r', /one argument too many/],
    ['approvals approve --reason r', /needs the ID/],
    ['sandboxes delete ../blocks --reason r', /needs the NAME/],
    ['outcomes complete i --status ok --reason r', /--status needs a NUMBER/],
    ['token a:b', /no colon/],
    ['token ops missing/admins', /cannot append/],
  ]) {
    const { status, stdout, stderr } = await command(`${args} --json`, { env });
    assert.equal(status, 2, args);
    assert.match(JSON.parse(stdout).error, cause);
    assert.doesNotMatch(stderr, /hunter2/);
  }
  assert.equal(origin.hits('/elsewhere'), 0);
});

test('status is a finding while Redis is down', async () => {
  assert.match(await printed('status'), /^redis\.state +up$/m);
  await redis.kill();
  const { stdout } = await until(() => command('status').then((result) => result.status === 1 && result));
  assert.match(stdout, /^redis\.\w+ +down$/m);
  assert.equal((await command('outcomes')).status, 2);
});
