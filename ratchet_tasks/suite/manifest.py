"""The invariant manifest, `.ratchet/evals/invariants.yaml`."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ratchet_tasks.suite.bindings import Check
from ratchet_tasks.suite.faults import Invalid
from ratchet_tasks.suite.misplaced import find_yaml
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.written import YAML_LIMIT, BadValue, Positive, Text, Written
from ratchet_tasks.system.digests import digest, fingerprint
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB, read_limited

GOLDEN_LIMIT = 32 * MIB


class BaseInvariant(Written, frozen=True, kw_only=True, tag_field="kind"):
    """The keys that every kind of invariant has."""

    id: Text
    active: bool
    description: str | None = None
    timeout_ms: Positive | None = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def command(self) -> str | None:
        """What it runs, for reports."""
        return None


class Command(BaseInvariant, frozen=True, kw_only=True, tag="deterministic"):
    """A check that must pass in the project root."""

    check: Check

    @property
    def command(self) -> str:
        return self.check.run


class Produce(Written, frozen=True, kw_only=True):
    """The command that prints a snapshot."""

    run: Text


class Snapshot(BaseInvariant, frozen=True, kw_only=True, tag="snapshot"):
    """A command whose stdout must equal a golden file."""

    golden: Text
    produce: Produce

    @property
    def command(self) -> str:
        return self.produce.run

    def read_golden(self, project: Project) -> str:
        data = read_limited(project.root / self.golden, GOLDEN_LIMIT, self.golden)
        return comparable(data)


class Monotonic(BaseInvariant, frozen=True, kw_only=True, tag="monotonic"):
    """A count that must not fall below the baseline's."""

    measure: Text


class Mutation(BaseInvariant, frozen=True, kw_only=True, tag="mutation"):
    """Tests that must catch the faults that are seeded in the source."""

    test: Text
    budget: Annotated[int, msgspec.Meta(ge=1, le=1000)]
    threshold: Positive
    seeder: Literal["agent", "syntax"] = "agent"
    changed: bool = False
    paths: list[Text] = []
    build: Text | None = None
    survivors: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 0

    @property
    def command(self) -> str:
        return self.test


Invariant = Command | Snapshot | Monotonic | Mutation


class Manifest(Written, frozen=True, kw_only=True):
    """Checks on the run as a whole."""

    invariants: list[Invariant] = []

    def validate(self) -> None:
        seen = set()
        for position, invariant in enumerate(self.invariants):
            if invariant.id in seen:
                raise BadValue(f"the id '{invariant.id}' is used twice. Rename one.", "invariants", position)
            seen.add(invariant.id)

    def active(self) -> list[Invariant]:
        return [invariant for invariant in self.invariants if invariant.active]

    def fingerprint(self, project: Project) -> str:
        goldens = [_golden_digest(project, i) for i in self.active() if isinstance(i, Snapshot)]
        entries = [msgspec.structs.replace(invariant, description=None) for invariant in self.invariants]
        return fingerprint(entries, goldens)[:16]


def comparable(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="backslashreplace").replace("\r\n", "\n").strip()


def _golden_digest(project: Project, invariant: Snapshot) -> str | None:
    try:
        return digest(invariant.read_golden(project).encode())
    except Refusal:
        return None


def manifest_file(project: Project) -> Path | None:
    return find_yaml(project, project.evals / "invariants", "invariants")


def load_manifest(project: Project) -> Manifest:
    file = manifest_file(project)
    if file is None:
        return Manifest()
    from ratchet_tasks.suite.yaml import shape, tree

    label = project.label(file)
    try:
        top = tree.parse(read_limited(file, YAML_LIMIT, label))
        manifest: Manifest = shape.convert(top, Manifest, "the manifest") if top else Manifest()
    except Invalid as invalid:
        raise invalid.refusal(label) from None
    return manifest
