// "log verify" passes what nginx has written, and finds every change to it.

import assert from 'node:assert/strict';
import { createHash, createPrivateKey, sign } from 'node:crypto';
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  agentGuard, fleetOf, mutate, root, seeded, startNginx, startRedis, tempDir, thisFile, until, writeFiles,
} from './lib/index.js';
import { linesOf, logName, untilOpened, untilSealed } from './lib/sealed-log.js';

const server = `agent_log ${logName}; location / { empty_gif; }`;
const redis = await startRedis(thisFile);
const nginx = await startNginx(thisFile, { ...fleetOf(redis), workers: 3, server });
const pub = nginx.path('state/log.pub');
const dir = tempDir('logs');

const visit = (site, count) => Promise.all(Array.from({ length: count }, (_, i) => site.request(`/${i}`)));

async function rotate(name) {
  renameSync(nginx.path(logName), nginx.path(name));
  nginx.signal('SIGUSR1');
  await untilOpened(nginx);
}

for (const name of ['old', 'middle']) {
  await untilOpened(nginx);
  await visit(nginx, 10);
  await nginx.reload();
  await untilOpened(nginx);
  await visit(nginx, 10);
  await rotate(name);
}

await visit(nginx, 10);
await untilSealed(nginx, 10);
const live = linesOf(nginx);
const chainOf = (line) => JSON.parse(line).agent_guard.chain;

const witness = await until(async () => {
  const entries = await redis.command('HVALS', (await redis.keys('ag:w1:*'))[0]);
  const ends = new Map(live.map((line) => [chainOf(line).id, chainOf(line).hash]));
  return [...ends.values()].every((hash) => entries.join().includes(hash)) && entries;
}, 'the witness to have every last seal');

await nginx.stop();
const [old, middle, newest] = ['old', 'middle', logName].map((name) => linesOf(nginx, name));
const textOf = (lines) => Buffer.from(lines.map((line) => `${line}\n`).join(''), 'latin1');

/** Takes lines or bytes by file name. */
async function verify(files, ...options) {
  writeFiles(dir, Object.fromEntries(Object.entries({ witness, ...files })
    .map(([name, content]) => [name, Array.isArray(content) ? textOf(content) : content])));

  const paths = Object.keys(files).filter((name) => name !== 'witness').map((name) => join(dir, name));
  const { status, stdout } = await agentGuard(['log', 'verify', '--json', '--pub', pub, ...options, ...paths]);
  const result = JSON.parse(stdout);
  assert.equal(status, result.whole ? 0 : 1, stdout);
  return result;
}

const withWitness = ['--witness', join(dir, 'witness')];
const causes = ({ findings }) => findings.map(({ cause }) => cause).join('\n');

test('logs of a run with reloads and rotations pass, together and alone', async () => {
  const all = await verify({ newest, old, middle }, ...withWitness);
  assert.deepEqual([causes(all), all.records, all.chains], ['', 50, 15]);
  for (const alone of [old, middle, newest]) assert.equal(causes(await verify({ alone })), '');
  assert.equal((await verify({ old }, ...withWitness)).later_chains, 9);
});

test('gzip, CRLF, a byte order mark, blank lines and standard input change nothing', async () => {
  const saved = Buffer.from(`\ufeff${old.join('\r\n\r\n')}`);
  assert.equal(causes(await verify({ saved, packed: gzipSync(textOf(middle)) })), '');

  const piped = await agentGuard(['log', 'verify', '--pub', pub], { input: textOf([...old, ...middle]) });
  assert.deepEqual([piped.status, piped.stdout], [0, 'Whole.  Records: 40.  Chains: 12.  Findings: 0.\n']);
});

const changes = {
  'an edit': (lines, at, random) => lines.splice(at, 1, mutate(lines[at], random)),
  'a dropped line': (lines, at) => lines.splice(at, 1),
  'a repeated line': (lines, at, random) => lines.splice(random(lines.length), 0, lines[at]),
  'a cut between lines': (lines, at) => lines.splice(at),
  'a cut within a line': (lines, at, random) => lines.splice(at, Infinity, lines[at].slice(0, random(lines[at].length))),
  'a removed chain'(lines, at) {
    const { id } = chainOf(lines[at]);
    lines.splice(0, Infinity, ...lines.filter((line) => chainOf(line).id !== id));
  },
  'two lines of a chain swapped'(lines, at, random) {
    const own = [...lines.keys()].filter((i) => chainOf(lines[i]).id === chainOf(lines[at]).id);
    const other = own[random(own.length)];
    [lines[at], lines[other]] = [lines[other], lines[at]];
  },
};

for (const [seed, [name, change]] of Object.entries(changes).entries()) {
  test(`${name} is found, wherever it is`, async () => {
    const random = seeded(seed + 1);
    for (let round = 0; round < 60; round++) {
      const original = [old, middle, newest][random(3)];
      const lines = [...original];
      change(lines, random(lines.length), random);
      if (lines.join('\n') !== original.join('\n')) assert.ok(!(await verify({ lines })).whole, lines.join('\n'));
    }
  });
}

const firstRecord = (lines) => lines.findIndex((line) => line.includes('"outcome"'));

test('an altered line is named, and nothing else', async () => {
  const at = firstRecord(old);
  const lines = old.map((line, i) => (i === at ? line.replace('"GET"', '"PUT"') : line));
  assert.deepEqual((await verify({ lines })).findings,
    [{ file: join(dir, 'lines'), line: at + 1, cause: 'the line has been altered' }]);
});

test('a file that is left out between two others shows', async () => {
  assert.match(causes(await verify({ old, newest })), /^chains 7 to 12, before \w+\.13, are missing.*$/);
});

test('a torn or foreign line is named, and the rest is read', async () => {
  const result = await verify({ lines: ['\x1b[2Jhello', ...old, middle[0].slice(0, 90)] });
  assert.deepEqual([result.records, result.findings.map(({ line }) => line)], [20, [1, old.length + 2]]);
  assert.match(causes(result), /^.*not one of Agent Guard's\n.*is torn.*$/);
});

test('a seal cannot lose its signature', async () => {
  const lines = old.map((line) => line.replace(/,"signature":"[^"]*"/, ''));
  assert.match(causes(await verify({ lines }, '--live')), /has lost a signature/);
});

/** The lines with one record changed, and every hash made anew; with a key, every signature too. */
function rewritten(lines, key) {
  const hashes = new Map();
  return lines.map((line, i) => {
    const { id, signature } = chainOf(line);
    const head = line.slice(0, line.lastIndexOf('"hash":"') + 8).replace('"GET"', i === firstRecord(lines) ? '"PUT"' : '$&');
    hashes.set(id, createHash('sha256').update((hashes.get(id) ?? '') + head).digest('base64'));

    const hashed = head + hashes.get(id);
    const signed = Buffer.from(`agent-guard seal 1 ${hashed.slice(hashed.lastIndexOf('"chain":{'))}`);
    if (!signature) return `${hashed}"}}}`;
    return `${hashed}","signature":"${key ? sign(null, signed, key).toString('base64') : signature}"}}}`;
  });
}

test('a rewritten chain fails without the key, and with it only the witness tells', async () => {
  assert.match(causes(await verify({ lines: rewritten(newest) })), /signature is wrong/);

  const lines = rewritten(newest, createPrivateKey(readFileSync(nginx.path('state/log.key'))));
  assert.equal(causes(await verify({ lines })), '');
  assert.match(causes(await verify({ lines }, ...withWitness)), /written anew/);
});

test('--live allows open ends in the newest file alone, and the witness shows a cut', async () => {
  assert.match(causes(await verify({ live })), /see --live/);
  assert.equal(causes(await verify({ middle, live }, '--live', ...withWitness)), '');
  assert.match(causes(await verify({ middle: middle.slice(0, -1), live }, '--live')), /cut short/);

  const earlier = live.slice(0, firstRecord(live) + 1);
  const alone = await verify({ earlier }, '--live');
  assert.deepEqual([causes(alone), alone.unsealed], ['', 1]);
  assert.match(causes(await verify({ earlier }, '--live', ...withWitness)), /the witness knows of more/);
});

test("another machine's log needs its own key and witness, and a killed worker shows", async (t) => {
  const other = await startNginx(t, { workers: 1, server });
  const ownKey = ['--pub', other.path('state/log.pub')];
  await untilOpened(other);
  other.log.allow(/exited on signal 9/);
  process.kill(other.workers[0], 'SIGKILL');
  const lines = await until(() => linesOf(other).length > 1 && linesOf(other), 'a new worker');

  assert.match(causes(await verify({ lines }, '--live')), /sealed by the key \w{16}, which no --pub has/);
  assert.match(causes(await verify({ lines, old }, '--live', ...ownKey)), /^.*its worker was killed.*$/);
  assert.match(causes(await verify({ lines }, '--live', ...ownKey, ...withWitness)), /witness has none of these chains/);
});

test('an empty file is a finding, and a missing one or a wrong key file a failure', async () => {
  assert.equal(causes(await verify({ empty: [] })), 'the file is empty');
  for (const args of [[pub, join(dir, 'none')], [join(dir, 'empty'), join(dir, 'empty')]]) {
    const { status, stderr } = await agentGuard(['log', 'verify', '--pub', ...args]);
    assert.deepEqual([status, stderr.includes(args[1])], [2, true]);
  }
});

test('gzip members may follow one another, but nothing else may, and none may be cut', async () => {
  const [first, second] = [old, middle].map((lines) => gzipSync(textOf(lines)));
  assert.equal((await verify({ both: Buffer.concat([first, second]) })).records, 40);
  assert.match(causes(await verify({ mixed: Buffer.concat([first, textOf(middle)]) })), /goes on after its gzip data/);
  assert.match(causes(await verify({ cut: first.subarray(0, -4) })), /gzip data is cut short/);
});

test('--live excuses an unfinished line only where a chain is open', async () => {
  const begun = Buffer.from(live[0].slice(0, 100));
  assert.equal(causes(await verify({ lines: Buffer.concat([textOf(live), begun]) }, '--live')), '');
  for (const lines of [begun, Buffer.concat([textOf(old), begun])]) {
    assert.match(causes(await verify({ lines }, '--live')), /is torn/);
  }
});

test('a witness of other files, or two joined, prove nothing', async () => {
  const stale = witness.filter((entry) => entry.split(' ')[1] === '1');
  assert.match(causes(await verify({ newest, witness: stale }, ...withWitness)), /none of these chains/);
  assert.match(causes(await verify({ newest, witness: [...witness, ...witness] }, ...withWitness)), /there twice/);
});

test('a stored log of version 1 stays readable', async () => {
  const cwd = join(root, 't/fixtures/log-1');
  assert.equal((await agentGuard(['log', 'verify', '--pub', 'log.pub', logName], { cwd })).status, 0);

  const traced = await agentGuard(['log', 'trace', '--secret', 'secret', '--bodies', '--account', 'alice', logName], { cwd });
  assert.deepEqual([traced.status, traced.stderr], [0, '']);
  assert.match(traced.stdout, /POST \/orders\n +body: /);
});
