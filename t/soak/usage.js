// What processes use, from /proc.

import { readdirSync, readFileSync } from 'node:fs';

/** The fields of its status; undefined once it has ended. */
function statusOf(pid) {
  try {
    const text = readFileSync(`/proc/${pid}/status`, 'utf8');
    const status = Object.fromEntries(text.split('\n').map((line) => line.split(/:\s+/)));
    return status.State.startsWith('Z') ? undefined : status;
  } catch {
    return undefined;
  }
}

export const isRunning = (pid) => statusOf(pid) !== undefined;

/** Summed over the processes: kB of their own memory, and open descriptors. Of shared memory, the most kB. */
export function usageOf(pids) {
  const each = (field) => pids.map((pid) => parseInt(statusOf(pid)[field], 10));
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  return {
    memory: sum(each('RssAnon')),
    shared: Math.max(...each('RssShmem')),
    descriptors: sum(pids.map((pid) => readdirSync(`/proc/${pid}/fd`).length)),
  };
}
