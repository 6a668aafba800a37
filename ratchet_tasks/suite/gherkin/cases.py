"""Reading one feature file into its cases."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gherkin.errors import CompositeParserException, ParserException
from gherkin.parser import Parser

from ratchet_tasks.suite.case import SKIP_TAG, Case, id_prefix, number_slugs, slugify
from ratchet_tasks.suite.faults import Invalid, quote
from ratchet_tasks.suite.gherkin.limits import read_lines
from ratchet_tasks.suite.gherkin.repair import repair
from ratchet_tasks.system.digests import digest
from ratchet_tasks.verdict.run import Step

ID_TAG = "@id:"
EXPANDED_LIMIT = 32_000_000
_WANTED = {
    "#FeatureLine": "`Feature:`",
    "#ScenarioLine": "`Scenario:`",
    "#ExamplesLine": "`Examples:`",
    "#StepLine": "a step",
    "#TableRow": "a table row",
}
Ast = Any


class _Placed(NamedTuple):
    """A scenario with what it inherits. `context` is the Gherkin above it, and `described` adds the prose."""

    scenario: Ast
    inherited_tags: list[str]
    context: str
    described: str


def read_feature(data: bytes, source: str) -> list[Case]:
    """`source` is the file's path from `.ratchet/`."""
    try:
        feature = _parse(repair(read_lines(data)))
        return _cases(feature, source) if feature else []
    except Invalid as invalid:
        raise invalid.refusal(f".ratchet/{source}") from None


def _parse(text: str) -> Ast:
    try:
        return Parser().parse(text).get("feature")
    except (CompositeParserException, ParserException) as error:
        # The parser's later errors mostly follow from its first.
        first = error.errors[0] if isinstance(error, CompositeParserException) else error
        raise Invalid((first.location["line"], _explain(first))) from None


def _explain(error: ParserException) -> str:
    message = str(error).partition("): ")[2]
    found = re.match(r"(unexpected end of file, )?expected: (.*?)(?:, got '(.*)')?$", message, re.DOTALL)
    if found is None:
        return f"{message}. Correct this line."
    if "#DocStringSeparator, #Other" in found[2]:
        return "the file ends inside a doc string. Close it."
    met = "the file ends" if found[1] else f"{quote(found[3])} stands"
    wanted = " or ".join(name for token, name in _WANTED.items() if token in found[2])
    advice = " Another language needs a first line such as `# language: fr`." * ("#Language" in found[2])
    return f"{met} where Gherkin needs {wanted or 'a keyword after the tags'}.{advice}"


def _cases(feature: Ast, source: str) -> list[Case]:
    placed = list(_within_limit(_scenarios(feature, [], "", "")))
    slugs = _slugs([item.scenario for item in placed])
    cases = []
    for (scenario, tags, context, described), slug in zip(placed, slugs, strict=True):
        examples = _examples_in_use(scenario)
        example_tags = [tag for block in examples for tag in _tags(block) if not tag.startswith(ID_TAG)]
        # Baselines hold this text's digest, so it can never take in descriptions or tags.
        fingerprinted = context + "\n".join(_block(scenario))
        cases.append(
            Case(
                id=f"{id_prefix(source)}{slug}",
                feature=feature["name"],
                scenario=scenario["name"],
                source=source,
                line=scenario["location"]["line"],
                tags=list(dict.fromkeys([*tags, *_tags(scenario), *example_tags])),
                steps=[Step(step["keyword"].strip(), step["text"]) for step in scenario["steps"]],
                then_clauses=list(_then_clauses(scenario["steps"])),
                gherkin=described + "\n".join(_block({**scenario, "examples": examples})),
                scenario_hash=digest(fingerprinted.encode())[:16],
                examples_hash=_skips_hash(scenario["examples"]),
            )
        )
    return cases


def _tags(node: Ast) -> list[str]:
    return [tag["name"] for tag in node["tags"]]


def _examples_in_use(scenario: Ast) -> list[Ast]:
    """Those without `@skip`. If every one has it, they stay, and their tag skips the case."""
    examples: list[Ast] = scenario["examples"]
    in_use = [block for block in examples if SKIP_TAG not in _tags(block)]
    return in_use if any(block["tableBody"] for block in in_use) else examples


def _skips_hash(examples: list[Ast]) -> str | None:
    skips = bytes(SKIP_TAG in _tags(block) for block in examples)
    return digest(skips)[:16] if len(examples) > 1 else None


def _scenarios(parent: Ast, tags: list[str], context: str, described: str) -> Iterator[_Placed]:
    tags = [*tags, *_tags(parent)]
    title = f"{parent['keyword']}: {parent['name']}\n"
    context += title
    described += title + "".join(f"{line}\n" for line in _description(parent))
    for child in parent["children"]:
        if "background" in child:
            background = "\n".join(_block(child["background"])) + "\n"
            context, described = context + background, described + background
        elif "rule" in child:
            yield from _scenarios(child["rule"], tags, context, described)
        else:
            yield _Placed(child["scenario"], tags, context, described)


def _within_limit(placed: Iterator[_Placed]) -> Iterator[_Placed]:
    """Each case gets its own copy of the Background and the inherited tags, so those multiply."""
    size = 0
    for item in placed:
        size += len(item.described) + sum(map(len, item.inherited_tags))
        if size > EXPANDED_LIMIT:
            message = f"the scenarios inherit more than the limit of {EXPANDED_LIMIT:,} characters in all."
            raise Invalid(
                (item.scenario["location"]["line"], f"{message} Shorten the Background or the description.")
            )
        yield item


def _slugs(scenarios: list[Ast]) -> list[str]:
    """A slug that a tag chose is never numbered: one made from a title gives way to it."""
    chosen: dict[str, int] = {}
    for position, scenario in enumerate(scenarios):
        for nth, tag in enumerate(tag for tag in scenario["tags"] if tag["name"].startswith(ID_TAG)):
            name, line = tag["name"].removeprefix(ID_TAG), tag["location"]["line"]
            if nth or not re.fullmatch(r"[\w.-]+", name):
                raise Invalid(
                    (line, f"a scenario takes one {ID_TAG}name, of letters, digits, '-', '_' and '.'.")
                )
            if chosen.setdefault(name, position) != position:
                raise Invalid((line, f"{ID_TAG}{name} is used twice in this file. Rename one."))
    names = {position: name for name, position in chosen.items()}
    titles = [scenario["name"] for position, scenario in enumerate(scenarios) if position not in names]
    numbered = iter(number_slugs(list(map(slugify, titles)), set(chosen)))
    return [names.get(position) or next(numbered) for position in range(len(scenarios))]


def _then_clauses(steps: list[Ast]) -> Iterator[str]:
    under_then = False
    for step in steps:
        if step["keywordType"] in ("Context", "Action", "Outcome"):
            under_then = step["keywordType"] == "Outcome"
        if under_then:
            yield step["text"]


def _block(node: Ast) -> Iterator[str]:
    """A Background, Scenario or Examples as Gherkin again, in one fixed layout."""
    yield f"  {node['keyword']}: {node['name']}".rstrip()
    yield from _description(node)
    for step in node.get("steps", ()):
        yield f"    {step['keyword']}{step['text']}"
        yield from _table(step.get("dataTable", {}).get("rows", ()))
        if "docString" in step:
            lines = ['"""', *step["docString"]["content"].split("\n"), '"""']
            yield from (f"      {line}" for line in lines)
    for examples in node.get("examples", ()):
        yield from _block(examples)
        if "tableHeader" in examples:
            yield from _table([examples["tableHeader"], *examples["tableBody"]])


def _description(node: Ast) -> list[str]:
    return [f"    {line.strip()}" for line in node["description"].split("\n") if line.strip()]


def _table(rows: list[Ast]) -> Iterator[str]:
    for row in rows:
        cells = (cell["value"].replace("\\", "\\\\").replace("|", "\\|") for cell in row["cells"])
        yield "      | " + " | ".join(cells).replace("\n", "\\n") + " |"
