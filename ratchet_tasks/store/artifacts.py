"""Where a run keeps logs, traces and transcripts."""

import os
from pathlib import Path

import msgspec

from ratchet_tasks.system.files import MIB, safe_name
from ratchet_tasks.system.output import Output
from ratchet_tasks.verdict.outcome import Outcome

LOG_LIMIT = 1 * MIB


class Artifacts(msgspec.Struct, frozen=True):
    """A folder for evidence. `prefix` is its path from `root`, and what the run file holds."""

    root: str
    prefix: str

    @classmethod
    def of_run(cls, root: Path, run_id: str) -> "Artifacts":
        return cls(str(root), f".ratchet/evals/runs/{run_id}/artifacts")

    def below(self, path: str, *names: str) -> "Artifacts":
        """Each of `names` is one folder, whatever it holds."""
        return Artifacts(self.root, "/".join([self.prefix, *map(safe_name, [*path.split("/"), *names])]))

    def place(self, name: str) -> tuple[str, str]:
        """Where to write a file, and the path to store for it."""
        os.makedirs(f"{self.root}/{self.prefix}", exist_ok=True)
        return f"{self.root}/{self.prefix}/{name}", f"{self.prefix}/{name}"

    def write(self, name: str, data: bytes) -> str:
        file, stored = self.place(name)
        Path(file).write_bytes(data)
        return stored

    def keep(self, name: str, data: bytes) -> str | None:
        """Like `write`, but evidence that can't be written costs no verdict."""
        try:
            return self.write(name, data)
        except OSError:
            return None

    def keep_logs(self, streams: dict[str, Output]) -> dict[str, str]:
        """The end of each stream that isn't empty."""
        kept = {n: self.keep(f"{n}.log", out.masked_end(LOG_LIMIT)) for n, out in streams.items() if out.size}
        return {name: path for name, path in kept.items() if path}


def rehome(outcome: Outcome, old_run: str, new_run: str) -> Outcome:
    """The outcome, with its paths leading into another run's artifacts."""
    old, new = (f".ratchet/evals/runs/{run_id}/".encode() for run_id in (old_run, new_run))
    return msgspec.json.decode(msgspec.json.encode(outcome).replace(old, new), type=Outcome)


def copy_artifacts(source: Path, target: Path) -> None:
    """Plain files only: a downloaded shard's link must not pull another file into a report."""
    import shutil

    def links(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if os.path.islink(os.path.join(folder, name))]

    if source.is_dir():
        shutil.copytree(source, target, ignore=links, copy_function=shutil.copyfile, dirs_exist_ok=True)
