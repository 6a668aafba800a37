"""Listing the checks that differ from the base commit's, each with its diff."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ratchet_tasks.plan.changed_checks import invariant_change, text_change
from ratchet_tasks.run.base_suite import BaseSuite
from ratchet_tasks.suite.manifest import Command, Invariant, Snapshot, load_manifest
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.trees.base_files import content_of
from ratchet_tasks.verdict.run import Change

# A regenerated folder of snapshots would otherwise fill the run file.
_MOST_FILE_DIFFS = 200


class ChangeList:
    """The changed checks found so far, and the scenarios, runners and invariants that each concerns."""

    def __init__(self, project: Project, base: BaseSuite) -> None:
        self._project, self._base = project, base
        self._of_suite: dict[tuple[str, str], Change] = {}
        self._of_files: dict[str, list[str]] = defaultdict(list)

    def add(self, change: Change | None, *concerns: str) -> bool:
        """Returns whether there is a change. The scenarios of one pattern binding share theirs."""
        if change:
            kept = self._of_suite.setdefault((change.kind, change.subject), change)
            if change.needs_approval and not kept.needs_approval:
                kept.diff, kept.needs_approval = change.diff, True
            kept.concerns += concerns
        return change is not None

    def add_files(self, paths: Iterable[str], concerns: str) -> None:
        for path in paths:
            self._of_files[path].append(concerns)

    def share(self, runner: str, case_id: str) -> None:
        """What concerns the runner also concerns a scenario that its tests judge."""
        for concerns in (*self._of_files.values(), *(change.concerns for change in self._of_suite.values())):
            if runner in concerns:
                concerns.append(case_id)

    def add_invariants(self, of_base: list[Invariant]) -> list[Invariant]:
        """Returns those that must be evaluated in the base's form too."""
        try:
            own = {item.id: item for item in load_manifest(self._project).invariants}
        except Refusal:
            own = {}
        to_evaluate: list[Invariant] = []
        for item in of_base:
            old_form = self._base.with_old_golden(item)
            changes = (invariant_change(item, own.get(item.id)), self._golden_change(item, old_form))
            is_changed = [self.add(change, f"invariant:{item.id}") for change in changes]
            if any(is_changed) and isinstance(item, Command | Snapshot):
                to_evaluate.append(old_form)
        return to_evaluate

    def finish(self) -> list[Change]:
        return [*self._of_suite.values(), *self._file_changes()]

    def _golden_change(self, item: Invariant, old_form: Invariant) -> Change | None:
        if old_form is item or not (isinstance(item, Snapshot) and isinstance(old_form, Snapshot)):
            return None
        try:
            new = item.read_golden(self._project)
        except Refusal:
            new = ""
        if (old := old_form.read_golden(self._project)) == new:
            return None
        texts = (self._project.secrets.mask(f"{text}\n") for text in (old, new))
        return text_change("invariant", item.golden, *texts, needs_approval=True)

    def _file_changes(self) -> Iterator[Change]:
        files, project = self._base.files, self._project
        paths = [path for path in sorted(self._of_files) if path in files.changes.blobs]
        for number, (path, old) in enumerate(files.old(paths).items()):
            if restored := files.settings.get(path):
                texts = [restored.old, restored.new]
            else:
                texts = [_text_of(file) if number < _MOST_FILE_DIFFS else "" for file in (old, path)]
            subject = project.label(os.path.relpath(path, project.root))
            # Masked first, since a diff cuts long lines and could leave half a secret.
            change = text_change("file", subject, *map(project.secrets.mask, texts))
            yield replace(change, concerns=self._of_files[path])


def _text_of(file: str | None) -> str:
    data = content_of(file) or b""
    return f"({len(data):,} bytes that are not text)\n" if b"\0" in data else data.decode(errors="replace")
