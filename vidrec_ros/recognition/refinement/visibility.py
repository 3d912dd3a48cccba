"""Which parts of an object show: those that have the view's colours, once the light is allowed for."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.features.colours import opponent
from vidrec_ros.geometry import Array
from vidrec_ros.objects.views import DEPTH_SIZE, VIEW_SIZE
from vidrec_ros.recognition.refinement.modality import read_at

SIDE = DEPTH_SIZE  # cells
TOLERANCE = np.array([0.35, 0.13, 0.13], np.float32)  # of opponent colours; shading changes mostly the first
CASTS = np.array([[0, 0.5, 0.866], [0, 0.866, -0.5]])  # warmth and tint, from opponent colours


class Shown(NamedTuple):
    cells: Array  # (SIDE, SIDE), from 0 where it is hidden to 1
    share: float  # of the object
    # How far the light's colour would have to be from that of the teaching:
    warmth: float  # from blue to orange, as lamps and daylight differ
    tint: float  # from green to purple, as they hardly do

    def at(self, places: Array) -> Array:
        """At (N, 2) pixels of the view."""
        return read_at(self.cells, (places[None] + 0.5) * SIDE / VIEW_SIZE - 0.5)[0]


class Visibility:
    def __init__(self, image: Array, mask: Array) -> None:
        coverage = cells_of(mask.astype(np.float32))
        inner = coverage > 0.99
        self._core = inner if inner.sum() >= 20 else coverage >= 0.6 * coverage.max()
        self._spread = cv2.blur(self._core.astype(np.float32), (3, 3)) + 1e-3
        colours, reach = opponent(cells_of(image)) / TOLERANCE, np.ones((3, 3))
        self._colours = colours[self._core]
        # A pose that is a little off brings a neighbour's colour.
        self._lowest = cv2.erode(np.where(self._core[..., None], colours, np.float32(99)), reach)[self._core]
        self._highest = cv2.dilate(np.where(self._core[..., None], colours, np.float32(-99)), reach)[self._core]

    def of(self, image: Array) -> Shown:
        """In an image that is warped into the view."""
        colours = opponent(cells_of(image))[self._core] / TOLERANCE
        light = _commonest(colours - self._colours)
        beyond = np.maximum(np.maximum(self._lowest - colours + light, colours - light - self._highest), 0)
        cells = np.zeros((SIDE, SIDE), np.float32)
        cells[self._core] = alike = 1 / (1 + np.sum(beyond**2, 1) ** 2)
        cells = (cv2.blur(cells, (3, 3)) + 7e-4) / self._spread  # beside the core, it is not known
        warmth, tint = (CASTS @ (light * TOLERANCE)).tolist()
        return Shown(cells, float(alike.mean()), warmth, tint)


def cells_of(image: Array, side: int = SIDE) -> Array:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def _commonest(differences: Array) -> Array:
    """The mode of (N, 3) differences that is nearest to none."""
    mode = np.zeros(3, np.float32)
    for closeness in np.array([(0.11, 0.44, 0.44), (0.44, 1, 1), (1, 1, 1)], np.float32):
        weights = 1 / (1 + (differences - mode) ** 2 @ closeness) ** 2
        mode = weights @ differences / weights.sum()
    return mode
