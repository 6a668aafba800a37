"""Catching a pattern binding whose check passes when no test has the scenario's name."""

from msgspec.structs import replace

from ratchet_tasks.judges.job import Need
from ratchet_tasks.ledger.events import Warned
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.setups.naming import Named
from ratchet_tasks.steps.case import case_job
from ratchet_tasks.suite.bindings import Deterministic
from ratchet_tasks.verdict.case_id import split_id
from ratchet_tasks.verdict.outcome import errored

_SELECTORS = {"RATCHET_SCENARIO", "RATCHET_CASE_ID"}
# One plain word, so that it is as harmless in a regex or a `-k` expression as in a name.
_NO_SUCH_SCENARIO = "zqxnosuchscenariozqx"


def cases_by_pattern(planned: list[Planned]) -> list[list[Planned]]:
    """The cases of each pattern binding that has a command."""
    groups: dict[str, list[Planned]] = {}
    for item in planned:
        if (
            item.entry
            and item.entry.is_pattern
            and isinstance(item.binding, Deterministic)
            and not item.preset
        ):
            groups.setdefault(item.entry.key, []).append(item)
    return list(groups.values())


def probe(dispatcher: Dispatcher, cases: list[Planned]) -> None:
    """Run the check for a scenario that doesn't exist. If that passes, none of the cases was checked."""
    entry, binding, job = cases[0].entry, cases[0].binding, case_job(dispatcher, cases[0])
    assert entry is not None and isinstance(binding, Deterministic)
    outcomes = (dispatcher.outcomes.get(item.case.id) for item in cases)
    if not any(outcome and outcome.verdict == "pass" and not outcome.reused_from for outcome in outcomes):
        return
    if _SELECTORS.isdisjoint(Named(binding.check.run, dispatcher.files_of(job.setup, binding)).variables):
        return
    case_id = f"{split_id(job.case.id)[0]}#{_NO_SUCH_SCENARIO}"
    decoy = replace(job.case, id=case_id, scenario=_NO_SUCH_SCENARIO)
    # Alone, since a collision with another case would look like the failure that a sound check gives.
    job = replace(
        job, cases=[decoy], need=Need.MACHINE, meant_to_fail=True, artifacts=job.artifacts.below("probe")
    )
    outcome = dispatcher.run(job, "for a scenario that doesn't exist").outcome_of(decoy)
    fault = outcome.error
    if outcome.verdict == "pass":
        fault = (
            f"{entry.where}: invalid binding '{entry.key}': its check also passes for a scenario that "
            "doesn't exist, so a pass proves nothing. Add a pass condition that only a test that ran can "
            'meet, such as `pass: "1 scenario passed"`.'
        )
        dispatcher.session.emit(Warned(fault))
    if fault:
        passed = (item.case.id for item in cases if dispatcher.outcomes[item.case.id].verdict == "pass")
        dispatcher.conclude(dict.fromkeys(passed, errored(fault)))
