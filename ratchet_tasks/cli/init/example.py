"""The suite for a project in which no tests were found."""

EXAMPLE = {
    ".ratchet/features/greeting.feature": """\
Feature: Greeting

  Scenario: Greets by name
    When I run the greeter with "Ada"
    Then it prints "Hello, Ada!"

  Scenario: Needs a name
    When I run the greeter with no name
    Then it exits with status 2
""",
    ".ratchet/evals/specs/greeting.yaml": """\
# Each key is a case id, which `ratchet eval set` lists. A check runs in a throwaway copy of its fixture.
# To judge your project's own files, put `include: [src]` in place of `fixture`.
features/greeting#greets-by-name:
  fixture: greeter
  kind: deterministic
  check:
    run: sh greet.sh Ada
    pass: Hello, Ada!

features/greeting#needs-a-name:
  fixture: greeter
  kind: deterministic
  check:
    run: sh greet.sh; test $? -eq 2
""",
    ".ratchet/evals/fixtures/greeter/greet.sh": """\
[ -n "$1" ] || { echo "Whom should I greet?" >&2; exit 2; }
echo "Hello, $1!"
""",
}
