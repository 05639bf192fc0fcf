// npm's web-bot-auth needs the global "crypto", which Node 18 lacks.

import { webcrypto } from 'node:crypto';

globalThis.crypto ??= webcrypto;
