"""The visual hull: the space that nearly all silhouettes leave to the object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from vidrec_ros.geometry import Array
from vidrec_ros.teaching.crops import PosedCrop, Silhouette

LONGEST = 160  # voxels along a side
BAND = 2.0  # voxels from the surface, within which the field is exact
MIN_SEEN = 0.25  # of the views, that must show a place as the object
MIN_PART = 0.02  # of the volume, for a part that hangs on by something too thin to carve
MAX_GAP = 3  # voxels between such a part and the rest
_NEIGHBOURS = np.ones((3, 3, 3), bool)


@dataclass(frozen=True, eq=False)
class Grid:
    corner: Array  # the centre of the first voxel
    step: float
    shape: tuple[int, ...]

    @classmethod
    def over(cls, bounds: Array, voxels: int) -> Grid:
        size = bounds[1] - bounds[0]
        step = float(max((np.prod(size) / voxels) ** (1 / 3), size.max() / LONGEST))
        counts = np.maximum(3, np.ceil(size / step)).astype(int)
        return cls(bounds.mean(0) - (counts - 1) * step / 2, step, tuple(counts.tolist()))

    @cached_property
    def points(self) -> Array:
        """(N, 3), with each coordinate in one piece of memory."""
        indices = np.indices(self.shape, np.float32).reshape(3, -1)
        return (indices * np.float32(self.step) + self.corner.astype(np.float32)[:, None]).T

    @property
    def middle(self) -> Array:
        return self.corner + (np.array(self.shape) - 1) * self.step / 2


@dataclass(frozen=True, eq=False)
class Hull:
    grid: Grid
    field: Array  # voxels to the surface, above zero inside

    @cached_property
    def surface(self) -> tuple[Array, Array]:
        """(N, 3) vertices and (F, 3) triangles."""
        from skimage.measure import marching_cubes

        closed = np.pad(self.field, 1, constant_values=-BAND)
        closed[np.abs(closed) < 1e-3] = -1e-3  # a vertex right on a voxel would give triangles with no area
        vertices, faces, *_ = marching_cubes(closed, 0, gradient_direction="ascent")
        return ((vertices - 1) * self.grid.step + self.grid.corner).astype(np.float32), faces

    @property
    def points(self) -> Array:
        return self.surface[0]

    @cached_property
    def sparse(self) -> Array:
        return self.points[:: 1 + len(self.points) // 2500]

    @cached_property
    def bounds(self) -> Array:
        return np.array([self.points.min(0), self.points.max(0)], float)

    @property
    def diameter(self) -> float:
        return float(np.linalg.norm(self.bounds[1] - self.bounds[0]))

    @property
    def cut_off(self) -> bool:
        """Whether it reaches the side or the top of the space that was carved."""
        solid = self.field > 0
        return bool(solid[[0, -1]].any() or solid[:, [0, -1]].any() or solid[:, :, -1].any())

    def at(self, points: Array) -> Array:
        """Metres from (..., 3) points to the surface, above zero inside, and no more than BAND voxels."""
        indices = np.moveaxis((points - self.grid.corner) / self.grid.step, -1, 0)
        return ndimage.map_coordinates(self.field, indices, order=1, cval=-BAND) * self.grid.step

    def cut(self, planes: Array) -> Hull:
        """Without what lies beyond (N, 4) planes, each an outward normal and an offset."""
        field = self.field.ravel()
        for *normal, offset in planes:
            field = np.minimum(field, (offset - self.grid.points @ np.float32(normal)) / self.grid.step)
        return replace(self, field=np.maximum(field, -BAND).reshape(self.grid.shape).astype(np.float32))

    def depth(self, crop: PosedCrop, size: int) -> Array:
        """Its depth map in a crop, infinite beside it."""
        voxel = self.grid.step / crop.pixel_at(self.grid.middle, size)
        patch = np.ones((1 + 2 * int(0.6 * voxel + 0.7),) * 2, np.uint8)  # closes the gaps between vertices
        depth = cv2.erode(crop.nearest_depth(self.points, size), patch)
        return np.where(cv2.erode((depth < 1e30).view(np.uint8), patch), depth, np.inf)

    def outline(self, crop: PosedCrop, size: int) -> Array:
        return np.isfinite(self.depth(crop, size))


def widened(bounds: Array, share: float) -> Array:
    """By this share of the longest side, all round."""
    return bounds + share * np.ptp(bounds, axis=0).max() * np.array([[-1], [1]])


def carve(silhouettes: Sequence[Silhouette], grid: Grid, dissent: int, fences: Array | None = None) -> Hull | None:
    """The main body of what at most `dissent` views see as background, within these planes. None if nothing is left."""
    points, alive = grid.points, np.arange(len(grid.points))
    lowest, seen = np.full((dissent + 1, len(alive)), BAND, np.float32), np.zeros(len(alive), np.int16)
    for one in silhouettes:
        size = len(one.mask)
        cells = one.crop.cells(points, size)[0]
        voxels = np.float32(one.crop.pixel_at(grid.middle, size) / grid.step)
        clearance = np.pad(one.clearance * voxels, 1, "edge").ravel()[cells]
        seen += np.pad(~one.hidden, 1).ravel()[cells]
        for rank in lowest:
            rank[:], clearance = np.minimum(rank, clearance), np.maximum(rank, clearance)
        if len(keep := np.flatnonzero(lowest[-1] > -BAND)) < 0.8 * len(alive):
            alive, points, lowest, seen = alive[keep], points.T[:, keep].T, lowest[:, keep], seen[keep]
    field = np.full(grid.shape, -BAND, np.float32)
    field.flat[alive] = np.where(seen > max(dissent, MIN_SEEN * len(silhouettes)), lowest[-1], -BAND).clip(-BAND)
    if fences is not None:
        field = Hull(grid, field).cut(fences).field
    solid = field > 1e-3
    if not solid.any():
        return None
    field[solid & ~main_body(solid)] = -0.5
    return Hull(grid, field)


def main_body(solid: Array) -> Array:
    """The largest part, and those of some size that all but touch it."""
    labels, count = ndimage.label(solid, _NEIGHBOURS)
    volumes = np.bincount(labels.ravel(), minlength=count + 1)
    volumes[0] = 0
    main = labels == volumes.argmax()
    if np.count_nonzero(volumes > MIN_PART * volumes.max()) == 1:
        return main
    near = np.unique(labels[ndimage.maximum_filter(main, 2 * MAX_GAP + 1)])
    return np.isin(labels, near[volumes[near] > MIN_PART * volumes.max()])
