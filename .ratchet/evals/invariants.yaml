invariants:
  - id: no-scenario-dropped
    kind: monotonic
    active: true
    measure: scenario-count

  - id: no-clause-dropped
    kind: monotonic
    active: true
    measure: clause-count

  - id: usage-unchanged
    kind: snapshot
    active: true
    golden: .ratchet/evals/golden/usage.txt
    produce:
      run: cd .ratchet/evals/fixtures/tally/src && python3 -B -c 'from tally.cli import main; main()' --help

  - id: money-is-never-a-float
    kind: deterministic
    active: true
    description: Amounts are whole cents until they are printed.
    check:
      run: grep -rn 'float(' .ratchet/evals/fixtures/tally/src --include='*.py'; test $? -eq 1
