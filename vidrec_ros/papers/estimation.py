"""A sliding window per object, from which the papers' methods give its class, viewpoint or view cluster."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from vidrec_ros.features.boxes import describe_box
from vidrec_ros.frame import Frame, ObjectPose, Tracks
from vidrec_ros.geometry import Array
from vidrec_ros.objects.model import Model
from vidrec_ros.papers.liu2014.accumulation import ClassAccumulator
from vidrec_ros.papers.liu2014.clips import points_in
from vidrec_ros.papers.liu2014.matcher import Matcher
from vidrec_ros.papers.mei2009.manifold import Estimate, Manifold
from vidrec_ros.settings import RecognizerSettings
from vidrec_ros.tracking.klt import Tracker

if TYPE_CHECKING:
    from vidrec_ros.features.learned import Network

CONTRADICTION = math.radians(20)  # between the finder's viewpoint and the manifold's


@dataclass
class _History:
    boxes: deque[Array]  # the descriptor of each frame's box
    points: ClassAccumulator | None
    unseen: int = 0  # frames


class PaperEstimator:
    def __init__(self, model: Model, settings: RecognizerSettings, network: Network | None) -> None:
        self._settings, self._length, self._network = model.settings, settings.window, network
        self._names = [taught.name for taught in model.classes]
        self._manifolds = {c.name: Manifold(**c.parts["manifold"]) for c in model.classes if "manifold" in c.parts}
        self._matcher = Matcher(model.shared, model.settings) if "codebook" in model.shared else None
        self._histories: dict[int, _History] = {}

    def reset(self) -> None:
        self._histories.clear()

    def update(self, frame: Frame, tracks: Tracks, objects: list[ObjectPose]) -> list[ObjectPose]:
        if not (self._manifolds or self._matcher):
            return objects
        if self._matcher and self._length == 1:
            tracks = Tracker().update(frame)  # Points carried over from the last frame would sway this one.
        for history in self._histories.values():
            history.unseen += 1
        objects = [self._revise(found, frame, tracks) for found in objects]
        self._histories = {key: history for key, history in self._histories.items() if history.unseen < self._length}
        return objects

    def _revise(self, found: ObjectPose, frame: Frame, tracks: Tracks) -> ObjectPose:
        settings = self._settings
        if found.track_id not in self._histories:
            # A longer window than the teaching segments would be a density of another shape.
            boxes: deque[Array] = deque(maxlen=min(self._length, settings.segment_length))
            points = ClassAccumulator(self._matcher, self._length) if self._matcher else None
            self._histories[found.track_id] = _History(boxes, points)
        history = self._histories[found.track_id]
        history.unseen = 0

        if history.points:
            beliefs = history.points.update(
                points_in(found.box, frame, tracks, settings.point_descriptor, self._network)
            )
            found = _with_class(found, self._names[beliefs.argmax()], float(beliefs.max()))
        if manifold := self._manifolds.get(found.class_name):
            history.boxes.append(describe_box(settings.representation, frame, found.box, self._network))
            method = "nearest" if settings.viewpoint_method == "nearest" else "parzen"
            found = _with_view(found, manifold.estimate(manifold.project(np.array(history.boxes)), method))
        return found


def _with_class(found: ObjectPose, name: str, belief: float) -> ObjectPose:
    found = replace(found, confidence=found.confidence * belief)
    if name == found.class_name:
        return found
    # The finder's evidence, viewpoint and pose were all for another class.
    return ObjectPose(found.track_id, name, found.confidence / 2, found.box, accepted=False)


def _with_view(found: ObjectPose, estimate: Estimate) -> ObjectPose:
    viewpoint, cluster, share, alternatives = estimate
    if not (viewpoint and found.viewpoint and viewpoint.angle_to(found.viewpoint) < CONTRADICTION):
        found = ObjectPose(found.track_id, found.class_name, found.confidence, found.box, found.accepted)
    confidence = found.confidence * (share if viewpoint else 1)
    alternatives = found.alternatives or alternatives
    return replace(found, viewpoint=viewpoint, view_cluster=cluster, confidence=confidence, alternatives=alternatives)
