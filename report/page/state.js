// What is being looked at. It lives in the URL, and every control is drawn from it, so that they cannot disagree.
/* exported TABS, readState, writeState */
/* global US_PER_S */
"use strict";

const TABS = ["flame", "inverted", "table", "function"];
const TIME_PANELS = ["threads", "heat"];

/**
 * @typedef {object} State
 * @property {string} tab
 * @property {string} event The name of a measure, or "" for the first.
 * @property {string[]} threads Each is "PID" or "PID/TID". None stands for all.
 * @property {number} lock From 1; 0 stands for all samples.
 * @property {Span | null} range
 * @property {string} search
 * @property {boolean} regex
 * @property {number[]} zoom The functions that lead to the box that fills the flame graph.
 * @property {number[]} invertedZoom
 * @property {number} func The one in the function's view; 0 for the hottest.
 * @property {string[]} hide Kinds of frame.
 * @property {boolean} machinery
 * @property {string} sort A column of the table, after "-" if it falls; "" for the usual order.
 * @property {string} time One of TIME_PANELS, or "".
 */

/**
 * Anyone can write a URL, so what makes no sense in it is left at its default.
 * @param {string} hash
 * @param {Model} model
 * @param {string[]} kinds Those that can be hidden.
 * @returns {State}
 */
function readState(hash, model, kinds) {
  const fields = new URLSearchParams(hash.slice(1)), [start, end] = model.data.spanUs;
  const text = (/** @type {string} */ key) => fields.get(key) || "";
  const list = (/** @type {string} */ key) => [...new Set(text(key).split(","))];
  const oneOf = (/** @type {string} */ key, /** @type {string[]} */ choices) =>
    choices.includes(text(key)) ? text(key) : "";
  const path = (/** @type {string} */ key) =>
    text(key).split(".").map(Number).filter((func) => func && model.functions[func]);
  const time = (/** @type {string} */ key, /** @type {number} */ otherwise) =>
    text(key) ? Math.max(start, Math.min(end, Math.round(Number(text(key)) * US_PER_S))) : otherwise;
  const from = time("from", start), to = time("to", end);
  const threads = new Set(model.data.compared ? [] : model.threads.flatMap(({ key, pid }) => [key, `${pid}`]));
  const lock = Number(text("lock"));
  return {
    tab: oneOf("tab", TABS) || TABS[0],
    event: oneOf("event", model.measures.slice(1).map(({ name }) => name)),
    threads: list("threads").filter((key) => threads.has(key)),
    lock: model.locks[lock] && model.hasLocks(model.measureNamed(text("event"))) ? lock : 0,
    range: from < to && to - from < end - start ? [from, to] : null,
    search: text("search"),
    regex: text("regex") === "1",
    zoom: path("zoom"),
    invertedZoom: path("inverted-zoom"),
    func: path("function")[0] || 0,
    hide: list("hide").filter((kind) => kinds.includes(kind)),
    machinery: text("machinery") === "1",
    sort: text("sort"),
    time: oneOf("time", TIME_PANELS),
  };
}

/**
 * The hash of a state, with only what is not at its default.
 * @param {State} state
 */
function writeState(state) {
  const [from, to] = state.range ? state.range.map((timeUs) => `${timeUs / US_PER_S}`) : [];
  const fields = {
    tab: state.tab !== TABS[0] && state.tab,
    event: state.event,
    threads: state.threads.join(),
    lock: state.lock,
    from,
    to,
    search: state.search,
    regex: Number(state.regex),
    zoom: state.zoom.join("."),
    "inverted-zoom": state.invertedZoom.join("."),
    function: state.func,
    hide: state.hide.join(),
    machinery: Number(state.machinery),
    sort: state.sort,
    time: state.time,
  };
  const pairs = Object.entries(fields).filter(([, value]) => value).map(([key, value]) => [key, `${value}`]);
  return `#${new URLSearchParams(pairs)}`.replace(/%2F/g, "/").replace(/%2C/g, ",");
}
