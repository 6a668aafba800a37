"""The digest of each case's check files, which a baseline keeps."""

from contextlib import suppress

from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.run.events import ChecksRead
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.trees.check_digests import check_digests, joint_digest, named_checks_in
from ratchet_tasks.trees.check_files import holds_only_tests
from ratchet_tasks.trees.named_checks import NamedChecks
from ratchet_tasks.verdict.case_id import file_of, runner_of


def note_check_hashes(dispatcher: Dispatcher, setup: SetupSpec, work: list[Planned | PlannedRunner]) -> None:
    """A case whose files can't be read has an error of its own, and gets no digest."""
    known: dict[tuple[tuple[str, ...], ...], str] = {}
    named: dict[tuple[str, ...], NamedChecks] = {}
    hashes: dict[str, str] = {}

    def globs_of(binding: BaseBinding) -> list[str]:
        if (key := tuple(binding.include)) not in named:
            named[key] = named_checks_in(dispatcher.files_of(setup, binding))
        return named[key].globs_for(binding)

    def digests_of(binding: BaseBinding) -> dict[str, str]:
        digest_of = dispatcher.session.local.host.hashes.of_file
        return check_digests(dispatcher.files_of(setup, binding), globs_of(binding), digest_of)

    with suppress(OSError, Unavailable):
        for item in work if dispatcher.is_ready(setup) else ():
            if isinstance(item, PlannedRunner):
                tests = [case_id for case_id in list(dispatcher.outcomes) if runner_of(case_id) == item.name]
                hashes |= _of_tests(tests, digests_of(item.binding))
            elif item.binding:
                key = (tuple(item.binding.include), tuple(globs_of(item.binding)))
                hashes[item.name] = known[key] = known.get(key) or joint_digest(digests_of(item.binding))
    dispatcher.session.emit(ChecksRead(hashes))


def _of_tests(tests: list[str], digests: dict[str, str]) -> dict[str, str]:
    """A test rests on its own file and on what all tests share, so a new test file changes no other case."""
    files = {case_id: file_of(case_id) for case_id in tests}
    shared = joint_digest({name: digest for name, digest in digests.items() if not holds_only_tests(name)})
    # For `go` and `junit`, an id names no file.
    everything = joint_digest(digests)
    by_file = {
        file: joint_digest({"": shared, file: digests[file]}) if file in digests else everything
        for file in set(files.values())
    }
    return {case_id: by_file[file] for case_id, file in files.items()}
