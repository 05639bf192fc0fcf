import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { browsing, buyPass } from '../../lib/challenge.js';
import { pagePath, startServer } from '../server.js';

const visitors = 256;
const secret = randomBytes(32).toString('hex');

function secureLinkCookie(id) {
  const expires = Math.floor(Date.now() / 1000) + 86400;
  const hash = createHash('md5').update(`${expires} ${id} shop.example ${secret}`).digest('base64url');
  return `link=${hash},${expires}; id=${id}`;
}

export default {
  title: `check the passes of ${visitors} browsers, in turn`,
  requests: 20_000,
  restarts: true,
  countInstructions: true,

  async start(scope) {
    // Like a pass, its cookie is bound to the host, expires, and tells one visitor from another.
    const peer = await startServer(scope, 'secure_link', {
      module: false,
      server: `location / {
        secure_link     $cookie_link;
        secure_link_md5 "$secure_link_expires $cookie_id $host ${secret}";
        if ($secure_link != 1) { return 403; }
      }`,
    });
    const guard = await startServer(scope, 'Agent Guard', {
      http: 'include agent-guard/agents.conf;',
      server: 'agent_guard on; agent_challenge work=1000; agent_rule challenge class=any;',
    });
    for (const { nginx } of [peer, guard]) assert.equal((await nginx.request(pagePath, browsing())).status, 403);

    const cookies = [];
    while (cookies.length < visitors) {
      const pair = [await buyPass(guard.nginx), secureLinkCookie(randomBytes(8).toString('hex'))];
      cookies.push((cookies.length % 2 ? pair : pair.reverse()).join('; '));
    }

    return {
      bare: await startServer(scope, 'bare nginx', { module: false }),
      guard,
      peers: [peer],
      target: { peer, ratio: 1 },
      makeRequests: (count) => Array.from({ length: count },
        (_, index) => browsing({ cookie: cookies[index % visitors] }, { path: pagePath })),
    };
  },
};
