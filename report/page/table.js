// The table of functions.
/* exported FunctionTable, shareCell, changeCell, nameCell */
/* global find, make, button, swatch, nameParts, toneOf, placeOf, baseName */
/* global formatAmount, formatChange, formatCount, formatShare */
"use strict";

/** Rows are added this many at a time, as the table is scrolled. */
const ROW_BATCH = 100;

/**
 * @typedef {object} Column
 * @property {string} key In the URL.
 * @property {string} title
 * @property {string} className
 * @property {(func: number) => number | string} value
 * @property {(func: number) => HTMLElement} cell
 */

/**
 * A share, above a bar of its size.
 * @param {number} part
 * @param {number} all
 */
function shareCell(part, all, className = "") {
  const cell = make("td", `share ${className}${part ? "" : " zero"}`, formatShare(part, all));
  cell.style.setProperty("--share", `${all ? part / all : 0}`);
  return cell;
}

/**
 * @param {number} change
 * @param {Scale[]} scales
 */
function changeCell(change, scales) {
  return make("td", `amount ${["shrank", "zero", "grew"][Math.sign(change) + 1]}`, formatChange(change, scales));
}

/**
 * A name that leads to its function.
 * @param {Page} page
 * @param {number} number
 */
function nameCell(page, number) {
  const func = page.model.functions[number];
  const label = func.kind === "thread" ? make("span", "", func.name)
    : button("link", () => page.openFunction(number), nameParts(func));
  const tag = func.isInlined ? "inlined" : func.kind === "thread" && number && "thread";
  label.title = `${func.name}\n${placeOf(func)}`;
  return make("td", "name", make("div", "", swatch(toneOf(func)), label, tag ? make("small", "", tag) : "",
    func.hasTwin ? make("small", "twin", placeOf(func, baseName)) : ""));
}

class FunctionTable {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.frame = find("#table", HTMLElement);
    this.body = find("#table tbody", HTMLTableSectionElement);
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} The functions, in order. */
    this.listed = [];
    this.chosen = 0;
    this.frame.addEventListener("scroll", () => {
      const { scrollTop, clientHeight, scrollHeight } = this.frame;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.extend(this.body.rows.length + ROW_BATCH);
    });
  }

  /**
   * @param {"self" | "total"} part
   * @returns {Column[]}
   */
  costColumns(part) {
    const { page } = this, { scales } = page.measure, title = part === "self" ? "Self" : "Total";
    const [ours, theirs] = page.tallies().map((tally) => tally[part]);
    /** @type {(key: string, heading: string, weights: Float64Array) => Column} */
    const amounts = (key, heading, weights) => ({
      key, title: heading, className: "amount", value: (func) => weights[func],
      cell: (func) => make("td", weights[func] ? "amount" : "amount zero", formatAmount(weights[func], scales)),
    });
    if (!theirs) {
      return [amounts(part, title, ours), {
        key: `${part}-share`, title: `${title} %`, className: "share", value: (func) => ours[func],
        cell: (func) => shareCell(ours[func], page.source.costs.total[0]),
      }];
    }
    const [before, after] = page.isNewer() ? [theirs, ours] : [ours, theirs];
    return [amounts(`${part}-old`, `${title}, old`, before), amounts(`${part}-new`, `${title}, new`, after), {
      key: `${part}-change`, title: "Change", className: "amount", value: (func) => after[func] - before[func],
      cell: (func) => changeCell(after[func] - before[func], scales),
    }];
  }

  /** @returns {Column[]} */
  listColumns() {
    const { page } = this, { functions } = page.model;
    const place = (/** @type {number} */ func) => placeOf(functions[func], baseName);
    /** @type {Column[]} */
    const columns = [...this.costColumns("self"), ...this.costColumns("total"), {
      key: "name", title: "Function", className: "name", value: (func) => functions[func].name,
      cell: (func) => nameCell(page, func),
    }];
    return page.source.others ? columns : [...columns, {
      key: "place", title: "Where", className: "place", value: place,
      cell: (func) => Object.assign(make("td", "place", place(func)), { title: placeOf(functions[func]) }),
    }];
  }

  show() {
    const { page } = this, { sort } = page.state, { matches } = page.found, tallies = page.tallies();
    this.columns = this.listColumns();
    const asked = this.columns.find(({ key }) => key === sort.replace(/^-/, ""));
    // A comparison starts with the greatest changes, whichever their direction.
    const column = asked || this.columns[page.source.others ? 2 : 0], sign = !asked || sort.startsWith("-") ? -1 : 1;
    const { total } = tallies[0];
    this.listed = [...page.model.functions.keys()]
      .filter((func) => page.model.functions[func].kind !== "thread" && (!matches || matches[func]) &&
        tallies.some((tally) => tally.total[func]))
      .map((func) => ({ func, value: asked ? column.value(func) : Math.abs(Number(column.value(func))) }))
      .sort((a, b) => sign * (Number(a.value > b.value) - Number(a.value < b.value)) || total[b.func] - total[a.func])
      .map(({ func }) => func);

    const hadFocus = this.frame.contains(document.activeElement) && document.activeElement !== this.frame;
    find("#table thead tr", HTMLElement).replaceChildren(...this.columns.map((each) =>
      this.heading(each, each === column ? sign : 0, !asked && Boolean(page.source.others))));
    if (hadFocus) find("#table [aria-sort] button", HTMLElement).focus();
    find("#table p", HTMLElement).textContent =
      formatCount(this.listed.length, matches ? "matching function" : "function");
    this.body.replaceChildren();
    this.frame.scrollTop = 0;
    this.extend(ROW_BATCH);
  }

  /**
   * @param {Column} column
   * @param {number} sign 1 if the rows rise in this column, -1 if they fall, and else 0.
   * @param {boolean} isBySize
   */
  heading({ key, title, className }, sign, isBySize) {
    const rises = sign && !isBySize ? sign < 0 : className === "name" || className === "place";
    const cell = make("th", className, button("", () => this.page.go({ sort: rises ? key : `-${key}` }), title));
    if (sign) cell.setAttribute("aria-sort", isBySize ? "other" : sign > 0 ? "ascending" : "descending");
    return cell;
  }

  /** @param {number} count */
  extend(count) {
    this.body.append(...this.listed.slice(this.body.rows.length, count).map((func) => {
      const row = make("tr", func === this.chosen ? "chosen" : "", ...this.columns.map(({ cell }) => cell(func)));
      row.addEventListener("click", () => this.choose(this.listed.indexOf(func)));
      return row;
    }));
  }

  /** @param {number} index */
  choose(index) {
    if (!this.listed[index]) return;
    this.chosen = this.listed[index];
    this.extend(index + 1);
    for (const row of Array.from(this.body.querySelectorAll(".chosen"))) row.className = "";
    this.body.rows[index].className = "chosen";
    this.body.rows[index].scrollIntoView({ block: "nearest" });
    this.page.showChoice();
  }

  /** @returns {Stops} */
  stops() {
    const { listed, chosen } = this;
    return { count: listed.length, hasMore: false, current: listed.indexOf(chosen), visit: (i) => this.choose(i) };
  }

  choice() {
    return this.page.choiceOf(this.listed.includes(this.chosen) ? this.chosen : 0);
  }

  /** @param {string} key */
  press(key) {
    const index = this.listed.indexOf(this.chosen);
    if (key === "ArrowDown" || key === "ArrowUp") this.choose(index + (key === "ArrowUp" ? -1 : 1));
    else if (key === "Enter" && index >= 0) this.page.openFunction(this.chosen);
    else return false;
    return true;
  }
}
