// The time strip: cost over time, and the choice of a range by dragging or by its two fields.
/* exported Strip */
/* global find, freshCanvas, themeColour */
"use strict";

class Strip {
  /**
   * @param {Data} data
   * @param {() => void} changed
   */
  constructor({ slots, slotNs }, changed) {
    this.slots = slots;
    this.slotSeconds = slotNs / 1e9;
    this.changed = changed;
    this.from = 0;
    this.to = slots;
    this.weights = new Float64Array(slots);
    this.canvas = find("#strip", HTMLCanvasElement);
    this.fields = [find("#from", HTMLInputElement), find("#to", HTMLInputElement)];
    find("#time", HTMLElement).hidden = slotNs <= 1;
    this.canvas.addEventListener("pointerdown", (event) => this.drag(event));
    for (const field of this.fields) field.addEventListener("change", () => this.readFields());
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  isWhole() {
    return this.to - this.from === this.slots;
  }

  /**
   * An empty range stands for the whole.
   * @param {number} from
   * @param {number} to
   */
  select(from, to) {
    [from, to] = [from, to].map((slot) => Math.max(0, Math.min(this.slots, Math.round(slot))));
    [this.from, this.to] = from < to ? [from, to] : [0, this.slots];
    this.draw();
  }

  readFields() {
    const [from, to] = this.fields.map((field) => field.valueAsNumber / this.slotSeconds);
    this.select(from || 0, to || this.slots);
    this.changed();
  }

  /** @param {PointerEvent} press */
  drag(press) {
    const { canvas } = this;
    const slotAt = (/** @type {PointerEvent} */ event) => this.slots * event.offsetX / canvas.clientWidth;
    const start = slotAt(press);
    canvas.setPointerCapture(press.pointerId);
    this.select(start, start);
    canvas.onpointermove = (event) =>
      this.select(Math.min(start, slotAt(event)), Math.max(start, slotAt(event)));
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
      this.changed();
    };
  }

  /** @param {Float64Array} weights */
  show(weights) {
    this.weights = weights;
    this.draw();
  }

  draw() {
    const pen = freshCanvas(this.canvas);
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const step = width / this.slots, scale = (height - 2) / (Math.max(...this.weights) || 1);
    const [inside, outside] = [themeColour("bar"), themeColour("line")];
    this.weights.forEach((weight, slot) => {
      const left = Math.round(slot * step);
      pen.fillStyle = slot >= this.from && slot < this.to ? inside : outside;
      pen.fillRect(left, height, Math.round((slot + 1) * step) - left, -Math.ceil(weight * scale));
    });
    if (!this.isWhole()) {
      pen.fillStyle = themeColour("accent");
      for (const slot of [this.from, this.to]) pen.fillRect(slot * step - 1, 0, 2, height);
    }
    [this.from, this.to].forEach((slot, i) => {
      this.fields[i].value = `${Number((slot * this.slotSeconds).toPrecision(4))}`;
    });
  }
}
