// Unpacks the profile that report/html.c has put into the page.
/* exported loadData */
"use strict";

/**
 * @typedef {[number, string]} Scale A multiple of a unit and its suffix, such as 1e6 and " ms".
 *
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {"clock" | "cycles" | "waits" | "calls" | "wall" | "other"} role
 * @property {number} samples
 * @property {Scale[]} scales
 *
 * @typedef {{isNewer: boolean, lines: Record<number, string>}} SourceText
 *
 * @typedef {object} Names
 * @property {string} title
 * @property {string[]} notes The share of whole stacks, why the others ended, and the losses.
 * @property {[number, number]} [compared] The old and the new event of a comparison.
 * @property {[number, number]} spanUs Empty if the samples have no times.
 * @property {Scale[]} timeScales
 * @property {ProfileEvent[]} events
 * @property {[string, number, number, number, number, number][]} contexts A thread's name, its pid and tid,
 *     an event, 1 if the thread was off the CPU, and the lock that it waited for, from 1, or 0.
 * @property {[string, number][]} locks A name and a pid.
 * @property {string[]} modules
 * @property {string[]} files
 * @property {Record<number, string>} languages By their numbers.
 * @property {[string, string | number, number, number, number][]} functions A name, a kind or a
 *     language's number, a module or -1, a file or -1, and the line on which it begins or 0.
 * @property {Record<number, SourceText | null>} [sources] By file; null if it was not at hand.
 *
 * @typedef {object} Sites Source lines of functions.
 * @property {Int32Array} func
 * @property {Int32Array} file Or -1.
 * @property {Float64Array} line Or 0.
 * @property {Uint8Array} isInlined
 *
 * @typedef {object} Nodes The tree of sites, depth first. Node 0 is the root.
 * @property {Int32Array} site
 * @property {Int32Array} parent
 * @property {Int32Array} end A node's descendants are the nodes between it and its end.
 *
 * @typedef {object} Stacks
 * @property {Int32Array} context
 * @property {Int32Array} leaf A node.
 * @property {Int32Array | null} machineryLeaf The same with the runtimes' own frames, if it has any.
 *
 * @typedef {object} Samples Without times, there is one for each stack.
 * @property {Float64Array} timeUs Of a wait or a call, its end.
 * @property {Int32Array} stack
 * @property {Float64Array} weight
 * @property {Float64Array | null} count How many samples it stands for, unless that is 1.
 *
 * @typedef {Names & {sites: Sites, nodes: Nodes, stacks: Stacks, samples: Samples}} Data
 */

class Varints {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.offset = 0;
  }

  /** It multiplies, since a shift would keep only 32 bits. */
  next() {
    let byte = this.bytes[this.offset++], value = byte & 0x7f;
    for (let unit = 0x80; byte & 0x80; unit *= 0x80) {
      byte = this.bytes[this.offset++];
      value += (byte & 0x7f) * unit;
    }
    return value;
  }

  /**
   * @template {Int32Array | Float64Array} T
   * @param {T} column
   */
  fill(column) {
    for (let i = 0; i < column.length; i++) column[i] = this.next();
    return column;
  }
}

/** @param {string} id Of an element that holds JSON, or gzip in base 64. */
async function unpack(id) {
  const element = /** @type {HTMLScriptElement} */ (document.getElementById(id));
  const { text } = element;
  element.remove();
  if (element.type === "application/json") return new Response(text);
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const inflater = new (/** @type {any} */ (window).DecompressionStream)("gzip");
  return new Response(/** @type {ReadableStream} */ (new Response(bytes).body).pipeThrough(inflater));
}

/**
 * @param {Varints} numbers
 * @returns {Sites}
 */
function readSites(numbers) {
  const count = numbers.next();
  const func = new Int32Array(count), file = new Int32Array(count);
  const line = new Float64Array(count), isInlined = new Uint8Array(count);
  for (let site = 0; site < count; site++) {
    func[site] = numbers.next();
    file[site] = numbers.next() - 1;
    const lineAndFlag = numbers.next();
    line[site] = Math.floor(lineAndFlag / 2);
    isInlined[site] = lineAndFlag % 2;
  }
  return { func, file, line, isInlined };
}

/**
 * Each node has how many levels its parent is above the node before it, and then which of the
 * sites that have followed its parent's it is, from 1; or 0 and a site that has not.
 * @param {Varints} numbers
 * @param {number} siteCount
 * @returns {Nodes}
 */
function readNodes(numbers, siteCount) {
  const count = numbers.next();
  const site = new Int32Array(count), parent = new Int32Array(count), end = new Int32Array(count).fill(count);
  const successors = Array.from({ length: siteCount }, () => /** @type {number[]} */ ([]));
  for (let node = 1; node < count; node++) {
    let above = node - 1;
    for (let levels = numbers.next(); levels; levels--) {
      end[above] = node;
      above = parent[above];
    }
    const known = successors[site[above]];
    parent[node] = above;
    site[node] = known[(numbers.next() || known.push(numbers.next())) - 1];
  }
  return { site, parent, end };
}

/**
 * @param {Varints} numbers
 * @returns {Stacks}
 */
function readStacks(numbers) {
  const count = numbers.next(), column = () => numbers.fill(new Int32Array(count));
  const context = column(), hasMachinery = numbers.next(), leaf = column();
  return { context, leaf, machineryLeaf: hasMachinery ? column() : null };
}

/**
 * @param {Varints} numbers
 * @param {number} stackCount
 * @returns {Samples}
 */
function readSamples(numbers, stackCount) {
  const timed = numbers.next(), size = timed || stackCount;
  const timeUs = new Float64Array(size), stack = new Int32Array(size);
  for (let i = 0, time = 0; i < timed; i++) {
    const zigzag = numbers.next();
    time += zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
    timeUs[i] = time;
  }
  for (let i = 0, newStacks = 0; i < size; i++) stack[i] = ((timed && numbers.next()) || ++newStacks) - 1;
  const count = timed ? null : numbers.fill(new Float64Array(size));
  return { timeUs, stack, count, weight: numbers.fill(new Float64Array(size)) };
}

/** @returns {Promise<Data>} */
async function loadData() {
  const [names, bytes] = await Promise.all([
    unpack("names").then((response) => response.json()),
    unpack("numbers").then((response) => response.arrayBuffer()),
  ]);
  const numbers = new Varints(new Uint8Array(bytes));
  const sites = readSites(numbers), nodes = readNodes(numbers, sites.func.length), stacks = readStacks(numbers);
  return { ...names, sites, nodes, stacks, samples: readSamples(numbers, stacks.leaf.length) };
}
