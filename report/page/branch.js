// The boxes of a flame graph. A branch works out its children when it is first wide enough to show
// them, so a drawing costs what is on the screen and not what the profile holds.
/* exported calleeTree, callerTree */
"use strict";

/** @typedef {{model: Model, costs: Costs, others: Costs | null}} Source `others` is what to compare with. */

class Branch {
  /**
   * @param {Branch | null} parent
   * @param {number} label
   * @param {(branch: Branch) => Branch[]} grow
   */
  constructor(parent, label, grow) {
    this.parent = parent;
    this.label = label;
    this.grow = grow;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** The weight to its left. */
    this.start = 0;
    this.total = 0;
    this.waiting = 0;
    /** Its total in the other recording of a comparison. */
    this.other = 0;
    /** @type {Branch[] | null} */
    this.grown = null;
  }

  /** @returns {Branch[]} */
  children() {
    if (!this.grown) {
      let start = this.start;
      this.grown = this.grow(this).filter((child) => child.total);
      for (const child of this.grown) {
        child.start = start;
        start += child.total;
      }
    }
    return this.grown;
  }

  /** The labels that lead here from the root. */
  path() {
    const labels = [];
    for (let at = /** @type {Branch} */ (this); at.parent; at = at.parent) labels.push(at.label);
    return labels.reverse();
  }

  /**
   * Goes as far along `path` as there are branches.
   * @param {number[]} path
   */
  follow(path) {
    let at = /** @type {Branch} */ (this);
    for (const label of path) {
      const next = at.children().find((child) => child.label === label);
      if (!next) break;
      at = next;
    }
    return at;
  }
}

/**
 * Callers above their callees, with siblings in the order of their names.
 * @param {Source} source
 * @param {Branch | null} parent
 * @returns {Branch}
 */
function calleeTree(source, parent = null, node = 0) {
  const { model, costs, others } = source;
  /** @type {Branch} */
  const branch = new Branch(parent, model.label[node], () => {
    const children = [];
    for (let child = node + 1; child < model.end[node]; child = model.end[child]) {
      if (costs.total[child]) children.push(calleeTree(source, branch, child));
    }
    return children;
  });
  branch.total = costs.total[node];
  branch.waiting = costs.totalWaiting[node];
  branch.other = others ? others.total[node] : 0;
  return branch;
}

/**
 * @param {Source} source
 * @param {Branch | null} parent
 * @param {number} label
 * @param {number[]} strands For each stack that comes this way: its leaf, and its next node outwards.
 * @returns {Branch}
 */
function callerBranch(source, parent, label, strands) {
  const { model, costs, others } = source;
  /** @type {Branch} */
  const branch = new Branch(parent, label, () => {
    /** @type {Map<number, number[]>} */
    const byLabel = new Map();
    for (let i = 0; i < strands.length; i += 2) {
      const node = strands[i + 1];
      if (!node) continue;
      const group = byLabel.get(model.label[node]) || [];
      if (!group.length) byLabel.set(model.label[node], group);
      group.push(strands[i], model.parent[node]);
    }
    return Array.from(byLabel, ([caller, group]) => callerBranch(source, branch, caller, group))
      .sort((a, b) => b.total - a.total);
  });
  for (let i = 0; i < strands.length; i += 2) {
    branch.total += costs.self[strands[i]];
    branch.waiting += costs.waiting[strands[i]];
    branch.other += others ? others.self[strands[i]] : 0;
  }
  return branch;
}

/**
 * Innermost functions above their callers, the costliest first.
 * @param {Source} source
 */
function callerTree(source) {
  const { model, costs, others } = source;
  const strands = [];
  for (let node = 1; node < model.size; node++) {
    if (costs.self[node] || (others && others.self[node])) strands.push(node, node);
  }
  return callerBranch(source, null, 0, strands);
}
