// The profile as report/html.c writes it, and the sums over it. Nothing here touches the page.
/* exported Model, placeOf */
"use strict";

/**
 * @typedef {"user" | "kernel" | "inlined" | "jit" | "interpreted" | "missing" | "group"} Kind
 *
 * @typedef {[number, string]} Scale A multiple of a unit and its suffix, such as 1e6 and " ms".
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string[]} notes The share of whole stacks, why the others ended, and the losses.
 * @property {number} durationNs
 * @property {number} slots
 * @property {number} slotNs 0 if the samples have no times.
 * @property {[number, number]} [compared] The old and the new event of a comparison.
 * @property {Scale[]} timeScales
 * @property {{name: string, samples: number, scales: Scale[]}[]} events
 * @property {{thread: string, pid: number, tid: number, event: number, isWait: boolean}[]} contexts
 * @property {string[]} modules
 * @property {[string, Kind, number, string?, number?][]} labels A name, a kind, and a module or -1.
 *     A language's function also has its file, and the line on which it begins or 0.
 * @property {number[]} nodes The call tree, depth first. For each node: how many levels its parent
 *     is above the node before it, and its label.
 * @property {number[]} cells For each: a leaf node, a context, a slot, samples, and their weight.
 *
 * @typedef {object} Filter
 * @property {number} event
 * @property {string} thread "PID", "PID/TID", or "" for all.
 * @property {number} from The first slot.
 * @property {number} to The slot after the last.
 *
 * @typedef {object} Costs What passes a filter.
 * @property {Float64Array} self By node.
 * @property {Float64Array} total By node.
 * @property {Float64Array} waiting By node: the part of `self` that was off the CPU.
 * @property {Float64Array} totalWaiting
 * @property {Float64Array} bySlot Of all slots, whatever the filter's range.
 * @property {number} samples
 */

const CELL_SIZE = 5;

class Model {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.size = data.nodes.length / 2;
    this.label = new Int32Array(this.size);
    this.parent = new Int32Array(this.size);
    /** A node's descendants are the nodes between it and its end. */
    this.end = new Int32Array(this.size);
    for (let node = 1; node < this.size; node++) {
      let parent = node - 1;
      for (let levels = data.nodes[2 * node]; levels; levels--) parent = this.parent[parent];
      this.parent[node] = parent;
      this.label[node] = data.nodes[2 * node + 1];
    }
    for (let node = this.size - 1; node >= 0; node--) {
      this.end[node] = this.end[node] || node + 1;
      this.end[this.parent[node]] = this.end[this.parent[node]] || this.end[node];
    }
  }

  /**
   * @param {Filter} filter
   * @returns {Costs}
   */
  weigh({ event, thread, from, to }) {
    const { cells, contexts, slots } = this.data;
    const passes = contexts.map((context) => context.event === event &&
      ["", `${context.pid}`, `${context.pid}/${context.tid}`].includes(thread));
    const self = new Float64Array(this.size);
    const waiting = new Float64Array(this.size);
    const bySlot = new Float64Array(slots);
    let samples = 0;

    for (let i = 0; i < cells.length; i += CELL_SIZE) {
      const leaf = cells[i], context = cells[i + 1], slot = cells[i + 2], weight = cells[i + 4];
      if (!passes[context]) continue;
      bySlot[slot] += weight;
      if (slot < from || slot >= to) continue;
      samples += cells[i + 3];
      self[leaf] += weight;
      if (contexts[context].isWait) waiting[leaf] += weight;
    }
    return { self, total: this.sumUp(self), waiting, totalWaiting: this.sumUp(waiting), bySlot, samples };
  }

  /** @param {Float64Array} self */
  sumUp(self) {
    const total = self.slice();
    for (let node = this.size - 1; node; node--) total[this.parent[node]] += total[node];
    return total;
  }

  /**
   * The contexts' weights in one event.
   * @param {number} event
   */
  weighContexts(event) {
    const { cells, contexts } = this.data;
    const weights = new Float64Array(contexts.length);
    for (let i = 0; i < cells.length; i += CELL_SIZE) {
      if (contexts[cells[i + 1]].event === event) weights[cells[i + 1]] += cells[i + 4];
    }
    return weights;
  }

  /**
   * Each label's own cost, and that of the stacks that hold it: once each, however often it recurs.
   * @param {Costs} costs
   */
  weighLabels(costs) {
    const count = this.data.labels.length;
    const self = new Float64Array(count), total = new Float64Array(count);
    const coveredUntil = new Int32Array(count);
    for (let node = 1; node < this.size; node++) {
      const label = this.label[node];
      self[label] += costs.self[node];
      if (node < coveredUntil[label]) continue;
      total[label] += costs.total[node];
      coveredUntil[label] = this.end[node];
    }
    return { self, total };
  }

  /**
   * Which labels hold `query` as text or match it as an expression. Case counts if it has capitals.
   * @param {string} query
   */
  search(query) {
    const flags = query === query.toLowerCase() ? "i" : "";
    const patterns = [new RegExp(query.replace(/[^\w\s]/g, "\\$&"), flags)];
    try {
      patterns.push(new RegExp(query, flags));
    } catch (error) {
      // It is no expression, so it is only text.
    }
    return this.data.labels.map(([name], label) => label > 0 && patterns.some((p) => p.test(name)));
  }

  /**
   * The weight of the stacks that hold any of the labels.
   * @param {boolean[]} matches
   * @param {Costs} costs
   */
  weighMatches(matches, costs) {
    let weight = 0;
    for (let node = 1; node < this.size;) {
      if (matches[this.label[node]]) {
        weight += costs.total[node];
        node = this.end[node];
      } else {
        node++;
      }
    }
    return weight;
  }
}

/**
 * Where a function is: its file and line, or else its module.
 * @param {Data} data
 * @param {number} label
 */
function placeOf(data, label) {
  const [, , module, file, line] = data.labels[label];
  return line ? `${file}:${line}` : file || data.modules[module] || "";
}
