import assert from 'node:assert/strict';

const label = String.raw`[a-z_]+="(?:[^"\\\n]|\\[\\"n])*"`;
const sample = new RegExp(String.raw`^(([a-z_]+)(?:\{${label}(?:,${label})*\})?) (-?\d+)$`);

/** A Map from each series, as written, to its value. Throws if the text is not well formed. */
export function parseMetrics(text) {
  const series = new Map();
  const families = new Set();
  assert.ok(text.endsWith('\n'));

  for (const family of text.split(/^(?=# HELP )/m)) {
    const [help, type, ...lines] = family.slice(0, -1).split('\n');
    const name = /^# HELP ([a-z_]+) [^\\]+$/.exec(help)?.[1];
    assert.ok(name && !families.has(name), help);
    assert.equal(type, `# TYPE ${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}`);
    families.add(name);

    for (const line of lines) {
      const [, key, owner, value] = sample.exec(line) ?? [];
      assert.ok(owner === name && !series.has(key), line);
      series.set(key, Number(value));
    }
  }
  return series;
}

export const scrape = async (nginx) => parseMetrics((await nginx.request('/metrics')).text);

/** The series of agent_guard_NAME that are not 0, by their labels' values joined with spaces. */
export const counts = (series, name) => Object.fromEntries([...series]
  .filter(([key, value]) => value !== 0 && key.split('{')[0] === `agent_guard_${name}`)
  .map(([key, value]) => [[...key.matchAll(/="(.*?)"(?=[,}])/g)].map(([, text]) => text).join(' '), value]));

export const metricsLocation = 'location = /metrics { agent_metrics; agent_guard off; }';
