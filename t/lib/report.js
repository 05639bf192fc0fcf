// A report as its recipient reads it, with parsers that share no code with the command.

import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Validator } from '@cfworker/json-schema';
import PostalMime from 'postal-mime';
import { dataPath } from './paths.js';

/** `{ files, mail, xarf, evidence }`, where files has each one's text; nothing if there is no directory. */
export async function readReport(dir) {
  if (!existsSync(dir)) return {};
  const files = Object.fromEntries(readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), 'utf8')]));
  return {
    files,
    mail: await PostalMime.parse(files['report.eml']),
    xarf: JSON.parse(files['xarf.json']),
    evidence: JSON.parse(files['evidence.json']),
  };
}

/** Needs the public data. */
export function assertValidXarf(xarf) {
  const schema = (name) => JSON.parse(readFileSync(dataPath(`xarf/${name}.json`), 'utf8'));
  const validator = new Validator(schema('types/connection-scraping'), '2020-12', false);
  validator.addSchema(schema('xarf-core'));
  assert.deepEqual(validator.validate(xarf).errors, []);
}
