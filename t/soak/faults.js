// What goes wrong.

import { renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { logName } from '../lib/sealed-log.js';

/** By name. The pids of killed workers are added to "killed". */
export function faultsOf({ machines, restless, redis }, random, killed) {
  let rotations = 0;

  return {
    'reload': () => restless.reload(),

    'killed worker': async () => killed.push(await restless.killWorker()),

    'Redis crash': async () => {
      await redis.kill();
      await sleep(random(2000));
      await redis.start();
    },

    'Redis freeze': async () => {
      redis.freeze();
      await sleep(random(3000));
      redis.thaw();
    },

    'cut Redis connections': () => redis.command('CLIENT', 'KILL', 'TYPE', 'normal', 'USER', 'default'),

    'log rotation': () => {
      const machine = machines[++rotations % 2];
      renameSync(machine.path(logName), machine.path(`${logName}.${rotations}`));
      machine.signal('SIGUSR1');
    },
  };
}
