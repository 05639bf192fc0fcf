// Over HTTP/3, where nginx makes no Host header and a body need not have a length.
// The client is Chromium: Debian 12's curl has no HTTP/3, and its ngtcp2 client sends no chosen headers.

import assert from 'node:assert/strict';
import { createHash, X509Certificate } from 'node:crypto';
import { test } from 'node:test';
import { startBrowser } from './lib/browser.js';
import {
  certificateFor, createSigner, siteName, startSignedSite, thisFile, until, verdictOf, verdicts,
} from './lib/index.js';
import { answerOf, changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';
import { nginxHas } from './lib/nginx-build.js';
import { loopback } from './lib/ports.js';

const needsHttp3 = { skip: !nginxHas('http_v3_module') && 'needs an nginx with HTTP/3; see scripts/sanitize' };

const signer = createSigner();
const otherPort = `${siteName}:8443`;

async function startSite() {
  const origin = await startOrders(thisFile);
  const nginx = await startKeyedSite(thisFile, {
    bots: { Shopper: signer },
    listen: ['quic'],
    workers: 1,
    http: 'add_header X-Protocol $server_protocol always;',
    server: `
      location / { return 200 ''; default_type text/html; }
      location /orders { agent_idempotency on; proxy_pass ${origin.url}; }`,
  }, startSignedSite);

  const publicKey = new X509Certificate(certificateFor(siteName, loopback)).publicKey.export({ type: 'spki', format: 'der' });
  const browser = await startBrowser(thisFile, {
    hosts: { [siteName]: `${loopback}:${nginx.ports.quic}` },
    quic: [`${siteName}:443`, otherPort],
    args: [`--ignore-certificate-errors-spki-list=${createHash('sha256').update(publicKey).digest('base64')}`],
  });
  return { origin, page: await browser.newPage() };
}

const { origin, page } = needsHttp3.skip ? {} : await startSite();

/** As nginx.request(), from a page of the request's host. A "streamed" body has no length. */
async function send({ host = siteName, path, method, headers, body, streamed }) {
  if (page.url() !== `https://${host}/`) await page.goto(`https://${host}/`);

  const response = await page.evaluate(async ({ path, streamed, body, ...init }) => {
    const answer = await fetch(path, { ...init, body: streamed ? new Blob([body]).stream() : body, duplex: 'half' });
    return { status: answer.status, headers: Object.fromEntries(answer.headers), text: await answer.text() };
  }, { path, method, headers, body, streamed });

  assert.equal(response.headers['x-protocol'], 'HTTP/3.0');
  return { ...response, get json() { return JSON.parse(response.text); } };
}

const settled = (request) => until(async () => {
  const response = await send(request);
  return answerOf(response) !== '409 request_in_progress' && response;
}, 'the first request to end');

const cover = ['@method', '@target-uri', '@scheme', '@request-target', '@path', '@query'];

for (const host of [siteName, otherPort]) {
  test(`a signature for ${host} holds there alone`, needsHttp3, async () => {
    const request = signer.sign({ host, path: '/products/a%2Fb?page=2' }, { cover });
    const elsewhere = host === siteName ? otherPort : siteName;

    assert.equal(verdictOf(await send(request)), verdicts.signed);
    assert.equal(verdictOf(await send({ ...request, path: '/products' })), verdicts.invalid('signature_mismatch'));
    assert.equal(verdictOf(await send({ ...request, host: elsewhere })), verdicts.invalid('signature_mismatch'));
  });
}

for (const streamed of [false, true]) {
  const body = JSON.stringify({ items: 'tea '.repeat(50_000) });
  const kind = streamed ? 'with no length' : 'with a length';

  test(`a keyed write ${kind} runs once, and is replayed`, needsHttp3, async () => {
    const request = order('/orders', { body, streamed });

    const first = await send(request);
    const again = await settled(request);

    assert.deepEqual([first, again].map(answerOf), ['201', '201 replayed']);
    assert.equal(again.text, first.text);
    assert.equal(answerOf(await send(changed(request, { body: `${body} ` }))), '422 idempotency_key_reused');
    assert.equal(origin.hits(request.path), 1);
    assert.equal(String(origin.last.body), body);
  });

  test(`a signed body ${kind} must match its digest`, needsHttp3, async () => {
    const sign = () => signer.sign(order('/orders', { body, streamed }), { cover, digest: 'sha-256' });
    const altered = { ...sign(), body: body.replace('tea', 'gin') };

    const response = await send(sign());
    assert.deepEqual([response.status, verdictOf(response)], [201, verdicts.signed]);
    assert.match(answerOf(await send(altered)), /^4\d\d .*digest/);
    assert.equal(origin.hits(altered.path), 0);
  });
}
