"""Reading one spec file. A fault in one binding spares its neighbours."""

import unicodedata

from ratchet_tasks.suite import yaml_tree
from ratchet_tasks.suite.bindings import Binding
from ratchet_tasks.suite.faults import Invalid, quote
from ratchet_tasks.suite.specs import Entry, SpecFile
from ratchet_tasks.suite.yaml_shape import convert
from ratchet_tasks.suite.yaml_tree import Node


def read_spec(data: bytes, label: str) -> SpecFile:
    found = SpecFile([], [], [])
    try:
        top = yaml_tree.parse(data)
        if top:
            _collect(top, label, found)
    except Invalid as invalid:
        return SpecFile([], [invalid.describe(label)], [])
    return found


def _collect(mapping: Node, label: str, found: SpecFile) -> None:
    if not mapping.is_map:
        raise Invalid((mapping.line, "must be a mapping of case ids to bindings."))
    for key, line, value in mapping.pairs():
        where = f"{label}:{line}"
        if key.startswith("x-") or (key == "bindings" and value.is_null):
            continue
        if key == "bindings":
            _collect(value, label, found)
        elif "#" in key or "*" in key:
            found.entries.append(_entry(unicodedata.normalize("NFC", key), where, value, label))
        else:
            message = f"{where}: {quote(key)} is no case id, which reads features/<file>#<scenario>."
            # Plain values and holders of an anchor bind nothing, so ignoring them loses no check.
            harmless = value.text is not None or value.anchor
            (found.remarks if harmless else found.faults).append(f"{message} Start your own keys with `x-`.")


def _entry(key: str, where: str, value: Node, label: str) -> Entry:
    try:
        binding: Binding = convert(value, Binding, "the binding")
    except Invalid as invalid:
        return Entry(key, where, None, invalid.describe(label, f"invalid binding '{key}': "))
    return Entry(key, where, binding, None, binding.fingerprint())
