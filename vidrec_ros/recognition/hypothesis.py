"""What one frame says of one object."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box, Camera, Pose, Viewpoint, transform
from vidrec_ros.objects.symmetry import Vector
from vidrec_ros.objects.views import View
from vidrec_ros.recognition.evidence import Cues
from vidrec_ros.recognition.refinement.optimiser import Fit
from vidrec_ros.virtual_camera import VirtualCamera

SURE, FUTILE, UNWEIGHED = 2.5, -3.0, -6.0  # log odds; no other pose mends a futile presence
GUESS = -2.5  # evidence
SMALLEST = 12  # pixels


class Rival(NamedTuple):
    """A class and pose that was compared with the best one."""

    label: int
    pose: Pose
    behind: float  # log odds

    def carried(self, motion: Pose) -> Rival:
        return self._replace(pose=motion @ self.pose)


@dataclass(frozen=True, eq=False)
class PoseHypothesis:
    label: int
    view: View  # the nearest
    pose: Pose  # camera_from_object, for an object of the taught size
    appearance: float  # how like the view its tokens are, as a share of what is typical of the class
    blandness: float = 0.0
    cues: Cues | None = None  # None until it is weighed
    presence: float = UNWEIGHED  # log odds that an object of this class is here
    evidence: float = UNWEIGHED  # and that its viewpoint is right too
    fit: Fit | None = None  # where the pose was refined against the view's geometry
    standing: bool = False  # as it was taught, by TF's up
    side: Vector = (0.0, 0.0, 1.0)  # of the object's directions that were up when it was taught, the nearest to TF's
    lean: float = 0.0  # if it is taken to stand: the tilt that the image alone suggests
    alternatives: tuple[Pose, ...] = ()  # other poses that fit about as well
    rivals: tuple[Rival, ...] = ()  # all that it has just beaten, by much or by little
    tokens: Array | None = None  # of the crop at its pose
    promise: float = 1.0  # before a fit: its view's score, as a share of the best one's
    lead: float = 0.0  # without a fit: by how much more its viewpoint has been supported than any other

    @property
    def margin(self) -> float:
        """By how much it is worth reporting: it is likely to be there, and a fitted pose is more than a guess."""
        return min(self.presence, self.evidence - GUESS) if self.fit else self.presence

    @property
    def accepted(self) -> bool:
        return self.margin > 0

    @property
    def sure(self) -> bool:
        return self.evidence > SURE

    @property
    def texture(self) -> float:
        return self.fit.texture if self.fit else 0.0

    @property
    def outline(self) -> float:
        return self.fit.outline if self.fit else 0.0

    @property
    def relief(self) -> float:
        """The share of its surface that depth confirms."""
        return self.fit.ranging.agreeing if self.fit and self.fit.ranging else 0.0

    @property
    def view_gap(self) -> float:
        """The angle between its viewpoint and its view's."""
        return self.view.viewpoint.angle_to(Viewpoint.from_pose(self.pose))

    @property
    def entry(self) -> Rival:
        return Rival(self.label, self.pose, 0.0)

    @cached_property
    def virtual(self) -> VirtualCamera:
        return self.view.virtual_at(self.pose)

    def carried(self, motion: Pose) -> PoseHypothesis:
        alternatives = tuple(motion @ pose for pose in self.alternatives)
        rivals = tuple(rival.carried(motion) for rival in self.rivals)
        return replace(self, pose=motion @ self.pose, alternatives=alternatives, rivals=rivals)

    def contour(self, frame: Frame) -> Array:
        return _projected(self, frame.lens)[0]

    def hidden_parts(self, frame: Frame) -> Array:
        """(N, 2) pixels within its outline at which something else shows."""
        if self.fit is None:
            return np.zeros((0, 2))
        return frame.lens.project(transform(self.pose, self.view.surface()[self.fit.shown.cells.ravel() < 0.2]))

    def box(self, frame: Frame) -> Box:
        return _projected(self, frame.lens)[1]

    def is_within(self, frame: Frame) -> bool:
        """Whether enough of it is in the image to be measured."""
        box, in_front = self.box(frame), self.pose[2, 3] > 0.5 * self.view.radius
        return bool(in_front and max(box[2:]) > SMALLEST and box.intersection(frame.bounds).area > 0.3 * box.area)


@lru_cache(32)  # a followed object's are asked for several times in each frame
def _projected(hypothesis: PoseHypothesis, lens: Camera) -> tuple[Array, Box]:
    contour = lens.project(transform(hypothesis.pose, hypothesis.view.rim)) + 0.5
    return contour, Box.around(contour)
