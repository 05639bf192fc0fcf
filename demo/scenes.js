// Each scene is a shell command that ends in curl, and what it must get: one
// answer, the statuses of several, or some metrics.  Or it has steps, each with a
// caption, a command and a pattern for what that gives.

import { join } from 'node:path';
import { commandPath, root, userAgents } from '../t/lib/index.js';
import { googleAddress, newcomer, shopper } from './stage.js';

const elsewhere = '198.51.100.7';
const orderKey = 'teapot-for-the-office';

const curl = (userAgent, address, rest) =>
  `curl -si -A '${userAgent}' -H 'X-Forwarded-For: ${address}' ${rest}`;

const signed = (keyPath, agent, method, url, options = '') =>
  `'${commandPath}' sign --key '${keyPath}' --agent ${agent} --method ${method} ${url} |\n`
    + curl(userAgents.browser, elsewhere, `-H @- -X ${method} ${options}${url}`);

const signedOrder = (keyPath, url, product, options = '') =>
  signed(keyPath, shopper, 'POST', `${url}/orders`, `${options}-d product=${product} `);

const visitorScenes = ({ url, twinUrl, keyPath }) => [
  {
    title: 'A signed agent orders a kettle',
    story: 'It looks like a browser, but its signature fits a key that its operator publishes.',
    command: signedOrder(keyPath, url, 'kettle'),
    expect: { status: 201, class: 'signed', name: 'Shopper', action: 'allow' },
  },
  {
    title: 'Googlebot reads the products',
    story: "Its address is in Google's list.",
    command: curl(userAgents.googlebot, googleAddress, `${url}/products`),
    expect: { status: 200, class: 'verified', name: 'Googlebot', action: 'allow' },
  },
  {
    title: 'An impostor says that it is Googlebot',
    story: "Neither Google's list nor reverse DNS agrees.",
    command: curl(userAgents.googlebot, elsewhere, `${url}/products`),
    expect: { status: 403, class: 'spoofed', name: 'Googlebot', action: 'deny' },
  },
  {
    title: 'An anonymous bot tries to order',
    story: 'It proves nothing, so it may read but not write.',
    command: curl('python-requests/2.32.3', elsewhere, `-d product=kettle ${url}/orders`),
    expect: { status: 403, class: 'anonymous', action: 'deny' },
  },
  {
    title: 'A person orders a teapot',
    story: 'Nothing suggests automation, and no rule matches.',
    command: curl(userAgents.browser, elsewhere, `-d product=teapot ${url}/orders`),
    expect: { status: 201, class: 'browser', action: 'allow' },
  },
  {
    title: 'A scraper spreads its requests over both machines',
    story: 'They share its bucket of four through Redis, so that gains it nothing.',
    command: curl('Scrapy/2.11.2', '198.51.100.99', Array(3).fill(`${url}/products ${twinUrl}/products`).join(' ')),
    view: 'answers',
    expect: { statuses: '200 200 200 200 429 429' },
  },
  {
    title: 'The agent sends one order three times',
    story: 'It retries on the other machine, and then changes the order but not the key. The shop sells one teapot.',
    command: [[url, 'teapot'], [twinUrl, 'teapot'], [url, 'kettle']].map(([machine, product]) =>
      signedOrder(keyPath, machine, product, `-H 'Idempotency-Key: ${orderKey}' `)).join('\n'),
    view: 'retries',
    expect: { statuses: '201 201 422', replayed: 'false true false', orders: 1 },
  },
  {
    title: 'Prometheus asks the second machine',
    story: "It has had half of the scraper's requests, and the retry. Zeros and the health of lists are left out here.",
    command: `curl -s ${twinUrl}/metrics`,
    view: 'metrics',
    expect: {
      'agent_guard_limit_requests_total{zone="per_client",result="passed",mode="on"}': 2,
      'agent_guard_limit_requests_total{zone="per_client",result="limited",mode="on"}': 1,
      'agent_guard_idempotency_requests_total{status="replayed",mode="on"}': 1,
    },
  },
];

function scenesInSteps({ url, twinUrl, keyPath, token }) {
  const admin = (words) => `AGENT_GUARD_TOKEN=${token} '${commandPath}' ${words} --url ${url}/guard/`;
  const first = (list, pattern) => `$(${admin(`${list} --json`)} | grep -Eo '${pattern}' | head -n 1)`;
  const sandbox = first('sandboxes list', 'sb[0-9a-f]{24}');
  const approval = first('approvals list --state pending', '[0-9a-f]{32}');

  const person = (rest) => curl(userAgents.browser, elsewhere, rest);
  const trial = (method, machine, options) => signed(keyPath, newcomer, method, `${machine}/orders`, options);
  const cancel = (machine) => signed(keyPath, shopper, 'DELETE', `${machine}/orders`);
  const pass = `$('${process.execPath}' '${join(root, 'demo/solve.js')}' ${url}/offers)`;

  return [
    {
      title: 'The offers cost a little work',
      story: 'A browser does it by itself, and a script plays its part here. The pass is good on either machine.',
      steps: [
        ['with no pass', person(`${url}/offers`), /403.*challenge_required/],
        ['with a pass', person(`-b "${pass}" ${twinUrl}/offers`), /200.*"price":29/],
      ],
    },
    {
      title: 'A new agent works on a copy of the shop',
      story: 'Its sandbox has a state of its own, on either machine. An admin can fork it, and delete it.',
      steps: [
        ['it orders', trial('POST', url, '-d product=kettle '), /201.*"order":1,/],
        ['ops forks', admin(`sandboxes fork ${sandbox} --reason 'try something'`), /parent/],
        ['it orders more', trial('POST', twinUrl, '-d product=teapot '), /201.*"order":2,/],
        ['ops deletes', admin(`sandboxes delete ${sandbox} --reason done`), /parent/],
        ['its orders', trial('GET', url), /200.*\[\]/],
      ],
    },
    {
      title: 'The trusted agent wants to cancel every order',
      story: 'That needs a person. The grant is for those very bytes, once, on any machine.',
      steps: [
        ['it asks', cancel(url), /403.*approval_pending/],
        ['ops approves', admin(`approvals approve ${approval} --reason 'the customer agrees'`), /approved/],
        ['it asks again', cancel(twinUrl), /200.*"cancelled":3/],
      ],
    },
    {
      title: 'An emergency: one switch stops the agents',
      story: 'People and proven search engines go on.',
      steps: [
        ['ops locks', admin("lockdown closed --reason 'a flood of orders'"), /closed/],
        ['the agent', signedOrder(keyPath, url, 'kettle'), /503.*lockdown/],
        ['a person', person(`-d product=kettle ${url}/orders`), /201/],
        ['ops lifts it', admin("lockdown off --reason 'it is over'"), /off/],
      ],
    },
    {
      title: 'The console has seen it all',
      story: 'It is one page that the module serves. "scripts/demo --stay" gives its address and a token.',
      steps: [
        ['with no token', `curl -si ${url}/guard/`, /401/],
        ['with one', `curl -s -u ops:${token} ${url}/guard/ | grep -o '<title>.*</title>'`, /Agent Guard/],
      ],
    },
  ];
}

export const scenes = (stage) => [...visitorScenes(stage), ...scenesInSteps(stage)];
