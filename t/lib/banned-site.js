import assert from 'node:assert/strict';
import { adminFiles, adminLocation, api, realip, startNginx, until, userAgents, visitor } from './index.js';

const bots = `
  agent_bot Finder operator=Search purpose=search cidr=198.51.100.0/25;
  agent_bot Hook operator=Payments purpose=webhook cidr=198.51.100.0/25;
  agent_bot Buyer "operator=Example Labs" purpose=agent cidr=198.51.100.0/25;`;

export const clients = {
  person: visitor(userAgents.browser, '203.0.113.1'),
  tool: visitor(userAgents.curl, '203.0.113.2'),
  buyer: visitor('Buyer/1.0', '198.51.100.3'),
  finder: visitor('Finder/1.0', '198.51.100.4'),
  hook: visitor('Hook/1.0', '198.51.100.5'),
  impostor: visitor('Finder/1.0', '8.8.4.4'),
};

/** A guarded site with the admin API. A GET of any other path gets 200, and a write 405. */
export async function startBannedSite(scope, { fleet = { http: '' }, http = '', server = '', ...options } = {}) {
  const nginx = await startNginx(scope, {
    ...options,
    files: { ...adminFiles, ...fleet.files, 'fleet.conf': fleet.http, ...options.files },
    http: `include fleet.conf; ${bots} ${realip} ${http}`,
    server: `
      agent_guard on;
      agent_session $cookie_sid;
      agent_account $http_x_account;
      ${adminLocation}
      location = /metrics { agent_metrics; }
      location / { empty_gif; }
      ${server}`,
  });

  const change = async (call, body, status) => {
    const response = await api(nginx, call, { reason: 'a drill', ...body });
    assert.equal(response.status, status, response.text);
    return response.json;
  };

  const status = async (client = clients.tool, description = {}) => (await nginx.request({
    ...client, ...description, headers: { ...client.headers, ...description.headers },
  })).status;

  return Object.assign(nginx, {
    status,
    lock: (mode, more) => change('PUT lockdown', { mode, ...more }, 200),
    block: (body) => change('POST blocks', body, 201),
    lift: ({ id }) => change(`DELETE blocks/${id}`, {}, 200),
    untilStatus: (wanted, client) => until(async () => await status(client) === wanted, `status ${wanted}`),

    /** The names of the clients that a lockdown or a block turns away. */
    async refused(description) {
      const statuses = await Promise.all(Object.values(clients).map((client) => status(client, description)));
      return Object.keys(clients).filter((_, i) => statuses[i] === 503 || statuses[i] === 403).join(' ');
    },
  });
}
