// Leaves out the files that hold no selected test.
"use strict";
const { holdsSelectedTests } = require("./channel.cjs");

// Jest 30 takes paths, and earlier versions take objects. Each ignores the other form.
module.exports = (paths) => ({ filtered: paths.filter(holdsSelectedTests).flatMap((path) => [path, { test: path }]) });
