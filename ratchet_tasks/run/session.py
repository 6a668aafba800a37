"""What the steps of one run share: the ledger, this machine, and the executor."""

import os
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from ratchet_tasks.executors.executor import Capacity, Executor
from ratchet_tasks.executors.local import LocalExecutor
from ratchet_tasks.ledger.events import CommitRead, Event
from ratchet_tasks.ledger.ledger import Ledger
from ratchet_tasks.ledger.progress import Progress
from ratchet_tasks.ledger.publish import checked_report_files, publish
from ratchet_tasks.run.planning import RunPlan
from ratchet_tasks.store.artifacts import Artifacts, copy_artifacts
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.system import git
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Refusal, Unavailable, describe
from ratchet_tasks.system.files import make_ignored_folder, remove
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.masking import masked
from ratchet_tasks.verdict.report import Report, build_report
from ratchet_tasks.verdict.run import UNSTORED, Problem, Run
from ratchet_tasks.workspace.host import Host

if TYPE_CHECKING:
    from ratchet_tasks.executors.cluster.connection import Connection


def explain(error: Exception) -> str:
    expected = isinstance(error, (Unavailable, Refusal, OSError))
    return plain(
        describe(error) if expected else f"A bug in ratchet:\n{''.join(traceback.format_exception(error))}"
    )


class Session:
    """One run at work. Making one has no effect, so that its steps can be listed without running them.

    `for_report` picks the part of the finished run that is reported.
    """

    def __init__(
        self, plan: RunPlan, for_report: Callable[[Ledger], Run] = lambda ledger: ledger.run
    ) -> None:
        checked_report_files(plan.options)
        self.plan, self._for_report = plan, for_report
        self.cancel = Cancel()
        self.artifacts = Artifacts.of_run(plan.project.root, plan.run.run_id)
        runs = None if plan.run.run_id == UNSTORED else Runs(plan.project)
        self.ledger = Ledger(masked(plan.run, plan.project.secrets), runs)
        self.report: Report | None = None
        self.exit_status: int | None = None
        self._progress = Progress(sum(not item.preset for item in plan.own.planned))
        self._cleanup = ExitStack()
        self._connection: Connection | None = None
        self._local: LocalExecutor | None = None
        self._cluster: Executor | None = None
        self._fault = "the run has not started"
        self._lock = threading.Lock()
        self._at_work = self._starts = 0
        self.reading_commit = threading.Thread(target=self._read_commit, daemon=True)

    def connect(self) -> Capacity:
        """Reach the cluster, if there is one, and tell how much work can be under way at once."""
        plan = self.plan
        address = plan.options.scheduler or plan.config.scheduler
        if not address or not any(part.bindings() for part in plan.parts):
            return Capacity(plan.jobs, plan.config.agent_jobs)
        try:
            from ratchet_tasks.executors.cluster.connection import Connection
        except ModuleNotFoundError as missing:
            advice = "Install ratchet with its `dask` extra, or: pip install distributed"
            raise Refusal(f"A scheduler needs Dask, and {missing.name} is not installed. {advice}") from None
        self._connection = Connection(address, self.cancel)
        self._cleanup.callback(self._connection.close)
        threads = list(self._connection.threads.values()) or [1]
        # Twice the workers' threads, so that none waits for the client between two jobs.
        cores = plan.jobs if plan.options.jobs else 2 * sum(threads)
        return Capacity(cores, plan.config.agent_jobs * len(threads), many_machines=True)

    def start(self) -> None:
        project = self.plan.project
        try:
            make_ignored_folder(project.runs)
            if self.plan.run.run_id == UNSTORED:
                remove(project.runs / UNSTORED)
            for source, target in self.plan.imports.items():
                copy_artifacts(source, target)
        except OSError as error:
            self.emit(Problem("run", f"The run's artifacts can't be stored: {explain(error)}."))
        self.ledger.start()
        self.plan.own.suite.remember()
        self.reading_commit.start()
        self._progress.start()
        self.open_machine()

    def open_machine(self) -> None:
        """A failure is kept, and raised to each step that needs this machine."""
        plan, project = self.plan, self.plan.project
        try:
            host = Host(
                project.spellings(),
                plan.own.suite.cache,
                os.environ,
                project.secrets,
                self.cancel,
                plan.jobs,
                plan.config.ignore_env,
            )
        except (OSError, Unavailable) as error:
            self._fault = describe(error)
            return
        self._local = local = LocalExecutor(host, self.emit, fresh=plan.options.fresh)
        self._cleanup.callback(
            local.setups.cache.tidy, {setup.slot for part in plan.parts for setup in part.setups.values()}
        )
        self._cleanup.callback(local.close)
        if self._connection:
            from ratchet_tasks.executors.cluster.client import ClusterExecutor
            from ratchet_tasks.executors.cluster.messages import RunSettings

            passed = {name: os.environ[name] for name in plan.config.pass_env if name in os.environ}
            token, lease = os.urandom(8).hex(), self._connection.patience
            settings = RunSettings(
                token, passed, host.live_paths, plan.options.fresh, lease, plan.config.ignore_env
            )
            self._cluster = ClusterExecutor(self._connection, host, settings, self.emit)
            self._cleanup.callback(self._cluster.close)

    @property
    def local(self) -> LocalExecutor:
        if self._local is None:
            raise Unavailable(f"No working copy can be made: {self._fault}")
        return self._local

    @property
    def executor(self) -> Executor:
        return self._cluster or self.local

    def emit(self, event: Event) -> None:
        """Every result passes here on its way to the disk or the screen, so this is where it is masked."""
        event = masked(event, self.plan.project.secrets)
        with self._lock:
            self.ledger.record(event)
        self._progress.record(event)

    @contextmanager
    def working(self, name: str, *, notable: bool = False) -> Iterator[Callable[[], bool]]:
        """Show the work in the progress. Yields a test of whether other work has overlapped it."""
        self.cancel.check()
        with self._lock:
            joined, self._at_work, self._starts = self._at_work > 0, self._at_work + 1, self._starts + 1
            number = self._starts
        self._progress.begin(name, notable=notable)
        try:
            yield lambda: joined or self._starts != number
        finally:
            self._progress.end(name)
            with self._lock:
                self._at_work -= 1

    def finish(self) -> None:
        """Store the run, and print its report."""
        self.close()
        self.reading_commit.join()
        self.ledger.finish(
            len(self.plan.invariants), cancelled=bool(self.cancel.signal), stopped=self.plan.is_stopped
        )
        self.report = report = build_report(self._for_report(self.ledger), self.plan.own.reference)
        signal = self.cancel.signal if report.interrupted else 0
        if signal:
            report.status = "incomplete"
        status = publish(report, self.plan.project, self.plan.options)
        self.exit_status = 128 + signal if signal else status

    def close(self) -> None:
        self._progress.close()
        with suppress(OSError):
            self._cleanup.close()

    def _read_commit(self) -> None:
        if not self.plan.run.merged_from:
            self.emit(CommitRead(*git.head(self.plan.project.root)))
