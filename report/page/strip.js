// The strip, which shows cost over all of the time, and the choice of a range: by dragging, or in two fields.
/* exported Strip, followDrags, drawAxis, shadeOutside, describeRange, roundStep, timeAcross */
/* global US_PER_S, NS_PER_US, Bins, binSamples, find, make, freshCanvas, setValue, showTip, hideTip, themeColour */
/* global formatAmount, formatSeconds */
"use strict";

const AXIS_HEIGHT = 16;
const TICK_SPACING = 80;
const STRIP_BIN_WIDTH = 3;
/** A press that moves less is a click. */
const LEAST_DRAG = 4;

/**
 * The least of 1, 2, 5, 10, 20 and so on that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
}

/**
 * The time at `x` on an axis, in no more digits than a pixel is worth.
 * @param {Span} span
 * @param {number} x
 * @param {number} width
 */
function timeAcross([from, to], x, width) {
  const step = roundStep((to - from) / width / 2);
  return Math.max(from, Math.min(to, Math.round((from + x / width * (to - from)) / step) * step));
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Span} span
 * @param {{left: number, width: number, top: number}} place
 * @param {(timeUs: number) => string} label
 */
function drawAxis(pen, [from, to], { left, width, top }, label = (timeUs) => `${formatSeconds(timeUs)} s`) {
  const step = roundStep((to - from) * TICK_SPACING / width), [line, ink] = ["line", "faint"].map(themeColour);
  for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
    const x = Math.round(left + (tick * step - from) / (to - from) * width), text = label(tick * step);
    pen.fillStyle = line;
    pen.fillRect(x, top, 1, AXIS_HEIGHT - 3);
    pen.fillStyle = ink;
    if (x + 4 + pen.measureText(text).width <= left + width) pen.fillText(text, x + 4, top + AXIS_HEIGHT / 2);
  }
}

/**
 * Marks a range, by veiling what is on both sides of it.
 * @param {CanvasRenderingContext2D} pen
 * @param {Span} span That of the whole width.
 * @param {Span} range
 * @param {{left: number, width: number, top: number, height: number}} place
 */
function shadeOutside(pen, [from, to], range, { left, width, top, height }) {
  const [start, end] = range.map((timeUs) => left + (timeUs - from) / (to - from) * width);
  pen.fillStyle = themeColour("veil");
  pen.fillRect(left, top, start - left, height);
  pen.fillRect(end, top, left + width - end, height);
  pen.fillStyle = themeColour("accent");
  for (const x of [start, end]) pen.fillRect(Math.max(left, Math.min(x - 1, left + width - 2)), top, 2, height);
}

/**
 * @param {Page} page
 * @param {Span} range
 */
function describeRange(page, [from, to]) {
  return [make("b", "", formatAmount((to - from) * NS_PER_US, page.model.data.timeScales)),
    make("span", "place", `${formatSeconds(from)} s to ${formatSeconds(to)} s`)];
}

/**
 * @typedef {object} Draggable
 * @property {(event: PointerEvent) => Span} spanAt The time that is under the pointer.
 * @property {(event: PointerEvent) => void} click
 * @property {(event: PointerEvent) => void} hover
 * @property {(preview?: Span | null) => void} draw
 */

/**
 * Lets a range be dragged out on a canvas. The rest of the page follows when the drag ends.
 * @param {Page} page
 * @param {HTMLCanvasElement} canvas
 * @param {Draggable} view
 */
function followDrags(page, canvas, view) {
  /** @type {PointerEvent | null} */
  let press = null;
  /** @type {Span | null} */
  let range = null;
  let anchor = [0, 0];
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    [press, range, anchor] = [event, null, view.spanAt(event)];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!press) return view.hover(event);
    if (!range && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) < LEAST_DRAG) return;
    const times = [...anchor, ...view.spanAt(event)];
    range = [Math.min(...times), Math.max(...times)];
    view.draw(range);
    showTip(event, ...describeRange(page, range));
  });
  canvas.addEventListener("pointerup", (event) => {
    if (press && !range) view.click(event);
    else if (press && range && range[0] < range[1]) page.go({ range });
  });
  canvas.addEventListener("lostpointercapture", () => {
    press = null;
    hideTip();
    view.draw();
  });
  canvas.addEventListener("pointerleave", hideTip);
}

class Strip {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.span = page.model.data.spanUs;
    this.canvas = find("#strip", HTMLCanvasElement);
    this.fields = [find("#from", HTMLInputElement), find("#to", HTMLInputElement)];
    this.fields.forEach((field, side) => field.addEventListener("change", () => this.readField(side)));
    followDrags(page, this.canvas, this);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  /**
   * What was typed always stays. If the other end is then on the wrong side, that one gives way.
   * @param {number} side 0 for the start, 1 for the end.
   */
  readField(side) {
    const field = this.fields[side], text = field.value.trim().replace(",", ".").replace(/\s*s$/, "");
    /** @type {Span} */
    const range = [...this.page.state.range || this.span];
    range[side] = text ? Math.round(Number(text) * US_PER_S) : this.span[side];
    if (range[0] >= range[1]) range[1 - side] = this.span[1 - side];
    if (Number.isFinite(range[side]) && range[0] < range[1]) return this.page.go({ range });
    field.setCustomValidity(`Give a time from ${this.span.map(formatSeconds).join(" to ")} seconds.`);
    field.reportValidity();
    field.addEventListener("input", () => field.setCustomValidity(""), { once: true });
  }

  show() {
    const { range } = this.page.state;
    this.fields.forEach((field, side) => {
      field.setCustomValidity("");
      field.placeholder = formatSeconds(this.span[side]).replace(/(\.\d\d\d)\d+/, "$1");
      setValue(field, range && range[side] !== this.span[side] ? formatSeconds(range[side]) : "");
    });
    this.draw();
  }

  /** The costs that were on the CPU, and those that were not. */
  bins() {
    const { page } = this, { model, measure } = page, count = Math.ceil(this.canvas.clientWidth / STRIP_BIN_WIDTH);
    return page.remember("strip", [measure, page.threads, page.state.lock, count], () => {
      const both = [new Bins(this.span, count), new Bins(this.span, count)];
      binSamples(model, (context) => page.isSelected(context) ? both[model.isWait[context]] : null);
      return both;
    });
  }

  /** @param {Span | null} range */
  draw(range = this.page.state.range) {
    const { clientWidth: width, clientHeight } = this.canvas, height = clientHeight - AXIS_HEIGHT;
    if (!width) return;
    const pen = freshCanvas(this.canvas), [running, waiting] = this.bins(), step = width / running.count;
    const both = running.weights.map((weight, bin) => weight + waiting.weights[bin]);
    const scale = (height - 2) / (Math.max(...both) || 1);
    for (const { weights, colour } of [{ weights: both, colour: "waiting" }, { ...running, colour: "running" }]) {
      pen.fillStyle = themeColour(colour);
      weights.forEach((weight, bin) => {
        const left = Math.round(bin * step);
        pen.fillRect(left, height, Math.round((bin + 1) * step) - left, -Math.ceil(weight * scale));
      });
    }
    pen.fillStyle = themeColour("line");
    pen.fillRect(0, height, width, 1);
    drawAxis(pen, this.span, { left: 0, width, top: height + 1 });
    if (range) shadeOutside(pen, this.span, range, { left: 0, width, top: 0, height });
  }

  /**
   * @param {PointerEvent} event
   * @returns {Span}
   */
  spanAt({ clientX }) {
    const { left, width } = this.canvas.getBoundingClientRect(), timeUs = timeAcross(this.span, clientX - left, width);
    return [timeUs, timeUs];
  }

  click() {
    this.page.go({ range: null });
  }

  /** @param {PointerEvent} event */
  hover(event) {
    showTip(event, make("b", "", `${formatSeconds(this.spanAt(event)[0])} s`),
      make("span", "place", this.page.state.range ? "Click to select all of the time" : "Drag to select a range"));
  }
}
