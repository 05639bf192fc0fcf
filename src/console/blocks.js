// Timed blocks of an agent, an address, a session or an account.

/** @typedef {{ id: string, kind: string, value?: string, expires: string, change?: Change }} Block */

const BLOCK_KINDS = ['agent', 'address', 'account', 'session'];

const durationField = () => field('Duration', { name: 'ttl', value: '1h', required: true }, 'Such as 15m, 1h or 7d.');

function addBlock() {
  const kinds = el('select', { name: 'kind' }, BLOCK_KINDS.map((kind) => el('option', { value: kind }, titled(kind))));

  new Dialog('Add a block', [
    labelled('Kind', kinds),
    field('Value', { name: 'value', required: true }, "A bot's name, an address, or the account or session as nginx reads it."),
    durationField(),
    reasonField(),
  ], [{
    label: 'Block',
    style: 'danger',
    run: async ({ kind, value, ttl, reason }) =>
      withWarning('Blocked.', await call('POST', 'blocks', { [kind]: value.trim(), ttl, reason })),
  }]);
}

/** @param {Block} block */
function liftBlock(block) {
  new Dialog('Lift this block?', [
    facts([
      [titled(block.kind), revealCode(block.value ?? block.id)],
      ['Set by', signature(block.change)],
      ['Ends', moment(block.expires)],
    ]),
    reasonField(),
  ], [{
    label: 'Lift',
    style: 'primary',
    run: async ({ reason }) =>
      withWarning('The block is lifted.', await call('DELETE', `blocks/${encodeURIComponent(block.id)}`, { reason })),
  }]);
}

function startBlocks() {
  /** @type {List<Block>} */
  const list = new List({
    name: 'blocks',
    empty: 'Nobody is blocked.',
    key: (block) => block.id,
    describe: (block) => [
      el('p', {}, el('b', {}, titled(block.kind)), ' ', revealStart(block.value ?? block.id)),
      el('small', {}, dotted(`Ends ${within(block.expires)}`, signature(block.change))),
    ],
    actions: { Lift: liftBlock },
  });

  byId('block-add').addEventListener('click', addBlock);
  return list.refresh;
}
