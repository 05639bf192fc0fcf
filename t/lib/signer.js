import { createHash, createPrivateKey, randomBytes } from 'node:crypto';
import { withDefaults } from './client.js';
import { serialize } from './files.js';
import { generateKey, publicJwk, signBytes, thumbprint } from './keys.js';
import { identifier, signatureBase } from './signature-base.js';

export const now = () => Math.floor(Date.now() / 1000);

/** RFC 9530 */
export const contentDigest = (body, algorithm = 'sha-256') =>
  `${algorithm}=:${createHash(algorithm.replace('-', '')).update(serialize(body)).digest('base64')}:`;

const agentForms = {
  dictionary: (url, member) => ({ field: `${member}="${url}"`, component: `signature-agent;key="${member}"` }),
  string: (url) => ({ field: `"${url}"`, component: 'signature-agent' }),
  none: () => ({}),
};

const serializeParams = (params) => Object.entries(params)
  .filter(([, value]) => value !== undefined)
  .map(([name, value]) => `;${name}=${JSON.stringify(value)}`).join('');

function append(headers, name, value) {
  headers[name] = name in headers ? `${headers[name]}, ${value}` : value;
}

/** "key" is a private key in PEM or a JWK; without it one is made. */
export function createSigner({ agent = 'https://agent.example', alg = 'ed25519', key = generateKey(alg), kid } = {}) {
  const privateKey = createPrivateKey(key.kty ? { key, format: 'jwk' } : key);
  const bareJwk = publicJwk(privateKey);
  const keyid = kid ?? thumbprint(bareJwk);
  const jwk = { ...bareJwk, kid: keyid };

  /** Gives the request with a signature added to any that it has. */
  function sign(description = {}, options = {}) {
    const { label = 'sig1', member = label, agentForm = 'dictionary', agentParams = '', digest } = options;
    const request = withDefaults(typeof description === 'string' ? { path: description } : description);
    const headers = { ...request.headers };

    const { field, component } = agentForms[agentForm](options.agent ?? agent, member);
    if (field) append(headers, 'signature-agent', field + agentParams);
    if (digest) headers['content-digest'] = contentDigest(request.body ?? '', digest);

    const components = options.components
      ?? ['@authority', component, digest && 'content-digest', ...options.cover ?? []].filter(Boolean);
    const created = options.params?.created ?? now();
    const params = {
      created,
      keyid,
      alg,
      expires: created + 300,
      nonce: randomBytes(64).toString('base64'),
      tag: 'web-bot-auth',
      ...options.params,
    };
    const input = `(${components.map(identifier).join(' ')})${options.rawParams ?? serializeParams(params)}`;
    const base = signatureBase({ ...request, headers }, components, input, options.values);
    const signature = signBytes(alg, privateKey, Buffer.from(base, 'latin1'));

    append(headers, 'signature-input', `${label}=${input}`);
    append(headers, 'signature', `${label}=:${signature.toString('base64')}:`);
    return { ...request, headers, base, signature };
  }

  return { agent, alg, keyid, privateKey, jwk, jwks: { keys: [jwk] }, sign };
}
