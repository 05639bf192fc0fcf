// The morning after: the commands of docs/incident.md, run on the staged incident.

import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { commandPath, run } from '../t/lib/index.js';
import { stageIncident } from './incident.js';

const page = readFileSync(new URL('../docs/incident.md', import.meta.url), 'utf8');

/** Each command of the page, with its heading and the lines that the page shows for it. */
export const steps = page.split(/^## /m).flatMap((section) =>
  [...section.matchAll(/^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)/gm)].map(([, command, shown]) =>
    ({ title: section.split('\n')[0], command, shown: shown.split('\n').slice(0, -1) })));

export const runStep = ({ dir, env }, { command }) => run('sh', ['-c', command], {
  cwd: dir,
  env: { ...process.env, ...env, PATH: `${dirname(commandPath)}:${process.env.PATH}` },
});

const indent = (text) => text.replace(/^(?=.)/gm, '   ');

function abridge(text) {
  const lines = text.trimEnd().split(/\r?\n/);
  return (lines.length > 40 ? [...lines.slice(0, 12), '...', ...lines.slice(-12)] : lines).join('\n');
}

/** Gives whether every command has succeeded. */
export async function playMorning(scope) {
  const incident = await stageIncident(scope);
  let fine = true;

  console.log('\nAnother shop, the morning after an incident. docs/incident.md explains each step.');
  for (const [index, step] of steps.entries()) {
    const { status, stdout, stderr } = await runStep(incident, step);
    if (step.title !== steps[index - 1]?.title) console.log(`\n${step.title}`);
    console.log(indent(`\n$ ${step.command}\n${abridge(stdout + stderr)}`));
    if (status !== 0) console.log(`   UNEXPECTED: the exit status is ${status}`);
    fine &&= status === 0;
  }

  const { dir, env } = incident;
  console.log(`\nWhile the demo runs, its files are here:\n   cd ${dir}; export PROXY=${env.PROXY} CA=${env.CA}`);
  return fine;
}
