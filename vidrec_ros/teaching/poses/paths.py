"""The path that was flown around an object."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.geometry import Array, nearest_point, unit

AZIMUTH_WEIGHT = 0.7


def circled_point(cameras: Array) -> tuple[Array, Array]:
    """The point that most of (N, 4, 4) cameras look at, and the angle by which each misses it."""
    eyes, axes = cameras[:, :3, 3], cameras[:, :3, 2]
    # A pause must not outvote the rest of the path.
    steps = np.linalg.norm(np.diff(eyes, axis=0, prepend=eyes[:1]), axis=1) + 1e-9
    weights = travel = np.minimum(steps, np.quantile(steps, 0.9))
    for _ in range(20):
        centre = nearest_point(eyes, axes, weights)[0]
        off_axis = np.arccos(np.clip(np.sum(unit(centre - eyes) * axes, 1), -1, 1))
        weights = travel / (1 + (off_axis / math.radians(6)) ** 2) ** 2
    return centre, off_axis


def with_azimuth(directions: Array) -> Array:
    """(N, 5) unit vectors that keep azimuths apart near the pole too, where each turns an upright crop another way."""
    return unit(np.hstack([directions, AZIMUTH_WEIGHT * unit(directions[:, :2])]))


def spread_out(directions: Array, count: int, spacing: float, kept: int = 1) -> Array:
    """The indices of at most `count` unit vectors: the first `kept`, then others as far apart as can be."""
    chosen, nearest = list(range(kept)), (directions @ directions[:kept].T).max(1)
    while len(chosen) < count and nearest.min() < math.cos(spacing) - 1e-12:
        chosen.append(int(nearest.argmin()))
        nearest = np.maximum(nearest, directions @ directions[chosen[-1]])
    return np.array(chosen)


def in_steps(directions: Array, step: float) -> Array:
    """The indices at which a path of unit vectors has turned by `step` since the last one."""
    chosen = [0]
    for index, direction in enumerate(directions):
        if direction @ directions[chosen[-1]] < math.cos(step):
            chosen.append(index)
    return np.array(chosen)
