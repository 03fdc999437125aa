// Works for ever in closures that the collector keeps moving, while a worker sleeps.
/* global gc, Atomics, SharedArrayBuffer */
"use strict";
const fs = require("fs");
const zlib = require("zlib");
const { Worker, isMainThread } = require("worker_threads");

const TEXT = Buffer.from(Array.from({ length: 60000 }, () => 9 * Math.random()));
const DOCUMENT = JSON.stringify(Array.from({ length: 5000 }, (_, i) => i));
const litter = [];

function buy(n) {
  const pay = (i) => litter[i % 64] = new Array(n % 30);
  return [1, 2, 3].forEach(function haggle(i) { return pay(i + n); });
}

function sell(n) {
  const earn = (i) => litter[i % 64] = String(i).padEnd(n % 30);
  return [1, 2, 3].forEach(function praise(i) { return earn(i + n); });
}

function trade() {
  for (let i = 0; i < 10000; i++) (i % 2 ? buy : sell)(i);
}

function weigh(key) {
  return key.repeat(9).split("1");
}

function revive() {
  return JSON.parse(DOCUMENT, weigh);
}

function shrink() {
  return zlib.deflateSync(TEXT);
}

function sweep(round) {
  if (round % 4 === 0) gc();
}

function serve() {
  for (let round = 0; ; round++) {
    for (const part of [trade, revive, shrink, sweep]) part(round);
  }
}

function nap() {
  fs.writeSync(1, "\n");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

if (isMainThread) new Worker(__filename).on("online", serve);
else nap();
