"""The few frames of a recording that are kept in memory."""

from __future__ import annotations

import math

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array
from vidrec_ros.recordings import Recording
from vidrec_ros.teaching.poses.paths import spread_out

MAX_SIDE = 1000
CANDIDATES = 4  # frames that compete for each place


def compact(frame: Frame, max_side: int = MAX_SIDE) -> Frame:
    while max(frame.image.shape) > max_side:
        frame = frame.halved
    return frame


def sharpness(frame: Frame) -> float:
    height, width = frame.grey.shape
    middle = frame.grey[height // 4 : -height // 4, width // 4 : -width // 4]
    return float(cv2.Laplacian(cv2.pyrDown(middle), cv2.CV_32F).std())


def sharpest(recording: Recording, indices: Array, directions: Array, count: int, spacing: float) -> list[Frame]:
    """The sharpest frame from each of up to `count` directions. Any first few are spread over all of them."""
    place_of: dict[int, int] = {}
    for place, chosen in enumerate(spread_out(directions, count, spacing)):
        closeness = directions @ directions[chosen]
        near = np.flatnonzero(closeness >= math.cos(spacing / 2))
        place_of |= dict.fromkeys(indices[near[:: 1 + len(near) // CANDIDATES]].tolist(), place)
    best: dict[int, tuple[float, Frame]] = {}
    for frame in map(compact, recording.frames(place_of)):
        place, score = place_of[frame.index], sharpness(frame)
        if place not in best or score >= best[place][0]:
            best[place] = score, frame
    return [best[place][1] for place in sorted(best)]
