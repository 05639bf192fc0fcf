import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { basename } from 'node:path';
import { parseArgs } from 'node:util';
import { withScope } from '../lib/index.js';
import { measureInstructions, measureTime } from './measure.js';
import { report, reportFigure } from './report.js';

const known = readdirSync(new URL('rows', import.meta.url)).map((file) => basename(file, '.js'));

function usage(problem) {
  console.error(`${problem}\nusage: scripts/bench [--rounds N] [--requests N] [${known.join('|')}]...`);
  process.exit(2);
}

function readArguments() {
  const { values, positionals } = parseArgs({
    options: { rounds: { type: 'string' }, requests: { type: 'string' } },
    allowPositionals: true,
  });
  for (const [name, value] of Object.entries(values)) {
    if (!/^[1-9]\d*$/.test(value)) throw new Error(`--${name} needs a positive number`);
  }
  for (const name of positionals) {
    if (!known.includes(name)) throw new Error(`there is no row "${name}"`);
  }
  return {
    rounds: Number(values.rounds),
    requests: Number(values.requests),
    names: positionals.length > 0 ? positionals : known,
  };
}

async function runRow(scope, row, { rounds, requests }) {
  const count = (!row.fixedSize && requests) || row.requests;
  if (row.run) return row.run(scope);

  rounds ||= row.restarts ? 21 : 7;
  const contest = await row.start(scope);

  console.log(`  CPU per request in µs, ${rounds} rounds of ${count} requests`);
  const met = report(contest, await measureTime(contest, rounds, count, row.restarts), 2);
  for (const figure of row.figures ?? []) await reportFigure(contest, figure, contest.makeRequests(count));
  if (!row.countInstructions) return met;

  console.log('  Instructions per request in user space');
  return report(contest, await measureInstructions(contest), 0) && met;
}

let options;
try {
  options = readArguments();
} catch (error) {
  usage(error.message);
}

console.log(`${cpus().length} × ${cpus()[0].model}`);

for (const name of options.names) {
  for (const row of [(await import(`./rows/${name}.js`)).default].flat()) {
    console.log(`\n${name}: ${row.title}`);
    if (row.skip) {
      console.log(`  skipped: ${row.skip}`);
    } else if (!await withScope((scope) => runRow(scope, row, options))) {
      process.exitCode = 1;
    }
  }
}
