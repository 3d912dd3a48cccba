"""Which way is up in a reconstruction: across the surface that the object stands on."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.geometry import Array, unit

TRIALS, MAX_POINTS = 2000, 3000
MAX_LEAN = math.radians(20)  # of that surface, from how the camera was held
THICKNESS, BREADTH = 0.006, 0.08  # as shares of the camera's distance
MIN_SHARE, MIN_POINTS = 0.1, 30  # of the points below the object's middle
FROM_ABOVE = 4.0  # what it counts for that a camera looks down, beside that its image is upright


def held_up(cameras: Array) -> Array:
    """From (N, 4, 4) cameras alone: one axis of their images stays level as they go round."""
    spreads = [np.linalg.eigh(axes.T @ axes) for axes in (cameras[:, :3, 0], cameras[:, :3, 1])]
    across, down = (values[0] / max(values[1], 1e-9) for values, _ in spreads)
    up = spreads[int(down < across / 4)][1][:, 0]
    downward = (cameras[:, :3, 1] + FROM_ABOVE * cameras[:, :3, 2]).mean(0)
    return -up * math.copysign(1, up @ downward)


def surface_normal(points: Array, roughly: Array, distance: float) -> Array | None:
    """Of the broad, roughly level plane beneath the origin that holds the most points. The floor is as good."""
    rng = np.random.default_rng(0)
    below = rng.permutation(points[points @ roughly < 0])[:MAX_POINTS]
    if len(below) < MIN_POINTS:
        return None
    first, second, third = below[rng.integers(len(below), size=(3, TRIALS))]
    normals = unit(np.cross(second - first, third - first))
    level = np.abs(normals @ roughly) > math.cos(MAX_LEAN)
    tolerances = THICKNESS * np.maximum(distance, np.linalg.norm(below, axis=1))
    on_planes = np.abs(normals[level] @ below.T - np.sum(normals * first, 1)[level, None]) < tolerances
    if not level.any() or on_planes.sum(1).max() < max(MIN_POINTS, MIN_SHARE * len(below)):
        return None
    on_plane = on_planes[on_planes.sum(1).argmax()]
    for _ in range(3):
        middle = below[on_plane].mean(0)
        variances, axes = np.linalg.eigh(np.cov(below[on_plane].T))
        on_plane = np.abs((below - middle) @ axes[:, 0]) < tolerances
    if variances[1] < (BREADTH * distance) ** 2:  # a part of the object itself
        return None
    return axes[:, 0] * math.copysign(1, axes[:, 0] @ roughly)
