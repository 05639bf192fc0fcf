// The names under which agents work on a copy.

/**
 * @typedef {object} Sandbox
 * @property {string} name
 * @property {boolean} [current] its owner's requests go to it
 * @property {string} [parent]
 * @property {string} [agent]
 * @property {string} [account]
 * @property {string} [created]
 * @property {string} [used]
 * @property {string} [expires]
 */

/** @param {Sandbox} sandbox */
function manageSandbox(sandbox) {
  const path = `sandboxes/${encodeURIComponent(sandbox.name)}`;

  new Dialog('Fork or delete a sandbox', [
    facts([
      ['Name', revealCode(sandbox.name)],
      ['Fork of', revealCode(sandbox.parent)],
      ['Agent', reveal(sandbox.agent)],
      ['Account', revealCode(sandbox.account)],
      ['Made', moment(sandbox.created)],
      ['Last used', moment(sandbox.used)],
      ['Expires', moment(sandbox.expires)],
    ]),
    el('p', 'muted', "A fork takes its owner's requests over, and this one stays as a snapshot."),
    reasonField(),
  ], [{
    label: 'Delete',
    style: 'warning',
    async run({ reason }) {
      await call('DELETE', path, { reason });
      return 'The sandbox is deleted.';
    },
  }, {
    label: 'Fork',
    style: 'primary',
    run: async ({ reason }) => `Forked as ${(await call('POST', `${path}/fork`, { reason })).name}.`,
  }]);
}

function startSandboxes() {
  /** @type {List<Sandbox>} */
  const list = new List({
    name: 'sandboxes',
    empty: 'No agent has a sandbox.',
    key: (sandbox) => sandbox.name,
    describe: ({ name, current, parent, agent, account, used }) => [
      el('p', {}, revealCode(name), ' ', !current && el('span', 'badge plain', 'snapshot')),
      el('small', {}, dotted(reveal(agent), account && revealStart(account), parent && 'a fork', used && `used ${ago(used)}`)),
    ],
    actions: { Manage: manageSandbox },
  });

  return list.refresh;
}
