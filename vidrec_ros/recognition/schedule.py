"""When the whole image is worth searching again."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array
from vidrec_ros.recognition.motion import Moment, common_points, similarity

SOONEST_NS, LATEST_NS = 200_000_000, 1_000_000_000
THUMBNAIL_WIDTH = 80
NEW_COLOUR = 14  # levels outside the range of a pixel's old neighbours
NEW_PIXELS = 14  # of the thumbnail: a third of the smallest object


def thumbnail(frame: Frame) -> Array:
    height, width = frame.image.shape[:2]
    size = (THUMBNAIL_WIDTH, max(1, THUMBNAIL_WIDTH * height // width))
    return cv2.resize(cv2.resize(frame.image, (2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA)


def shows_something_new(searched: Moment, now: Moment, taken: Array) -> bool:
    """Whether colours have come into view, beside the known objects, that the camera's motion doesn't explain."""
    old, new = thumbnail(searched.frame), thumbnail(now.frame)
    before, after = (
        points * THUMBNAIL_WIDTH / now.frame.bounds.width for points in common_points(searched.tracks, now.tracks)
    )
    if (move := similarity(before, after, 2.0)) is not None:
        old = cv2.warpAffine(old, move, old.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    reach = np.ones((5, 5))
    beyond = cv2.max(cv2.subtract(new, cv2.dilate(old, reach)), cv2.subtract(cv2.erode(old, reach), new))
    fresh = (beyond.max(2) > NEW_COLOUR) & (cv2.dilate(taken, reach) == 0)
    return bool(cv2.boxFilter(fresh.view(np.uint8), -1, (8, 8), normalize=False).max() >= NEW_PIXELS)
