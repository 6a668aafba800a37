// Runs in Vitest's workers. They report in batches, so only from here can a test that never yields be named.
import { createRequire } from "node:module";
import { beforeEach } from "vitest";

const { order, request, send } = createRequire(import.meta.url)("./channel.cjs");
const selected = new Map();
let unreported = [];

async function isSelected({ id, file }) {
  if (!selected.has(file.id)) selected.set(file.id, new Set(await order(`order${file.id}.json`)));
  return selected.get(file.id).has(id);
}

function draft({ id, fails, result: { state, duration = 0, errors = [] } }) {
  const verdict = state === "fail" ? "fail" : state === "pass" && !fails ? "pass" : "skipped";
  return ["draft", id, verdict, duration / 1000, errors.map((error) => error.message).join("\n")];
}

beforeEach(async ({ task, skip }) => {
  if (request.ask && !(await isSelected(task))) skip();
  const isOver = (test) => test !== task && test.result.state !== "run";
  send(...unreported.filter(isOver).map(draft), ["started", task.id]);
  unreported = [...unreported.filter((test) => test !== task && !isOver(test)), task];
});
