// A track for each thread: when it ran and when it waited. The selected range fills the width.
/* exported Tracks */
/* global NS_PER_US, TIME_ROLES, Bins, binSamples, Scroller, find, make, freshCanvas, showTip, hideTip, themeColour */
/* global followDrags, drawAxis, shadeOutside, describeRange, timeAcross, fitText, formatSeconds, formatShare */
"use strict";

const TRACK_HEIGHT = 22;
const TRACK_GAP = 4;
const WIDEST_GUTTER = 220;
/** Below this width, the labels leave out the thread's number. */
const NARROW_GUTTER = 160;

class Tracks {
  /** @param {Page} page */
  constructor(page) {
    const { threads } = page.model;
    this.page = page;
    /** @type {number[]} The threads that have samples in the range. */
    this.order = [];
    this.scroller = new Scroller("#tracks", () => this.show(), () => this.draw());
    this.scroller.frame.style.height = `${threads.length * TRACK_HEIGHT}px`;
    followDrags(page, this.scroller.canvas, this);
  }

  span() {
    return this.page.state.range || this.page.model.data.spanUs;
  }

  /** Where the tracks are, beside their labels. */
  place() {
    const { clientWidth } = this.scroller.frame, left = Math.round(Math.min(WIDEST_GUTTER, clientWidth / 3));
    return { left, width: clientWidth - left, top: 0, height: this.order.length * TRACK_HEIGHT };
  }

  /** The event that is drawn over the waits: the chosen one, unless that is the waits themselves. */
  foreground() {
    const { model, measure: { events: [event = -1] } } = this.page;
    if (event < 0 || model.data.events[event].role !== "waits") return event;
    return Math.max(model.eventOf("clock"), model.eventOf("cycles"));
  }

  /** The threads that are in the range. The busiest in all of the time come first, so that tracks keep their order. */
  listThreads() {
    const { model } = this.page, event = this.foreground(), [from, to] = this.span();
    return this.page.remember("order", [event, from, to], () => {
      const { contexts, stacks: { context }, samples: { timeUs, stack, weight } } = model.data;
      const busy = new Float64Array(model.threads.length), isInRange = new Uint8Array(model.threads.length);
      for (let i = 0; i < stack.length; i++) {
        const where = context[stack[i]], thread = model.threadOf[where];
        const startUs = timeUs[i] - model.hasLength[where] * weight[i] / NS_PER_US;
        if (contexts[where][3] === event && !model.isWait[where]) busy[thread] += weight[i];
        if (timeUs[i] >= from && startUs <= to) isInRange[thread] = 1;
      }
      return [...busy.keys()].filter((thread) => isInRange[thread]).sort((a, b) => busy[b] - busy[a]);
    });
  }

  show() {
    this.order = this.listThreads();
    this.scroller.setHeight(this.place().height);
    drawAxis(freshCanvas(find("#time-axis", HTMLCanvasElement)), this.span(), this.place());
    this.draw();
  }

  /** @param {number} context */
  isDrawn(context) {
    const { model, state: { lock } } = this.page;
    if (model.isWait[context]) return !lock || model.lockOf[context] === lock;
    return model.data.contexts[context][3] === this.foreground();
  }

  /** For each thread in sight, its running and its waiting. */
  bins() {
    const { page } = this, { model } = page, span = this.span(), { width } = this.place(), shown = this.foreground();
    const [first, end] = this.scroller.rowsInSight(TRACK_HEIGHT);
    return page.remember("tracks", [shown, page.state.lock, ...span, width, first, end], () => {
      const rows = new Map(this.order.slice(first, end).map((thread) =>
        [thread, [new Bins(span, width), new Bins(span, width)]]));
      binSamples(model, (context) => {
        const row = rows.get(model.threadOf[context]);
        return row && this.isDrawn(context) ? row[model.isWait[context]] : null;
      });
      return [...rows];
    });
  }

  /** @param {Span | null} preview */
  draw(preview = null) {
    if (!this.scroller.isShown()) return;
    const pen = this.scroller.pen(), place = this.place(), rows = this.bins(), height = TRACK_HEIGHT - TRACK_GAP;
    const [first] = this.scroller.rowsInSight(TRACK_HEIGHT), event = this.page.model.data.events[this.foreground()];
    const isTime = !event || TIME_ROLES.includes(event.role);
    const peak = Math.max(...rows.map(([, [running]]) => running.peak()));
    const [ground, runs, waits] = ["panel", "running", "waiting"].map(themeColour);
    rows.forEach(([thread, [running, waiting]], index) => {
      const top = (first + index) * TRACK_HEIGHT + TRACK_GAP / 2, stepNs = running.stepUs * NS_PER_US;
      const bar = (/** @type {number} */ weight, /** @type {number} */ full) =>
        weight && Math.max(1, Math.round(Math.min(weight / full, 1) * height));
      pen.globalAlpha = this.page.threads[thread] ? 1 : 0.35;
      pen.fillStyle = ground;
      pen.fillRect(place.left, top, place.width, height);
      pen.fillStyle = waits;
      fillColumns(pen, waiting.weights.map((weight) => bar(weight, stepNs)), place.left, top);
      pen.fillStyle = runs;
      fillColumns(pen, running.weights.map((weight) => -bar(weight, isTime ? stepNs : peak)), place.left, top + height);
      this.drawLabel(pen, thread, top + height / 2, place.left);
    });
    pen.globalAlpha = 1;
    if (preview) shadeOutside(pen, this.span(), preview, place);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} thread
   * @param {number} y
   * @param {number} gutter
   */
  drawLabel(pen, thread, y, gutter) {
    const { name, tid } = this.page.model.threads[thread], share = this.shareOf(thread);
    const shareLeft = gutter - 10 - pen.measureText(share).width, shown = fitText(pen, name, shareLeft - 6);
    const tidLeft = pen.measureText(shown).width + 6;
    pen.fillStyle = themeColour("text");
    pen.fillText(shown, 0, y);
    pen.fillStyle = themeColour("faint");
    pen.fillText(share, shareLeft, y);
    if (gutter > NARROW_GUTTER && tidLeft + pen.measureText(`${tid} `).width < shareLeft) {
      pen.fillText(`${tid}`, tidLeft, y);
    }
  }

  /** @param {number} thread */
  shareOf(thread) {
    const { byThread } = this.page.source.costs;
    return formatShare(byThread[thread], byThread.reduce((sum, weight) => sum + weight, 0));
  }

  /** @param {PointerEvent} event */
  timeAt(event) {
    const { left, width } = this.place();
    return timeAcross(this.span(), this.scroller.pointOf(event).x - left, width);
  }

  /**
   * @param {PointerEvent} event
   * @returns {Span}
   */
  spanAt(event) {
    return [this.timeAt(event), this.timeAt(event)];
  }

  /**
   * The thread under the pointer, and the longest call or wait that is drawn there, if any.
   * @param {PointerEvent} event
   */
  targetOf(event) {
    const { model } = this.page, { stacks: { context }, samples: { timeUs, stack, weight } } = model.data;
    const { x, y } = this.scroller.pointOf(event), thread = this.order[Math.floor(y / TRACK_HEIGHT)];
    const time = this.timeAt(event), mayHit = x >= this.place().left && model.hasLength.includes(1);
    let stretch = null, longest = 0;
    for (let i = 0; mayHit && i < stack.length; i++) {
      const startUs = Math.ceil(timeUs[i] - weight[i] / NS_PER_US);
      if (timeUs[i] <= time || startUs > time || weight[i] <= longest) continue;
      const where = context[stack[i]];
      if (!model.hasLength[where] || model.threadOf[where] !== thread || !this.isDrawn(where)) continue;
      stretch = { range: /** @type {Span} */ ([startUs, timeUs[i]]), context: where };
      longest = weight[i];
    }
    return { thread, stretch };
  }

  /** @param {PointerEvent} event */
  click(event) {
    const { page } = this, { model } = page, { thread, stretch } = this.targetOf(event);
    if (thread === undefined) return;
    const { key } = model.threads[thread];
    if (event.ctrlKey || event.metaKey || event.shiftKey) {
      const isChosen = (/** @type {number} */ each) => page.state.threads.length > 0 && page.threads[each] > 0;
      const chosen = model.threads.filter((_, each) => isChosen(each) !== (each === thread));
      page.go({ threads: chosen.map((each) => each.key) });
    } else if (stretch) {
      // The graph should then show its stack.
      const itsEvent = model.data.contexts[stretch.context][3];
      const name = page.measure.events.includes(itsEvent) ? page.state.event : model.data.events[itsEvent].name;
      page.go({ threads: [key], range: stretch.range, event: name });
    } else {
      page.go({ threads: page.state.threads.join() === key ? [] : [key] });
    }
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { thread, stretch } = this.targetOf(event), isLabel = this.scroller.pointOf(event).x < this.place().left;
    if (thread === undefined) return hideTip();
    const { name, key } = this.page.model.threads[thread];
    this.scroller.canvas.style.cursor = isLabel ? "pointer" : "";
    if (stretch) {
      const { isWait, lockOf, locks } = this.page.model, [length, times] = describeRange(this.page, stretch.range);
      length.prepend(`${name} (${key}) ${isWait[stretch.context] ? "waited" : "was in a call for"} `);
      if (lockOf[stretch.context]) length.append(` for ${locks[lockOf[stretch.context]]}`);
      return showTip(event, length, times, make("span", "place", "Click to see its stack"));
    }
    showTip(event, make("b", "", `${name} (${key})`), make("span", "place",
      isLabel ? "Click to select it; with Ctrl or Shift, several" : `${formatSeconds(this.timeAt(event))} s`));
  }
}

/**
 * Columns a pixel wide, from a line at `y`. A run of equal ones is one rectangle.
 * @param {CanvasRenderingContext2D} pen
 * @param {Float64Array} heights
 * @param {number} left
 * @param {number} y
 */
function fillColumns(pen, heights, left, y) {
  for (let start = 0, x = 1; start < heights.length; x++) {
    if (heights[x] === heights[start]) continue;
    if (heights[start]) pen.fillRect(left + start, y, x - start, heights[start]);
    start = x;
  }
}
