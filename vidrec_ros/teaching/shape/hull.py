"""The object's shape: the space that nearly all views agree is the object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Pose, invert, transform
from vidrec_ros.virtual_camera import VirtualCamera


@dataclass(frozen=True, eq=False)
class PosedCrop:
    """A crop of a frame that has TF."""

    frame: Frame
    virtual: VirtualCamera
    crop_from_fixed: Pose

    @classmethod
    def around(cls, frame: Frame, points: Array, widen: float = 1.0) -> PosedCrop:
        """The upright crop that frames these points of the fixed frame."""
        assert frame.fixed_from_camera is not None
        camera_from_fixed = invert(frame.fixed_from_camera)
        tight = VirtualCamera.around(transform(camera_from_fixed, points), camera_from_fixed[:3, 2])
        return cls(frame, VirtualCamera(tight.rotation, tight.spread * widen), tight.pose.T @ camera_from_fixed)

    def locate(self, points: Array, size: int) -> tuple[Array, Array]:
        """Each point's flat index in a crop of this size (size * size if outside it), and its depth."""
        pose = self.crop_from_fixed.astype(np.float32)
        x, y, depth = pose[:3, :3] @ points.T + pose[:3, 3:]
        scale = np.float32(size / 2 / self.virtual.spread) / np.maximum(depth, 1e-6)
        column, row = x * scale + size / 2, y * scale + size / 2
        inside = (column >= 0) & (column < size) & (row >= 0) & (row < size)
        return np.where(
            inside, row.clip(0, size).astype(np.int32) * size + column.clip(0, size).astype(np.int32), size**2
        ), depth

    def nearest_depth(self, points: Array, size: int) -> Array:
        """(size, size), infinite where no point falls."""
        cells, depth = self.locate(points, size)
        far_first = np.argsort(-depth)
        image = np.full(size**2 + 1, np.inf, np.float32)
        image[cells[far_first]] = depth[far_first]
        return image[:-1].reshape(size, size)


@dataclass(frozen=True, eq=False)
class Hull:
    points: Array  # (N, 3) centres of the voxels on its surface, in the fixed frame
    step: float
    cut_off: bool  # it reaches the side or the top of the space that was carved

    @property
    def bounds(self) -> Array:
        return np.array([self.points.min(0) - self.step / 2, self.points.max(0) + self.step / 2], float)

    @property
    def sparse(self) -> Array:
        return self.points[:: 1 + len(self.points) // 1500]

    def depth(self, sight: PosedCrop, size: int) -> Array:
        """Its depth map in a crop, infinite beside it."""
        voxel = self.step / sight.crop_from_fixed[2].dot([*self.points[0], 1]) * size / 2 / sight.virtual.spread
        patch = np.ones((1 + 2 * int(voxel / 2 + 0.6),) * 2, np.uint8)
        depth = cv2.erode(sight.nearest_depth(self.points, size), patch)
        outline = cv2.erode((depth < 1e30).astype(np.uint8), patch[2:, 2:]) if len(patch) > 3 else depth < 1e30
        return np.where(outline, depth, np.inf)


def carve(
    sights: Sequence[PosedCrop],
    votes: Array,
    bounds: Array,
    voxels: int,
    dissent: float,
    surface: Array | None = None,
    standing: bool = False,
) -> Hull | None:
    """Keep the voxels that at most `dissent` of the views see as background.

    `votes` is (views, size, size): 1 for object, 0 for unknown, -1 for background and -2 if that is sure.
    `surface` is (views, size, size): the depth, if known, in front of which there is nothing.
    `standing` says that the bottom of the bounds is a table.
    """
    step = float(np.prod(bounds[1] - bounds[0]) / voxels) ** (1 / 3)
    axes = [np.arange(low + step / 2, high, step, dtype=np.float32) for low, high in bounds.T]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
    alive, points = np.arange(grid[..., 0].size), grid.reshape(-1, 3)
    against, seen = np.zeros((2, len(alive)), np.int16)
    for number, sight in enumerate(sights):
        cells, depth = sight.locate(points, votes.shape[1])
        vote = np.append(votes[number], np.int8(-1))[cells]
        against -= np.minimum(vote, 0)
        if surface is not None:
            against += (depth < np.append(surface[number], 0)[cells]) & (vote > 0)
        seen += vote > 0
        keep = np.flatnonzero(against <= dissent * len(sights))
        alive, points, against, seen = alive[keep], points[keep], against[keep], seen[keep]
    solid = np.zeros(grid.shape[:3], bool)
    solid.flat[alive[seen >= 0.3 * len(sights)]] = True

    if standing and solid.any():
        # A shadow is carved to a sliver on the table.
        sliver = min(0.3 * np.flatnonzero(solid.any((0, 1)))[-1], 0.06 * max(solid.shape))
        solid &= solid[:, :, int(sliver) :].any(2, keepdims=True)
    labels, count = ndimage.label(solid, np.ones((3, 3, 3)))
    if not count:
        return None
    from_middle = np.linalg.norm((grid[solid] - bounds.mean(0)) / (bounds[1] - bounds[0]), axis=1)
    solid = labels == np.bincount(labels[solid], np.exp(-((from_middle / 0.25) ** 2))).argmax()
    cut_off = bool(solid[[0, -1]].any() or solid[:, [0, -1]].any() or solid[:, :, -1].any())
    return Hull(grid[solid & ~ndimage.binary_erosion(solid)], step, cut_off)
