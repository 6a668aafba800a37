"""Which contributors a run has, given the config and the flags."""

from typing import get_args

from ratchet_tasks.plan.flags import Options
from ratchet_tasks.suite.config import Config, JudgeMode
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import suggest
from ratchet_tasks.verdict.run import CONTRIBUTORS, Contributor


def enabled_by(config: Config) -> set[Contributor]:
    enabled = _under_judge_mode(set(CONTRIBUTORS), config.judge)
    return {name for name in CONTRIBUTORS if config.gate.get(name, name in enabled)}


def resolve_gate(config: Config, options: Options, of_base: Config | None = None) -> list[Contributor]:
    """A branch can't disable a contributor that its base commit enables. Only a flag can."""
    enabled = enabled_by(config) | (enabled_by(of_base) if of_base else set())
    if options.gate is not None:
        enabled = _contributors("--gate", options.gate)
    if options.only is not None:
        enabled &= _contributors("--only", options.only)
    enabled = _under_judge_mode(enabled, options.judge)
    if options.no_llm_judge:
        enabled.discard("llm-judge")
    if options.no_invariants:
        enabled.discard("invariants")
    if not enabled:
        raise Refusal("No contributor is enabled, so nothing would be checked. See eval.gate and the flags.")
    return [name for name in CONTRIBUTORS if name in enabled]


def _contributors(flag: str, typed: str) -> set[Contributor]:
    names = [name.strip() for name in typed.split(",") if name.strip()]
    for name in names:
        if name not in CONTRIBUTORS:
            valid = ", ".join(CONTRIBUTORS)
            raise Refusal(
                f"{flag}: unknown contributor '{name}'. Valid ids: {valid}.{suggest(name, CONTRIBUTORS)}"
            )
    return {name for name in CONTRIBUTORS if name in names}


def _under_judge_mode(enabled: set[Contributor], mode: str | None) -> set[Contributor]:
    match mode:
        case None:
            return enabled
        case "auto":
            return enabled | {"deterministic", "llm-judge"}
        case "deterministic":
            return enabled - {"llm-judge"}
        case "llm-judge":
            return enabled - {"deterministic"}
    raise Refusal(f"--judge: '{mode}' is not one of {', '.join(get_args(JudgeMode))}.")
