// What the programs here share. They need --allow-natives-syntax.
/* global Atomics, SharedArrayBuffer */
"use strict";
const fs = require("fs");

// No process has such an id, and signal 0 is not sent. The tracepoint of kill() has the number.
const FIRST_ID = 5000000;
const IS_OPTIMISED = 1 << 4;

const native = (name) => new Function("f", `return %${name}(f)`);
const nap = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);

function waitFor(file, meanwhile = () => {}) {
  for (; !fs.existsSync(file); nap()) meanwhile();
}

// Says that the program is ready, and makes samples until the recorder is known to get them.
function waitForRecorder() {
  fs.writeSync(1, "\n");
  waitFor("go", () => process._kill(FIRST_ID, 0));
}

function optimiser(request) {
  return (outer, inner, warmUp) => {
    for (const each of [outer, ...inner]) native("PrepareFunctionForOptimization")(each);
    warmUp();
    warmUp();
    native(request)(outer);
    warmUp();
    if (!(native("GetOptimizationStatus")(outer) & IS_OPTIMISED)) throw new Error(`${outer.name} is not optimised`);
  };
}

// Each brings a function to its tier, where the inner ones may be inlined into it.
const tiers = {
  interpreter() {},
  baseline(outer, inner, warmUp) {
    warmUp();
    for (const each of [outer, ...inner]) native("CompileBaseline")(each);
  },
  turbofan: optimiser("OptimizeFunctionOnNextCall"),
};
if (process.config.variables.v8_enable_maglev) tiers.maglev = optimiser("OptimizeMaglevOnNextCall");

module.exports = { FIRST_ID, native, tiers, waitFor, waitForRecorder };
