// Runs the likely failures first.
"use strict";
const { arrange } = require("./channel.cjs");

module.exports = class Sequencer {
  sort(files) {
    return arrange(files, (file) => file.path);
  }

  cacheResults() {}
};
