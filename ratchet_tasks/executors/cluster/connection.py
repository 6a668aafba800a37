"""Calls to the workers of a Dask cluster. Every wait ends on an interruption, or if the cluster is lost."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from typing import Any, TypeVar

import dask.config
from dask.utils import parse_timedelta
from distributed import Client

from ratchet_tasks.executors.cluster.messages import build
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Cancelled, Refusal, Unavailable, describe

T = TypeVar("T")
_BEATS_PER_PATIENCE = 15


class Unfit(Exception):
    """One worker can't do what was asked. Another may."""

    def __init__(self, worker: str, reason: str) -> None:
        super().__init__(f"The worker {worker} {reason}")
        self.worker = worker


class WorkerLost(Exception):
    """A task has lost the workers that it was confined to, or the scheduler. It can be sent again."""


def _entry_points() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Nested functions travel by value, so they answer even where ratchet is missing or another version."""

    def answer(needed: str, *arguments: Any) -> tuple[Any, str]:
        try:
            from ratchet_tasks.executors.cluster.messages import build
            from ratchet_tasks.executors.cluster.worker import handle
        except ImportError as error:
            return None, f"can't load ratchet: {error}. Install ratchet {needed} there."
        if build() != needed:
            return None, f"has ratchet {build()}, and this is {needed}. Install the same on both."
        return handle(*arguments)

    def as_task(*arguments: Any) -> tuple[str, Any, str]:
        from distributed import get_worker

        return get_worker().address, *answer(*arguments)

    async def beside_tasks(*arguments: Any) -> tuple[Any, str]:
        import asyncio

        return await asyncio.to_thread(answer, *arguments)

    return as_task, beside_tasks


class Connection:
    """A client of one scheduler. `patience` is the seconds of silence after which a peer counts as lost."""

    def __init__(self, address: str, cancel: Cancel) -> None:
        for name in ("distributed", "asyncio", "tornado"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        self.address, self._cancel = address, cancel
        self.patience = float(parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")) or 30)
        self.threads: dict[str, int] = {}
        self._as_task, self._beside_tasks = _entry_points()
        self._client: Any = None
        self._staffed_at = time.monotonic()
        self._chores: set[asyncio.Task[Any]] = set()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        try:
            self._wait(self._open(), lambda: None)
        except BaseException:
            self.close()
            raise

    def run_task(self, *arguments: object, prefer: str | None, avoid: Collection[str]) -> tuple[str, Any]:
        """The worker that Dask chose, and its answer."""
        allowed = [worker for worker in self.threads if worker not in avoid] if avoid else None

        def check() -> None:
            self._check()
            if allowed is not None and self.threads.keys().isdisjoint(allowed):
                raise WorkerLost

        async def submit() -> Any:
            key = f"ratchet-{os.urandom(8).hex()}"
            loosely = bool(prefer) and allowed is None
            place = {"workers": [prefer] if loosely else allowed, "allow_other_workers": loosely}
            future = self._client.submit(self._as_task, build(), *arguments, key=key, **place)
            try:
                return await future
            finally:
                future.release()

        check()
        try:
            worker, answer, fault = self._wait(submit(), check)
        except (Cancelled, Unavailable, WorkerLost):
            raise
        except Exception as error:
            if isinstance(error, CancelledError) or self._client.status != "running":
                # Dask may yet reconnect.
                self._cancel.sleep(self.patience / _BEATS_PER_PATIENCE)
                raise WorkerLost from None
            raise Unavailable(f"No worker could judge the case: {describe(error)}") from None
        if fault:
            raise Unfit(worker, fault)
        return worker, answer

    def tell(self, worker: str, *arguments: object) -> bool:
        """Whether the worker was still there."""

        def check() -> None:
            self._check()
            if time.monotonic() - started > self.patience and worker not in self.threads:
                raise WorkerLost

        started = time.monotonic()
        with suppress(WorkerLost):
            answers = self._wait(self._broadcast(*arguments, workers=[worker]), check)
            _raise_faults(answers)
            return bool(answers)
        return False

    def keep_in_touch(self, *arguments: object) -> None:
        """From now on, tell all workers this again and again, and keep `threads` current."""

        async def count() -> None:
            with suppress(Exception):
                self.threads = await self._client.nthreads()
                if self.threads:
                    self._staffed_at = time.monotonic()

        async def beat() -> None:
            while True:
                # Not awaited, since one worker that hangs would hold up the others.
                self._start(count())
                self._start(self._broadcast(*arguments))
                await asyncio.sleep(self.patience / _BEATS_PER_PATIENCE)

        self._staffed_at = time.monotonic()
        self._loop.call_soon_threadsafe(self._start, beat())

    def take_leave(self, *arguments: object) -> None:
        """Tell all workers, even after an interruption. A second one ends the wait."""
        deadline = time.monotonic() + self.patience
        told = asyncio.run_coroutine_threadsafe(self._broadcast(*arguments), self._loop)
        while not wait([told], 0.1).done:
            if self._cancel.urgent or self._is_lost() or time.monotonic() > deadline:
                return

    def close(self) -> None:
        async def close() -> None:
            for chore in self._chores:
                chore.cancel()
            if self._client:
                await self._client.close()

        with suppress(Exception):
            asyncio.run_coroutine_threadsafe(close(), self._loop).result(2)

    async def _open(self) -> None:
        limit = self.patience / 3
        try:
            self._client = Client(self.address, asynchronous=True, timeout=limit, set_as_default=False)
            await asyncio.wait_for(self._client, 2 * limit)
        except Exception as error:
            cause = describe(error.__cause__ if isinstance(error.__cause__, Exception) else error)
            advice = "Start one with `dask scheduler`, or correct the address."
            raise Refusal(
                f"No Dask scheduler answers at {self.address}: {cause.rstrip('.')}. {advice}"
            ) from None
        try:
            await asyncio.wait_for(self._client.wait_for_workers(1), limit)
        except Exception:
            raise Refusal(f"The cluster has no workers. Start one: dask worker {self.address}") from None
        try:
            self.threads = await asyncio.wait_for(self._client.nthreads(), self.patience)
            _raise_faults(await asyncio.wait_for(self._broadcast("renew", ""), self.patience))
        except Unfit as unfit:
            raise Refusal(str(unfit)) from None
        except OSError:
            message = f"A worker of the cluster at {self.address} gave no answer in {self.patience:g} s."
            raise Refusal(f"{message} Restart the one that hangs.") from None

    async def _broadcast(self, *arguments: object, workers: list[str] | None = None) -> dict[str, str]:
        """For each worker that answered, its fault or ""."""
        with suppress(Exception):
            answers = await self._client.run(
                self._beside_tasks, build(), *arguments, workers=workers, on_error="return"
            )
            return {w: answer[1] for w, answer in answers.items() if not isinstance(answer, BaseException)}
        return {}

    def _start(self, chore: Coroutine[Any, Any, object]) -> None:
        self._chores.add(task := self._loop.create_task(chore))
        task.add_done_callback(self._chores.discard)

    def _wait(self, work: Coroutine[Any, Any, T], check: Callable[[], None]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            while not wait([future], 0.1).done:
                check()
            return future.result()
        finally:
            future.cancel()

    def _is_lost(self) -> bool:
        return time.monotonic() - self._staffed_at > self.patience

    def _check(self) -> None:
        self._cancel.check()
        if self._is_lost():
            raise Unavailable(f"The cluster at {self.address} has lost its workers or its scheduler.")


def _raise_faults(answers: dict[str, str]) -> None:
    for worker, fault in answers.items():
        if fault:
            raise Unfit(worker, fault)
