// The Vitest reporter. It reads Vitest's tasks, which are the same from version 1 on.
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

const { holdsSelectedTests, request, send } = createRequire(import.meta.url)("./channel.cjs");
const LOG_LIMIT = 50000;

const testsIn = (task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);
const suitesIn = (task) => (task.tasks ? [task, ...task.tasks.flatMap(suitesIn)] : []);
const errorsOf = (task) => task.result?.errors ?? [];

function setsWorkers({ maxWorkers, providedOptions, fileParallelism, isolate, poolOptions, browser }) {
  const ofPools = Object.values(poolOptions ?? {}).flatMap((options) => Object.values(options ?? {}));
  // Version 5 has filled in its default by now.
  const isGiven = providedOptions ? providedOptions.maxWorkers : maxWorkers;
  const isSerial = fileParallelism === false || isolate === false;
  return Boolean(isGiven || isSerial || browser?.enabled || ofPools.some((value) => value !== undefined));
}

function suitesAround(task) {
  const isFile = !task.suite || "filepath" in task.suite;
  return isFile ? [] : [...suitesAround(task.suite), task.suite];
}

function describe(error) {
  if (typeof error !== "object" || error === null) return String(error);
  const frames = error.stacks?.length
    ? error.stacks.map(({ file, line, column }) => `    at ${file}:${line}:${column}`)
    : String(error.stack ?? "").split("\n").filter((line) => /^\s+at /.test(line) && !line.includes("node_modules"));
  const cause = error.cause && `Caused by ${error.cause.message ?? error.cause}`;
  return [`${error.name ?? "Error"}: ${error.message}`, error.diff, ...frames, cause].filter(Boolean).join("\n");
}

export default class Reporter {
  files = new Map();
  waiting = new Map();
  logs = new Map();
  closed = new Set();
  expected = [];

  onInit(vitest) {
    const setup = fileURLToPath(new URL("vitest-setup.mjs", import.meta.url));
    const configs = [...new Set([vitest.config, ...vitest.projects.map((project) => project.config)])];
    const hasOwnWorkers = configs.some(setsWorkers);
    for (const config of configs) {
      config.bail = 0;
      if (request.workers && !hasOwnWorkers) config.maxWorkers = request.workers;
      if (!config.browser?.enabled) config.setupFiles = [setup, ...config.setupFiles];
    }
    // `vitest watch` overrides `--no-watch`.
    vitest.config.watch = false;
    // In a DOM environment, Vite loads no file from outside the project unless it is allowed.
    for (const project of vitest.projects) (project.vite ?? project.server).config.server.fs.allow.push(dirname(setup));
    if (request.partial) {
      vitest.config.passWithNoTests = true;
      // A part of the suite would miss any threshold.
      if (vitest.coverageProvider?.options) vitest.coverageProvider.options.thresholds = undefined;
    }
    const reporter = this;
    const pathOf = (specification) => specification.moduleId ?? specification[1];
    vitest.config.sequence.sequencer = class extends vitest.config.sequence.sequencer {
      async sort(specifications) {
        const wanted = (await super.sort(specifications)).filter((each) => holdsSelectedTests(pathOf(each)));
        reporter.expected.push(...wanted.map(pathOf));
        return wanted;
      }
    };
    this.ignoresStrayErrors = vitest.config.dangerouslyIgnoreUnhandledErrors;
    send(["hello", hasOwnWorkers]);
  }

  onTestModuleQueued(module) {
    send(["opened", module.moduleId]);
  }

  onTestModuleCollected(module) {
    this.onCollected([module.task]);
  }

  // The type checker of version 1 calls this without files.
  onCollected(files = []) {
    // Version 2 also calls this for a file that it has yet to load.
    for (const file of files.filter((file) => file.tasks.length && !this.files.has(file.id))) {
      this.files.set(file.id, file);
      const project = file.projectName ? `[${file.projectName}] ` : "";
      const entries = testsIn(file).map((test) => {
        this.waiting.set(test.id, test);
        const name = [...suitesAround(test), test].map((task) => task.name).filter(Boolean).join(" > ");
        return [test.id, project + name, test.location?.line ?? null, (test.tags ?? []).map((tag) => `@${tag}`)];
      });
      send(["found", file.filepath, entries]);
      if (request.ask) send(["ask", `order${file.id}.json`, file.filepath]);
    }
  }

  onUserConsoleLog({ taskId, content }) {
    this.logs.set(taskId, ((this.logs.get(taskId) ?? "") + content).slice(-LOG_LIMIT));
  }

  onTaskUpdate(updates) {
    for (const [id, result] of updates) {
      const isOver = result && result.state !== "run" && result.state !== "queued";
      // A skip may turn out to be a failed hook's doing, so it waits for the end of its file.
      if (isOver && result.state !== "skip" && this.waiting.has(id)) this.endTest(this.waiting.get(id));
      if (isOver && this.files.has(id)) this.endFile(this.files.get(id));
    }
  }

  onTestModuleEnd(module) {
    this.endFile(module.task);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  onFinished(files = [], errors = []) {
    if (this.isDone) return;
    this.isDone = true;
    const over = files.filter((file) => file.result ? !["run", "queued"].includes(file.result.state) : file.mode !== "run");
    this.onCollected(over);
    over.forEach((file) => this.endFile(file));
    if (errors.length && !this.ignoresStrayErrors) send(["problem", errors.map(describe).join("\n\n")]);
    const paths = new Set(over.map((file) => file.filepath));
    const unrun = this.expected.find((path) => !paths.has(path));
    if (unrun) send(["problem", `${unrun} did not run to its end.`]);
    send(["done"]);
  }

  endTest(test, brokenHooks = []) {
    const { state, duration = 0, note } = test.result ?? {};
    const end = (...result) => {
      send(["ended", test.id, result[0], duration / 1000, ...result.slice(1)]);
      this.waiting.delete(test.id);
      this.logs.delete(test.id);
    };
    const printed = this.logs.has(test.id) ? [`Printed:\n${this.logs.get(test.id)}`] : [];
    if (state === "fail") end("fail", [...errorsOf(test).map(describe), ...printed].join("\n\n"));
    else if (state === "pass") test.fails ? end("skipped", "expected to fail") : end("pass");
    else if (brokenHooks.length) end("fail", brokenHooks.map(describe).join("\n\n"), "setup");
    else if (state === "skip" || test.mode !== "run") end("skipped", note ?? (test.mode === "todo" ? "to do" : ""));
  }

  endFile(file) {
    const explained = new Set();
    for (const test of testsIn(file).filter((test) => this.waiting.has(test.id))) {
      const hasRun = ["pass", "fail"].includes(test.result?.state);
      const broken = hasRun || test.mode === "todo" ? [] : [file, ...suitesAround(test)].flatMap(errorsOf);
      broken.forEach((error) => explained.add(error));
      this.endTest(test, broken);
    }
    if (this.closed.has(file.id)) return;
    this.closed.add(file.id);
    const others = suitesIn(file).flatMap(errorsOf).filter((error) => !explained.has(error));
    if (others.length) send(["unloaded", file.filepath, "fail", others.map(describe).join("\n\n")]);
    send(["closed", file.filepath]);
  }
}
