"""JSON in which a repeated key is a fault. Decoders let the later one win, which can hide a blocker."""

from typing import Any


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` for `json`."""
    if len(entry := dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return entry
