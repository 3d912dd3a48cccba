"""Turns that an object all but survives, as a mug does all but its handle."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from vidrec_ros.geometry import UP, Array, Pose, about_z, invert, rigid, rotation_between, transform
from vidrec_ros.objects.views import DEPTH_SIZE, View, is_solid

NEARLY_SAME_SHAPE = 0.04  # of its longest side
ANGLES = np.radians(np.arange(20, 341, 16))
OVER = np.diag([1.0, -1, -1, 1])
PARALLEL = 0.9  # a cosine


def find_near_symmetries(views: list[View], ups: Array = UP[None]) -> Array:
    """(N, 4, 4) turns that leave most of the shape in place. Recognition must rule them out.

    They are about z, or for an object that was taught with several directions up, about those and across them.
    """
    turns = []
    if is_solid(views):
        turns_over = len(ups) > 1
        own = [view for view in views if turns_over or view.recording == views[0].recording]
        points = np.vstack([view.surface()[view.coverage(DEPTH_SIZE) > 0.9] for view in own[:: 1 + len(own) // 40]])
        points = np.random.default_rng(0).permutation(points)[:4000]
        tree, size = KDTree(points), np.ptp(points, axis=0).max() if len(points) else 0
        starts = _on_any_side(ups) if turns_over else map(about_z, ANGLES)
        free = slice(3 if turns_over else 2)  # the axes along which it may shift
        for turn in starts if size else []:
            for _ in range(12):
                moved = transform(turn, points[:300])
                distances, nearest = tree.query(moved)
                pulls = (points[nearest] - moved)[distances <= np.quantile(distances, 0.9)]
                turn[free, 3] += 1.5 * np.mean(pulls[:, free], 0)
            if np.quantile(distances, 0.75) < NEARLY_SAME_SHAPE * size:
                turns.append(turn)
    return np.reshape(turns, (-1, 4, 4))


def _on_any_side(ups: Array) -> Iterator[Pose]:
    for number, up in enumerate(ups):
        if (np.abs(ups[:number] @ up) < PARALLEL).all():
            stood_up = rigid(rotation_between(up, UP))
            turns = [*map(about_z, ANGLES), *(about_z(angle) @ OVER for angle in np.radians(np.arange(0, 360, 15)))]
            yield from (invert(stood_up) @ turn @ stood_up for turn in turns)
