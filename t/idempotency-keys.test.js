// How a key is written, whose it is, and when two requests are the same.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { thisFile } from './lib/index.js';
import { changed, order, startKeyedSite, startOrders } from './lib/keyed-site.js';

const origin = await startOrders(thisFile);
const site = `
  agent_account $http_x_account;
  agent_session $cookie_sid;
  location / { agent_idempotency on; proxy_pass ${origin.url}; }
  location /json { agent_idempotency on fingerprint=json; proxy_pass ${origin.url}; }`;

const nginx = await startKeyedSite(thisFile, {
  http: `server { include listen.conf; server_name outlet.example; ${site} }`,
  server: site,
});

const [replayed, reused, taken] = ['201 replayed', '422 idempotency_key_reused', '409 idempotency_key_taken'];
const asAccount = (key) => order('/', { key, headers: { 'x-account': randomUUID() } });

for (const [what, first, second, answer] of [
  ['quoted and bare', '"k-1"', 'k-1', replayed],
  ['of one character', 'k', 'k', replayed],
  ['of 255 characters', 'k'.repeat(255), `"${'k'.repeat(255)}"`, replayed],
  ['with an escaped backslash', String.raw`"a\\b"`, String.raw`a\b`, replayed],
  ['with a space and a quote', String.raw`"a \"b"`, String.raw`"a \"b"`, replayed],
  ['that differ in letter case', 'key', 'KEY', '201'],
]) {
  test(`keys ${what}: ${answer}`, async () => {
    const request = asAccount(first);
    assert.deepEqual(await nginx.answers(request, changed(request, { headers: { 'idempotency-key': second } })),
      ['201', answer]);
  });
}

test('a malformed key gets 400, and nothing is forwarded', async () => {
  for (const key of ['', '""', '"open', 'shut"', 'a b', '"a"b"', String.raw`"a\n"`, 'a\tb', 'caf\xe9', '"a", "b"',
    'k'.repeat(256), `"${'k'.repeat(256)}"`, ['one', 'two'], ['same', 'same']]) {
    const request = asAccount(key);
    assert.deepEqual(await nginx.answers(request), ['400 idempotency_key_invalid'], key);
    assert.equal(origin.hits(request.path), 0);
  }
});

test('without an account a key needs 16 characters, not counting its quotes', async () => {
  const requests = ['k'.repeat(15), `"${'k'.repeat(15)}"`, 'k'.repeat(16)]
    .map((key) => order('/', { key, headers: { cookie: 'sid=1' } }));
  assert.deepEqual(await nginx.answers(...requests),
    ['400 idempotency_key_too_short', '400 idempotency_key_too_short', '201']);
});

for (const [who, first, second, answer] of [
  ['another account', { 'x-account': 'ann' }, { 'x-account': 'bob' }, '201'],
  ['no account', { 'x-account': 'ann' }, {}, '201'],
  ['the account with a new token and session', { 'x-account': 'ann', authorization: 'Bearer 1', cookie: 'sid=1' },
    { 'x-account': 'ann', authorization: 'Bearer 2', cookie: 'sid=2' }, replayed],
  ['the session with other cookies and a new token', { cookie: 'sid=1; a=1', authorization: 'Bearer 1' },
    { cookie: 'sid=1; a=2', authorization: 'Bearer 2' }, replayed],
  ['another session', { cookie: 'sid=1' }, { cookie: 'sid=2' }, taken],
  ['no session', { cookie: 'sid=1' }, {}, taken],
  ['the same credentials', { authorization: 'Bearer 1', cookie: 'a=1' }, { cookie: 'a=1', authorization: 'Bearer 1' },
    replayed],
  ['a refreshed token', { authorization: 'Bearer 1' }, { authorization: 'Bearer 2' }, taken],
  ['other cookies', { cookie: 'a=1' }, { cookie: 'a=2' }, taken],
  ['another API key', { 'x-api-key': '1' }, { 'x-api-key': '2' }, taken],
  ['no credentials', { authorization: 'Bearer 1' }, {}, taken],
  ['the same text in another header', { authorization: 'a=1' }, { cookie: 'a=1' }, taken],
]) {
  test(`the same key from ${who}, at another address, gets ${answer}`, async () => {
    const request = order();
    const [own, other] = [first, second].map((headers, i) => changed(request, { headers, from: `127.0.0.${i + 2}` }));

    assert.deepEqual(await nginx.answers(own, other, own), ['201', answer, replayed]);
    assert.equal(origin.hits(request.path), answer === '201' ? 2 : 1);
  });
}

test('each account gets its own response', async () => {
  const request = order();
  const [ann, bob] = ['ann', 'bob'].map((account) => changed(request, { headers: { 'x-account': account } }));
  const numbers = [];
  for (const each of [ann, bob, ann, bob]) numbers.push((await nginx.request(each)).json.order);

  assert.deepEqual(numbers.map((number) => number - numbers[0]), [0, 1, 0, 1]);
});

test('a stranger cannot tell whether it has guessed the request', async () => {
  const request = order('/', { headers: { cookie: 'sid=1' } });
  assert.deepEqual(await nginx.answers(request, changed(request, { body: 'x', headers: { cookie: 'sid=2' } })),
    ['201', taken]);
});

test('the end of an account is not the start of a key', async () => {
  const [first, second] = [['ab', 'c'], ['a', 'bc']]
    .map(([account, key]) => order('/', { key, headers: { 'x-account': account } }));
  assert.deepEqual(await nginx.answers(first, second), ['201', '201']);
});

test('each server has keys of its own, whatever the letter case and port of its name', async () => {
  const request = order();
  const at = (host) => changed(request, { host });
  assert.deepEqual(await nginx.answers(request, at('outlet.example'), at('OUTLET.example:8443')),
    ['201', '201', replayed]);
});

const json = (body) => ({ body, headers: { 'content-type': 'application/json' } });
const form = (boundary, value) => ({
  headers: { 'content-type': `multipart/form-data; boundary=${boundary}` },
  body: `--${boundary}\r\nContent-Disposition: form-data; name="item"\r\n\r\n${value}\r\n--${boundary}--\r\n`,
});

for (const [what, path, first, second, answer] of [
  ['JSON with other spacing, by bytes', '/', json('{"a":1}'), json('{"a": 1}'), reused],
  ['JSON in another spelling', '/json', json('{"a":1,"b":["é"]}'), json(' {"b": ["\\u00e9"], "a": 1.0}'), replayed],
  ['JSON with another value', '/json', json('{"a":1}'), json('{"a":2}'), reused],
  ['JSON with null for a missing member', '/json', json('{"a":1}'), json('{"a":1,"b":null}'), reused],
  ['JSON with an array in another order', '/json', json('[1,2]'), json('[2,1]'), reused],
  ['JSON with a repeated member', '/json', json('{"a":2}'), json('{"a":1,"a":2}'), reused],
  ['the same broken JSON', '/json', json('{"a":'), json('{"a":'), replayed],
  ['a form with a new boundary', '/', form('one', 'tea'), form('another', 'tea'), replayed],
  ['a large form with a new boundary', '/', form('one', 't'.repeat(1e5)), form('two', 't'.repeat(1e5)), replayed],
  ['a form with another value', '/', form('one', 'tea'), form('one', 'gin'), reused],
  ['other headers', '/', { headers: { 'x-trace': '1' } }, { headers: { 'x-trace': '2' } }, replayed],
]) {
  test(`${what}: ${answer}`, async () => {
    const request = order(path);
    assert.deepEqual(await nginx.answers(changed(request, first), changed(request, second)), ['201', answer]);
    assert.equal(origin.last.body.toString(), first.body ?? request.body);
  });
}
