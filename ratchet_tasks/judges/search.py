"""A regex search in a process of its own, which a time limit or Ctrl-C can end.

Run as `python -m`. Stdin is the pattern, a NUL and the text. It prints True or False.
"""

import sys

from ratchet_tasks.suite.js_regex import compile_js

if __name__ == "__main__":
    pattern, _, text = sys.stdin.buffer.read().decode(errors="replace").partition("\0")
    print(compile_js(pattern).search(text) is not None)
