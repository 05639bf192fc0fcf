const prefix = 'x-agent-';

/** Directives that show $agent_NAME, for each name, in every response. */
export const showVariables = (...names) =>
  names.map((name) => `add_header ${prefix}${name} $agent_${name} always;`).join('\n');

/** What showVariables() put in a response; empty variables are left out. */
export const variablesOf = ({ headers }) => Object.fromEntries(Object.entries(headers)
  .filter(([name]) => name.startsWith(prefix))
  .map(([name, value]) => [name.slice(prefix.length), value]));
