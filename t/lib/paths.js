import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const { env } = process;

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const buildDir = resolve(root, env.BUILD || 'build');
export const commandPath = join(buildDir, 'agent-guard');

const debianNginx = '/usr/sbin/nginx';
const sanitizedNginx = join(buildDir, 'server/objs/nginx');

export const nginxPath = env.AGENT_GUARD_NGINX || (existsSync(sanitizedNginx) ? sanitizedNginx : debianNginx);
export const modulePath = resolve(
  env.AGENT_GUARD_MODULE || join(buildDir, 'ngx_http_agent_guard_module.so'));

const dataDir = resolve(root, env.AGENT_GUARD_DATA || '../shared/data');

export const dataPath = (name) => join(dataDir, name);

/** Options for test() that skip it when the public data is not there. */
export const needsData = {
  skip: !existsSync(dataDir) && `needs the public data in ${dataDir}`,
};

/** The same, for a test that loads one of Debian's modules, which fit no other nginx. */
export const needsDebianNginx = { skip: nginxPath !== debianNginx && "needs Debian's nginx" };
