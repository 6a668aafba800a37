"""What one run has on one machine: a scratch folder, a way to run commands, and working copies."""

from collections.abc import Collection, Mapping
from pathlib import Path

from ratchet_tasks.system import git
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.launcher import Launcher
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.trees.hashes import Hashes
from ratchet_tasks.workspace.copies import Copies
from ratchet_tasks.workspace.kept import Kept
from ratchet_tasks.workspace.scratch import Scratch
from ratchet_tasks.workspace.snapshots import Snapshots

# When a case of another run starts this one, these describe that case, and none of ours.
_OF_AN_OUTER_RUN = {f"RATCHET_{name}" for name in ("CASE_ID", "FEATURE", "FEATURE_FILE", "SCENARIO", "PORT")}


class Host:
    """What one run has on one machine. `live_paths` are the live project's paths, the real one first."""

    def __init__(
        self,
        live_paths: list[str],
        cache: Path,
        environment: Mapping[str, str],
        secrets: Secrets,
        cancel: Cancel,
        workers: int,
        ignore_env: Collection[str] = (),
    ) -> None:
        self.live_paths = live_paths
        self.cache = cache
        self.ignore_env = ignore_env
        self.cancel = cancel
        self.secrets = secrets
        self.user_env = dict(environment)
        self.env = {
            name: value
            for name, value in git.without_repository(environment).items()
            if name != "OLDPWD" and name not in _OF_AN_OUTER_RUN
        }
        self.hashes = Hashes(cache)
        self.scratch = Scratch(Path(live_paths[0]))
        self._kept = Kept(self.scratch, live_paths[0])
        self.snapshots = Snapshots(self._kept)
        self.copies = Copies(self.scratch, self._kept, workers)
        self.launcher = Launcher(
            self.scratch.folder, self.scratch.marker, self.secrets, cancel, self._kept.folder
        )

    def close(self) -> None:
        try:
            self.launcher.close()
            self.copies.close()
            self.snapshots.close()
            self._kept.close()
            self.hashes.save()
        finally:
            self.scratch.close()
