// What the parts of the page share: elements, canvases, the tooltip and the clipboard.
/* exported find, make, button, swatch, nameParts, setPressed, setValue, freshCanvas, Scroller */
/* exported showTip, hideTip, copy, toast */
/* global splitName */
"use strict";

const TIP_GAP = 14;
const TOAST_MS = 1800;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * Strings become text, never markup.
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} contents
 */
function make(tag, className, ...contents) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...contents);
  return element;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {...(Node | string)} contents
 */
function button(className, action, ...contents) {
  const element = make("button", className, ...contents);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} colour */
function swatch(colour) {
  const element = make("i", "");
  element.style.background = colour;
  return element;
}

/**
 * A function's whole name. If it has too little room, the style sheet cuts off the outermost scopes first.
 * @param {Func} func
 */
function nameParts(func) {
  const [scopes, own] = splitName(func);
  return make("span", "parts", make("span", "scopes", make("bdi", "", scopes)), make("span", "own", own));
}

/**
 * @param {string} selector
 * @param {boolean} isPressed
 */
function setPressed(selector, isPressed) {
  find(selector, HTMLElement).setAttribute("aria-pressed", `${isPressed}`);
}

/**
 * Leaves the caret alone if the field has the value already.
 * @param {HTMLInputElement} field
 * @param {string} value
 */
function setValue(field, value) {
  if (field.value !== value) field.value = value;
}

/**
 * Clears a canvas, and makes its units the page's pixels at the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 */
function freshCanvas(canvas) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const { fontSize, fontFamily } = getComputedStyle(canvas);
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `${fontSize} ${fontFamily}`;
  // Any spacing turns ligatures off, with which some fonts draw the x of 0x10 as a times sign.
  Object.assign(pen, { letterSpacing: "0.01px" });
  pen.textBaseline = "middle";
  return pen;
}

/** A drawing that scrolls. Its canvas covers only the window: no browser allows one as tall as the deepest stacks. */
class Scroller {
  /**
   * @param {string} selector
   * @param {() => void} resized
   * @param {() => void} scrolled
   */
  constructor(selector, resized, scrolled) {
    this.frame = find(selector, HTMLElement);
    this.canvas = document.createElement("canvas");
    this.sheet = make("div", "", this.canvas);
    this.frame.append(this.sheet);
    this.frame.addEventListener("scroll", scrolled);
    this.canvas.addEventListener("pointerleave", hideTip);
    new ResizeObserver(() => requestAnimationFrame(() => this.isShown() && resized())).observe(this.frame);
  }

  isShown() {
    return this.frame.clientWidth > 0;
  }

  /** @param {number} height */
  setHeight(height) {
    this.sheet.style.height = `${height}px`;
    this.canvas.style.height = `${Math.min(this.frame.clientHeight, height)}px`;
  }

  /**
   * The first of the rows that are in sight, and the one after the last.
   * @param {number} rowHeight
   */
  rowsInSight(rowHeight) {
    const { scrollTop, clientHeight } = this.frame;
    return [Math.floor(scrollTop / rowHeight), Math.ceil((scrollTop + clientHeight) / rowHeight)];
  }

  /** A fresh pen that draws in the coordinates of the whole drawing. */
  pen() {
    const pen = freshCanvas(this.canvas);
    pen.translate(0, -Math.round(this.frame.scrollTop));
    return pen;
  }

  /** @param {MouseEvent} event */
  pointOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top + this.frame.scrollTop };
  }
}

/**
 * @param {PointerEvent} event
 * @param {...(Node | string)} contents
 */
function showTip({ clientX, clientY, pointerType }, ...contents) {
  const tip = find("#tip", HTMLElement);
  tip.replaceChildren(...contents);
  tip.hidden = pointerType === "touch";
  const below = clientY + TIP_GAP, above = clientY - TIP_GAP - tip.offsetHeight;
  const x = Math.max(0, Math.min(clientX + TIP_GAP, innerWidth - tip.offsetWidth - TIP_GAP));
  tip.style.transform = `translate(${x}px, ${below + tip.offsetHeight < innerHeight ? below : Math.max(0, above)}px)`;
}

function hideTip() {
  find("#tip", HTMLElement).hidden = true;
}

/** @param {string} message */
function toast(message) {
  const note = make("span", "", message);
  find("#toast", HTMLElement).replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/**
 * It does without navigator.clipboard, which a page lacks if it is served without TLS.
 * @param {string} text
 * @param {string} what
 */
function copy(text, what) {
  const fill = (/** @type {ClipboardEvent} */ event) => {
    if (event.clipboardData) event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  toast(document.execCommand("copy") ? `Copied the ${what}` : `The browser did not let the page copy the ${what}`);
  document.removeEventListener("copy", fill);
}
