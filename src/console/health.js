// The health of the machine that answers, and of the connection to it.

/** @typedef {{ url: string, state: string, age?: number, failures?: number }} Source */
/** @typedef {[tone: string, state: string, detail: string]} Finding */

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {string} nginx
 * @property {string} host
 * @property {string} admin
 * @property {string} time
 * @property {{ state: string, records?: string, failures?: number }} redis
 * @property {{ state: string, lost_records?: number }} log
 * @property {{ state: string, requests: number }} realip
 * @property {Source[]} lists
 */

/** @type {Record<string, string>} */
const LIST_TONES = { stale: 'bad', missing: 'warn', failing: 'warn', fresh: 'good', file: 'plain' };

/** @type {(redis: Status['redis']) => Finding} */
function redisFinding({ state, records, failures }) {
  if (state === 'none') return ['plain', 'not set', 'Limits, blocks and lockdown hold on this machine alone.'];
  if (state === 'secret_mismatch') return ['bad', 'wrong secret', 'Redis was filled under another agent_secret.'];
  if (state === 'down') return ['bad', 'down', 'Limits count on each machine. Held and keyed requests get 503.'];
  if (records === 'down') return ['bad', 'cannot keep records', 'Keyed writes get 503. The error log says why.'];
  if (failures) return ['warn', 'failing', `${counted(failures, 'command')} failed in the last 5 minutes.`];
  return ['good', 'up', "Connected, under the fleet's secret."];
}

/** @type {(log: Status['log']) => Finding} */
function logFinding({ state, lost_records: lost }) {
  if (state === 'none') return ['plain', 'not set', 'Without agent_log, no decision is on sealed record.'];
  if (lost) return ['bad', 'losing records', `${number(lost)} lost in the last 5 minutes. Is the disk full?`];
  return ['good', 'whole', 'No record lost in the last 5 minutes.'];
}

/** @type {(realip: Status['realip']) => Finding} */
const realipFinding = ({ requests }) => (requests
  ? ['warn', 'realip missing', `${counted(requests, 'request')} in 5 minutes came by a proxy that set_real_ip_from lacks.`]
  : ['good', 'known', 'No sign of an unknown proxy.']);

/** @type {(lists: Source[]) => Finding} */
function listsFinding(lists) {
  const remote = lists.filter(({ state }) => state !== 'file');
  const faulty = remote.filter(({ state }) => state !== 'fresh');
  const oldest = Math.max(0, ...remote.map(({ age = 0 }) => age));

  if (remote.length === 0) return ['plain', 'none to fetch', `${counted(lists.length, 'list')} from files.`];
  if (faulty.length === 0) return ['good', 'fresh', `${counted(remote.length, 'list')}; the oldest is ${duration(oldest)} old.`];
  if (remote.every(({ failures }) => failures === undefined)) return ['warn', 'not fetched', 'agent_fetch is off.'];
  return ['warn', `${faulty.length} of ${remote.length} not fresh`, 'Their bots may count as anonymous.'];
}

/** @type {(name: Child, finding: Finding) => HTMLElement} */
const findingRow = (name, [tone, state, detail]) =>
  el('li', {}, el('div', {}, name, el('small', {}, detail)), el('span', `badge ${tone}`, state));

/** @param {Source} source */
const listRow = ({ url, state, age, failures }) => findingRow(el('code', {}, url), [LIST_TONES[state], state,
  (age === undefined ? 'Never fetched.' : `${duration(age)} old.`) + (failures ? ` ${counted(failures, 'failure')} in a row.` : '')]);

/** @param {Status} status */
function showHealth(status) {
  const order = Object.keys(LIST_TONES);
  const findings = {
    'Redis': redisFinding(status.redis),
    'Address lists and keys': listsFinding(status.lists),
    'Log': logFinding(status.log),
    'Client addresses': realipFinding(status.realip),
  };

  fill(byId('admin'), 'Signed in as ', el('b', {}, reveal(status.admin)));
  fill(byId('health-whose'), `Machine: ${status.host}`);
  fill(byId('health'), Object.entries(findings).map(([name, finding]) => findingRow(el('b', {}, name), finding)));
  fill(byId('version'), `Agent Guard ${status.version} on nginx ${status.nginx}`);
  fill(byId('lists'), status.lists.sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state)).map(listRow));
  byId('lists-details').hidden = status.lists.length === 0;
}

/** @param {string} trouble empty while all is well */
function showConnection(trouble) {
  say(byId('offline'), trouble);
  say(byId('link'), trouble ? 'Offline' : 'Live');
  byId('link').className = `state ${trouble ? 'bad' : 'good'}`;
  document.body.classList.toggle('offline', Boolean(trouble));
}

function startHealth() {
  let heard = 0;

  return watch(() => 'status', (status) => {
    heard = Date.now();
    clock.skewMs = Date.parse(status.time) - heard;
    showConnection('');
    showHealth(status);
  }, (error) => showConnection(messageOf(error) + (heard ? ` What you see is from ${timeOfDay(heard, true)}.` : '')));
}
