"""Bindings as people type them, and what each mistake is told."""

import msgspec
import pytest

from ratchet_tasks.suite.specs import read_spec

PLAIN = "a#b:\n  fixture: shop\n  kind: deterministic\n  check:\n    run: make\n"
COMMAND = "kind: deterministic\nfixture: shop\n"
VALID = COMMAND + "check: {run: make}\n"
MODEL = "kind: llm-judge\nfixture: shop\nsuccess: It adds up\n"
WEB = "kind: web\nfixture: shop\nstart: serve\n"


def read(text):
    return read_spec(text if isinstance(text, bytes) else text.encode(), "s.yaml")


def entry_of(body):
    (entry,) = read("a#b:\n" + "".join(f"  {line}\n" for line in body.splitlines())).entries
    return entry


@pytest.mark.parametrize("typed", ["true", "no", "1.10", "010", "1:10", "2027-01-02", "null", "~", "0x1F"])
def test_a_scalar_is_the_text_as_typed(typed):
    check = entry_of(f"{COMMAND}check:\n  run: {typed}\n  pass: {typed}").binding.check
    assert (check.run, check.condition) == (typed, typed)


def test_numbers_switches_and_blanks_are_read_by_their_key():
    typed = "timeoutMs: 10_000\nsetupTimeoutMs: '6e4'\nexclusive: Yes\nsetupCache: off\n"
    blanks = 'setup: ""\ndescription:\ninclude:\nx-owner: [me]'
    assert msgspec.to_builtins(entry_of(VALID + typed + blanks).binding) == {
        "kind": "deterministic",
        "fixture": "shop",
        "check": {"run": "make"},
        "timeoutMs": 10_000,
        "setupTimeoutMs": 60_000,
        "exclusive": True,
        "setupCache": False,
    }


SAVED = {
    "bom": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "utf-16": PLAIN.encode("utf-16"),
    "document-marks": f"---\n{PLAIN}...\n---\n",
    "json": '{"a#b": {"fixture": "shop", "kind": "deterministic", "check": {"run": "make"}}}',
    "wrapped": "bindings:\n" + "".join(f"  {line}\n" for line in PLAIN.splitlines()),
    "described": PLAIN + "    pass: exit-zero\n  description: Why.\n",
    "merged": "x-a: &a {kind: deterministic, fixture: old}\nx-b: &b {kind: web, check: {run: make}}\n"
    "a#b: {fixture: shop, <<: [*a, *b]}",
}


@pytest.mark.parametrize("how", SAVED)
def test_the_way_a_binding_is_written_does_not_change_it(how):
    found = read(SAVED[how])
    assert (found.faults, found.remarks) == ([], [])
    assert [(e.key, e.binding_hash) for e in found.entries] == [("a#b", read(PLAIN).entries[0].binding_hash)]


MISTAKES = [
    ("fixture: shop", "2: `kind` is missing. Add one of: deterministic, llm-judge, web, tests."),
    ("kind: WEB", "2: `kind` is one of deterministic, llm-judge, web, tests, not 'WEB'. Did you mean 'web'?"),
    ("make test", "2: the binding must be a mapping with a `kind`."),
    (VALID.replace("kind", "Kind"), "2: unknown key 'Kind' in the binding. Did you mean 'kind'?"),
    (COMMAND, "2: `check` is missing from the binding. Add it."),
    (COMMAND + "check: make", "4: `check` must be a mapping, with keys from: run, pass."),
    (COMMAND + "check: {run: a, passes: b}", "4: unknown key 'passes' in `check`. Did you mean 'pass'?"),
    (COMMAND + "check: {run: a, zzz: b}", "4: unknown key 'zzz' in `check`. The keys are: run, pass."),
    (COMMAND + "check:\n  run: a\n  run: b", "6: `run` is given twice. Keep one."),
    (COMMAND + "check:\n  run: [ -f a ]", "5: `run` must be text. Put the value in quotes."),
    (
        COMMAND + "check:\n  run: ! grep a",
        "5: YAML drops the '!' that starts `run`. Put the value in quotes.",
    ),
    (
        COMMAND + "check:\n  run: a\n  pass: #1",
        "6: `pass` is empty. Give it a value; one that starts with `#` needs quotes.",
    ),
    (
        COMMAND + 'check: {run: "tr \\0"}',
        "4: `run` holds a NUL character. Use single quotes to keep a backslash.",
    ),
    (
        COMMAND + "check:\n  run: a\n  pass: 'contains: '",
        "6: `contains:` is empty, so anything would pass. Add the text to look for.",
    ),
    (
        COMMAND + "check:\n  run: a\n  pass: regex:(a",
        "6: invalid regex: Unbalanced parenthesis. Correct it, or use `contains:`.",
    ),
    (
        "kind: deterministic\ncheck: {run: a}",
        "2: `fixture` is missing. Name a folder in .ratchet/evals/fixtures/, or `include`.",
    ),
    *(
        (VALID.replace("shop", name), f"3: the fixture '{name}' is no folder in .ratchet/evals/fixtures/.")
        for name in ("shop/../..", "/srv", ".")
    ),
    (VALID + "include: src", "5: `include` must be a list, such as [a, b]."),
    (VALID + "include:\n- a\n- ../b", "7: '../b' leads out of the project. Give a path from its root."),
    (VALID + "setupInclude: [~/a]", "5: '~/a' leads out of the project. Give a path from its root."),
    (VALID + "hermetic: maybe", "5: `hermetic` must be true or false."),
    *(
        (f"{VALID}timeoutMs: {typed}", "5: `timeoutMs` must be a whole number from 1 to 2147483647.")
        for typed in ("0", "-1", "1.5", "30s", "5.000", "5,000", "1e99")
    ),
    (MODEL + "jury: {votes: 100}", "5: `votes` must be a whole number from 1 to 99."),
    (MODEL + "jury: {quorum: all}", "5: `quorum` is one of majority, unanimous, not 'all'."),
    (MODEL + "agent: {model: big}", "5: an agent has either a `name` or a `command`."),
    (
        MODEL + "agent: {name: codex, cloud: true}",
        "5: `cloud` is for `name: ollama` only.",
    ),
    (MODEL + "inputs: [/etc]", "5: '/etc' leads out of the working copy. Give a path from its root."),
    (MODEL + "inputs: []", "5: `inputs` is an empty list. Fill it or remove it."),
    (WEB + "spec: a\nreadiness: {timeoutMs: 1}", "6: `readiness` takes exactly one of `url` and `command`."),
    (WEB + "spec: a\nreadiness: {command: a}", "6: `timeoutMs` is missing from `readiness`. Add it."),
    (
        WEB + "spec: a\nreadiness:\n  timeoutMs: 1\n  url: localhost:3000",
        "8: `url` must look like http://localhost:3000 or http://localhost:$RATCHET_PORT.",
    ),
    (
        WEB + "spec: ../a\nreadiness: {command: a, timeoutMs: 1}",
        "5: the spec '../a' leads out of the working copy.",
    ),
]


@pytest.mark.parametrize(("body", "expected"), MISTAKES, ids=[expected[:40] for _, expected in MISTAKES])
def test_an_invalid_binding_names_the_line_and_the_fix(body, expected):
    line, _, message = expected.partition(": ")
    entry = entry_of(body)
    assert (entry.binding, entry.fault) == (None, f"s.yaml:{line}: invalid binding 'a#b': {message}")


def test_a_bad_binding_spares_its_neighbours():
    entries = read(f"a#a: {{kind: web}}\n{PLAIN}a#c:\n").entries
    assert [entry.key for entry in entries if entry.binding] == ["a#b"]


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        (PLAIN.replace("  fixture", "\tfixture"), 2, "Indent with spaces, not tabs."),
        (
            PLAIN.replace("fixture: ", "fixture:\xa0"),
            3,
            "no-break space here or just above with a plain one.",
        ),
        (f"```yaml\n{PLAIN}```\n", 1, "Remove the Markdown fence."),
        (f"{PLAIN}<<<<<<< ours\n{PLAIN}", 7, "Resolve the merge conflict."),
        (PLAIN + '    pass: "regex:\\d"\n', 6, "a backslash is special: use single quotes."),
        (PLAIN + "    pass: contains: a\n", 6, "quote a value that holds ': ' or starts with punctuation."),
        (PLAIN + "    pass: *ok\n", 6, "Define it above, or quote a value that starts with `*`."),
        (f"{PLAIN}---\n{PLAIN}", 7, "a second document starts here. Remove the `---` above it."),
        (f"{PLAIN}# café au lait\n".encode("latin-1"), 6, "Save the file as UTF-8."),
        ("- a#b\n", 1, "must be a mapping of case ids to bindings."),
        ("pays:\n  kind: web\n", 1, "features/<file>#<scenario>. Start your own keys with `x-`."),
    ],
)
def test_a_file_that_cannot_be_read_names_the_line_and_the_cause(text, line, advice):
    found = read(text)
    (fault,) = found.faults
    assert (found.entries, fault.split(":")[1], fault[-len(advice) :]) == ([], str(line), advice)


def test_a_stray_key_that_binds_nothing_is_only_remarked_on():
    found = read(f"version: 1\nshared: &shared {{kind: web}}\n{PLAIN}")
    assert (len(found.entries), found.faults, len(found.remarks)) == (1, [], 2)
