// docs/incident.md: its commands work on the staged incident, and print what it shows.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { stageIncident } from '../demo/incident.js';
import { runStep, steps } from '../demo/morning.js';
import { needsData, thisFile } from './lib/index.js';
import { assertValidXarf, readReport } from './lib/report.js';

const incident = await stageIncident(thisFile);

/** A line without what differs from run to run. */
const steady = (line) => line
  .replace(/\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d(\.\d+)?/g, 'TIME')
  .replace(/^(TIMETTIMEZ) +\S+/, '$1 MACHINE')
  .replace(/[▇#]+/g, 'BAR')
  .replace(/\s+/g, ' ').trim();

test('each command of the page succeeds, and prints the lines that the page shows', async () => {
  assert.ok(steps.some(({ command }) => command.startsWith('agent-guard report')));

  for (const step of steps) {
    const { status, stdout, stderr } = await runStep(incident, step);
    const printed = stdout.split('\n').map(steady);
    const missing = step.shown.map(steady).filter((line) => line !== '...' && !printed.includes(line));
    assert.deepEqual({ status, stderr, missing }, { status: 0, stderr: '', missing: [] }, `${step.command}\n${stdout}`);
  }
});

test("its report has the agent's requests, and nothing of the customers or the forger", async () => {
  const { files, mail, evidence } = await readReport(join(incident.dir, 'report'));
  const orders = evidence.requests.filter(({ method, signature }) => method === 'POST' && signature);

  assert.deepEqual([mail.to[0].address, evidence.total_requests, orders.length], ['security@concierge.example', 44, 40]);
  assert.doesNotMatch(files['evidence.json'], /accounts\/\d|kettle|192\.0\.2\.66|198\.51\.100\.7/);
});

test('its report is valid XARF', needsData, async () => {
  assertValidXarf((await readReport(join(incident.dir, 'report'))).xarf);
});
