// The boxes of a flame graph. A branch works out its children when it is first wide enough to show
// them, so a drawing costs what is on the screen and not what the profile holds.
/* exported CalleeTree, CallerTree, findMatches */
"use strict";

/** @typedef {CalleeTree | CallerTree} Tree */

class Branch {
  /**
   * @param {Tree} tree
   * @param {Branch | null} parent
   * @param {number} func
   * @param {number[]} members What it is made of; only its tree knows what they mean.
   */
  constructor(tree, parent, func, members) {
    this.tree = tree;
    this.parent = parent;
    this.func = func;
    this.members = members;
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
    tree.weigh(this);
  }

  /** @returns {Branch[]} */
  children() {
    if (!this.grown) {
      let start = this.start;
      this.grown = Array.from(this.tree.split(this), ([func, members]) => new Branch(this.tree, this, func, members))
        .filter((child) => child.total).sort((a, b) => this.tree.compare(a, b));
      for (const child of this.grown) {
        child.start = start;
        start += child.total;
      }
    }
    return this.grown;
  }

  /** The functions that lead here from the root. */
  path() {
    const path = [];
    for (let at = /** @type {Branch} */ (this); at.parent; at = at.parent) path.push(at.func);
    return path.reverse();
  }

  /**
   * Goes as far along `path` as there are branches, past the functions that are hidden.
   * @param {number[]} path
   */
  follow(path) {
    let at = /** @type {Branch} */ (this);
    for (const func of path.filter((step) => this.tree.source.shape.isShown[step])) {
      const next = at.children().find((child) => child.func === func);
      if (!next) break;
      at = next;
    }
    return at;
  }
}

/**
 * @param {Map<number, number[]>} groups
 * @param {number} func
 */
function groupOf(groups, func) {
  let group = groups.get(func);
  if (!group) groups.set(func, group = []);
  return group;
}

/** Callers above their callees, with siblings in the order of their names. Members are nodes. */
class CalleeTree {
  /** @param {Source} source */
  constructor(source) {
    this.source = source;
    this.isInverted = false;
    /** @type {Branch} */
    this.root = new Branch(this, null, 0, [0]);
  }

  /** @param {Branch} branch */
  weigh(branch) {
    const { costs, others } = this.source;
    for (const node of branch.members) {
      branch.total += costs.total[node];
      if (costs.waiting) branch.waiting += costs.waiting[node];
      if (others) branch.other += others.total[node];
    }
  }

  /** @param {Branch} branch */
  split({ members }) {
    const { model, shape: { owner }, costs, others } = this.source, { end } = model.data.nodes;
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (const member of members) {
      for (let node = member + 1; node < end[member]; node = owner[node] === node ? end[node] : node + 1) {
        if (owner[node] === node && (costs.total[node] || (others && others.total[node]))) {
          groupOf(groups, model.functionAt(node)).push(node);
        }
      }
    }
    return groups;
  }

  /**
   * @param {Branch} a
   * @param {Branch} b
   */
  compare(a, b) {
    const left = this.source.model.functions[a.func].name, right = this.source.model.functions[b.func].name;
    return Number(left > right) - Number(left < right) || a.func - b.func;
  }

  /**
   * Gives a function that tells how much of a branch leads to a match.
   * @param {Uint8Array} matches
   */
  guideTo(matches) {
    const { model, shape, costs } = this.source, isMatched = model.markMatched(shape, matches);
    const matched = model.sumUp(shape, costs.byStack.map((weight, stack) => weight * isMatched[shape.leaf[stack]]));
    return (/** @type {Branch} */ { members }) => members.reduce((sum, node) => sum + matched[node], 0);
  }
}

/**
 * Innermost functions above their callers, the costliest first. Members are pairs: a stack that
 * comes this way, and its next node outwards.
 */
class CallerTree {
  /** @param {Source} source */
  constructor(source) {
    const { shape: { leaf }, costs, others } = source, members = [];
    for (let stack = 0; stack < leaf.length; stack++) {
      if (costs.byStack[stack] || (others && others.byStack[stack])) members.push(stack, leaf[stack]);
    }
    this.source = source;
    this.isInverted = true;
    /** @type {Branch} */
    this.root = new Branch(this, null, 0, members);
  }

  /** @param {Branch} branch */
  weigh(branch) {
    const { model, costs, others } = this.source, { members } = branch, { context } = model.data.stacks;
    for (let i = 0; i < members.length; i += 2) {
      const stack = members[i];
      branch.total += costs.byStack[stack];
      if (costs.waiting && model.isWait[context[stack]]) branch.waiting += costs.byStack[stack];
      if (others) branch.other += others.byStack[stack];
    }
  }

  /** @param {Branch} branch */
  split({ members }) {
    const { model, shape: { owner } } = this.source, { parent } = model.data.nodes;
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (let i = 0; i < members.length; i += 2) {
      const node = members[i + 1];
      if (node) groupOf(groups, model.functionAt(node)).push(members[i], owner[parent[node]]);
    }
    return groups;
  }

  /**
   * @param {Branch} a
   * @param {Branch} b
   */
  compare(a, b) {
    return b.total - a.total || a.func - b.func;
  }

  /** @param {Uint8Array} matches */
  guideTo(matches) {
    const { model, shape, costs } = this.source, isMatched = model.markMatched(shape, matches);
    return (/** @type {Branch} */ { members }) => {
      let weight = 0;
      for (let i = 0; i < members.length; i += 2) weight += costs.byStack[members[i]] * isMatched[members[i + 1]];
      return weight;
    };
  }
}

/**
 * The widest boxes that match and are under no other match, in order. It always opens the branch
 * that has the most to offer, so it grows little of a large tree.
 * @param {Tree} tree
 * @param {Uint8Array} matches
 * @param {number} limit
 */
function findMatches(tree, matches, limit) {
  const guide = tree.guideTo(matches), found = [];
  /** In ascending order of weight. */
  const queue = [{ branch: tree.root, weight: 0 }];
  for (let next; found.length < limit && (next = queue.pop());) {
    if (matches[next.branch.func]) {
      found.push(next.branch);
      continue;
    }
    for (const branch of next.branch.children()) {
      const weight = matches[branch.func] ? branch.total : guide(branch);
      let low = 0;
      for (let high = queue.length; weight && low < high;) {
        const middle = (low + high) >> 1;
        if (queue[middle].weight < weight) low = middle + 1;
        else high = middle;
      }
      if (weight) queue.splice(low, 0, { branch, weight });
    }
  }
  return found;
}
