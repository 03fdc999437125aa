// Makes a sample at each of many points, and prints V8's own stack trace there.
"use strict";
const fs = require("fs");
const vm = require("vm");
const { Worker, isMainThread, workerData } = require("worker_threads");
const { FIRST_ID, native, tiers, waitFor, waitForRecorder } = require("./tools");

let number = workerData || 0;
let label = "";

Error.stackTraceLimit = Infinity;

function trace() {
  const holder = {};
  const usual = Error.prepareStackTrace;
  Error.prepareStackTrace = (_, sites) => sites;
  Error.captureStackTrace(holder, trace);
  const sites = holder.stack.filter((site) => !site.isAsync() && site.getLineNumber());
  Error.prepareStackTrace = usual;
  return sites.map((site) => [site.getFunctionName(), site.getFileName(), site.getLineNumber()]);
}

function point() {
  if (!label) return 1;
  const calls = trace(); process._kill(FIRST_ID + ++number, 0);
  fs.appendFileSync("points", `${JSON.stringify([number, label, calls])}\n`);
  return 1;
}

function invalidate(code) {
  if (label) native("DeoptimizeFunction")(code);
}

function visit(name, call) {
  label = name;
  call();
  label = "";
}

// Nothing that has run may be collected before the recorder has read it.
const kept = [];

function visitTiers() {
  const filename = require.resolve("./calls");
  for (const [tier, reach] of Object.entries(tiers)) {
    const copy = {};
    const source = `${fs.readFileSync(filename, "utf8")}// ${tier}`;
    vm.compileFunction(source, ["module", "point", "invalidate"], { filename })(copy, point, invalidate);
    kept.push(copy);
    for (const [outer, ...inner] of copy.exports) {
      reach(outer, inner, outer);
      visit(`${tier} ${outer.name}`, outer);
    }
  }
}

function visitScripts() {
  const many = Array.from({ length: 300 }, (_, i) => `v${i}`);
  const crowded = `(function crowded(point) {\nlet ${many};\n(() => [${many}])();\nreturn point();\n})`;
  const plain = "(function plain(point) {\n\nreturn point();\n})";
  const pieces = (...texts) => texts.reduce((all, text) => all + text.repeat(2));
  const fields = "(point) => new class Till {\ncash = point();\nstatic gold = point();\n}";
  const scripts = {
    "fields of a class": [fields, { filename: "fields.js" }],
    "many variables": [crowded, { filename: "crowded.js" }],
    "ends of lines": [`\r\n\r\u2028\u2029${plain}`, { filename: "ends.js" }],
    "line offset": [plain, { filename: "page.html", lineOffset: 40 }],
    "name of two bytes": [`${plain} `, { filename: "/価格/𠮷.js" }],
    "name in pieces": [`${plain}  `, { filename: pieces("/a/rather/long/path", "/and/more/of/it", "/価格.js") }],
    "sliced name": [`${plain}   `, { filename: pieces("skipped", "/a/rather/long/path.js").slice(7) }],
  };
  for (const [name, [source, options]] of Object.entries(scripts)) {
    const made = vm.runInThisContext(source, options);
    kept.push(made);
    visit(name, () => made(point));
  }
  tiers.baseline(kept[kept.length - 6], [], () => {});
  visit("wide bytecodes", () => kept[kept.length - 6](point));
  kept.push(new Function("point", "return point();"));
  visit("eval", () => kept[kept.length - 1](point));
}

async function main() {
  waitForRecorder();
  visitTiers();
  visitScripts();
  await null;
  visit("after await", point);
  fs.writeFileSync("mö dule.mjs", "export const x = 1;\nglobalThis.visitModule();\n");
  global.visitModule = () => visit("module", point);
  await new Function("path", "return import(path)")(`${fs.realpathSync("mö dule.mjs")}?again`);
  new Worker(__filename, { workerData: number });
}

native("NeverOptimizeFunction")(point);
if (isMainThread) {
  main();
} else {
  visit("worker", point);
  fs.writeFileSync("done", "");
  waitFor("stop");
}
