// A scope is anything with after(cleanup), such as a test's context.

import { after } from 'node:test';

const cleanupsOf = new WeakMap();

/** The scope of what all the tests of a file share. */
export const thisFile = { after };

/** Cleanups run last first, and all of them even if one throws. */
export function defer(scope, cleanup) {
  if (!cleanupsOf.has(scope)) {
    cleanupsOf.set(scope, []);
    scope.after(() => unwind(cleanupsOf.get(scope)));
  }
  cleanupsOf.get(scope).push(cleanup);
}

/** Gives a scope to code outside a test. */
export async function withScope(body) {
  const cleanups = [];
  try {
    return await body({ after: (cleanup) => cleanups.push(cleanup) });
  } finally {
    await unwind(cleanups);
  }
}

async function unwind(cleanups) {
  if (cleanups.length === 0) return;
  try {
    await cleanups.pop()();
  } finally {
    await unwind(cleanups);
  }
}
