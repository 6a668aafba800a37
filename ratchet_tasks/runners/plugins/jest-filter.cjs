// Leaves out the files that hold no selected test.
"use strict";
const { arrange } = require("./channel.cjs");

// Jest 30 takes paths, and earlier versions take objects. Each ignores the other form.
module.exports = (paths) => ({ filtered: arrange(paths, String).flatMap((path) => [path, { test: path }]) });
