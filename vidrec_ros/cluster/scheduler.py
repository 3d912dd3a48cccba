"""Handing jobs to a Dask scheduler."""

from __future__ import annotations

import logging
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import dask
from distributed import Client, Future, KilledWorker
from distributed.exceptions import WorkerStartTimeoutError

from vidrec_ros.cluster import worker
from vidrec_ros.cluster.installation import SAME_EVERYWHERE, check_versions, installed_versions
from vidrec_ros.errors import JobLost, VidrecError

Shared = TypeVar("Shared")
Result = TypeVar("Result")

CONNECT_TIMEOUT = 5.0  # seconds
WORKER_TIMEOUT = 60.0  # seconds without any worker, in which one may start or restart
TICK = 1.0  # seconds between looks at which workers there are
LARGE_JOBS = {"distributed.admin.large-graph-warning-threshold": "4 GB"}  # a model is meant to be sent


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs tracebacks of what is raised here
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            cause = error.__cause__ or error
            raise VidrecError(f"{address}: no Dask scheduler answers there ({cause}); check the address") from error

    def close(self) -> None:
        self._client.close()

    def check(self, files: Iterable[Path]) -> None:
        """Fail now, not after long work, if a machine has other software, or a worker cannot see these files."""
        sizes = worker.sizes_of(file.absolute() for file in files)
        with self._connected():
            self._wait_for_threads()
            self._check_installations()
            unseen = self._client.run(worker.first_unseen, sizes)
        for address, file in unseen.items():
            if file:
                raise VidrecError(
                    f"{file}: the worker {address} cannot read it, or has another file there; "
                    "mount the same storage at this path on every machine"
                )

    def run(
        self, shared: Shared, jobs: Sequence[tuple[str, Callable[[Shared], Result]]]
    ) -> Generator[Result | JobLost, None, None]:
        """The named jobs' results, in their order. `shared` goes to each worker once. A job's error is raised."""
        results: dict[int, Result | JobLost] = {}
        with self._connected():
            outcomes = self._outcomes(shared, jobs)
            for wanted in range(len(jobs)):
                while wanted not in results:
                    number, result = next(outcomes)
                    results[number] = result
                yield results.pop(wanted)

    def _outcomes(self, shared: Any, jobs: Sequence[tuple[str, Callable[[Any], Any]]]) -> Iterator[tuple[int, Any]]:
        """Numbered. Dask also blames a worker's death on the jobs that queued there, so each suspect is tried alone."""
        # As a task, not as scattered data, so that the scheduler can make it again if its worker dies.
        held = self._submit(worker.unpack, installed_versions(), pickle.dumps(shared))
        suspects = []
        for number, future in self._as_finished(held, {number: job for number, (_, job) in enumerate(jobs)}):
            result = _take_result(future, jobs[number][0])
            if isinstance(result, JobLost):
                suspects.append(number)
            else:
                yield number, result
        for number in suspects:
            name, job = jobs[number]
            [(_, future)] = self._as_finished(held, {number: job})
            yield number, _take_result(future, name)

    def _as_finished(self, held: Future, jobs: dict[int, Callable[[Any], Any]]) -> Iterator[tuple[int, Future]]:
        """No more are sent than there are threads, since the scheduler keeps each in its memory."""
        waiting = deque(jobs)
        running: dict[Future, int] = {}
        finished: SimpleQueue[Future] = SimpleQueue()
        while waiting or running:
            threads = self._wait_for_threads()
            while waiting and len(running) < threads:
                number = waiting.popleft()
                future = self._submit(worker.perform, installed_versions(), pickle.dumps(jobs[number]), held)
                future.add_done_callback(finished.put)
                running[future] = number
            with suppress(Empty):
                future = finished.get(timeout=TICK)
                yield running.pop(future), future

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        with dask.config.set(LARGE_JOBS):
            return self._client.submit(function, *arguments, pure=False)

    def _wait_for_threads(self) -> int:
        try:
            if not self._client.nthreads():  # Dask's wait would not count a busy worker that is short of memory
                self._client.wait_for_workers(1, WORKER_TIMEOUT)
        except WorkerStartTimeoutError as error:
            raise VidrecError(
                f"{self._address}: has had no worker for {WORKER_TIMEOUT:.0f} s; start one with `dask worker`"
            ) from error
        return sum(self._client.nthreads().values())

    def _check_installations(self) -> None:
        try:
            found = {"the scheduler": self._client.run_on_scheduler(installed_versions)}
        except Exception as error:  # Dask hands on whatever went wrong there
            found = {"the scheduler": error}
        for address, answer in self._client.run(installed_versions, on_error="return").items():
            found[f"the worker {address}"] = answer
        for machine, answer in found.items():
            if isinstance(answer, Exception):
                raise VidrecError(f"{machine} cannot load this version of vidrec_ros ({answer}); {SAME_EVERYWHERE}")
            check_versions(machine, answer, installed_versions())

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (CancelledError, OSError) as error:
            raise VidrecError(f"{self._address}: the work there broke off ({error}); see the cluster's logs") from error


def _take_result(future: Future, name: str) -> Any:
    try:
        return future.result()
    except KilledWorker:
        return JobLost(f"{name}: each worker that took it died; see the workers' logs, and give them more memory")
    finally:
        future.release()  # or the job would run again if the worker that holds its result dies
