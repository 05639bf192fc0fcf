// What the two rows on signatures share.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createSigner, defer, now, reservePort, root, tempDir, until, userAgents } from '../lib/index.js';
import { Daemon } from '../lib/programs.js';
import { pagePath, startServer } from './server.js';

export const signer = createSigner();

/** Signed as ChatGPT's agent signs; the nonce makes each one new. */
export const signedRequest = ({ headers, by = signer } = {}) => by.sign(
  { path: pagePath, headers: { 'user-agent': userAgents.browser, ...headers } },
  { agentForm: 'string', cover: ['@method', '@path'], params: { expires: now() + 3600 } });

const startGuard = (scope) => startServer(scope, 'Agent Guard', {
  files: { 'keys.json': signer.jwks },
  http: `include agent-guard/agents.conf;
    agent_bot Shopper operator=Example purpose=agent signer=${signer.agent} jwks=keys.json;`,
  server: `agent_guard on;
    agent_rule allow class=signed;
    agent_rule deny class=any;`,
});

/** Gives its pid, and what a server needs for "auth_request /verify". */
export async function startNodeVerifier(scope) {
  const port = await reservePort();
  const sidecar = new Daemon(
    [process.execPath, join(root, 't/bench/sidecar.js'), port, JSON.stringify(signer.jwk)],
    join(tempDir('sidecar'), 'log'));
  defer(scope, () => sidecar.stop());

  return {
    pid: sidecar.pid,
    http: `upstream sidecar {
      server 127.0.0.1:${port} max_fails=0;
      keepalive 64;
      keepalive_requests 1000000000;
    }`,
    server: `location = /verify {
      internal;
      proxy_pass http://sidecar;
      proxy_http_version 1.1;
      proxy_set_header Connection "";
      proxy_set_header X-Method $request_method;
      proxy_set_header X-Url https://$host$request_uri;
    }`,
  };
}

async function startSidecar(scope) {
  const verifier = await startNodeVerifier(scope);
  const server = await startServer(scope, 'auth_request to web-bot-auth', {
    module: false,
    helperPids: [verifier.pid],
    http: verifier.http,
    server: `auth_request /verify; ${verifier.server}`,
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
