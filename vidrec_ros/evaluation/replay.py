"""Running the recognizer over recordings, in one process, in several or on a cluster, with the same result."""

from __future__ import annotations

import multiprocessing
import signal
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from ctypes import c_bool
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vidrec_ros.errors import Cancelled, JobLost
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Box, Camera
from vidrec_ros.objects.model import Model
from vidrec_ros.recognition.recognizer import Recognizer
from vidrec_ros.recordings import Recording, open_recording
from vidrec_ros.settings import RecognizerSettings, SourceSettings, TrackerSettings
from vidrec_ros.teaching.overwriting import files_of

if TYPE_CHECKING:
    from vidrec_ros.cluster.scheduler import Cluster

Watcher = Callable[[Recording, Frame, list[ObjectPose]], None]


@dataclass
class Replay:
    recording: Recording
    objects: dict[int, list[ObjectPose]] = field(default_factory=dict)  # for every frame that could be read
    cameras: dict[int, Camera | None] = field(default_factory=dict)  # by frame
    bounds: dict[int, Box] = field(default_factory=dict)  # by frame
    seconds: dict[int, float] = field(default_factory=dict)  # that recognition took, by frame


@dataclass
class Replayer:
    model: Model
    settings: RecognizerSettings = field(default_factory=RecognizerSettings)
    tracker: TrackerSettings = field(default_factory=TrackerSettings)
    source: SourceSettings = field(default_factory=SourceSettings)
    boxes: bool = False  # take hints from each recording's label file
    _recognizers: dict[int, Recognizer] = field(default_factory=dict, init=False, repr=False)  # by window

    def window_for(self, recording: Recording) -> int:
        return 1 if recording.stills else self.settings.window

    def _recognizer(self, window: int) -> Recognizer:
        """Built where it is used: an inference session does not survive a fork."""
        if window not in self._recognizers:
            settings = replace(self.settings, window=window)
            self._recognizers[window] = Recognizer(self.model, settings, tracker=self.tracker)
        return self._recognizers[window]

    def replay(self, path: Path, watch: Watcher | None = None) -> Replay:
        result = Replay(open_recording(path, self.source))
        recognizer = self._recognizer(self.window_for(result.recording))
        recognizer.reset()
        hints = result.recording.hints() if self.boxes else {}
        ids: dict[int, int] = {}  # counted afresh, so that they do not depend on what this process saw before
        for frame in result.recording.frames():
            start = time.perf_counter()
            found = recognizer.process(frame, hints=hints.get(frame.index, ()))
            result.seconds[frame.index] = time.perf_counter() - start
            found = [replace(one, track_id=ids.setdefault(one.track_id, len(ids))) for one in found]
            result.objects[frame.index], result.cameras[frame.index] = found, frame.camera
            result.bounds[frame.index] = frame.bounds
            if watch:
                watch(result.recording, frame, found)
        return result

    def replay_all(
        self, paths: Sequence[Path], jobs: int = 1, watch: Watcher | None = None, cluster: Cluster | None = None
    ) -> Generator[Replay, None, None]:
        """The results in the order of the paths. `watch` sees the frames only where no other process is needed."""
        if cluster:
            yield from self._replay_on(cluster, paths)
            return
        if (jobs := min(jobs, len(paths))) <= 1:
            yield from (self.replay(path, watch) for path in paths)
            return
        over = multiprocessing.RawValue(c_bool)
        with ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(replace(self), over)) as pool:
            try:
                yield from pool.map(_replay_in_worker, paths)
            finally:
                over.value = True  # or an error would wait for the other recordings' ends

    def _replay_on(self, cluster: Cluster, paths: Sequence[Path]) -> Generator[Replay, None, None]:
        cluster.check(files_of(paths))
        jobs = [(str(path), partial(_replay_on_cluster, path.absolute())) for path in paths]
        for replay in cluster.run(replace(self), jobs):
            if isinstance(replay, JobLost):
                raise replay
            yield replay


def _replay_on_cluster(path: Path, replayer: Replayer) -> Replay:
    return replace(replayer).replay(path)  # a copy, since a worker's threads cannot share a recognizer


_worker: Replayer
_over: c_bool


def _start_worker(replayer: Replayer, over: c_bool) -> None:
    global _worker, _over
    _worker, _over = replayer, over
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and sets `over`
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _replay_in_worker(path: Path) -> Replay:
    def stop_if_over(*_: object) -> None:
        if _over.value:
            raise Cancelled

    return _worker.replay(path, stop_if_over)
