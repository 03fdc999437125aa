// The page. A control changes the state with go(), and show() then brings every part into line with it.
/* global NS_PER_US, TABS, loadData, Model, CalleeTree, CallerTree, findMatches, Searcher, readState, writeState */
/* global Flame, FunctionTable, FunctionView, Strip, Tracks, HeatMap, Footer, listKinds, listenToKeys */
/* global showThreadList, showLockList */
/* global find, make, setPressed, setValue, hideTip, copy, toast, isDark */
/* global formatAmount, formatChange, formatCount, formatShare, longestAmount */
"use strict";

/**
 * @typedef {object} Stops The matches that a view can go to.
 * @property {number} count
 * @property {boolean} hasMore
 * @property {number} current -1 if it is at none.
 * @property {(index: number) => void} visit
 */

class Page {
  /** @param {Data} data */
  constructor(data) {
    this.model = new Model(data);
    this.kinds = listKinds(this.model);
    this.searcher = new Searcher(this.model.functions);
    this.search = find("#search", HTMLInputElement);
    /** @type {Map<string, {inputs: unknown[], value: any}>} */
    this.memory = new Map();
    /** @type {Found} */
    this.found = { matches: null, problem: "" };
    /** What made the last entry in the history, if more of the same are to replace it. */
    this.gesture = "";
    /** Where Escape leads from the function's view. */
    this.lastTab = TABS[0];
    /** A step to the next match that waits for a search to end. */
    this.pendingStep = 0;

    this.state = this.read(location.hash);
    this.measure = this.chooseMeasure();
    this.threads = this.chooseThreads();
    this.source = this.weigh();
    this.flame = new Flame(this, this.tree());
    this.table = new FunctionTable(this);
    this.functionView = new FunctionView(this);
    this.strip = new Strip(this);
    this.panels = { threads: new Tracks(this), heat: new HeatMap(this) };
    this.footer = new Footer(this);
    this.showHead();
    this.listen();
  }

  /**
   * Computes a value again only if one of its inputs has changed.
   * @template T
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => T} compute
   * @returns {T}
   */
  remember(name, inputs, compute) {
    const known = this.memory.get(name);
    if (known && inputs.every((input, index) => input === known.inputs[index])) return known.value;
    const value = compute();
    this.memory.set(name, { inputs, value });
    return value;
  }

  /** @param {string} hash */
  read(hash) {
    return readState(hash, this.model, this.kinds.map(({ kind }) => kind));
  }

  /**
   * @param {Partial<State>} changes
   * @param {string} gesture Changes of one gesture in a row, such as typing, are one step for Back.
   */
  go(changes, gesture = "") {
    const before = writeState(this.state);
    // By way of its URL, so that the page shows just what a link to it would.
    this.state = this.read(writeState({ ...this.state, ...changes }));
    const hash = writeState(this.state);
    if (hash !== before) {
      try {
        history[gesture && gesture === this.gesture ? "replaceState" : "pushState"](null, "", hash);
      } catch (error) {
        // A sandboxed frame has no history of its own, and Safari limits how fast it may change.
      }
      this.gesture = gesture;
    }
    this.show();
  }

  listen() {
    const on = (/** @type {string} */ id, /** @type {() => void} */ action) =>
      find(`#${id}`, HTMLElement).addEventListener("click", action);
    const events = find("#event", HTMLSelectElement), threads = find("#thread", HTMLSelectElement);
    const locks = find("#lock", HTMLSelectElement);
    const help = find("#help", HTMLDialogElement), scheme = matchMedia("(prefers-color-scheme: dark)");
    for (const tab of TABS) {
      on(`show-${tab}`, () => tab === "function" ? this.openFunction(this.view().choice().func) : this.go({ tab }));
    }
    for (const time of Object.keys(this.panels)) {
      on(`show-${time}`, () => this.go({ time: this.state.time === time ? "" : time }));
    }
    on("regex", () => this.go({ regex: !this.state.regex }));
    on("next", () => this.nextMatch(1));
    on("previous", () => this.nextMatch(-1));
    on("reset", () => this.go(this.resetState()));
    on("copy-link", () => copy(location.href.split("#")[0] + writeState(this.state), "link"));
    on("theme", () => this.setTheme(!isDark()));
    on("show-help", () => help.showModal());
    on("help", () => help.close());
    events.onchange = () => this.go({ event: events.value });
    threads.onchange = () => this.go({ threads: threads.value.split(",") });
    locks.onchange = () => this.go({ lock: Number(locks.value) });
    this.search.oninput = () => this.go({ search: this.search.value }, "typing");
    this.search.onblur = () => { this.gesture = ""; };
    scheme.onchange = () => this.setTheme(scheme.matches);
    for (const type of ["popstate", "pageshow"]) {
      addEventListener(type, () => {
        this.state = this.read(location.hash);
        this.gesture = "";
        this.show();
      });
    }
    listenToKeys(this);
    this.setTheme(scheme.matches);
  }

  /** The state with nothing selected. */
  resetState() {
    const { tab, event, regex, func, sort, time } = this.state;
    return { ...this.read(""), tab, event, regex, func, sort, time };
  }

  /** @param {boolean} wantsDark */
  setTheme(wantsDark) {
    document.documentElement.classList.toggle("dark", wantsDark);
    this.show();
  }

  chooseMeasure() {
    return this.model.measureNamed(this.state.event);
  }

  chooseThreads() {
    return this.remember("threads", [`${this.state.threads}`], () => this.model.chooseThreads(this.state.threads));
  }

  /**
   * Whether a context's samples are of the chosen event, threads and lock.
   * @param {number} context
   */
  isSelected(context) {
    const { model, state: { lock } } = this;
    return this.measure.events.includes(model.data.contexts[context][3]) && this.threads[model.threadOf[context]] > 0 &&
      (!lock || model.lockOf[context] === lock);
  }

  /** In a comparison: whether the widths are those of the new recording. */
  isNewer() {
    return this.measure === this.model.measures[0];
  }

  /** @returns {Source} */
  weigh() {
    const { model, measure, threads, state: { hide, machinery, lock, range } } = this;
    const shape = this.remember("shape", [`${hide}`, machinery], () => model.shape(hide, machinery));
    return this.remember("source", [shape, measure, threads, lock, `${range}`], () => {
      const weigh = (/** @type {Measure} */ { events }) => model.weigh(shape, events, threads, lock, range);
      const others = model.data.compared ? weigh(model.measures[Number(this.isNewer())]) : null;
      return { model, shape, costs: weigh(measure), others };
    });
  }

  /** @returns {Tree} */
  tree() {
    const Tree = this.state.tab === "inverted" ? CallerTree : CalleeTree;
    return this.remember("tree", [this.source, Tree], () => new Tree(this.source));
  }

  /** That of the costs, and in a comparison then that of the others. */
  tallies() {
    const { model, shape, costs, others } = this.source;
    return this.remember("tallies", [this.source], () =>
      (others ? [costs, others] : [costs]).map((each) => model.tally(shape, each)));
  }

  /**
   * @param {number} func
   * @returns {Choice}
   */
  choiceOf(func) {
    const [total, other = 0] = this.tallies().map((tally) => tally.total[func]);
    return { func, total, other, waiting: 0, stack: null };
  }

  view() {
    const { tab } = this.state;
    return tab === "table" ? this.table : tab === "function" ? this.functionView : this.flame;
  }

  focusView() {
    find("main > :not([hidden])", HTMLElement).focus({ preventScroll: true });
  }

  /** @param {number} func If it is a thread, the view keeps the function that it had. */
  openFunction(func) {
    this.go({ tab: "function", func: this.model.functions[func].kind === "thread" ? this.state.func : func });
    this.focusView();
  }

  /**
   * Shows the widest box of a function in the flame graph.
   * @param {number} func
   */
  locate(func) {
    const matches = new Uint8Array(this.model.functions.length).fill(1, func, func + 1);
    this.gesture = "";
    this.go({ tab: "flame" }, "reveal");
    const [branch] = findMatches(this.tree(), matches, 1);
    if (branch) this.flame.reveal(branch);
    else toast("It has no box in this graph");
  }

  /** @param {number} step 1 or -1. */
  nextMatch(step) {
    this.pendingStep = this.searcher.isBusy ? step : 0;
    if (this.pendingStep || !this.found.matches) return;
    const { count, hasMore, current, visit } = this.view().stops(this.found.matches);
    if (!count) return;
    const index = (Math.max(current, step < 0 ? 0 : -1) + step + count) % count;
    visit(index);
    find("#position", HTMLElement).textContent = `${index + 1} of ${count}${hasMore ? "+" : ""}`;
  }

  /** The answer comes at once for text, and later for an expression. */
  startSearch() {
    const { search, regex } = this.state;
    let isLate = false;
    this.remember("search", [search, regex], () => this.searcher.find(search, regex, (found) => {
      const step = this.pendingStep;
      this.found = found;
      this.pendingStep = 0;
      if (isLate) this.show();
      if (isLate && step) this.nextMatch(step);
    }));
    isLate = true;
  }

  showHead() {
    const { data: { title, notes, compared, spanUs }, measures } = this.model;
    const events = find("#event", HTMLSelectElement), details = find("#notes", HTMLDetailsElement);
    document.title = `${title} – dwprof`;
    Object.assign(find("#title", HTMLElement), { textContent: title, title });
    find("#notes summary", HTMLElement).append(notes[0] || "");
    find("#notes pre", HTMLElement).append(notes.slice(1).join("\n"));
    details.open = notes.some((note) => note.startsWith("Lost"));
    details.classList.toggle("plain", notes.length < 2);
    details.classList.toggle("warning", details.open);
    events.append(...measures.map(({ name }) => new Option(compared ? `Widths of the ${name}` : name, name)));
    if (compared) {
      const names = new Set(compared.map((event) => this.model.data.events[event].name));
      events.before(make("b", "compared-event", [...names].join(" → ")));
    }
    events.disabled = measures.length < 2;
    document.body.classList.toggle("compared", Boolean(compared));
    document.body.classList.toggle("timeless", spanUs[0] === spanUs[1]);
  }

  showAmount() {
    const { costs, others } = this.source, { scales } = this.measure, { spanUs, timeScales } = this.model.data;
    const amount = (/** @type {Costs} */ { total, samples }) =>
      [make("b", "", formatAmount(total[0], scales)), ` in ${formatCount(samples, "sample")}`];
    const [from, to] = this.state.range || spanUs;
    let contents = [...amount(costs), from < to ? `, over ${formatAmount((to - from) * NS_PER_US, timeScales)}` : ""];
    if (others) {
      const [before, after] = this.isNewer() ? [others, costs] : [costs, others];
      const change = after.total[0] - before.total[0];
      const share = before.total[0] ? ` (${change > 0 ? "+" : ""}${formatShare(change, before.total[0])})` : "";
      contents = ["Old: ", ...amount(before), " → new: ", ...amount(after), " ",
        make("b", change > 0 ? "grew" : "shrank", formatChange(change, scales) + share)];
    }
    find("#amount", HTMLElement).replaceChildren(...contents);
    // A change has a sign too.
    const length = longestAmount(Math.max(costs.total[0], others ? others.total[0] : 0), scales) + (others ? 1 : 0);
    document.body.style.setProperty("--amount-length", `${length}`);
  }

  showSearch() {
    const { source, found: { matches, problem }, searcher: { isBusy } } = this;
    const share = matches && this.remember("share", [source, matches], () =>
      formatShare(this.model.weighMatches(source, matches), source.costs.total[0]));
    setValue(this.search, this.state.search);
    setPressed("#regex", this.state.regex);
    this.search.placeholder = this.state.regex ? "Search by expression" : "Search functions";
    this.search.setAttribute("aria-invalid", `${Boolean(problem) && !isBusy}`);
    find("#matched", HTMLElement)
      .replaceChildren(...isBusy ? ["Searching…"] : share ? [share, make("span", "", " matched")] : []);
    find("#problem", HTMLElement).textContent = isBusy ? "" : problem;
    for (const id of ["#next", "#previous"]) find(id, HTMLElement).hidden = !matches;
    document.body.setAttribute("aria-busy", `${isBusy}`);
  }

  showTime() {
    const { time } = this.state;
    this.strip.show();
    find("#time-axis", HTMLElement).hidden = !time;
    for (const [name, panel] of Object.entries(this.panels)) {
      setPressed(`#show-${name}`, name === time);
      panel.scroller.frame.hidden = name !== time;
    }
    for (const panel of Object.values(this.panels)) if (panel.scroller.isShown()) panel.show();
  }

  showView() {
    const { source, state: { tab, zoom, invertedZoom, sort, func } } = this, view = this.view();
    const hadFocus = Boolean(document.activeElement && document.activeElement.closest("main"));
    for (const each of TABS) setPressed(`#show-${each}`, each === tab);
    if (tab !== "function") this.lastTab = tab;
    this.flame.scroller.frame.hidden = view !== this.flame;
    this.table.frame.hidden = view !== this.table;
    this.functionView.frame.hidden = view !== this.functionView;
    if (view === this.flame) this.flame.show(this.tree(), tab === "inverted" ? invertedZoom : zoom);
    else if (view === this.table) this.remember(tab, [source, this.found, sort, isDark()], () => this.table.show());
    else this.remember(tab, [source, func, isDark()], () => this.functionView.show());
    if (hadFocus && !find("main > :not([hidden])", HTMLElement).contains(document.activeElement)) this.focusView();
  }

  showChoice() {
    find("#position", HTMLElement).textContent = "";
    this.footer.showChoice();
  }

  /** The view comes after all that can change its size. */
  show() {
    hideTip();
    this.measure = this.chooseMeasure();
    this.threads = this.chooseThreads();
    this.source = this.weigh();
    this.startSearch();
    find("#event", HTMLSelectElement).value = this.measure.name;
    find("#reset", HTMLButtonElement).disabled = writeState(this.resetState()) === writeState(this.state);
    this.remember("list", [this.source], () => showThreadList(this));
    this.remember("locks", [this.source], () => showLockList(this));
    this.showAmount();
    this.showSearch();
    this.footer.showLegend();
    this.showTime();
    this.showView();
    this.showChoice();
  }
}

loadData().then((data) => {
  document.body.classList.remove("loading");
  new Page(data).focusView();
}).catch((error) => {
  document.body.classList.add("loading");
  find("#status", HTMLElement).textContent =
    `This page cannot be shown, since it is damaged or the browser is too old. ${error}`;
});
