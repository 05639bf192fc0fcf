// The demo's shop, with its own scenes and with a client that was written for another API.

import assert from 'node:assert/strict';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import Stripe from 'stripe';
import { startStage } from '../demo/stage.js';
import { root, run } from './lib/index.js';
import { listen, loopback } from './lib/ports.js';

/** Stands before a port, and closes the first connection in place of its response. */
async function startCutter(scope, port) {
  const cutter = { lost: [] };
  cutter.port = await listen(scope, createServer((client) => {
    const server = connect(port, loopback);
    for (const socket of [client, server]) socket.on('error', () => {});
    client.on('close', () => server.destroy()).pipe(server);

    if (cutter.lost.length > 0) {
      server.pipe(client);
    } else {
      server.once('data', (bytes) => {
        cutter.lost.push(bytes.toString().split('\r\n')[0]);
        client.destroy();
      });
    }
  }));
  return cutter;
}

test("Stripe's client, whose first response is cut off, creates one object", async (t) => {
  const { url } = await startStage(t);
  const cutter = await startCutter(t, Number(new URL(url).port));
  const stripe = new Stripe('sk_test_demo', {
    protocol: 'http', host: loopback, port: cutter.port, maxNetworkRetries: 2, telemetry: false,
  });

  const payment = await stripe.paymentIntents.create({ amount: 3900, currency: 'eur' });
  assert.deepEqual(cutter.lost, ['HTTP/1.1 200 OK']);
  assert.deepEqual([payment.id, payment.lastResponse.headers['idempotent-replayed']], ['pi_1', 'true']);

  const { data } = await stripe.paymentIntents.list();
  assert.deepEqual(data, [{ id: 'pi_1', object: 'payment_intent', amount: 3900 }]);
});

test('every scene goes as it should', async () => {
  const { status, stdout, stderr } = await run(process.execPath, [join(root, 'demo/main.js')]);
  assert.equal(status, 0, stdout + stderr);
  assert.match(stdout, /201 Created {3}Idempotent-Replayed: true/);
});
