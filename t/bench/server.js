import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startNginx, tempDir, until } from '../lib/index.js';
import { sendAllOverHttp2 } from './http2.js';
import { p99, sendAll } from './wrk.js';

export const pagePath = '/products.html';

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

const cpuNanoseconds = (pid) => sum(readdirSync(`/proc/${pid}/task`)
  .map((thread) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'))));

/** A contender: nginx serving a small file, with the processes that help it. */
export async function startServer(scope, name, { http = '', files, helperPids = [], ...options }) {
  const nginx = await startNginx(scope, {
    ...options,
    workers: 1,
    http: `keepalive_requests 1000000000; ${http}`,
    files: { ...files, [`html${pagePath}`]: '<h1>Products</h1>\n' },
  });

  const urlFor = ({ via }) => (via === 'https' ? `https://127.0.0.1:${nginx.ports.tls}` : nginx.url);

  // A thread that is still fetching would be counted, and would take its time with it as it ends.
  async function untilIdle() {
    let calm = 0;
    await until(() => (calm = readdirSync(`/proc/${nginx.workers[0]}/task`).length > 1 ? 0 : calm + 1) > 3, 'no thread');
  }

  async function microseconds(requests) {
    const spent = () => sum([nginx.pid, ...nginx.workers, ...helperPids].map(cpuNanoseconds));
    await untilIdle();
    const before = spent();
    await (requests[0].via === 'h2' ? sendAllOverHttp2(nginx, requests) : sendAll(urlFor(requests[0]), requests));
    return (spent() - before) / 1000;
  }

  async function instructions(warmUp, requests) {
    const dump = await restartUnderCallgrind(nginx);
    await sendAll(nginx.url, warmUp);
    await untilIdle();
    await dump();
    await sendAll(nginx.url, requests);
    return dump();
  }

  return { name, nginx, includesNginx: true, microseconds, instructions, p99: (requests) => p99(nginx.url, requests) };
}

/** Gives a function that counts the worker's instructions since its last call. */
async function restartUnderCallgrind(nginx) {
  const dir = tempDir('callgrind');
  chmodSync(dir, 0o777);
  nginx.log.allow(/setrlimit/);

  // SIGUSR1 makes a worker call ngx_reopen_files().
  await nginx.restart({
    wrapper: ['valgrind', '--quiet', '--tool=callgrind', '--vgdb=no',
      '--dump-before=ngx_reopen_files', `--callgrind-out-file=${dir}/%p`],
  });

  let dumps = 0;
  return async () => {
    const path = join(dir, `${nginx.workers[0]}.${++dumps}`);
    nginx.signal('SIGUSR1');
    const [, total] = await until(
      () => existsSync(path) && /^totals: (\d+)\n/m.exec(readFileSync(path, 'utf8')), "callgrind's dump");
    return Number(total);
  };
}
