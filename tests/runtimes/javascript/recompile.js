// Compiles one function again and again, with another inlined into it, and so in the same place.
/* global gc */
"use strict";
const fs = require("fs");
const { FIRST_ID, native, tiers, waitFor, waitForRecorder } = require("./tools");

const COUNT = Number(process.argv[2]);
let id = FIRST_ID;

function early() {
  process._kill(id, 0);
}

function late(x) {
  for (let i = 0; i < x; i++) x = ((x * 31 + i) % 1009 * (x + 7)) % 5 + (x ^ i) % 3 - (x * i) % 7;
  process._kill(id, 0);
  return x;
}

function outer(inner) {
  inner(COUNT);
}

waitForRecorder();
for (let number = 1; number <= COUNT; number++) {
  const inner = number > COUNT - 2 ? late : early;
  native("DeoptimizeFunction")(outer);
  native("ClearFunctionFeedback")(outer);
  gc();
  id = FIRST_ID;
  tiers.turbofan(outer, [inner], () => outer(inner));
  id = FIRST_ID + number;
  outer(inner);
}
fs.writeFileSync("done", "");
waitFor("stop");
