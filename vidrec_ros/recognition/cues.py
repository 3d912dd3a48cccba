"""What shows how far an image, warped into a view, is out of place: the object's texture, and its outline.

Each cue has places in the view and a direction for each, and measures their displacements in those directions.
"""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.geometry import Array, unit
from vidrec_ros.recognition.outline import colour_bins, density
from vidrec_ros.recognition.views import VIEW_SIZE

TEXTURE_POINTS, OUTLINE_POINTS = 50, 64
BAND = (11, 11)  # coarser changes of colour are left to the light
FAINT = 0.06  # log contrast below which detail is mostly noise
SHADING = 0.3  # what brightness counts for, beside hue
SAME_PATCH = 12  # mean difference, in the detail's bytes
UNHIDDEN = 0.75  # the best-fitting share of the texture that is judged, since the rest may be hidden
REACH = 9  # pixels to each side of the outline
_LOGS = np.log(np.arange(256, dtype=np.float32) + 25)
_STEPS = np.arange(-REACH, REACH) + 0.5
_EDGES = _STEPS[:-1] + 0.5


def read_at(grid: Array, places: Array) -> Array:
    return cv2.remap(grid, places.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def slopes_of(plane: Array) -> Array:
    return np.dstack([cv2.Sobel(plane, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))])


class Texture:
    def __init__(self, image: Array, mask: Array) -> None:
        self._inner = cv2.erode(mask, np.ones((5, 5))).astype(np.float32)
        self._share, self._mix = cv2.blur(self._inner, BAND) + 1e-3, self._telling_mix(image, mask)
        self._detail = self.detail(image)
        self._bytes, self._energy = self._as_bytes(self._detail), self._blocks(self._detail**2)

        dx, dy = cv2.split(slopes_of(self._detail))
        tensor = cv2.blur(cv2.merge([dx * dx, dx * dy, dx * dy, dy * dy]), BAND)
        strength = (tensor[..., 0] + tensor[..., 3]) * self._inner
        peaks = np.argwhere((strength == cv2.dilate(strength, np.ones((7, 7)))) & (strength > 0.003))
        peaks = peaks[np.argsort(-strength[tuple(peaks.T)])[:TEXTURE_POINTS]]
        peaks = np.vstack([peaks, [VIEW_SIZE // 2] * 2])  # so that there is always one
        self._corners = peaks[:, ::-1].astype(np.float32, order="C")
        # An edge pins a point down in one direction only, and a corner in two.
        values, vectors = np.linalg.eigh(tensor[tuple(peaks.T)].reshape(-1, 2, 2))
        values = np.maximum(values - 0.1 * values[:, 1:], 0).T.ravel()
        self._firmness = values / (values + 0.02)
        self.places, self.directions = np.tile(self._corners, (2, 1)), vectors.transpose(2, 0, 1).reshape(-1, 2)

    def detail(self, image: Array) -> Array:
        """The object's fine texture, with even contrast, and zero beside it."""
        mixed = cv2.GaussianBlur(cv2.transform(cv2.LUT(image, _LOGS), self._mix), (5, 5), 0.9)
        fine = (mixed - cv2.blur(mixed * self._inner, BAND) / self._share) * self._inner
        return fine / (cv2.blur(np.abs(fine), BAND) / self._share + FAINT)

    def measure(self, detail: Array, wide: bool) -> tuple[Array, Array]:
        """Displacements, and their weights."""
        found, status, errors = cv2.calcOpticalFlowPyrLK(
            self._bytes,
            self._as_bytes(detail),
            self._corners,
            None,
            winSize=(16, 16),
            maxLevel=1 + wide,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
            minEigThreshold=1e-6,
        )
        likeness = status.ravel() / (1 + (np.where(status, errors, 0).ravel() / SAME_PATCH) ** 6)
        flow = np.nan_to_num(found - self._corners)
        return np.sum(np.tile(flow, (2, 1)) * self.directions, 1), self._firmness * np.tile(likeness, 2)

    def correlation(self, detail: Array) -> float:
        energy = self._energy + 1e-9
        alike = self._blocks(detail * self._detail) / np.sqrt(energy * self._blocks(detail**2) + 1e-4)
        order = np.argsort(-alike)
        weights = np.sqrt(energy[order])
        weights *= np.cumsum(weights) - weights < UNHIDDEN * weights.sum()
        return float(alike[order] @ weights / weights.sum())

    @staticmethod
    def _telling_mix(image: Array, mask: Array) -> Array:
        """The mix of the log colours in which the object's print shows best. Shading changes all three alike."""
        logs, discount = cv2.LUT(image, _LOGS), np.eye(3) - (1 - SHADING) / 3
        fine = (cv2.blur(logs, (3, 3)) - cv2.blur(logs, (9, 9)))[cv2.erode(mask, np.ones((7, 7))) > 0]
        fine = np.clip(fine @ discount, -0.2, 0.2)
        return unit(discount @ np.linalg.eigh(fine.T @ fine + 1e-6)[1][:, -1]).astype(np.float32)[None]

    @staticmethod
    def _blocks(plane: Array) -> Array:
        return cv2.resize(plane, (4, 4), interpolation=cv2.INTER_AREA).ravel()

    @staticmethod
    def _as_bytes(detail: Array) -> Array:
        return cv2.convertScaleAbs(np.maximum(detail, -3), alpha=40, beta=128)


class Outline:
    def __init__(self, image: Array, mask: Array) -> None:
        self._inside = np.flatnonzero(cv2.erode(mask, np.ones((5, 5))))
        self._around = np.flatnonzero(cv2.dilate(mask, np.ones((27, 27))) > cv2.dilate(mask, np.ones((5, 5))))
        self._hues = self._hues_of(image)
        rim = np.vstack(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])[:, 0]
        rim = rim[np.linspace(0, len(rim) - 1, OUTLINE_POINTS).astype(int)]
        soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 2)
        self.directions = -unit(slopes_of(soft)[rim[:, 1], rim[:, 0]])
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

    def measure(self, image: Array) -> tuple[Array, Array]:
        """Displacements, and their weights."""
        offsets, sureness = self._find(image)
        return offsets - self._own, sureness * self.trust

    def hue_difference(self, image: Array) -> float:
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
