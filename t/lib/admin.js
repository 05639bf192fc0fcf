import { createHash } from 'node:crypto';

export const adminTokens = { alice: 'token-of-the-first-admin', bob: 'token-of-the-second-admin' };

export const tokenLine = (name, token) => `${name}:${createHash('sha256').update(token).digest('hex')}\n`;

/** For `files` and `server`: the admin API under /guard/. */
export const adminFiles = { admins: Object.entries(adminTokens).map((entry) => tokenLine(...entry)).join('') };
export const adminLocation = 'location /guard/ { agent_admin tokens=admins; }';

/** Calls it, as in `api(nginx, 'PUT lockdown', { mode, reason })`. */
export function api(nginx, call, body, { as = 'alice', headers, ...description } = {}) {
  const [method, path] = call.split(' ');
  return nginx.request(`/guard/api/${path}`, {
    method,
    body,
    headers: { 'authorization': `Bearer ${adminTokens[as]}`, 'content-type': body && 'application/json', ...headers },
    ...description,
  });
}
