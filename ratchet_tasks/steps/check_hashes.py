"""The digest of each case's check files, which a baseline keeps."""

from contextlib import suppress

from ratchet_tasks.ledger.events import ChecksRead
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.trees.check_digests import CheckDigests, joint_digest
from ratchet_tasks.trees.check_files import holds_only_tests
from ratchet_tasks.verdict.case_id import file_of, runner_of


def note_check_hashes(dispatcher: Dispatcher, setup: SetupSpec, work: list[Planned | PlannedRunner]) -> None:
    """A case whose files can't be read has an error of its own, and gets no digest."""
    trees: dict[tuple[str, ...], CheckDigests] = {}
    hashes: dict[str, str] = {}
    with suppress(OSError, Unavailable):
        for item in work if dispatcher.is_ready(setup) else ():
            assert item.binding is not None
            if (key := tuple(item.binding.include)) not in trees:
                digest_of = dispatcher.session.local.host.hashes.of_file
                trees[key] = CheckDigests(dispatcher.files_of(setup, item.binding), digest_of)
            digests, of_all = trees[key].of(item.binding)
            if isinstance(item, PlannedRunner):
                tests = [case_id for case_id in list(dispatcher.outcomes) if runner_of(case_id) == item.name]
                hashes |= _of_tests(tests, digests, of_all)
            else:
                hashes[item.name] = of_all
    dispatcher.session.emit(ChecksRead(hashes))


def _of_tests(tests: list[str], digests: dict[str, str], of_all: str) -> dict[str, str]:
    """A test rests on its own file and on what all tests share, so a new test file changes no other case."""
    files = {case_id: file_of(case_id) for case_id in tests}
    shared = joint_digest({name: digest for name, digest in digests.items() if not holds_only_tests(name)})
    # For `go` and `junit`, an id names no file.
    by_file = {
        file: joint_digest({"": shared, file: digests[file]}) if file in digests else of_all
        for file in set(files.values())
    }
    return {case_id: by_file[file] for case_id, file in files.items()}
