"""The operators: each finds places in a syntax tree, and says what a faulty program would have there."""

import re
from collections.abc import Callable, Iterator

from ast_grep_py import SgNode

from ratchet_tasks.invariants.mutation.languages import Language, Rule
from ratchet_tasks.invariants.mutation.parsing import Source, is_comment

# A node, and the text that replaces it.
Change = tuple[SgNode, str]


def _both_ways(*pairs: tuple[str, str]) -> dict[str, str]:
    return dict(pairs) | {second: first for first, second in pairs}


_BOUNDARIES = _both_ways(("<", "<="), (">", ">="))
_OPPOSITES = _both_ways(("==", "!="), ("===", "!=="), ("is", "is not"), ("in", "not in"))
_LOGIC = _both_ways(("and", "or"), ("&&", "||")) | {"??": "&&"}
_ARITHMETIC = _both_ways(("+", "-"), ("*", "/"), ("<<", ">>")) | {"%": "*", "//": "*", "**": "*"}
_SWAPS = _BOUNDARIES | _OPPOSITES | _LOGIC | _ARITHMETIC
_ASSIGNMENTS = {f"{old}=": f"{new}=" for old, new in _ARITHMETIC.items()}
_BOOLEANS = _both_ways(("true", "false"), ("True", "False"))
_EMPTY_VALUES = {"None", "null", "undefined", "nil"}
_DECIMAL = re.compile(r"(?:0|[1-9][\d_]*)(?![\d_xXoObB])")


def changes(source: Source, language: Language) -> Iterator[Change]:
    """Every change that the operators can make, but for those in code that can't matter."""
    irrelevant: Rule = {"any": [{"kind": "ERROR"}, *language.irrelevant]}
    relevant = {"not": {"any": [irrelevant, {"inside": {**irrelevant, "stopBy": "end"}}]}}
    calls = {**language.calls, "not": {"has": irrelevant}}
    operators: list[tuple[Rule, Callable[[SgNode, Language], Iterator[Change]]]] = [
        (language.binary_operations, _swap_operator),
        (language.assignments, _swap_operator),
        (language.branches, _negate_condition),
        (language.negations, _drop_negation),
        (language.numbers, _add_one),
        (language.booleans, _flip),
        (language.returned, _return_wrong_value),
        (calls, _remove_call),
    ]
    for places, operator in operators:
        for node in source.find({"all": [places, relevant]}):
            yield from operator(node, language)


def enclosing_function(node: SgNode, language: Language) -> SgNode | None:
    return next((above for above in node.ancestors() if above.matches(**language.functions)), None)


def _swap_operator(node: SgNode, language: Language) -> Iterator[Change]:
    # Subtracting from text never compiles or runs, so it would be caught by any test at all.
    joins_text = _holds_text(node, language)
    for token in node.children():
        old = token.kind()
        new = None if token.is_named() else _SWAPS.get(old) or _ASSIGNMENTS.get(old)
        if new is None or (joins_text and old.rstrip("=") in _ARITHMETIC):
            continue
        if old != "in" or language.grammar == "python":
            yield token, new


def _holds_text(node: SgNode, language: Language) -> bool:
    """A loop, since ast-grep's own `has` recurses, and overflows the stack on a very long sum."""
    pending = node.named_children()
    while pending:
        operand = pending.pop()
        if operand.matches(**language.strings):
            return True
        if operand.kind() == node.kind():
            pending += operand.named_children()
    return False


def _negate_condition(branch: SgNode, language: Language) -> Iterator[Change]:
    # Python's grammar gives no name to the condition of `a if b else c`, or of a comprehension.
    keyword = next((word for word in branch.children() if word.kind() == "if"), None)
    condition = branch.field("condition") or (keyword.next() if keyword else None)
    while condition and condition.kind() == "parenthesized_expression":
        condition = _operand(condition)
    if condition and not _is_negated_by_another_operator(condition, language):
        yield condition, language.negated.format(condition.text())


def _is_negated_by_another_operator(node: SgNode, language: Language) -> bool:
    is_comparison = any(not token.is_named() and token.kind() in _OPPOSITES for token in node.children())
    return is_comparison or node.matches(**language.negations) or node.matches(**language.booleans)


def _drop_negation(node: SgNode, language: Language) -> Iterator[Change]:
    if operand := _operand(node):
        yield node, operand.text()


def _operand(node: SgNode) -> SgNode | None:
    return next((child for child in node.named_children() if not is_comment(child)), None)


def _add_one(node: SgNode, language: Language) -> Iterator[Change]:
    if whole := _DECIMAL.match(node.text()):
        yield node, f"{int(whole[0].replace('_', '')) + 1}{node.text()[whole.end() :]}"


def _flip(node: SgNode, language: Language) -> Iterator[Change]:
    yield node, _BOOLEANS[node.text()]


def _return_wrong_value(value: SgNode, language: Language) -> Iterator[Change]:
    is_constant = value.matches(**language.numbers) or value.matches(**language.booleans)
    if is_constant or is_comment(value) or value.text() in _EMPTY_VALUES:
        return
    function = enclosing_function(value, language)
    declared = function.field(language.result_field) if function else None
    for pattern, template in language.wrong_values.items():
        if re.search(pattern, declared.text() if declared else ""):
            yield value, template.format(value.text())
            return


def _remove_call(statement: SgNode, language: Language) -> Iterator[Change]:
    yield statement, language.removed_call.format(statement.text())
