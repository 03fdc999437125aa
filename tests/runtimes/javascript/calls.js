// The ways to reach a point. points.js compiles this once for each tier.
/* global point, invalidate */
"use strict";

function third(n) {
  const doubled = n * 2;
  return point() + doubled;
}

function second(n) {
  return 1 +
    third(n + 1);
}

function first() {
  second(1);
  return second(2);
}

class Shop {
  constructor() {
    this.size = this.stock;
  }

  get stock() {
    return point();
  }

  static open() {
    return new Shop();
  }
}

const shelf = {};
shelf.fillWithTheGoods = function () {
  return point();
};

const größe = () => point();
const 価格𠮷 = () => größe();

function names() {
  shelf.fillWithTheGoods();
  return 価格𠮷() + (() => point())();
}

function compare(a, b) {
  return point() + a - b;
}

function callbacks() {
  [2, 1].sort(compare);
  return JSON.parse("0", compare.bind(null, 1, 2));
}

function* count() {
  yield point();
  yield point();
}

function generator() {
  return [...count()];
}

function fail() {
  throw point();
}

function handler() {
  try {
    return fail();
  } catch (thrown) {
    return point();
  }
}

function descend(depth) {
  return depth ? descend(depth - 1) + 1 : point();
}

function recursion() {
  return descend(2000);
}

function undermine() {
  invalidate(undermined);
  return point();
}

function undermined() {
  const result = undermine();
  return result + third(1);
}

module.exports = [
  [first, second, third],
  [Shop.open, Shop],
  [names, shelf.fillWithTheGoods, 価格𠮷, größe],
  [callbacks, compare],
  [generator, count],
  [handler, fail],
  [recursion, descend],
  [undermined, undermine],
];
