// Requests by class over time: stacked bars, with refusals as a line.

/** From the bottom of a bar up. */
const CLASSES = ['signed', 'verified', 'unlisted', 'anonymous', 'spoofed', 'browser'];
const GRID_LINES = 4;

/** @param {number} highest */
function scaleTop(highest) {
  const least = Math.max(1, highest / GRID_LINES);
  const power = 10 ** Math.floor(Math.log10(least));
  const steps = [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].map((factor) => factor * power);
  return GRID_LINES * (steps.find((step) => step >= least && Number.isInteger(step)) ?? least);
}

class Chart {
  constructor() {
    /** @type {Traffic | undefined} */
    this.traffic = undefined;
    /** @type {number | undefined} */
    this.cursor = undefined;
    this.plot = byId('chart');
    this.shown = new Set([...CLASSES, 'refused']);
    this.legend = [...this.shown].map((name) => this.addToLegend(name));

    this.plot.addEventListener('pointermove', (event) => this.pointAt(event));
    this.plot.addEventListener('pointerdown', (event) => this.pointAt(event));
    this.plot.addEventListener('pointerleave', (event) => event.pointerType === 'mouse' && this.moveTo(undefined));
    this.plot.addEventListener('blur', () => this.moveTo(undefined));
    this.plot.addEventListener('keydown', (event) => this.press(event));
    byId('chart-details').addEventListener('toggle', () => this.tabulate());
  }

  get steps() {
    return this.traffic?.series.refused.length ?? 0;
  }

  /** @param {string} name */
  addToLegend(name) {
    const figure = el('b');
    const toggle = button(titled(name), () => {
      if (!this.shown.delete(name)) this.shown.add(name);
      toggle.setAttribute('aria-pressed', String(this.shown.has(name)));
      this.draw();
    }, { 'class': `state ${name}`, 'aria-pressed': 'true' });

    toggle.append(' ', figure);
    byId('legend').append(toggle);
    return { name, figure };
  }

  /** @param {PointerEvent} event */
  pointAt(event) {
    const { left, width } = this.plot.getBoundingClientRect();
    this.moveTo(Math.floor(((event.clientX - left) / width) * this.steps));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const from = this.cursor ?? this.steps;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: this.steps }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    this.moveTo(to);
  }

  /** @param {number | undefined} step */
  moveTo(step) {
    const cursor = step === undefined ? step : Math.max(0, Math.min(step, this.steps - 1));
    if (cursor === this.cursor) return;
    this.cursor = cursor;
    this.draw();
  }

  /** @param {number} index */
  timeOf(index) {
    const { start = '', step = 0 } = this.traffic ?? {};
    return timeOfDay(Date.parse(start) + 1000 * step * index, step < 60);
  }

  /** @param {Traffic} traffic */
  show(traffic) {
    const turned = traffic.step !== this.traffic?.step;
    this.traffic = traffic;
    this.draw();
    if (turned || !byId('chart-table').matches(':hover, :focus')) this.tabulate();
  }

  draw() {
    if (!this.traffic) return;

    const { steps, cursor, traffic: { series, step } } = this;
    const classes = CLASSES.filter((name) => this.shown.has(name));
    const line = this.shown.has('refused') && sum(series.refused) > 0 ? series.refused : [];
    const top = scaleTop(Math.max(...line, ...series.refused.map((_, x) => sum(classes.map((name) => series[name][x])))));
    const grid = Array.from({ length: GRID_LINES + 1 }, (_, index) => index / GRID_LINES);
    /** @param {number} count */
    const heightOf = (count) => (100 * count) / top;

    const bars = series.refused.flatMap((_, x) => {
      let y = 100;
      return classes.filter((name) => series[name][x]).map((name) => {
        const height = heightOf(series[name][x]);
        y -= height;
        return shape('rect', { class: name, x: x + 0.1, y, width: 0.8, height });
      });
    });

    this.plot.setAttribute('viewBox', `0 0 ${steps} 100`);
    this.plot.replaceChildren(
      shape('path', { d: grid.map((part) => `M0 ${100 * part}H${steps}`).join('') }),
      ...bars,
      shape('path', { class: 'refused', d: line.map((n, x) => `${x ? 'L' : 'M'}${x + 0.5} ${100 - heightOf(n)}`).join('') }),
      shape('rect', { class: 'cursor', x: cursor, width: cursor === undefined ? 0 : 1, height: 100 }));

    fill(byId('chart-scale'), grid.map((part) => el('span', {}, shortNumbers.format(top * part))));
    fill(byId('chart-times'), grid.map((part) => el('span', {}, this.timeOf(steps * part))));
    fill(byId('chart-caption'), cursor === undefined
      ? `Each bar is ${duration(step)}; the last is still filling.`
      : `From ${this.timeOf(cursor)} to ${this.timeOf(cursor + 1)}.`);

    for (const { name, figure } of this.legend) {
      figure.textContent = number(cursor === undefined ? sum(series[name]) : series[name][cursor]);
    }
  }

  tabulate() {
    if (!this.traffic || !byId('chart-details').hasAttribute('open')) return;

    const { series } = this.traffic;
    const names = [...CLASSES, 'refused', 'would_refuse'];
    const rows = series.refused.map((_, x) => [this.timeOf(x), ...names.map((name) => number(series[name][x]))]);
    fill(byId('chart-table'), table(['From', ...names.map(titled)], rows.reverse()));
  }
}
