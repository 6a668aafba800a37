"""The part of a file such as pyproject.toml or package.json that tells a test runner what to do."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

Document = dict[str, Any]
KeyPath = tuple[str, ...]
_TEST_SCRIPT = re.compile(
    r"(?:^|[:_-])(?:pre|post)?(?:tests?|e2e|specs?|unit|integration|check|verify)(?:$|[:_-])"
)
CALLS_A_RUNNER = re.compile(
    r"\b(?:pytest|unittest|behave|jest|vitest|cucumber-js|mocha|(?:playwright|go|cargo) test|node --test)\b"
)
# A variable or a rule of a Makefile with the lines that continue it, or else any other line.
_PART_OF_MAKEFILE = re.compile(
    r"(?m)^(?:export +)?(?P<variable>\w+) *[:?+]*=(?:.*\\\n)*.*\n"
    r"|^(?P<target>\w[\w-]*) *:(?:.*\\\n)*.*\n(?:(?:#.*\n|\n)*\t(?:.*\\\n)*.*\n)*|.*\n"
)
# A rule that compiles a test program must follow the branch's source files, and so must one that installs.
_BUILDS = re.compile(r"\$[@^<]|\$[({](?:CC|CXX)\b|\b(?:cc|gcc|clang|g\+\+) |\binstall\b")


class _Format(NamedTuple):
    """How to read and write one kind of file, and the keys of a document that belong to the runner."""

    parse: Callable[[str], Document]
    dump: Callable[[Document], str]
    keys: Callable[[Document], Iterator[KeyPath]]


class Restored(NamedTuple):
    """A file of the branch with the base's runner settings, and both sides' settings as text."""

    content: bytes
    old: str
    new: str


def with_runner_settings(paths: Iterable[str]) -> list[str]:
    endings = tuple(_FORMATS)
    return [path for path in paths if path.endswith(endings) and _format_of(path)]


def settings_in(path: str, data: bytes) -> str:
    """The runner's part of the file, as text in one fixed layout."""
    restored = restore_settings(path, None, data)
    return restored.new if restored else ""


def scripts_of_tests(path: str, read: Callable[[str], bytes]) -> list[str]:
    """The commands with which a file such as package.json or a Makefile starts tests."""
    if (form := _format_of(path)) in (None, _VITE):
        return []
    assert form is not None
    try:
        document = form.parse(read(path).decode("utf-8-sig"))
    except ValueError:
        return []
    return [value for key in form.keys(document) if isinstance(value := _get(document, key), str)]


def restore_settings(path: str, old: bytes | None, new: bytes | None) -> Restored | None:
    """None when the runner's part is the same on both sides. A side without the file is given as None."""
    form = _format_of(path)
    assert form is not None
    try:
        before, after = (form.parse(data.decode("utf-8-sig")) if data else {} for data in (old, new))
    except ValueError:
        # Nothing tells the runner's part from the rest, so all of it counts.
        return Restored(old or b"", *((data or b"").decode(errors="replace") for data in (old, new)))
    keys = list(dict.fromkeys([*form.keys(before), *form.keys(after)]))
    old_part, new_part = _copy(keys, before, {}), _copy(keys, after, {})
    if old_part == new_part:
        return None
    texts = [form.dump(part) if part else "" for part in (old_part, new_part)]
    return Restored(form.dump(_copy(keys, before, after)).encode(), *texts)


def _get(document: Any, path: KeyPath) -> Any:
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _table(document: Document, *path: str) -> Document:
    found = _get(document, path)
    return found if isinstance(found, dict) else {}


def _copy(keys: list[KeyPath], source: Document, target: Document) -> Document:
    """Makes `target` like `source` at these keys."""
    for *above, last in keys:
        if (value := _get(source, (*above, last))) is None:
            _table(target, *above).pop(last, None)
            continue
        table = target
        for key in above:
            table[key] = _table(table, key)
            table = table[key]
        table[last] = value
    return target


def _test_scripts(document: Document, *path: str) -> Iterator[KeyPath]:
    for name, script in _table(document, *path).items():
        if _TEST_SCRIPT.search(name) or CALLS_A_RUNNER.search(str(script)):
            yield *path, name


def _keys_of_pyproject(document: Document) -> Iterator[KeyPath]:
    yield from (("tool", "pytest"), ("tool", "behave"), ("project", "entry-points", "pytest11"))
    for tool, table in (("poe", "tasks"), ("pdm", "scripts"), ("taskipy", "tasks")):
        yield from _test_scripts(document, "tool", tool, table)
    for name in _table(document, "tool", "hatch", "envs"):
        yield from _test_scripts(document, "tool", "hatch", "envs", name, "scripts")


def _keys_of_ini(document: Document) -> Iterator[KeyPath]:
    for section in document:
        if section in ("pytest", "tool:pytest") or section.partition(".")[0] == "behave":
            yield (section,)
        elif section.partition(":")[0] == "testenv":
            yield section, "commands"


def _keys_of_package(document: Document) -> Iterator[KeyPath]:
    yield from (("jest",), ("mocha",), ("ava",))
    yield from _test_scripts(document, "scripts")


def _keys_of_vite(document: Document) -> Iterator[KeyPath]:
    """It is a program, and can't be taken apart. So all of it counts, once it configures vitest."""
    if re.search(r"""\btest["']?\s*:""", document.get("text", "")):
        yield ("text",)


def _keys_of_makefile(document: Document) -> Iterator[KeyPath]:
    for key, text in document.items():
        kind, name, _ = key.split(" ")
        is_test_rule = kind == "target" and (_TEST_SCRIPT.search(name) or CALLS_A_RUNNER.search(text))
        if (is_test_rule and not _BUILDS.search(text)) or (
            kind == "variable" and re.fullmatch(r"\w*TEST(?:_?(?:ARGS|FLAGS|(?:ADD)?OPTS))?", name)
        ):
            yield (key,)


def _parse_makefile(text: str) -> Document:
    """Its parts in order, each under its kind, its name and how often that name came before."""
    document, seen = {}, Counter[str]()
    for part in _PART_OF_MAKEFILE.finditer(text.removesuffix("\n") + "\n"):
        name = f"{part.lastgroup} {part[part.lastgroup] if part.lastgroup else ''}"
        document[f"{name} {seen[name]}"] = part[0]
        seen[name] += 1
    return document


def _parse_toml(text: str) -> Document:
    import tomllib

    return tomllib.loads(text)


def _dump_toml(document: Document) -> str:
    import tomli_w

    return tomli_w.dumps(document)


def _parse_ini(text: str) -> Document:
    import configparser

    parser = configparser.RawConfigParser(strict=False, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    return {section: dict(parser[section]) for section in parser.sections()}


def _dump_ini(document: Document) -> str:
    lines = []
    for section, values in document.items():
        lines += [
            f"[{section}]",
            *(f"{key} = {value}".replace("\n", "\n    ") for key, value in values.items()),
        ]
    return "\n".join([*lines, ""])


def _parse_json(text: str) -> Document:
    if not isinstance(document := json.loads(text), dict):
        raise ValueError("not an object")
    return document


_INI = _Format(_parse_ini, _dump_ini, _keys_of_ini)
_VITE = _Format(lambda text: {"text": text}, lambda d: d.get("text", "export default {}\n"), _keys_of_vite)
_MAKEFILE = _Format(_parse_makefile, lambda d: "".join(d.values()), _keys_of_makefile)
_FORMATS = {
    "pyproject.toml": _Format(_parse_toml, _dump_toml, _keys_of_pyproject),
    "package.json": _Format(_parse_json, lambda d: json.dumps(d, indent=2) + "\n", _keys_of_package),
    "setup.cfg": _INI,
    "tox.ini": _INI,
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile"), _MAKEFILE),
    **{f"vite.config.{ending}": _VITE for ending in ("js", "mjs", "cjs", "ts", "mts", "cts")},
}


def _format_of(path: str) -> _Format | None:
    return _FORMATS.get(path.rpartition("/")[2])
