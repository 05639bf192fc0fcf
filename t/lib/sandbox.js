// What the tests of sandboxes share.

import { randomUUID } from 'node:crypto';
import { startOrigin } from './origin.js';

export const namePattern = /^sb[0-9a-f]{24}$/;

/** Production and its copy.  Each answers with who it is, and what nginx has told it. */
export async function startApplications(scope) {
  const start = (application) => startOrigin(scope, ({ method, target, headers, body }) => ({
    body: {
      application,
      method,
      target,
      body: body.toString(),
      name: headers['agent-sandbox'],
      parent: headers['agent-sandbox-parent'],
      ttl: headers['agent-sandbox-ttl'],
    },
  }));
  const [production, copy] = [await start('production'), await start('copy')];
  const passTo = ({ url }) => `include agent-guard/upstream/proxy.conf; proxy_pass ${url};`;
  return { production, copy, toProduction: passTo(production), toCopy: passTo(copy) };
}

/** For `server`: the caller is whoever the headers say. */
export const callerFromHeaders = 'agent_account $http_x_account; agent_session $http_x_session;';

/** A description with an account that no other request has had. */
export const newAccount = () => ({ headers: { 'x-account': `account-${randomUUID()}` } });

export const inSession = (session, address = '198.51.100.7') =>
  ({ headers: { 'x-session': session, 'x-forwarded-for': address } });
