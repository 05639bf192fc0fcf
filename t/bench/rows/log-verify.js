import { commandPath } from '../../lib/index.js';
import { logRecords, reader, startLog } from '../written-log.js';

export default {
  title: 'check every hash and seal of a log',
  requests: logRecords,
  fixedSize: true,

  async start(scope) {
    const { path, pub, contest } = await startLog(scope);
    const peer = reader('sha256sum', ['sha256sum', path]);
    const guard = reader('agent-guard log verify', [commandPath, 'log', 'verify', '--pub', pub, path]);

    return { ...contest, guard, peers: [peer], target: { peer, ratio: 2 } };
  },
};
