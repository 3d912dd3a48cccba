"""What one frame says of one object."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box, Pose, transform
from vidrec_ros.objects.views import View
from vidrec_ros.recognition.refinement.optimiser import Fit
from vidrec_ros.virtual_camera import VirtualCamera

SURE = 2.5  # evidence
SMALLEST = 12  # pixels


@dataclass(frozen=True, eq=False)
class PoseHypothesis:
    label: int
    view: View  # the nearest
    pose: Pose  # camera_from_object, for an object of the taught size
    appearance: float  # how like the view its tokens are, as a share of what is typical of the class
    evidence: float = 0.0  # log odds that class and viewpoint are right
    fit: Fit | None = None  # where the pose was refined against the view's geometry
    standing: bool = False  # as it was taught, by TF's up
    alternatives: tuple[Pose, ...] = ()  # other poses that fit about as well
    lead: float = 0.0  # without a fit: by how much more its viewpoint has been supported than any other

    @property
    def accepted(self) -> bool:
        return self.evidence > 0

    @property
    def sure(self) -> bool:
        return self.evidence > SURE

    @property
    def texture(self) -> float:
        return self.fit.texture if self.fit else 0.0

    @cached_property
    def virtual(self) -> VirtualCamera:
        return self.view.virtual_at(self.pose)

    def carried(self, motion: Pose) -> PoseHypothesis:
        return replace(self, pose=motion @ self.pose, alternatives=tuple(motion @ pose for pose in self.alternatives))

    def outline(self, frame: Frame) -> Array:
        return frame.lens.project(transform(self.pose, self.view.rim)) + 0.5

    def box(self, frame: Frame) -> Box:
        return Box.around(self.outline(frame))

    def is_within(self, frame: Frame) -> bool:
        """Whether enough of it is in the image to be measured."""
        box, in_front = self.box(frame), self.pose[2, 3] > 0.5 * self.view.radius
        return bool(in_front and max(box[2:]) > SMALLEST and box.intersection(frame.bounds).area > 0.3 * box.area)
