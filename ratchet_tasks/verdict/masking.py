"""Masking every text in a value that is about to be stored or shown."""

from typing import Any, TypeVar, cast

import msgspec

from ratchet_tasks.system.secrets import Secrets

T = TypeVar("T")
# Identifiers, paths and fixed words: with a mask in them, a stored run could not be read or compared.
_STRUCTURAL = frozenset(
    {"id", "ids", "subject", "suspects", "failing", "source", "tags", "scope", "gate", "commit", "part"}
    | {"verdict", "status", "state", "outcome", "kind", "binding_kind", "decision", "severity", "schema"}
    | {"logs", "artifacts", "transcript", "reused_from", "merged_from"}
    | {"concerns", "renamed", "fixture_only", "crossed"}
)
_STRUCTURAL_ENDINGS = ("_id", "_hash", "_path", "_commit")


def masked(value: T, secrets: Secrets) -> T:
    """The value itself when it holds no secret, else a copy."""
    return cast(T, _masked(value, secrets, ""))


def _masked(value: Any, secrets: Secrets, field: str) -> Any:
    if isinstance(value, str):
        return value if field in _STRUCTURAL or field.endswith(_STRUCTURAL_ENDINGS) else secrets.mask(value)
    # MessagePack holds each text as it is, so one search covers the whole value.
    packed = msgspec.msgpack.encode(value)
    if field == "scope" or secrets.mask_bytes(packed) == packed:
        return value
    if isinstance(value, msgspec.Struct):
        fields = {name: _masked(getattr(value, name), secrets, name) for name in value.__struct_fields__}
        return msgspec.structs.replace(value, **fields)
    if isinstance(value, dict):
        return {key: _masked(item, secrets, field) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_masked(item, secrets, field) for item in value)
    return value
