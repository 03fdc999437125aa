// The view of one function: its costs, its callers and callees, and its lines.
/* exported FunctionView */
/* global find, make, button, swatch, nameParts, toneOf, shareCell, changeCell, nameCell, weighNeighbours, weighLines */
/* global baseName, placeOf, formatAmount, formatChange, formatCount, formatShare */
"use strict";

const NEIGHBOURS_LISTED = 12;
const CALLS_LISTED = 3;
/** Inlined code is unfolded from the start if it has this share of the function's total. */
const UNFOLDED_SHARE = 0.05;
/** How many lines of source text are shown on each side of one that has samples. */
const CONTEXT_LINES = 4;

/**
 * @param {string[]} titles Each is a class, a space, and a title.
 * @param {HTMLElement[]} rows
 */
function makeTable(titles, rows) {
  const headings = titles.map((title) => make("th", title.split(" ")[0], title.slice(title.indexOf(" ") + 1)));
  return make("table", "", make("thead", "", make("tr", "", ...headings)), make("tbody", "", ...rows));
}

class FunctionView {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.frame = find("#function", HTMLElement);
    this.func = 0;
    /** @type {Set<string>} The lists and lines that the user has folded or unfolded. */
    this.toggled = new Set();
  }

  show() {
    const { page } = this, { functions } = page.model, [{ self }] = page.tallies();
    const hottest = () => self.reduce((best, weight, func) =>
      functions[func].kind !== "thread" && weight > (best && self[best]) ? func : best, 0);
    const func = page.state.func || hottest();
    if (func !== this.func) {
      this.toggled.clear();
      this.frame.scrollTop = 0;
    }
    this.func = func;
    if (!func) return this.frame.replaceChildren(make("p", "", "No function has samples in this selection."));
    const all = [page.source.costs, page.source.others].flatMap((costs) =>
      costs ? [weighNeighbours(page.source, costs, func)] : []);
    const neighbours = make("div", "neighbours", this.neighbours("callers", all), this.neighbours("callees", all));
    this.frame.replaceChildren(this.head(), make("div", "cards", neighbours, page.source.others ? "" : this.lines()));
  }

  head() {
    const { page } = this, func = page.model.functions[this.func], { scales } = page.measure;
    const [ours, theirs] = page.tallies();
    const figure = (/** @type {"self" | "total"} */ part, /** @type {string} */ title) => {
      const weight = ours[part][this.func];
      let large = formatShare(weight, page.source.costs.total[0]), small = formatAmount(weight, scales);
      if (theirs) {
        const other = theirs[part][this.func], [before, after] = page.isNewer() ? [other, weight] : [weight, other];
        large = formatChange(after - before, scales);
        small = `${formatAmount(before, scales)} → ${formatAmount(after, scales)}`;
      }
      return make("div", `figure ${part}`, make("small", "", title), make("b", "", large), make("span", "", small));
    };
    const kind = `${func.isInlined ? "inlined " : ""}${page.model.data.languages[func.language] || func.kind}`;
    return make("div", "head",
      make("div", "identity", make("h2", "", func.name),
        make("p", "", make("span", "kind", swatch(toneOf(func)), kind), make("span", "place", placeOf(func)))),
      figure("self", "Self"), figure("total", "Total"));
  }

  /** @param {string} key */
  toggle(key) {
    if (!this.toggled.delete(key)) this.toggled.add(key);
    this.show();
    const control = this.frame.querySelector(`[data-key="${key}"]`);
    (control instanceof HTMLElement ? control : this.frame).focus({ preventScroll: true });
  }

  /**
   * @param {"callers" | "callees"} side
   * @param {ReturnType<typeof weighNeighbours>[]} all Of the recording, and then of the other in a comparison.
   */
  neighbours(side, all) {
    const { page } = this, { scales } = page.measure, total = page.tallies()[0].total[this.func];
    const entries = [...new Set(all.flatMap((sums) => [...sums[side].keys()]))]
      .map((func) => ({ func, weights: all.map((sums) => (sums[side].get(func) || { total: 0 }).total) }))
      .sort((a, b) => Math.max(...b.weights) - Math.max(...a.weights));
    const shown = this.toggled.has(side) ? entries : entries.slice(0, NEIGHBOURS_LISTED);
    const amount = (/** @type {number} */ weight) => make("td", "amount", formatAmount(weight, scales));
    const rows = shown.map(({ func, weights }) => {
      const [before, after] = page.isNewer() ? [weights[1], weights[0]] : weights;
      const figures = all.length > 1 ? [amount(before), amount(after), changeCell(after - before, scales)]
        : [shareCell(weights[0], total), amount(weights[0])];
      return make("tr", "", ...figures, nameCell(page, func));
    });
    const titles = all.length > 1 ? ["amount Old", "amount New", "amount Change"] : ["share Share", "amount Total"];
    const card = make("section", side, make("h3", "", side === "callers" ? "Called by" : "Calls"),
      rows.length ? makeTable([...titles, "name Function"], rows) : make("p", "", "Nothing, in these samples."));
    if (shown.length < entries.length) {
      card.append(button("more", () => this.toggle(side), `Show ${entries.length - shown.length} more`));
    }
    return card;
  }

  lines() {
    const { model, source } = this.page, { sites, sources } = model.data, lines = weighLines(source, this.func);
    const card = make("section", "lines", make("h3", "", "Lines"));
    const note = (/** @type {(Node | string)[]} */ ...contents) => card.append(make("p", "", ...contents));
    if (!lines.size) {
      note("It has no samples in this selection.");
    } else if ([...lines].every(([site, line]) => !sites.line[site] && !line.inlined.size)) {
      note("The recording has no source lines for it. For native code, those come from debug information.");
    } else {
      const titles = ["share Total", "share Self", "count Samples", "number Line", "code Code"];
      card.append(make("div", "", makeTable(titles, this.listing(lines, 0, ""))));
      if (!sources) note("To see the source text here, make the page with ", make("code", "", "--source"), ".");
    }
    return card;
  }

  /**
   * The rows of one function's lines, or of all that is inlined at one line.
   * @param {Map<number, LineSum>} lines
   * @param {number} depth Of inlining.
   * @param {string} path The sites of the lines above.
   * @returns {HTMLElement[]}
   */
  listing(lines, depth, path) {
    const { sites } = this.page.model.data;
    /** @type {Map<string, [number, LineSum][]>} By function and file, the heaviest first. */
    const parts = new Map();
    for (const entry of [...lines].sort(([, a], [, b]) => b.total - a.total)) {
      const key = `${sites.func[entry[0]]} ${sites.file[entry[0]]}`, part = parts.get(key) || [];
      parts.set(key, part);
      part.push(entry);
    }
    return [...parts.values()].flatMap((part) =>
      this.part(part.sort(([a], [b]) => sites.line[a] - sites.line[b]), depth, path));
  }

  /**
   * @param {[number, LineSum][]} lines Of one function in one file, in order.
   * @param {number} depth
   * @param {string} path
   */
  part(lines, depth, path) {
    const { functions, data: { sites, files, sources } } = this.page.model;
    const file = sites.file[lines[0][0]], func = functions[sites.func[lines[0][0]]];
    const source = sources && sources[file], text = source ? source.lines : {};
    const context = depth ? 0 : CONTEXT_LINES, rows = [this.partHeading(lines[0][0], depth)];
    const start = func.file === files[file] && func.line <= sites.line[lines[0][0]] ? func.line : 0;
    let last = 0;
    const addText = (/** @type {number} */ first, /** @type {number} */ end) => {
      for (let number = Math.max(first, last + 1); number < end; number++) {
        if (!(number in text)) continue;
        if (last && number > last + 1) rows.push(lineRow("gap", depth, [], "⋮", []));
        rows.push(lineRow("context", depth, [], `${number}`, [make("code", "", text[number])]));
        last = number;
      }
    };
    if (!depth && start < sites.line[lines[0][0]]) addText(start, start + 1);
    lines.forEach(([site, line], index) => {
      const number = sites.line[site], next = lines[index + 1] ? sites.line[lines[index + 1][0]] : Infinity;
      addText(Math.max(number - context, start), number);
      rows.push(...this.line(site, line, text[number], depth, `${path}/${site}`));
      last = number;
      if (number) addText(number + 1, Math.min(number + context + 1, next));
    });
    return rows;
  }

  /**
   * @param {number} site
   * @param {number} depth
   */
  partHeading(site, depth) {
    const { page } = this, { sites, files, sources } = page.model.data, func = sites.func[site];
    const path = files[sites.file[site]] || "no file", source = sources && sources[sites.file[site]];
    const place = Object.assign(make("span", "", depth ? baseName(path) : path), { title: path });
    const warning = source === null ? "was not at hand: see --source-dir"
      : source && source.isNewer && "is newer than the recording, so its lines may have moved";
    const name = button("link", () => page.openFunction(func), nameParts(page.model.functions[func]));
    return lineRow("file", depth, [], "",
      [...depth ? [make("small", "", "inlined"), name] : [], place, warning ? make("em", "", warning) : ""]);
  }

  /**
   * @param {number} site
   * @param {LineSum} line
   * @param {string | undefined} text
   * @param {number} depth
   * @param {string} key
   */
  line(site, line, text, depth, key) {
    const { page } = this, total = page.tallies()[0].total[this.func];
    const isUnfolded = line.total >= UNFOLDED_SHARE * total !== this.toggled.has(key);
    const figures = [shareCell(line.total, total), shareCell(line.self, total, "self"),
      make("td", "count", line.samples.toLocaleString("en"))];
    const calls = [...line.calls].sort(([, a], [, b]) => b.total - a.total);
    /** @type {(Node | string)[]} */
    const code = text === undefined ? [] : [make("code", "", depth ? text.trim() : text)];
    if (line.inlined.size) {
      const fold = button("fold", () => this.toggle(key), "inlined");
      fold.dataset.key = key;
      fold.setAttribute("aria-expanded", `${isUnfolded}`);
      code.push(fold);
    }
    for (const [func] of calls.slice(0, CALLS_LISTED)) {
      const callee = page.model.functions[func];
      const link = button("link call", () => page.openFunction(func), nameParts(callee));
      code.push(Object.assign(link, { title: callee.name }));
    }
    if (calls.length > CALLS_LISTED) code.push(make("span", "", formatCount(calls.length - CALLS_LISTED, "other")));
    const row = lineRow("line", depth, figures, `${page.model.data.sites.line[site] || "?"}`, code);
    row.style.setProperty("--heat", `${line.total / total}`);
    return isUnfolded ? [row, ...this.listing(line.inlined, depth + 1, key)] : [row];
  }

  /**
   * @param {Uint8Array} matches
   * @returns {Stops}
   */
  stops(matches) {
    const [{ total }] = this.page.tallies();
    const found = [...total.keys()].filter((func) => matches[func] && total[func]).sort((a, b) => total[b] - total[a]);
    const visit = (/** @type {number} */ index) => this.page.go({ func: found[index] }, "reveal");
    return { count: found.length, hasMore: false, current: found.indexOf(this.func), visit };
  }

  choice() {
    return this.page.choiceOf(this.func);
  }

  /** @param {string} key */
  press(key) {
    if (key === "Escape") this.page.go({ tab: this.page.lastTab });
    return key === "Escape";
  }
}

/**
 * @param {string} className
 * @param {number} depth
 * @param {HTMLElement[]} figures Or none.
 * @param {string} number
 * @param {(Node | string)[]} code
 */
function lineRow(className, depth, figures, number, code) {
  const cells = figures.length ? figures : ["", "self", "count"].map((name) => make("td", name));
  const row = make("tr", depth ? `${className} nested` : className, ...cells, make("td", "number", number),
    make("td", "code", make("div", "", ...code)));
  row.style.setProperty("--depth", `${depth}`);
  return row;
}
