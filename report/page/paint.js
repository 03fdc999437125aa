// What the parts of the page share: colours, figures, and access to elements and canvases.
/* exported LEGEND, tone, changeTone, themeColour, formatAmount, formatShare, find, make, swatch, freshCanvas */
"use strict";

/** @typedef {Kind | "wait" | "kernelWait" | "match"} Look */

/** @type {Record<Look, [string, number, number]>} A caption, a hue and a saturation. */
const LEGEND = {
  user: ["user", 36, 85],
  inlined: ["inlined", 176, 45],
  kernel: ["kernel", 4, 72],
  jit: ["JIT", 105, 45],
  interpreted: ["interpreted", 268, 60],
  wait: ["off CPU", 208, 75],
  kernelWait: ["off CPU, kernel", 236, 55],
  missing: ["frames missing", 330, 12],
  group: ["thread", 220, 10],
  match: ["match", 310, 90],
};

function isDark() {
  return document.documentElement.classList.contains("dark");
}

/**
 * Neighbours of one kind differ a little, by `seed`.
 * @param {Look} look
 */
function tone(look, seed = 0) {
  const [, hue, saturation] = LEGEND[look];
  const spread = (Math.imul(seed, 0x9e3779b1) >>> 24) / 255 - (seed ? 0.5 : 0);
  const lightness = (isDark() ? 33 : 75) + 8 * spread + (look === "missing" ? (isDark() ? 10 : -14) : 0);
  return `hsl(${hue + 16 * spread}, ${isDark() ? 0.75 * saturation : saturation}%, ${lightness}%)`;
}

/**
 * Red has grown and blue has shrunk. Twice or half the cost is the deepest shade.
 * @param {number} before
 * @param {number} after
 */
function changeTone(before, after) {
  const depth = Math.min(Math.abs(Math.log2(after / before)), 1);
  const lightness = isDark() ? 24 + 14 * depth : 90 - 20 * depth;
  return `hsl(${after > before ? 4 : 215}, ${80 * Math.sqrt(depth)}%, ${lightness}%)`;
}

/** @param {string} name One of the style sheet's variables. */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * @param {number} weight
 * @param {Scale[]} scales Of the weight's unit, in ascending order.
 */
function formatAmount(weight, scales) {
  const reached = scales.filter(([size]) => Math.abs(weight) >= size);
  const [size, suffix] = reached[reached.length - 1] || scales[0];
  if (size === 1) return weight.toLocaleString("en") + suffix;
  // Three decimals below the smallest scale, one at it, and two at any other.
  return (weight / size).toFixed(reached.length ? Math.min(reached.length, 2) : 3) + suffix;
}

/**
 * @param {number} part
 * @param {number} all
 */
function formatShare(part, all) {
  return `${(all ? 100 * part / all : 0).toFixed(2)}%`;
}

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
  element.className = className;
  element.append(...contents);
  return element;
}

/** @param {string} colour */
function swatch(colour) {
  const element = make("i", "");
  element.style.background = colour;
  return element;
}

/**
 * Clears a canvas, and makes its units the page's pixels at the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 */
function freshCanvas(canvas) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}
