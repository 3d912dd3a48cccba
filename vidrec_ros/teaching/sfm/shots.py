"""The frames that are reconstructed, and their keypoints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Camera
from vidrec_ros.recordings import Recording
from vidrec_ros.teaching.morphology import shrink
from vidrec_ros.teaching.poses.keyframes import compact, sharpness

SIDE = 960  # pixels
MAX_PHOTOS = 120  # a recording of more frames is thinned
PER_SECOND, MIN_SHOTS = 2.5, 60
CANDIDATES = 4  # frames that compete for each place
KEYPOINTS = 1500
# Squeezed sideways, a floor that is seen at a slant looks as it does from above. Widths, and keypoints.
SQUEEZES = ((1.0, 1200), (0.5, 2200), (0.3, 1400))


class Keypoints(NamedTuple):
    pixels: Array  # (N, 2)
    descriptors: Array  # (N, 128) RootSIFT, of length one


@dataclass(frozen=True, eq=False)
class Shot:
    index: int
    full_size: tuple[int, int]  # the frame's width and height
    camera: Camera | None  # the frame's
    grey: Array  # no larger than SIDE
    depth: Array | None  # of that size

    @classmethod
    def of(cls, frame: Frame) -> Shot:
        height, width = frame.grey.shape
        factor = min(1.0, SIDE / max(width, height))
        size = max(1, round(width * factor)), max(1, round(height * factor))
        depth = None if frame.depth is None else cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return cls(frame.index, (width, height), frame.camera, shrink(frame.grey, *size), depth)

    @property
    def reduction(self) -> float:
        return max(self.full_size) / max(self.grey.shape)

    def keypoints(self) -> Keypoints:
        return self._in_squeezed([(1.0, KEYPOINTS)])

    def slanted_keypoints(self) -> Keypoints:
        """For photographs that are far apart. They take several times as long."""
        return self._in_squeezed(SQUEEZES)

    def _in_squeezed(self, squeezes: Sequence[tuple[float, int]]) -> Keypoints:
        height, width = self.grey.shape
        places, descriptors = [np.zeros((0, 2))], [np.zeros((0, 128), np.float32)]
        for share, count in squeezes:
            image = shrink(self.grey, max(1, round(share * width)), height)
            points, described = cv2.SIFT_create(count, contrastThreshold=0.01).detectAndCompute(image, None)
            if points:
                from_corner = cv2.KeyPoint_convert(points) + 0.25  # not 0.5, since SIFT's lie a quarter too far
                places.append(from_corner * (width / image.shape[1], 1) - 0.5)
                descriptors.append(np.sqrt(described / np.maximum(described.sum(1, keepdims=True), 1)))
        return Keypoints(np.vstack(places), np.vstack(descriptors))


def shots_of(recording: Recording) -> list[Shot]:
    """All of a few frames. Of many, the sharpest in each stretch of time; a labelled frame wins in any case."""
    total = count = len(recording.stamps)
    if total > MAX_PHOTOS:
        seconds = np.ptp(recording.stamps) / 1e9
        count = MAX_PHOTOS if recording.kind == "images" else int(np.clip(PER_SECOND * seconds, MIN_SHOTS, MAX_PHOTOS))
    frames = recording.frames({*recording.labels, *range(0, total, max(1, total // (count * CANDIDATES)))})

    def merit(frame: Frame) -> tuple[bool, float]:
        return frame.index in recording.labels, sharpness(compact(frame))

    stretches = groupby(frames, lambda frame: frame.index * count // total)
    return [Shot.of(max(stretch, key=merit)) for _, stretch in stretches]
