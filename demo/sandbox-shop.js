// The shop's copy for sandboxed agents.  It keeps to the contract of docs/sandbox.md.

import { createShop, newState } from './shop.js';

export function createSandboxShop() {
  const sandboxes = new Map();

  function handle(request) {
    const { 'agent-sandbox': name, 'agent-sandbox-parent': parent, 'agent-sandbox-ttl': ttl } = request.headers;
    if (!name) return { status: 400, body: { error: 'this copy serves only sandboxes' } };

    dropExpired();
    const state = sandboxes.get(name)?.state ?? structuredClone(sandboxes.get(parent)?.state) ?? newState();
    if (ttl > 0) sandboxes.set(name, { state, expires: Date.now() + ttl * 1000 });
    return createShop(state)(request);
  }

  function dropExpired() {
    for (const [name, { expires }] of sandboxes) if (expires <= Date.now()) sandboxes.delete(name);
  }

  /** To be run now and then.  `listDeleted(offset)` gives a page of nginx's list. */
  async function tidy(listDeleted) {
    dropExpired();
    for (let offset = 0, page; (page = await listDeleted(offset)).length > 0; offset += page.length) {
      for (const { name } of page) sandboxes.delete(name);
    }
  }

  return { sandboxes, handle, tidy };
}
