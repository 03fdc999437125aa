// The colours of frames, and those of the theme.
/* exported isDark, tone, toneOf, languageTone, changeTone, heatTone, themeColour */
"use strict";

/** @typedef {[number, number]} Hue With a saturation. */

/** @type {Record<string, Hue>} */
const HUES = {
  native: [31, 92],
  inlined: [47, 88],
  kernel: [3, 74],
  jit: [72, 36],
  interpreted: [265, 52],
  wait: [205, 78],
  kernelWait: [226, 66],
  missing: [335, 16],
  label: [220, 14],
  thread: [220, 14],
};

/** Languages take these by their numbers. They keep clear of the reds, ambers and blues above. */
const LANGUAGE_HUES = [186, 258, 140, 168, 108, 322, 288];

/** @param {Hue} hue */
function isGrey([, saturation]) {
  return saturation < 20;
}

function isDark() {
  return document.documentElement.classList.contains("dark");
}

/**
 * Neighbours of one kind differ a little, by `seed`.
 * @param {Hue} hue
 * @param {number} seed
 */
function shade([hue, saturation], seed) {
  const [dark, light] = isGrey([hue, saturation]) ? [26, 87] : [33, 76];
  const spread = seed && (Math.imul(seed, 0x9e3779b1) >>> 24) / 255 - 0.5;
  return isDark()
    ? `hsl(${hue + 10 * spread}, ${0.7 * saturation}%, ${dark + 6 * spread}%)`
    : `hsl(${hue + 10 * spread}, ${saturation}%, ${light + 8 * spread}%)`;
}

/** @param {string} look One of HUES. */
function tone(look, seed = 0) {
  return shade(HUES[look], seed);
}

/** @param {number} language */
function languageTone(language, seed = 0) {
  return shade([LANGUAGE_HUES[language % LANGUAGE_HUES.length], 52], seed);
}

/**
 * A language keeps its colour when it is inlined or waits.
 * @param {Func} func
 */
function toneOf({ kind, language, isInlined }, seed = 0, isWaiting = false) {
  if (language) return languageTone(language, seed);
  if (isGrey(HUES[kind])) return tone(kind);
  if (isWaiting) return tone(kind === "kernel" ? "kernelWait" : "wait", seed);
  return tone(isInlined && kind !== "kernel" ? "inlined" : kind, seed);
}

/**
 * Red has grown and blue has shrunk. Twice or half the cost is the deepest shade.
 * @param {number} before
 * @param {number} after
 */
function changeTone(before, after) {
  const depth = Math.min(Math.abs(Math.log2(after / before)) || 0, 1);
  const lightness = isDark() ? 24 + 14 * depth : 90 - 20 * depth;
  return `hsl(${after > before ? 4 : 215}, ${80 * Math.sqrt(depth)}%, ${lightness}%)`;
}

/**
 * @param {number} heat Above 0, and up to 1.
 * @param {boolean} isWait
 */
function heatTone(heat, isWait) {
  if (isDark()) return `hsl(${isWait ? 215 - 12 * heat : 14 + 22 * heat}, ${50 + 40 * heat}%, ${23 + 37 * heat}%)`;
  return `hsl(${isWait ? 200 + 22 * heat : 42 - 26 * heat}, ${isWait ? 70 : 90}%, ${87 - 33 * heat}%)`;
}

/** @param {string} name One of the style sheet's variables. */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
