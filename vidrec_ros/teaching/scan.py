"""What teaching works out from one recording."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from vidrec_ros.geometry import Array, Pose, Viewpoint, rigid
from vidrec_ros.objects.views import View
from vidrec_ros.papers import BoxedRecording
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.poses.calibration import Calibration
from vidrec_ros.teaching.shape.solid import Shape

TOO_LOW = "it is too low for its height to give an exact scale; stand it on end, and give that height"


@dataclass(eq=False)
class Scan(BoxedRecording):
    views: list[View] = field(default_factory=list)
    shape: Shape | None = None  # where the cameras' poses are known
    calibration: Calibration | None = None
    doubts: list[str] = field(default_factory=list)
    masks: Masks | None = None  # in the fixed frame; kept until the class's recordings are fused
    object_from_fixed: Pose = field(default_factory=lambda: np.eye(4))
    measured: bool = False  # whether a mesh, a height or depth gave its lengths in metres, and not TF
    has_guessed_scale: bool = False  # its lengths hang on `height`, which holds for one resting side only
    notes: list[str] = field(default_factory=list)  # for the report

    @property
    def solid(self) -> bool:
        """Whether the views have real depth."""
        return self.shape is not None

    @property
    def is_whole(self) -> bool:
        """Whether it has a shape, and all of its extents are known."""
        return self.shape is not None and not len(self.shape.open_extents)

    @property
    def up(self) -> Array:
        """As it stood, in the object frame."""
        return self.object_from_fixed[:3, 2]

    @property
    def size(self) -> Array | None:
        """In metres, about the origin."""
        is_metric = self.measured or not self.recording.why_uncalibrated
        return 2 * np.abs(self.shape.mesh.bounds).max(0) if self.shape and is_metric else None

    @property
    def labelled(self) -> bool:
        """Whether the user gave its angles or its mesh, and so its object frame."""
        return any(label.viewpoint for label in self.recording.labels.values())

    def rescale(self, to_metres: float) -> None:
        assert self.shape
        shape, centroid = self.shape, self.shape.filled_centroid
        self.shape = Shape(
            shape.mesh.scaled(to_metres),
            shape.symmetry.reframed(np.eye(4), to_metres),
            shape.open_extents * to_metres,
            None if centroid is None else centroid * to_metres,
        )
        self.views = [view.scaled(to_metres) for view in self.views]
        self.masks, self.measured = self.masks and self.masks.scaled(to_metres), True
        self.object_from_fixed = rigid(self.object_from_fixed[:3, :3], to_metres * self.object_from_fixed[:3, 3])

    def take_scale(self, factor: float) -> None:
        """From another recording of the object, in place of its own guess."""
        measured = self.measured
        self.rescale(factor)
        self.measured, self.doubts = measured, [doubt for doubt in self.doubts if doubt != TOO_LOW]

    def reframe(self, new_from_old: Pose) -> None:
        """Change the object frame."""
        self.views = [view.reframed(new_from_old) for view in self.views]
        self.shape = self.shape and self.shape.reframed(new_from_old)
        self.object_from_fixed = new_from_old @ self.object_from_fixed
        turn = new_from_old[:3, :3]
        self.viewpoints = {n: Viewpoint.from_direction(turn @ seen.direction) for n, seen in self.viewpoints.items()}
