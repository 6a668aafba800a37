"""Carrying out jobs on this machine."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache, partial

from ratchet_tasks.judges.job import EXCLUSIVE_VARIABLE, Job, JobContext, Judgement, Observer
from ratchet_tasks.setups.build import Miss, SetupIdentity, SetupResult, Setups
from ratchet_tasks.setups.case_tree import CaseTree
from ratchet_tasks.setups.secret_inputs import learn_dotenv_files
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.system.locks import locked, machine_lock
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.outcome import decided
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.host import Host


class LocalExecutor:
    """The executor of this machine. `on_setup` is told of each setup that it reuses or builds."""

    def __init__(self, host: Host, on_setup: Callable[[SetupRecord], None], *, fresh: bool) -> None:
        self.host, self.setups, self._on_setup = host, Setups(host, fresh=fresh), on_setup
        self._ready: dict[SetupSpec, SetupResult] = {}
        self._misses: dict[SetupSpec, Miss] = {}
        self._rebuilding: dict[SetupSpec, threading.Lock] = defaultdict(threading.Lock)
        self._case_tree = lru_cache(maxsize=32)(CaseTree)
        self._learn_secrets = lru_cache(maxsize=32)(partial(learn_dotenv_files, secrets=host.secrets))

    def look_up(self, setup: SetupSpec, source: Tree) -> bool:
        self._learn_secrets(source)
        found = self.setups.look_up(setup, source) if setup.command else None
        if isinstance(found, SetupResult):
            self._keep(found)
        elif found:
            self._misses[setup] = found
        return setup in self._ready

    def prepare(self, setup: SetupSpec, source: Tree, artifacts: Artifacts) -> None:
        self._learn_secrets(source)
        miss = self._misses.pop(setup, None) or Miss(source, "its files changed while they were read")
        self._keep(self.setups.prepare(setup, miss, artifacts))

    def identify(self, setup: SetupSpec) -> SetupIdentity | None:
        return None if self._ready[setup].failure else self.setups.identify(self._ready[setup])

    def run(self, job: Job, overlay: Tree | None, observer: Observer | None = None) -> Judgement:
        result = self._ready[job.setup]
        judgement = self._run_on(result, job, overlay, observer)
        if result.foreign and judgement.has_failure and not job.meant_to_fail:
            return self._run_on(self._rebuilt(result, job), job, overlay, observer)
        return judgement

    def context(self, job: Job, overlay: Tree | None, result: SetupResult | None = None) -> JobContext:
        result = result or self._ready[job.setup]
        if overlay:
            self._learn_secrets(overlay)
        return JobContext(
            self.host, job, self._case_tree(self.host, result, overlay, tuple(job.binding.include))
        )

    def release(self, setup: SetupSpec) -> None:
        if result := self._ready.pop(setup, None):
            self.host.copies.drop(result.tree.base)
            self.setups.release(result)

    def close(self) -> None:
        for result in self._ready.values():
            if result.holder:
                result.holder.close()
        self.setups.drop_those_served()
        self.host.close()

    def _keep(self, result: SetupResult) -> None:
        self._ready[result.setup] = result
        if result.record:
            self._on_setup(result.record)

    def _rebuilt(self, foreign: SetupResult, job: Job) -> SetupResult:
        with self._rebuilding[job.setup]:
            if self._ready[job.setup] is foreign:
                miss = Miss(foreign.source, "a case failed on a tree that was built on another machine")
                self._keep(self.setups.prepare(job.setup, miss, job.setup_artifacts))
                self.host.copies.drop(foreign.tree.base)
            return self._ready[job.setup]

    def _run_on(
        self, result: SetupResult, job: Job, overlay: Tree | None, observer: Observer | None
    ) -> Judgement:
        if result.record and result.failure:
            obstacle = decided("setup", False, f"the setup failed: {result.failure}")
            obstacle.logs = result.record.logs
            return Judgement(obstacle=obstacle, setup_failed=True, failed_setup_hash=result.setup_hash)
        # A run that an exclusive case started would otherwise wait for that case for ever.
        waits = job.binding.exclusive and EXCLUSIVE_VARIABLE not in self.host.env
        with locked(machine_lock("exclusive"), pause=self.host.cancel.sleep) if waits else nullcontext():
            started = time.monotonic()
            context = self.context(job, overlay, result)
            context.observer = observer or context.observer
            judgement = job.judge.judge(context)
        judgement.duration_ms = round((time.monotonic() - started) * 1000)
        judgement.setup_hash = result.setup_hash
        for outcome in judgement.outcomes.values():
            outcome.setup_hash = result.setup_hash
        return judgement
