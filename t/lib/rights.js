import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './paths.js';

const manual = readFileSync(join(root, 'docs/fleet.md'), 'utf8');

/** The least ACL of the manual, with the rows of its table whose first cells are named. */
export const leastRights = (...rows) => [
  /^user guard on >PASSWORD ([^`]*)/m.exec(manual)[1].replace(/\s+/g, ' '),
  ...rows.map((row) => /`(\+[^`]*)`/.exec(manual.split('\n').find((line) => line.startsWith(`| ${row} |`)))[1]),
].join(' ');
