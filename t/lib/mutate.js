/** Gives numbers below a bound, the same ones on every run. */
export function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor(state / 2 ** 32 * bound);
  };
}

/** The text with one small change: a character or a span is added, replaced or lost. */
export function mutate(text, random) {
  const alphabet = '"();,=: \t\\*?@%-.09azAZ/+\x7f\xff';
  const at = random(text.length);
  const character = alphabet[random(alphabet.length)];
  const span = text.slice(at, at + random(40));
  const edits = [[character, 0], [character, 1], ['', 1], ['', span.length], [span, 0], ['', text.length]];
  const [inserted, removed] = edits[random(edits.length)];
  return text.slice(0, at) + inserted + text.slice(at + removed);
}
