// The heat map. Each second is a row, which reads from left to right, so a stall of 50 ms is a
// twentieth of the width however long the recording is.
/* exported HeatMap */
/* global US_PER_S, Bins, binSamples, Scroller, find, make, freshCanvas, showTip, themeColour, heatTone */
/* global followDrags, drawAxis, roundStep, formatAmount, formatSeconds */
"use strict";

const HEAT_COLUMNS = 100;
const HEAT_GUTTER = 52;
const HEAT_ROW_HEIGHTS = { least: 4, most: 22 };
const HEAT_LABEL_SPACING = 14;
/** Past this, a row is several seconds. */
const MAX_HEAT_ROWS = 20000;
/** The hottest colour is that of this quantile, so that a few outliers do not wash out the rest. */
const HOTTEST_QUANTILE = 0.99;

class HeatMap {
  /** @param {Page} page */
  constructor(page) {
    const [from, to] = page.model.data.spanUs;
    this.page = page;
    this.rowUs = US_PER_S * roundStep((to - from) / US_PER_S / MAX_HEAT_ROWS);
    this.cellUs = this.rowUs / HEAT_COLUMNS;
    this.startUs = Math.floor(from / this.rowUs) * this.rowUs;
    this.rowCount = Math.max(1, Math.ceil((to - this.startUs) / this.rowUs));
    this.rowHeight = HEAT_ROW_HEIGHTS.most;
    this.scroller = new Scroller("#heat", () => this.show(), () => this.draw());
    this.scroller.frame.style.height = `${this.rowCount * HEAT_ROW_HEIGHTS.most}px`;
    followDrags(page, this.scroller.canvas, this);
  }

  cells() {
    const { page } = this, { model, measure } = page;
    return page.remember("heat", [measure, page.threads, page.state.lock], () => {
      const bins = new Bins([this.startUs, this.startUs + this.rowCount * this.rowUs], this.rowCount * HEAT_COLUMNS);
      // Running and waiting add up to the same at all times, so of the two only running is shown.
      const isWait = page.state.lock > 0 || measure.events.every((event) => model.data.events[event].role === "waits");
      binSamples(model, (context) =>
        page.isSelected(context) && model.isWait[context] === Number(isWait) ? bins : null);
      const sorted = bins.weights.filter(Boolean).sort();
      return { weights: bins.weights, isWait, hottest: sorted[Math.floor(HOTTEST_QUANTILE * sorted.length)] };
    });
  }

  cellWidth() {
    return (this.scroller.frame.clientWidth - HEAT_GUTTER) / HEAT_COLUMNS;
  }

  show() {
    const { least, most } = HEAT_ROW_HEIGHTS;
    this.rowHeight = Math.max(least, Math.min(most, Math.floor(this.scroller.frame.clientHeight / this.rowCount)));
    this.scroller.setHeight(this.rowCount * this.rowHeight);
    this.page.remember("heat in sight", [`${this.page.state.range}`], () => this.scrollToRange());
    drawAxis(freshCanvas(find("#time-axis", HTMLCanvasElement)), [0, this.rowUs],
      { left: HEAT_GUTTER, width: this.cellWidth() * HEAT_COLUMNS, top: 0 }, (timeUs) => `+${timeUs / 1000} ms`);
    this.draw();
  }

  scrollToRange() {
    const { range } = this.page.state, { frame } = this.scroller;
    const [top, bottom] = (range || []).map((timeUs) => (timeUs - this.startUs) / this.rowUs * this.rowHeight);
    if (bottom < frame.scrollTop || top > frame.scrollTop + frame.clientHeight) {
      frame.scrollTop = top - frame.clientHeight / 2;
    }
  }

  /** @param {Span | null} range */
  draw(range = this.page.state.range) {
    if (!this.scroller.isShown()) return;
    const pen = this.scroller.pen(), { rowHeight, cellUs } = this, { weights, isWait, hottest } = this.cells();
    const [first, end] = this.scroller.rowsInSight(rowHeight), [from, to] = this.page.model.data.spanUs;
    const [ground, ink, accent] = ["panel", "faint", "accent"].map(themeColour), width = this.cellWidth();
    const rowsPerLabel = roundStep(HEAT_LABEL_SPACING / rowHeight), height = rowHeight - Number(rowHeight > 6);
    for (let row = first; row < Math.min(end, this.rowCount); row++) {
      const top = row * rowHeight, rowUs = this.startUs + row * this.rowUs;
      for (let column = 0; column < HEAT_COLUMNS; column++) {
        const timeUs = rowUs + column * cellUs, weight = weights[row * HEAT_COLUMNS + column];
        if (timeUs + cellUs <= from || timeUs >= to) continue;
        const isInside = range && timeUs + cellUs > range[0] && timeUs < range[1];
        const left = Math.round(HEAT_GUTTER + column * width), right = Math.round(HEAT_GUTTER + (column + 1) * width);
        pen.globalAlpha = range && !isInside ? 0.35 : 1;
        pen.fillStyle = weight ? heatTone(Math.min(weight / hottest, 1), isWait) : ground;
        pen.fillRect(left, top, right - left - Number(width > 6), height);
        pen.fillStyle = accent;
        if (isInside) pen.fillRect(left, top + height - 2, right - left, 2);
      }
      pen.globalAlpha = 1;
      pen.fillStyle = ink;
      if (row % rowsPerLabel) continue;
      pen.fillText(`${formatSeconds(rowUs)} s`, 0, top + Math.max(rowHeight, HEAT_LABEL_SPACING - 2) / 2);
    }
  }

  /** @param {PointerEvent} event */
  cellAt(event) {
    const { x, y } = this.scroller.pointOf(event);
    const within = (/** @type {number} */ place, /** @type {number} */ count) =>
      Math.max(0, Math.min(count - 1, Math.floor(place)));
    return within(y / this.rowHeight, this.rowCount) * HEAT_COLUMNS +
      within((x - HEAT_GUTTER) / this.cellWidth(), HEAT_COLUMNS);
  }

  /**
   * @param {number} first
   * @param {number} last
   * @returns {Span}
   */
  spanOf(first, last) {
    return [this.startUs + first * this.cellUs, this.startUs + (last + 1) * this.cellUs];
  }

  /** @param {PointerEvent} event */
  spanAt(event) {
    return this.spanOf(this.cellAt(event), this.cellAt(event));
  }

  /**
   * Selects a label's second, a cell, or all of the stall that an empty cell is in.
   * @param {PointerEvent} event
   */
  click(event) {
    const { weights } = this.cells(), cell = this.cellAt(event);
    let first = cell, last = cell;
    if (this.scroller.pointOf(event).x < HEAT_GUTTER) {
      last += HEAT_COLUMNS - 1;
    } else if (!weights[cell]) {
      while (weights[first - 1] === 0) first--;
      while (weights[last + 1] === 0) last++;
    }
    this.page.go({ range: this.spanOf(first, last) });
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const cell = this.cellAt(event), [from, to] = this.spanOf(cell, cell).map(formatSeconds);
    showTip(event, make("b", "", formatAmount(Math.round(this.cells().weights[cell]), this.page.measure.scales)),
      make("span", "place", `${from} s to ${to} s`));
  }
}
