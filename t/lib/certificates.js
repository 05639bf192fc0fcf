import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { tempDir } from './files.js';

const issued = new Map();
let authority;

function makeCertificate(name, args) {
  return execFileSync('openssl', [
    'req', '-x509', '-config', '/dev/null', '-days', '2', '-noenc', '-subj', `/O=${name}`,
    '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', ...args,
  ], { encoding: 'utf8', stdio: 'pipe' });
}

/** This process's certificate authority. */
export function testCa() {
  if (!authority) {
    const dir = tempDir('ca');
    const path = join(dir, 'ca.pem');
    const keyPath = join(dir, 'ca.key');
    makeCertificate('Test CA', [
      '-addext', 'basicConstraints=critical,CA:TRUE', '-out', path, '-keyout', keyPath,
    ]);
    authority = { path, keyPath, pem: readFileSync(path, 'utf8') };
  }
  return authority;
}

/** One PEM text with a key and its certificate for these names or addresses. */
export function certificateFor(...hosts) {
  const names = hosts.map((host) => `${isIP(host) ? 'IP' : 'DNS'}:${host}`).join();
  if (!issued.has(names)) {
    issued.set(names, makeCertificate('Test server', [
      '-addext', `subjectAltName=${names}`,
      '-CA', testCa().path, '-CAkey', testCa().keyPath, '-keyout', '-',
    ]));
  }
  return issued.get(names);
}
