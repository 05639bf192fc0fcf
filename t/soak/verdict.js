// Judges what a run has left behind. Each check prints its figures, and gives what is wrong.

import { readdirSync } from 'node:fs';
import { agentGuard } from '../lib/index.js';
import { nginxHas } from '../lib/nginx-build.js';
import { logName } from '../lib/sealed-log.js';

/** What may be added between the second quarter of a run and its last: kB, and descriptors. */
const allowances = { memory: 2048, descriptors: 24 };

/** Before this, caches and malloc's arenas are still filling. */
const leastMinutesForMemory = 10;

/** ASan keeps freed memory for a while, and reports leaks by itself. */
export const judgesMemory = (minutes) => minutes >= leastMinutesForMemory && !nginxHas('-fsanitize');

const median = (numbers) => numbers.sort((a, b) => a - b)[numbers.length >> 1];

export function checkGrowth(name, samples, minutes) {
  if (samples.length < 4) return [];

  const quarter = (field, i) =>
    median(samples.slice(i * samples.length / 4, (i + 1) * samples.length / 4).map((sample) => sample[field]));

  const judged = { descriptors: true, memory: judgesMemory(minutes) };

  return ['memory', 'shared', 'descriptors'].flatMap((field) => {
    const quarters = [0, 1, 2, 3].map((i) => quarter(field, i));
    const unit = field === 'descriptors' ? '' : ' kB';
    console.log(`  ${name}, ${field}: ${quarters.join(', ')}${unit}${judged[field] ? '' : ' (not judged)'}`);
    const growth = quarters[3] - quarters[1];
    return judged[field] && growth > allowances[field] ? [`${name}: ${field} grew by ${growth}${unit}`] : [];
  });
}

/** Each killed worker may leave one chain with no end. */
export async function checkLog(name, nginx, witness, killed) {
  const files = readdirSync(nginx.prefix).filter((file) => file.startsWith(logName)).map((file) => nginx.path(file));
  const { stdout, stderr, status } = await agentGuard(
    ['log', 'verify', '--json', '--pub', nginx.path('state/log.pub'), '--witness', witness, ...files]);
  if (status > 1) return [`${name}: ${stderr}`];

  const { records, chains, findings, total_findings: total } = JSON.parse(stdout);
  console.log(`  ${name}: ${records} records in ${chains} chains and ${files.length} files; `
    + `${total} findings, for ${killed.length} killed workers`);

  const unexplained = findings.filter(({ cause }) => total > killed.length || !cause.includes('its worker was killed'));
  return unexplained.map(({ file, line, cause }) => `${file}:${line}: ${cause}`);
}
