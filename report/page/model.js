// The profile's functions, threads and events, and the sums over its samples. Nothing here touches the page.
/* exported Model, NS_PER_US, US_PER_S, TIME_ROLES */
"use strict";

const NS_PER_US = 1e3;
const US_PER_S = 1e6;
/** Events whose weights are stretches of a thread's time. */
const TIME_ROLES = ["clock", "waits", "calls", "wall"];

/**
 * @typedef {[number, number]} Span In microseconds, with both ends.
 *
 * @typedef {object} Func
 * @property {string} name
 * @property {string} kind Such as "native", "kernel" or "python". The root and threads are "thread".
 * @property {number} language 0 for none.
 * @property {boolean} isInlined Wherever it appears.
 * @property {boolean} hasTwin Another function has the same name.
 * @property {string} module
 * @property {string} file
 * @property {number} line
 *
 * @typedef {{key: string, name: string, pid: number, tid: number}} Thread The key is "PID/TID".
 *
 * @typedef {{name: string, events: number[], scales: Scale[]}} Measure Events that are added up.
 *
 * @typedef {object} Shape The tree, with some kinds of frame hidden.
 * @property {Uint8Array} isShown By function.
 * @property {Int32Array} owner By node: itself if it is shown, or else the nearest caller that is.
 * @property {Int32Array} leaf By stack: a node that is shown.
 *
 * @typedef {object} Costs What passes a filter.
 * @property {Float64Array} byStack
 * @property {Float64Array} counts By stack, the samples.
 * @property {Float64Array} byThread Of all threads, whether they pass or not.
 * @property {Float64Array} byLock The same of all locks. The first is of all that is no wait for one.
 * @property {Float64Array} total By node.
 * @property {Float64Array | null} waiting By node, the part of the total that was off the CPU.
 * @property {number} samples
 *
 * @typedef {{model: Model, shape: Shape, costs: Costs, others: Costs | null}} Source
 *     What a view is drawn from. In a comparison, `others` are the costs in the other recording.
 *
 * @typedef {{self: Float64Array, total: Float64Array}} Tally By function.
 */

class Model {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    /** @type {Map<string, number>} */
    const uses = new Map();
    for (const [name, kind] of data.functions) if (kind !== "thread") uses.set(name, (uses.get(name) || 0) + 1);
    /** @type {Func[]} */
    this.functions = data.functions.map(([name, kind, module, file, line]) => ({
      name,
      kind: typeof kind === "number" ? data.languages[kind].toLowerCase() : kind,
      language: typeof kind === "number" ? kind : 0,
      isInlined: true,
      hasTwin: Number(uses.get(name)) > 1,
      module: data.modules[module] || "",
      file: data.files[file] || "",
      line,
    }));
    data.sites.func.forEach((func, site) => {
      if (!data.sites.isInlined[site]) this.functions[func].isInlined = false;
    });

    /** The label after which a wait's stack goes on with its waker's, or -1. */
    this.beforeWaker = this.functions.findIndex(({ name, kind }) => kind === "label" && name === "--");

    /** @type {Map<string, number>} */
    const numbers = new Map();
    /** @type {Thread[]} */
    this.threads = [];
    /** By context. A thread that was renamed has its last name. */
    this.threadOf = Int32Array.from(data.contexts, ([name, pid, tid]) => {
      const key = `${pid}/${tid}`;
      if (!numbers.has(key)) numbers.set(key, numbers.size);
      const number = Number(numbers.get(key));
      this.threads[number] = { key, name, pid, tid };
      return number;
    });
    /** By context. */
    this.isWait = Uint8Array.from(data.contexts, (context) => context[4]);
    /** By context: whether its samples are waits or timed calls, which began their weight before their time. */
    this.hasLength = Uint8Array.from(data.contexts, ([, , , event, isWait]) =>
      Number(isWait || data.events[event].role === "calls"));
    /** By context: its lock, or 0. */
    this.lockOf = Int32Array.from(data.contexts, (context) => context[5]);
    const namesPids = data.locks.some(([, pid]) => pid !== data.locks[0][1]);
    /** Their names. The first stands for none. */
    this.locks = ["", ...data.locks.map(([name, pid]) => namesPids ? `${name} (pid ${pid})` : name)];
    this.measures = this.listMeasures();
  }

  /** @returns {Measure[]} */
  listMeasures() {
    const { events, compared } = this.data;
    const measure = (/** @type {string} */ name, /** @type {number[]} */ ...parts) =>
      ({ name, events: parts, scales: events[parts[0]].scales });
    if (compared) return [measure("new", compared[1]), measure("old", compared[0])];
    const measures = events.flatMap(({ name, samples }, event) => samples ? [measure(name, event)] : []);
    const clock = this.eventOf("clock"), waits = this.eventOf("waits");
    if (clock >= 0 && waits >= 0) measures.push(measure("wall-time", clock, waits));
    // That an event has no samples is an answer too, such as that nothing leaks.
    measures.push(...events.flatMap(({ name, samples }, event) => samples ? [] : [measure(name, event)]));
    return measures.length ? measures : [{ name: "no event", events: [], scales: [[1, ""]] }];
  }

  /** @param {string} wanted */
  measureNamed(wanted) {
    return this.measures.find(({ name }) => name === wanted) || this.measures[0];
  }

  /** @param {Measure} measure */
  hasLocks({ events }) {
    return this.data.contexts.some(([, , , event, , lock]) => lock && events.includes(event));
  }

  /** @param {ProfileEvent["role"]} role */
  eventOf(role) {
    return this.data.events.findIndex((event) => event.role === role && event.samples);
  }

  /** @param {number} node */
  functionAt(node) {
    return this.data.sites.func[this.data.nodes.site[node]];
  }

  /**
   * By thread, whether it is among those chosen.
   * @param {string[]} keys Each is "PID" or "PID/TID". None stands for all.
   */
  chooseThreads(keys) {
    const chosen = new Set(keys);
    return Uint8Array.from(this.threads, ({ key, pid }) =>
      Number(!chosen.size || chosen.has(key) || chosen.has(`${pid}`)));
  }

  /**
   * A hidden frame's own cost goes to its caller, so every sample stays.
   * @param {string[]} hidden Kinds, "inlined" and "wakers".
   * @param {boolean} showsMachinery
   * @returns {Shape}
   */
  shape(hidden, showsMachinery) {
    const { sites, nodes: { site, parent, end }, stacks } = this.data;
    const isShown = new Uint8Array(this.functions.length), showsInlined = !hidden.includes("inlined");
    const showsSite = sites.isInlined.map((isInlined, index) => {
      const func = sites.func[index];
      const shows = Number((showsInlined || !isInlined) && !hidden.includes(this.functions[func].kind));
      isShown[func] |= shows;
      return shows;
    });
    const owner = new Int32Array(site.length), cut = hidden.includes("wakers") ? this.beforeWaker : -1;
    for (let node = 1, cutUntil = 0; node < site.length; node++) {
      if (node >= cutUntil && sites.func[site[node]] === cut) cutUntil = end[node];
      owner[node] = node >= cutUntil && showsSite[site[node]] ? node : owner[parent[node]];
    }
    const leaf = ((showsMachinery && stacks.machineryLeaf) || stacks.leaf).slice();
    for (let stack = 0; stack < leaf.length; stack++) leaf[stack] = owner[leaf[stack]];
    return { isShown, owner, leaf };
  }

  /**
   * A wait or a call counts for the part of it that is within the range.
   * @param {Shape} shape
   * @param {number[]} events
   * @param {Uint8Array} threads
   * @param {number} lock Or 0, for all samples.
   * @param {Span | null} range
   * @returns {Costs}
   */
  weigh(shape, events, threads, lock, range) {
    const { contexts, stacks: { context }, samples: { timeUs, stack, weight, count } } = this.data;
    const { isWait, hasLength, threadOf, lockOf } = this, [from, to] = range || [-Infinity, Infinity];
    const isOfEvent = Uint8Array.from(contexts, ([, , , event]) => Number(events.includes(event)));
    const byStack = new Float64Array(context.length), counts = new Float64Array(context.length);
    const byThread = new Float64Array(this.threads.length), byLock = new Float64Array(this.locks.length);
    let samples = 0, hasWaits = false;

    for (let i = 0; i < stack.length; i++) {
      if (timeUs[i] < from) continue;
      const where = context[stack[i]];
      let part = weight[i];
      if (!isOfEvent[where]) continue;
      if (hasLength[where]) {
        part = Math.min(part, (timeUs[i] - from) * NS_PER_US) - Math.max(0, timeUs[i] - to) * NS_PER_US;
        if (part <= 0) continue;
      } else if (timeUs[i] > to) {
        continue;
      }
      if (threads[threadOf[where]]) byLock[lockOf[where]] += part;
      if (lock && lockOf[where] !== lock) continue;
      byThread[threadOf[where]] += part;
      if (!threads[threadOf[where]]) continue;
      byStack[stack[i]] += part;
      counts[stack[i]] += count ? count[i] : 1;
      samples += count ? count[i] : 1;
      if (isWait[where]) hasWaits = true;
    }
    const waits = hasWaits && byStack.map((part, index) => part * isWait[context[index]]);
    const total = this.sumUp(shape, byStack);
    return { byStack, counts, byThread, byLock, samples, total, waiting: waits ? this.sumUp(shape, waits) : null };
  }

  /**
   * By node, the sum over the stacks that pass through it.
   * @param {Shape} shape
   * @param {Float64Array} byStack
   */
  sumUp({ leaf }, byStack) {
    const { parent } = this.data.nodes, total = new Float64Array(parent.length);
    for (let stack = 0; stack < leaf.length; stack++) total[leaf[stack]] += byStack[stack];
    for (let node = parent.length - 1; node; node--) total[parent[node]] += total[node];
    return total;
  }

  /**
   * Each function's own cost, and that of the stacks that hold it: once each, however often it recurs.
   * @param {Shape} shape
   * @param {Costs} costs
   * @returns {Tally}
   */
  tally({ owner, leaf }, costs) {
    const { sites: { func }, nodes: { site, end } } = this.data, count = this.functions.length;
    const self = new Float64Array(count), total = new Float64Array(count), coveredUntil = new Int32Array(count);
    for (let stack = 0; stack < leaf.length; stack++) self[func[site[leaf[stack]]]] += costs.byStack[stack];
    for (let node = 0; node < site.length; node = costs.total[node] ? node + 1 : end[node]) {
      const here = func[site[node]];
      if (owner[node] !== node || node < coveredUntil[here]) continue;
      total[here] += costs.total[node];
      coveredUntil[here] = end[node];
    }
    return { self, total };
  }

  /**
   * By node, whether it or one of its callers is a match that is shown.
   * @param {Shape} shape
   * @param {Uint8Array} matches By function.
   */
  markMatched({ owner }, matches) {
    const { sites: { func }, nodes: { site, parent } } = this.data, isMatched = new Uint8Array(site.length);
    for (let node = 1; node < site.length; node++) {
      isMatched[node] = isMatched[parent[node]] | matches[func[site[owner[node]]]];
    }
    return isMatched;
  }

  /**
   * The weight of the stacks that hold any of the matches.
   * @param {Source} source
   * @param {Uint8Array} matches
   */
  weighMatches({ shape, costs }, matches) {
    const isMatched = this.markMatched(shape, matches);
    let weight = 0;
    for (let stack = 0; stack < shape.leaf.length; stack++) {
      if (isMatched[shape.leaf[stack]]) weight += costs.byStack[stack];
    }
    return weight;
  }
}
