// The cucumber-js formatter. It reads the messages that https://github.com/cucumber/messages describes.
"use strict";
const { resolve } = require("path");
const { order, request, send } = require("./channel.cjs");

const BY_SEVERITY = ["FAILED", "AMBIGUOUS", "UNDEFINED", "PENDING", "SKIPPED", "UNKNOWN", "PASSED"];

// A formatter can't choose scenarios, so it wraps two of Cucumber's functions. Without them, all scenarios run.
function wrap(file, name, wrapper) {
  const path = Object.keys(require.cache).find((path) => path.endsWith(`/cucumber/lib/${file}.js`));
  const original = path && require.cache[path].exports[name];
  if (original) require.cache[path].exports[name] = (options) => wrapper(original, options);
  return Boolean(original);
}

function indexNodes(node, index) {
  if (node && typeof node === "object") {
    if (node.id && node.location) index.set(node.id, node);
    Object.values(node).forEach((child) => indexNodes(child, index));
  }
}

module.exports = class Formatter {
  constructor({ cwd, eventBroadcaster, cleanup }) {
    Object.assign(this, { cwd, cleanup, isStrict: true, isListed: false });
    for (const name of ["nodes", "features", "pickles", "cases", "attempts"]) this[name] = new Map();
    eventBroadcaster.on("envelope", (envelope) => {
      for (const [kind, message] of Object.entries(envelope)) if (message) this[`on_${kind}`]?.(message);
    });
    // Cucumber runs nothing once one file fails to parse.
    this.sparesOtherFiles = wrap("api/gherkin", "getPicklesAndErrors", async (original, options) => ({
      ...(await original(options)),
      parseErrors: [],
    }));
    const canSelect =
      wrap("runtime/make_runtime", "makeRuntime", async (original, given) => {
        const byId = new Map(given.sourcedPickles.map((sourced) => [sourced.pickle.id, sourced]));
        const [ids, options] = await this.select([...byId.keys()], given.options);
        return original({ ...given, options, sourcedPickles: ids.map((id) => byId.get(id)) });
      }) ||
      // Before version 11.
      wrap("api/runtime", "makeRuntime", (original, given) => ({
        start: async () => {
          const [pickleIds, options] = await this.select(given.pickleIds, given.options);
          return original({ ...given, options, pickleIds }).start();
        },
      }));
    send(["hello", !canSelect]);
  }

  async select(ids, options) {
    this.isStrict = options.strict !== false;
    send(["hello", options.parallel > 0]);
    this.list(ids);
    const answer = `order-${process.pid}.json`;
    if (request.ask) send(["ask", answer]);
    return [request.ask ? await order(answer) : ids, { ...options, failFast: false }];
  }

  // Ordinals count in the order of the file, so all are listed. Then what the project leaves out is withdrawn.
  list(ids) {
    this.isListed = true;
    const byFile = new Map();
    for (const { id, uri, name, tags, steps, astNodeIds } of this.pickles.values()) {
      const line = this.nodes.get(astNodeIds[astNodeIds.length - 1]).location.line;
      const texts = steps.map((step) => [this.keywordOf(step), step.text]);
      if (!byFile.has(uri)) byFile.set(uri, []);
      byFile.get(uri).push([id, name, line, tags.map((tag) => tag.name), texts, this.features.get(uri)]);
    }
    for (const [uri, entries] of byFile) send(["found", resolve(this.cwd, uri), entries]);
    const kept = new Set(ids);
    for (const id of this.pickles.keys()) if (!kept.has(id)) send(["withdrawn", id]);
  }

  keywordOf(step) {
    return this.nodes.get(step.astNodeIds[0]).keyword.trim();
  }

  on_parseError({ source, message }) {
    send(["unloaded", resolve(this.cwd, source.uri), "fail", message]);
    if (!this.sparesOtherFiles) send(["problem", `${source.uri} does not parse, so nothing ran.`]);
  }

  on_gherkinDocument(document) {
    indexNodes(document, this.nodes);
    this.features.set(document.uri, document.feature?.name ?? "");
  }

  on_pickle(pickle) {
    this.pickles.set(pickle.id, pickle);
  }

  on_testCase(testCase) {
    this.cases.set(testCase.id, testCase);
  }

  on_testCaseStarted({ id, testCaseId }) {
    if (!this.isListed) this.list([...this.cases.values()].map((testCase) => testCase.pickleId));
    const { pickleId, testSteps } = this.cases.get(testCaseId);
    this.attempts.set(id, { pickle: this.pickles.get(pickleId), testSteps, results: [] });
    send(["started", pickleId]);
  }

  on_testStepFinished({ testCaseStartedId, testStepId, testStepResult }) {
    const { pickle, testSteps, results } = this.attempts.get(testCaseStartedId);
    const { pickleStepId } = testSteps.find((step) => step.id === testStepId);
    results.push({ ...testStepResult, step: pickle.steps.find((step) => step.id === pickleStepId) });
  }

  on_testCaseFinished({ testCaseStartedId, willBeRetried }) {
    const { pickle, results } = this.attempts.get(testCaseStartedId);
    this.attempts.delete(testCaseStartedId);
    const seconds = results.reduce((sum, { duration }) => sum + duration.seconds + duration.nanos / 1e9, 0);
    const [verdict, ...rest] = this.judge(pickle, results);
    send([willBeRetried ? "draft" : "ended", pickle.id, verdict, seconds, ...rest]);
  }

  judge(pickle, results) {
    const worst = BY_SEVERITY.map((status) => results.find((result) => result.status === status)).find(Boolean);
    if (!pickle.steps.length && worst?.status !== "FAILED") return ["skipped", "It has no steps."];
    if (worst.status === "PASSED") return ["pass"];
    const { status, step, exception, message = "" } = worst;
    const own = message.startsWith(exception?.type) || !exception?.message ? message : `${exception.message}\n${message}`;
    const where = step ? `${this.keywordOf(step)} ${step.text}` : "In a hook";
    const text = `${own || `The step is ${status.toLowerCase()}.`}\n${where}`;
    if (status === "SKIPPED" || (status === "PENDING" && !this.isStrict)) return ["skipped", text];
    const isUnstarted = !step && results.every((result) => !result.step || result.status === "SKIPPED");
    return ["fail", text, isUnstarted ? "setup" : "test"];
  }

  on_testRunHookFinished({ result }) {
    if (result.status === "FAILED") send(["problem", result.message ?? "A hook failed."]);
  }

  on_testRunFinished() {
    send(["done"]);
  }

  async finished() {
    await this.cleanup();
  }
};
