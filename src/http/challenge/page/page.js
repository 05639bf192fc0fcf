// Has the worker solve the puzzles, trades the answers for a pass, and reloads. A reload keeps the
// fragment, and there is no return address to forge.
//
// As nginx loads these files, it drops each line that begins with "/" or "*".

'use strict';

(() => {
  const ownPaths = '/.well-known/agent-guard/';
  const puzzles = 64;

  // Reloads in a row that may end here again, and the milliseconds within which they are in a row.
  const maxReloads = 3;
  const loopTime = 30000;

  /** @param {string} id */
  const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

  const { ticket, target } = element('check').dataset;
  const progress = /** @type {HTMLProgressElement} */ (element('progress'));
  const status = element('status');

  /** @param {'working' | 'done' | 'cookies' | 'failed'} state */
  function show(state) {
    const stopped = state === 'cookies' || state === 'failed';
    status.textContent = status.dataset[state] || '';
    progress.hidden = stopped;
    element('retry').hidden = !stopped;
  }

  /** How often this tab has just reloaded in vain. */
  function countReloads() {
    try {
      const [count, time, url] = JSON.parse(sessionStorage.getItem('agent_guard') || '[]');
      sessionStorage.removeItem('agent_guard');
      return url === location.href && Date.now() - time < loopTime ? Number(count) : 0;
    } catch {
      // With nowhere to count, only the first reload is made unasked.
      const [entry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
      return entry && entry.type === 'navigate' ? 0 : maxReloads - 1;
    }
  }

  /** @param {number} count */
  function reload(count) {
    try {
      sessionStorage.setItem('agent_guard', JSON.stringify([count, Date.now(), location.href]));
    } catch {
      if (count >= maxReloads) return show('failed');
    }
    location.reload();
  }

  /** @returns {Promise<string>} */
  function solve() {
    return new Promise((resolve, reject) => {
      const source = new Blob([element('worker').textContent || ''], { type: 'text/javascript' });
      const worker = new Worker(URL.createObjectURL(source));
      let answers = '';

      worker.onerror = reject;
      worker.onmessage = ({ data }) => {
        answers += data.toString(16).padStart(8, '0');
        progress.value = answers.length / 8 / puzzles;
        if (answers.length === 8 * puzzles) resolve(answers);
      };
      worker.postMessage({ seed: String(ticket).slice(-32), target: Number(target), puzzles });
    });
  }

  /**
   * @param {string} path
   * @param {RequestInit} [options]
   */
  async function succeeds(path, options) {
    // Against the origin, for fetch() refuses a URL that inherits the page's user and password.
    const response = await fetch(location.origin + ownPaths + path, Object.assign({ redirect: 'manual' }, options));
    return response.status === 204;
  }

  async function pass() {
    const reloads = countReloads();
    if (!navigator.cookieEnabled) return show('cookies');
    if (reloads >= maxReloads) return show('failed');

    show('working');
    const headers = { 'Agent-Solution': `${ticket}.${await solve()}` };

    // A ticket that is refused has expired in a sleeping tab, most likely, and a reload brings a new one.
    if (await succeeds('solve', { method: 'POST', headers, referrerPolicy: 'origin' })) {
      if (!await succeeds('check')) return show('cookies');
      show('done');
    }
    reload(reloads + 1);
  }

  if (!ticket) return;

  const link = document.getElementById('on');
  if (link) link.remove();

  element('retry').onclick = () => reload(0);
  pass().catch(() => show('failed'));
})();
