"""The region modality: where the object's colours give way to the background's."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.features.colours import COARSE
from vidrec_ros.geometry import Array, unit
from vidrec_ros.recognition.refinement.modality import Measurement, gradient_of, read_at
from vidrec_ros.recognition.refinement.visibility import SIDE, Shown

OUTLINE_POINTS = 128
REACH = 9  # pixels to each side of the outline
EDGE, FAINT = 5.0, 6.0  # log odds for a line's sharpest step of colour; levels below which a step counts for less
ABREAST = 2  # pixels between a line and the two beside it, with which its noise is averaged
SAMPLING = 3  # pixels for each that is counted in the histograms
UNSEEN = 0.05  # the count of a colour that never came up
WITHIN = 4  # pixels inside the outline, where it is judged whether a line is hidden
ROUNDNESS = 1.5  # the radius of the surface at an outline, as a share of the largest circle's within it
FURTHEST = 0.12  # radians of turn that count. At a sharp edge nothing slides, and more would be far wrong there.
_STEPS = np.arange(-REACH, REACH, dtype=np.float32) + 0.5
_EDGES = _STEPS[:-1] + 0.5
_CHANNELS = np.ones(3, np.float32)


class RegionModality:
    def __init__(self, image: Array, mask: Array) -> None:
        inside = np.flatnonzero(cv2.erode(mask, np.ones((5, 5))))[::SAMPLING]
        around = np.flatnonzero(cv2.dilate(mask, np.ones((27, 27))) > cv2.dilate(mask, np.ones((5, 5))))[::SAMPLING]
        self._samples = np.concatenate([inside, around])
        rows, columns = np.array(np.unravel_index(inside, mask.shape)) * SIDE // len(mask)
        self._cells = rows * SIDE + columns  # of the samples inside
        rim = np.vstack(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])[:, 0]
        soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 2)
        normals = -unit(gradient_of(soft)[rim[:, 1], rim[:, 0]])
        chosen = _telling(rim, normals)
        rim, self.directions = rim[chosen], normals[chosen]
        self.places = rim + 0.5 * self.directions
        self._lines = (self.places[:, None] + _STEPS[:, None] * self.directions[:, None]).astype(np.float32)
        aside = (ABREAST * self.directions[:, None, ::-1] * (1, -1)).astype(np.float32)
        self._strips = np.vstack([self._lines, self._lines + aside, self._lines - aside])
        # Beyond a thin part, or across a gap, a line meets another stretch of the outline.
        on_object = read_at(soft, self._lines) > 0.5
        inward, outward = np.cumprod(on_object[:, REACH - 2 :: -1], 1), np.cumprod(~on_object[:, REACH + 1 :], 1)
        self._clear = np.hstack([inward[:, ::-1], np.ones((len(rim), 2)), outward]).astype(np.float32)
        self._roundness = ROUNDNESS * float(cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3).max())
        # The mask is only as good as the carved shape. The view's own image says where the edge really is.
        own, _, sureness = self._find(image, np.ones(len(inside)))
        self._own = np.where(sureness > 0.3, own, 0)
        self.trust = np.where(sureness > 0.3, 1, 0.3) / (1 + (self._own / 3.0) ** 4)

    def measure(self, image: Array, shown: Shown, wide: bool) -> Measurement:
        offsets, precision, sureness = self._find(image, shown.cells.ravel()[self._cells])
        trust = self.trust * shown.at(self.places - WITHIN * self.directions)
        # Whatever hides the object has sharp edges too, so a line counts less where the colours are unsure.
        # From far off, the nearest edge may be any, and only the colours count.
        support = sureness * trust
        weights = support if wide else np.sqrt(precision * sureness) * trust
        return Measurement(offsets - self._own, weights, support)

    def sliding(self, turn: Array) -> Array:
        """The pixels by which a rounded body's outline moves out, once it is seen from these (2,) radians aside."""
        return self._roundness * np.minimum((self.directions @ turn) ** 2, FURTHEST**2) / 2

    def agreement(self, support: Array, misses: Array, visible: Array) -> float:
        """The share of the outline that is where it should be."""
        expected = max(self.trust @ visible, 0.7 * self.trust.sum())
        return float(support @ (1 / (1 + (misses / 1.5) ** 4)) / expected)

    def _find(self, image: Array, shown: Array) -> tuple[Array, Array, Array]:
        """Along each line, where the object ends, and how precisely. Then how sure that is, mostly by its colours."""
        inside, around = np.split(COARSE.bins(image.reshape(-1, 3).take(self._samples, 0)), [len(shown)])
        own = (COARSE.counts(inside, shown) + UNSEEN) / (shown.sum() + 1)
        other = (COARSE.counts(around) + COARSE.counts(inside, (1 - shown) ** 2 / 2) + UNSEEN) / (len(around) + 1)
        colours, left, right = read_at(image, self._strips).reshape(3, *self._clear.shape, 3)
        odds = (
            np.arctanh(0.8 * (own - other) / (own + other), dtype=np.float32).take(COARSE.bins(colours)) * self._clear
        )
        by_colours = np.cumsum(odds, 1)[:, :-1] - 0.04 * _EDGES**2
        # The colours' odds move an edge with the blur and the light; the sharpest step stays where it is.
        strips = (colours.astype(np.float32) + left + right) / 3
        changes = strips[:, 1:] - strips[:, :-1]
        steps = np.sqrt(changes**2 @ _CHANNELS) * self._clear[:, 1:] * self._clear[:, :-1]
        by_steps = EDGE * steps / (steps.max(1, keepdims=True) + FAINT)
        offsets, precision = _expected_edge(0.7 * by_colours + by_steps)
        return offsets, precision, np.maximum(_expected_edge(by_colours)[1], 0.6 * precision)


def _expected_edge(scores: Array) -> tuple[Array, Array]:
    """From (lines, edges) scores, each line's mean offset and its precision, of at most one."""
    chances = np.exp(2 * np.maximum(scores - scores.max(1, keepdims=True), -20))
    chances /= chances.sum(1, keepdims=True)
    offsets = chances @ _EDGES
    return offsets, 1 / (1 + chances @ _EDGES**2 - offsets**2)


def _telling(rim: Array, normals: Array) -> Array:
    """Which points to measure: half evenly, and half by their leverage. Only a knife's two ends say how far it is."""
    moves = np.column_stack([normals, np.sum(normals * (rim - rim.mean(0)), 1)])
    leverage = np.sum(moves @ np.linalg.inv(moves.T @ moves + 1e-3 * np.eye(3)) * moves, 1) + 1e-9
    shares = np.cumsum(1 / len(rim) + leverage / leverage.sum())
    return np.searchsorted(shares, (np.arange(OUTLINE_POINTS) + 0.5) / OUTLINE_POINTS * shares[-1])
