"""Which of a runner's tests one start is about, and in which order."""

from bisect import bisect_left
from functools import cached_property

import msgspec

from ratchet_tasks.runners.names import without_ordinal
from ratchet_tasks.runners.results import Durations, Test, group_of
from ratchet_tasks.runners.shares import Division, Share, bucket
from ratchet_tasks.system.text import between_stars, may_start_with, star_match
from ratchet_tasks.verdict.case_id import id_of_test, split_id
from ratchet_tasks.verdict.scope import Scope


class Selection(msgspec.Struct, frozen=True):
    """What to run. Of `scope`, only `cases`, `ids`, `tags` and `holdout` apply.

    `skip` has globs of ids that are reported as skipped. `shard` is an index from 1 and a total.
    `durations` tell what the suite held last time. If `likely` has the files and names of some tests or
    groups, only those run, in that order. With `fail_fast`, the start stops at the first failure whose id is
    not in `known`. With `verdicts_only`, a failure's message may be a single line.
    """

    scope: Scope = msgspec.field(default_factory=lambda: Scope("store"))
    skip: list[str] = []
    shard: tuple[int, int] | None = None
    durations: Durations = {}
    share: Share | None = None
    workers: int | None = None
    likely: list[tuple[str, str]] = []
    fail_fast: bool = False
    known: list[str] = []
    verdicts_only: bool = False


class Selector:
    """A selection as questions about one runner's files and tests."""

    def __init__(self, runner: str, selection: Selection) -> None:
        self.selection, self._runner, self._prefix = selection, runner, f"{runner}/"
        given = selection.scope
        self._scope = Scope(
            "changes", cases=given.cases, ids=given.ids, tags=given.tags, holdout=given.holdout
        )
        self._covers = self._scope.matcher() if self._scope.is_narrowed() else None
        self._skip = [glob for glob in selection.skip if may_start_with(glob, self._prefix)]
        self._known = set(selection.known)
        self._likely = {entry: place for place, entry in enumerate(dict.fromkeys(selection.likely))}
        self._likely_files = dict.fromkeys(file for file, _ in selection.likely)
        self.division = Division(selection.share, selection.durations) if selection.share else None

    @property
    def is_narrowed(self) -> bool:
        """Whether tests are left out that no other start on this machine runs."""
        return bool(self._covers or self.selection.shard or self._likely)

    @property
    def is_partial(self) -> bool:
        return self.is_narrowed or self.division is not None

    @property
    def chooses_within_files(self) -> bool:
        return bool(self._covers or self._skip or self._likely or self.division)

    @property
    def runs_all_in_order(self) -> bool:
        return not (self.is_partial or self._skip or self.selection.fail_fast)

    def id_of(self, test: Test) -> str:
        return id_of_test(self._runner, test.file, test.name)

    def wants_file(self, file: str) -> bool:
        """False only when no test of that file can be selected."""
        if (shard := self.selection.shard) and bucket(file, shard[1]) != shard[0] - 1:
            return False
        if self.division and not self.division.has_file(file):
            return False
        if self._likely and file not in self._likely_files:
            return False
        start, cases = id_of_test(self._runner, file, ""), self._scope.cases
        if self._scope.ids is not None and start not in self._starts_of_ids:
            return False
        return not cases or any(may_start_with(glob, start) for glob in cases)

    def wants(self, test: Test) -> bool:
        """For a test in a file that is wanted."""
        if self.division and not self.division.has_test(test.file, test.name):
            return False
        if self._likely and self.rank(test) == len(self._likely):
            return False
        return self._covers is None or self._covers(self.id_of(test), test.tags)

    def exact_names(self) -> list[str] | None:
        """The names of the selected tests without ordinals, when the selection spells them all out."""
        if self._likely:
            return sorted({without_ordinal(name) for _, name in self._likely})
        ids, globs = self._scope.ids, list(map(between_stars, self._scope.cases))
        if ids is None:
            if not globs or any(len(parts) > 1 for parts in globs):
                return None
            ids = [parts[0] for parts in globs]
        own = (case_id for case_id in ids if case_id.startswith(self._prefix))
        return sorted({without_ordinal(split_id(case_id)[1]) for case_id in own})

    def unwanted_groups(self) -> dict[str, list[str]]:
        """In each wanted file, the groups that it had last time and that need not even be collected."""
        if self.division:
            return self.division.groups_of_others()
        if (names := self.exact_names()) is None:
            return {}

        def starts_a_name(group: str) -> bool:
            at = bisect_left(names, group)
            return at < len(names) and names[at].startswith(group)

        return {
            file: [group for group in groups if not starts_a_name(group)]
            for file, groups in self.selection.durations.items()
            if self.wants_file(file)
        }

    def skipped_by(self, test: Test) -> str | None:
        return next((g for g in self._skip if star_match(g, self.id_of(test))), None) if self._skip else None

    def is_known(self, test: Test) -> bool:
        return bool(self._known) and self.id_of(test) in self._known

    def rank(self, test: Test) -> int:
        """Lower runs sooner."""
        of_group = self._likely.get((test.file, group_of(test.name)), len(self._likely))
        return self._likely.get((test.file, test.name), of_group)

    @cached_property
    def _starts_of_ids(self) -> set[str]:
        return {f"{split_id(case_id)[0]}#" for case_id in self._scope.ids or ()}
