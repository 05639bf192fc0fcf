import { startNginx } from './nginx.js';
import { showVariables, variablesOf } from './variables.js';

/**
 * A guarded nginx whose catalog pins the keys of "bots", { name: signer or signers }.
 * Each bot is its own operator. The other options are those of startNginx().
 */
export async function startSignedSite(scope, { bots = {}, files, http = '', server, ...options }) {
  const pinned = Object.entries(bots).map(([name, signers]) => [name, [signers].flat()]);
  const catalog = pinned.map(([name, [{ agent }]]) =>
    `agent_bot ${name} operator=${name} purpose=agent signer=${agent} jwks=${name}.json;`);
  const keys = pinned.map(([name, signers]) => [`${name}.json`, { keys: signers.map(({ jwk }) => jwk) }]);

  const nginx = await startNginx(scope, {
    ...options,
    files: { ...Object.fromEntries(keys), ...files, 'bots.conf': catalog.join('\n') },
    http: `
      include bots.conf;
      agent_guard on;
      ${showVariables('class', 'signature', 'reason', 'signer', 'name', 'operator', 'purpose')}
      ${http}`,
    server: server ?? 'location / { return 204; }',
  });

  return Object.assign(nginx, { verdict: async (...request) => verdictOf(await nginx.request(...request)) });
}

/** Such as "signed valid signature_valid". */
export function verdictOf(response) {
  const variables = variablesOf(response);
  return `${variables.class} ${variables.signature} ${variables.reason}`;
}

export const verdicts = {
  signed: 'signed valid signature_valid',
  unlisted: 'unlisted valid signature_valid',
  invalid: (reason) => `spoofed invalid ${reason}`,
  unverified: (reason) => `anonymous unverified ${reason}`,
};

/** The request with these headers added, replaced or, for undefined, left out. */
export const withHeaders = (request, headers) => ({ ...request, headers: { ...request.headers, ...headers } });

/** The head of an HTTP/1.1 request, for raw() and connect(). */
export function requestHead({ method, path, host, headers }, version = '1.1') {
  const lines = Object.entries({ host, connection: 'close', ...headers })
    .flatMap(([name, values]) => [values ?? []].flat().map((value) => `${name}: ${value}\r\n`));
  return `${method} ${path} HTTP/${version}\r\n${lines.join('')}\r\n`;
}

/** The verdict of each response in what raw() has read. */
export const rawVerdicts = ({ text }) => text.split(/^(?=HTTP\/1\.1 \d)/m).map((response) => verdictOf({
  headers: Object.fromEntries([...response.matchAll(/^([\w-]+): (.*)$/gm)].map(([, name, value]) => [name, value])),
}));
