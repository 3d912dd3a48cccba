"""What has come into view since an earlier frame."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.occupancy import MASK_WIDTH, mask_of
from vidrec_ros.recognition.tracks.motion import Moment, common_points, similarity

NEW_COLOUR = 18  # levels outside the range of a pixel's old neighbours
NEW_PIXELS = 14  # of the thumbnail: a third of the smallest object


@lru_cache(4)  # this frame, the last, the searched one, and that at which the image last moved
def thumbnail(frame: Frame) -> Array:
    height, width = frame.image.shape[:2]
    size = (MASK_WIDTH, max(1, MASK_WIDTH * height // width))
    return cv2.resize(cv2.resize(frame.image, (2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA)


def fresh_parts(then: Moment, now: Moment, known: Iterable[PoseHypothesis]) -> Array:
    """A small mask of the colours that have come into view, beside the known objects, whatever the camera's motion."""
    old, new = thumbnail(then.frame), thumbnail(now.frame)
    before, after = (points * MASK_WIDTH / now.frame.bounds.width for points in common_points(then.tracks, now.tracks))
    if (move := similarity(before, after, 2.0)) is not None:
        old = cv2.warpAffine(old, move, old.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    reach = np.ones((5, 5))
    beyond = cv2.max(cv2.subtract(new, cv2.dilate(old, reach)), cv2.subtract(cv2.erode(old, reach), new))
    fresh = beyond.max(2) > NEW_COLOUR
    if not (patches := _patches(fresh)).any():
        return patches
    return _patches(fresh & (cv2.dilate(mask_of(now.frame, known), reach) == 0))


def _patches(mask: Array) -> Array:
    return mask & (cv2.boxFilter(mask.view(np.uint8), -1, (8, 8), normalize=False) >= NEW_PIXELS)
