"""Where a tracked object is: its last poses fused, at the distance that the scene gives, with their uncertainty."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Array, Pose, Viewpoint, invert, rigid
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.recognition.hypothesis import PoseHypothesis, Rival
from vidrec_ros.recognition.tracks import distance, uncertainty
from vidrec_ros.recognition.tracks.depth_check import DepthCheck
from vidrec_ros.recognition.tracks.distance import Distance, Factor, Range
from vidrec_ros.recognition.tracks.fusion import PoseWindow
from vidrec_ros.recognition.tracks.motion import by_tf
from vidrec_ros.recognition.tracks.parallax import Parallax, Sighting
from vidrec_ros.recognition.tracks.support import Support
from vidrec_ros.recognition.tracks.tf_check import TfCheck

STRAY = 0.01  # metres by which a still object may wander in the fixed frame
SHORTEST_NS = 16_000_000  # between frames. Some drivers stamp a burst of them as it arrives.


class Scene(NamedTuple):
    """What all tracks share."""

    window: int
    support: Support
    tf: TfCheck


class PoseEstimate:
    def __init__(self, classes: Sequence[ObjectModel], label: int, scene: Scene) -> None:
        self._classes, self._label, self._scene = classes, label, scene
        self._taught = classes[label]
        self._window = PoseWindow(scene.window)
        self._parallax = Parallax(self._taught.symmetry, self._taught.instances > 1)
        self._depth = DepthCheck()
        self._reported: Pose | None = None  # carried along; a symmetric object's frame stays near it
        self._scale: float | None = None if self._taught.instances > 1 else 1.0  # None until it is measured
        self._newest: tuple[int, Pose] | None = None  # the stamp and the pose of the last measurement
        self._velocity = np.zeros(3)  # in the optical frame

    def changed(self, old: PoseHypothesis, new: PoseHypothesis) -> PoseEstimate:
        """For the same object in another pose, or of another class. It is no nearer or further for that."""
        estimate = PoseEstimate(self._classes, new.label, self._scene)
        estimate._velocity = self._velocity
        if new.label == old.label:
            estimate._parallax, estimate._depth = self._parallax, self._depth
            estimate._parallax.forget_sides()
        else:
            estimate._parallax.flat = self._parallax.flat
            estimate._parallax.scale, estimate._parallax.deviation = self._parallax_at(new.pose, old.pose)
        return estimate

    def motion_if_still(self, old: Frame, new: Frame) -> Pose | None:
        if self._scale is None or self._taught.size is None or not self._trusts_tf(new):
            return None
        return by_tf(old, new, self._scale)

    def advance(self, motion: Pose) -> None:
        self._window.advance(motion)
        self._reported = None if self._reported is None else motion @ self._reported

    def note_move(self, old: Pose, new: Pose, interval_ns: int) -> None:
        self._velocity = (new - old)[:3, 3] * 1e9 / max(interval_ns, SHORTEST_NS)

    def note_depth(self, hypothesis: PoseHypothesis, frame: Frame) -> None:
        if self._taught.size is not None:
            self._depth.add(hypothesis, frame)

    def distrust(self) -> None:
        self._parallax.distrust()
        self._depth.distrust()

    def add(self, hypothesis: PoseHypothesis, frame: Frame) -> None:
        if self._newest and frame.stamp_ns > self._newest[0]:
            self.note_move(self._newest[1], hypothesis.pose, frame.stamp_ns - self._newest[0])
        self._newest = frame.stamp_ns, hypothesis.pose
        self._window.add(hypothesis.pose, uncertainty.covariance_of(hypothesis))
        self.note_depth(hypothesis, frame)
        if frame.fixed_from_camera is None or self._taught.size is None or not self._trusts_tf(frame):
            self._parallax.forget()
            return
        sighting = Sighting(frame.stamp_ns, frame.fixed_from_camera, hypothesis.pose, hypothesis.fit is None)
        self._parallax.add(sighting, uncertainty.sideways_noise(hypothesis))

    def doubt(self, rival: Rival, tracked: PoseHypothesis, frame: Frame) -> float:
        """Log odds against the rival's class, from how its size suits the parallax and the surface."""
        if self._classes[rival.label].size is None or frame.camera is None:
            return 0.0
        ratio = _ratio(rival.pose, tracked.pose)
        covariance = ratio**2 * uncertainty.in_camera(uncertainty.covariance_of(tracked), tracked.pose)
        parallax = self._parallax_at(rival.pose, tracked.pose)
        depth = self._depth.range(1 / ratio, frame)
        return self._distance(rival.label, rival.pose, covariance, parallax, depth, frame).doubt

    def completed(self, found: ObjectPose, hypothesis: PoseHypothesis, frame: Frame) -> ObjectPose:
        """With its viewpoint, and with all that is metric if that is known."""
        pose, covariance = self._window.fused() or (hypothesis.pose, uncertainty.covariance_of(hypothesis))
        symmetry = self._taught.symmetry
        if self._reported is None:
            facing = Viewpoint(0, Viewpoint.from_pose(pose).zenith).upright_camera(1)
            self._reported = facing if frame.fixed_from_camera is None else invert(frame.fixed_from_camera)
        self._reported = symmetry.nearest(pose, self._reported, upright=True)
        found = replace(found, viewpoint=Viewpoint.from_pose(self._reported))
        if self._taught.size is None or frame.camera is None:
            return found

        covariance = uncertainty.in_camera(uncertainty.but_for_round_axes(covariance, symmetry), pose)
        covariance += uncertainty.of_motion(pose[:3, 3], self._velocity, frame)
        depth = self._depth.range(_ratio(hypothesis.pose, pose), frame)
        placed = self._distance(self._label, pose, covariance, self._parallax_at(pose, pose), depth, frame)
        factor, is_member = placed.factor, self._taught.instances > 1
        if is_member:
            # Drift widens the covariance, but a size that was measured stays so.
            is_measured = factor.is_known or Factor(self._parallax.scale, self._parallax.deviation).is_known
            self._scale = factor.mean if is_measured else None
        scale = factor.mean if is_member else 1.0
        stray = None if self._scale is None else self._parallax.stray(self._scale)
        unexplained = 0.0 if stray is None or self._slides(stray, placed) else stray
        covariance = uncertainty.at_distance(covariance, pose[:3, 3], factor, is_member)
        return replace(
            found,
            pose=rigid(self._reported[:3, :3], self._reported[:3, 3] * factor.mean),
            covariance=covariance + uncertainty.of_straying(pose[:3, 3], unexplained),
            size=scale * np.array(self._taught.size),
            scale=scale,
            resting_pose=None if frame.up is None else self._taught.resting_pose_with(frame.up @ pose[:3, :3]),
            measured=self._newest is not None and self._newest[0] == frame.stamp_ns,
            distance_uncertain=self._scale is None,
            tf_disagreement=stray,
            doubtful_class=bool(self._taught.doubts),
            contradiction=self._contradiction(placed, unexplained),
        )

    def _trusts_tf(self, frame: Frame) -> bool:
        return frame.camera is not None and not self._scene.tf.fault

    def _parallax_at(self, pose: Pose, tracked: Pose) -> Factor:
        """The parallax's factor on the distance of another pose than the tracked one."""
        ratio = _ratio(tracked, pose)
        return Factor(ratio * self._parallax.scale, ratio * math.hypot(self._parallax.deviation, self._parallax.drift))

    def _distance(
        self, label: int, pose: Pose, covariance: Array, parallax: Factor, depth: Range | None, frame: Frame
    ) -> Distance:
        camera = frame.fixed_from_camera if self._trusts_tf(frame) else None
        place = distance.of_member if self._classes[label].instances > 1 else distance.of_single
        contact = self._scene.support.contact(label, camera, pose)
        return place(pose[:3, 3], covariance[:3, :3], parallax, depth, contact)

    def _slides(self, stray: float, placed: Distance) -> bool:
        """Whether it wanders because it moves over the table, and not because TF is wrong."""
        return stray > STRAY / 4 and placed.resting > 0.5 and self._scene.tf.room_agrees()

    def _contradiction(self, placed: Distance, stray: float) -> str:
        if self._scene.tf.fault:
            return self._scene.tf.fault
        if self._depth.flat:
            return "by depth it is flat, as a picture is"
        if self._parallax.flat:
            return "it shows the same side as the camera goes round it, as a picture does"
        if stray > STRAY and not placed.contradiction:
            return f"it strays {1000 * stray:.0f} mm while the camera moves; check the hand-eye calibration and stamps"
        return placed.contradiction


def _ratio(a: Pose, b: Pose) -> float:
    """Of their distances."""
    return math.hypot(*a[:3, 3]) / math.hypot(*b[:3, 3])
