"""The region modality: where the object's colours give way to the background's."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.features.colours import colour_bins, density
from vidrec_ros.geometry import Array, unit
from vidrec_ros.recognition.refinement.modality import Measurement, gradient_of, read_at

OUTLINE_POINTS = 64
REACH = 9  # pixels to each side of the outline
_STEPS = np.arange(-REACH, REACH) + 0.5
_EDGES = _STEPS[:-1] + 0.5


class RegionModality:
    def __init__(self, image: Array, mask: Array) -> None:
        self._inside = np.flatnonzero(cv2.erode(mask, np.ones((5, 5))))
        self._around = np.flatnonzero(cv2.dilate(mask, np.ones((27, 27))) > cv2.dilate(mask, np.ones((5, 5))))
        self._hues = self._hues_of(image)
        rim = np.vstack(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])[:, 0]
        rim = rim[np.linspace(0, len(rim) - 1, OUTLINE_POINTS).astype(int)]
        soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 2)
        self.directions = -unit(gradient_of(soft)[rim[:, 1], rim[:, 0]])
        self.places = rim + 0.5 * self.directions
        self._lines = self.places[:, None] + _STEPS[:, None] * self.directions[:, None]
        # Beyond a thin part, or across a gap, a line meets another stretch of the outline.
        on_object = read_at(soft, self._lines) > 0.5
        inward, outward = np.cumprod(on_object[:, REACH - 2 :: -1], 1), np.cumprod(~on_object[:, REACH + 1 :], 1)
        self._clear = np.hstack([inward[:, ::-1], np.ones((len(rim), 2)), outward])
        # The mask is only as good as the carved shape. The view's own image says where the edge really is.
        own, sureness = self._find(image)
        self._own = np.where(sureness > 0.3, own, 0)
        self.trust = np.where(sureness > 0.3, 1, 0.3) / (1 + (self._own / 3) ** 4)

    def measure(self, image: Array, wide: bool) -> Measurement:
        offsets, sureness = self._find(image)
        return Measurement(offsets - self._own, sureness * self.trust, self._hue_difference(image))

    def agreement(self, weights: Array, misses: Array, visible: Array) -> float:
        """The share of the outline that is where it should be."""
        expected = max(self.trust @ visible, 0.7 * self.trust.sum())
        return float(weights @ (1 / (1 + (misses / 1.5) ** 4)) / expected)

    def _hue_difference(self, image: Array) -> float:
        differences = np.abs(self._hues_of(image) - self._hues).sum(1)
        return float(np.sort(differences)[len(differences) // 2]) if len(differences) else 0.0

    def _find(self, image: Array) -> tuple[Array, Array]:
        """Along each line, where the object's colours give way to the background's, and how surely."""
        bins = colour_bins(image)
        own, other = density(bins.ravel()[self._inside]), density(bins.ravel()[self._around])
        odds = read_at(np.arctanh(0.8 * (own - other) / (own + other))[bins], self._lines) * self._clear
        total = np.cumsum(odds, 1)[:, :-1] - 0.02 * _EDGES**2
        chances = np.exp(2 * (total - total.max(1, keepdims=True)))
        chances /= chances.sum(1, keepdims=True)
        offsets = chances @ _EDGES
        return offsets, 1 / (1 + chances @ _EDGES**2 - offsets**2)

    def _hues_of(self, image: Array) -> Array:
        colours = image.reshape(-1, 3)[self._inside[::17]].astype(np.float32) + 12
        return colours / colours.sum(1, keepdims=True)
