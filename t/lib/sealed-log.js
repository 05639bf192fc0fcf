// Reads and checks a log as docs/log-format.md describes it, with none of the module's code.

import assert from 'node:assert/strict';
import { createHash, createPublicKey, verify } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { until } from './until.js';

export const logName = 'agents.jsonl';
export const fingerprint = /^fp:[0-9a-f]{24}$/;

/** Every whole line. */
export function linesOf(nginx, name = logName) {
  const path = nginx.path(name);
  return existsSync(path) ? readFileSync(path, 'latin1').split('\n').slice(0, -1) : [];
}

function parsed(line) {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

export const isSeal = (entry) => entry.agent_guard.chain.signature !== undefined;
export const entriesOf = (nginx, name) => linesOf(nginx, name).flatMap(parsed);
export const recordsOf = (nginx, name) => entriesOf(nginx, name).filter((entry) => !isSeal(entry));
export const sealsOf = (nginx, name) => entriesOf(nginx, name).filter(isSeal);

/** Waits for the outcome of the request for a path, or of one that passes a test. Gives its intent too. */
export async function recordsFor(nginx, which, name) {
  const matches = typeof which === 'string' ? (record) => record.url?.path === which : which;
  const outcome = await until(
    () => recordsOf(nginx, name).find((record) => record.event.action === 'outcome' && matches(record)),
    `the outcome of ${which}`);
  const own = recordsOf(nginx, name).filter((record) => record.http.request.id === outcome.http.request.id);
  assert.match(own.map((record) => record.event.action).join(), /^(intent,)?outcome$/);
  return { intent: own.at(-2), outcome };
}

export const outcomeFor = async (...args) => (await recordsFor(...args)).outcome;

/** Waits until each of the live workers has opened a chain in the file. */
export const untilOpened = (nginx, name) => until(
  () => nginx.workers.every((pid) => sealsOf(nginx, name).some((seal) => seal.process.pid === pid)),
  'every worker to open a chain');

/** Waits until the file has so many records, and every chain ends in a seal. */
export const untilSealed = (nginx, count, name) => until(() => {
  const entries = entriesOf(nginx, name);
  const last = new Map(entries.map((entry) => [entry.agent_guard.chain.id, entry]));
  return entries.filter((entry) => !isSeal(entry)).length === count && [...last.values()].every(isSeal);
}, `${count} sealed records`);

function checkLink(line, entry, previous, key) {
  const { chain } = entry.agent_guard;
  const end = line.lastIndexOf('"hash":"') + '"hash":"'.length;
  const before = previous?.agent_guard.chain ?? { seq: 0, hash: '' };

  assert.match(chain.id, /^[0-9a-f]{16}\.[1-9]\d*$/);
  assert.equal(chain.seq, before.seq + 1, line);
  assert.equal(chain.hash, createHash('sha256').update(before.hash + line.slice(0, end)).digest('base64'), line);
  assert.equal(entry.event.action === 'open', chain.seq === 1, line);
  assert.notEqual(previous?.event.action, 'close', line);
  assert.equal(isSeal(entry), ['open', 'seal', 'close'].includes(entry.event.action), line);

  if (isSeal(entry)) {
    const signed = `agent-guard seal 1 ${line.slice(line.lastIndexOf('"chain":{'), end + chain.hash.length)}`;
    assert.ok(verify(null, Buffer.from(signed), key, Buffer.from(chain.signature, 'base64')), line);
    assert.equal(entry.agent_guard.key, Buffer.from(key.export({ format: 'jwk' }).x, 'base64url').toString('hex', 0, 8));
  }
}

/**
 * Checks one file alone: every hash, signature and mention of another chain. It must have exactly
 * "torn" lines that are not JSON. Gives its chains, by rising number.
 */
export function checkLog(nginx, name = logName, { torn = 0 } = {}) {
  const key = createPublicKey(readFileSync(nginx.path('state/log.pub')));
  const lines = linesOf(nginx, name);
  const chains = new Map();

  for (const line of lines) {
    assert.match(line, /^[ -~]+$/);
    for (const entry of parsed(line)) {
      const [series, digits] = entry.agent_guard.chain.id.split('.');
      const number = Number(digits);
      if (!chains.has(number)) chains.set(number, { series, number, pid: entry.process.pid, entries: [] });
      const { entries } = chains.get(number);
      checkLink(line, entry, entries.at(-1), key);
      entries.push(entry);
    }
  }

  const entries = [...chains.values()].flatMap((chain) => chain.entries);
  assert.equal(lines.length - entries.length, torn);

  const seals = entries.filter(isSeal);
  assert.equal(new Set(seals.map((seal) => seal.agent_guard.file)).size, 1);

  for (const [number, seq, state] of seals.flatMap((seal) => seal.agent_guard.others)) {
    const named = chains.get(number).entries[seq - 1];
    assert.ok(isSeal(named));
    if (state === 'closed') assert.equal(named.event.action, 'close');
  }

  return [...chains.values()].sort((a, b) => a.number - b.number).map((chain) => ({
    ...chain,
    file: chain.entries[0].agent_guard.file,
    closed: chain.entries.at(-1).event.action === 'close',
    seals: chain.entries.filter(isSeal),
    records: chain.entries.filter((entry) => !isSeal(entry)),
  }));
}
