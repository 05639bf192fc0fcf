// Calls the admin API, which lies below the page.

/** @typedef {{ by: string, at: string, reason: string }} Change */

const PATIENCE_MS = 15_000;

class ApiError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(error: unknown, code: string) => boolean} */
const failedWith = (error, code) => error instanceof ApiError && error.code === code;

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function call(method, path, body) {
  // Not a relative URL: fetch() refuses one while the page's own has a password in it.
  const url = `${location.origin}${location.pathname.replace(/\/?$/, '/')}api/${path}`;
  const doubt = body ? ' Look whether the change was made.' : '';

  const response = await fetch(url, {
    method,
    headers: { 'accept': 'application/json', ...(body && { 'content-type': 'application/json' }) },
    body: body && JSON.stringify(body),
    cache: 'no-store',
    redirect: 'manual',
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new ApiError('unreachable', `nginx does not answer.${doubt}`);
  });

  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;

  if (response.status === 401 || response.type === 'opaqueredirect') {
    throw new ApiError('signed_out', 'You are no longer signed in. Reload the page.');
  }
  throw new ApiError(answer?.code ?? 'unexpected', answer?.detail ?? `Unexpected answer, with status ${response.status}.${doubt}`);
}

/** @type {(message: string, answer: { warning?: string }) => string} */
const withWarning = (message, { warning }) => (warning ? `${message} ${warning}` : message);

/**
 * A function that asks and shows. An answer is dropped if a later one has overtaken it, or the question has changed.
 * @param {() => string} path
 * @param {(answer: any) => void} show
 * @param {(error: unknown) => void} fail
 */
function watch(path, show, fail) {
  let asked = 0;
  let shown = 0;

  return async () => {
    const turn = ++asked;
    const question = path();
    const settle = await call('GET', question).then((answer) => () => show(answer), (error) => () => fail(error));
    if (turn < shown || question !== path()) return;
    shown = turn;
    settle();
  };
}
