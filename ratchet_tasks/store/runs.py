"""Run files, under `.ratchet/evals/runs/`."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from ratchet_tasks.store import documents
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB, make_ignored_folder, read_limited, remove, write_atomic
from ratchet_tasks.system.locks import locked
from ratchet_tasks.system.text import suggest
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import Run

SIZE_LIMIT = 1024 * MIB
RUN_ID = re.compile(r"[0-9]{8}T[0-9]{9}Z-[0-9a-f]{6}")
_STAMP = "%Y%m%dT%H%M%S%f"
_ADVICE = "Restore the file, or make a new run."


def read_run(path: Path, label: str) -> Run:
    run = documents.decode(read_limited(path, SIZE_LIMIT, label), Run, label, _ADVICE)
    if not RUN_ID.fullmatch(run.run_id):
        raise Refusal(f"{label}: '{run.run_id}' is not a run id. {_ADVICE}")
    return run


class Runs:
    """The stored runs of one project."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder = project.runs

    def ids(self) -> list[str]:
        """Oldest first."""
        try:
            names = os.listdir(self.folder)
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(name[:-5] for name in names if name.endswith(".json") and RUN_ID.fullmatch(name[:-5]))

    def new_id(self) -> str:
        """Later than every stored id, so that `latest` holds when a clock was wrong."""
        stamp = datetime.now(UTC).strftime(_STAMP)[:-3]
        if (stored := self.ids()) and stored[-1][:18] >= stamp:
            try:
                after = datetime.strptime(stored[-1][:18], _STAMP) + timedelta(milliseconds=1)
                stamp = after.strftime(_STAMP)[:-3]
            except (ValueError, OverflowError):
                file = self._project.label(self.file(stored[-1]))
                raise Refusal(f"{file}: its name holds no real time. Remove it.") from None
        return f"{stamp}Z-{os.urandom(3).hex()}"

    def resolve(self, typed: str) -> str:
        if RUN_ID.fullmatch(typed) and self.file(typed).exists():
            return typed
        stored = self.ids()
        if typed == "latest" and stored:
            return stored[-1]
        advice = "`ratchet eval runs` lists them." if stored else "There is none yet: `ratchet eval run`."
        raise Refusal(f"Run '{typed}' not found in .ratchet/evals/runs. {advice}")

    def file(self, run_id: str) -> Path:
        return self.folder / f"{run_id}.json"

    def artifacts(self, run_id: str) -> Path:
        return self.folder / run_id / "artifacts"

    def load(self, typed: str) -> Run:
        file = self.file(self.resolve(typed))
        run = read_run(file, self._project.label(file))
        if run.run_id != file.stem:
            raise Refusal(f"{self._project.label(file)}: holds run {run.run_id}. Name the file after it.")
        return run

    def save(self, run: Run) -> None:
        write_atomic(self.file(run.run_id), documents.encode(run))

    @contextmanager
    def holding(self, run_id: str, patience: float = 20) -> Iterator[None]:
        """The right to change a run. The process that makes one holds it until the end."""
        make_ignored_folder(self.folder)
        (self.folder / run_id).mkdir(exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder / run_id / "lock", patience=patience))
            except TimeoutError:
                raise Refusal(f"Run {run_id} is still going on. Wait for it to end.") from None
            yield

    def record(self, typed: str, case_id: str, outcome: Outcome) -> str:
        """Replace one verdict. It edits the raw document, to keep keys that this release doesn't know."""
        run_id = self.resolve(typed)
        case_ids = [case.id for case in self.load(run_id).cases]
        if case_id not in case_ids:
            raise Refusal(f"Case '{case_id}' is not part of run {run_id}.{suggest(case_id, case_ids)}")
        with self.holding(run_id):
            file = self.file(run_id)
            label = self._project.label(file)
            document = documents.decode(file.read_bytes(), dict[str, msgspec.Raw], label, _ADVICE)
            verdicts: dict[str, Any] = msgspec.json.decode(document["verdicts"], type=dict[str, msgspec.Raw])
            replaced = {"replaced": verdicts[case_id]} if case_id in verdicts else {}
            verdicts[case_id] = msgspec.to_builtins(outcome) | replaced
            write_atomic(file, documents.encode({**document, "verdicts": verdicts}))
        return run_id

    def delete(self, run_id: str) -> None:
        self.file(run_id).unlink(missing_ok=True)
        remove(self.folder / run_id)
