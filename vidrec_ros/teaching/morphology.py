"""Small operations on masks."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.geometry import Array


def shrink(image: Array, width: int, height: int) -> Array:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def resized(mask: Array, size: int) -> Array:
    """A square mask, at another size."""
    return shrink(mask.astype(np.float32), size, size) > 0.5


def main_region(mask: Array) -> Array:
    """The connected region that has the most pixels near the middle."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8))
    if count == 1:
        return np.zeros(mask.shape, bool)
    rows, columns = (np.exp(-3 * np.linspace(-1, 1, side) ** 2) for side in mask.shape)
    best = 1 + np.bincount(labels.ravel(), np.outer(rows, columns).ravel())[1:].argmax()
    return labels == best


def without_specks(mask: Array, share: float = 0.02) -> Array:
    """With its small holes filled: they are print in the background's colour, not a handle's eye."""
    _, holes, stats, _ = cv2.connectedComponentsWithStats((~mask).view(np.uint8), connectivity=4)
    return mask | (stats[:, cv2.CC_STAT_AREA] < share * mask.sum())[holes]


def grown(mask: Array, pixels: int) -> Array:
    """Dilated, or for a negative count eroded."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(pixels) + 1,) * 2)
    return (cv2.dilate if pixels > 0 else cv2.erode)(mask.astype(np.uint8), disc).astype(bool)


def opened(mask: Array, pixels: int) -> Array:
    """Without what is narrower than twice this."""
    return grown(grown(mask, -pixels), pixels)


def depth_inside(mask: Array) -> Array:
    """Each pixel's distance to the nearest one outside the mask."""
    return np.minimum(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5), len(mask))


def signed_depth(mask: Array) -> Array:
    """Pixels to the outline, above zero inside."""
    return np.where(mask, depth_inside(mask) - 0.5, 0.5 - depth_inside(~mask)).astype(np.float32)


def overlap(first: Array, second: Array) -> float:
    """Intersection over union."""
    return int(np.count_nonzero(first & second)) / max(1, int(np.count_nonzero(first | second)))
