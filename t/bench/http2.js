// wrk speaks no HTTP/2, and h2load sends one set of headers.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import { siteName } from '../lib/index.js';

const sessions = 4;
const streamsEach = 8;

/** Sends each GET exactly once, over TLS; every answer must be 200. */
export async function sendAllOverHttp2(nginx, requests) {
  const queue = requests.values();

  async function ask(session) {
    for (const { path, headers } of queue) {
      const stream = session.request({ ':path': path, ...headers });
      const [[head]] = await Promise.all([once(stream, 'response'), once(stream.resume(), 'end')]);
      assert.equal(head[':status'], 200);
    }
  }

  await Promise.all(Array.from({ length: sessions }, async () => {
    const socket = await nginx.connect({ via: 'h2' });
    const session = http2.connect(`https://${siteName}`, { createConnection: () => socket });
    await Promise.all(Array.from({ length: streamsEach }, () => ask(session)));
    session.destroy();
  }));
}
