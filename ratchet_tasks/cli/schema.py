"""`ratchet schema`: JSON Schemas, generated from the structs that read the files."""

from argparse import Namespace
from typing import Any

import msgspec

from ratchet_tasks.store import documents
from ratchet_tasks.suite.bindings import Binding, Runner
from ratchet_tasks.suite.config import Config
from ratchet_tasks.suite.manifest import Manifest
from ratchet_tasks.system.console import OUT, show
from ratchet_tasks.verdict.assessment import Aggregate, Assessment
from ratchet_tasks.verdict.run import Run

_STORED = {"run": Run, "assessment": Assessment, "aggregate": Aggregate}
_WRITTEN = {"spec": Binding, "config": Config | None, "manifest": Manifest}
_OWN_KEYS: dict[str, Any] = {"^x-": {}}


def schema(arguments: Namespace) -> int:
    name = arguments.format
    shapes = [(_STORED | _WRITTEN)[name], *([Runner] if name == "spec" else [])]
    (top, *others), parts = msgspec.json.schema_components(shapes)
    if name in _WRITTEN:
        for part in parts.values():
            part |= {"additionalProperties": False, "patternProperties": _OWN_KEYS}
            for field in part["properties"].values():
                _loosen(field)
    if name == "spec":
        bindings = {"type": "object", "patternProperties": _OWN_KEYS, "additionalProperties": top}
        # A runner is told by its place, and has no `kind`.
        del parts["Runner"]["properties"]["kind"]
        parts["Runner"]["required"].remove("kind")
        runners = bindings | {"additionalProperties": others[0]}
        top = bindings | {"properties": {"bindings": bindings, "runners": runners}}
    elif name == "config":
        top = {"type": "object", "properties": {"eval": top}}
    if name in _WRITTEN:
        # An empty file is valid.
        top = {"anyOf": [top, {"type": "null"}]}
    dialect = "https://json-schema.org/draft/2020-12/schema"
    show(OUT, documents.encode({"$schema": dialect, "title": f"ratchet {name}", **top, "$defs": parts}))
    return 0


def _loosen(field: dict[str, Any]) -> None:
    """To an editor, `run: true` and `pass: 1.10` are no text, and a blank `skip:` is no list."""
    if field.get("type") == "string":
        field["type"] = ["string", "number", "boolean"]
    elif field.get("type") in ("array", "object"):
        field["type"] = [field["type"], "null"]
    for inner in [*field.get("anyOf", ()), *([field["items"]] if "items" in field else ())]:
        _loosen(inner)
