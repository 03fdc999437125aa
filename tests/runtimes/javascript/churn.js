// Makes, runs and drops functions, so that each is likely to get the addresses of an earlier one.
/* global gc */
"use strict";
const fs = require("fs");
const vm = require("vm");
const { FIRST_ID, tiers, waitFor, waitForRecorder } = require("./tools");

const COUNT = Number(process.argv[2]);
const reaches = Object.values(tiers);
let id = FIRST_ID;

function point() {
  process._kill(id, 0);
}

function runJob(number) {
  const source = `function inner${number}(point) {\npoint();\n}\n` +
    `return [function outer${number}(point) {\ninner${number}(point);\n}, inner${number}];`;
  const [outer, inner] = vm.compileFunction(source, [], { filename: `/job${number}.js` })();
  id = FIRST_ID;
  reaches[Math.floor(number / 8) % reaches.length](outer, [inner], () => outer(point));
  id = FIRST_ID + number;
  outer(point);
}

waitForRecorder();
for (let number = 1; number <= COUNT; number++) {
  gc();
  runJob(number);
}
fs.writeFileSync("done", "");
waitFor("stop");
