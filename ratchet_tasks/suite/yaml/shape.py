"""A YAML tree into a struct. The struct's types say how to read each scalar."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from msgspec import inspect

from ratchet_tasks.suite.faults import MOST_FAULTS, Fault, Invalid, quote
from ratchet_tasks.suite.written import BadValue
from ratchet_tasks.suite.yaml.altered import refuse_altered
from ratchet_tasks.suite.yaml.tree import Node
from ratchet_tasks.system.text import suggest

T = TypeVar("T")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_type_info = cache(inspect.type_info)


def convert(node: Node, target: Any, name: str) -> Any:
    """Raises Invalid with the faults in the node. Messages call it `name`."""
    return _convert(node, _type_info(target), name)


def _fault(node: Node, message: str) -> Invalid:
    return Invalid((node.line, message))


def _convert(node: Node, info: inspect.Type, name: str) -> Any:
    if node.tag and not node.tag.startswith("tag:yaml.org"):
        raise _fault(node, f"YAML drops the '{node.tag}' that starts {name}. Put the value in quotes.")
    match info:
        case inspect.StrType():
            if node.text:
                refuse_altered(node, name.strip("`"))
            return _text(node, name)
        case inspect.StructType():
            return _struct(node, info, name)
        case inspect.UnionType():
            return _convert(node, _pick(node, info, name), name)
        case inspect.LiteralType():
            return _choice(node, _text(node, name), info.values, name)
        case inspect.IntType():
            return _number(node, info, name)
        case inspect.BoolType():
            if (word := (node.text or "").lower()) not in _BOOLEANS:
                raise _fault(node, f"{name} must be true or false.")
            return _BOOLEANS[word]
        case inspect.ListType():
            if node.is_map or node.text is not None:
                raise _fault(node, f"{name} must be a list, such as [a, b].")
            if info.min_length and not node.items:
                raise _fault(node, f"{name} is an empty list. Fill it or remove it.")
            return _each(node.items, lambda item: _convert(item, info.item_type, name))
        case inspect.DictType(key_type=inspect.LiteralType(values=keys)):
            return _mapping(node, dict.fromkeys(map(str, keys), info.value_type), name)
    raise TypeError(f"no YAML reader for {info}")


def _each(items: list[T], read: Callable[[T], Any]) -> list[Any]:
    values = []
    faults: list[Fault] = []
    for item in items:
        try:
            values.append(read(item))
        except Invalid as invalid:
            faults += invalid.faults
            if len(faults) >= MOST_FAULTS:
                break
    if faults:
        raise Invalid(*faults)
    return values


def _text(node: Node, name: str) -> str:
    if node.text is None:
        raise _fault(node, f"{name} must be text. Put the value in quotes.")
    if not node.text.strip():
        raise _fault(node, f"{name} is empty. Give it a value; one that starts with `#` needs quotes.")
    if "\0" in node.text:
        raise _fault(node, f"{name} holds a NUL character. Use single quotes to keep a backslash.")
    return node.text


def _choice(node: Node, word: str, choices: tuple[Any, ...], what: str) -> str:
    if word not in choices:
        raise _fault(
            node, f"{what} is one of {', '.join(choices)}, not {quote(word)}.{suggest(word, choices)}"
        )
    return word


def _number(node: Node, info: inspect.IntType, name: str) -> int:
    digits = (node.text or "").replace("_", "").strip()
    number = float(digits) if re.fullmatch(r"\+?[0-9]+(\.0)?([eE]\+?[0-9]{1,2})?", digits) else -1
    if not (info.ge or 0) <= number <= (info.le or 0):
        raise _fault(node, f"{name} must be a whole number from {info.ge} to {info.le}.")
    return int(number)


def _pick(node: Node, union: inspect.UnionType, name: str) -> inspect.Type:
    options = [option for option in union.types if not isinstance(option, inspect.NoneType)]
    structs = [option for option in options if isinstance(option, inspect.StructType)]
    if len(structs) < 2:
        return structs[0] if structs and node.is_map else options[0]
    by_kind = {str(struct.tag): struct for struct in structs}
    if not node.is_map:
        raise _fault(node, f"{name} must be a mapping with a `kind`.")
    for key, _, value in node.pairs():
        if key.lower() == "kind":
            return by_kind[_choice(value, _text(value, "`kind`"), tuple(by_kind), "`kind`")]
    raise _fault(node, f"`kind` is missing. Add one of: {', '.join(by_kind)}.")


def _mapping(node: Node, types: dict[str, inspect.Type | None], name: str) -> dict[str, Any]:
    """The value of each known key. One whose type is None is only checked for repeats."""
    if not node.is_map:
        raise _fault(node, f"{name} must be a mapping, with keys from: {', '.join(types)}.")
    values: dict[str, Any] = {}
    seen = set()

    def read(pair: tuple[str, int, Node]) -> None:
        key, line, value = pair
        if key not in types:
            advice = suggest(key, types) or f" The keys are: {', '.join(types)}."
            raise Invalid((line, f"unknown key {quote(key)} in {name}.{advice}"))
        if key in seen:
            raise Invalid((line, f"`{key}` is given twice. Keep one."))
        seen.add(key)
        if (info := types[key]) and not _is_absent(value, info):
            values[key] = _convert(value, info, f"`{key}`")

    _each([pair for pair in node.pairs() if not pair[0].startswith("x-")], read)
    return values


def _is_absent(value: Node, info: inspect.Type) -> bool:
    """An optional key that was left blank counts as not given."""
    if isinstance(info, inspect.UnionType):
        is_optional = info.includes_none
    else:
        is_optional = isinstance(info, (inspect.ListType, inspect.DictType))
    return is_optional and (value.is_null or value.text == "") and not value.tag


def _struct(node: Node, info: inspect.StructType, name: str) -> Any:
    types: dict[str, inspect.Type | None] = {field.encode_name: field.type for field in info.fields}
    values = _mapping(node, {**types, "kind": None} if info.tag else types, name)
    if missing := [f.encode_name for f in info.fields if f.required and f.encode_name not in values]:
        raise Invalid(*((node.line, f"`{key}` is missing from {name}. Add it.") for key in missing))
    cls: Any = info.cls
    # Typing a default out must not change a fingerprint, and msgspec only omits the very same object.
    given = [field for field in info.fields if values.get(field.encode_name, field.default) != field.default]
    written = cls(**{field.name: values[field.encode_name] for field in given})
    try:
        written.validate()
    except BadValue as bad:
        raise _fault(_at(node, bad.path), str(bad)) from None
    return written


def _at(node: Node, path: tuple[str | int, ...]) -> Node:
    for part in path:
        if isinstance(part, int):
            node = node.items[part]
        else:
            node = next(value for key, _, value in node.pairs() if key == part)
    return node
