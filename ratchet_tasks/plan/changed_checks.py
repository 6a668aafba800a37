"""Pure: how a suite differs from its base commit's, and the binding that the cross part judges by."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.suite.bindings import BaseBinding, LlmJudge, Runner
from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.config import Config
from ratchet_tasks.suite.manifest import Invariant
from ratchet_tasks.system.diffs import head, unified
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.verdict.run import Change, ChangeKind

B = TypeVar("B", bound=BaseBinding)
# These keys say where and how long a check runs. The cross part shows whether a change hides anything.
_KEYS_OF_RUNNING = (
    *("setup", "setupInclude", "setupCache", "setupTimeoutMs", "include"),
    *("timeoutMs", "exclusive", "hermetic", "split", "description"),
)
_SETTINGS_OF_SPEED = ("jobs", "agentJobs", "cacheDir", "scheduler")
_TITLES = re.compile(r"(?m)^\S.*\n(?:    .*\n)*|^  \S.*\n?")
_DIFF_WINDOW, _DIFF_LINES = 5000, 400


def cross_binding(old: B, new: BaseBinding | None) -> B:
    """The base's check, with what the branch's code needs to run."""
    if new is None:
        return old
    crossed = replace(
        old,
        setup=new.setup,
        setup_include=new.setup_include,
        setup_cache=new.setup_cache,
        setup_timeout_ms=new.setup_timeout_ms,
        include=list(dict.fromkeys([*new.include, *old.include])),
        exclusive=old.exclusive or new.exclusive,
        hermetic=old.hermetic and new.hermetic,
        description=new.description,
    )
    if isinstance(crossed, Runner) and isinstance(new, Runner):
        return replace(crossed, split=new.split)
    return crossed


def settings_for(binding: BaseBinding) -> list[str]:
    """The settings that can change this binding's verdicts."""
    keys = ["flaky", "passEnv", *([] if binding.timeout_ms else ["timeoutMs"])]
    keys += ["jury", "agent"] if isinstance(binding, LlmJudge) else []
    keys += ["skip"] if isinstance(binding, Runner) else []
    return [f"eval.{key}" for key in keys]


def steps_of(case: Case) -> str:
    """Its Gherkin without titles, and without the descriptions of its feature and rule."""
    return _TITLES.sub("", case.gherkin)


def renamed_scenarios(gone: list[Planned], added: list[Planned]) -> dict[str, str]:
    """For each scenario that is gone, the new one with the same steps and check, if any."""

    def essence(item: Planned) -> str:
        return fingerprint(steps_of(item.case), item.binding and _check_of(item.binding))

    waiting = defaultdict(list)
    for item in reversed(added if gone else []):
        waiting[essence(item)].append(item.case.id)
    return {item.case.id: ids.pop() for item in gone if (ids := waiting[essence(item)])}


def text_change(
    kind: ChangeKind, subject: str, old: str, new: str, *, needs_approval: bool = False
) -> Change:
    diff = head(unified(old, new, f"base/{subject}", f"branch/{subject}", _DIFF_WINDOW), _DIFF_LINES)
    return Change(kind, subject, diff, [], needs_approval)


def scenario_change(old: Case, new: Case) -> Change | None:
    if old.gherkin == new.gherkin:
        return None
    texts = (f"{old.gherkin}\n", f"{new.gherkin}\n")
    return text_change("scenario", old.id, *texts, needs_approval=steps_of(old) != steps_of(new))


def binding_change(key: str, old: BaseBinding, new: BaseBinding | None) -> Change | None:
    """A binding that is gone needs no approval itself: its cases are listed as removed."""
    if new and old.fingerprint() == new.fingerprint():
        return None
    is_rebound = new is not None and _check_of(old) != _check_of(new)
    return text_change("binding", key, _as_yaml(old), _as_yaml(new), needs_approval=is_rebound)


def setting_changes(old: Config, new: Config) -> Iterator[Change]:
    before, after = msgspec.to_builtins(old), msgspec.to_builtins(new)
    for key in before | after:
        if before.get(key) != after.get(key) and key not in _SETTINGS_OF_SPEED:
            texts = (_as_yaml({key: side[key]} if key in side else None) for side in (before, after))
            yield text_change("setting", f"eval.{key}", *texts, needs_approval=True)


def invariant_change(old: Invariant, new: Invariant | None) -> Change | None:
    if new and replace(old, description=new.description) == new:
        return None
    return text_change("invariant", f"invariant:{old.id}", _as_yaml(old), _as_yaml(new), needs_approval=True)


def _check_of(binding: BaseBinding) -> dict[str, object]:
    return {key: value for key, value in msgspec.to_builtins(binding).items() if key not in _KEYS_OF_RUNNING}


def _as_yaml(value: object) -> str:
    import yaml

    # No line is wrapped, since a secret could not be masked across the break.
    layout = {"sort_keys": False, "allow_unicode": True, "width": float("inf")}
    return "" if value is None else str(yaml.safe_dump(msgspec.to_builtins(value), **layout))  # type: ignore[call-overload]
