import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { defer } from './scope.js';

export const loopback = '127.0.0.1';

const belowEphemeralPorts = [20000, 32768];

/**
 * A TCP port for another program to listen on, ours until this process ends.
 * Holding the UDP port of the same number is the lock between test files.
 */
export async function reservePort() {
  for (;;) {
    const port = randomInt(...belowEphemeralPorts);
    const lock = createSocket('udp4').unref();
    try {
      await once(lock.bind(port, loopback), 'listening');
      const probe = createServer().listen(port, loopback);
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
