// What the tests of approvals share.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { adminFiles, adminLocation, api } from './admin.js';
import { startMachine } from './machine.js';
import { until } from './until.js';
import { userAgents } from './visitors.js';

export { answerOf, changed } from './keyed-site.js';

/**
 * A machine on which automated clients need an approval: below /pause they wait for it, and below
 * /ask they do not. The session is the cookie "sid", and the account the header X-Account.
 */
export async function startApprover(scope, store, origin, { server = '', files, ...options } = {}) {
  const nginx = await startMachine(scope, store, {
    ...options,
    files: { ...adminFiles, 'held.conf': 'agent_rule approve class=automated;', ...files },
    server: `
      agent_session $cookie_sid;
      agent_account $http_x_account;
      agent_approval wait=0;
      add_header X-Approval $agent_approval always;
      add_header X-Approval-Status $agent_approval_status always;
      ${adminLocation}
      location /ask { include held.conf; proxy_pass ${origin.url}; }
      location /pause { include held.conf; agent_approval wait=1m; proxy_pass ${origin.url}; }
      ${server}`,
  });

  const events = (event) => nginx.metric(`approval_events_total{event="${event}"}`);

  return Object.assign(nginx, {
    events,
    decide: (id, decision, options) => api(nginx, `POST approvals/${id}`, { decision, reason: 'checked' }, options),
    show: async (id) => (await api(nginx, `GET approvals/${id}`)).json,
    list: async (query = '') => (await api(nginx, `GET approvals?${query}`)).json,
    untilState: (id, state) => until(async () => (await nginx.show(id)).state === state, `an approval to be ${state}`),
    untilPaused: (count) => until(async () => await events('paused') - await events('resumed') === count, `${count} paused`),

    /** Sends a request that does not pause, and gives the id of its pending approval. */
    async ask(request) {
      const response = await nginx.request(request);
      assert.equal(response.json?.code, 'approval_pending', response.text);
      return response.json.approval;
    },

    /** The same, and approves it. */
    async grant(request) {
      const id = await nginx.ask(request);
      assert.equal((await nginx.decide(id, 'approve')).status, 200);
      return id;
    },

    /** Sends one that pauses. Gives the id once it has, and the response to come. */
    async pause(request) {
      const before = await events('paused');
      const response = nginx.request(request);
      response.catch(() => {});
      await until(async () => await events('paused') > before, 'the request to pause');
      const { approvals } = await nginx.list('state=pending&limit=1000');
      return { response, id: approvals.find(({ target }) => target === request.path).id };
    },
  });
}

/** A tool's POST, from an account and to a target that no other request has. */
export function held(path = '/ask', { headers, ...rest } = {}) {
  return {
    path: `${path}?n=${randomUUID().slice(0, 13)}`,
    method: 'POST',
    body: '{"refund":120}',
    ...rest,
    headers: { 'user-agent': userAgents.curl, 'content-type': 'application/json', 'x-account': randomUUID(), ...headers },
  };
}

/** The same as a GET. */
export const heldRead = (path, options) => held(path, { method: 'GET', body: undefined, ...options });
