"""A square of a level surface, as seen from above."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array
from vidrec_ros.teaching.crops import Keyframe
from vidrec_ros.virtual_camera import MAP_STEP, cell_centres, sample


class Plan(NamedTuple):
    centre: Array
    reach: float  # half its side
    size: int  # pixels along its side

    @property
    def points(self) -> Array:
        """(N, 3): a coarse grid over it."""
        return self.centre + np.pad(cell_centres(self.size // MAP_STEP) * self.reach, ((0, 0), (0, 1)))

    def picture(self, keyframes: Sequence[Keyframe]) -> Array:
        """What most of these views show on it."""
        return np.median([sample(one.frame, one.project(self.points), self.size) for one in keyframes], 0)

    def landing(self, eye: Array, rays: Array) -> Array:
        """(N, 2): where these rays meet its level, from -1 to 1 within it."""
        eye = eye - self.centre
        return (eye[:2] - eye[2] * rays[:, :2] / np.minimum(rays[:, 2:], -1e-3)) / self.reach

    def pixels(self, places: Array) -> Array:
        return ((places + 1) * self.size / 2 - 0.5).astype(np.float32)
