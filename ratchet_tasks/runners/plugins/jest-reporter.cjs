// The Jest reporter. Jest lists a file's tests only at its end, so until then results are drafts.
"use strict";
const { send } = require("./channel.cjs");

function nameOf(file, { ancestorTitles, title }) {
  const project = file.context.config.displayName?.name;
  return (project ? `[${project}] ` : "") + [...ancestorTitles, title].join(" > ");
}

function outcome(test, printed = "") {
  const seconds = (test.duration ?? 0) / 1000;
  if (test.status === "failed") {
    const lines = test.failureMessages.join("\n\n").split("\n");
    const own = lines.filter((line) => !/^\s+at .*(node_modules|node:|<anonymous>\))/.test(line));
    return ["fail", seconds, own.join("\n") + printed];
  }
  if (test.status === "passed") return test.failing ? ["skipped", seconds, "expected to fail"] : ["pass", seconds];
  return ["skipped", seconds, test.status === "todo" ? "to do" : ""];
}

module.exports = class Reporter {
  constructor() {
    this.drafts = new Map();
    this.lastKey = 0;
    this.ended = 0;
  }

  onRunStart() {
    send(["hello", true]);
  }

  onTestFileStart(file) {
    send(["opened", file.path]);
  }

  draftsOf(file) {
    const id = `${file.context.config.id} ${file.path}`;
    if (!this.drafts.has(id)) this.drafts.set(id, { keys: [], atWork: new Map() });
    return this.drafts.get(id);
  }

  // Before version 29.5, Jest doesn't say when a test starts.
  onTestCaseStart(file, test) {
    const [key, name, { keys, atWork }] = [++this.lastKey, nameOf(file, test), this.draftsOf(file)];
    keys.push(key);
    atWork.set(name, [...(atWork.get(name) ?? []), key]);
    send(["found", file.path, [[key, name]]], ["started", key]);
  }

  onTestCaseResult(file, test) {
    const [name, { atWork }] = [nameOf(file, test), this.draftsOf(file)];
    if (!atWork.get(name)?.length) this.onTestCaseStart(file, test);
    send(["draft", atWork.get(name).shift(), ...outcome(test)]);
  }

  onTestFileResult(file, result) {
    const logs = (result.console ?? []).map((entry) => entry.message).join("\n");
    const printed = logs && `\n\nPrinted by this file:\n${logs.slice(-2000)}`;
    const drafts = this.draftsOf(file).keys.splice(0);
    const tests = result.testResults.map((test) => [++this.lastKey, test]);
    this.ended += 1;
    send(
      ...drafts.map((key) => ["withdrawn", key]),
      ["found", file.path, tests.map(([key, test]) => [key, nameOf(file, test), test.location?.line ?? null])],
    );
    for (const [key, test] of tests) send(["ended", key, ...outcome(test, printed)]);
    if (result.testExecError) {
      const message = result.failureMessage?.replace(/^.*Test suite failed to run.*\n/, "");
      send(["unloaded", file.path, "fail", message || result.testExecError.message || ""]);
    }
    send(["closed", file.path]);
  }

  onRunComplete(_, { numTotalTestSuites, runExecError }) {
    send(["hello", true]);
    if (runExecError) send(["problem", runExecError.stack ?? runExecError.message]);
    if (this.ended < numTotalTestSuites) send(["problem", `Only ${this.ended} of ${numTotalTestSuites} files ran.`]);
    send(["done"]);
  }
};
