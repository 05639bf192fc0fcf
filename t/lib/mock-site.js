import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { serialize } from './files.js';
import { defer } from './scope.js';
import { until } from './until.js';

/** Records requests, and answers as it was told to for each target. */
export class MockSite {
  requests = [];
  #scope;
  #fallback;
  #responses = new Map();
  #barriers = new Map();

  constructor(scope, fallback) {
    this.#scope = scope;
    this.#fallback = fallback;
  }

  /** The response is a description, or a function from the request to one. */
  serve(target, response) {
    this.#responses.set(target, response);
  }

  hits(target) {
    return this.requests.filter((request) => request.target === target).length;
  }

  get last() {
    return this.requests.at(-1);
  }

  /** Keeps requests for the target unanswered until release(). */
  hold(target) {
    const before = this.hits(target);
    let open;
    this.#barriers.set(target, new Promise((resolve) => { open = resolve; }));
    defer(this.#scope, open);
    return {
      reached: (count = 1) => until(() => this.hits(target) >= before + count, `a request for ${target}`),
      release: open,
    };
  }

  /** A listener for Node's HTTP servers. */
  handler(targetOf) {
    return async (incoming, outgoing) => {
      const body = await buffer(incoming).catch(() => null);
      if (body === null) return;

      const { method, headers, rawHeaders } = incoming;
      const request = { method, target: targetOf(incoming), headers, rawHeaders, body };
      this.requests.push(request);
      await this.#barriers.get(request.target);

      const response = this.#responses.get(request.target) ?? this.#fallback;
      respond(outgoing, typeof response === 'function' ? await response(request) : response);
    };
  }
}

function respond(outgoing, { status, headers, body = '', gzip, redirect, hang, cut }) {
  if (hang) return;

  const content = serialize(body);
  const bytes = gzip ? gzipSync(content) : Buffer.from(content);
  outgoing.statusCode = status ?? (redirect ? 302 : 200);
  if (content !== body) outgoing.setHeader('content-type', 'application/json');
  if (gzip) outgoing.setHeader('content-encoding', 'gzip');
  if (redirect) outgoing.setHeader('location', redirect);
  for (const [name, value] of Object.entries(headers ?? {})) outgoing.setHeader(name, value);

  if (cut) {
    outgoing.setHeader('content-length', bytes.length + 1);
    outgoing.write(bytes, () => outgoing.destroy());
  } else {
    outgoing.end(bytes);
  }
}
