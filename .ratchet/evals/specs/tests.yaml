runners:
  tests:
    type: pytest
    run: python -m pytest -n auto --dist loadgroup
    # The tests start the installed commands, so those must be the copy's own.
    setup: python3 -m venv .venv && .venv/bin/pip install --quiet --editable '.[test]'
    setupInclude: [pyproject.toml, README.md, ratchet_tasks/__init__.py]
    timeoutMs: 600000
