// "make install", the script that builds for an nginx, the manual page and the completion.

import assert from 'node:assert/strict';
import { appendFileSync, chmodSync, cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  checkConfig, commandPath, identify, identifying, modulePath, output, root, run, startNginx, startOrigin, tempDir,
  thisFile, writeFiles,
} from './lib/index.js';
import { freesNothing, sanitizerEnv } from './lib/nginx-build.js';
import { buildDir, nginxPath } from './lib/paths.js';

const read = (...path) => readFileSync(join(...path), 'utf8');
const filesUnder = async (dir) => (await output('find', [dir, '-type', 'f', '-printf', '%P\n'])).split('\n').slice(0, -1).sort();

function script(text) {
  const dir = tempDir();
  writeFiles(dir, { program: `#!/bin/sh\n${text}\n` });
  chmodSync(join(dir, 'program'), 0o755);
  return join(dir, 'program');
}

const nginxSaying = (version, args) =>
  script(`cat >&2 <<'END'\nnginx version: ${version}\nconfigure arguments: ${args}\nEND`);

/** A copy of the source that a test may change, with what has been built. */
function release() {
  const dir = tempDir();
  for (const name of ['Makefile', 'conf.d', 'monitoring', 'packaging', 'scripts']) {
    cpSync(join(root, name), join(dir, name), { recursive: true });
  }
  mkdirSync(join(dir, 'build'));
  symlinkSync(commandPath, join(dir, 'build/agent-guard'));
  symlinkSync(modulePath, join(dir, 'build/ngx_http_agent_guard_module.so'));

  const make = (...args) => output('make', ['-s', '-o', 'all', '-o', 'build/agent-guard', 'BUILD=build', ...args], { cwd: dir });
  return { dir, make };
}

/** Settings that put everything under one directory, with no DESTDIR. */
function place() {
  const dir = tempDir();
  return {
    dir,
    conf: join(dir, 'etc/agent-guard'),
    settings: [`PREFIX=${dir}`, `NGINX_MODULES=${dir}/modules`, `NGINX_CONF=${dir}/etc`],
  };
}

const origin = await startOrigin(thisFile);

test("files go under DESTDIR, to PREFIX and to nginx's own directories, and all go away again", async () => {
  const { make } = release();

  for (const [args, modules, conf] of [
    ['--prefix=/usr/share/nginx --conf-path=/etc/nginx/nginx.conf --modules-path=/usr/lib/m', 'usr/lib/m', 'etc/nginx'],
    ['--prefix=/opt/web --with-threads', 'opt/web/modules', 'opt/web/conf'],
    ['', 'usr/local/nginx/modules', 'usr/local/nginx/conf'],
  ]) {
    const stage = tempDir();
    const settings = [`DESTDIR=${stage}`, 'PREFIX=/p', `NGINX=${nginxSaying('nginx/1.26.3', args)}`];
    await make('install', ...settings);

    const files = await filesUnder(stage);
    for (const file of [`${modules}/ngx_http_agent_guard_module.so`, `${conf}/agent-guard/presets/shop.conf`,
      'p/bin/agent-guard', 'p/share/man/man1/agent-guard.1', 'p/share/agent-guard/monitoring/alerts.yml']) {
      assert.ok(files.includes(file), file);
    }
    assert.match(read(stage, conf, 'agent-guard/agents.conf'), /^include \/p\/share\/agent-guard\/agents\.conf;$/m);

    await make('uninstall', ...settings);
    assert.deepEqual(await filesUnder(stage), []);
  }
});

test('nothing is installed into an nginx that cannot load it', async () => {
  const dir = tempDir();
  const other = script(`echo "configure arguments: --prefix=${dir}"; [ "$1" != -t ]`);
  await assert.rejects(release().make('install', `PREFIX=${dir}`, `NGINX=${other}`), /cannot load this build/);
  assert.deepEqual(await filesUnder(dir), []);
});

test("an upgrade renews the catalog and the presets, and keeps the operator's edits", async (t) => {
  const { dir, make } = release();
  const { conf, settings, dir: prefix } = place();
  await make('install', ...settings);

  appendFileSync(join(conf, 'agents.conf'), 'agent_bot Ours operator=Shop purpose=monitor cidr=192.0.2.0/24;\n');
  appendFileSync(join(conf, 'presets/shop.conf'), '# ours\n');
  appendFileSync(join(dir, 'conf.d/agents.conf'), 'agent_bot Newcomer operator=New purpose=search cidr=198.51.100.0/24;\n');
  for (const name of ['shop', 'observe']) appendFileSync(join(dir, `conf.d/presets/${name}.conf`), '# newer\n');

  assert.match(await make('install', ...settings), /^Kept your .*shop\.conf/m);
  assert.match(read(conf, 'presets/shop.conf'), /# ours\n$/);
  assert.match(read(conf, 'presets/observe.conf'), /# newer\n$/);

  const nginx = await startNginx(t, { http: `include ${conf}/agents.conf;`, server: identifying });
  assert.equal(await identify(nginx, 'Ours', '192.0.2.1'), 'verified address_listed');
  assert.equal(await identify(nginx, 'Newcomer', '198.51.100.1'), 'verified address_listed');

  await make('uninstall', ...settings);
  assert.deepEqual(await filesUnder(prefix), ['etc/agent-guard/agents.conf', 'etc/agent-guard/presets/shop.conf']);
});

test('a copied catalog gives way to the installed one, unless it was edited', async () => {
  const { make } = release();

  for (const edit of ['', 'agent_bot Ours operator=Shop purpose=tool;\n']) {
    const { conf, settings } = place();
    cpSync(join(root, 'conf.d'), conf, { recursive: true });
    appendFileSync(join(conf, 'agents.conf'), edit);

    const said = await make('install', ...settings);
    assert.equal(said.includes('upgrades cannot renew'), edit !== '');
    assert.equal(read(conf, 'agents.conf') === read(root, 'conf.d/agents.conf') + edit, edit !== '');

    const { status, message } = await checkConfig({ http: `include ${conf}/agents.conf;`, server: 'agent_guard on;' });
    assert.equal(status, 0, message);
  }
});

/** Runs the script with a "make" that only prints its arguments. */
function buildFor(args, env) {
  const bin = tempDir();
  symlinkSync(script('printf "%s\\n" "$@"'), join(bin, 'make'));
  return run(join(root, 'scripts/build-for-nginx'), args,
    { env: { PATH: `${bin}:${process.env.PATH}`, BUILD: tempDir(), NGINX_MIRROR: origin.url, ...env } });
}

function sourceOf(version) {
  const dir = tempDir();
  writeFiles(dir, { [`nginx-${version}/src/core/nginx.h`]: `#define NGINX_VERSION      "${version}"\n` });
  return join(dir, `nginx-${version}`);
}

test("build-for-nginx fetches that nginx's source, and takes over its features alone", async () => {
  const archive = await output('tar', ['-cz', '-C', join(sourceOf('1.99.1'), '..'), 'nginx-1.99.1'], { encoding: 'buffer' });
  origin.serve('/nginx-1.99.1.tar.gz', { body: archive });

  const { status, stdout, stderr } = await buildFor([nginxSaying('nginx/1.99.1 (Example)', `--prefix=/etc/nginx
    --with-cc-opt='-g --with-nothing -O2' --with-threads --without-http_ssi_module --add-module=/gone
    --with-http_xslt_module --with-stream=dynamic --with-http_v3_module`.replace(/\n */g, ' '))]);

  assert.equal(status, 0, stderr);
  assert.match(stdout, /^NGINX_FLAGS=--with-threads --without-http_ssi_module --with-http_v3_module$/m);
  assert.ok(existsSync(join(/^NGINX_SRC=(.*)/m.exec(stdout)[1], 'src/core/nginx.h')));
});

test('build-for-nginx says why it cannot build', async () => {
  for (const [args, cause] of [
    [['/no/nginx'], /there is no \/no\/nginx/],
    [[nginxSaying('nginx/1.18.0', '--with-threads')], /1\.18\.0 is too old/],
    [[nginxSaying('nginx/1.99.1', '--with-compat')], /no thread pools/],
    [[nginxSaying('nginx/1.99.2', '--with-threads')], /cannot fetch the source of nginx 1\.99\.2/],
    [[nginxSaying('nginx/1.99.1', '--with-threads'), sourceOf('1.26.3')], /not the source of nginx 1\.99\.1, but of 1\.26\.3/],
    [[nginxSaying('openresty/1.25.3.1', '--with-threads')], /give the source tree of openresty/],
  ]) {
    const { status, stderr } = await buildFor(args);
    assert.equal(status, 1);
    assert.match(stderr, cause);
  }
});

test('build-for-nginx tries the module in the real nginx', async () => {
  const [version] = /\d+\.\d+\.\d+/.exec((await run(nginxPath, ['-v'])).stderr);
  const args = [nginxPath, sourceOf(version)];
  assert.match((await buildFor(args, { BUILD: buildDir, ...sanitizerEnv, ...freesNothing })).stdout, /loads the module/);
  assert.match((await buildFor(args, freesNothing)).stderr, /refuses the module/);
});

/** The help of each command, by its name. */
async function helps() {
  const names = (await output(commandPath, ['--help'])).match(/(?<=^ {2})\S.*?(?= {2})/gm);
  assert.ok(names.includes('log verify'));
  return Promise.all(names.map(async (name) => [name, await output(commandPath, [...name.split(' '), '--help'])]));
}

test("the manual page has every word of each command's help", async () => {
  const input = await output(join(root, 'packaging/man-page'), [commandPath]);
  const { stdout, stderr } = await run('groff', ['-man', '-ww', '-Tascii', '-P-cbou', '-rLL=2000n'], { input })
    .catch((error) => assert.fail(`${error.message}; Debian's package "groff-base" has groff`));
  assert.equal(stderr, '');

  const words = (text) => text.trim().split(/\s+/).join(' ');
  for (const [name, help] of await helps()) {
    assert.ok(words(stdout).includes(words(help.replace('Usage:', name))), name);
  }
});

/** What bash offers at the end of a line. */
async function complete(line) {
  const printed = await output('bash', ['-c', `
    . "$0"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _agent_guard "$1" "\${COMP_WORDS[-1]}" "\${COMP_WORDS[-2]}"
    echo "\${COMPREPLY[@]}"`, join(root, 'packaging/completion.bash'), commandPath, ...line.split(' ')]);
  return printed.split(/\s/).filter(Boolean).sort();
}

test('bash completes every command, verb and option', async () => {
  const all = await helps();
  assert.deepEqual(await complete(''), [...new Set(all.map(([name]) => name.split(' ')[0]))].sort());
  assert.deepEqual(await complete('--json log '), ['summary', 'trace', 'verify']);
  assert.deepEqual(await complete('lockdown --ttl 5m '), ['closed', 'off', 'read_only', 'show']);
  assert.deepEqual(await complete('approvals deny '), []);
  assert.deepEqual(await complete('sign --no'), ['--no-nonce']);
  assert.deepEqual(await complete('sign --label --'), []);

  for (const [name, help] of all) {
    assert.deepEqual(await complete(`${name} --`), help.match(/(?<=^ {2})--\S+/gm).sort(), name);
  }
});

test('the Debian package has the version of the command', async () => {
  const [, version] = /\((.*?)\)/.exec(read(root, 'debian/changelog'));
  assert.equal(await output(commandPath, ['--version']), `agent-guard ${version}\n`);
});
