// Starts the page, and keeps it up to date.

const REFRESH_MS = 3000;

/** A tab in the background still shows in its title how many requests wait. */
const HIDDEN_REFRESH_MS = 30_000;

const THEME_KEY = 'agent-guard-theme';

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A browser may forbid it. The theme then lasts as long as the page.
  }
}

function startTheme() {
  const { dataset } = document.documentElement;

  withStorage((storage) => {
    dataset.theme = storage.getItem(THEME_KEY) ?? '';
  });

  byId('theme').addEventListener('click', () => {
    const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
    const theme = dataset.theme && dataset.theme !== system ? '' : { dark: 'light', light: 'dark' }[system];
    dataset.theme = theme;
    withStorage((storage) => storage.setItem(THEME_KEY, theme));
  });
}

startTheme();

const refreshHealth = startHealth();
const panels = [startLockdown(), startApprovals(), startTraffic(), startOutcomes(), startBlocks(), startSandboxes()];
let nextRefresh = 0;

async function refresh() {
  clearTimeout(nextRefresh);
  try {
    // One call shows a lost connection or sign-in; seven would each ask for a password.
    await refreshHealth();
    if (byId('offline').hidden) await Promise.all(panels.map((refreshPanel) => refreshPanel()));
  } finally {
    clearTimeout(nextRefresh);
    nextRefresh = setTimeout(refresh, document.hidden ? HIDDEN_REFRESH_MS : REFRESH_MS);
  }
}

document.addEventListener('visibilitychange', () => document.hidden || refresh());
addEventListener('online', refresh);
refresh();
