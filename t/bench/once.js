// What the rows on idempotency share. The request and the response both have a body of the row's size.

import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fleetOf, startNginx, startRedis, until } from '../lib/index.js';
import { startServer } from './server.js';

const replayedKeys = 64;

const loadLua = ['ndk_http', 'ngx_http_lua'].map((name) => `load_module /usr/lib/nginx/modules/${name}_module.so;`).join('\n');

const claimScript = `
  local found = redis.call('GET', KEYS[1])
  if found then return found end
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
  return 1`;

const storeScript = `
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[2])
  return 1`;

/** No contender writes a body to a temporary file. */
const inMemory = 'client_body_buffer_size 1m; proxy_buffer_size 64k; proxy_buffers 16 64k; proxy_busy_buffers_size 256k;';

/** Its CPU time is nobody's cost. */
async function startOrigin(scope, body) {
  const { ports } = await startNginx(scope, {
    module: false,
    workers: 1,
    main: loadLua,
    http: `${inMemory} keepalive_requests 1000000000; default_type application/json;`,
    server: `location / { content_by_lua_file answer.lua; }`,
    files: { 'answer.lua': `ngx.req.read_body() ngx.header.content_length = ${body.length} ngx.print("${body}")` },
  });
  return `${inMemory}
    upstream origin { server 127.0.0.1:${ports.http}; keepalive 64; keepalive_requests 1000000000; }
    proxy_http_version 1.1;
    proxy_set_header Connection "";`;
}

/** A rewrite of the file would run in a child, whose time could not be counted. */
const startStore = (scope) => startRedis(scope, { appendOnly: true, settings: 'auto-aof-rewrite-percentage 0' });

async function startGuard(scope, proxying) {
  const redis = await startStore(scope);
  const { http, files } = fleetOf(redis);
  const server = await startServer(scope, 'Agent Guard', {
    files,
    helperPids: [redis.pid],
    http: `${proxying} ${http}`,
    server: `agent_account $http_x_account;
      location / { agent_idempotency required max_stored=100g; proxy_pass http://origin; }`,
  });
  return { ...server, redis };
}

async function startLua(scope, proxying) {
  const redis = await startStore(scope);
  const [claim, store] = await redis.pipeline([claimScript, storeScript].map((script) => ['SCRIPT', 'LOAD', script]));
  const server = await startServer(scope, 'lua-nginx-module', {
    module: false,
    files: { 'once.lua': readFileSync(new URL('peer-once.lua', import.meta.url), 'utf8') },
    helperPids: [redis.pid],
    main: loadLua,
    http: `${proxying} lua_package_path "$prefix/?.lua;;"; lua_socket_buffer_size 64k;`,
    server: `location / { content_by_lua_block { require("once").serve(${redis.port}, "${claim}", "${store}") } }
      location = /origin { internal; proxy_pass http://origin; }`,
  });
  return { ...server, redis };
}

async function assertReplays({ nginx }, request, body) {
  for (const replayed of [undefined, 'true']) {
    const { status, headers, text } = await nginx.request(request);
    assert.deepEqual([status, headers['content-type'], headers['idempotent-replayed']], [200, 'application/json', replayed]);
    assert.ok(text === body);
  }
  assert.equal((await nginx.request({ ...request, body: 'another' })).status, 422);
}

/** Before each round, so that neither memory nor the disk fills up. */
function emptying(contender) {
  const { redis, microseconds } = contender;
  return {
    ...contender,
    async microseconds(requests) {
      await redis.pipeline([['FLUSHALL', 'SYNC'], ['BGREWRITEAOF']]);
      await until(async () => (await redis.info()).aof_rewrite_in_progress === '0', 'the rewrite');
      return microseconds(requests);
    },
  };
}

async function startContenders(scope, size) {
  const body = randomBytes(size / 2).toString('hex');
  const proxying = await startOrigin(scope, body);
  const [guard, lua] = [await startGuard(scope, proxying), await startLua(scope, proxying)];
  const newOrder = (_, index) =>
    ({ path: '/orders', headers: { 'idempotency-key': randomUUID(), 'x-account': `customer-${index % 1000}` }, body });

  for (const contender of [guard, lua]) await assertReplays(contender, newOrder(null, 0), body);
  return { body, proxying, guard, lua, newOrder };
}

export const writeRow = (size, requests) => ({
  title: `forward a keyed write and store its response, with bodies of ${size} bytes`,
  requests,

  async start(scope) {
    const { proxying, guard, lua, newOrder } = await startContenders(scope, size);
    const peer = emptying(lua);
    return {
      bare: await startServer(scope, 'bare nginx', { module: false, http: proxying, server: 'location / { proxy_pass http://origin; }' }),
      guard: emptying(guard),
      peers: [peer],
      target: { peer, ratio: 1 / 2 },
      makeRequests: (count) => Array.from({ length: count }, newOrder),
    };
  },
});

export const replayRow = (size, requests) => ({
  title: `replay ${replayedKeys} stored responses in turn, with bodies of ${size} bytes`,
  requests,

  async start(scope) {
    const { body, guard, lua, newOrder } = await startContenders(scope, size);
    const orders = Array.from({ length: replayedKeys }, newOrder);
    for (const { nginx } of [guard, lua]) {
      for (const order of orders) await nginx.request(order);
    }

    // A replay goes to no origin, so bare nginx too answers from its memory.
    const bare = await startServer(scope, 'bare nginx', {
      module: false,
      http: `${inMemory} geo $piece { default "${body.slice(0, size / Math.ceil(size / 4000))}"; }`,
      server: `location / { return 200 "${'$piece'.repeat(Math.ceil(size / 4000))}"; }`,
    });

    return {
      bare,
      guard,
      peers: [lua],
      target: { peer: lua, ratio: 1 / 3 },
      makeRequests: (count) => Array.from({ length: count }, (_, index) => orders[index % orders.length]),
    };
  },
});
