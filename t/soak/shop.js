// The application, and its books: what it carried out, and what should never have reached it.

import { setTimeout as sleep } from 'node:timers/promises';
import { startOrigin } from '../lib/index.js';

export async function startShop(scope) {
  /** By the key: { fate, runs, answers }. By the target: { decision, grants, runs }. */
  const orders = new Map();
  const refunds = new Map();
  const orderingRequests = new Set();
  const cancelledRequests = new Set();
  const breaches = [];

  async function takeOrder({ headers }) {
    const key = headers['idempotency-key'];
    const order = orders.get(key);
    const { fate } = order;
    order.fate = undefined;
    if (fate === 'shed') return { status: 429 };
    if (fate === 'lost' || cancelledRequests.has(headers['x-request-id'])) return { hang: true };

    if (++order.runs > 1) breaches.push(`the order ${key} ran ${order.runs} times`);
    orderingRequests.add(headers['x-request-id']);
    if (fate === 'slow') await sleep(300);
    const body = key.padEnd(fate === 'large' ? 100_000 : 200);
    return { status: 201, body, hang: fate === 'stall', cut: fate === 'cut' };
  }

  function takeRefund({ target }) {
    const refund = refunds.get(target);
    if (++refund.runs > refund.grants.size) {
      breaches.push(`${target} ran ${refund.runs} times on ${refund.grants.size} grants`);
    }
    return { body: 'refunded' };
  }

  const production = await startOrigin(scope, (request) => {
    const { target, headers } = request;
    production.requests.length = 0;
    if (headers['x-unwanted']) breaches.push(`production got ${headers['x-unwanted']}`);
    if (target.startsWith('/orders')) return takeOrder(request);
    if (target.startsWith('/refunds')) return takeRefund(request);
    // With 500 kB, even bare nginx 1.22 now and then quits in mid-response, and alerts of an open socket.
    return { body: 'a page'.padEnd(target.startsWith('/large') ? 30_000 : 2000) };
  });

  const copy = await startOrigin(scope, () => {
    copy.requests.length = 0;
    return { body: 'a copy' };
  });

  /** Whether the request has run. If it has not, it never will. */
  function closeBooksOn(requestId) {
    cancelledRequests.add(requestId);
    return orderingRequests.has(requestId);
  }

  return { production, copy, orders, refunds, breaches, closeBooksOn };
}
