- id: ratchet
  name: ratchet
  description: Judge what is staged, by its own checks and by those of HEAD
  entry: ratchet eval run --staged
  args: [--baseline-ref, HEAD, --allow-known-failures, --fail-fast, --no-llm-judge]
  # In an environment of pre-commit's making, the project's tests would lack their dependencies.
  language: system
  pass_filenames: false
  always_run: true
  require_serial: true
  stages: [pre-commit, pre-merge-commit, manual]
