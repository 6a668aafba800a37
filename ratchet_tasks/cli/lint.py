"""`eval check`: every fault in what the user wrote, with nothing judged."""

from argparse import Namespace
from collections.abc import Iterator
from functools import cache

from ratchet_tasks.cli.check_files import Survey
from ratchet_tasks.cli.common import answer
from ratchet_tasks.plan.cases import plan_case
from ratchet_tasks.suite.bindings import NamedTests
from ratchet_tasks.suite.case import IdGuesser
from ratchet_tasks.suite.config import Config
from ratchet_tasks.suite.manifest import Monotonic, Mutation, Snapshot, load_manifest, manifest_file
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.suite import EVERYTHING, Suite, orphan_warning
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import count, may_start_with
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.verdict.measures import unknown_measure
from ratchet_tasks.verdict.run import CONTRIBUTORS


def check(arguments: Namespace) -> int:
    project, found = Project.find(), []
    try:
        suite = Suite(project)
    except Refusal as refusal:
        suite, found = Suite(project, Config()), [str(refusal)]
    includes = Includes(project)
    found += [*_of_suite(suite, includes), *_of_manifest(project)]
    survey = Survey(suite, includes)
    found += survey.faults
    mask = project.secrets.mask
    faults = list(dict.fromkeys(line for fault in found for line in mask(fault).splitlines()))
    summary = count(len(faults), "fault") if faults else "No faults."
    document = {"ok": not faults, "faults": faults, "checkFiles": survey.found}
    answer(arguments, document, "\n".join([*survey.lines, *faults, summary]))
    return 1 if faults else 0


def _of_suite(suite: Suite, includes: Includes) -> Iterator[str]:
    cases, broken = suite.features.load(EVERYTHING)
    yield from broken.values()
    if not (cases or broken or suite.specs.runners):
        yield ".ratchet/features/: holds no scenario. Write one in a file whose name ends in .feature."
    suite.specs.reject(includes.fault)
    yield from suite.specs.warnings()
    missing_fixture = cache(suite.project.missing_fixture)
    for entry in suite.specs.all_entries():
        fixture = entry.binding.fixture if entry.binding else None
        if fixture and (missing := missing_fixture(fixture)):
            yield f"{entry.where}: {missing}"
    for case in cases:
        preset = plan_case(case, suite.specs, None, list(CONTRIBUTORS)).preset
        if preset and preset.error:
            yield preset.error
    for entry in suite.specs.entries.values():
        for glob in entry.binding.tests if isinstance(entry.binding, NamedTests) else ():
            if not any(may_start_with(glob, f"{name}/") for name in suite.specs.runners):
                yield f"{entry.where}: '{glob}' names no runner's test. An id reads <runner>/<file>#<test>."
    guesser = IdGuesser(case.id for case in cases)
    for entry in suite.orphans(cases):
        yield orphan_warning(entry) + guesser.suggest(entry.key)


def _of_manifest(project: Project) -> Iterator[str]:
    try:
        file, invariants = manifest_file(project), load_manifest(project).active()
    except Refusal as refusal:
        yield str(refusal)
        return
    for invariant in invariants:
        where = f"{project.label(file or '')}: '{invariant.id}':"
        if isinstance(invariant, Monotonic) and (fault := unknown_measure(invariant.measure)):
            yield f"{where} {fault}"
        elif (
            isinstance(invariant, Mutation)
            and invariant.threshold > invariant.budget
            and not invariant.changed
        ):
            yield f"{where} `threshold` is above `budget`, so it can never hold. Lower it."
        elif isinstance(invariant, Snapshot) and not (project.root / invariant.golden).is_file():
            yield f"{where} the golden {invariant.golden} is missing. Save the expected output there."
