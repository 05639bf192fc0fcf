// Keyed writes that were sent, and whose answer never came.

/**
 * @typedef {object} Outcome
 * @property {string} id
 * @property {string} state
 * @property {string} [since]
 * @property {string} [expires]
 * @property {string} [server]
 * @property {string} [method]
 * @property {string} [path]
 * @property {string} [key]
 * @property {string} [account]
 * @property {string} [sandbox]
 * @property {string} [request_id]
 * @property {number} [status]
 */

/** @param {Outcome} outcome */
const outcomeFacts = (outcome) => facts([
  ['State', titled(outcome.state)],
  ['Call', revealCode([outcome.method, outcome.path].filter(Boolean).join(' '))],
  ['Server', revealCode(outcome.server)],
  ['Sandbox', revealCode(outcome.sandbox)],
  ['Key', revealCode(outcome.key)],
  ['Account', revealCode(outcome.account)],
  ['Request', revealCode(outcome.request_id)],
  ['Status', outcome.status?.toString()],
  ['Since', moment(outcome.since)],
  ['Kept until', moment(outcome.expires)],
]);

/** @param {Outcome} outcome */
function settle(outcome) {
  const path = `outcomes/${encodeURIComponent(outcome.id)}`;

  if (outcome.state !== 'unknown') {
    new Dialog('This outcome needs no settling', [outcomeFacts(outcome)], []);
    return;
  }

  new Dialog('Settle an unknown outcome', [
    outcomeFacts(outcome),
    el('p', 'notice warn', 'Ask the application whether it ran. If it did not, release the key, and a retry runs. '
      + 'If it did, complete it, and a retry gets the response below.'),
    field('Status', { name: 'status', type: 'number', min: 200, max: 599, value: 200 }),
    field('Content type', { name: 'type', value: 'application/json' }),
    labelled('Body', el('textarea', { name: 'body', spellcheck: 'false' })),
    reasonField(),
  ], [{
    label: 'Release',
    style: 'warning',
    async run({ reason }) {
      await call('POST', path, { decision: 'release', reason });
      return 'Released. A retry will run.';
    },
  }, {
    label: 'Complete',
    style: 'primary',
    async run({ status, type, body, reason }) {
      const content = body && { body, content_type: type || undefined };
      await call('POST', path, { decision: 'complete', status: Number(status), ...content, reason });
      return 'Completed. A retry will get that response.';
    },
  }]);
}

function findOutcome() {
  new Dialog('Find an outcome', [
    field('Idempotency key', { name: 'key', required: true }),
    field('Server', { name: 'server' }, 'The first name in its server_name, if this nginx does not have it.'),
    field('Account', { name: 'account' }, 'If the caller had one.'),
    field('Sandbox', { name: 'sandbox' }, 'If the request went to one.'),
  ], [{
    label: 'Find',
    style: 'primary',
    async run(values) {
      const [outcome] = (await call('POST', 'outcomes/search', values)).outcomes;
      if (!outcome) throw new Error('There is no record of this key for that account.');
      settle(outcome);
    },
  }]);
}

function startOutcomes() {
  /** @type {List<Outcome>} */
  const list = new List({
    name: 'outcomes',
    empty: 'No write is in doubt.',
    key: (outcome) => outcome.id,
    describe: ({ id, method, path, server, sandbox, account, since }) => [
      el('p', {}, el('b', {}, reveal(method)), ' ', revealStart(path ?? id)),
      el('small', {}, dotted(reveal(server), sandbox && 'in a sandbox', account && revealStart(account), since && ago(since))),
    ],
    actions: { Settle: settle },
  });

  list.badge.className = 'badge warn';
  byId('outcome-find').addEventListener('click', findOutcome);
  return list.refresh;
}
