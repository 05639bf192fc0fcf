import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ErrorLog } from './error-log.js';
import { tempDir, writeFiles } from './files.js';
import { loopback, reservePort } from './ports.js';
import { Daemon } from './programs.js';
import { defer } from './scope.js';

function findPhpFpm() {
  const name = readdirSync('/usr/sbin').find((file) => file.startsWith('php-fpm'));
  return process.env.AGENT_GUARD_PHP_FPM || join('/usr/sbin', name ?? 'php-fpm');
}

/** php-fpm with these scripts, by name, in its document root. */
export async function startPhp(scope, scripts) {
  const dir = tempDir('php');
  const root = join(dir, 'www');
  const address = `${loopback}:${await reservePort()}`;
  const log = new ErrorLog(join(dir, 'error.log'));

  writeFiles(root, scripts);
  writeFiles(dir, {
    'php-fpm.conf': `[global]
error_log = ${log.path}
[www]
listen = ${address}
pm = static
pm.max_children = 4
${process.getuid() === 0 ? 'user = nobody\ngroup = nogroup' : ''}
`,
  });

  const fpm = new Daemon([findPhpFpm(), '--nodaemonize', '-n', '-y', join(dir, 'php-fpm.conf')], log.path);
  defer(scope, () => fpm.stop());
  await log.waitFor(/ready to handle connections/);

  return {
    root,
    address,
    pass: `fastcgi_pass ${address};
      fastcgi_param SCRIPT_FILENAME ${root}$fastcgi_script_name;
      fastcgi_param REQUEST_METHOD $request_method;
      fastcgi_param REQUEST_URI $request_uri;
      fastcgi_param QUERY_STRING $query_string;
      fastcgi_param CONTENT_TYPE $content_type;
      fastcgi_param CONTENT_LENGTH $content_length;`,
  };
}
