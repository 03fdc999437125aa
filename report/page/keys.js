// The keys. They work wherever the focus is, except where a field or a button needs the key itself.
/* exported listenToKeys */
/* global TABS, find, hideTip */
"use strict";

/** @type {Record<string, string>} The control that a key clicks. */
const SHORTCUTS = {
  ...Object.fromEntries(TABS.map((tab, index) => [index + 1, `#show-${tab}`])),
  t: "#show-threads",
  h: "#show-heat",
  r: "#regex",
  n: "#next",
  N: "#previous",
  g: "#locate",
  c: "#copy-name",
  s: "#copy-stack",
  l: "#copy-link",
  0: "#reset",
  "?": "#show-help",
};

/**
 * Returns whether the key was used.
 * @param {Page} page
 * @param {KeyboardEvent} event
 */
function pressInField(page, { key, shiftKey, target }) {
  const isSearch = target === page.search;
  if (isSearch && key === "Enter") page.nextMatch(shiftKey ? -1 : 1);
  else if (key === "Escape" || (isSearch && key === "ArrowDown")) page.focusView();
  else return false;
  return true;
}

/**
 * @param {Page} page
 * @param {KeyboardEvent} event
 */
function pressElsewhere(page, { key, target }) {
  const isControl = target instanceof Element && target.matches("button, summary, select");
  if (isControl && (key === "Enter" || key === " ")) return false;
  if (target instanceof HTMLSelectElement && key.startsWith("Arrow")) return false;
  if (key === "/") {
    page.search.focus();
    page.search.select();
  } else if (key in SHORTCUTS) {
    const control = find(SHORTCUTS[key], HTMLElement);
    if (control.offsetParent) control.click();
  } else if (page.view().press(key)) {
    page.focusView();
  } else if (key === "Escape") {
    page.go({ search: "" });
  } else {
    return false;
  }
  return true;
}

/** @param {Page} page */
function listenToKeys(page) {
  let isPointing = false;
  document.addEventListener("keydown", (event) => {
    isPointing = false;
    if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    if (document.querySelector("dialog[open]")) return;
    hideTip();
    if ((event.target instanceof HTMLInputElement ? pressInField : pressElsewhere)(page, event)) event.preventDefault();
  });
  // A control that was used with the pointer hands the focus on, or it would swallow Enter and the arrows.
  document.addEventListener("pointerdown", () => { isPointing = true; });
  for (const [type, selector] of [["click", "button"], ["change", "select"]]) {
    document.addEventListener(type, ({ target }) => {
      const isUsed = isPointing && target instanceof Element && target.closest(selector);
      if (isUsed && document.activeElement !== page.search && !document.querySelector("dialog[open]")) page.focusView();
    });
  }
}
