// Requests that wait for a person.

/**
 * @typedef {object} Approval
 * @property {string} id
 * @property {string} state
 * @property {string} method
 * @property {string} host
 * @property {string} target
 * @property {string} body
 * @property {number} body_bytes
 * @property {string} created
 * @property {string} expires
 * @property {boolean} [unreadable] it then has nothing of the request
 * @property {boolean} [dropped] for room, once it was decided
 * @property {string} [server]
 * @property {string} [listener]
 * @property {string} [body_base64]
 * @property {[string, string][]} [headers]
 * @property {string} [class]
 * @property {string} [agent]
 * @property {string} [operator]
 * @property {string} [account]
 * @property {string} [address]
 * @property {string} [user_agent]
 * @property {string} [request_id]
 * @property {string} [rule]
 * @property {Change} [decision]
 */

/** @type {Record<string, string>} */
const APPROVAL_TONES = { approved: 'good', used: 'good', denied: 'bad' };

/** @type {Record<string, 'method' | 'target' | 'host' | undefined>} */
const OVERRIDES = {
  'x-http-method-override': 'method',
  'x-http-method': 'method',
  'x-method-override': 'method',
  'x-original-url': 'target',
  'x-rewrite-url': 'target',
  'x-forwarded-host': 'host',
  'host': 'host',
};

/** @type {{ id: string, dialog: Dialog } | undefined} */
let underReview;

/** @param {Approval} approval */
function askerOf({ class: className = '', agent, operator }) {
  const proven = className === 'signed' || className === 'verified';
  const name = agent && [agent, operator && operator !== agent && ` of ${operator}`].filter(Boolean).join('');
  return el('span', `state ${className}`, titled(className), name && [proven ? ': ' : ', claims to be ', reveal(name)]);
}

/** @param {Approval} approval */
const describeApproval = (approval) => [
  approval.unreadable
    ? el('p', {}, 'A request that cannot be read')
    : el('p', {}, el('b', {}, reveal(approval.method)), ' ', revealStart(approval.target)),
  el('small', {}, dotted(
    approval.class && askerOf({ ...approval, operator: undefined }),
    approval.account && revealStart(approval.account),
    ago(approval.created))),
  approval.state !== 'pending' && el('small', {},
    el('span', `badge ${APPROVAL_TONES[approval.state] ?? 'plain'}`, approval.state), ' ', signature(approval.decision)),
];

/** @param {Approval} approval */
function requestLine({ method, target }) {
  const [path] = target.split('?');
  const decoded = formDecode(path.replaceAll('+', '%2B'));

  return el('p', 'sheet request', el('b', {}, revealCode(method)), ' ', revealCode(target),
    decoded !== path && (decoded === undefined ? mark('cannot be decoded') : reading(decoded)),
    /[/\\]\.\.([/\\;]|$)/.test(decoded ?? path) && mark('.. leads to another path'),
    target.includes('#') && mark('# may cut off what follows'));
}

/** @type {(approval: Approval, headers: [string, string][]) => HTMLElement} */
function headersView(approval, headers) {
  const names = new Set();

  return facts(headers.map(([name, value]) => {
    const key = headerKey(name);
    const part = Object.hasOwn(OVERRIDES, key) && OVERRIDES[key];
    return [
      el('span', {}, revealCode(name), markRepeat(names, key)),
      [revealCode(value) || mark('empty', 'gloss'), part && value !== approval[part] && mark(`may replace the ${part}`)],
    ];
  }), 'sheet');
}

/** @param {Approval} approval */
function requestSections(approval) {
  if (approval.dropped) return [el('p', {}, 'The request was dropped to make room. Its decision stands.')];
  if (approval.unreadable) return [el('p', {}, 'This machine lacks the secret under which the request is stored.')];

  const [, ...query] = approval.target.split('?');
  const headers = approval.headers ?? [];

  return [
    requestLine(approval),
    facts([
      ['Host', revealCode(approval.host)],
      ['Server', revealCode([approval.server, approval.listener].filter(Boolean).join(' on '))],
      ['From', askerOf(approval)],
      ['Account', revealCode(approval.account)],
      ['Address', revealCode(approval.address)],
      ['User agent', revealCode(approval.user_agent)],
      ['Asked', `${moment(approval.created)}; expires ${within(approval.expires)}`],
      ['Rule', revealCode(approval.rule)],
      ['Approval', revealCode(approval.id)],
      ['Request', revealCode(approval.request_id)],
      ['Decision', approval.decision && [`${titled(approval.state)}. `, signature(approval.decision)]],
    ]),
    query.length > 0 && el('section', {}, el('h3', {}, 'Query'), formView(query.join('?'))),
    headers.length > 0 && el('section', {}, el('h3', {}, 'Headers'), headersView(approval, headers)),
    bodySection(approval),
  ];
}

/** @param {Approval} approval */
function review(approval) {
  const { id, state } = approval;
  const request = el('section', 'whole', requestSections(approval));
  const whole = bytesOf(approval).length === approval.body_bytes;

  /** @type {(decision: string, message: string) => Action['run']} */
  const decide = (decision, message) => async ({ reason }) => {
    await call('POST', `approvals/${encodeURIComponent(id)}`, { decision, reason });
    return message;
  };

  if (state !== 'pending') {
    new Dialog(`${titled(state)} request`, [request], [], 'wide');
    return;
  }

  // The decision comes after the whole request, so that nobody reaches it without passing all of that.
  const dialog = new Dialog('Approve this request?', [
    request,
    request.querySelector('.mark:not(.gloss), .notice') && el('p', 'notice warn',
      'Look at the red marks and warnings above: this request may not be what it seems.'),
    !whole && el('p', 'notice bad', 'The request is not shown whole, so it cannot be approved here.'),
    reasonField(),
  ], [
    { label: 'Deny', style: 'warning', run: decide('deny', 'Denied.') },
    { label: 'Approve', style: 'primary', disabled: !whole, run: decide('approve', 'Approved. It may go through once.') },
  ], 'wide');

  underReview = { id, dialog };
}

/** Tells the reviewer if somebody else has been quicker. */
async function refreshReview() {
  if (!underReview?.dialog.element.open) return;

  const { id, dialog } = underReview;
  /** @type {Approval | undefined} */
  const now = await call('GET', `approvals/${encodeURIComponent(id)}`)
    .catch((error) => (failedWith(error, 'not_found') ? { state: 'expired' } : undefined));

  if (now && now.state !== 'pending' && !dialog.busy) {
    dialog.retire(now.decision
      ? `Meanwhile ${now.decision.by} has ${now.state === 'denied' ? 'denied' : 'approved'} this request.`
      : 'This request has expired.');
  }
}

function startApprovals() {
  /** @type {List<Approval>} */
  const list = new List({
    name: 'approvals',
    query: () => `&state=${chosen(byId('approvals-state'))}`,
    empty: 'No request is waiting.',
    key: (approval) => approval.id,
    describe: describeApproval,
    actions: { Review: review },
    count({ pending }) {
      document.title = pending ? `(${pending}) Agent Guard` : 'Agent Guard';
      return pending;
    },
  });

  list.badge.className = 'badge warn';
  byId('approvals-state').addEventListener('change', () => list.turnTo(0));
  return () => Promise.all([list.refresh(), refreshReview()]);
}
