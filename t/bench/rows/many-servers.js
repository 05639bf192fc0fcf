import { fleetOf, startNginx, startRedis } from '../../lib/index.js';
import { medianMilliseconds } from '../measure.js';

const servers = 2000;
const allowance = 1000;

const sites = (guarded) => `server_names_hash_max_size 65536; ${Array.from({ length: servers }, (_, index) => `server {
  include listen.conf;
  server_name site${index}.example www.site${index}.example;
  ${guarded ? 'agent_guard on; include agent-guard/presets/shop.conf; agent_limit ip; agent_log requests.jsonl;' : ''}
  location / { }
  location /orders { ${guarded ? 'agent_idempotency required; agent_rule deny class=anonymous method=DELETE;' : ''} }
}`).join('\n')}`;

export default {
  title: `load ${servers} guarded servers`,

  async run(scope) {
    const { http, files } = fleetOf(await startRedis(scope, { appendOnly: true }));
    const bare = await startNginx(scope, { module: false, http: sites(false) });
    const guard = await startNginx(scope, {
      files,
      http: `include agent-guard/agents.conf; ${http} agent_limit_zone ip key=ip rate=20r/s burst=100; ${sites(true)}`,
    });

    let met = true;
    for (const [name, job] of [['nginx -t', (nginx) => nginx.check()], ['reload', (nginx) => nginx.reload()]]) {
      const plain = await medianMilliseconds(() => job(bare));
      const added = await medianMilliseconds(() => job(guard)) - plain;
      met &&= added < allowance;
      console.log(`  ${name}: ${plain.toFixed(0)} ms bare, ${added.toFixed(0)} ms added; target: under ${allowance}`);
    }
    return met;
  },
};
