"""A setup as the bindings describe it: how the tree that some cases share is made."""

import posixpath
from collections.abc import Iterable

import msgspec

from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.system.digests import fingerprint

SETUP_TIMEOUT_MS = 30 * 60 * 1000
NO_FIXTURE = "project"
Identity = tuple[str | None, str | None, tuple[str, ...]]


class SetupSpec(msgspec.Struct, frozen=True):
    """A fixture, its included files and its setup command. `slot` is its place in the cache."""

    name: str
    slot: str
    fixture: str | None
    command: str | None
    setup_include: tuple[str, ...]
    timeout_ms: int
    cacheable: bool


def identity_of(binding: BaseBinding) -> Identity:
    fixture = binding.fixture and posixpath.normpath(binding.fixture)
    return fixture, binding.setup, tuple(sorted(binding.setup_include))


def setups_for(bindings: Iterable[BaseBinding]) -> dict[Identity, SetupSpec]:
    """Bindings that share a setup share one run of it: the longest limit and the strictest caching."""
    groups: dict[Identity, list[BaseBinding]] = {}
    for binding in bindings:
        groups.setdefault(identity_of(binding), []).append(binding)
    return {identity: _setup(identity, group) for identity, group in groups.items()}


def _setup(identity: Identity, bindings: list[BaseBinding]) -> SetupSpec:
    fixture, command, setup_include = identity
    variant = fingerprint(identity)[:16]
    name = fixture or NO_FIXTURE
    return SetupSpec(
        name=f"{name}@{variant[:6]}" if command or setup_include or not fixture else name,
        slot=f"{fingerprint(fixture)[:8]}-{variant}",
        fixture=fixture,
        command=command,
        setup_include=setup_include,
        timeout_ms=max(binding.setup_timeout_ms or SETUP_TIMEOUT_MS for binding in bindings),
        cacheable=all(binding.setup_cache for binding in bindings),
    )
