"""A bench: the setups that one machine has prepared, and the judging of jobs on them."""

import os
import threading
import time
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache

from ratchet_tasks.judges.check import judge_check
from ratchet_tasks.judges.job import Job, JobContext, Judgement
from ratchet_tasks.setups.build import SetupResult, Setups
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import Deterministic, LlmJudge
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.outcome import Outcome, Vote, decided
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.host import Host


class Bench:
    def __init__(self, host: Host, *, jobs: int, agent_jobs: int, fresh: bool) -> None:
        self.host = host
        self.setups = Setups(host, fresh=fresh)
        self._voting = threading.Semaphore(agent_jobs)
        self._cores = threading.Semaphore(jobs)
        self._prepared: dict[str, SetupResult] = {}
        self._preparing: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._records: list[SetupRecord] = []
        self._overlaid = lru_cache(maxsize=2 * jobs + 8)(Tree.overlaid)

    def adopt_cached(self, setup: SetupSpec, source: Tree) -> bool:
        """Whether the cache has the setup up to date."""
        if prepared := self.setups.reuse(setup, source):
            self._keep(prepared)
        return prepared is not None

    def prepare(self, setup: SetupSpec, source: Tree, artifacts: Artifacts) -> None:
        with self._preparing[setup.slot]:
            if setup.slot not in self._prepared:
                with self._cores:
                    self._keep(self.setups.prepare(setup, source, artifacts))

    def release(self, setup: SetupSpec) -> None:
        """Give back the disk space of a setup whose cases are all done."""
        if prepared := self._prepared.pop(setup.slot, None):
            self.host.copies.drop(prepared.tree.base)
            self.setups.release(prepared)

    def close(self) -> None:
        for prepared in self._prepared.values():
            if prepared.holder:
                prepared.holder.close()
        self.setups.drop_those_served()
        self.host.close()

    def new_records(self) -> list[SetupRecord]:
        """What was reused or built since the last call."""
        records = []
        with suppress(IndexError):
            while True:
                records.append(self._records.pop(0))
        return records

    def reusable(self, job: Job, overlay: Tree | None) -> Outcome | None:
        prepared = self._prepared[job.setup.slot]
        same = None if prepared.failure else self._earlier(job, prepared, overlay)
        return same if same and same.verdict != "unjudged" else None

    def judge(self, job: Job, overlay: Tree | None) -> Judgement:
        prepared = self._prepared[job.setup.slot]
        judgement = self._judge_on(prepared, job, overlay)
        if prepared.foreign and judgement.outcome.verdict == "fail" and not job.meant_to_fail:
            return self._judge_on(self._rebuilt(prepared, job), job, overlay)
        judgement.on_foreign_tree = prepared.foreign
        return judgement

    def context(self, job: Job, overlay: Tree | None, prepared: SetupResult | None = None) -> JobContext:
        prepared = prepared or self._prepared[job.setup.slot]
        if overlay is None:
            return JobContext(self.host, job, prepared.tree, [prepared.source])
        tree = self._overlaid(prepared.tree, overlay, prepared.after_setup)
        return JobContext(self.host, job, tree, [prepared.source, overlay])

    def _keep(self, prepared: SetupResult) -> None:
        self._prepared[prepared.setup.slot] = prepared
        if prepared.record:
            self._records.append(prepared.record)

    def _rebuilt(self, foreign: SetupResult, job: Job) -> SetupResult:
        with self._preparing[job.setup.slot]:
            if self._prepared[job.setup.slot] is foreign:
                because = "a case failed on a tree that was built on another machine"
                self._keep(self.setups.prepare(job.setup, foreign.source, job.setup_artifacts, because))
                self.host.copies.drop(foreign.tree.base)
            return self._prepared[job.setup.slot]

    def _judge_on(self, prepared: SetupResult, job: Job, overlay: Tree | None) -> Judgement:
        if prepared.failure:
            outcome = decided("setup", False, f"the setup failed: {prepared.failure}")
            outcome.logs = prepared.record.logs if prepared.record else {}
            return Judgement(outcome, failed_setup=prepared.setup_hash or "")
        same = self._earlier(job, prepared, overlay)
        if same and same.verdict != "unjudged":
            return Judgement(same)
        context = self.context(job, overlay, prepared)
        if isinstance(job.binding, LlmJudge):
            outcome = self._timed(context, same.votes if same else [])
        else:
            with self._cores:
                outcome = self._timed(context, [])
        outcome.setup_hash = prepared.setup_hash
        if job.binding.hermetic or job.seating:
            outcome.inputs_hash = self._inputs_hash(job, prepared, overlay)
        return Judgement(outcome)

    def _timed(self, context: JobContext, kept_votes: list[Vote]) -> Outcome:
        with self.host.turn(alone=context.job.alone):
            started = time.monotonic()
            outcome = self._dispatch(context, kept_votes)
        outcome.duration_ms = round((time.monotonic() - started) * 1000)
        return outcome

    def _dispatch(self, context: JobContext, kept_votes: list[Vote]) -> Outcome:
        binding, seating = context.job.binding, context.job.seating
        if isinstance(binding, Deterministic):
            return judge_check(context, binding.check)
        if isinstance(binding, LlmJudge):
            from ratchet_tasks.judges.jury import Trial

            assert seating is not None
            return Trial(context, binding, seating, self._voting).judge(kept_votes)
        from ratchet_tasks.judges.web.judge import judge_web

        return judge_web(context, binding)

    def _earlier(self, job: Job, prepared: SetupResult, overlay: Tree | None) -> Outcome | None:
        if not job.earlier:
            return None
        now = self._inputs_hash(job, prepared, overlay)
        return next((outcome for outcome in job.earlier if outcome.inputs_hash == now), None)

    def _inputs_hash(self, job: Job, prepared: SetupResult, overlay: Tree | None) -> str:
        trees = (self.setups.digest(prepared), overlay.digest if overlay else None)
        case = (job.case.id, job.case.scenario_hash, job.feature_file)
        judge = (job.binding.fingerprint(), None if job.seating else job.timeout_ms)
        return fingerprint(case, judge, prepared.key.digest if prepared.key else os.uname().sysname, trees)
