"""Sharing teaching out among threads, which the libraries leave free, and adding up its progress."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import TypeVar

from vidrec_ros.errors import Cancelled

# Told the share that is done, and the step. It may raise `Cancelled`.
Progress = Callable[[float, str], None]
Item = TypeVar("Item")
Result = TypeVar("Result")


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
    """Runs batches of named tasks, one batch after another."""

    def __init__(self, jobs: int, progress: Progress | None) -> None:
        self._jobs, self._progress, self._done = max(1, jobs), progress, 0.0

    def run(self, tasks: Sequence[tuple[str, Callable[[Work], Result]]], until: float) -> list[Result]:
        shares, lock, over = [0.0] * len(tasks), Lock(), False

        def tell(number: int, share: float) -> None:
            if over:
                raise Cancelled("another task failed")
            with lock:
                shares[number] = max(shares[number], share)
                if self._progress:
                    self._progress(self._done + (until - self._done) * sum(shares) / len(tasks), tasks[number][0])

        def perform(number: int) -> Result:
            # The last tasks get the threads that no others will want.
            last_round = len(tasks) % self._jobs
            threads = self._jobs // last_round if number >= len(tasks) - last_round else 1
            work = Work(threads, lambda share: tell(number, share))
            work.reached(0.0)
            result = tasks[number][1](work)
            work.reached(1.0)
            return result

        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                results = list(pool.map(perform, range(len(tasks))))
            finally:
                over = True
        self._done = until
        return results
