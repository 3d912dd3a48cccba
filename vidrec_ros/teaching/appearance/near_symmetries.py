"""Turns that an object all but survives, as a mug does all but its handle."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from vidrec_ros.geometry import Array, about_z, transform
from vidrec_ros.objects.views import DEPTH_SIZE, View, is_solid

NEARLY_SAME_SHAPE = 0.04  # of its longest side


def find_near_symmetries(views: list[View]) -> Array:
    """(N, 4, 4) turns about an upright axis that leave most of the shape in place. Recognition must rule them out."""
    turns = []
    if is_solid(views):
        own = [view for view in views if view.recording == views[0].recording]
        points = np.vstack([view.surface()[view.coverage(DEPTH_SIZE) > 0.9] for view in own[:: 1 + len(own) // 40]])
        points = np.random.default_rng(0).permutation(points)[:4000]
        tree, size = KDTree(points), np.ptp(points, axis=0).max() if len(points) else 0
        for turn in map(about_z, np.radians(np.arange(20, 341, 16)) if size else []):
            for _ in range(12):
                moved = transform(turn, points[:300])
                distances, nearest = tree.query(moved)
                turn[:2, 3] += 1.5 * np.mean((points[nearest] - moved)[distances <= np.quantile(distances, 0.9), :2], 0)
            if np.quantile(distances, 0.75) < NEARLY_SAME_SHAPE * size:
                turns.append(turn)
    return np.reshape(turns, (-1, 4, 4))
