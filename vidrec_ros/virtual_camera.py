"""Crops through a virtual camera that turns toward the object.

Such a crop is free of lens distortion and looks the same wherever in the image the object is.
Crop coordinates run from -1 to 1, right and down.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box, Pose, about_z, cross, rigid, unit

IMAGE_UP = np.array([0.0, -1.0, 0.0])
MARGIN = 1.15  # a crop's side over the longer side of its object
MAP_STEP = 4  # crop pixels between the points that are projected exactly


@cache
def cell_centres(count: int) -> Array:
    """(count * count, 2) crop coordinates, row by row."""
    steps = (np.arange(count) + 0.5) * 2 / count - 1
    return np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)


def sample(frame: Frame, pixels: Array, size: int) -> Array:
    """The (size, size) image whose cells, on a coarser square grid, lie at these (N, 2) pixels."""
    side = math.isqrt(len(pixels))
    grid: Array = pixels.astype(np.float32).reshape(side, side, 2)
    step = math.dist(grid[side // 2, 0], grid[side // 2, -1]) / size
    while step > 2 and min(frame.image.shape[:2]) > 16:
        frame, grid, step = frame.halved, grid / 2, step / 2
    return cv2.remap(frame.image, cv2.resize(grid, (size, size)), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


@dataclass(frozen=True, eq=False)
class VirtualCamera:
    rotation: Array  # camera_from_virtual, 3x3
    spread: float  # the tangent of half its field of view

    @classmethod
    def toward(cls, ray: Array, spread: float, up: Array = IMAGE_UP) -> VirtualCamera:
        forward = unit(ray)
        right = unit(cross(forward, up + 1e-6 * IMAGE_UP))
        return cls(np.array([right, cross(forward, right), forward]).T, spread)

    @classmethod
    def around(cls, points: Array, up: Array = IMAGE_UP) -> VirtualCamera:
        """The crop that frames (N, 3) points of the optical frame."""
        rough = cls.toward(unit(points).mean(0), 1.0, up)
        box = Box.around(rough.project(points))
        return cls.toward(rough.rays(box.centre), max(box.width, box.height, 1e-3) * MARGIN / 2, up)

    @classmethod
    def on_box(cls, frame: Frame, box: Box, up: Array = IMAGE_UP) -> VirtualCamera:
        """The crop of an object in this box, which must touch the middle of each side."""
        sides = box.centre + np.array([[-1, 0], [1, 0], [0, -1], [0, 1]]) * (box.width / 2, box.height / 2)
        level = cls.around(frame.lens.rays(sides - 0.5))
        return cls.toward(level.ray, level.spread, up)

    @property
    def ray(self) -> Array:
        return self.rotation[:, 2]

    @property
    def pose(self) -> Pose:
        return rigid(self.rotation)

    def rays(self, places: Array) -> Array:
        """Crop coordinates to directions in the optical frame."""
        return (places * self.spread) @ self.rotation[:, :2].T + self.ray

    def project(self, points: Array) -> Array:
        """(N, 3) points of the optical frame to crop coordinates."""
        turned = points @ self.rotation
        return turned[:, :2] / (np.maximum(turned[:, 2:], 1e-6) * self.spread)

    def moved(self, centre: Array, scale: float = 1.0, roll: float = 0.0) -> VirtualCamera:
        """Centred on a place in this crop, wider by `scale`, and with its axes turned clockwise by `roll`."""
        shifted = VirtualCamera.toward(self.rays(centre), self.spread, -self.rotation[:, 1])
        return VirtualCamera(shifted.rotation @ about_z(roll)[:3, :3], self.spread * scale)

    def pixels(self, frame: Frame, count: int) -> Array:
        """Where in the frame the cells of a square grid over this crop lie."""
        return frame.lens.project(self.rays(cell_centres(count)))

    def crop(self, frame: Frame, size: int) -> Array:
        return sample(frame, self.pixels(frame, size // MAP_STEP), size)
