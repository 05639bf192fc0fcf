import { output, variablesOf } from '../t/lib/index.js';
import { rules, shownVariables } from './stage.js';

const styled = (code) => (text) =>
  (process.stdout.isTTY && !process.env.NO_COLOR ? `\x1b[${code}m${text}\x1b[0m` : text);
const [bold, red, green] = [1, 31, 32].map(styled);

function parseResponse(text) {
  const [head, ...body] = text.split('\r\n\r\n');
  const [statusLine, ...lines] = head.split('\r\n');
  const [, status, phrase] = /^\S+ (\d+) ?(.*)/.exec(statusLine);
  const headers = Object.fromEntries(lines.map((line) => /^(.*?): *(.*)/.exec(line).slice(1)));
  return { status: Number(status), phrase, headers, body: body.join('').trim() };
}

/** "rules.conf:5" with the rule that stands there. */
function quoteRule(place) {
  const line = /rules\.conf:(\d+)$/.exec(place)?.[1];
  return line ? `demo/rules.conf:${line}   ${rules.split('\n')[line - 1]}` : place;
}

function summarize({ headers, body }) {
  if (headers['Content-Type'] !== 'application/problem+json') return body;
  const { code, detail } = JSON.parse(body);
  return `${code}: ${detail}`;
}

const printField = (name, value) => console.log(`   ${name.padEnd(15)}${value ?? '-'}`);

/** Runs a scene and shows it; gives whether it went as expected. */
export async function play({ title, story, command, expect }, number) {
  const response = parseResponse(await output('sh', ['-c', command], { env: { ...process.env, no_proxy: '*' } }));
  const variables = variablesOf(response);
  const shown = { ...variables, rule: quoteRule(variables.rule) };

  console.log(`\n${bold(`${number}. ${title}`)}\n   ${story}\n`);
  printField('answer', (response.status < 400 ? green : red)(`${response.status} ${response.phrase}`));
  printField('body', summarize(response));
  for (const name of shownVariables) printField(`$agent_${name}`, shown[name]);

  const got = { ...variables, status: response.status };
  const surprises = Object.keys(expect).filter((name) => got[name] !== expect[name]);
  for (const name of surprises) console.log(red(`   UNEXPECTED: ${name} is ${got[name]}, not ${expect[name]}`));
  return surprises.length === 0;
}
