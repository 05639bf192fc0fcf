// What the log tells of approvals, sandboxes and admins.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { held, startApprover } from './lib/approvals.js';
import { agentGuard, startOrigin, startRedis, thisFile, until } from './lib/index.js';
import { recordsFor } from './lib/sealed-log.js';

const origin = await startOrigin(thisFile);
const nginx = await startApprover(thisFile, await startRedis(thisFile, { appendOnly: true }), origin, {
  server: `
    agent_log agents.jsonl;
    location /try { agent_rule sandbox=@copy class=automated; }
    location @copy { add_header X-Sandbox $agent_sandbox; proxy_pass ${origin.url}; }`,
});

const trace = (id, rows) => until(async () => {
  const { stdout } = await agentGuard(['log', 'trace', '--id', id, nginx.path('agents.jsonl')]);
  return stdout.match(/^\d{4}-/gm)?.length === rows && !stdout.includes('NO OUTCOME') && stdout;
}, `${rows} rows`);

test("an approval's id finds the request, the decision and the use", async () => {
  const request = held();
  const { json: { approval, request_id: asked } } = await nginx.request(request);
  await nginx.grant(held());
  await nginx.decide(approval, 'approve', { as: 'bob' });
  await nginx.request(request);

  const decision = `admin: bob, approval_decide ${approval} approve\n +reason: checked\n`;
  assert.match(await trace(approval, 3),
    new RegExp(`approval_pending.*\n.*\n +approval: ${approval}\n.*\n +${decision}.* forwarded .*\n +approval: ${approval}\n`));
  assert.match(await trace(asked, 2), new RegExp(decision));
});

test('a sandboxed write has its sandbox in both records', async () => {
  const { headers: { 'x-sandbox': name } } = await nginx.request(held('/try'));
  const { intent, outcome } = await recordsFor(nginx, '/try');

  assert.ok(name);
  assert.deepEqual([intent.agent_guard.sandbox, outcome.agent_guard.sandbox], [name, name]);
  assert.match(await trace(outcome.http.request.id, 1), new RegExp(`in the sandbox: ${name}\n`));
});
