// Draws a tree of branches as a flame graph, and follows the mouse and the keys in it.
/* exported Flame */
/* global find, freshCanvas, themeColour */
"use strict";

const ROW_HEIGHT = 19;
const NARROWEST = 0.5;
const LABEL_PADDING = 4;

/**
 * @typedef {object} FlameHooks
 * @property {(branch: Branch) => string} name
 * @property {(branch: Branch) => string} colour
 * @property {(branch: Branch) => void} describe
 * @property {() => void} zoomed
 *
 * @typedef {{branch: Branch, x: number, width: number}} Box
 */

class Flame {
  /**
   * @param {Branch} root
   * @param {FlameHooks} hooks
   */
  constructor(root, hooks) {
    this.hooks = hooks;
    this.root = root;
    /** The branch that fills the width. */
    this.zoomed = root;
    /** The branch that the keys move from. */
    this.chosen = root;
    /** @type {Box[][]} */
    this.rows = [];
    this.frame = find("#flame", HTMLElement);
    this.canvas = find("#flame canvas", HTMLCanvasElement);
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", () => hooks.describe(this.chosen));
    this.canvas.addEventListener("click", (event) => this.zoom(this.branchAt(event) || this.zoomed));
    this.frame.addEventListener("keydown", (event) => this.press(event));
    for (const type of ["scroll", "focus", "blur"]) this.frame.addEventListener(type, () => this.draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.layOut())).observe(this.frame);
  }

  /**
   * @param {Branch} root
   * @param {boolean} keepZoom
   */
  show(root, keepZoom) {
    this.root = root;
    this.zoom(root.follow(keepZoom ? this.zoomed.path() : []));
  }

  /** @param {Branch} branch */
  zoom(branch) {
    this.zoomed = branch;
    this.layOut();
    this.choose(branch);
    this.hooks.zoomed();
  }

  /** @param {Branch} branch */
  choose(branch) {
    const { frame } = this;
    const top = branch.depth * ROW_HEIGHT;
    this.chosen = branch;
    frame.scrollTop = Math.min(top, Math.max(frame.scrollTop, top + ROW_HEIGHT - frame.clientHeight));
    this.hooks.describe(branch);
    this.draw();
  }

  layOut() {
    const { zoomed } = this;
    const width = this.frame.clientWidth;
    const scale = width / (zoomed.total || 1);
    this.rows = [];
    for (let at = zoomed.parent; at; at = at.parent) this.rows.push([{ branch: at, x: 0, width }]);
    this.rows.reverse();
    for (let row = [zoomed]; row.length;) {
      this.rows.push(row.map((branch) =>
        ({ branch, x: (branch.start - zoomed.start) * scale, width: branch.total * scale })));
      row = row.flatMap((branch) => branch.children().filter((child) => child.total * scale >= NARROWEST));
    }
    // The canvas covers only the window: no browser allows one as tall as the deepest stacks.
    find("#flame > div", HTMLElement).style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.canvas.style.height = `${Math.min(this.frame.clientHeight, this.rows.length * ROW_HEIGHT)}px`;
    this.draw();
  }

  draw() {
    const pen = freshCanvas(this.canvas);
    const top = this.frame.scrollTop;
    const first = Math.floor(top / ROW_HEIGHT);
    const ink = themeColour("text");
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    pen.strokeStyle = ink;
    for (const row of this.rows.slice(first, first + this.frame.clientHeight / ROW_HEIGHT + 2)) {
      for (const box of row) this.drawBox(pen, box, box.branch.depth * ROW_HEIGHT - top, ink);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Box} box
   * @param {number} y
   * @param {string} ink
   */
  drawBox(pen, { branch, x, width }, y, ink) {
    pen.globalAlpha = branch.depth < this.zoomed.depth ? 0.55 : 1;
    pen.fillStyle = this.hooks.colour(branch);
    pen.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
    pen.globalAlpha = 1;
    if (width > 30) {
      pen.fillStyle = ink;
      pen.fillText(fitText(pen, this.hooks.name(branch), width - 2 * LABEL_PADDING),
        x + LABEL_PADDING, y + ROW_HEIGHT / 2);
    }
    if (branch === this.chosen && document.activeElement === this.frame) {
      pen.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW_HEIGHT - 2);
    }
  }

  /** @param {MouseEvent} event */
  branchAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.frame.scrollTop) / ROW_HEIGHT)] || [];
    const box = row.find(({ x, width }) => x <= offsetX && offsetX < x + width);
    return box && box.branch;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const branch = this.branchAt(event);
    this.canvas.style.cursor = branch ? "pointer" : "";
    this.canvas.title = branch ? this.hooks.name(branch) : "";
    this.hooks.describe(branch || this.chosen);
  }

  /**
   * The branch on the screen that an arrow key leads to.
   * @param {string} key
   */
  neighbour(key) {
    const { chosen } = this;
    const shown = (/** @type {number} */ depth) => (this.rows[depth] || []).map((box) => box.branch);
    if (key === "ArrowUp") return chosen.parent;
    if (key === "ArrowDown") {
      return shown(chosen.depth + 1).filter((child) => child.parent === chosen)
        .sort((a, b) => b.total - a.total)[0];
    }
    const row = shown(chosen.depth);
    return row[row.indexOf(chosen) + (key === "ArrowLeft" ? -1 : 1)];
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.startsWith("Arrow")) this.choose(this.neighbour(event.key) || this.chosen);
    else if (event.key === "Enter" || event.key === " ") this.zoom(this.chosen);
    else if (event.key === "Backspace") this.zoom(this.zoomed.parent || this.root);
    else if (event.key === "Escape") this.zoom(this.root);
    else return;
    event.preventDefault();
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} room
 */
function fitText(pen, text, room) {
  // No glyph is narrower than two pixels, and a template's name can be thousands long.
  let kept = text.slice(0, room / 2), shown = kept;
  for (let width; kept && (width = pen.measureText(shown).width) > room; shown = `${kept}…`) {
    kept = kept.slice(0, Math.min(kept.length - 1, kept.length * room / width));
  }
  return shown;
}
