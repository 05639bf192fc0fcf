import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { defer } from './scope.js';

export const loopback = '127.0.0.1';

const belowEphemeralPorts = [20000, 32768];

const tcp = (port) => createServer().listen(port, loopback);
const udp = (port) => createSocket('udp4').bind(port, loopback);

/**
 * A TCP port for another program to listen on, ours until this process ends.
 * Holding the UDP port of the same number is the lock between test files.
 */
export const reservePort = () => reserve(tcp, udp, belowEphemeralPorts);

/** The other way round, and so from a range of its own. */
export const reserveUdpPort = () => reserve(udp, tcp, [19000, 20000]);

async function reserve(bindWanted, bindLock, range) {
  for (;;) {
    const port = randomInt(...range);
    const lock = bindLock(port).unref();
    try {
      await once(lock, 'listening');
      const probe = bindWanted(port).unref();
      await once(probe, 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch (error) {
      lock.close();
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}

/** Runs one of Node's servers on loopback while the scope lasts; gives its port. */
export async function listen(scope, server) {
  const sockets = new Set();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
  });
  defer(scope, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen({ port: 0, host: loopback, backlog: 4096 }), 'listening');
  return server.address().port;
}
