// What the two rows on signatures share.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createSigner, defer, now, reservePort, root, tempDir, until, userAgents } from '../lib/index.js';
import { Daemon } from '../lib/programs.js';
import { pagePath, startServer } from './server.js';

export const signer = createSigner();

/** Signed as ChatGPT's agent signs; the nonce makes each one new. */
export const signedRequest = () => signer.sign(
  { path: pagePath, headers: { 'user-agent': userAgents.browser } },
  { agentForm: 'string', cover: ['@method', '@path'], params: { expires: now() + 3600 } });

const startGuard = (scope) => startServer(scope, 'Agent Guard', {
  files: { 'keys.json': signer.jwks },
  http: `include agent-guard/agents.conf;
    agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
  server: `agent_guard on;
    agent_rule allow class=signed;
    agent_rule deny class=any;`,
});

async function startSidecar(scope) {
  const port = await reservePort();
  const sidecar = new Daemon(
    [process.execPath, join(root, 't/bench/sidecar.js'), port, JSON.stringify(signer.jwk)],
    join(tempDir('sidecar'), 'log'));
  defer(scope, () => sidecar.stop());

  const server = await startServer(scope, 'auth_request to web-bot-auth', {
    module: false,
    helperPids: [sidecar.pid],
    http: `upstream sidecar {
      server 127.0.0.1:${port} max_fails=0;
      keepalive 64;
      keepalive_requests 1000000000;
    }`,
    server: `auth_request /verify;
      location = /verify {
        internal;
        proxy_pass http://sidecar;
        proxy_http_version 1.1;
        proxy_set_header Connection "";
        proxy_set_header X-Method $request_method;
        proxy_set_header X-Url https://$host$request_uri;
      }`,
  });
  await until(async () => (await server.nginx.request(signedRequest())).status === 200, 'the sidecar');
  return server;
}

/** Bare nginx, and two that answer 200 to a valid signature alone. */
export async function startVerifiers(scope) {
  const guard = await startGuard(scope);
  const sidecar = await startSidecar(scope);
  for (const { nginx } of [guard, sidecar]) {
    assert.equal((await nginx.request(signedRequest(), { method: 'HEAD' })).status, 403);
  }
  return { bare: await startServer(scope, 'bare nginx', { module: false }), guard, sidecar };
}
