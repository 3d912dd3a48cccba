"""The spatial pyramid of Lazebnik et al., Mei et al.'s single-frame baseline."""

from __future__ import annotations

import numpy as np
from categories import Shot
from sklearn.cluster import MiniBatchKMeans

from vidrec_ros.features.boxes import SIDE, crop, dense_sift
from vidrec_ros.geometry import Array, Viewpoint

WORDS, GRID = 100, 12
LEVELS = {1: 0.25, 2: 0.25, 4: 0.5}  # cells across, and their weight


def grid_of_sift(shot: Shot) -> Array:
    return dense_sift(crop(shot.frame.grey, shot.box, SIDE), GRID + 3).reshape(GRID * GRID, -1)


class Pyramid:
    def __init__(self, grids: list[Array], viewpoints: list[Viewpoint]) -> None:
        some = np.vstack(grids[:: len(grids) // 200 + 1])
        self._codebook = MiniBatchKMeans(WORDS, n_init=1, random_state=0).fit(some)
        self._histograms, self._viewpoints = np.array([self._histogram(grid) for grid in grids]), viewpoints

    def nearest(self, grid: Array) -> Viewpoint:
        """By histogram intersection, to which only the query's own words add."""
        query = self._histogram(grid)
        used = np.flatnonzero(query)
        return self._viewpoints[np.minimum(self._histograms[:, used], query[used]).sum(1).argmax()]

    def _histogram(self, grid: Array) -> Array:
        words = np.eye(WORDS, dtype=np.float32)[self._codebook.predict(grid)]
        counts = (weight * words.reshape(n, GRID // n, n, GRID // n, WORDS).sum((1, 3)) for n, weight in LEVELS.items())
        return np.concatenate([level.ravel() for level in counts])
