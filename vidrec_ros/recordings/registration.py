"""A depth image, as the colour camera would have seen it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from vidrec_ros.geometry import Array, Camera, Pose
from vidrec_ros.recordings.camera_info import TurnedCamera

MAX_POINTS = 110_000  # that are moved to another viewpoint; a larger image is thinned out
CELL = 1.15  # the z-buffer's cells, in spacings of the points, so that a slanted surface has no cracks
MAX_SLOPE = 3.0  # of a ray against the axis, as far as the z-buffer reaches
NEAREST = 0.01  # metres


@dataclass(frozen=True, eq=False)
class Imager:
    """A camera, and the size of its images. Those with equal calibrations are equal."""

    camera: Camera
    width: int
    height: int

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Imager) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return self.width, self.height, *(np.asarray(value).tobytes() for value in vars(self.camera).values())

    def pixels(self, stride: int = 1) -> Array:
        rows, columns = np.mgrid[: self.height : stride, : self.width : stride]
        return np.column_stack([columns.ravel(), rows.ravel()]).astype(float)

    def unit_points(self, pixels: Array) -> Array:
        """(N, 3) in the optical frame, for a reading of one. NaN where the lens's model cannot be inverted."""
        rays = self.camera.rays(pixels)
        rays[np.abs(self.camera.project(rays) - pixels).max(1) > 1] = np.nan
        if isinstance(self.camera, TurnedCamera):  # its readings run along the rectified axis
            rays /= rays @ self.camera.rotation[2:].T
        return rays


class Registration:
    """Keeps the tables of one pair of calibrations. Readings are never blended, which would invent surfaces."""

    def __init__(self, depth: Imager, colour: Imager) -> None:
        self._depth, self._colour = depth, colour
        self._stride = math.ceil(math.sqrt(depth.width * depth.height / MAX_POINTS))
        self._is_same = depth == colour

    def resampled(self, metres: Array) -> Array:
        """For two cameras at one place."""
        if isinstance(self._depth.camera, TurnedCamera):
            metres = metres * self._along_the_axis
        return metres if self._is_same else _picked(metres, self._depth_pixels)

    def moved(self, metres: Array, colour_from_depth: Pose) -> Array:
        """For two cameras apart. The nearest surface wins, and what only the colour camera sees is unknown."""
        matrix, width, height, cells = self._buffer
        projection = (matrix @ colour_from_depth[:3]).astype(np.float32)
        points = projection[:, :3] @ self._unit_points
        points *= metres[:: self._stride, :: self._stride].ravel()
        points += projection[:, 3:]
        with np.errstate(all="ignore"):
            (u, v), z = np.rint(points[:2] / points[2]), points[2]
        shows = (z > NEAREST) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
        nearest = np.full(width * height, np.inf, np.float32)
        np.minimum.at(nearest, (v * width + u)[shows].astype(np.intp), z[shows])
        nearest[nearest == np.inf] = np.nan
        return _picked(nearest, cells)

    @cached_property
    def _along_the_axis(self) -> Array:
        depth = self._depth
        return depth.unit_points(depth.pixels())[:, 2].reshape(depth.height, depth.width).astype(np.float32)

    @cached_property
    def _unit_points(self) -> Array:
        return np.ascontiguousarray(self._depth.unit_points(self._depth.pixels(self._stride)).T, np.float32)

    @cached_property
    def _depth_pixels(self) -> Array:
        return self._table(self._depth.camera.project(self._colour_rays()), self._depth.width, self._depth.height)

    @cached_property
    def _buffer(self) -> tuple[Array, int, int, Array]:
        """A pinhole camera at the colour camera's place: its matrix, its size, and each colour pixel's cell."""
        focal = min(self._depth.camera.focal / self._stride / CELL, self._colour.camera.focal)
        cells = focal * self._colour_rays()[:, :2]
        low, high = np.clip([cells.min(0), cells.max(0)], -MAX_SLOPE * focal, MAX_SLOPE * focal)
        width, height = np.ceil(high - low).astype(int) + 1
        matrix = np.array([[focal, 0, -low[0]], [0, focal, -low[1]], [0, 0, 1]])
        return matrix, int(width), int(height), self._table(cells - low, width, height)

    def _colour_rays(self) -> Array:
        return self._colour.camera.rays(self._colour.pixels())

    def _table(self, pixels: Array, width: int, height: int) -> Array:
        """For each colour pixel, a flat index into an image of this size, or -1 beyond it."""
        u, v = np.rint(np.nan_to_num(pixels, nan=-1)).T
        is_inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
        return np.where(is_inside, v * width + u, -1).astype(np.intp).reshape(self._colour.height, self._colour.width)


@lru_cache(maxsize=4)
def registration_between(depth: Imager, colour: Imager) -> Registration:
    """Its tables take many frames' time to make."""
    return Registration(depth, colour)


def _picked(metres: Array, table: Array) -> Array:
    return np.append(metres, np.float32(np.nan)).take(table, mode="wrap")  # twice as fast as cv2.remap
