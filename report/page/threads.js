// The list of processes and threads.
/* exported showThreadList */
/* global find, formatCount, formatShare */
"use strict";

const MAX_THREADS_LISTED = 1000;

/** @typedef {{key: string, name: string, weight: number}} ThreadEntry */

/**
 * Lists each process that has samples in the range, the busiest first, and under it its threads if
 * it has several. What is chosen is listed in any case.
 * @param {Page} page
 */
function showThreadList({ model, state, source: { costs: { byThread } } }) {
  const list = find("#thread", HTMLSelectElement), chosen = new Set(state.threads);
  const all = byThread.reduce((sum, weight) => sum + weight, 0);
  /** @type {Map<number, ThreadEntry & {threads: ThreadEntry[]}>} */
  const processes = new Map();
  model.threads.forEach(({ key, name, pid, tid }, thread) => {
    const process = processes.get(pid) || { key: `${pid}`, name, weight: 0, threads: [] };
    processes.set(pid, process);
    if (tid === pid) process.name = name;
    process.weight += byThread[thread];
    process.threads.push({ key, name, weight: byThread[thread] });
  });
  const byWeight = (/** @type {ThreadEntry} */ a, /** @type {ThreadEntry} */ b) => b.weight - a.weight;
  const options = [...processes.values()].sort(byWeight)
    .flatMap((process) => [process,
      ...process.threads.filter(({ key }) => process.threads.length > 1 || chosen.has(key)).sort(byWeight)])
    .filter(({ key, weight }) => weight || chosen.has(key))
    .filter(({ key }, index) => index < MAX_THREADS_LISTED || chosen.has(key))
    .map(({ key, name, weight }) =>
      new Option(`${key.includes("/") ? "\u2003" : ""}${name} (${key}), ${formatShare(weight, all)}`, key));
  if (chosen.size > 1) options.unshift(new Option(formatCount(chosen.size, "thread"), state.threads.join()));
  list.replaceChildren(new Option("All threads", ""), ...options);
  list.value = state.threads.join();
  list.classList.toggle("active", chosen.size > 0);
}
