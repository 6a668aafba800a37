"""What the hook remembers between two stops, and its choice between blocking and letting the agent go."""

from contextlib import suppress
from pathlib import Path

import msgspec

from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.files import make_ignored_folder, write_atomic

# Findings whose evidence keeps changing could otherwise take turns at blocking for ever.
_MOST_BLOCKS_IN_A_ROW = 5
_MOST_COMMITS = 200
_MOST_BRANCHES = 50


def memory_file(project: Project) -> Path:
    return project.runs / ".hook"


class Finding(msgspec.Struct):
    """One reason why a run is not green. `evidence` is a fingerprint, and `blocks` how often it may block."""

    title: str
    text: str
    evidence: str
    blocks: int
    is_error: bool = False


class _Branch(msgspec.Struct):
    """How often each finding has blocked, and the evidence with which it was let through."""

    blocked: dict[str, int] = {}
    let_through: dict[str, str] = {}
    in_a_row: int = 0


class Memory(msgspec.Struct):
    """The last result with the state of the tree that it is about, and the commits that the hook trusts.

    `ignored_inputs` are included files that git doesn't list.
    """

    tree: str = ""
    findings: list[Finding] = []
    ignored_inputs: list[str] = []
    trusted: list[str] = []
    branches: dict[str, _Branch] = {}

    @classmethod
    def load(cls, file: Path) -> "Memory":
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(file.read_bytes(), type=cls)
        return cls()

    def save(self, file: Path) -> None:
        make_ignored_folder(file.parent)
        write_atomic(file, msgspec.json.encode(self), sync=False)

    def trust(self, commit: str) -> None:
        self.trusted = [*(other for other in self.trusted if other != commit), commit][-_MOST_COMMITS:]

    def blocking(self, branch_name: str) -> list[Finding]:
        """The findings that block this stop. Asking counts as one block of each."""
        old, new = self.branches.pop(branch_name, _Branch()), _Branch()
        blocking = []
        for finding in self.findings:
            times = old.blocked.get(finding.title, 0)
            is_spent = times >= finding.blocks or old.in_a_row >= _MOST_BLOCKS_IN_A_ROW
            if is_spent or old.let_through.get(finding.title) == finding.evidence:
                new.let_through[finding.title] = finding.evidence
            else:
                new.blocked[finding.title] = times + 1
                blocking.append(finding)
        new.in_a_row = old.in_a_row + 1 if blocking else 0
        self.branches = dict([*self.branches.items(), (branch_name, new)][-_MOST_BRANCHES:])
        return blocking
