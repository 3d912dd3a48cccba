"""Searching in a process of its own. On a thread, the search and the frames would wait for one interpreter."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from vidrec_ros.errors import VidrecError
from vidrec_ros.features.learned import Network
from vidrec_ros.objects.model import Model
from vidrec_ros.recognition.detection.search import Outcome, Request, Search
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.runtime import keep_freed_memory, use_one_thread

NICENESS = 5  # it gives way to the frames, and to the planner


class SearchProcess:
    """For one recognizer at a time, which has the same model. It ends when it is closed, or with its parent."""

    def __init__(self, model: Model, provider: str = "CPUExecutionProvider") -> None:
        self._model, self._provider = model, provider
        self._courier = ThreadPoolExecutor(1, "search")
        self._start()

    def submit(self, request: Request) -> Future[Outcome]:
        # Packed at once, since the frame's thread goes on filling these objects' caches.
        packed = pickle.dumps(request._replace(frame=replace(request.frame)), pickle.HIGHEST_PROTOCOL)
        return self._courier.submit(self._search, packed)

    def close(self) -> None:
        """Returns once the process has ended."""
        self._courier.submit(self._stop)
        self._courier.shutdown()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would inherit the locks of DDS's threads
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        with far_end:
            self._process.start()
        self._ask(pickle.dumps((self._model, self._provider), pickle.HIGHEST_PROTOCOL))

    def _stop(self) -> None:
        self._pipe.close()
        self._process.join()

    def _search(self, packed: bytes) -> Outcome:
        if not self._process.is_alive():
            self._stop()
            self._start()
        return self._ask(packed)

    def _ask(self, packed: bytes) -> Outcome:
        try:
            self._pipe.send_bytes(packed)
            answer: Outcome | Exception = self._pipe.recv()
        except (EOFError, OSError) as error:
            self._stop()
            raise VidrecError(f"the search's process ended with status {self._process.exitcode}") from error
        if isinstance(answer, Exception):
            raise answer
        return answer


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too
    os.nice(NICENESS)
    use_one_thread()
    keep_freed_memory()
    with suppress(EOFError, ConnectionError):  # the parent has gone
        model, provider = pipe.recv()
        try:
            search = Search(Gallery.from_model(model, Network.from_model(model, provider)), alone=False)
        except Exception as error:  # raised again in the parent
            pipe.send(error)
            return
        pipe.send(Outcome([], unfinished=False))
        while True:
            pipe.send(_answer(search, pipe.recv()))


def _answer(search: Search, request: Request) -> Outcome | Exception:
    try:
        return search.run(request)
    except Exception as error:
        return error
