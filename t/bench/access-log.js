// The log's peer.

// What nginx can say of the same request; "#" marks a number.
const sameFields = JSON.stringify({
  '@timestamp': '$time_iso8601',
  'ecs': { version: '8.11.0' },
  'host': { name: '$hostname' },
  'process': { pid: '#$pid' },
  'event': { action: 'outcome', start: '$msec', duration: '#$request_time' },
  'client': { ip: '$remote_addr', port: '#$remote_port' },
  'http': {
    version: '$server_protocol',
    request: { id: '$request_id', method: '$request_method', bytes: '#$request_length', referrer: '$http_referer' },
    response: { status_code: '#$status', bytes: '#$bytes_sent', body: { bytes: '#$body_bytes_sent' } },
  },
  'url': { domain: '$host', path: '$uri', query: '$args' },
  'user_agent': { original: '$http_user_agent' },
  'agent_guard': { version: 1, forwarded: true, session: '$cookie_sid' },
}).replace(/"#(\$\w+)"/g, '$1');

export const accessLogTo = (name) =>
  `log_format same escape=json '${sameFields}'; access_log ${name} same buffer=64k flush=1s;`;
