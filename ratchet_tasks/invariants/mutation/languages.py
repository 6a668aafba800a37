"""What the syntax seeder knows of each language. Kinds and fields are those of its tree-sitter grammar."""

import posixpath
from typing import Any, NamedTuple

# https://ast-grep.github.io/reference/rule.html
Rule = dict[str, Any]


def kinds(names: str) -> Rule:
    return {"any": [{"kind": name} for name in names.split()]}


def _field(name: str, regex: str) -> Rule:
    return {"has": {"field": name, "regex": regex}}


_LOGGER = r"(?i)^([\w.()]*[._])?(log|logger|logging|slog|klog|glog|console|get_?logger\(.*\))\."
_LEVELS = r"(trace|debug|info|warn|warning|error|exception|critical|fine|severe|log|print)(f|ln|w|Context)?\("
_LOGGING = {"regex": f"{_LOGGER}{_LEVELS}|^debug(log)?\\("}


def _statement(call: Rule) -> Rule:
    return {"kind": "expression_statement", "has": call}


def _returned(statement: str) -> Rule:
    return {"inside": {"kind": statement}, "nthChild": 1}


class Language(NamedTuple):
    """Where a language keeps what the operators change, and how it spells their results.

    The defaults suit most of C's family. In the templates, `{}` is the original code.
    """

    grammar: str
    functions: Rule
    assignments: Rule
    numbers: Rule
    strings: Rule
    # Calls whose result is not used.
    calls: Rule
    # What to return instead, by a regex for the type that the function declares. The first match counts.
    wrong_values: dict[str, str]
    # Nothing inside these is mutated.
    irrelevant: tuple[Rule, ...]
    binary_operations: Rule = kinds("binary_expression")
    # Each has a `condition` field.
    branches: Rule = kinds("if_statement while_statement do_statement ternary_expression")
    negations: Rule = {"kind": "unary_expression", "regex": "^!"}
    booleans: Rule = kinds("true false")
    returned: Rule = _returned("return_statement")
    negated: str = "!({})"
    removed_call: str = "{{}}"
    result_field: str = "return_type"
    last_comment: str = "\n// This comment changes nothing.\n"
    inline_tests: Rule | None = None
    # What test commands print when they could not compile the code.
    compiler_refusal: str | None = None


_PYTHON = Language(
    grammar="python",
    functions=kinds("function_definition"),
    binary_operations=kinds("comparison_operator boolean_operator binary_operator"),
    assignments=kinds("augmented_assignment"),
    branches=kinds("if_statement elif_clause while_statement conditional_expression if_clause"),
    negations=kinds("not_operator"),
    numbers=kinds("integer float"),
    strings=kinds("string concatenated_string"),
    calls=_statement(kinds("call await")),
    wrong_values={"^None$": "{}", "": "None"},
    irrelevant=(
        kinds("type type_alias_statement assert_statement"),
        {"kind": "call", **_LOGGING},
        {"kind": "call", **_field("function", r"(^|\.)(TypeVar|ParamSpec|NewType)$")},
        {"kind": "subscript", **_field("value", r"(^|\.)Literal$")},
        {"kind": "assignment", **_field("type", r"TypeAlias$")},
        {"kind": "decorated_definition", "has": {"kind": "decorator", "regex": r"^@(\w+\.)?overload$"}},
        {"kind": "if_statement", **_field("condition", r"^(\w+\.)?TYPE_CHECKING$|^__name__ == ")},
    ),
    negated="not ({})",
    removed_call="pass",
    last_comment="\n\n# This comment changes nothing.\n",
)

_NULLISH = {"kind": "binary_expression", **_field("operator", r"^\?\?$")}
_JAVASCRIPT = Language(
    grammar="javascript",
    functions=kinds("function_declaration function_expression method_definition arrow_function"),
    binary_operations={
        "kind": "binary_expression",
        # `a && b ?? c` is a syntax error, although the grammar accepts it.
        "not": {"all": [_NULLISH, {"any": [{"has": _NULLISH}, {"inside": _NULLISH}]}]},
    },
    assignments=kinds("augmented_assignment_expression"),
    numbers=kinds("number"),
    strings=kinds("string template_string"),
    calls=_statement(kinds("call_expression await_expression")),
    wrong_values={"": "undefined"},
    irrelevant=(
        {"kind": "call_expression", **_LOGGING},
        {"kind": "call_expression", **_field("function", r"^(console\.)?assert(\.\w+)?$")},
    ),
)

_TYPESCRIPT = _JAVASCRIPT._replace(
    grammar="typescript",
    wrong_values={r"^: void$": "{}", "": "undefined as never"},
    irrelevant=(*_JAVASCRIPT.irrelevant, kinds("literal_type ambient_declaration")),
    compiler_refusal=r"\berror\W.{0,20}TS\d{4}",
)

_GO = Language(
    grammar="go",
    functions=kinds("function_declaration method_declaration func_literal"),
    assignments=kinds("assignment_statement"),
    branches=kinds("if_statement"),
    numbers=kinds("int_literal float_literal"),
    strings=kinds("interpreted_string_literal raw_string_literal"),
    calls=_statement({"kind": "call_expression", "not": _field("function", "^panic$")}),
    returned={
        "inside": {"kind": "expression_list", "inside": {"kind": "return_statement"}},
        "nthChild": {"position": 1, "reverse": True},
    },
    wrong_values={
        r"\berror\)?$|^(\*|\[\]|map\[)": "nil",
        r"\bbool\)?$": "!({})",
        r"\bstring\)?$": '""',
        r"\b(u?int|float)\d*\)?$": "{} + 1",
    },
    irrelevant=(
        {"kind": "call_expression", **_LOGGING},
        {"kind": "call_expression", **_field("function", "^make$")},
    ),
    # Go refuses a variable or an import that is no longer used.
    removed_call="if false {{ {} }}",
    result_field="result",
    compiler_refusal=r"\[build failed\]",
)

_RUST = Language(
    grammar="rust",
    functions=kinds("function_item closure_expression"),
    assignments=kinds("compound_assignment_expr"),
    branches={
        **kinds("if_expression while_expression"),
        "not": {"has": {"field": "condition", **kinds("let_condition let_chain")}},
    },
    # The 0 of `pair.0` is a name.
    numbers={**kinds("integer_literal float_literal"), "not": {"inside": {"kind": "field_expression"}}},
    booleans=kinds("boolean_literal"),
    strings=kinds("string_literal"),
    calls=_statement(kinds("call_expression try_expression await_expression")),
    returned={
        "any": [
            _returned("return_expression"),
            {
                "inside": {"kind": "block", "inside": {"kind": "function_item"}},
                "nthChild": {"position": 1, "reverse": True},
                "not": kinds("expression_statement let_declaration line_comment block_comment"),
            },
        ]
    },
    wrong_values={
        r"^bool$": "!({})",
        r"^Option<": "None",
        r"^([iuf](\d+|size)|String|&('\w+ )?str|Vec<.*)$": "Default::default()",
    },
    irrelevant=(
        kinds("macro_invocation macro_definition attribute_item array_type type_arguments"),
        {"kind": "call_expression", **_field("function", r"\b(with_capacity|reserve)$")},
    ),
    inline_tests={
        **kinds("mod_item function_item impl_item"),
        "follows": {
            "kind": "attribute_item",
            "regex": r"^#\[(cfg\((all\()?|\w+::)?test\b",
            "stopBy": {"not": kinds("attribute_item line_comment")},
        },
    },
    compiler_refusal=r"error\W.{0,20}could not compile",
)

_JAVA = Language(
    grammar="java",
    functions=kinds("method_declaration constructor_declaration lambda_expression"),
    assignments=kinds("assignment_expression"),
    numbers=kinds("decimal_integer_literal decimal_floating_point_literal"),
    strings=kinds("string_literal"),
    calls=_statement(kinds("method_invocation")),
    wrong_values={"^boolean$": "!({})", "^(byte|short|char|int|long|float|double)$": "0", ".": "null"},
    irrelevant=(
        kinds("annotation assert_statement"),
        {"kind": "method_invocation", **_LOGGING},
        {"kind": "variable_declarator", **_field("name", "^serialVersionUID$")},
    ),
    result_field="type",
    compiler_refusal=r"COMPILATION ERROR|Compilation failed|\.java:\d+: error: ",
)

_BY_SUFFIX = {
    suffix: language
    for suffixes, language in (
        (".py", _PYTHON),
        (".js .mjs .cjs .jsx", _JAVASCRIPT),
        (".ts .mts .cts", _TYPESCRIPT),
        (".tsx", _TYPESCRIPT._replace(grammar="tsx")),
        (".go", _GO),
        (".rs", _RUST),
        (".java", _JAVA),
    )
    for suffix in suffixes.split()
}
NAMES = "Python, JavaScript, TypeScript, Go, Rust or Java"

# An agent may seed a fault in these too, and its mutant must parse as well.
_OTHER_GRAMMARS = {
    ".c": "c",
    ".cc": "cpp",
    ".cpp": "cpp",
    ".cs": "csharp",
    ".css": "css",
    ".ex": "elixir",
    ".h": "cpp",
    ".hpp": "cpp",
    ".json": "json",
    ".kt": "kotlin",
    ".lua": "lua",
    ".php": "php",
    ".rb": "ruby",
    ".scala": "scala",
    ".sh": "bash",
    ".swift": "swift",
    ".yaml": "yaml",
    ".yml": "yaml",
}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])


def grammar_of(path: str) -> str | None:
    language = language_of(path)
    return language.grammar if language else _OTHER_GRAMMARS.get(posixpath.splitext(path)[1])
