"""The texture modality: where the object's print has gone."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.features.colours import greyed
from vidrec_ros.geometry import Array, unit
from vidrec_ros.objects.views import VIEW_SIZE
from vidrec_ros.recognition.refinement.modality import Measurement, gradient_of
from vidrec_ros.recognition.refinement.visibility import Shown, cells_of

TEXTURE_POINTS = 50
# A point's weight, beside one of the outline. Shading and highlights, which correlate less, move with the light.
CORRELATIONS, WEIGHTS = (0.5, 0.85), (2.0, 8.0)
BAND = (11, 11)  # coarser changes of colour are left to the light
FAINT = 0.06  # log contrast below which detail is mostly noise
SHADING = 0.3  # what brightness counts for, beside hue
SAME_PATCH = 12  # mean difference, in the detail's bytes
BLOCKS, JUDGED = 4, 0.75  # along a side; the best-fitting share of them, since a highlight may cover the rest
_LOGS = np.log(np.arange(256, dtype=np.float32) + 25)


class TextureModality:
    def __init__(self, image: Array, mask: Array) -> None:
        self._inner = cv2.erode(mask, np.ones((5, 5))).astype(np.float32)
        self._share, self._mix = cv2.blur(self._inner, BAND) + 1e-3, self._telling_mix(image, mask)
        self._detail = self.detail(image)
        self._bytes, self._energy = self._as_bytes(self._detail), cells_of(self._detail**2)

        dx, dy = cv2.split(gradient_of(self._detail))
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
        mixed = cv2.GaussianBlur(cv2.transform(cv2.LUT(greyed(image), _LOGS), self._mix), (5, 5), 0.9)
        fine = (mixed - cv2.blur(mixed * self._inner, BAND) / self._share) * self._inner
        return fine / (cv2.blur(np.abs(fine), BAND) / self._share + FAINT)

    def measure(self, image: Array, shown: Shown, wide: bool) -> Measurement:
        detail = self.detail(image)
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
        offsets = np.sum(np.tile(flow, (2, 1)) * self.directions, 1)
        support = self._firmness * np.tile(likeness * shown.at(self._corners), 2)
        correlation = self._correlation(detail, shown)
        return Measurement(offsets, np.interp(correlation, CORRELATIONS, WEIGHTS) * support, support, correlation)

    def _correlation(self, detail: Array, shown: Shown) -> float:
        """Over the parts that show."""
        products = (self._energy, cells_of(detail * self._detail), cells_of(detail**2))
        energy, shared, seen = (cells_of(plane * shown.cells, BLOCKS).ravel() + 1e-9 for plane in products)
        alike = shared / np.sqrt(energy * seen + 1e-4)
        order = np.argsort(-alike)
        weights = np.sqrt(energy[order])
        weights *= np.cumsum(weights) - weights < JUDGED * weights.sum()
        return float(alike[order] @ weights / weights.sum())

    @staticmethod
    def _telling_mix(image: Array, mask: Array) -> Array:
        """The mix of the log colours in which the object's print shows best. Shading changes all three alike."""
        logs, discount = cv2.LUT(greyed(image), _LOGS), np.eye(3) - (1 - SHADING) / 3
        fine = (cv2.blur(logs, (3, 3)) - cv2.blur(logs, (9, 9)))[cv2.erode(mask, np.ones((7, 7))) > 0]
        fine = np.clip(fine @ discount, -0.2, 0.2)
        return unit(discount @ np.linalg.eigh(fine.T @ fine + 1e-6)[1][:, -1]).astype(np.float32)[None]

    @staticmethod
    def _as_bytes(detail: Array) -> Array:
        return cv2.convertScaleAbs(np.maximum(detail, -3), alpha=40, beta=128)
