"""The one recognizer that the nodes, the command line and the Python API share."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

from vidrec_ros.features.learned import Network
from vidrec_ros.frame import Frame, ObjectPose, Tracks
from vidrec_ros.geometry import Box
from vidrec_ros.objects.model import Model
from vidrec_ros.papers import CentreFinder, PaperEstimator
from vidrec_ros.recognition.acceptance import judged
from vidrec_ros.recognition.detection.search_process import SearchProcess
from vidrec_ros.recognition.tracks.manager import TrackManager
from vidrec_ros.recordings.recording import NOMINAL_PERIOD_NS
from vidrec_ros.settings import RecognizerSettings, TrackerSettings
from vidrec_ros.tracking.klt import Tracker

MAX_GAP_NS = 2 * 10**9  # after a longer one, the earlier frames say nothing about this one


class Recognizer:
    """Give it one camera's frames in order. With an executor, searches of the whole image run there."""

    def __init__(
        self,
        model: Model,
        settings: RecognizerSettings = RecognizerSettings(),
        *,
        tracker: TrackerSettings = TrackerSettings(),
        executor: Executor | SearchProcess | None = None,
    ) -> None:
        self.model, self.settings = model, settings
        network = Network.from_model(model, settings.provider) if model.settings.uses_network else None
        self._objects: TrackManager | CentreFinder
        if network and model.settings.finder == "search":
            self._objects = TrackManager(model, settings, network, executor)
        else:
            self._objects = CentreFinder(model, settings)
        self._papers = PaperEstimator(model, settings, network)
        self._tracker = Tracker(tracker)
        self._last: Frame | None = None
        self._elapsed_ns = 0

    @property
    def tf_fault(self) -> str:
        """How the newest images and TF contradict each other; empty if they don't."""
        return self._objects.scene.tf.fault if isinstance(self._objects, TrackManager) else ""

    def reset(self) -> None:
        """Forget all objects and trajectories."""
        for part in (self._tracker, self._objects, self._papers):
            part.reset()
        self._last = None

    def process(self, frame: Frame, tracks: Tracks | None = None, hints: Sequence[Box] = ()) -> list[ObjectPose]:
        """The objects in this frame, the surest first. Without `tracks`, it runs a tracker of its own."""
        if self._last and not self._continues(self._last, frame):
            self.reset()
        # Some drivers repeat a stamp, or never set one. Time must go on, or a lost object would stay.
        self._elapsed_ns += (self._last and frame.stamp_ns - self._last.stamp_ns) or NOMINAL_PERIOD_NS
        self._last, frame = frame, replace(frame, stamp_ns=self._elapsed_ns)
        if tracks is None:
            tracks = self._tracker.update(frame)
        objects = self._papers.update(frame, tracks, self._objects.update(frame, tracks, hints))
        return sorted((judged(found, frame, self.settings) for found in objects), key=lambda found: -found.confidence)

    @staticmethod
    def _continues(last: Frame, frame: Frame) -> bool:
        return frame.image.shape == last.image.shape and 0 <= frame.stamp_ns - last.stamp_ns <= MAX_GAP_NS
