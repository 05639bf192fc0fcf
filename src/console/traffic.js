// Who came, and what was refused.

/** @typedef {{ requests: number, refused?: number, would_refuse?: number }} Counts */

/**
 * @typedef {object} Traffic
 * @property {string} start
 * @property {number} step
 * @property {string} scope
 * @property {Record<string, number[]>} series
 * @property {{ host: string }[]} machines
 * @property {(Counts & { class: string, name?: string, operator?: string, purpose?: string })[]} agents
 * @property {(Counts & { action: string, rule: string })[]} rules
 * @property {(Counts & { code: string })[]} refusals
 * @property {(Counts & { stage: string, result: string, mode?: string })[]} challenges
 */

const TOP_AGENTS = 7;

/** @param {number | undefined} count */
const countCell = (count) => (count ? number(count) : el('span', 'muted', '–'));

/** @param {Traffic} traffic */
function showWhose({ scope, machines }) {
  const hosts = machines.map(({ host }) => host).sort();
  const whose = byId('traffic-whose');

  whose.title = hosts.join(', ');
  say(whose, scope === 'machine' ? `Only this machine: ${hosts[0]}` : `Whole fleet: ${counted(hosts.length, 'machine')}`);
}

/** @param {Traffic} traffic */
function showTotals({ series }) {
  const all = sum(CLASSES.flatMap((name) => series[name]));
  /** @type {(label: string, count: number, isPart?: boolean) => HTMLElement} */
  const total = (label, count, isPart = true) => el('div', {}, el('dt', {}, label), el('dd', {},
    count < 1e6 ? number(count) : shortNumbers.format(count),
    isPart && count > 0 && count <= all && el('small', {}, ` ${((100 * count) / all).toFixed(1)}%`)));

  fill(byId('totals'),
    total('Requests', all, false),
    total('Automated', all - sum(series.browser)),
    total('Refused', sum(series.refused)),
    total('Dry run would refuse', sum(series.would_refuse)));
}

/**
 * The columns on refusals; that on dry runs only if it has something to say.
 * @param {Counts[]} rows
 */
function fateColumns(rows) {
  const dry = rows.some((row) => row.would_refuse);
  return {
    headings: dry ? ['Refused', 'Dry run'] : ['Refused'],
    cells: (/** @type {Counts} */ row) => (dry ? [row.refused, row.would_refuse] : [row.refused]).map(countCell),
  };
}

/** @param {Traffic} traffic */
function showAgents({ agents }) {
  const fates = fateColumns(agents);
  const rows = agents.map((agent) => {
    const meter = el('div', `meter ${agent.class}`);
    meter.style.width = `${((100 * agent.requests) / agents[0].requests).toFixed(1)}%`;

    const name = el('b', { title: dotted(agent.operator, agent.purpose).join('') }, agent.name ?? 'No name');
    return [[name, ' ', el('small', {}, agent.class), meter], number(agent.requests), ...fates.cells(agent)];
  });
  const headings = ['Agent', 'Requests', ...fates.headings];

  fill(byId('agents'), rows.length ? table(headings, rows.slice(0, TOP_AGENTS)) : el('p', 'empty', 'No agent has come.'));
  fill(byId('agents-rest'), table(headings, rows.slice(TOP_AGENTS)));
  byId('agents-more').hidden = rows.length <= TOP_AGENTS;
}

/** @param {Traffic} traffic */
function showRefusals({ rules, refusals, challenges }) {
  const fates = fateColumns(refusals);
  /** @param {string} place */
  const shortPlace = (place) => el('code', { class: 'muted', title: place }, place.replace(/^.*\//, ''));

  fill(byId('refusals'),
    rules.length > 0 && table(['By rule', ...fates.headings],
      rules.map((row) => [[el('b', {}, row.action), ' ', shortPlace(row.rule)], ...fates.cells(row)])),
    refusals.length > 0
      ? table(['By code', ...fates.headings], refusals.map((row) => [el('code', {}, row.code), ...fates.cells(row)]))
      : el('p', 'empty', 'Nothing was refused.'),
    challenges.length > 0 && table(['Challenges', 'Count'], challenges.map(({ stage, result, mode, requests }) => [
      [`${titled(stage)} `, el('small', {}, dotted(result, mode === 'dry_run' && 'dry run'))],
      number(requests),
    ])));
}

function startTraffic() {
  const chart = new Chart();

  const refreshTraffic = watch(() => `traffic?window=${chosen(byId('traffic-window'))}`, (traffic) => {
    say(byId('traffic-error'), '');
    chart.show(traffic);
    for (const show of [showWhose, showTotals, showAgents, showRefusals]) show(traffic);
  }, (error) => say(byId('traffic-error'), messageOf(error)));

  byId('traffic-window').addEventListener('change', refreshTraffic);
  return refreshTraffic;
}
