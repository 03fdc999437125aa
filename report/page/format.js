// Figures and names, as the page writes them.
/* exported formatAmount, formatChange, formatCount, formatShare, formatSeconds, baseName, placeOf */
/* exported longestAmount, splitName, fitName, fitText */
/* global US_PER_S */
"use strict";

/**
 * @param {number} weight
 * @param {Scale[]} scales Of the weight's unit, in ascending order.
 */
function formatAmount(weight, scales) {
  const reached = scales.filter(([size]) => Math.abs(weight) >= size);
  const [size, suffix] = reached[reached.length - 1] || scales[0];
  if (size === 1 || !weight) return weight.toLocaleString("en") + suffix;
  // Three decimals below the smallest scale, one at it, and two at any other.
  return (weight / size).toFixed(reached.length ? Math.min(reached.length, 2) : 3) + suffix;
}

/**
 * How many characters the longest of the amounts up to `most` has.
 * @param {number} most
 * @param {Scale[]} scales
 */
function longestAmount(most, scales) {
  const extremes = [most, ...scales.map(([size]) => Math.min(most, size - 1))];
  return Math.max(...extremes.map((weight) => formatAmount(weight, scales).length));
}

/**
 * @param {number} change
 * @param {Scale[]} scales
 */
function formatChange(change, scales) {
  return (change > 0 ? "+" : "") + formatAmount(change, scales);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A tie goes to the even digit, as in the text report. Only a multiple of 1/8 can be one.
 * @param {number} part
 * @param {number} all
 */
function formatShare(part, all) {
  const percent = all ? 100 * part / all : 0, roundsDown = percent % 0.5 === 0.125;
  return `${(roundsDown ? percent - 0.005 : percent).toFixed(2)}%`;
}

/** @param {number} timeUs */
function formatSeconds(timeUs) {
  return `${Math.round(timeUs) / US_PER_S}`;
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * Where a function is: its module, and the file and line on which it begins.
 * @param {Func} func
 * @param {(path: string) => string} shorten
 */
function placeOf({ kind, language, module, file, line }, shorten = (path) => path) {
  const source = file && (line ? `${shorten(file)}:${line}` : shorten(file));
  const showsModule = kind !== "label" && !(language && file);
  return [showsModule && shorten(module), source].filter(Boolean).join(" · ");
}

/**
 * Where each part of a name begins: its scopes, and then its own name. What is in brackets is not split.
 * In native code a dot is no separator, since it also comes before a suffix such as ".cold".
 * @param {Func} func
 * @param {string} name
 */
function scopeStarts({ kind, language }, name) {
  const separators = language ? ["::", "\\", ".", "#"] : kind === "native" ? ["::", "/"] : ["::"], starts = [0];
  let depth = 0;
  for (const { 0: token, index = 0 } of name.matchAll(/operator\s*(\(\)|[<>=/-]+)|->|::|\.+|[<({[\]})>\\#/]/g)) {
    const next = index + token.length;
    if ("<({[".includes(token)) depth++;
    else if (">)}]".includes(token)) depth = Math.max(depth - 1, 0);
    else if (!depth && index && next < name.length && separators.includes(token)) starts.push(next);
  }
  return starts;
}

/**
 * A function's scopes, and its own name.
 * @param {Func} func
 */
function splitName(func) {
  const start = scopeStarts(func, func.name).pop();
  return [func.name.slice(0, start), func.name.slice(start)];
}

/**
 * Without the arguments of templates and of calls, unless no name would be left.
 * @param {string} name
 */
function withoutArguments(name) {
  let depth = 0;
  const bare = name.replace(/operator\s*(\(\)|[<>=-]+)|->|[<(]|[>)]|[^<>()o-]+|./g, (token) => {
    if (token === "<" || token === "(") return depth++ ? "" : `${token}…`;
    if (token === ">" || token === ")") return depth && --depth ? "" : token;
    return depth ? "" : token;
  });
  return depth || !/\w/.test(bare.split("::").pop() || "") ? name : bare;
}

/**
 * Ever shorter forms of a name: without its arguments, and then without its scopes. In a language,
 * brackets hold a name, as in "Shop.<init>", and so do the words before the scopes, as in "block in Shop#call".
 * @param {Func} func
 */
function shortForms(func) {
  const bare = func.language ? func.name : withoutArguments(func.name), starts = scopeStarts(func, bare);
  const words = func.language ? bare.slice(0, bare.lastIndexOf(" ", starts[1]) + 1) : "";
  return [bare, ...starts.slice(1).slice(-2).map((start) => words + bare.slice(start))];
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} room
 */
function fitText(pen, text, room) {
  // No glyph is narrower than two pixels, and a template's name can be thousands long.
  let kept = text.slice(0, room / 2), shown = kept === text ? text : `${kept}…`;
  for (let width; kept && (width = pen.measureText(shown).width) > room; shown = `${kept}…`) {
    kept = kept.slice(0, Math.min(kept.length - 1, kept.length * room / width));
  }
  return kept ? shown : "";
}

/**
 * The longest form of a name that fits, or else the start of the shortest.
 * @param {CanvasRenderingContext2D} pen
 * @param {Func} func
 * @param {number} room
 */
function fitName(pen, func, room) {
  const fits = (/** @type {string} */ text) => text.length < room / 2 && pen.measureText(text).width <= room;
  if (fits(func.name)) return func.name;
  const forms = shortForms(func);
  return forms.find(fits) || fitText(pen, forms[forms.length - 1], room);
}
