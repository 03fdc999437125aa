// The page: its controls, and which part is redrawn when one changes.
/* global Model, placeOf, calleeTree, callerTree, Flame, Strip, FunctionTable */
/* global LEGEND, tone, changeTone, formatAmount, formatShare, find, make, swatch */
"use strict";

const VIEWS = ["flame", "inverted", "table"];
const MAX_THREADS_LISTED = 1000;

class Page {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.model = new Model(data);
    this.view = VIEWS[0];
    /** @type {boolean[] | null} */
    this.matches = null;
    this.events = find("#event", HTMLSelectElement);
    this.threads = find("#thread", HTMLSelectElement);
    this.search = find("#search", HTMLInputElement);
    this.strip = new Strip(data, () => this.refilter());
    this.table = new FunctionTable((name) => this.pick(name));
    this.showHead();
    this.listEvents();
    this.listThreads();
    this.source = this.weigh();
    this.flame = new Flame(calleeTree(this.source), {
      name: (branch) => data.labels[branch.label][0],
      colour: (branch) => this.colour(branch),
      describe: (branch) => this.describe(branch),
      zoomed: () => this.showReset(),
    });
    this.listen();
    this.setTheme(matchMedia("(prefers-color-scheme: dark)").matches);
  }

  listen() {
    const root = document.documentElement;
    for (const view of VIEWS) find(`#show-${view}`, HTMLElement).onclick = () => this.setView(view);
    find("#theme", HTMLElement).onclick = () => this.setTheme(!root.classList.contains("dark"));
    matchMedia("(prefers-color-scheme: dark)").onchange = ({ matches }) => this.setTheme(matches);
    find("#reset", HTMLElement).onclick = () => this.reset();
    this.search.oninput = () => this.find();
    this.threads.onchange = () => this.refilter();
    this.events.onchange = () => {
      this.listThreads();
      this.refilter();
    };
    document.onkeydown = (event) => this.press(event);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const view = VIEWS[Number(event.key) - 1];
    if (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement ||
        event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "/") this.search.select();
    else if (view) this.setView(view);
    else return;
    event.preventDefault();
  }

  showHead() {
    const { title, notes } = this.data;
    document.title = `${title} – dwprof`;
    find("#title", HTMLElement).append(title);
    find("#notes summary", HTMLElement).append(notes[0] || "");
    find("#notes pre", HTMLElement).append(notes.slice(1).join("\n"));
    find("#notes", HTMLDetailsElement).open = notes.some((note) => note.startsWith("Lost"));
    find("#notes", HTMLElement).classList.toggle("plain", notes.length < 2);
  }

  listEvents() {
    const { events, compared } = this.data;
    const options = compared
      ? [new Option("Widths of the new", `${compared[1]}`), new Option("Widths of the old", `${compared[0]}`)]
      : events.flatMap(({ name, samples }, index) => samples ? [new Option(name, `${index}`)] : []);
    this.events.append(...options);
    this.events.disabled = options.length < 2;
  }

  /** Lists each process, the busiest first, and under it its threads if it has several. */
  listThreads() {
    const chosen = this.threads.value;
    /** @type {Map<string, {name: string, pid: number, weight: number, threads: number}>} */
    const entries = new Map();
    let all = 0;
    this.model.weighContexts(Number(this.events.value)).forEach((weight, index) => {
      const { thread: name, pid, tid } = this.data.contexts[index];
      const isNew = !entries.has(`${pid}/${tid}`);
      for (const key of weight ? [`${pid}`, `${pid}/${tid}`] : []) {
        const entry = entries.get(key) || { name, pid, weight: 0, threads: 0 };
        if (tid === pid || key.includes("/")) entry.name = name;
        entries.set(key, { ...entry, weight: entry.weight + weight, threads: entry.threads + Number(isNew) });
      }
      all += weight;
    });
    const processOf = (/** @type {{pid: number}} */ { pid }) => entries.get(`${pid}`) || { weight: 0, threads: 0 };
    const options = [...entries]
      .filter(([key, entry]) => !key.includes("/") || processOf(entry).threads > 1)
      .sort(([, a], [, b]) => processOf(b).weight - processOf(a).weight || a.pid - b.pid || b.weight - a.weight)
      .slice(0, MAX_THREADS_LISTED)
      .map(([key, { name, weight }]) =>
        new Option(`${key.includes("/") ? "\u2003" : ""}${name} (${key}), ${formatShare(weight, all)}`, key));
    this.threads.replaceChildren(new Option("All threads", ""), ...options);
    this.threads.value = options.some((option) => option.value === chosen) ? chosen : "";
    this.threads.hidden = Boolean(this.data.compared);
  }

  /** @returns {Source} */
  weigh() {
    const { model, data: { compared }, strip: { from, to } } = this;
    const filter = { event: Number(this.events.value), thread: this.threads.value, from, to };
    const others = compared && model.weigh({ ...filter, event: compared[this.isNewer() ? 0 : 1] });
    return { model, costs: model.weigh(filter), others: others || null };
  }

  isNewer() {
    return this.events.selectedIndex === 0;
  }

  /** @returns {Scale[]} */
  scales() {
    const event = this.data.events[Number(this.events.value)];
    return event ? event.scales : [[1, ""]];
  }

  /** @param {Branch} branch */
  colour({ label, total, waiting, other }) {
    const kind = this.data.labels[label][1];
    if (this.matches && this.matches[label]) return tone("match");
    if (this.data.compared) return this.isNewer() ? changeTone(other, total) : changeTone(total, other);
    if (kind === "group" || kind === "missing") return tone(kind);
    if (waiting > total / 2) return tone(kind === "kernel" ? "kernelWait" : "wait", label);
    return tone(kind, label);
  }

  /** @param {Branch} branch */
  describe({ label, total, waiting, other }) {
    const { costs, others } = this.source;
    const [name, kind] = this.data.labels[label];
    const cost = (/** @type {number} */ weight, /** @type {Costs} */ all) =>
      `${formatAmount(weight, this.scales())}, ${formatShare(weight, all.total[0])}`;
    let figures = cost(total, costs);
    if (others) figures += ` (${this.isNewer() ? "old" : "new"}: ${cost(other, others)})`;
    else if (waiting && waiting < total) figures += ` (${formatShare(waiting, total)} of it off CPU)`;
    find("#details", HTMLElement).replaceChildren(`${figures} `, make("b", "", name), " ",
      make("span", "module", `${kind === "inlined" ? "inlined in " : ""}${placeOf(this.data, label)}`));
  }

  showLegend() {
    const { labels, contexts, compared } = this.data;
    /** @type {Set<Look>} */
    const looks = new Set(labels.map(([, kind]) => kind));
    if (contexts.some(({ isWait }) => isWait)) looks.add("wait").add("kernelWait");
    const keys = compared
      ? [["doubled", changeTone(1, 2)], ["the same", changeTone(1, 1)], ["halved", changeTone(2, 1)]]
      : /** @type {Look[]} */ (Object.keys(LEGEND)).filter((look) => looks.has(look))
        .map((look) => [LEGEND[look][0], tone(look)]);
    find("#legend", HTMLElement).replaceChildren(
      ...keys.map(([caption, colour]) => make("span", "", swatch(colour), caption)),
      make("span", "", "Click or Enter zooms in, Esc zooms out, arrow keys move."));
  }

  showReset() {
    find("#reset", HTMLButtonElement).disabled =
      this.flame.zoomed === this.flame.root && this.strip.isWhole() && !this.search.value && !this.threads.value;
  }

  showMatches() {
    const { costs } = this.source;
    find("#matched", HTMLElement).textContent = this.matches &&
      `${formatShare(this.model.weighMatches(this.matches, costs), costs.total[0])} matched`;
    if (this.view === "table") {
      this.table.show(this.data, FunctionTable.columns(this.source, this.scales(), this.isNewer()), this.matches);
    }
    this.showReset();
  }

  /** @param {boolean} keepZoom */
  showAll(keepZoom) {
    const { costs } = this.source;
    const span = this.data.compared ? "" : `, over ${formatAmount(this.data.durationNs, this.data.timeScales)}`;
    find("#amount", HTMLElement).textContent = `${formatAmount(costs.total[0], this.scales())} in ` +
      `${costs.samples.toLocaleString("en")} samples${this.strip.isWhole() ? span : ""}`;
    for (const view of VIEWS) find(`#show-${view}`, HTMLElement).setAttribute("aria-pressed", `${view === this.view}`);
    find("#table", HTMLElement).hidden = this.view !== "table";
    this.flame.frame.hidden = this.view === "table";
    this.flame.show((this.view === "inverted" ? callerTree : calleeTree)(this.source), keepZoom);
    this.strip.show(costs.bySlot);
    this.showMatches();
  }

  refilter() {
    this.source = this.weigh();
    this.showAll(true);
  }

  find() {
    this.matches = this.search.value ? this.model.search(this.search.value) : null;
    this.showMatches();
    this.flame.draw();
  }

  /**
   * Shows where in the flame graph a function is.
   * @param {string} name
   */
  pick(name) {
    this.search.value = `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
    this.setView("flame");
    this.find();
  }

  reset() {
    this.search.value = this.threads.value = "";
    this.matches = null;
    this.strip.select(0, 0);
    this.source = this.weigh();
    this.showAll(false);
  }

  /** @param {string} view */
  setView(view) {
    this.view = view;
    this.showAll(false);
    this.flame.frame.focus();
  }

  /** @param {boolean} isDark */
  setTheme(isDark) {
    document.documentElement.classList.toggle("dark", isDark);
    find("#theme", HTMLElement).textContent = isDark ? "Light" : "Dark";
    this.showLegend();
    this.showAll(true);
  }
}

new Page(JSON.parse(find("#data", HTMLScriptElement).text)).flame.frame.focus();
