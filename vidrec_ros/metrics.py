"""How far an answer is from the truth. Angles are radians and lengths metres."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from vidrec_ros.geometry import Pose, Viewpoint, turn_between

AZIMUTH_BINS = 8
ZENITH_EDGES_DEG = (22.5, 45.0, 67.5)


def pose_error(found: Pose, truth: Pose) -> tuple[float, float]:
    """The distance between the origins, and the turn between the axes."""
    return math.dist(found[:3, 3], truth[:3, 3]), turn_between(found, truth)


def scatter(poses: Sequence[Pose]) -> tuple[float, float]:
    """The root mean square of `pose_error` from the mean pose."""
    mean = np.mean(poses, axis=0)
    left, _, right = np.linalg.svd(mean[:3, :3])
    mean[:3, :3] = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    shift, turn = np.sqrt(np.mean(np.square([pose_error(pose, mean) for pose in poses]), axis=0))
    return float(shift), float(turn)


def azimuth_bin(view: Viewpoint) -> int:
    """Bin 0 is centred on the front."""
    return math.floor(view.azimuth / math.tau * AZIMUTH_BINS + 0.5) % AZIMUTH_BINS


def zenith_bin(view: Viewpoint, edges_deg: Sequence[float] = ZENITH_EDGES_DEG) -> int:
    """Bin 0 is the highest view. The first and last bins are open."""
    return bisect_right(edges_deg, round(math.degrees(view.zenith), 6))
