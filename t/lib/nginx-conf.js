import { join } from 'node:path';
import { certificateFor } from './certificates.js';
import { siteName } from './client.js';
import { directives } from './loopback-only.js';
import { nginxIsAtLeast } from './nginx-build.js';
import { modulePath } from './paths.js';
import { loopback } from './ports.js';

export const defaults = {
  main: '',
  http: '',
  server: '',
  serverName: siteName,
  listen: [],
  files: {},
  workers: 2,
  logLevel: 'notice',
  module: true,
};

const listenerFlags = { http: '', h2c: '', tls: 'ssl', quic: 'quic' };

const tempPaths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
  .map((name) => `${name}_temp_path ${name}_temp;`).join('\n');

const when = (condition, text) => (condition ? text : '');

/** Every file of a prefix, by name. */
export function confFiles(prefix, ports, options) {
  const { main, http, server, serverName, files, workers, logLevel, module } = options;

  const unlessSet = (name, value) => when(directives(http, name).length === 0, `${name} ${value};`);
  const hasHttp2Directive = nginxIsAtLeast('1.25.1');
  const http2Flag = (name) => when(!hasHttp2Directive && ['h2c', 'tls'].includes(name), 'http2');
  const listeners = (flags) => Object.entries(ports)
    .map(([name, port]) => `listen ${loopback}:${port} ${listenerFlags[name]} ${http2Flag(name)} ${flags};\n`).join('');
  const hasTls = ports.tls || ports.quic;

  return {
    ...files,
    ...(hasTls && { 'tls.pem': certificateFor(siteName, loopback) }),
    'listen.conf': listeners(''),
    'nginx.conf': `${when(module, `load_module ${modulePath};`)}
${main}
${when(process.getuid() === 0, 'user nobody nogroup;')}
daemon off;
pid nginx.pid;
error_log error.log ${logLevel};
worker_processes ${workers};
worker_rlimit_nofile 4096;
events { worker_connections 4096; }

http {
${tempPaths}
${unlessSet('access_log', 'off')}
${when(hasTls, 'ssl_certificate tls.pem; ssl_certificate_key tls.pem;')}${when(hasHttp2Directive && (ports.h2c || ports.tls), 'http2 on;')}
${when(module, unlessSet('agent_state_path', join(prefix, 'state')))}
${when(module, unlessSet('agent_fetch', 'off'))}
${http}

server {
${listeners('default_server reuseport')}
server_name ${serverName};
${server}
}
}
`,
  };
}
