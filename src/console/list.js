// A card's list of things from the API, a page at a time.

const PAGE_SIZE = 6;
const MAX_ROWS = 3 * PAGE_SIZE;

/**
 * @template T
 * @typedef {object} ListKind
 * @property {string} name of the card, the call and the answer's member
 * @property {() => string} [query]
 * @property {string} empty
 * @property {(item: T) => string} key
 * @property {(item: T) => Child[]} describe
 * @property {Record<string, (item: T) => unknown>} actions by their labels
 * @property {(answer: any) => number} [count] for the heading, if not the total
 */

/** @template T */
class List {
  /** @param {ListKind<T>} kind */
  constructor(kind) {
    this.kind = kind;
    this.offset = 0;
    this.end = 0;
    this.turned = false;
    /** @type {Map<string, { item: T, text: HTMLElement, element: HTMLElement }>} */
    this.rows = new Map();

    this.card = byId(kind.name);
    this.badge = el('span', { class: 'badge plain', hidden: true });
    this.error = el('p', { class: 'notice bad', hidden: true });
    this.list = el('ul', 'rows');
    this.empty = el('p', 'empty', 'Loading…');
    this.range = el('small');
    this.previous = button('Previous', () => this.turnTo(this.offset - PAGE_SIZE));
    this.next = button('Next', () => this.turnTo(this.end));
    this.pager = el('div', { class: 'pager', hidden: true }, this.previous, this.range, this.next);

    this.card.querySelector('h2')?.after(this.badge);
    this.card.append(this.list, this.empty, this.pager, this.error);

    this.refresh = watch(() => `${kind.name}?limit=${PAGE_SIZE}&offset=${this.offset}${kind.query?.() ?? ''}`,
      (answer) => this.show(answer), (error) => this.fail(error));
  }

  /** @param {number} offset */
  turnTo(offset) {
    this.offset = Math.max(0, offset);
    this.turned = true;
    this.refresh();
  }

  /** @param {T} item */
  addRow(item) {
    const key = this.kind.key(item);
    const text = el('div', { id: `${this.kind.name}-${key}` });
    const row = { item, text, element: el('li', {}, text) };

    for (const [label, act] of Object.entries(this.kind.actions)) {
      row.element.append(button(label, () => act(row.item), { 'aria-describedby': text.id }));
    }
    this.rows.set(key, row);
    this.list.append(row.element);
    return row;
  }

  /**
   * While somebody points at the list or is in it, rows keep their places: new ones go last, and those that have
   * gone only fade, until their room is needed.
   * @param {T[]} items
   */
  arrange(items) {
    const inUse = this.list.matches(':hover, :has(:focus-visible)') || hasSelection(this.list)
      || document.querySelector('dialog') !== null;
    const still = inUse && !this.turned;
    const keys = new Set(items.map(this.kind.key));
    const crowded = new Set([...keys, ...this.rows.keys()]).size > MAX_ROWS;

    for (const [key, { element }] of this.rows) {
      element.classList.toggle('gone', !keys.has(key));
      if (!keys.has(key) && (!still || (crowded && !element.matches(':focus-within')))) {
        element.remove();
        this.rows.delete(key);
      }
    }

    items.forEach((item, index) => {
      const row = this.rows.get(this.kind.key(item)) ?? this.addRow(item);
      const there = this.list.children[index];
      row.item = item;
      fill(row.text, this.kind.describe(item));
      if (!still && there !== row.element) there.before(row.element);
    });
    this.turned = false;
  }

  /** @param {any} answer */
  show(answer) {
    const items = answer[this.kind.name];
    const count = this.kind.count?.(answer) ?? answer.total;

    if (this.offset > 0 && this.offset >= answer.total) {
      this.turnTo(0);
      return;
    }

    this.end = answer.next_offset ?? this.offset + items.length;
    this.arrange(items);
    say(this.badge, count ? number(count) : '');
    say(this.error, '');
    say(this.empty, this.rows.size ? '' : this.kind.empty);
    say(this.range, `${this.offset + 1}–${this.end} of ${number(answer.total)}`);
    this.pager.hidden = this.offset === 0 && this.end >= answer.total;
    this.previous.disabled = this.offset === 0;
    this.next.disabled = this.end >= answer.total;
  }

  /** @param {unknown} error */
  fail(error) {
    const lacksRedis = failedWith(error, 'redis_required');
    const stale = this.rows.size ? ' This list may be out of date.' : '';

    say(this.empty, lacksRedis ? 'This needs agent_redis.' : '');
    say(this.error, lacksRedis ? '' : messageOf(error) + stale);
  }
}
