"""A project's config, features and specs, loaded together."""

from collections.abc import Sequence

from ratchet_tasks.suite.case import Case, IdGuesser, id_prefix
from ratchet_tasks.suite.config import Config, load_config
from ratchet_tasks.suite.features import Features
from ratchet_tasks.suite.parsed import Parsed
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.specs import Entry, Specs
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import may_start_with, star_match
from ratchet_tasks.verdict.scope import Scope

EVERYTHING = Scope("changes")


class Suite:
    """All that the user wrote, but for the manifest."""

    def __init__(self, project: Project, config: Config | None = None) -> None:
        self.project = project
        self._parsed_config = Parsed(project, project.cache(None) / "config", Config)
        self.config = load_config(project, self._parsed_config) if config is None else config
        self.cache = project.cache(self.config.cache_dir)
        self.features = Features(project, self.cache)
        self.specs = Specs(project, self.cache)

    def cases(self, scope: Scope, of_base: Sequence[Case] = ()) -> list[Case]:
        """A glob must match one of them, or a case that only the base commit has."""
        found, faults = self.features.load(scope)
        if faults:
            raise Refusal("\n".join(faults.values()))
        for pattern in scope.cases:
            may_be_a_test = any(may_start_with(pattern, f"{name}/") for name in self.specs.runners)
            if not (may_be_a_test and scope.kind in ("store", "changes")) and not any(
                star_match(pattern, case.id) for case in (*found, *of_base)
            ):
                advice = IdGuesser(case.id for case in found).suggest(pattern)
                raise Refusal(f"No case matches '{pattern}'.{advice or ' `ratchet eval set` lists the ids.'}")
        covers = scope.matcher()
        return [case for case in found if covers(case.id, case.tags)]

    def orphans(self, known: list[Case]) -> list[Entry]:
        """The bindings that match no case of the project. Other files are read only when in doubt."""
        doubtful = self._unmatched(list(self.specs.entries.values()), known)
        if not doubtful:
            return []
        everything, faults = self.features.load(EVERYTHING)
        broken = tuple(map(id_prefix, faults))
        return [entry for entry in self._unmatched(doubtful, everything) if not entry.key.startswith(broken)]

    def _unmatched(self, entries: list[Entry], cases: list[Case]) -> list[Entry]:
        matched = {case.id for case in cases}
        if any(entry.is_pattern for entry in entries):
            matched |= {entry.key for case in cases for entry in self.specs.patterns_for(case.id)}
        return [entry for entry in entries if entry.key not in matched]

    def remember(self) -> None:
        """Keep what was parsed for the next call."""
        self.features.parsed.save()
        self.specs.parsed.save()
        # The config says where the cache is, so it can only be kept where it would be looked for.
        if self.cache == self.project.cache(None):
            self._parsed_config.save()


def orphan_warning(entry: Entry) -> str:
    return f"{entry.where}: the binding '{entry.key}' matches no case."
