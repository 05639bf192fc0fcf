// Retrying clients send orders to three machines while things break around them.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { fleetOf, seeded, startNginx, startOrigin } from './index.js';
import { patience } from './until.js';

const size = Number(process.env.AGENT_GUARD_ORDERS || 600);
const seed = Number(process.env.AGENT_GUARD_SEED || 1);
const clientCount = 24;
const ordersPerFault = 50;

// The origin shares this process, and on a busy machine more retries than these would starve it.
const mostOpenOrders = 2 * clientCount;

/** Each key is used by two accounts. The seed decides what befalls each order. */
function planOrders(random) {
  return Array.from({ length: size }, (_, i) => ({
    key: `order-${i >> 1}`,
    account: `customer-${i & 1 ? random(20) : 20 + random(20)}`,
    method: ['POST', 'POST', 'PUT', 'DELETE'][random(4)],
    padding: random(40) === 0 ? 100_000 : random(300),
    originDoes: ['stall', 'cut', 'slow', 'slow', 'slow', 'slow', 'shed', 'shed'][random(100)],
    abortAfter: random(10) === 0 ? random(20) : undefined,
    twice: random(5) === 0,
    firstMachine: random(3),
    runs: [],
    successes: [],
  }));
}

/** It knows nothing of keys, and notes in the order each time that it carries it out. */
function startLedgerOrigin(scope, orders) {
  let serial = 0;
  return startOrigin(scope, async ({ body }) => {
    const order = orders[Number(body)];
    if (order.originDoes === 'shed' && !order.shed) {
      order.shed = true;
      return { status: 429, headers: { 'content-type': 'application/json' }, body: '{"code": "shed"}' };
    }

    const answer = `${++serial} for ${order.account} ${'.'.repeat(order.padding)}`;
    order.runs.push(answer);
    if (order.originDoes === 'slow') await sleep(200);
    return { status: 201, body: answer, hang: order.originDoes === 'stall', cut: order.originDoes === 'cut' };
  });
}

/** With all that would make nginx send a request again. */
function startMachine(scope, store, origin) {
  const { http, files } = fleetOf(store, { timeout: '1s' });
  const keyed = 'agent_idempotency required; error_page 502 504 = @again; proxy_pass http://shop;';
  return startNginx(scope, {
    files,
    http: `${http}
      upstream shop { server ${origin.address} max_fails=0; server ${origin.address} max_fails=0; keepalive 8; }
      proxy_http_version 1.1;
      proxy_set_header Connection "";
      proxy_next_upstream error timeout non_idempotent;`,
    server: `
      agent_account $http_x_account;
      location /orders { ${keyed} }
      location /stalls { ${keyed} proxy_read_timeout 2s; }
      location @again { proxy_pass http://shop; proxy_read_timeout 2s; }`,
  });
}

class Storm {
  attempts = 0;
  faults = {};
  started = 0;
  ended = 0;

  constructor(orders, machines) {
    this.orders = orders;
    this.machines = machines;
  }

  /** Gives "success", a refusal's code, or "broken". */
  async attempt(number, machine, signal) {
    const order = this.orders[number];
    const headers = { 'idempotency-key': order.key, 'x-account': order.account };
    // Only a stall may time out, however slow a busy machine makes the origin.
    const path = order.originDoes === 'stall' ? '/stalls' : '/orders';
    this.attempts++;

    const response = await this.machines[machine % 3]
      .request(path, { method: order.method, headers, body: String(number), signal }).catch(() => {});
    if (response?.status < 300) {
      order.successes.push(response.text);
      return 'success';
    }
    return /json/.test(response?.headers['content-type']) ? response.json.code : 'broken';
  }

  /** Retries, from machine to machine, until the answer is final. */
  async settle(number, machine) {
    const deadline = performance.now() + 2 * patience;
    let result;
    for (let tries = 0; performance.now() < deadline; tries++) {
      const start = performance.now();
      result = await this.attempt(number, machine + tries);
      if (['success', 'outcome_unknown'].includes(result)) return result;
      assert.match(result, /^(broken|shed|already_sent|request_in_progress|idempotency_unavailable)$/);
      await sleep(Math.min(10 << tries % 8, 250) + Math.min(4 * (performance.now() - start), 2000));
    }
    throw new Error(`order ${number} never got a final answer; its last was ${result}`);
  }

  /** A client goes on to its next order after a while, and keeps retrying this one. */
  async place(number, pending) {
    const { abortAfter, twice, firstMachine } = this.orders[number];
    if (abortAfter !== undefined) await this.attempt(number, firstMachine, AbortSignal.timeout(abortAfter));

    const copies = Promise.allSettled((twice ? [0, 1] : [0]).map((copy) => this.settle(number, firstMachine + copy)));
    pending.push(copies.finally(() => this.ended++));
    await Promise.race([copies, sleep(1000)]);
  }

  /** Clients stay at most one fault ahead, so every fault meets traffic on a machine of any speed. */
  async run(faults) {
    const pending = [];
    let broken = 0;

    const client = async () => {
      while (this.started < size) {
        if (this.started >= Math.min((broken + 2) * ordersPerFault, this.ended + mostOpenOrders)) await sleep(5);
        else await this.place(this.started++, pending);
      }
    };
    const breaker = async () => {
      for (; (broken + 1) * ordersPerFault < size; broken++) {
        while (this.started < (broken + 1) * ordersPerFault + clientCount) {
          if (this.started === size) return;
          await sleep(2);
        }
        const [name, fault] = faults.next().value;
        this.faults[name] = (this.faults[name] ?? 0) + 1;
        await fault();
      }
    };

    const breaking = breaker().finally(() => { broken = Infinity; });
    const ends = await Promise.allSettled([breaking, ...Array.from({ length: clientCount }, client)]);
    const failure = [...ends, ...(await Promise.all(pending)).flat()].find(({ status }) => status === 'rejected');
    if (failure) throw failure.reason;
  }

  /** Asks for every order once more, now that all is calm. */
  async audit() {
    let next = 0;
    await Promise.all(Array.from({ length: clientCount }, async () => {
      while (next < size) {
        const number = next++;
        this.orders[number].final = await this.settle(number, number);
      }
    }));
  }
}

/** Every fault once, in a seeded order, and then again in another. */
function* deal(faults, random) {
  for (;;) {
    const deck = Object.entries(faults);
    while (deck.length > 0) yield deck.splice(random(deck.length), 1)[0];
  }
}

/** Runs the storm, with the given faults of the store beside nginx's own, and checks the origin's ledger. */
export async function weatherStorm(t, store, servers, storeFaults) {
  const random = seeded(seed);
  const orders = planOrders(random);
  const origin = await startLedgerOrigin(t, orders);
  const machines = await Promise.all([1, 2, 3].map(() => startMachine(t, store, origin)));
  const anyOf = (list) => list[random(list.length)];

  const storm = new Storm(orders, machines);
  await storm.run(deal({
    'killed workers': () => {
      const machine = anyOf(machines);
      return machine.killWorker(anyOf(machine.workers.slice(-2)));
    },
    'reloads': () => anyOf(machines).reload({}, { drain: false }),
    'cut connections': () => anyOf(servers()).command('CLIENT', 'KILL', 'TYPE', 'normal', 'USER', 'default'),
    ...storeFaults(anyOf),
  }, random));
  await storm.audit();

  const count = (holds) => orders.filter(holds).length;
  const succeeded = count(({ successes }) => successes.length > 0);
  const figures = {
    seed,
    orders: size,
    attempts: storm.attempts,
    ...storm.faults,
    'ran once': count(({ runs }) => runs.length === 1),
    'ran twice': count(({ runs }) => runs.length > 1),
    'wrong answers': count(({ runs, successes }) => successes.some((text) => text !== runs[0])),
    succeeded,
    'unknown through the origin': count(({ successes, originDoes }) => !successes.length && /stall|cut/.test(originDoes)),
    'unknown otherwise': count(({ successes, originDoes }) => !successes.length && !/stall|cut/.test(originDoes)),
    'answered, but no replay': count(({ successes, final }) => successes.length > 0 && final !== 'success'),
  };
  t.diagnostic(Object.entries(figures).map((entry) => entry.join(': ')).join('; '));

  assert.equal(figures['ran twice'], 0);
  assert.equal(figures['wrong answers'], 0);
  assert.ok(succeeded >= 0.8 * size, `only ${succeeded} of ${size} orders succeeded`);
  assert.ok(count(({ successes }) => successes.length > 1) >= 0.7 * size, 'too few orders were replayed');
  return figures;
}
