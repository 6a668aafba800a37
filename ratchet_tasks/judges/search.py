"""A regex search in a process of its own, which a time limit or Ctrl-C can end.

Run as `python -m`. Stdin is the pattern as a line of JSON, then the text. It prints True or False.
"""

import json
import sys

from ratchet_tasks.suite.js_regex import compile_js

if __name__ == "__main__":
    pattern, _, text = sys.stdin.buffer.read().decode(errors="replace").partition("\n")
    print(compile_js(json.loads(pattern)).search(text) is not None)
