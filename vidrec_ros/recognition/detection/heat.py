"""How much each part of an image looks like each class, compared with the rest of that image."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.features.colours import is_grey, tone_bins, tone_density
from vidrec_ros.features.learned import PATCH
from vidrec_ros.features.vectors import fit_whitening
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, unit
from vidrec_ros.recognition.gallery import RAREST, Gallery

TOKENS = 432  # over the image
CELLS, SAMPLES = 2, 6  # of a map, and of colours, along a token's side
CLASSES = 10  # that get a map
COLOUR = 0.7  # what its log odds count for, beside a standard deviation of the tokens
CHANCE, HOT = 0.4, 5.0  # heat levels off, so that an object's shape shows, and not only its most telling part


class Heat(NamedTuple):
    labels: Array  # (C,)
    maps: Array  # (C, rows, columns), from 0 to 1

    def at(self, label: int, frame: Frame, pixel: Array) -> float:
        cells = np.array(self.maps.shape[:0:-1])
        column, row = np.clip(pixel / frame.bounds[2:] * cells, 0, cells - 1).astype(int)
        return float(self.maps[self.labels == label, row, column].sum())


def heat_of(gallery: Gallery, frame: Frame) -> Heat:
    height, width = frame.image.shape[:2]
    columns = max(4, min(round(math.sqrt(TOKENS * width / height)), TOKENS // 4))
    rows = max(4, round(TOKENS / columns))
    image = cv2.resize(frame.image, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA)
    by_tokens = _by_tokens(gallery, gallery.describe(image))
    labels = np.argsort(-(by_tokens**3).sum((1, 2)))[:CLASSES]

    size = (CELLS * columns, CELLS * rows)
    maps = np.array([cv2.resize(by_tokens[label], size) for label in labels])
    if not is_grey(image):
        bins = tone_bins(cv2.resize(image, (SAMPLES * columns, SAMPLES * rows), interpolation=cv2.INTER_AREA))
        everywhere = tone_density(bins) + 1e-5
        for plane, label in zip(maps, labels.tolist(), strict=True):
            if (own := gallery.colours(label)) is not None:
                odds = np.minimum(own / everywhere, RAREST)[bins]
                plane += COLOUR * np.log(cv2.resize(odds, size, interpolation=cv2.INTER_AREA) + 0.2)
    return Heat(labels, np.tanh(np.maximum(maps - CHANCE, 0) / HOT))


def _by_tokens(gallery: Gallery, tokens: Array) -> Array:
    """(classes, rows, columns), in standard deviations. The image itself says what a background is like."""
    flat, words = tokens.reshape(-1, tokens.shape[2]), gallery.words[:, :-1]
    mean, whitening = fit_whitening(flat, flat.shape[1])
    flat, words = (unit((vectors.reshape(-1, len(mean)) - mean) @ whitening) for vectors in (flat, words))
    cosines = (words @ flat.T).reshape(len(gallery.words), -1, len(flat))
    alike = np.log(np.exp(10 * cosines).mean(0))  # a soft maximum over a class's words
    scores = (alike - np.median(alike, 1, keepdims=True)) / (alike.std(1, keepdims=True) + 1e-3)
    return scores.reshape(-1, *tokens.shape[:2])
