// The table of functions.
/* exported FunctionTable */
/* global placeOf, find, make, swatch, tone, formatAmount, formatShare */
"use strict";

const MAX_ROWS = 500;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(label: number) => number} value
 * @property {(value: number) => string} format
 */

class FunctionTable {
  /** @param {(name: string) => void} picked */
  constructor(picked) {
    this.picked = picked;
    this.sortColumn = 0;
  }

  /**
   * @param {Source} source
   * @param {Scale[]} scales
   * @param {boolean} isNewer In a comparison: whether `source.costs` are the new ones.
   * @returns {Column[]}
   */
  static columns({ model, costs, others }, scales, isNewer) {
    const amount = (/** @type {number} */ weight) => formatAmount(weight, scales);
    const share = (/** @type {number} */ weight) => formatShare(weight, costs.total[0]);
    const ours = model.weighLabels(costs), theirs = others && model.weighLabels(others);
    return /** @type {["self", "total"]} */ (["self", "total"]).flatMap((part) => {
      const title = part === "self" ? "Self" : "Total";
      const value = (/** @type {number} */ label) => ours[part][label];
      /** @type {Column[]} */
      const columns = [{ title, value, format: amount }, { title: `${title} %`, value, format: share }];
      if (theirs) {
        columns.unshift({
          title: `${title} change`,
          value: (label) => (isNewer ? 1 : -1) * (ours[part][label] - theirs[part][label]),
          format: (change) => (change > 0 ? "+" : "") + amount(change),
        });
      }
      return columns;
    });
  }

  /**
   * @param {Data} data
   * @param {Column[]} columns
   * @param {boolean[] | null} matches
   */
  show(data, columns, matches) {
    const { value } = columns[this.sortColumn];
    const labels = [...data.labels.keys()]
      .filter((label) => data.labels[label][1] !== "group" && (!matches || matches[label]) &&
        columns.some((column) => column.value(label)))
      .sort((a, b) => Math.abs(value(b)) - Math.abs(value(a)));
    const headings = columns.map((column, index) => this.heading(column.title, index, () => {
      this.sortColumn = index;
      this.show(data, columns, matches);
      find("th[aria-sort] button", HTMLElement).focus();
    }));
    find("thead tr", HTMLElement)
      .replaceChildren(...headings, make("th", "", "Function"), make("th", "module", "Module"));
    find("tbody", HTMLElement)
      .replaceChildren(...labels.slice(0, MAX_ROWS).map((label) => this.row(data, columns, label)));
    find("#table p", HTMLElement).textContent = labels.length > MAX_ROWS
      ? `These are the first ${MAX_ROWS} of ${labels.length} functions. Search finds the others.` : "";
  }

  /**
   * @param {string} title
   * @param {number} index
   * @param {() => void} sort
   */
  heading(title, index, sort) {
    const button = make("button", "", title), cell = make("th", "number", button);
    button.addEventListener("click", sort);
    if (index === this.sortColumn) cell.setAttribute("aria-sort", "descending");
    return cell;
  }

  /**
   * @param {Data} data
   * @param {Column[]} columns
   * @param {number} label
   */
  row(data, columns, label) {
    const [name, kind] = data.labels[label];
    const path = placeOf(data, label);
    const button = make("button", "", name);
    const place = make("td", "module", path.slice(path.lastIndexOf("/") + 1));
    button.title = name;
    place.title = path;
    button.addEventListener("click", () => this.picked(name));
    return make("tr", "", ...columns.map(({ value, format }) => make("td", "number", format(value(label)))),
      make("td", "", swatch(tone(kind)), button), place);
  }
}
