// What the two rows on limits share.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fleetOf, realip, startRedis, userAgents } from '../lib/index.js';
import { pagePath, startServer } from './server.js';

const source = (name) => readFileSync(new URL(name, import.meta.url), 'utf8');

/** A request with the address, session and account of the client of this number. */
export const requestOf = (client) => ({
  path: pagePath,
  headers: {
    'user-agent': userAgents.browser,
    'x-forwarded-for': `198.${18 + (client >> 16)}.${(client >> 8) & 255}.${client & 255}`,
    'cookie': `sid=${client.toString(16).padStart(32, '5')}`,
    'x-account': `customer-${client}`,
  },
});

async function startGuard(scope, { perMinute, burst }) {
  const redis = await startRedis(scope);
  const { http, files } = fleetOf(redis);
  const keys = ['ip', 'session', 'account'];

  // With on_error=deny, a request that Redis has not counted stops the run.
  const zone = (key) => `agent_limit_zone ${key} key=${key} rate=${perMinute}r/m burst=${burst} on_error=deny;`;
  const server = await startServer(scope, 'Agent Guard', {
    files,
    helperPids: [redis.pid],
    http: `include agent-guard/agents.conf; ${realip} ${http} ${keys.map(zone).join('\n')}`,
    server: `agent_guard on;
      agent_session $cookie_sid;
      agent_account $http_x_account;
      ${keys.map((key) => `agent_limit ${key};`).join('\n')}`,
  });
  return { ...server, redis };
}

/** Gives its Redis, and the options of a server that asks it. */
export async function startLuaLimiter(scope, { perMinute, burst }) {
  const redis = await startRedis(scope);
  const sha = await redis.command('SCRIPT', 'LOAD', source('peer-bucket.lua'));
  const interval = 60e6 / perMinute;

  return {
    redis,
    module: false,
    files: { 'limit.lua': source('peer-limit.lua') },
    helperPids: [redis.pid],
    main: ['ndk_http', 'ngx_http_lua'].map((name) => `load_module /usr/lib/nginx/modules/${name}_module.so;`).join('\n'),
    http: `${realip} lua_package_path "$prefix/?.lua;;";`,
    server: `access_by_lua_block { require("limit").check(${redis.port}, "${sha}", "${interval}", "${interval * burst}") }`,
  };
}

async function startLua(scope, zone) {
  const { redis, ...options } = await startLuaLimiter(scope, zone);
  return { ...await startServer(scope, 'lua-nginx-module', options), redis };
}

/** Bare nginx, and two that charge each request to three zones in a Redis of their own. */
export async function startLimiters(scope, zone) {
  const guard = await startGuard(scope, zone);
  const lua = await startLua(scope, zone);
  const bare = await startServer(scope, 'bare nginx', { module: false, http: realip });
  return { bare, guard, peers: [lua] };
}

export const latency = {
  title: 'p99 latency in µs, with 32 connections at full speed',
  of: (contender, requests) => contender.p99(requests),
};

export const bytesPerKey = {
  title: 'Bytes of Redis per key',

  async of({ redis }) {
    if (!redis) return undefined;
    const used = async () => Number((await redis.info()).used_memory);
    const [keys, before] = [await redis.command('DBSIZE'), await used()];
    assert.ok(keys > 0);
    await redis.command('FLUSHALL', 'SYNC');
    return (before - await used()) / keys;
  },
};
