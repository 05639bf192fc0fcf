import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import tls from 'node:tls';
import { testCa } from './certificates.js';
import { serialize } from './files.js';
import { loopback } from './ports.js';
import { patience } from './until.js';

export const siteName = 'shop.example';

/** The values of a request's "via", and the listener of nginx that each needs. */
export const protocols = {
  http: { listener: 'http', exchange: exchangeHttp1 },
  h2c: { listener: 'h2c', exchange: exchangeHttp2 },
  https: { listener: 'tls', exchange: exchangeHttp1, alpn: 'http/1.1' },
  h2: { listener: 'tls', exchange: exchangeHttp2, alpn: 'h2' },
};

export function withDefaults(request) {
  const { body, method = body === undefined ? 'GET' : 'POST' } = request;
  return { via: 'http', host: siteName, path: '/', headers: {}, ...request, method };
}

/** A socket to a loopback port, for a test that speaks the protocol itself. */
export async function connect(port, { via = 'http', from, signal } = {}) {
  const { alpn } = protocols[via];
  const options = { port, host: loopback, localAddress: from, signal };
  const socket = alpn
    ? tls.connect({ ...options, servername: siteName, ca: testCa().pem, ALPNProtocols: [alpn] })
    : net.connect(options);
  socket.setTimeout(patience, () => socket.destroy(new Error(`port ${port} stays silent`)));
  await once(socket, alpn ? 'secureConnect' : 'connect');
  return socket;
}

/** Sends one request on a connection of its own. */
export async function send(port, description) {
  const request = withDefaults(description);
  const socket = await connect(port, request);
  try {
    const body = request.body === undefined ? undefined : Buffer.from(serialize(request.body));
    const headers = { ...framing(request.headers, body), ...request.headers };
    const response = await protocols[request.via].exchange(socket, { ...request, headers, body });
    const text = response.body.toString();
    return { ...response, text, get json() { return JSON.parse(text); } };
  } finally {
    socket.destroy();
  }
}

/** Sends these very bytes, and reads until the server closes the connection. */
export async function sendRaw(port, bytes, options) {
  const socket = await connect(port, options);
  socket.write(bytes, 'latin1');
  const chunks = [];
  try {
    for await (const chunk of socket) chunks.push(chunk);
  } catch (error) {
    // A server that refuses a request before its end resets the connection.
    if (!['ECONNRESET', 'EPIPE'].includes(error.code)) throw error;
  }
  const text = Buffer.concat(chunks).toString('latin1');
  return { status: Number(/^HTTP\/1\.1 (\d+)/.exec(text)?.[1]), text };
}

function framing(headers, body) {
  const chosen = Object.keys(headers).some((name) => /^(content-length|transfer-encoding)$/i.test(name));
  return body && !chosen ? { 'content-length': body.length } : {};
}

/** [name, value] for each line; an array repeats a header, undefined drops it. */
export const headerLines = (headers) => Object.entries(headers).flatMap(
  ([name, values]) => [values ?? []].flat().map((value) => [name, String(value)]));

async function exchangeHttp1(socket, { method, host, path, headers, body }) {
  const empty = /^(GET|HEAD)$/.test(method) || body ? {} : framing(headers, Buffer.alloc(0));
  const request = http.request({
    method,
    path,
    headers: headerLines({ host, ...empty, ...headers }).flat(),
    createConnection: () => socket,
  });
  // Later errors surface when the body is read.
  request.on('error', () => {});
  const [response] = await once(request.end(body), 'response');
  return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
}

async function exchangeHttp2(socket, { method, host, path, headers, body }) {
  const scheme = socket.encrypted ? 'https' : 'http';
  const session = http2.connect(`${scheme}://${siteName}`, { createConnection: () => socket });
  // The stream reports the session's errors too.
  session.on('error', () => {});
  try {
    const stream = session.request(
      { ':method': method, ':authority': host, ':path': path, ...headers }, { endStream: !body });
    if (body) stream.end(body);
    const [head, content] = await Promise.all([responseHead(stream), buffer(stream)]);
    const { ':status': status, ...fields } = Object.fromEntries(Object.entries(head));
    return { status, headers: fields, body: content };
  } finally {
    session.destroy();
  }
}

const responseHead = (stream) => new Promise((resolve, reject) => {
  stream.on('response', resolve);
  stream.on('error', reject);
  stream.on('close', () => reject(new Error(`stream closed with code ${stream.rstCode}`)));
});
