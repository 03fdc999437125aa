// Finds functions by their names. An expression can take for ever, so it runs in a worker, which can be stopped.
/* exported Searcher */
"use strict";

const SEARCH_LIMIT_S = 4;

/** @typedef {{matches: Uint8Array | null, problem: string}} Found The matches are by function. */

/** All that the worker runs. It answers a query twice: as it starts, and with the result. */
function serveSearches() {
  /** @type {string[]} */
  let names = [];
  onmessage = ({ data }) => {
    if (data.names) names = data.names;
    postMessage(null);
    postMessage(Uint8Array.from(names, (name) => Number(name !== "" && data.pattern.test(name))));
  };
}

class Searcher {
  /** @param {Func[]} functions */
  constructor(functions) {
    /** Threads are no functions, and never match. */
    this.names = functions.map(({ name, kind }) => kind === "thread" ? "" : name);
    /** @type {Worker | null} */
    this.worker = null;
    this.script = "";
    this.isBusy = false;
    this.timer = 0;
  }

  /**
   * Case counts if the query has a capital. A later call cancels this one.
   * @param {string} query
   * @param {boolean} isRegex
   * @param {(found: Found) => void} done It is called at once, unless a worker has to be asked.
   */
  find(query, isRegex, done) {
    const letters = isRegex ? query.replace(/\\./g, "") : query;
    let pattern;
    if (this.isBusy) this.stop();
    try {
      pattern = new RegExp(isRegex ? query : query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"),
        letters === letters.toLowerCase() ? "i" : "");
    } catch (error) {
      return done({ matches: null, problem: `Not a regular expression: ${`${error}`.split(": ").pop()}` });
    }
    if (query && isRegex) return this.ask(pattern, done);
    const test = pattern.test.bind(pattern);
    done({ matches: query ? Uint8Array.from(this.names, (name) => Number(test(name))) : null, problem: "" });
  }

  /**
   * @param {RegExp} pattern
   * @param {(found: Found) => void} done
   */
  ask(pattern, done) {
    const names = this.worker ? null : this.names;
    const fail = (/** @type {string} */ problem) => {
      this.stop();
      done({ matches: null, problem });
    };
    this.script = this.script || URL.createObjectURL(new Blob([`(${serveSearches})()`], { type: "text/javascript" }));
    this.worker = this.worker || new Worker(this.script);
    this.isBusy = true;
    this.worker.onerror = (event) => {
      event.preventDefault();
      fail(`The expression could not be run${event.message ? `: ${event.message}` : ""}`);
    };
    this.worker.onmessage = ({ data: matches }) => {
      clearTimeout(this.timer);
      this.isBusy = !matches;
      if (matches) return done({ matches, problem: "" });
      this.timer = setTimeout(fail, SEARCH_LIMIT_S * 1000,
        `Stopped after ${SEARCH_LIMIT_S} s: the expression backtracks too much, as (a+)+ does`);
    };
    this.worker.postMessage({ names, pattern });
  }

  stop() {
    clearTimeout(this.timer);
    if (this.worker) {
      this.worker.onmessage = this.worker.onerror = null;
      this.worker.terminate();
    }
    this.worker = null;
    this.isBusy = false;
  }
}
