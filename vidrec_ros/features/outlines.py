"""A coarse gradient descriptor that costs little for thousands of boxes of one image."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.features.boxes import orientation_channels
from vidrec_ros.geometry import Array, unit

SIZE = 200  # the longer side of the image in which gradients are taken
CELLS = 8
BINS = 6
MARGIN = 0.1  # around a box, so that the object's outline lies in the outer cells


def small_grey(grey: Array) -> Array:
    height, width = (max(2, round(side * SIZE / max(grey.shape))) for side in grey.shape)
    # Averaging is only fast by whole factors.
    halfway = cv2.resize(grey, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(halfway, (width, height), interpolation=cv2.INTER_AREA)


class Outlines:
    def __init__(self, grey: Array) -> None:
        small = small_grey(grey)
        self._scale = np.divide(small.shape, grey.shape)[::-1]
        channels = orientation_channels(small, BINS, signed=False)
        self._sums = cv2.integral(channels, sdepth=cv2.CV_32F)

    def describe(self, boxes: Array) -> Array:
        """(N, CELLS * CELLS * BINS) unit vectors for (N, 4) boxes. There are no gradients outside the image."""
        steps = np.linspace(-MARGIN, 1 + MARGIN, CELLS + 1)
        lines = (boxes[:, :2, None] + boxes[:, 2:, None] * steps) * self._scale[:, None]
        height, width = self._sums.shape[:2]
        x, y = np.clip(np.rint(lines), 0, [[width - 1], [height - 1]]).astype(np.intp).swapaxes(0, 1)
        corners = self._sums.reshape(-1, BINS).take(y[:, :, None] * width + x[:, None], axis=0)
        cells = np.diff(np.diff(corners, axis=1), axis=2).reshape(len(boxes), -1)
        return unit(np.sqrt(np.maximum(cells, 0)))
