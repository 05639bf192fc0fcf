// The harness itself, against nginx without the module.

import assert from 'node:assert/strict';
import { createPublicKey } from 'node:crypto';
import { Resolver } from 'node:dns/promises';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createVerifier, httpbis } from 'http-message-signatures';
import {
  algorithms, checkConfig, contentDigest, createSigner, output, reverseName, run, startDns,
  startNginx, startOrigin, startPhp, startVendor, tempDir, thisFile, writeFiles,
} from './lib/index.js';
import { assertLoopbackOnly } from './lib/loopback-only.js';

const startBare = (scope, options) => startNginx(scope, { module: false, ...options });
const answering = (text) => ({ server: `return 200 ${text};` });

const origin = await startOrigin(thisFile);
const proxying = {
  server: `location / {
    proxy_set_header X-Seen "$server_protocol $scheme $remote_addr $host";
    proxy_pass ${origin.url};
  }`,
};
const nginx = await startBare(thisFile, { ...proxying, listen: ['h2c', 'tls'] });

for (const [via, seen] of Object.entries({
  http: 'HTTP/1.1 http', h2c: 'HTTP/2.0 http', https: 'HTTP/1.1 https', h2: 'HTTP/2.0 https',
})) {
  test(`a request via ${via} arrives as it was described`, async () => {
    const path = '/x/..//p/%61%2Fb?q';
    const { status, json } = await nginx.request(path, {
      via, from: '127.0.0.9', body: 'order', headers: { 'x-twice': ['a', 'b'], 'x-absent': undefined },
    });
    assert.equal(status, 200);
    assert.deepEqual([json.method, json.target, json.body], ['POST', path, 'order']);
    assert.equal(json.headers['x-seen'], `${seen} 127.0.0.9 shop.example`);
    assert.equal(origin.last.rawHeaders.filter((name) => name === 'x-twice').length, 2);
    assert.equal(json.headers['x-absent'], undefined);
    assert.equal((await nginx.request('/', { via, method: 'DELETE' })).json.method, 'DELETE');
  });

  test(`a request via ${via} can be given up`, async () => {
    const barrier = origin.hold(`/${via}`);
    const controller = new AbortController();
    const response = nginx.request(`/${via}`, { via, signal: controller.signal });
    await barrier.reached();
    controller.abort();
    await assert.rejects(response);
  });
}

test('raw bytes go out unchanged', async () => {
  assert.equal((await nginx.raw('GET /\0 HTTP/1.1\r\n\r\n')).status, 400);
});

test('workers are several, and never root', () => {
  assert.equal(nginx.workers.length, 2);
  for (const pid of nginx.workers) {
    assert.doesNotMatch(readFileSync(`/proc/${pid}/status`, 'utf8'), /^Uid:\s0\s/m);
  }
});

test('a reload replaces the workers, or says why not', async (t) => {
  const server = await startBare(t, answering('one'));
  const old = server.workers;
  await server.reload(answering('two'));
  assert.deepEqual(server.workers.filter((pid) => old.includes(pid)), []);
  await assert.rejects(server.reload({ server: 'nonsense;' }), /unknown directive "nonsense"/);
  assert.equal((await server.request('/')).text, 'two');
});

test('a held request outlasts a reload that does not drain', async (t) => {
  const server = await startBare(t, proxying);
  const barrier = origin.hold('/slow');
  const slow = server.request('/slow');
  await barrier.reached();
  await server.reload(answering('new'), { drain: false });
  assert.equal((await server.request('/')).text, 'new');
  barrier.release();
  assert.equal((await slow).json.target, '/slow');
});

test('a restart keeps the prefix and the port', async (t) => {
  const server = await startBare(t, { files: { 'html/index.html': 'first' } });
  const { pid } = server;
  server.write({ 'html/index.html': 'second' });
  await server.restart();
  assert.notEqual(server.pid, pid);
  assert.equal((await server.request('/')).text, 'second');
});

test('a dead worker fails the test, unless the test killed it', async (t) => {
  const server = await startBare(t);
  await server.killWorker();
  await server.restart();
  const mark = server.log.mark();
  process.kill(server.workers[0], 'SIGKILL');
  await server.log.waitFor(/start worker process/, mark);
  await assert.rejects(server.stop(), /nginx had trouble:\n.*\[alert\]/);
});

async function outputOfFailing(body) {
  const dir = tempDir();
  writeFiles(dir, {
    'test.mjs': `
      import { appendFileSync } from 'node:fs';
      import { test } from 'node:test';
      import { startNginx, startOrigin, thisFile } from '${new URL('lib/index.js', import.meta.url)}';
      await startOrigin(thisFile);
      ${body}`,
  });
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  const { status, stdout, stderr } = await run(process.execPath, ['test.mjs'], { cwd: dir, env });
  assert.notEqual(status, 0);
  return stdout + stderr;
}

test('trouble in a file-wide nginx fails the file', async () => {
  assert.match(await outputOfFailing(`
    const nginx = await startNginx(thisFile, { module: false });
    test('passes', () => appendFileSync(nginx.log.path, 'ERROR: AddressSanitizer\\n'));
  `), /nginx had trouble/);
});

test('a file whose nginx cannot start fails, and ends', async () => {
  assert.match(await outputOfFailing(`
    await startNginx(thisFile, { module: false, http: 'nonsense;' });
  `), /unknown directive/);
});

test('a bad configuration is reported by nginx -t and at start', async (t) => {
  assert.equal((await checkConfig({ module: false })).status, 0);
  const { status, message } = await checkConfig({ module: false, http: 'nonsense;' });
  assert.equal(status, 1);
  assert.match(message, /unknown directive "nonsense" in .*nginx.conf:\d+/);
  await assert.rejects(startBare(t, { http: 'nonsense;' }), /unknown directive/);
});

test('a configuration that could reach beyond loopback is refused', async (t) => {
  const direct = { directFetch: true };
  for (const [conf, options = {}] of [
    ['load_module ngx_http_agent_guard_module.so;'],
    ['agent_fetch on;'],
    ['agent_fetch on; # agent_fetch off;'],
    ['agent_fetch on proxy=http://127.0.0.1.example:3128;'],
    ['agent_fetch on; include agent-guard/agents.conf;', direct],
    ['agent_fetch on; agent_bot A ranges=https://vendor.example/a.json;', direct],
    ['agent_fetch off; resolver dns.example;'],
  ]) {
    assert.throws(() => assertLoopbackOnly(conf, options), /refusing/, conf);
  }
  assertLoopbackOnly('agent_fetch on proxy=http://127.0.0.1:3128; resolver 127.0.0.1:5300 ipv6=off;', {});
  assertLoopbackOnly('agent_fetch on; agent_bot A ranges=http://127.0.0.1:8000/a.json;', direct);
  await assert.rejects(startBare(t, { http: 'agent_fetch on;' }), /refusing/);
});

test('the vendor plays any host, and answers directly too', async (t) => {
  const vendor = await startVendor(t);
  const curl = (proxy, url) => output('curl',
    ['-qsSfL', '--compressed', '--noproxy', '', '--proxy', proxy, '--cacert', vendor.ca, url]);

  vendor.serve('https://a.example/old', { redirect: 'https://b.example/new' });
  vendor.serve('https://b.example/new', { body: [1], gzip: true });
  vendor.serve('https://b.example/cut', { body: 'part', cut: true });
  vendor.serve(`${vendor.tlsUrl}/direct`, { body: 'direct' });

  assert.equal(await curl(vendor.url, 'https://a.example/old'), '[1]');
  assert.equal(vendor.hits('https://b.example/new'), 1);
  assert.deepEqual(vendor.tunnels, ['a.example:443', 'b.example:443']);
  await assert.rejects(curl(vendor.url, 'https://b.example/cut'), /exited with 18/);
  await assert.rejects(curl(vendor.url, 'https://c.example/'), /404/);
  assert.equal(await curl('', `${vendor.tlsUrl}/direct`), 'direct');
});

test('the name server answers, fails and counts', async (t) => {
  const dns = await startDns(t);
  const resolver = new Resolver();
  resolver.setServers([dns.address]);
  dns.confirm('192.0.2.1', 'four.example');
  dns.confirm('2001:db8::1', 'six.example');
  dns.set('broken.example', 'SERVFAIL');

  assert.deepEqual(await resolver.reverse('192.0.2.1'), ['four.example']);
  assert.deepEqual(await resolver.reverse('2001:db8::1'), ['six.example']);
  assert.deepEqual(await resolver.resolve4('four.example'), ['192.0.2.1']);
  assert.deepEqual(await resolver.resolve6('six.example'), ['2001:db8::1']);
  await assert.rejects(resolver.resolve4('unknown.example'), { code: 'ENOTFOUND' });
  await assert.rejects(resolver.resolve4('broken.example'), { code: 'ESERVFAIL' });
  assert.equal(dns.count(reverseName('192.0.2.1')), 1);
});

test('php-fpm runs a script', async (t) => {
  const php = await startPhp(t, { 'a.php': '<?php echo $_SERVER["REQUEST_METHOD"];' });
  const server = await startBare(t, { server: `location / { ${php.pass} }` });
  assert.equal((await server.request('/a.php', { method: 'PUT' })).text, 'PUT');
});

for (const alg of algorithms) {
  test(`http-message-signatures accepts the signer's ${alg}`, async () => {
    const signer = createSigner({ alg });
    const { method, path, headers } = signer.sign(
      { path: '/a?b=c+d', body: 'order', headers: { 'x-list': ['a', 'b'], 'x-map': 'a=1,   b' } },
      {
        digest: 'sha-512',
        cover: ['@method', '@scheme', '@target-uri', '@request-target', '@path', '@query',
          '@query-param;name="b"', 'x-list', 'x-list;bs', 'x-map;sf'],
      });
    const verify = createVerifier(createPublicKey({ key: signer.jwk, format: 'jwk' }), alg);
    const accepts = (url) => httpbis.verifyMessage({ keyLookup: () => ({ verify }) }, { method, url, headers });

    assert.equal(await accepts(`https://shop.example${path}`), true);
    assert.equal(await accepts(`https://other.example${path}`), false);
  });
}

test('Content-Digest is that of RFC 9530', () => {
  assert.equal(contentDigest('{"hello": "world"}'), 'sha-256=:X48E9qOokqqrvdts8nOJRJN3OWDUoyWxBf7kbu9DBPE=:');
});
