import { readFileSync } from 'node:fs';
import { until } from './until.js';

export const sanitizerReport = /Sanitizer|runtime error:/;

const trouble = new RegExp(`\\[(alert|crit|emerg)\\]|exited with code [^0]|${sanitizerReport.source}`);

export class ErrorLog {
  #allowed = [];

  constructor(path) {
    this.path = path;
  }

  /** Whole lines that match, from the line with index "since" on. */
  lines(pattern = /^/, since = 0) {
    return readFileSync(this.path, 'utf8').split('\n').slice(since, -1)
      .filter((line) => pattern.test(line));
  }

  /** A value for "since" that leaves out all that is logged so far. */
  mark() {
    return this.lines().length;
  }

  waitFor(pattern, since = 0) {
    return until(() => this.lines(pattern, since)[0], `${pattern} in the error log`);
  }

  /** Lines that match, or contain this text, are no trouble. */
  allow(pattern) {
    this.#allowed.push(typeof pattern === 'string'
      ? (line) => line.includes(pattern)
      : (line) => pattern.test(line));
  }

  troubles(since = 0) {
    return this.lines(trouble, since).filter((line) => !this.#allowed.some((allows) => allows(line)));
  }
}
