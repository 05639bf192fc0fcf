// Every change is made in a dialog, which no refresh redraws.

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} [style]
 * @property {boolean} [disabled]
 * @property {(values: Record<string, string>) => Promise<string | void>} run gives the message for success
 */

const TOAST_MS = 8000;

/** @type {(label: string, control: HTMLElement, hint?: string) => HTMLElement} */
const labelled = (label, control, hint) => el('label', 'field', el('span', {}, label), control, hint && el('small', {}, hint));

/** @type {(label: string, attributes: Attributes, hint?: string) => HTMLElement} */
const field = (label, attributes, hint) =>
  labelled(label, el('input', { autocomplete: 'off', autocapitalize: 'off', ...attributes }), hint);

const reasonField = () => field('Reason', { name: 'reason', required: true, maxlength: 1000 }, 'It is recorded with your name.');

/** @param {string} text */
function toast(text) {
  const note = new Text(text);
  byId('toast').replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

class Dialog {
  /**
   * @param {string} title
   * @param {Child[]} content
   * @param {Action[]} actions
   * @param {string} style
   */
  constructor(title, content, actions, style = '') {
    const heading = el('h2', { id: 'dialog-title', tabindex: -1, autofocus: true }, title);
    const close = button('✕', () => this.element.close(), { 'class': 'icon', 'aria-label': 'Close' });

    this.busy = false;
    this.error = el('p', { class: 'notice bad', role: 'alert', hidden: true });
    this.buttons = actions.map((action) =>
      button(action.label, () => this.run(action), { class: action.style, disabled: action.disabled }));
    this.form = el('form', {}, el('header', {}, heading, close), content, this.error, el('footer', {}, this.buttons));
    this.element = el('dialog', { 'class': style, 'aria-labelledby': heading.id }, this.form);

    // Enter never chooses between two decisions.
    this.form.addEventListener('submit', (event) => event.preventDefault());
    this.form.addEventListener('keydown', (event) => {
      if (event.key !== 'Enter' || event.isComposing || !(event.target instanceof HTMLInputElement)) return;
      event.preventDefault();
      if (actions.length === 1) this.buttons[0].click();
    });
    this.element.addEventListener('close', () => this.element.remove());

    document.querySelector('dialog')?.remove();
    document.body.append(this.element);
    this.element.showModal();
  }

  /** @param {Action} action */
  async run(action) {
    if (this.busy || !this.form.reportValidity()) return;
    this.busy = true;
    say(this.error, '');

    try {
      const values = Object.fromEntries([...new FormData(this.form)].map(([name, value]) => [name, String(value)]));
      const message = await action.run(values);
      this.element.close();
      if (message) toast(message);
    } catch (error) {
      if (!this.element.open) toast(`${action.label} has failed. ${messageOf(error)}`);
      say(this.error, messageOf(error));
      this.error.scrollIntoView({ block: 'nearest' });
    }
    this.busy = false;
    refresh();
  }

  /** @param {string} why there is nothing left to decide */
  retire(why) {
    say(this.error, why);
    for (const each of this.buttons) each.disabled = true;
  }
}
