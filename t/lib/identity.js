import { realip, visitor } from './visitors.js';
import { until } from './until.js';
import { showVariables, variablesOf } from './variables.js';

export const showIdentity = showVariables('class', 'reason', 'name', 'operator', 'purpose', 'signature');

/** Directives for a server that takes addresses from X-Forwarded-For, and shows who asked. */
export const identifying = `agent_guard on; ${realip} ${showIdentity} location / { return 204; }`;

/** The class and the reason that a response shows, such as "verified address_listed". */
export function findingOf(response) {
  const variables = variablesOf(response);
  return `${variables.class} ${variables.reason}`;
}

export const identify = async (nginx, userAgent, address) =>
  findingOf(await nginx.request(visitor(userAgent, address)));

export const untilIdentified = (nginx, userAgent, address, finding) => until(
  async () => await identify(nginx, userAgent, address) === finding,
  `${userAgent} from ${address} to be ${finding}`);
