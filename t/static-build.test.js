// Where the add-on script puts the modules among nginx's filters under --add-module.

import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { output, root, tempDir, writeFiles } from './lib/index.js';

test('a static build sees a refusal after "expires" and "add_header" have', async () => {
  const dir = tempDir();
  mkdirSync(join(dir, 'auto'));
  writeFiles(dir, { 'auto/module': 'echo $HTTP_FILTER_MODULES; echo $ngx_module_name\n' });

  const printed = await output('sh', ['-c', `
    cd "$1"
    ngx_addon_dir=$2 ngx_module_link=ADDON USE_THREADS=YES NGX_OBJS=objs
    HTTP_FILTER_MODULES="ngx_http_gzip_filter_module ngx_http_headers_filter_module"
    . "$2/config"`, 'sh', dir, root]);
  const [filters, others = ''] = printed.toString().split('\n');

  assert.match(filters,
    /^ngx_http_gzip_filter_module ngx_http_agent_guard_module( ngx_http_ag_\w+)+ ngx_http_headers_filter_module$/);
  assert.deepEqual(others.split(' ').filter((name) => filters.split(' ').includes(name)), []);
});
