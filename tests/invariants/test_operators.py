"""What the operators change in each language, and what they leave alone."""

import pytest

from ratchet_tasks.invariants.mutation import operators
from ratchet_tasks.invariants.mutation.edits import Edit
from ratchet_tasks.invariants.mutation.parsing import Source, breaks_syntax, lines_of


def changes(path, code):
    """Each as "old → new". Every one of them must parse."""
    source, found = Source(path, code.encode()), []
    for node, text in operators.changes(source, source.language):
        span = node.range()
        mutant = code[: span.start.index] + text + code[span.end.index :]
        assert not breaks_syntax(Edit(path, code.encode(), mutant.encode())), mutant
        if (source.marked_lines() | source.test_lines()).isdisjoint(lines_of(node)):
            found.append(f"{node.text()} → {text}")
    return sorted(found)


MUTATED = {
    "a.py": (
        "def f(a, b=True):\n  if a < 1_000 and not b:\n    g(a)\n  a *= 2.5\n"
        "  b = [c for c in a if c is not b]\n  return a if b else -a\n",
        "< → <=; 1_000 → 1001; and → or; not b → b; True → False; g(a) → pass; *= → /=; 2.5 → 3.5; "
        "a < 1_000 and not b → not (a < 1_000 and not b); is not → is; b → not (b); a if b else -a → None",
    ),
    "a.js": (
        "async function f(a) { if (a === 0x1f || 'k' in a) await g(); while (a) a -= 1n; return a ?? false }",
        "=== → !==; || → &&; a === 0x1f || 'k' in a → !(a === 0x1f || 'k' in a); await g(); → {}; a → !(a); "
        "-= → +=; 1n → 2n; ?? → &&; false → true; a ?? false → undefined",
    ),
    "a.tsx": (
        "function f(a: 1 | 2): JSX.Element { return <b>{a >= c}</b> }",
        ">= → >; <b>{a >= c}</b> → undefined as never",
    ),
    "a.go": (
        "package a\nfunc f(a int) (int, error) {\n if ok(a) { g(a) }\n return a % b, err\n}\n",
        "ok(a) → !(ok(a)); g(a) → if false { g(a) }; % → *; err → nil",
    ),
    "a.rs": (
        "fn f(a: (u8, u8)) -> bool { if let Some(b) = c { g(b)?; } a.0 > 3u8 }",
        "g(b)?; → {}; > → >=; 3u8 → 4u8; a.0 > 3u8 → !(a.0 > 3u8)",
    ),
    "A.java": (
        "class A { int f() { g(); return a - 1L; } String h() { return !b ? c : null; } }",
        "g(); → {}; - → +; 1L → 2L; a - 1L → 0; !b → b; !b ? c : null → null",
    ),
}


@pytest.mark.parametrize("path", MUTATED)
def test_the_operators(path):
    code, expected = MUTATED[path]
    assert changes(path, code) == sorted(
        expected.replace("; →", "\0").replace("; ", "\n").replace("\0", "; →").split("\n")
    )


LEFT_ALONE = {
    "a.py": '''\
"""1 + 1"""
T = TypeVar("T", covariant=True)
if t.TYPE_CHECKING:
    A = 1
@overload
def f(a: Literal[1], b=2) -> Literal[True]: ...
def g(a: tuple[Literal[0]]):
    self._logger.debug("%d", a + 1)
    assert a > 0
    b = "x" + a + b
    c = a + 1  # ratchet: no-mutate
    return None
if __name__ == "__main__":
    g(1)
''',
    "a.ts": "type A = 1 | true; declare const b = 2; console.log(a + 1); const c = `${a}` + b;",
    "a.js": "function f() { const a = b ?? c ?? d; assert(a > 1); return /* nothing */; }",
    "a.go": 'package a\nfunc f() { log.Printf("%d", a+1); b := make([]int, 0, 8); panic(b) }\n',
    "a.rs": "fn f(a: [u8; 2]) { debug!(1); }\n#[cfg(test)]\n#[allow(x)]\nmod tests { fn g() { h(1); } }\n",
    "A.java": "class A { long serialVersionUID = 1L; @B(1) void f() { LOG.info(a + 1); assert a > 1; } }",
}


@pytest.mark.parametrize("path", LEFT_ALONE)
def test_what_cannot_matter_is_left_alone(path):
    assert changes(path, LEFT_ALONE[path]) == []


def test_only_a_logger_is_taken_for_one():
    assert changes("a.py", "catalog.info(a)\nself.log.append(a)\nmath.log(a)\n") == [
        f"{call} → pass" for call in ("catalog.info(a)", "math.log(a)", "self.log.append(a)")
    ]
