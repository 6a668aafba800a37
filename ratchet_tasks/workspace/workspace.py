"""How a suite's commands are run. `system/launcher.py` starts and limits them."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

import msgspec

from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.process import Finished, Process
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.working_copy import WorkingCopy


class Workspace(msgspec.Struct):
    """A folder, with the environment and the time limit of the commands that run in it.

    Their output is masked and limited, and a full disk is never taken for their failure.
    """

    host: Host
    folder: str
    env: dict[str, str]
    timeout_ms: int

    def run(
        self,
        command: str | list[str],
        *,
        env: Mapping[str, str] | None = None,
        folder: str | None = None,
        timeout_ms: int | None = None,
        stdin: bytes | None = None,
        linger: bool = False,
        watch: Callable[[Process], bool] | None = None,
    ) -> Finished:
        """`env` is added to the workspace's own. The other keywords are those of `Launcher.run`."""
        done = self.host.launcher.run(
            command,
            folder or self.folder,
            {**self.env, **env} if env else self.env,
            self.timeout_ms if timeout_ms is None else timeout_ms,
            stdin=stdin,
            linger=linger,
            watch=watch,
        )
        if not done.ok:
            self.blame_full_disk(done)
        return done

    def serve(self, command: str) -> AbstractContextManager[Process]:
        """Keep a command running for the length of the block."""
        return self.host.launcher.serve(command, self.folder, self.env)

    def blame_full_disk(self, failed: Finished) -> None:
        """Raises when a failure is the disk's. A command that ran out of room may have cleaned up since."""
        scratch, streams = self.host.scratch, failed.streams.values()
        complained = any(b"No space left on device" in output.masked_end(8192) for output in streams)
        if scratch.is_full(1 << 30) if complained else scratch.is_full():
            raise Unavailable(f"The disk of {os.path.dirname(scratch.folder)} is full. Free some space.")


class CopyWorkspace(Workspace):
    """A workspace in a working copy. With `has_includes`, that holds files of the live project."""

    copy: WorkingCopy
    has_includes: bool = False

    @property
    def side_dir(self) -> str:
        """A folder for side files, outside the copy and emptied with it."""
        return self.copy.side_dir

    @property
    def cache_dir(self) -> str:
        """A folder that a warm copy keeps between runs, for caches that check their entries by content."""
        return self.copy.cache_dir

    def with_hint(self, failure: str, key: str = "include") -> str:
        """With a line on the files and modules named in it that the project has and the copy lacks."""
        if not self.has_includes:
            return failure
        from ratchet_tasks.workspace.left_out import hint

        found = hint(failure, self.folder, self.copy.tree, self.host.live_paths[0], key)
        return f"{failure}\n{found}" if found else failure

    def relative(self, text: str) -> str:
        """Paths in evidence, as they are from the copy's root: the copy is gone when they are read."""
        return text.replace(f"file://{self.folder}/", "").replace(f"{self.folder}/", "")
