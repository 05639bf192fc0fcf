import assert from 'node:assert/strict';
import { held, startApprover } from '../../lib/approvals.js';
import { api, startOrigin, startRedis } from '../../lib/index.js';
import { medianMilliseconds } from '../measure.js';

const approvals = 10_000;
const allowance = 100;

export default {
  title: `call the admin API with ${approvals} approvals pending`,

  async run(scope) {
    const nginx = await startApprover(scope, await startRedis(scope, { appendOnly: true }), await startOrigin(scope));
    const body = JSON.stringify({ refund: 120, note: 'x'.repeat(1000) });

    const ids = [];
    while (ids.length < approvals) {
      ids.push(...await Promise.all(Array.from({ length: 50 }, () => nginx.ask(held('/ask', { body })))));
    }

    const call = async (...words) => assert.equal((await api(nginx, ...words)).status, 200);

    let met = true;
    for (const [name, job] of [
      ['first page of 100', () => call('GET approvals')],
      ['last page of 100', () => call(`GET approvals?offset=${approvals - 100}`)],
      ['page of 1,000', () => call('GET approvals?limit=1000')],
      ['one approval', (round) => call(`GET approvals/${ids[round]}`)],
      ['a decision', (round) => call(`POST approvals/${ids[round]}`, { decision: 'approve', reason: 'benchmark' })],
      ['status', () => call('GET status')],
    ]) {
      const span = await medianMilliseconds(job);
      met &&= span < allowance;
      console.log(`  ${name}: ${span.toFixed(1)} ms; target: under ${allowance}`);
    }
    return met;
  },
};
