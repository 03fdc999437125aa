// The sums behind the view of one function: its callers, its callees and its lines.
/* exported weighNeighbours, weighLines */
"use strict";

/** A sum over nodes, visited depth first, in which a stack counts once however often it recurs. */
class StackSum {
  constructor() {
    this.total = 0;
    this.coveredUntil = 0;
  }

  /**
   * Returns whether the node was new.
   * @param {number} node
   * @param {number} end
   * @param {number} weight
   */
  add(node, end, weight) {
    if (node < this.coveredUntil) return false;
    this.total += weight;
    this.coveredUntil = end;
    return true;
  }
}

/**
 * @template {StackSum} T
 * @param {Map<number, T>} sums
 * @param {number} key
 * @param {new () => T} Sum
 */
function sumOf(sums, key, Sum) {
  let sum = sums.get(key);
  if (!sum) sums.set(key, sum = new Sum());
  return sum;
}

/**
 * By function, the weight of the stacks in which it calls `func`, and in which `func` calls it.
 * @param {Source} source
 * @param {Costs} costs
 * @param {number} func
 */
function weighNeighbours({ model, shape: { owner } }, { total }, func) {
  const { parent, end } = model.data.nodes;
  /** @type {{callers: Map<number, StackSum>, callees: Map<number, StackSum>}} */
  const sums = { callers: new Map(), callees: new Map() };
  for (let node = 1; node < end.length; node = total[node] ? node + 1 : end[node]) {
    if (owner[node] !== node || !total[node]) continue;
    const caller = model.functionAt(owner[parent[node]]), callee = model.functionAt(node);
    if (callee === func) sumOf(sums.callers, caller, StackSum).add(node, end[node], total[node]);
    if (caller === func) sumOf(sums.callees, callee, StackSum).add(node, end[node], total[node]);
  }
  return sums;
}

/** One source line of the function, or of one that was inlined into it. */
class LineSum extends StackSum {
  constructor() {
    super();
    this.self = 0;
    this.samples = 0;
    /** @type {Map<number, LineSum>} By site: the code that was inlined here. */
    this.inlined = new Map();
    /** @type {Map<number, StackSum>} By function: what is called from here. */
    this.calls = new Map();
  }
}

/**
 * By site, the lines of a function.
 * @param {Source} source
 * @param {number} func
 */
function weighLines({ model, shape, costs }, func) {
  const { sites, nodes: { site, parent, end } } = model.data, { owner, leaf } = shape, { total } = costs;
  const samples = model.sumUp(shape, costs.counts);
  /** @type {Map<number, LineSum>} */
  const lines = new Map();
  /** @type {(LineSum | null)[]} */
  const found = [null];
  /** By node, an index of `found`. */
  const lineAt = new Int32Array(end.length);

  for (let node = 1; node < end.length; node = total[node] ? node + 1 : end[node]) {
    if (owner[node] !== node || !total[node]) continue;
    const above = found[lineAt[owner[parent[node]]]], here = model.functionAt(node);
    const isInlined = sites.isInlined[site[node]];
    if (above && (!isInlined || here === func)) sumOf(above.calls, here, StackSum).add(node, end[node], total[node]);
    const siblings = here === func ? lines : above && isInlined && above.inlined;
    if (!siblings) continue;
    const line = sumOf(siblings, site[node], LineSum);
    if (line.add(node, end[node], total[node])) line.samples += samples[node];
    lineAt[node] = found.push(line) - 1;
  }
  for (let stack = 0; stack < leaf.length; stack++) {
    const line = found[lineAt[leaf[stack]]];
    if (line) line.self += costs.byStack[stack];
  }
  return lines;
}
