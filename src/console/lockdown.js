// The switch that contains all agents at once.

/**
 * @typedef {object} Lockdown
 * @property {string} mode
 * @property {string} [expires]
 * @property {string} [host]
 * @property {string[]} [selectors]
 * @property {Change} [change]
 */

const LOCKDOWN_MODES = {
  read_only: 'They may read. Their writes get 503.',
  closed: 'All their requests get 503.',
};

/** @type {{ lockdowns?: Lockdown[], warning?: string }} */
let lockdownState = {};

/** @param {Lockdown} lockdown */
const describeLockdown = ({ mode, expires, host, selectors, change }) => el('p', {}, dotted(
  el('b', {}, `Lockdown: ${mode.replace('_', ' ')}`),
  revealCode([host, ...selectors ?? []].filter(Boolean).join(' ')),
  expires && `ends ${within(expires)}`,
  signature(change)));

function lockDown() {
  const { lockdowns, warning } = lockdownState;
  const current = lockdowns?.find(({ host }) => !host) ?? { mode: 'read_only' };

  new Dialog('Lock agents out', [
    warning && el('p', 'notice warn', warning),
    el('fieldset', { 'class': 'choices', 'aria-label': 'Mode' }, Object.entries(LOCKDOWN_MODES).map(([mode, effect]) =>
      el('label', {},
        el('input', { type: 'radio', name: 'mode', value: mode, checked: mode === current.mode }),
        el('span', {}, el('b', {}, titled(mode)), el('small', {}, effect))))),
    durationField(),
    field('Host', { name: 'host', placeholder: 'Every host' }),
    field('Selectors', { name: 'selectors', value: current.selectors?.join(' '), placeholder: 'As in agent_rule' },
      'If empty: automated clients, other than proven search engines and webhooks.'),
    reasonField(),
  ], [{
    label: 'Lock down',
    style: 'danger',
    async run({ mode, ttl, host, selectors, reason }) {
      const scope = { host: host.trim() || undefined, selectors: selectors.trim() || undefined };
      return withWarning('The lockdown is on.', await call('PUT', 'lockdown', { mode, ttl, ...scope, reason }));
    },
  }]);
}

function liftLockdown() {
  const { lockdowns = [] } = lockdownState;
  const which = el('select', { name: 'host' },
    el('option', { value: '' }, 'Every lockdown'),
    lockdowns.map(({ host }) => host && el('option', { value: host }, `That of ${host}`)));

  new Dialog('Lift the lockdown?', [lockdowns.length > 1 && labelled('Which', which), reasonField()], [{
    label: 'Lift',
    style: 'primary',
    run: async ({ host, reason }) =>
      withWarning('The lockdown is lifted.', await call('PUT', 'lockdown', { mode: 'off', host: host || undefined, reason })),
  }]);
}

/** @param {string} [doubt] why this may be out of date */
function showLockdown(doubt) {
  const { lockdowns = [], warning } = lockdownState;

  byId('lockdown').hidden = lockdowns.length === 0 && !doubt;
  byId('lockdown-lift').hidden = lockdowns.length === 0;
  fill(byId('lockdown-text'),
    lockdowns.map(describeLockdown),
    warning && el('p', 'muted', warning),
    doubt && el('p', {}, `Whether a lockdown is on now is not known. ${doubt}`));
}

function startLockdown() {
  byId('lockdown-open').addEventListener('click', lockDown);
  byId('lockdown-lift').addEventListener('click', liftLockdown);

  return watch(() => 'lockdown', (answer) => {
    lockdownState = answer;
    showLockdown();
  }, (error) => showLockdown(messageOf(error)));
}
