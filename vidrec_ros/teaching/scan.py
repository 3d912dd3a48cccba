"""What teaching works out from one recording."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from vidrec_ros.geometry import Array, Pose, Viewpoint, transform
from vidrec_ros.objects.views import View
from vidrec_ros.papers import BoxedRecording
from vidrec_ros.teaching.poses.calibration import Calibration

# Told the share that is done, and the step. It may raise `Cancelled`.
Progress = Callable[[float, str], None]
Step = Callable[[float], None]  # the same within one step
MAX_VIEWS = 120


@dataclass(eq=False)
class Scan(BoxedRecording):
    views: list[View] = field(default_factory=list)
    hull: Array | None = None  # (N, 3) points that span the object, where TF gave its shape
    calibration: Calibration | None = None

    @property
    def solid(self) -> bool:
        """Whether the views have real depth."""
        return self.hull is not None

    @property
    def size(self) -> Array | None:
        """In metres, about the origin."""
        return None if self.hull is None or self.recording.why_uncalibrated else 2 * np.abs(self.hull).max(0)

    @property
    def labelled(self) -> bool:
        """Whether the user gave its angles, and so its object frame."""
        return any(label.viewpoint for label in self.recording.labels.values())

    def reframe(self, new_from_old: Pose) -> None:
        """Change the object frame."""
        self.views = [view.reframed(new_from_old) for view in self.views]
        turn = new_from_old[:3, :3]
        if self.hull is not None:
            self.hull = transform(new_from_old, self.hull)
        self.viewpoints = {n: Viewpoint.from_direction(turn @ seen.direction) for n, seen in self.viewpoints.items()}
