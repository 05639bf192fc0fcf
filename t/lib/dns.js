import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import packet from 'dns-packet';
import { loopback } from './ports.js';
import { defer } from './scope.js';
import { until } from './until.js';

const responseCodes = { SERVFAIL: 2, NXDOMAIN: 3 };

/** The name under which an address has its PTR record. */
export function reverseName(address) {
  if (!isIPv6(address)) return `${address.split('.').reverse().join('.')}.in-addr.arpa`;

  const [head, tail = ''] = address.split('::').map((groups) =>
    groups.split(':').map((group) => group.padStart(4, '0')).join(''));
  const nibbles = head.padEnd(32 - tail.length, '0') + tail;
  return `${[...nibbles].reverse().join('.')}.ip6.arpa`;
}

/** A name server for nginx's resolver. What it was not told is NXDOMAIN. */
export async function startDns(scope) {
  const zone = new Map();
  const barriers = new Map();
  const questions = [];
  const socket = createSocket('udp4');

  socket.on('message', async (message, peer) => {
    const { id, questions: [question] } = packet.decode(message);
    const name = question.name.toLowerCase();
    questions.push({ name, type: question.type });
    await barriers.get(name);

    const entry = zone.get(name) ?? 'NXDOMAIN';
    if (entry === 'silence') return;

    const answers = [entry[question.type] ?? []].flat()
      .map((data) => ({ ...question, ttl: entry.ttl ?? 300, data }));
    const flags = packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE | (responseCodes[entry] ?? 0);
    socket.send(packet.encode({ type: 'response', id, flags, questions: [question], answers }),
      peer.port, peer.address);
  });
  await once(socket.bind(0, loopback), 'listening');
  defer(scope, () => socket.close());

  return {
    address: `${loopback}:${socket.address().port}`,
    questions,

    /** The entry is { A, AAAA, PTR, ttl }, 'NXDOMAIN', 'SERVFAIL' or 'silence'. */
    set(name, entry) {
      zone.set(name.toLowerCase(), entry);
    },

    /** Records that lead from the address to the name, and back. */
    confirm(address, name) {
      this.set(reverseName(address), { PTR: name });
      this.set(name, { [isIPv6(address) ? 'AAAA' : 'A']: address });
    },

    /** Keeps questions for the name unanswered until release(). */
    hold(name) {
      const before = this.count(name);
      let release;
      barriers.set(name.toLowerCase(), new Promise((resolve) => { release = resolve; }));
      return { reached: () => until(() => this.count(name) > before, `a question for ${name}`), release };
    },

    count: (name) => questions.filter((question) => question.name === name.toLowerCase()).length,
  };
}
