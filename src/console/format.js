// Numbers and times, as people read them.

/** How far nginx's clock is ahead of this one. */
const clock = { skewMs: 0 };

const wholeNumbers = new Intl.NumberFormat('en');
const shortNumbers = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 2 });

/** @param {number} n */
const number = (n) => wholeNumbers.format(n);

/** @type {(n: number, noun: string) => string} */
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** @param {string} name */
const titled = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

/** @param {string} time */
const secondsUntil = (time) => (Date.parse(time) - Date.now() - clock.skewMs) / 1000;

/** @param {string} time */
const ago = (time) => (secondsUntil(time) > -60 ? 'just now' : `${duration(-secondsUntil(time))} ago`);

/** @param {string} time */
const within = (time) => (secondsUntil(time) < 60 ? 'within a minute' : `in ${duration(secondsUntil(time))}`);

/** @param {string | undefined} time */
const moment = (time) => time && new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'long' });

/** @type {(milliseconds: number, withSeconds: boolean) => string} */
const timeOfDay = (milliseconds, withSeconds) => new Date(milliseconds).toTimeString().slice(0, withSeconds ? 8 : 5);

/** @param {Change | undefined} change */
const signature = (change) => change && el('span', {}, reveal(change.by), `, ${ago(change.at)}: `, reveal(change.reason));
