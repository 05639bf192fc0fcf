// The module fetches vendors' lists by default.  Tests must not.

const isLoopback = (address) =>
  /^(\w+:\/\/)?([^/@]*@)?(127(\.\d+){3}|localhost|\[::1\])(:\d+)?(\/|$)/.test(address);

const withoutComments = (conf) => conf.replace(/(^|[\s;{}])#.*/g, '$1');

/** The arguments of each use of a directive. */
export function directives(conf, name) {
  const uses = withoutComments(conf).matchAll(new RegExp(`(?<=^|[;{}])\\s*${name}\\s([^;]*);`, 'g'));
  return [...uses].map(([, args]) => args.replace(/["']/g, '').trim().split(/\s+/));
}

/** Throws unless nginx, under this configuration, talks to loopback alone. */
export function assertLoopbackOnly(conf, { directFetch }) {
  const refuse = (why) => { throw new Error(`refusing to start nginx: ${why}`); };

  const resolvers = directives(conf, 'resolver').flat().filter((arg) => !arg.includes('='));
  if (!resolvers.every(isLoopback)) refuse('a resolver is not on loopback');

  const fetches = directives(conf, 'agent_fetch');
  const loaded = directives(conf, 'load_module').some(([file]) => file.includes('agent_guard'));
  if (loaded && fetches.length === 0) refuse('agent_fetch is on by default');

  for (const args of fetches) {
    if (args[0] === 'off') continue;

    const proxies = args.flatMap((arg) => /^proxy=(.*)/.exec(arg)?.[1] ?? []);
    if (!proxies.every(isLoopback)) refuse('the proxy of agent_fetch is not on loopback');
    if (proxies.length > 0) continue;

    if (!directFetch) refuse('agent_fetch needs "off", a loopback proxy=, or the directFetch option');
    if (directives(conf, 'include').some(([file]) => /agent-guard\/|agents\.conf|\*/.test(file))) {
      refuse('directFetch cannot go with the catalog, or anything that may include it');
    }
    const remote = withoutComments(conf).match(/\bhttps?:\/\/[^\s;"']+/gi)?.find((url) => !isLoopback(url));
    if (remote) refuse(`directFetch cannot go with ${remote}`);
  }
}
