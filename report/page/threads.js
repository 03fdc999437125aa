// The list of processes and threads, and that of locks.
/* exported showThreadList, showLockList */
/* global find, formatCount, formatShare */
"use strict";

const MAX_LISTED = 1000;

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
    .filter(({ key }, index) => index < MAX_LISTED || chosen.has(key))
    .map(({ key, name, weight }) =>
      new Option(`${key.includes("/") ? "\u2003" : ""}${name} (${key}), ${formatShare(weight, all)}`, key));
  if (chosen.size > 1) options.unshift(new Option(formatCount(chosen.size, "thread"), state.threads.join()));
  list.replaceChildren(new Option("All threads", ""), ...options);
  list.value = state.threads.join();
  list.classList.toggle("active", chosen.size > 0);
}

/**
 * Lists the locks that the chosen threads waited for in the range, the costliest first.
 * @param {Page} page
 */
function showLockList({ model, measure, state, source: { costs: { byLock } } }) {
  const list = find("#lock", HTMLSelectElement), all = byLock.reduce((sum, weight) => sum + weight, 0);
  const options = [...byLock.keys()].slice(1).sort((a, b) => byLock[b] - byLock[a])
    .filter((lock, index) => (byLock[lock] && index < MAX_LISTED) || lock === state.lock)
    .map((lock) => new Option(`${model.locks[lock]}, ${formatShare(byLock[lock], all)}`, `${lock}`));
  list.replaceChildren(new Option("Any lock, or none", "0"), ...options);
  list.value = `${state.lock}`;
  list.hidden = !model.hasLocks(measure);
  list.classList.toggle("active", state.lock > 0);
}
