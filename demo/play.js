import { output, variablesOf } from '../t/lib/index.js';
import { parseMetrics } from '../t/lib/prometheus.js';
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

const parseResponses = (text) => text.split(/(?=HTTP\/1\.1 \d{3} )/).map(parseResponse);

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

const answerOf = ({ status, phrase }) => (status < 400 ? green : red)(`${status} ${phrase}`);

// Each of these prints what curl gave, and returns what the scene may have expected of it.

function showAnswer(text) {
  const response = parseResponse(text);
  const variables = variablesOf(response);
  const shown = { ...variables, rule: quoteRule(variables.rule) };

  printField('answer', answerOf(response));
  printField('body', summarize(response));
  for (const name of shownVariables) printField(`$agent_${name}`, shown[name]);
  return { ...variables, status: response.status };
}

function showAnswers(text) {
  const responses = parseResponses(text);
  for (const [index, response] of responses.entries()) {
    printField(`request ${index + 1}`, `${answerOf(response)}   RateLimit: ${response.headers.RateLimit}`);
  }
  printField('body', summarize(responses.at(-1)));
  printField('Retry-After', responses.at(-1).headers['Retry-After']);
  return { statuses: responses.map(({ status }) => status).join(' ') };
}

function showRetries(text) {
  const responses = parseResponses(text);
  const isReplay = ({ headers }) => headers['Idempotent-Replayed'] === 'true';
  for (const [index, response] of responses.entries()) {
    printField(`request ${index + 1}`, answerOf(response) + (isReplay(response) ? '   Idempotent-Replayed: true' : ''));
    printField('body', summarize(response));
  }
  return {
    statuses: responses.map(({ status }) => status).join(' '),
    replayed: responses.map(isReplay).join(' '),
    orders: new Set(responses.filter(({ status }) => status === 201).map(({ body }) => body)).size,
  };
}

function showMetrics(text) {
  const series = [...parseMetrics(text)].filter(([name, value]) => value > 0 && !name.includes('_list_'));
  for (const [name, value] of series) console.log(`   ${name} ${value}`);
  return Object.fromEntries(series);
}

const views = { answer: showAnswer, answers: showAnswers, retries: showRetries, metrics: showMetrics };

/** The first two lines of a command's output, on one. */
const gistOf = (text) => text.trim().split('\n', 2).map((line) => line.replace(/ {2,}/, ': ')).join(', ');

const shell = (command) => output('sh', ['-c', command], { env: { ...process.env, no_proxy: '*' } });

// Each of these two gives what was not as expected.

async function playCommand({ command, view = 'answer', expect }) {
  const got = views[view](await shell(command));
  return Object.keys(expect).filter((name) => got[name] !== expect[name])
    .map((name) => `${name} is ${got[name]}, not ${expect[name]}`);
}

async function playSteps({ steps }) {
  const surprises = [];
  for (const [caption, command, pattern] of steps) {
    const text = await shell(command);
    const response = text.startsWith('HTTP/') && parseResponse(text);
    const shown = response ? `${answerOf(response)}   ${summarize(response)}` : gistOf(text);

    printField(caption, shown);
    if (!pattern.test(shown)) surprises.push(`"${caption}" does not match ${pattern}`);
  }
  return surprises;
}

/** Runs a scene and shows it; gives whether it went as expected. */
export async function play(scene, number) {
  console.log(`\n${bold(`${number}. ${scene.title}`)}\n   ${scene.story}\n`);

  const surprises = await (scene.steps ? playSteps : playCommand)(scene);
  for (const surprise of surprises) console.log(red(`   UNEXPECTED: ${surprise}`));
  return surprises.length === 0;
}
