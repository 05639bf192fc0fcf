import { commandPath } from '../../lib/index.js';
import { logRecords, reader, startLog } from '../written-log.js';

export default {
  title: "find one account's requests in a log",
  requests: logRecords,
  fixedSize: true,

  async start(scope) {
    const { path, contest } = await startLog(scope);
    const peer = reader('jq with select', ['jq', '-c', 'select(.user.id == "customer-170")', path]);
    const guard = reader('agent-guard log trace', [commandPath, 'log', 'trace', '--account', 'customer-170', path]);

    return { ...contest, guard, peers: [peer], target: { peer, ratio: 1 / 20 } };
  },
};
