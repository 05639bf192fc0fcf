// What an admin does, through either machine.

import { api, userAgents } from '../lib/index.js';

/** Each is [seconds between turns, the chore]. Each change that succeeds is counted. */
export function choresAt({ machines, shop }, random, count, note) {
  const reason = 'the soak';

  async function call(line, body) {
    const headers = { 'user-agent': userAgents.browser, 'x-forwarded-for': `198.19.${random(256)}.1` };
    const response = await api(machines[random(2)], line, body, { headers }).catch(() => {});
    note(response);
    return response?.status < 300 ? response.json : undefined;
  }

  async function change(name, line, body) {
    const answer = await call(line, { reason, ...body });
    if (answer) count(name);
    return answer;
  }

  /** A grant counts from the moment it is sent, since its answer may be lost. */
  async function decide() {
    const { approvals = [] } = await call('GET approvals?state=pending&limit=1000') ?? {};
    await Promise.all(approvals.map(({ id, target }) => {
      const { decision, grants } = shop.refunds.get(target);
      if (decision === 'approve') grants.add(id);
      return decision && change(decision, `POST approvals/${id}`, { decision });
    }));
  }

  async function settle() {
    const { outcomes = [] } = await call('GET outcomes?limit=1000') ?? {};
    const orders = outcomes.filter(({ state, path }) => state === 'unknown' && !/^\/(refunds|products)/.test(path));
    await Promise.all(orders.map(({ id, key, request_id: request }) => (shop.closeBooksOn(request)
      ? change('complete', `POST outcomes/${id}`, { decision: 'complete', status: 201, body: key })
      : change('release', `POST outcomes/${id}`, { decision: 'release' }))));
  }

  async function block() {
    await change('block', 'POST blocks', { address: '198.51.100.2', ttl: 3 });
    await change('block', 'POST blocks', { session: String(random(5000)), ttl: 30 });
    const lifted = await change('block', 'POST blocks', { account: `customer-${random(500)}` });
    if (lifted) await change('lift', `DELETE blocks/${lifted.id}`);
  }

  async function tendSandboxes() {
    const { sandboxes: [first, second] = [] } = await call('GET sandboxes?limit=2') ?? {};
    if (first) await change('fork', `POST sandboxes/${first.name}/fork`);
    if (second) await change('delete', `DELETE sandboxes/${second.name}`);
  }

  async function watch() {
    for (const name of ['status', 'traffic', 'blocks', 'lockdown']) await call(`GET ${name}`);
    note(await machines[random(2)].request('/metrics').catch(() => {}));
  }

  const lockDown = () => change('lockdown', 'PUT lockdown',
    { mode: ['read_only', 'closed'][random(2)], ttl: 1, selectors: ['class=automated', 'path=~^/[opr]'][random(2)] });

  return [[1, decide], [2, settle], [7, block], [5, tendSandboxes], [3, watch], [23, lockDown]];
}

export const changes = ['approve', 'deny', 'complete', 'release', 'block', 'lift', 'fork', 'delete', 'lockdown'];
