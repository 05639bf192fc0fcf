// Lays a request's body out. Only the white space between JSON's tokens is ever changed.

const JSON_TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\]:,]|[^\s{}[\]:,]+/g;
const DEEPEST_INDENT = 12;

/** What may need elements of its own, and how much of each a browser draws in a moment. */
const COSTLY = /** @type {const} */ ([[/[^ -~]|%[\da-f]{2}|\\u|[ +]{32,}/gi, 8000], [/[,:[{]/g, 20_000], [/&/g, 2000]]);

/** @param {string} text */
function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * Notes a name, and gives a mark if it has come before. Go and .NET match names in any letter case.
 * @type {(seen: Set<string>, name: string) => Child}
 */
function markRepeat(seen, name) {
  const folded = name.toUpperCase().toLowerCase();
  const repeated = seen.has(folded);
  seen.add(folded);
  return repeated && mark('repeated');
}

/** @param {string} text what escapes stand for */
const reading = (text) => el('span', 'reading', mark('reads', 'gloss'), ' ', revealCode(text));

/** @type {(token: string, style: string) => Child[]} */
const jsonString = (token, style) => [
  el('span', style, revealed(token)),
  token.includes('\\u') && reading(JSON.parse(token)),
];

/**
 * Works on the tokens, since a parsed value would lose repeated keys, order, digits and escapes.
 * @param {string} text valid JSON
 */
function jsonView(text) {
  const tokens = text.match(JSON_TOKENS) ?? [];
  /** @type {Set<string>[]} */
  const open = [];
  const newLine = () => `\n${'  '.repeat(Math.min(open.length, DEEPEST_INDENT))}`;

  /** @type {(token: string, index: number) => Child | Child[]} */
  function layOut(token, index) {
    if (token === '{' || token === '[') {
      open.push(new Set());
      return token + newLine();
    }
    if (token === '}' || token === ']') {
      open.pop();
      return newLine() + token;
    }
    if (token === ',') return token + newLine();
    if (token === ':') return ': ';
    if (!token.startsWith('"')) return el('span', 'literal', token.replace(/\s/g, ''));
    if (tokens[index + 1] !== ':') return jsonString(token, 'string');
    return [...jsonString(token, 'key'), markRepeat(open[open.length - 1], JSON.parse(token))];
  }

  return el('pre', 'sheet exact', tokens.flatMap(layOut));
}

/** @param {string} text */
function formDecode(text) {
  try {
    return decodeURIComponent(text.replaceAll('+', ' '));
  } catch {
    return undefined;
  }
}

/** @param {string} text */
function formPart(text) {
  const decoded = formDecode(text);

  if (text === '') return mark('empty', 'gloss');
  if (decoded === undefined) return el('span', {}, revealCode(text), mark('cannot be decoded'));
  return el('span', {}, revealCode(decoded), decoded !== text && el('small', {}, 'sent as ', revealCode(text)));
}

/** @param {string} text a form or a query */
function formView(text) {
  const names = new Set();

  return facts(text.split('&').map((field) => {
    const [name, ...value] = field.split('=');
    return [
      el('span', {}, formPart(name), markRepeat(names, formDecode(name) ?? name)),
      value.length ? formPart(value.join('=')) : mark('no value', 'gloss'),
    ];
  }), 'sheet');
}

/** @param {string} text */
const textView = (text) => el('pre', 'sheet exact', revealed(text, true));

/**
 * One piece of plain ASCII, which no body can make slow to draw.
 * @param {string} text
 */
const escapedView = (text) => el('pre', 'sheet exact', text.replace(/[^ -[\]-~]/gu,
  (character) => (character === '\\' ? '\\\\' : `\\u{${codePoint(character).slice(2)}}`)));

/** @param {Uint8Array} bytes */
function bytesView(bytes) {
  /** @type {(n: number, digits: number) => string} */
  const hex = (n, digits) => n.toString(16).padStart(digits, '0');
  const width = matchMedia('(max-width: 44rem)').matches ? 8 : 16;
  const lines = [];

  for (let offset = 0; offset < bytes.length; offset += width) {
    const line = [...bytes.subarray(offset, offset + width)];
    const digits = line.map((byte) => hex(byte, 2)).join(' ').padEnd(3 * width);
    lines.push(`${hex(offset, 6)}  ${digits} ${String.fromCharCode(...line).replace(/[^!-~]/g, '.')}`);
  }
  return el('pre', 'sheet bytes', lines.join('\n'));
}

/** @param {Approval} approval */
const bytesOf = ({ body, body_base64: base64 }) =>
  (base64 ? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)) : new TextEncoder().encode(body));

/**
 * CGI and its heirs read "_" as "-".
 * @param {string} name
 */
const headerKey = (name) => name.toLowerCase().replaceAll('_', '-');

/** @type {(approval: Approval, key: string) => string} */
const headerOf = ({ headers = [] }, key) =>
  headers.filter(([name]) => headerKey(name) === key).map(([, value]) => value).join(',');

/**
 * The views that suit a body, the best first, and what its reader should be warned of.
 * @param {Approval} approval
 */
function viewsOf(approval) {
  const { body } = approval;
  const type = headerOf(approval, 'content-type');
  /** @type {Record<string, () => HTMLElement>} */
  const views = {};
  const warnings = [];

  if (COSTLY.some(([pattern, most]) => (body.match(pattern)?.length ?? 0) > most)) {
    views.Escaped = () => escapedView(body);
    warnings.push('The body is too intricate to lay out quickly. Here all but ASCII is written as \\u{…}, and \\ as \\\\.');
  }

  if (!/^(identity)?$/i.test(headerOf(approval, 'content-encoding'))) {
    warnings.push('The body has a Content-Encoding. The application reads what it unpacks to, which is not shown.');
  } else if (approval.body_base64) {
    warnings.push('The body is not UTF-8. Its text is read as Latin-1; the bytes are exact.');
  } else if (type.includes(',') || (/json/i.test(type) && /urlencoded|multipart/i.test(type))) {
    warnings.push('The body has more than one type. Applications differ in which one they take.');
  } else if (/^[^;]*[/+]json\s*(;|$)/i.test(type)) {
    if (isJson(body)) views.JSON = () => jsonView(body);
    else warnings.push('The body is not the JSON that its type says.');
  } else if (/^application\/x-www-form-urlencoded\s*(;|$)/i.test(type)) {
    views.Form = () => formView(body);
    if (isJson(body)) {
      views.JSON = () => jsonView(body);
      warnings.push('The form is also valid JSON, and an application that ignores the type reads it so.');
    }
  }
  if (/charset(?!="?utf-?8"?\s*(;|$))/i.test(type)) {
    warnings.push('Its type names another charset, so the application may read it otherwise.');
  }

  views.Text = () => textView(body);
  views.Bytes = () => bytesView(bytesOf(approval));
  return { views, warnings };
}

/** @param {Approval} approval */
function bodySection(approval) {
  if (approval.body === '') return el('section', {}, el('h3', {}, 'No body'));

  const { views, warnings } = viewsOf(approval);
  const switcher = el('fieldset', { 'class': 'switch', 'aria-label': 'View of the body' }, Object.keys(views).map(
    (name, index) => el('label', {}, el('input', { type: 'radio', name: 'view', value: name, checked: index === 0 }), name)));
  const sheet = el('div', { id: 'body' });
  const show = () => sheet.replaceChildren(views[chosen(switcher)]());

  switcher.addEventListener('change', show);
  show();

  return el('section', {},
    el('header', {}, el('h3', {}, `Body, ${counted(approval.body_bytes, 'byte')}`), switcher),
    warnings.map((warning) => el('p', 'notice warn', warning)),
    sheet);
}
