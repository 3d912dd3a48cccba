"""Sharing teaching out among threads or a cluster's workers, and adding up its progress."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

from vidrec_ros.errors import Cancelled, JobLost, NoWeights, VidrecError

if TYPE_CHECKING:
    from vidrec_ros.cluster.scheduler import Cluster

# Told the share that is done, and the step. It may raise `Cancelled`.
Progress = Callable[[float, str], None]
Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")
# Named. Each gets what all of its batch share. To reach a cluster, they and their results must pickle.
Tasks = Sequence[tuple[str, Callable[[Shared, "Work"], Result]]]


class Work:
    """What one task is given: some threads, and someone to tell how far it is."""

    def __init__(self, threads: int = 1, tell: Callable[[float], None] = lambda share: None) -> None:
        self._threads, self._tell, self._share = threads, tell, 0.0

    def reached(self, share: float) -> None:
        self._share = share
        self._tell(share)

    def go_on(self) -> None:
        """The chance to cancel."""
        self._tell(self._share)

    def part(self, start: float, end: float) -> Work:
        """For a step that takes the task from one share to another."""
        return Work(self._threads, lambda share: self.reached(start + share * (end - start)))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        def perform(item: Item) -> Result:
            self.go_on()
            return function(item)

        if self._threads == 1:
            return list(map(perform, items))
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(perform, items))


class Schedule:
    """Runs batches of tasks, one batch after another: on `jobs` threads, or on a cluster."""

    def __init__(self, jobs: int = 1, progress: Progress | None = None, cluster: Cluster | None = None) -> None:
        self._jobs, self._progress, self._cluster, self._done = max(1, jobs), progress, cluster, 0.0

    def run(self, shared: Shared, tasks: Tasks[Shared, Result], until: float) -> list[Result]:
        results = []
        for result in self._run(shared, tasks, until):
            if isinstance(result, JobLost):
                raise result
            results.append(result)
        return results

    def attempt(self, shared: Shared, tasks: Tasks[Shared, Result], until: float) -> list[Result | VidrecError]:
        """A task that is refused, or lost, gives its error, and the others go on."""
        return self._run(shared, [(step, partial(_or_refusal, task)) for step, task in tasks], until)

    def _run(self, shared: Shared, tasks: Tasks[Shared, Result], until: float) -> list[Result | JobLost]:
        shares, lock = [0.0] * len(tasks), Lock()

        def tell(number: int, share: float) -> None:
            with lock:
                shares[number] = max(shares[number], share)
                if self._progress:
                    self._progress(self._done + (until - self._done) * sum(shares) / len(tasks), tasks[number][0])

        results: list[Result | JobLost] = []
        if self._cluster:
            jobs = [(step, partial(_unwatched, task)) for step, task in tasks]
            for number, result in enumerate(self._cluster.run(shared, jobs)):
                results.append(result)
                tell(number, 1.0)
        else:
            results += self._on_threads(shared, tasks, tell)
        self._done = until
        return results

    def _on_threads(
        self, shared: Shared, tasks: Tasks[Shared, Result], tell: Callable[[int, float], None]
    ) -> list[Result]:
        over = False

        def reached(number: int, share: float) -> None:
            if over:
                raise Cancelled("another task failed")
            tell(number, share)

        def perform(number: int) -> Result:
            # The last tasks get the threads that no others will want.
            last_round = len(tasks) % self._jobs
            threads = self._jobs // last_round if number >= len(tasks) - last_round else 1
            work = Work(threads, partial(reached, number))
            work.reached(0.0)
            result = tasks[number][1](shared, work)
            work.reached(1.0)
            return result

        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                return list(pool.map(perform, range(len(tasks))))
            finally:
                over = True


def _unwatched(task: Callable[[Shared, Work], Result], shared: Shared) -> Result:
    return task(shared, Work())


def _or_refusal(task: Callable[[Shared, Work], Result], shared: Shared, work: Work) -> Result | VidrecError:
    try:
        return task(shared, work)
    except (Cancelled, NoWeights):
        raise
    except VidrecError as error:
        return error.with_traceback(None)  # which would keep its frames in memory
