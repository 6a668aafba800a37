"""Masking every text in a value that is about to be stored or shown."""

import re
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
    """The value itself when it holds no secret and can be stored, else a copy."""
    return cast(T, _masked(value, secrets, ""))


def _masked(value: Any, secrets: Secrets, field: str) -> Any:
    if isinstance(value, str):
        is_structural = field in _STRUCTURAL or field.endswith(_STRUCTURAL_ENDINGS)
        return _storable(value if is_structural else secrets.mask(value))
    if field == "scope" or _is_clean(value, secrets):
        return value
    if isinstance(value, msgspec.Struct):
        fields = {name: _masked(getattr(value, name), secrets, name) for name in value.__struct_fields__}
        return msgspec.structs.replace(value, **fields)
    if isinstance(value, dict):
        return {_masked(key, secrets, "id"): _masked(item, secrets, field) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_masked(item, secrets, field) for item in value)
    return value


def _is_clean(value: Any, secrets: Secrets) -> bool:
    """MessagePack holds each text as it is, so one search covers the whole value."""
    try:
        packed = msgspec.msgpack.encode(value)
    except UnicodeEncodeError:
        return False
    return secrets.mask_bytes(packed) == packed


def _storable(text: str) -> str:
    """Python reads a file's name that isn't UTF-8 with lone surrogates, which JSON can't hold."""
    return text if text.isascii() else re.sub(r"[\ud800-\udfff]", "\ufffd", text)
