"""What rides on the camera, and so is neither object nor background."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from vidrec_ros.geometry import Array
from vidrec_ros.teaching.morphology import grown, shrink


def fixed_parts(images: Sequence[Array]) -> Array:
    """A mask of what moves with the camera, such as gripper fingers: still, outlined, and joined to the edge."""
    height, width = images[0].shape[:2]
    stack = np.array([shrink(image, 160, max(8, 160 * height // width)) for image in images], np.float32)
    median = np.median(stack, 0)
    still = np.quantile(np.abs(stack - median).max(-1), 0.8, axis=0) < 14
    outline = grown(cv2.Canny(median.astype(np.uint8), 30, 60), 1)
    _, labels = cv2.connectedComponents((still & ~outline).astype(np.uint8), connectivity=4)
    fixed = np.zeros(still.shape, np.uint8)
    for label in set(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])) - {0}:
        region = labels == label
        if 0.002 < region.mean() < 0.25 and outline[grown(region, 1) & ~region].mean() > 0.6:
            cv2.fillConvexPoly(fixed, cv2.convexHull(cv2.findNonZero(region.astype(np.uint8))), 1)
    return cv2.resize(grown(fixed, 3).astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST).astype(bool)
