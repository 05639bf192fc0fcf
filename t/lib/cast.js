// A small catalog and a client of each kind, for tests of what rules do.

import assert from 'node:assert/strict';
import { startNginx } from './nginx.js';
import { createSigner } from './signer.js';
import { realip, userAgents, visitor } from './visitors.js';

const signers = {
  shopper: createSigner({ agent: 'https://shopper.example' }),
  renter: createSigner({ agent: 'https://renter.example' }),
};

export const castCatalog = `
  agent_bot Googlebot operator=Google purpose=search cidr=203.0.113.0/25;
  agent_bot GPTBot operator=OpenAI purpose=training cidr=203.0.113.128/25;
  agent_bot Reader "operator=Feed Works" purpose=feed;
  agent_bot curl operator=curl purpose=tool;
  agent_bot Shopper operator=OpenAI purpose=agent signer=https://shopper.example jwks=shopper.json;
  agent_bot Renter operator=Cloud purpose=hosted signer=https://renter.example jwks=renter.json;`;

export const castFiles = { 'shopper.json': signers.shopper.jwks, 'renter.json': signers.renter.jwks };

const elsewhere = '198.51.100.7';

const cast = {
  person: visitor(userAgents.browser, elsewhere),
  curl: visitor(userAgents.curl, elsewhere),
  nameless: visitor(undefined, elsewhere),
  reader: visitor('Reader/2.0', elsewhere),
  googlebot: visitor(userAgents.googlebot, '203.0.113.7'),
  gptbot: visitor(userAgents.gptbot, '203.0.113.200'),
  impostor: visitor(userAgents.googlebot, elsewhere),
  shopper: visitor(userAgents.browser, elsewhere),
  renter: visitor(userAgents.browser, elsewhere),
};

export const everyone = Object.keys(cast);

/** The description of a request from one of them; "signing" is for the signer. */
export function from(who, path, { signing, ...description } = {}) {
  const request = { ...description, path, headers: { ...cast[who].headers, ...description.headers } };
  return signers[who]?.sign(request, signing) ?? request;
}

/** nginx that knows the cast, with ask(who, path, description) and two helpers on top of it. */
export async function startStage(scope, { http = '', files, ...options }) {
  const nginx = await startNginx(scope, {
    ...options,
    http: `${castCatalog}\n${realip}\n${http}`,
    files: { ...castFiles, ...files },
  });
  const ask = (...request) => nginx.request(from(...request));

  return Object.assign(nginx, {
    ask,

    /** Takes rows of [who, path, status, description]. */
    async expect(...rows) {
      for (const [who, path, status, description] of rows) {
        const response = await ask(who, path, description);
        assert.equal(response.status, status, `${who} ${path} ${JSON.stringify(description ?? {})}`);
      }
    },

    /** Those of the cast who get this status. */
    async whoGets(status, path, description) {
      const responses = await Promise.all(everyone.map((who) => ask(who, path, description)));
      return everyone.filter((_, i) => responses[i].status === status);
    },
  });
}
