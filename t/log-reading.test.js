// "log trace" and "log summary", on the logs of two machines.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  agentGuard, mutate, newSecret, realip, seeded, startNginx, startOrigin, tempDir, thisFile, userAgents, writeFiles,
} from './lib/index.js';
import { linesOf, logName, outcomeFor } from './lib/sealed-log.js';

const origin = await startOrigin(thisFile);
const dir = tempDir('logs');

const options = {
  files: {
    'secret': newSecret(),
    'rules.conf': 'agent_rule deny purpose=training;\nagent_rule deny class=spoofed;\n',
  },
  http: 'agent_secret secret; agent_bot Trainer operator=Example purpose=training;',
  server: `${realip}
    agent_guard on;
    include rules.conf;
    agent_session $cookie_sid;
    agent_log ${logName} bodies=1k field=account:$http_x_user;
    location / { proxy_pass ${origin.url}; }
    location /dry { agent_guard dry_run; proxy_pass ${origin.url}; }`,
};
const machines = [await startNginx(thisFile, options), await startNginx(thisFile, options)];

const ann = {
  'user-agent': userAgents.browser, 'x-forwarded-for': '192.0.2.1', 'x-user': 'ann', 'cookie': 'sid=anns-own-session',
};
const trainer = { 'user-agent': 'Trainer/1.0', 'x-forwarded-for': '198.51.100.9' };

const visits = [
  ['/first', ann], ['/denied', trainer], ['/order', { ...ann, 'idempotency-key': 'key-1' }, 'tea\x1b[2J'],
  ['/dry', trainer], ['/%1b[2J%9b', ann],
];
const outcomes = [];

for (const [i, [path, headers, body]] of visits.entries()) {
  await machines[i % 2].request(path, { headers, body });
  outcomes.push(await outcomeFor(machines[i % 2], (record) => record.url.path.startsWith(path.slice(0, 4))));
}

for (const machine of machines) await machine.stop();
writeFiles(dir, { 'two.gz': gzipSync(readFileSync(machines[1].path(logName))) });

const logs = [join(dir, 'two.gz'), machines[0].path(logName)];
const secret = ['--secret', machines[0].path('secret')];

async function traced(...filters) {
  const { stdout } = await agentGuard(['log', 'trace', '--json', ...filters, ...logs]);
  const ids = outcomes.map(({ http }) => http.request.id);
  return JSON.parse(stdout).requests.map(({ outcome }) => ids.indexOf(outcome.http.request.id));
}

for (const [name, filters, expected] of [
  ['no filter', [], [0, 1, 2, 3, 4]],
  ['an account', ['--account', 'ann'], [0, 2, 4]],
  ['a part of an account', ['--account', 'an'], []],
  ['a session', [...secret, '--session', 'anns-own-session'], [0, 2, 4]],
  ["a session's fingerprint", ['--session', outcomes[0].agent_guard.session], [0, 2, 4]],
  ['an idempotency key', [...secret, '--idempotency-key', '"key-1"'], [2]],
  ['an id', ['--id', outcomes[3].http.request.id], [3]],
  ['a range', ['--ip', '198.51.100.0/24'], [1, 3]],
  ['a bot', ['--bot', 'trainer'], [1, 3]],
  ['two filters', ['--bot', 'trainer', '--since', outcomes[2].event.start], [3]],
  ['an end', ['--since', '1h', '--until', outcomes[1].event.start], [0, 1]],
]) {
  test(`trace with ${name} gives its requests in order`, async () => {
    assert.deepEqual(await traced(...filters), expected);
  });
}

test('a filter that cannot work is explained', async () => {
  for (const [filter, message] of [
    [['--session', 'x'], /add --secret/], [['--account', ''], /is empty/], [['--since', '2027-02-30'], /is no time/],
    [['--ip', 'shop.example'], /shop\.example/],
  ]) {
    const { status, stderr } = await agentGuard(['log', 'trace', ...filter, ...logs]);
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});

test("trace's rows have the fate, the rule and the body, and no control character", async () => {
  const { status, stdout } = await agentGuard(['log', 'trace', ...secret, '--bodies', ...logs]);
  assert.equal(status, 0);
  assert.match(stdout, /^[ -~\n]+$/);
  assert.match(stdout, /198\.51\.100\.9 +anonymous Trainer +403 +denied +rules\.conf:1 +GET \/denied\n/);
  assert.match(stdout, /browser +200 +forwarded +- +POST \/order\n +body: tea\\u001b\[2J\n/);
  assert.match(stdout, /GET \/dry\n +would be refused: denied\n/);
  assert.deepEqual(stdout.match(/(?<=its class is due to: ).*/g), ['no_proof_published', 'no_proof_published']);
  assert.match(stdout, /resolved to: \/\\u001b/);
});

test('a write with no outcome is marked, and a torn line named', async () => {
  const lines = linesOf(machines[0]).map((line) => (/"outcome".*"POST"/.test(line) ? line.slice(0, 200) : line));
  const { status, stdout, stderr } = await agentGuard(['log', 'trace'], { input: lines.join('\n') });
  assert.equal(status, 1);
  assert.match(stdout, /NO OUTCOME .* POST \/order\n/);
  assert.match(stdout, /Requests: 3\..*with no outcome: 1\./);
  assert.match(stderr, /^\(standard input\):\d+: the line is torn/);
});

test('summary counts who came, what they got, and the rules used and unused', async () => {
  const { requests, ...tables } = JSON.parse((await agentGuard(['log', 'summary', '--json', ...logs])).stdout);
  const [idle, busy] = machines.map((machine) => machine.path('rules.conf'));

  assert.deepEqual([requests, tables.from, tables.until], [5, outcomes[0].event.start, outcomes[4].event.start]);
  assert.deepEqual(['who', 'writes', 'addresses', 'statuses', 'refused', 'dry_run', 'rules'].map((name) => tables[name].counts), [
    { 'browser': 3, 'anonymous Trainer': 2 }, { browser: 1 }, { '192.0.2.1': 3, '198.51.100.9': 2 }, { 200: 4, 403: 1 },
    { 'anonymous Trainer: denied': 1 }, { 'anonymous Trainer: denied': 1 },
    { [`${busy}:1`]: 2, [`${busy}:2`]: 0, [`${idle}:1`]: 0, [`${idle}:2`]: 0 },
  ]);
  assert.match((await agentGuard(['log', 'summary', ...logs])).stdout, / 0 +\S+rules\.conf:2 \(none of these requests\)\n/);
});

const template = linesOf(machines[0]).find((line) => line.includes('/first'));

test('among more addresses than summary keeps, the busy one stays on top', async () => {
  const input = Array.from({ length: 60_000 }, (_, i) => template.replace('192.0.2.1', i % 10 ? `2001:db8::${i.toString(16)}` : '$&'));
  const { addresses } = JSON.parse((await agentGuard(['log', 'summary', '--json'], { input: input.join('\n') })).stdout);
  assert.deepEqual([addresses.slack, Object.entries(addresses.counts)[0]], [1, ['192.0.2.1', 5999]]);
});

test('more matches than fit in memory come out in order', async () => {
  const random = seeded(3);
  const starts = Array.from({ length: 30_000 }, () => new Date(1e12 + random(1e9)).toISOString());
  const input = starts.map((start, i) => template.replace(/(?<="start":")[^"]*/, start).replace('/first', `/${i}`));
  const { stdout } = await agentGuard(['log', 'trace'], { input: input.join('\n') });
  assert.deepEqual(stdout.match(/^2\S+/gm), starts.sort());
});

test('damaged lines never give a control character or unsound JSON', async () => {
  const [random, lines] = [seeded(4), linesOf(machines[0])];
  const input = Array.from({ length: 5000 }, () => mutate(lines[random(lines.length)], random)).join('\n');
  for (const command of ['trace', 'summary']) {
    const { status, stdout, stderr } = await agentGuard(['log', command, '--json'], { input });
    assert.equal(status, 1);
    assert.match(stdout + stderr, /^[ -~\n]+$/);
    assert.ok(JSON.parse(stdout).requests);
  }
});
