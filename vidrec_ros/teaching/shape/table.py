"""The level surface on which the object stands. Knowing its look tells the object from its own shadow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, invert, transform
from vidrec_ros.teaching.shape.hull import PosedCrop
from vidrec_ros.virtual_camera import MAP_STEP, cell_centres, sample

SEARCH_SIZE, MOSAIC_SIZE = 96, 192
MIN_AGREEMENT = 0.2
SAME_COLOUR = 14  # levels by which a pixel of the bare table may differ from the mosaic


@dataclass(frozen=True, eq=False)
class Table:
    centre: Array  # of the mosaic, in the fixed frame
    reach: float  # half its side
    mosaic: Array  # BGR, then 1 where the views agree on its grain

    @property
    def height(self) -> float:
        return float(self.centre[2])

    def evidence(self, sight: PosedCrop, crop: Array) -> Array:
        """For each pixel of a crop: -1 for bare table, up to 1 where something covers it, 0 where it cannot tell."""
        fixed_from_crop, cells = invert(sight.crop_from_fixed), len(crop) // MAP_STEP
        rays = (
            np.column_stack([cell_centres(cells) * sight.virtual.spread, np.ones(cells**2)]) @ fixed_from_crop[:3, :3].T
        )
        eye = fixed_from_crop[:3, 3] - self.centre
        ground = eye[:2] - eye[2] * rays[:, :2] / np.minimum(rays[:, 2:], -1e-3)
        places = ((ground / self.reach + 1) * MOSAIC_SIZE / 2 - 0.5).astype(np.float32).reshape(cells, cells, 2)
        expected = cv2.remap(self.mosaic, cv2.resize(places, crop.shape[:2]), None, cv2.INTER_LINEAR)
        difference = np.abs(cv2.blur(expected[..., :3] - crop, (3, 3))).max(-1)
        return np.clip(difference / SAME_COLOUR - 1.5, -0.5, 0.5) * 2 * expected[..., 3]


def find_table(frames: Sequence[Frame], bounds: Array) -> Table | None:
    """The level plane on which the views agree around the object, if there is one."""
    middle, size = bounds.mean(0), bounds[1] - bounds[0]
    reach = 0.6 * float(np.linalg.norm(size[:2])) + 0.25 * float(size.max())
    beside = (np.abs(cell_centres(SEARCH_SIZE) * reach) > 0.5 * size[:2]).any(-1)

    def from_above(height: float, side: int) -> Array:
        flat = cell_centres(side // MAP_STEP) * reach + middle[:2]
        points = np.column_stack([flat, np.full(len(flat), height)])
        seen = (transform(invert(np.asarray(frame.fixed_from_camera)), points) for frame in frames)
        return np.array([sample(frame, frame.lens.project(at), side) for frame, at in zip(frames, seen, strict=True)])

    def score(height: float) -> float:
        return float(agreement(from_above(height, SEARCH_SIZE)).ravel()[beside].mean())

    heights = np.linspace(bounds[0, 2] - 0.2 * size.max(), middle[2] + 0.25 * size[2], 36)
    scores = np.array([score(height) for height in heights])
    best = int(scores.argmax())
    if best in (0, len(heights) - 1) or scores[best] < 1.5 * np.quantile(scores, 0.25):
        return None
    height = max(np.linspace(heights[best - 1], heights[best + 1], 9), key=score)
    images = from_above(height, MOSAIC_SIZE)
    mosaic = np.dstack([np.median(images, 0), agreement(images) > MIN_AGREEMENT]).astype(np.float32)
    return Table(np.append(middle[:2], height), reach, mosaic)


def agreement(images: Array) -> Array:
    """For each pixel, from 0 to 1, how alike the fine detail around it is in all the images."""
    total = np.zeros(images.shape[1:3], np.float32)
    for image in images:
        grey = image[..., 1].astype(np.float32)
        total += np.sign(grey - cv2.blur(grey, (7, 7)))
    return cv2.blur((total / len(images)) ** 2, (7, 7))
