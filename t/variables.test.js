// The variables, wherever nginx takes one.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { from, startStage } from './lib/cast.js';
import { showVariables, startOrigin, thisFile, until, variablesOf } from './lib/index.js';

const origin = await startOrigin(thisFile);
const pass = `proxy_pass ${origin.url};`;

origin.serve('/auth', ({ headers }) => ({ status: headers['agent-class'] === 'signed' ? 204 : 401 }));

const nginx = await startStage(thisFile, {
  http: `
    map $agent_class:$agent_purpose $tier { verified:search gold; ~^signed: silver; default none; }
    map $agent_class $bot_key { verified $agent_name; }
    limit_req_zone $bot_key zone=bots:64k rate=1r/m;
    log_format agents '$request_uri $status $agent_class $agent_name $agent_action $agent_refusal $agent_rule';
    ${showVariables('class', 'name', 'operator', 'purpose', 'signature', 'signer', 'reason')}

    server {
      include listen.conf;
      server_name partly.example;
      location / { ${pass} }
      location /guarded { agent_guard on; ${pass} }
    }`,
  files: { 'rules.conf': '# The second line decides.\nagent_rule deny class=spoofed;\n' },
  server: `
    agent_guard on;
    access_log agents.log agents;

    if ($agent_purpose = hosted) { rewrite ^/server-if /rented; }

    location / { ${pass} }
    location /rented { return 202; }
    location /if { if ($agent_class = verified) { return 202; } ${pass} }
    location /map { return 200 $tier; }
    location /limit { limit_req zone=bots; limit_req_status 429; ${pass} }
    location /private { auth_request /auth; ${pass} }
    location = /auth { internal; proxy_set_header Agent-Class $agent_class; ${pass} }
    location /redirected { try_files /none @app; }
    location @app { proxy_set_header Agent-Name $agent_name; ${pass} }
    location /logged { include rules.conf; ${pass} }
    location /rule-if { agent_rule deny class=any if=$agent_signer; ${pass} }`,
});

const identities = {
  person: { class: 'browser', reason: 'no_sign_of_automation' },
  nameless: { class: 'anonymous', reason: 'user_agent_missing' },
  reader: { class: 'anonymous', name: 'Reader', operator: 'Feed Works', purpose: 'feed', reason: 'no_proof_published' },
  googlebot: { class: 'verified', name: 'Googlebot', operator: 'Google', purpose: 'search', reason: 'address_listed' },
  impostor: { class: 'spoofed', name: 'Googlebot', operator: 'Google', purpose: 'search', reason: 'address_not_listed' },
  shopper: {
    class: 'signed',
    name: 'Shopper',
    operator: 'OpenAI',
    purpose: 'agent',
    signature: 'valid',
    signer: 'https://shopper.example',
    reason: 'signature_valid',
  },
};

for (const [who, expected] of Object.entries(identities)) {
  test(`the identity of ${who}, before and after a redirect`, async () => {
    for (const path of ['/', '/redirected']) {
      assert.deepEqual(variablesOf(await nginx.ask(who, path)), { signature: 'none', ...expected });
    }
  });
}

test('a signature that fails names no signer', async () => {
  const forged = { ...from('shopper', '/a', { signing: { cover: ['@path'] } }), path: '/b' };
  const { class: kind, signature, signer } = variablesOf(await nginx.request(forged));
  assert.deepEqual([kind, signature, signer], ['spoofed', 'invalid', undefined]);
});

test('they are empty where the guard is off', async () => {
  const partly = { host: 'partly.example' };
  assert.deepEqual(variablesOf(await nginx.ask('googlebot', '/', partly)), {});
  assert.equal(variablesOf(await nginx.ask('googlebot', '/guarded', partly)).class, 'verified');
});

test('in "if", of a server and of a location', async () => {
  assert.deepEqual(await nginx.whoGets(202, '/server-if'), ['renter']);
  assert.deepEqual(await nginx.whoGets(202, '/if'), ['googlebot', 'gptbot']);
});

test('in a rule\'s if=', async () => {
  assert.deepEqual(await nginx.whoGets(403, '/rule-if'), ['shopper', 'renter']);
});

test('in "map"', async () => {
  for (const [who, tier] of Object.entries({ googlebot: 'gold', shopper: 'silver', impostor: 'none' })) {
    assert.equal((await nginx.ask(who, '/map')).text, tier);
  }
});

test('in "limit_req_zone"', () => nginx.expect(
  ['impostor', '/limit', 200], ['impostor', '/limit', 200],
  ['googlebot', '/limit', 200], ['googlebot', '/limit', 429], ['gptbot', '/limit', 200]));

test('in an "auth_request" subrequest', async () => {
  assert.deepEqual(await nginx.whoGets(200, '/private', { headers: { 'agent-class': 'signed' } }),
    ['shopper', 'renter']);
});

test('in "proxy_set_header"', async () => {
  const forwarded = async (who) =>
    (await nginx.ask(who, '/redirected', { headers: { 'agent-name': 'Forged' } })).json.headers['agent-name'];
  assert.deepEqual([await forwarded('shopper'), await forwarded('person')], ['Shopper', undefined]);
});

test('in "log_format"', async () => {
  const logged = async (who) => {
    await nginx.ask(who, `/logged/${who}`);
    return until(() => readFileSync(nginx.path('agents.log'), 'utf8').split('\n')
      .find((line) => line.startsWith(`/logged/${who} `)), 'the access log');
  };
  assert.equal(await logged('person'), '/logged/person 200 browser - allow - -');
  assert.equal(await logged('impostor'),
    `/logged/impostor 403 spoofed Googlebot deny denied ${nginx.path('rules.conf')}:2`);
});
