// A verifier for nginx's auth_request: node sidecar.js PORT JWK

import '../lib/web-crypto.js';
import { createServer } from 'node:http';
import { verify } from 'web-bot-auth';
import { verifierFromJWK } from 'web-bot-auth/crypto';

const [port, jwk] = process.argv.slice(2);
const verifier = await verifierFromJWK(JSON.parse(jwk));

createServer({ keepAliveTimeout: 0 }, async ({ headers }, response) => {
  const request = { method: headers['x-method'], url: headers['x-url'], headers };
  response.statusCode = await verify(request, verifier).then(() => 204, () => 403);
  response.end();
}).listen(Number(port), '127.0.0.1');
