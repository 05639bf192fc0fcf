// Redis's protocol, version 2.

import { once } from 'node:events';
import { connect } from 'node:net';
import { patience } from './until.js';

export function encodeCommand(words) {
  const parts = words.map((word) => (Buffer.isBuffer(word) ? word : Buffer.from(String(word), 'latin1')));
  return Buffer.concat([
    Buffer.from(`*${parts.length}\r\n`),
    ...parts.flatMap((part) => [Buffer.from(`$${part.length}\r\n`), part, Buffer.from('\r\n')]),
  ]);
}

/** The value at an offset and where it ends; nothing while it is incomplete. */
function decode(bytes, start) {
  const lineEnd = bytes.indexOf('\r\n', start);
  if (lineEnd < 0) return undefined;

  const type = String.fromCharCode(bytes[start]);
  const line = bytes.toString('latin1', start + 1, lineEnd);
  const number = Number(line);
  let end = lineEnd + 2;

  if (type === '+') return { value: line, end };
  if (type === '-') return { value: new Error(line), end };
  if (type === ':') return { value: number, end };
  if (number === -1) return { value: null, end };
  if (type === '$') {
    if (bytes.length < end + number + 2) return undefined;
    return { value: bytes.toString('latin1', end, end + number), end: end + number + 2 };
  }

  const value = [];
  while (value.length < number) {
    const element = decode(bytes, end);
    if (!element) return undefined;
    value.push(element.value);
    end = element.end;
  }
  return { value, end };
}

/** Each value that comes from a socket, with its bytes. */
export async function* readValues(socket) {
  let rest = Buffer.alloc(0);
  for await (const chunk of socket) {
    rest = Buffer.concat([rest, chunk]);
    for (let next; (next = decode(rest, 0)); rest = rest.subarray(next.end)) {
      yield { value: next.value, bytes: rest.subarray(0, next.end) };
    }
  }
}

/** Sends commands on a connection of their own; gives the replies, and throws an error reply. */
export async function exchange(address, commands) {
  const socket = connect(address);
  socket.setTimeout(patience, () => socket.destroy(new Error('Redis stays silent')));
  await once(socket, 'connect');
  socket.write(Buffer.concat(commands.map(encodeCommand)));

  const replies = [];
  for await (const { value } of readValues(socket)) {
    if (value instanceof Error) throw new Error(`${commands[replies.length][0]}: ${value.message}`);
    if (replies.push(value) === commands.length) return replies;
  }
  throw new Error('Redis has closed the connection');
}
