// Draws a tree of branches as a flame graph, and follows the pointer and the keys in it.
/* exported Flame */
/* global Scroller, showTip, hideTip, themeColour, toneOf, changeTone, fitName, findMatches, describe */
"use strict";

const ROW_HEIGHT = 20;
const NARROWEST = 0.5;
const NARROWEST_LABELLED = 28;
/** A match is zoomed in on until it is this wide. */
const READABLE_WIDTH = 90;
const LABEL_PADDING = 5;
const MAX_MATCHES = 200;

/** @typedef {{branch: Branch, x: number, width: number}} Box */

class Flame {
  /**
   * @param {Page} page
   * @param {Tree} tree
   */
  constructor(page, tree) {
    this.page = page;
    /** The branch that fills the width. */
    this.zoomed = tree.root;
    /** The branch that the keys move from. */
    this.chosen = tree.root;
    /** @type {Box[][]} */
    this.rows = [];
    /** Pixels for each unit of weight. */
    this.scale = 0;
    this.scroller = new Scroller("#flame", () => this.refit(), () => this.draw());
    this.scroller.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.scroller.canvas.addEventListener("click", (event) => this.click(event));
  }

  /**
   * @param {Tree} tree
   * @param {number[]} path To the branch that is to fill the width.
   */
  show(tree, path) {
    const zoomed = tree.root.follow(path), isSamePlace = `${zoomed.path()}` === `${this.zoomed.path()}`;
    const staysChosen = isSamePlace && tree.isInverted === this.chosen.tree.isInverted;
    this.chosen = staysChosen ? tree.root.follow(this.chosen.path()) : zoomed;
    this.zoomed = zoomed;
    this.layOut();
    if (!staysChosen) this.scrollTo(zoomed, this.scroller.frame.clientHeight / 3);
    this.draw();
  }

  refit() {
    const [first, end] = this.scroller.rowsInSight(ROW_HEIGHT), { depth } = this.chosen;
    const wasInSight = depth >= first && depth < first + this.scroller.canvas.clientHeight / ROW_HEIGHT;
    this.layOut();
    if (wasInSight && depth >= end - 1) this.scrollTo(this.chosen, 0);
    this.draw();
  }

  /**
   * Scrolls no further than it must.
   * @param {Branch} branch
   * @param {number} roomBelow For its children.
   */
  scrollTo({ depth }, roomBelow) {
    const { frame } = this.scroller, top = depth * ROW_HEIGHT;
    const least = top + ROW_HEIGHT + roomBelow - frame.clientHeight;
    frame.scrollTop = Math.min(Math.max(top - ROW_HEIGHT, least), top, Math.max(frame.scrollTop, least));
  }

  /** @param {Branch} branch */
  zoom(branch) {
    this.page.go(branch.tree.isInverted ? { invertedZoom: branch.path() } : { zoom: branch.path() });
    this.choose(branch);
  }

  /** @param {Branch} branch */
  choose(branch, roomBelow = 0) {
    this.chosen = branch;
    this.scrollTo(branch, roomBelow);
    this.draw();
    this.page.showChoice();
  }

  /**
   * Chooses a branch, under the widest zoom in which its name can be read.
   * @param {Branch} branch
   */
  reveal(branch) {
    const { clientWidth, clientHeight } = this.scroller.frame;
    const box = (this.rows[branch.depth] || []).find((shown) => shown.branch === branch);
    if (!box || box.width < READABLE_WIDTH) {
      let outer = branch;
      while (outer.parent && branch.total / outer.parent.total * clientWidth >= READABLE_WIDTH) outer = outer.parent;
      this.page.go(branch.tree.isInverted ? { invertedZoom: outer.path() } : { zoom: outer.path() }, "reveal");
    }
    this.choose(branch, clientHeight / 3);
  }

  /**
   * @param {Uint8Array} matches
   * @returns {Stops}
   */
  stops(matches) {
    const { tree } = this.zoomed;
    const found = this.page.remember("boxes", [tree, matches], () => findMatches(tree, matches, MAX_MATCHES));
    return {
      count: found.length,
      hasMore: found.length === MAX_MATCHES,
      current: found.indexOf(this.chosen),
      visit: (index) => this.reveal(found[index]),
    };
  }

  /** @returns {Choice} */
  choice(branch = this.chosen) {
    const { func, total, waiting, other, tree } = branch, path = branch.path();
    return { func, total, waiting, other, stack: tree.isInverted ? path : path.reverse() };
  }

  layOut() {
    const { zoomed } = this, width = this.scroller.frame.clientWidth, scale = width / (zoomed.total || 1);
    this.scale = scale;
    this.rows = [];
    for (let at = zoomed.parent; at; at = at.parent) this.rows.push([{ branch: at, x: 0, width }]);
    this.rows.reverse();
    for (let row = [zoomed]; row.length;) {
      this.rows.push(row.map((branch) =>
        ({ branch, x: (branch.start - zoomed.start) * scale, width: branch.total * scale })));
      row = row.flatMap((branch) => branch.children().filter((child) => child.total * scale >= NARROWEST));
    }
    // The last row is for children that are too narrow to draw.
    this.scroller.setHeight((this.rows.length + 1) * ROW_HEIGHT);
  }

  /** @param {Branch} branch */
  colour({ func, total, waiting, other }) {
    const { model, source } = this.page;
    if (source.others) return this.page.isNewer() ? changeTone(other, total) : changeTone(total, other);
    return toneOf(model.functions[func], func, waiting > total / 2);
  }

  draw() {
    const pen = this.scroller.pen(), { matches } = this.page.found;
    const [ink, match, matchInk] = ["text", "match", "match-text"].map(themeColour);
    const [first, end] = this.scroller.rowsInSight(ROW_HEIGHT), boxes = this.rows.slice(first, end).flat();
    for (const { branch, x, width } of boxes) {
      const y = branch.depth * ROW_HEIGHT, isMatch = matches && matches[branch.func];
      // In a comparison the colour is the news, so a match keeps it.
      const isMarked = isMatch && !this.page.source.others;
      const isFaded = matches ? !isMatch : branch.depth < this.zoomed.depth;
      pen.globalAlpha = isFaded ? 0.5 : 1;
      pen.fillStyle = isMarked ? match : this.colour(branch);
      fillBox(pen, x, y, width);
      if (width < NARROWEST_LABELLED) continue;
      pen.globalAlpha = isFaded ? 0.8 : 1;
      pen.fillStyle = isMarked ? matchInk : ink;
      pen.fillText(fitName(pen, this.page.model.functions[branch.func], width - 2 * LABEL_PADDING),
        x + LABEL_PADDING, y + ROW_HEIGHT / 2);
    }
    Object.assign(pen, { globalAlpha: 0.7, fillStyle: themeColour("line") });
    for (const { branch } of this.rows.slice(Math.max(first - 1, this.zoomed.depth), end).flat()) {
      this.drawNarrowChildren(pen, branch);
    }
    const chosen = boxes.find(({ branch }) => branch === this.chosen && branch.parent);
    if (!chosen) return;
    Object.assign(pen, { globalAlpha: 1, strokeStyle: ink, lineWidth: 1.5 });
    pen.strokeRect(chosen.x + 0.75, this.chosen.depth * ROW_HEIGHT + 0.75, Math.max(chosen.width - 2.5, 1),
      ROW_HEIGHT - 2.5);
  }

  /**
   * Each run of children that are too narrow to draw is one grey box. A gap would pass for the parent's own cost.
   * @param {CanvasRenderingContext2D} pen
   * @param {Branch} branch
   */
  drawNarrowChildren(pen, branch) {
    const { zoomed, scale } = this;
    let start = branch.start, end = start;
    const fillRun = () => {
      const width = (end - start) * scale;
      if (width >= NARROWEST) fillBox(pen, (start - zoomed.start) * scale, (branch.depth + 1) * ROW_HEIGHT, width);
    };
    for (const child of branch.children()) {
      if (child.total * scale >= NARROWEST) {
        fillRun();
        start = child.start + child.total;
      }
      end = child.start + child.total;
    }
    fillRun();
  }

  /** @param {MouseEvent} event */
  branchAt(event) {
    const point = this.scroller.pointOf(event);
    const box = (this.rows[Math.floor(point.y / ROW_HEIGHT)] || [])
      .find(({ x, width }) => x <= point.x && point.x < x + width);
    return box && box.branch;
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const branch = this.branchAt(event);
    this.scroller.canvas.style.cursor = branch ? "pointer" : "";
    if (branch) showTip(event, ...describe(this.page, this.choice(branch)));
    else hideTip();
  }

  /** @param {MouseEvent} event */
  click(event) {
    const branch = this.branchAt(event);
    hideTip();
    if (!branch) return;
    if (event.shiftKey) this.page.openFunction(branch.func);
    else this.zoom(branch);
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
      return shown(chosen.depth + 1).filter((child) => child.parent === chosen).sort((a, b) => b.total - a.total)[0];
    }
    const row = shown(chosen.depth);
    return row[row.indexOf(chosen) + (key === "ArrowLeft" ? -1 : 1)];
  }

  /**
   * Returns whether the key means anything here.
   * @param {string} key
   */
  press(key) {
    if (key.startsWith("Arrow")) this.choose(this.neighbour(key) || this.chosen);
    else if (key === "Enter" || key === " ") this.zoom(this.chosen);
    else if (key === "Backspace") this.zoom(this.zoomed.parent || this.zoomed);
    else if (key === "Escape" && (this.zoomed.parent || this.chosen.parent)) this.zoom(this.zoomed.tree.root);
    else return false;
    return true;
  }
}

/**
 * @param {CanvasRenderingContext2D & {roundRect?: (...numbers: number[]) => void}} pen
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
function fillBox(pen, x, y, width) {
  if (width < 8 || !pen.roundRect) return pen.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
  pen.beginPath();
  pen.roundRect(x, y, width - 1, ROW_HEIGHT - 1, 2.5);
  pen.fill();
}
