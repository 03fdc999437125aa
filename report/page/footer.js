// The foot of the page: what is chosen, and the legend, whose entries are switches for their kinds of frame.
/* exported Footer, describe, listKinds */
/* global find, make, button, swatch, nameParts, copy, tone, languageTone, changeTone, placeOf */
/* global formatAmount, formatChange, formatShare */
"use strict";

const KIND_TITLES = { native: "Native", inlined: "Inlined", jit: "JIT", interpreted: "Interpreted", kernel: "Kernel" };
/** A name in the tooltip is cut here. The function's view has all of it. */
const LONGEST_TIP = 600;

/**
 * @typedef {object} Choice A box of a graph, or a function.
 * @property {number} func
 * @property {number} total
 * @property {number} waiting
 * @property {number} other
 * @property {number[] | null} stack The functions of a box's stack, the innermost first.
 *
 * @typedef {{kind: string, title: string, colour: () => string}} Kind
 */

/**
 * The kinds of frame that the profile has and that can be hidden.
 * @param {Model} model
 * @returns {Kind[]}
 */
function listKinds({ data, functions, beforeWaker }) {
  const present = new Set(functions.map(({ kind }) => kind));
  if (data.sites.isInlined.includes(1)) present.add("inlined");
  if (beforeWaker >= 0) present.add("wakers");
  return [
    ...Object.entries(data.languages).map(([number, title]) =>
      ({ kind: title.toLowerCase(), title, colour: () => languageTone(Number(number)) })),
    ...Object.entries(KIND_TITLES).map(([kind, title]) => ({ kind, title, colour: () => tone(kind) })),
    { kind: "wakers", title: "Wakers", colour: () => tone("label") },
  ].filter(({ kind }) => present.has(kind));
}

/**
 * A name, its figures and its place.
 * @param {Page} page
 * @param {Choice} choice
 */
function describe(page, { func: number, total, waiting, other }) {
  const { costs, others } = page.source, { scales } = page.measure, func = page.model.functions[number];
  const cost = (/** @type {number} */ weight, /** @type {Costs} */ all) =>
    `${formatAmount(weight, scales)}, ${formatShare(weight, all.total[0])}`;
  let figures = cost(total, costs), change = "";
  if (others) {
    const [before, after] = page.isNewer() ? [cost(other, others), figures] : [figures, cost(other, others)];
    figures = `${before} → ${after} `;
    change = `(${formatChange(page.isNewer() ? total - other : other - total, scales)})`;
  } else if (waiting && waiting < total) {
    figures += ` (${formatShare(waiting, total)} of it off CPU)`;
  }
  const name = func.name.length > LONGEST_TIP ? `${func.name.slice(0, LONGEST_TIP)}…` : nameParts(func);
  return [make("b", "", name), make("span", "figures", figures, make("span", "change", change)),
    make("span", "place", `${func.isInlined ? "inlined · " : ""}${placeOf(func)}`.replace(/ · $/, ""))];
}

class Footer {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    find("#open", HTMLElement).onclick = () => page.openFunction(page.view().choice().func);
    find("#locate", HTMLElement).onclick = () => page.locate(page.view().choice().func);
    find("#copy-name", HTMLElement).onclick = () => this.copyName();
    find("#copy-stack", HTMLElement).onclick = () => this.copyStack();
  }

  copyName() {
    copy(this.page.model.functions[this.page.view().choice().func].name, "name");
  }

  copyStack() {
    const { stack } = this.page.view().choice();
    if (stack) copy(stack.map((func) => `${this.page.model.functions[func].name}\n`).join(""), "stack");
  }

  showChoice() {
    const { page } = this, choice = page.view().choice();
    const isFunction = page.model.functions[choice.func].kind !== "thread";
    find("#details", HTMLElement).replaceChildren(...describe(page, choice));
    find("#open", HTMLElement).hidden = !isFunction || page.state.tab === "function";
    find("#locate", HTMLElement).hidden = !isFunction || Boolean(choice.stack);
    find("#copy-name", HTMLElement).hidden = !choice.func;
    find("#copy-stack", HTMLElement).hidden = !choice.func || !choice.stack;
  }

  /**
   * @param {string} key
   * @param {boolean} isOn
   * @param {Partial<State>} changes
   * @param {...(Node | string)} contents
   */
  toggle(key, isOn, changes, ...contents) {
    const control = button("", () => this.page.go(changes), ...contents);
    control.dataset.kind = key;
    control.title = `${isOn ? "Hide" : "Show"} ${key === "machinery" ? "the runtime's own" : "these"} frames`;
    control.setAttribute("aria-pressed", `${isOn}`);
    return control;
  }

  showLegend() {
    const { kinds, state: { hide, machinery, time }, model, source } = this.page;
    const legend = find("#legend", HTMLElement);
    const switches = kinds.map(({ kind, title, colour }) => {
      const isOn = !hide.includes(kind), changes = { hide: isOn ? [...hide, kind] : hide.filter((k) => k !== kind) };
      return this.toggle(kind, isOn, changes, swatch(source.others ? "var(--faint)" : colour()), title);
    });
    if (model.data.stacks.machineryLeaf) {
      const changes = { machinery: !machinery };
      switches.push(this.toggle("machinery", machinery, changes, swatch(tone("native")), "Machinery"));
    }
    const keys = source.others
      ? [["Doubled", changeTone(1, 2)], ["The same", changeTone(1, 1)], ["Halved", changeTone(2, 1)]]
      : source.costs.waiting || (time === "threads" && model.isWait.includes(1)) ? [["Off CPU", tone("wait")]] : [];
    const focused = switches[Array.from(legend.children).findIndex((child) => child === document.activeElement)];
    legend.replaceChildren(...switches, ...keys.map(([title, colour]) => make("span", "", swatch(colour), title)));
    if (focused) focused.focus();
  }
}
