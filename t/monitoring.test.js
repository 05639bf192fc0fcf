// The alert rules and the dashboard, against promtool and a real scrape.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { adminFiles, adminLocation, root, run, startOrigin, tempDir, thisFile, writeFiles } from './lib/index.js';
import { startKeyedSite } from './lib/keyed-site.js';
import { metricsLocation, parseMetrics } from './lib/prometheus.js';

const read = (path) => readFileSync(join(root, path), 'utf8');
const alerts = read('monitoring/alerts.yml');
const dashboard = read('monitoring/dashboard.json');
const queries = JSON.parse(dashboard).panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr));

// Every capability is in use, so that every metric is there.
const origin = await startOrigin(thisFile);
const nginx = await startKeyedSite(thisFile, {
  files: adminFiles,
  http: `
    include agent-guard/agents.conf;
    agent_notify ${origin.url}/hook;
    agent_limit_zone all key=ip rate=1r/s burst=10;`,
  server: `
    agent_guard on;
    agent_log agents.jsonl;
    agent_limit all;
    agent_idempotency on;
    agent_rule challenge class=browser;
    agent_rule approve class=signed method=DELETE;
    agent_rule sandbox=@copy class=signed;
    ${metricsLocation}
    ${adminLocation}
    location / { proxy_pass ${origin.url}; }
    location @copy { proxy_pass ${origin.url}; }`,
});
const { text: scraped } = await nginx.request('/metrics');

const series = [...parseMetrics(scraped).keys()].map((key) => ({
  name: key.split('{')[0],
  labels: Object.fromEntries([...key.matchAll(/(\w+)="(.*?)"/g)].map(([, label, value]) => [label, value])),
}));

async function promtool(args, input) {
  const { status, stdout, stderr } = await run('promtool', args, { cwd: root, input })
    .catch((error) => assert.fail(`${error.message}; Debian's package "prometheus" has promtool`));
  assert.equal(status, 0, stdout + stderr);
}

test('promtool finds no fault in a scrape', () => promtool(['check', 'metrics'], scraped));

test('the alerts are well formed, and fire when they should', async () => {
  await promtool(['check', 'rules', '--lint-fatal', 'monitoring/alerts.yml']);
  await promtool(['test', 'rules', 't/fixtures/alerts.test.yml']);
});

test("the dashboard's queries are well formed", async () => {
  const dir = tempDir();
  const rules = queries.map((expr, i) => ({ record: `panel:${i}`, expr: expr.replace(/\$__\w+/g, '5m') }));
  writeFiles(dir, { 'rules.yml': { groups: [{ name: 'dashboard', rules }] } });
  await promtool(['check', 'rules', join(dir, 'rules.yml')]);
});

const isPrometheusOwn = (label) => label === 'job' || label === 'instance';

test('every metric, label and value that they name is in the scrape', () => {
  const expressions = [...queries, ...alerts.match(/(?<=expr: )[^]*?(?=\n +(?:for|labels):)/g)];

  for (const expression of expressions) {
    const labels = new Set();

    for (const [selector, name, matchers = ''] of expression.matchAll(/(agent_guard_\w+)(\{.*?\})?/g)) {
      const family = series.filter((one) => one.name === name);
      assert.ok(family.length > 0, selector);
      Object.keys(family[0].labels).forEach((label) => labels.add(label));

      for (const [, label, values] of matchers.matchAll(/(\w+)[=!~]+"(.*?)"/g)) {
        for (const value of isPrometheusOwn(label) ? [] : values.split('|')) {
          assert.ok(family.some((one) => one.labels[label] === value), `${value} in ${selector}`);
        }
      }
    }

    for (const label of expression.match(/(?<=\b(?:by|without) \([\w, ]*)\b\w+/g) ?? []) {
      assert.ok(isPrometheusOwn(label) || labels.has(label), `${label} in ${expression}`);
    }
  }
});

test('the manual gives the cure of every alert, and of no other', () => {
  assert.deepEqual(read('docs/monitoring.md').match(/(?<=^\| `)AgentGuard\w+/gm), alerts.match(/(?<=alert: )\w+/g));
});
