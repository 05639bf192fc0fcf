// Shows a client's text so that it cannot pass for other text.

const UNSEEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\ufffd]/u;

/** A word, with two marks at most on each letter; a run of plain signs; or a run of one other character. */
const PIECES = /(?:(?!\p{DI})[\p{L}\p{N}](?:(?!\p{DI})\p{M}){0,2}){1,200}|[ -/:-@[-`{-~]+|(.)\1{0,999}/gsu;

/** Enough spaces to fake a new line, or to push what follows out of sight. */
const GAPS = /( {32,})/g;

const ASCII = /^[ -~]*$/;
const KIN_OF_LATIN = /[\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Armenian}\p{sc=Cherokee}\p{sc=Coptic}\p{sc=Lisu}]/u;

/** Cyrillic and Greek letters of which a whole word can look Latin. */
const ALL_TWINS = /^[асԁеһіјӏорԛѕԝхуАВСЕНІЈКМОРЅТХУΑΒΕΖΗΙΚΜΝΟΡΤΥΧαινορ]{2,}$/u;

/** Digits, dashes, slashes, dots and Latin letters that Unicode does not itself fold to ASCII. */
const TWINS = /[\p{Nd}\u2010-\u2012\u2212\u2044\u2215\u2236\u3002\u0131\u01c0\u0251\u0261\u0269\u1d00-\u1d22]/u;

/** @type {Record<string, string>} */
const CONTROL_NAMES = { '\0': 'NUL', '\t': 'TAB', '\n': 'LF', '\r': 'CR', '\x1b': 'ESC', ' ': 'SP' };

/** @param {string} character */
const codePoint = (character) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;

/** @type {(text: string, style?: string) => HTMLElement} */
const mark = (text, style = '') => el('span', `mark ${style}`, text);

/** @type {(character: string, word: string) => boolean} */
function looksLikeAscii(character, word) {
  return !ASCII.test(character) && (ASCII.test(character.normalize('NFKC')) || TWINS.test(character)
    || (KIN_OF_LATIN.test(character) && (/[\p{sc=Latin}\d]/u.test(word) || ALL_TWINS.test(word))));
}

/** @type {(word: string) => Child[]} */
function revealForeign(word) {
  const characters = [...word];

  if (!characters.some((character) => looksLikeAscii(character, word))) {
    const style = /[!-~]/.test(word) ? 'foreign mixed' : 'foreign';
    return [el('span', { class: style, title: characters.map(codePoint).join(' ') }, word)];
  }
  return characters.flatMap((character) => /** @type {Child[]} */ (
    ASCII.test(character) ? [character] : [el('span', 'suspect', character), mark(codePoint(character))]));
}

/** @type {(character: string, count: number, inLines: boolean) => Child[]} */
function revealUnseen(character, count, inLines) {
  const name = (CONTROL_NAMES[character] ?? codePoint(character)) + (count > 1 ? ` ×${count}` : '');
  const ordinary = inLines && ' \t\r\n'.includes(character);
  return [mark(name, ordinary ? 'gloss' : ''), inLines && character === '\n' && '\n'];
}

/** @type {(text: string, inLines: boolean) => Child[]} */
function revealCharacters(text, inLines) {
  if (ASCII.test(text)) return [text];

  return [...text.matchAll(PIECES)].flatMap(([piece, repeated]) => {
    if (ASCII.test(piece)) return [piece];
    if (repeated && (UNSEEN.test(repeated) || /\p{M}/u.test(repeated))) {
      return revealUnseen(repeated, piece.length / repeated.length, inLines);
    }
    return revealForeign(piece);
  });
}

/**
 * What cannot be seen is replaced by its name, what looks like ASCII is followed by its name, and all else
 * outside ASCII is underlined and kept from reordering its neighbours.
 * @type {(text: string, inLines?: boolean) => Child[]}
 */
const revealed = (text, inLines = false) => text.split(GAPS).flatMap((part, index) =>
  (index % 2 ? revealUnseen(' ', part.length, inLines) : revealCharacters(part, inLines)));

/** @param {string | undefined} text */
const reveal = (text) => text && el('span', 'exact', revealed(text));

/** @param {string | undefined} text */
const revealCode = (text) => text && el('code', 'exact', revealed(text));

/**
 * The start of a text, for a list that leads to the whole of it.
 * @param {string} text
 */
function revealStart(text) {
  const characters = [...text];
  const rest = characters.length - 90;
  return el('code', 'exact', revealed(characters.slice(0, 90).join('')), rest > 0 && mark(`+${number(rest)} more`, 'gloss'));
}
