"""Colour histograms, which tell an object from what surrounds it."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.geometry import Array

BINS = 12  # along each axis
SHADOWS = (0.75, 0.55)  # shares of the light
_LEVELS = np.arange(256)
# Finer in hue than in brightness, since shading changes only the latter.
_CHROMA = np.clip(BINS / 2 * (1 + np.tanh((_LEVELS - 128) / 22)) + 0.5, 0, BINS - 1)
_BIN_OF = np.stack([_LEVELS * BINS // 256, _CHROMA, _CHROMA], 1).astype(np.uint8)[None]


def colour_bins(image: Array) -> Array:
    """(H, W, 3) BGR to each pixel's bin."""
    light, red, blue = cv2.split(cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb), _BIN_OF))
    return (light.astype(np.int16) * BINS + red) * BINS + blue


def density(bins: Array) -> Array:
    """The share of (N,) pixels in each bin, never quite zero."""
    return (np.bincount(bins, minlength=BINS**3) + 0.5).astype(np.float32) / max(1, len(bins))


def purged(own: Array, other: Array, rounds: int) -> Array:
    """An object's density without the background's colours, which a mask that is too wide holds too."""
    for _ in range(rounds):
        own = own * own / (own + other)
    return own
