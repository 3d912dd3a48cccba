"""Hand-made descriptors of points."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array


def describe_points(name: str, frame: Frame, positions: Array) -> Array:
    if not len(positions):
        return np.zeros((0, 128), np.float32)
    return cv2.SIFT_create().compute(frame.grey, [cv2.KeyPoint(float(x), float(y), 4) for x, y in positions])[1] / 512
