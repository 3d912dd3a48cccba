"""The level surface on which the object stands. Silhouettes cannot tell where it is, but its grain can."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.crops import Keyframe
from vidrec_ros.virtual_camera import cell_centres, sample

PAIRS, SIZE, HEIGHTS = 10, 96, 28
CLEAR_PEAK = 0.05  # above the correlation at other heights
ALOFT, DEEPEST = 0.1, 0.8  # of a diameter: from how far, and to how far, a table counts as far below
BASELINE = math.radians(20)


def find_table(keyframes: Sequence[Keyframe], bounds: Array) -> float | None:
    """The height of the level plane on which the views agree around these bounds, if there is one."""
    middle, size = bounds.mean(0), bounds[1] - bounds[0]
    return _level_between(keyframes, bounds, bounds[0, 2] - 0.1 * size.max(), middle[2] + 0.1 * size[2])


def table_far_below(keyframes: Sequence[Keyframe], bounds: Array) -> float | None:
    """Its height, if what lies within these bounds does not reach down to it."""
    diameter = float(np.linalg.norm(bounds[1] - bounds[0]))
    table = _level_between(keyframes, bounds, bounds[0, 2] - DEEPEST * diameter, bounds[0, 2] + ALOFT * diameter)
    return table if table is not None and table < bounds[0, 2] - ALOFT * diameter else None


def _level_between(keyframes: Sequence[Keyframe], bounds: Array, lowest: float, highest: float) -> float | None:
    middle, size = bounds.mean(0), bounds[1] - bounds[0]
    reach = 0.5 * float(np.linalg.norm(size[:2])) + 0.2 * float(size.max())
    beside = (np.abs(cell_centres(SIZE) * reach) > 0.5 * size[:2]).any(-1)
    places = cell_centres(SIZE // 4) * reach + middle[:2]

    pairs = _pairs(keyframes, middle)
    if not pairs:
        return None

    def score(height: float) -> float:
        grains = {one: _grain(one, places, height, SIZE).ravel()[beside] for pair in pairs for one in pair}
        return float(np.mean([grains[first] @ grains[second] for first, second in pairs]) / beside.sum())

    heights = np.linspace(lowest, highest, HEIGHTS)
    scores = np.array([score(height) for height in heights])
    best = int(scores.argmax())
    if best in (0, HEIGHTS - 1) or scores[best] < np.quantile(scores, 0.25) + CLEAR_PEAK:
        return None
    return float(max(np.linspace(heights[best - 1], heights[best + 1], 9)[1:-1], key=score))


def grain_agreement(keyframes: Sequence[Keyframe], places: Array, height: float, size: int) -> Array:
    """(size, size), from 0 to 1: how alike the views show the fine detail on a square grid of (N, 2) level places."""
    return cv2.blur(np.mean([_grain(keyframe, places, height, size) for keyframe in keyframes], 0) ** 2, (7, 7))


def _grain(keyframe: Keyframe, places: Array, height: float, size: int) -> Array:
    points = np.column_stack([places, np.full(len(places), height)])
    green = sample(keyframe.frame, keyframe.project(points), size)[..., 1].astype(np.float32)
    return np.sign(green - cv2.blur(green, (7, 7)))


def _pairs(keyframes: Sequence[Keyframe], middle: Array) -> list[tuple[Keyframe, Keyframe]]:
    """Views apart in space but close in time, since the light and the things on the table may change."""
    sides = {keyframe: unit(keyframe.eye - middle) for keyframe in keyframes}
    pairs = []
    for first in keyframes[:PAIRS]:
        apart = [other for other in keyframes if sides[other] @ sides[first] < math.cos(BASELINE)]
        apart.sort(key=lambda other: abs(other.frame.index - first.frame.index))
        pairs += [(first, other) for other in apart[:1]]
    return pairs
