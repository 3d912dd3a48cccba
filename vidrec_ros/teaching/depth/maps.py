"""Measured depth, as a crop sees it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from vidrec_ros.geometry import Array
from vidrec_ros.teaching.crops import PosedCrop, Silhouette
from vidrec_ros.teaching.morphology import opened
from vidrec_ros.teaching.shape.hull import Hull
from vidrec_ros.virtual_camera import cell_centres

SIZE = 128
TOLERANCE = 0.006  # of the distance: what noise and errors of the pose may add to a reading
CLEARLY = 3.0  # tolerances
MIN_LEVEL = 0.25  # the share of the readings beside an object that must lie on its table


@dataclass(frozen=True, eq=False)
class DepthMap:
    crop: PosedCrop
    depth: Array  # (SIZE, SIZE), along the crop's axis; NaN where unknown

    @classmethod
    def of(cls, crop: PosedCrop, scale: float = 1.0) -> DepthMap | None:
        """None if the crop has no reading, or no calibration to place it by."""
        frame = crop.keyframe.frame
        if frame.depth is None or frame.camera is None:
            return None
        readings = np.nan_to_num(crop.resampled(frame.depth, SIZE, beyond=0), posinf=0)
        readings = cv2.medianBlur(readings, 3)
        if not (known := (readings > 0) & ~crop.unseen(SIZE)).any():
            return None
        slant = crop.virtual.rays(cell_centres(SIZE))[:, 2].reshape(SIZE, SIZE)
        return cls(crop, np.where(known, scale * readings / slant, np.nan).astype(np.float32))

    @property
    def known(self) -> Array:
        return np.isfinite(self.depth)

    @property
    def points(self) -> Array:
        """(SIZE, SIZE, 3), in the fixed frame."""
        rays = self.crop.virtual.rays(cell_centres(SIZE)) @ self.crop.keyframe.fixed_from_camera[:3, :3].T
        return self.crop.keyframe.eye + rays.reshape(SIZE, SIZE, 3) * self.depth[..., None]

    @cached_property
    def tolerance(self) -> float:
        """In metres."""
        return TOLERANCE * float(np.nanmedian(self.depth))

    @property
    def edges(self) -> Array:
        """Where the depth jumps, and readings may fly between the two sides."""
        steps = cv2.morphologyEx(np.nan_to_num(self.depth), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return steps > CLEARLY * self.tolerance

    def along_rays(self, points: Array) -> tuple[Array, Array]:
        """The depth that is measured toward each of (N, 3) points, and their own."""
        cells, expected = self.crop.cells(points, SIZE)
        return np.pad(self.depth, 1, constant_values=np.nan).ravel()[cells], expected

    def within(self, hull: Hull) -> Array:
        """The readings that lie in it, or all but."""
        slack = min(self.tolerance, 1.5 * hull.grid.step)
        return self.known & (hull.at(np.nan_to_num(self.points)) > -slack)

    def nearer_than(self, depth: Array | float) -> Array:
        """The patches that clearly are."""
        return opened(self.depth < depth - CLEARLY * self.tolerance, 1)

    def above(self, height: float) -> Array:
        """The patches that clearly are."""
        return opened(self.points[..., 2] > height + CLEARLY * self.tolerance, 1)

    def table(self, beside: Array) -> float | None:
        """The height at which the most of these pixels lie, if many do."""
        heights = np.sort(self.points[beside & self.known, 2])
        if not len(heights):
            return None
        counts = np.searchsorted(heights, heights + self.tolerance) - np.arange(len(heights))
        first = int(counts.argmax())
        return float(heights[first + counts[first] // 2]) if counts[first] > MIN_LEVEL * len(heights) else None


def maps_of(silhouettes: Sequence[Silhouette]) -> list[tuple[Silhouette, DepthMap]]:
    """Of those that carry depth."""
    return [(one, DepthMap(one.crop, one.depth)) for one in silhouettes if one.depth is not None]
