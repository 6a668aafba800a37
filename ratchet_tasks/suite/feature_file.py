"""Reading one feature file into its cases."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gherkin.errors import CompositeParserException, ParserException
from gherkin.parser import Parser

from ratchet_tasks.suite.case import Case, number_slugs, slugify
from ratchet_tasks.suite.tidy import Mistake, tidy
from ratchet_tasks.system.digests import digest
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.verdict.run import Step

ID_TAG = "@id:"
LINE_LIMIT = 100_000
Ast = Any


class _Placed(NamedTuple):
    scenario: Ast
    inherited_tags: list[str]
    context: list[str]


def read_feature(data: bytes, source: str) -> list[Case]:
    """`source` is the file's path from `.ratchet/`."""
    try:
        feature = Parser().parse(tidy(_decode(data))).get("feature")
        return _cases(feature, source) if feature else []
    except Mistake as mistake:
        raise Refusal(f".ratchet/{source}:{mistake.line}: {mistake}") from None
    except (CompositeParserException, ParserException) as error:
        first = error.errors[0] if isinstance(error, CompositeParserException) else error
        raise Refusal(f".ratchet/{source}:{first.location['line']}: {_explain(first)}") from None


def _decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Mistake(data.count(b"\n", 0, error.start) + 1, "not UTF-8. Save the file as UTF-8.") from None
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if "\0" in line:
            raise Mistake(number, "holds a NUL character. Save the file as UTF-8.")
        if len(line) > LINE_LIMIT:
            raise Mistake(number, f"this line is longer than the limit of {LINE_LIMIT:,} characters.")
    return text


def _explain(error: ParserException) -> str:
    message = str(error).partition("): ")[2]
    found = re.match(r"(unexpected end of file, )?expected: (.*?)(?:, got '(.*)')?$", message, re.DOTALL)
    if found is None:
        return f"{message}. Correct this line."
    names = {
        "#FeatureLine": "`Feature:`",
        "#ScenarioLine": "`Scenario:`",
        "#ExamplesLine": "`Examples:`",
        "#StepLine": "a step",
        "#TableRow": "a table row",
    }
    wanted = [name for token, name in names.items() if token in found[2]]
    wanted = wanted or [
        "the end of the doc string" if "#DocString" in found[2] else "a keyword after the tags"
    ]
    met = "the file ends" if found[1] else f"'{found[3][:60]}' stands"
    return f"{met} where Gherkin needs {' or '.join(wanted)}."


def _cases(feature: Ast, source: str) -> list[Case]:
    placed = list(_scenarios(feature, [], []))
    chosen = _chosen_slugs([item.scenario for item in placed])
    derived = [slugify(item.scenario["name"]) for item, slug in zip(placed, chosen, strict=True) if not slug]
    numbered = iter(number_slugs(derived, {slug for slug in chosen if slug}))
    cases = []
    for (scenario, tags, context), slug in zip(placed, chosen, strict=True):
        gherkin = "\n".join([*context, *_block(scenario)])
        cases.append(
            Case(
                id=f"{source.rpartition('.')[0]}#{slug or next(numbered)}",
                feature=feature["name"],
                scenario=scenario["name"],
                source=source,
                line=scenario["location"]["line"],
                tags=list(dict.fromkeys([*tags, *_tags(scenario)])),
                steps=[Step(step["keyword"].strip(), step["text"]) for step in scenario["steps"]],
                then_clauses=list(_then_clauses(scenario["steps"])),
                gherkin=gherkin,
                scenario_hash=digest(gherkin.encode())[:16],
            )
        )
    return cases


def _tags(node: Ast) -> list[str]:
    return [tag["name"] for tag in node["tags"]]


def _scenarios(parent: Ast, tags: list[str], context: list[str]) -> Iterator[_Placed]:
    tags = [*tags, *_tags(parent)]
    context = [*context, f"{parent['keyword']}: {parent['name']}"]
    for child in parent["children"]:
        if "background" in child:
            context = [*context, *_block(child["background"])]
        elif "rule" in child:
            yield from _scenarios(child["rule"], tags, context)
        else:
            yield _Placed(child["scenario"], tags, context)


def _chosen_slugs(scenarios: list[Ast]) -> list[str | None]:
    slugs: list[str | None] = []
    seen = set()
    for scenario in scenarios:
        names = [tag.removeprefix(ID_TAG) for tag in _tags(scenario) if tag.startswith(ID_TAG)]
        line = scenario["location"]["line"]
        if len(names) > 1 or (names and not re.fullmatch(r"[\w.-]+", names[0])):
            raise Mistake(line, f"a scenario takes one {ID_TAG}name, of letters, digits, '-', '_' and '.'.")
        if names and names[0] in seen:
            raise Mistake(line, f"{ID_TAG}{names[0]} is used twice in this file. Rename one.")
        seen.update(names)
        slugs.append(names[0] if names else None)
    return slugs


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
    yield from (f"    {line.strip()}" for line in node["description"].split("\n") if line.strip())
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


def _table(rows: list[Ast]) -> Iterator[str]:
    for row in rows:
        cells = (cell["value"].replace("\\", "\\\\").replace("|", "\\|") for cell in row["cells"])
        yield "      | " + " | ".join(cells).replace("\n", "\\n") + " |"
