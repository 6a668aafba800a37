// How a JavaScript plug-in talks to ratchet: through files beside this one.
"use strict";
const { existsSync, openSync, readFileSync, writeSync } = require("fs");
const { join } = require("path");
const { setTimeout } = require("timers");

const TEXT_LIMIT = 100000;
const LONE_SURROGATE = /[\ud800-\udbff](?![\udc00-\udfff])|(?<![\ud800-\udbff])[\udc00-\udfff]/g;
// Taken now, since tests replace globals.
const { parse, stringify } = JSON;
const events = openSync(join(__dirname, "events"), "a");

const read = (name) => parse(readFileSync(join(__dirname, name), "utf8"));
const request = read("request.json");

const ours = process.argv.findIndex((_, at) => request.arguments.every((word, n) => process.argv[at + n] === word));
if (ours >= 0) process.argv.splice(ours, request.arguments.length);

function clean(_, value) {
  if (typeof value !== "string") return value;
  const half = TEXT_LIMIT / 2;
  const text = value.length > TEXT_LIMIT ? `${value.slice(0, half)}\n...\n${value.slice(-half)}` : value;
  return text.replace(LONE_SURROGATE, "\ufffd");
}

// One write that waits for nothing, so the events survive a crash or an endless loop.
function send(...list) {
  if (list.length) writeSync(events, list.map((event) => `${stringify(event, clean)}\n`).join(""));
}

// The keys of the tests to run, which ratchet writes in answer to an "ask" event.
async function order(answer) {
  while (!existsSync(join(__dirname, answer))) {
    if (!existsSync(__dirname)) throw new Error("ratchet has gone.");
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  return read(answer).run;
}

const unwanted = new Set(request.unwanted);
const holdsSelectedTests = (path) => !unwanted.has(path);

module.exports = { holdsSelectedTests, order, request, send };
