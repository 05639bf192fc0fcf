import { constants, createHash, createPublicKey, generateKeyPairSync, sign } from 'node:crypto';

const rsa = ['rsa', { modulusLength: 2048 }];
const ecdsa = (namedCurve, hash) => ({ type: ['ec', { namedCurve }], hash, dsaEncoding: 'ieee-p1363' });

const schemes = {
  'ed25519': { type: ['ed25519'], hash: null },
  'ecdsa-p256-sha256': ecdsa('P-256', 'sha256'),
  'ecdsa-p384-sha384': ecdsa('P-384', 'sha384'),
  'rsa-pss-sha512': { type: rsa, hash: 'sha512', padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 64 },
  'rsa-v1_5-sha256': { type: rsa, hash: 'sha256' },
};

export const algorithms = Object.keys(schemes);

// As PEM, since exporting a JWK from a freshly generated KeyObject can deadlock Node.
export const generateKey = (alg) => {
  const [type, options] = schemes[alg].type;
  return generateKeyPairSync(type, {
    ...options,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  }).privateKey;
};

export function signBytes(alg, key, bytes) {
  const { hash, dsaEncoding, padding, saltLength } = schemes[alg];
  return sign(hash, bytes, { key, dsaEncoding, padding, saltLength });
}

export const publicJwk = (key) => createPublicKey(key).export({ format: 'jwk' });

/** RFC 7638 */
export const thumbprint = ({ crv, e, kty, n, x, y }) =>
  createHash('sha256').update(JSON.stringify({ crv, e, kty, n, x, y })).digest('base64url');
