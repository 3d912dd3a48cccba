"""A class's teaching frames as descriptors, and their division into sets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vidrec_ros.features.vectors import squared_distances
from vidrec_ros.geometry import Array
from vidrec_ros.settings import TeachSettings

CUT_TURN = math.radians(15)  # between two frames of a video
# Changes from one frame to the next, as shares of the usual distance between any two frames' descriptors.
VIDEO_STEP = 0.6  # Frames that mostly change by less are video.
CUT_IN_VIDEO, CUT_AMONG_STILLS = 0.85, 0.7
MAX_SETS = 1300  # the geodesics' time grows with its cube


@dataclass(frozen=True, eq=False)
class Observations:
    """In the order in which they were recorded."""

    descriptors: Array  # (N, D)
    directions: Array  # (N, 3) unit vectors toward the camera; NaN where unknown
    recordings: Array  # (N,) numbers

    @cached_property
    def known(self) -> Array:
        return ~np.isnan(self.directions[:, 0])

    @cached_property
    def usual_distance(self) -> float:
        some = self.descriptors[:: len(self.descriptors) // 200 + 1]
        return float(np.sqrt(np.median(squared_distances(some, some))))

    @cached_property
    def shots(self) -> list[Array]:
        """The indices of each stretch of continuous video. A still is a shot of its own."""
        turned = np.sum(self.directions[1:] * self.directions[:-1], 1) < math.cos(CUT_TURN)
        steps = np.linalg.norm(np.diff(self.descriptors, axis=0), axis=1)
        is_video = np.count_nonzero(steps < VIDEO_STEP * self.usual_distance) > len(steps) / 2
        limit = (CUT_IN_VIDEO if is_video else CUT_AMONG_STILLS) * self.usual_distance
        changed = (steps > limit) & ~(self.known[1:] & self.known[:-1])
        cuts = turned | changed | (np.diff(self.recordings) != 0)
        return np.split(np.arange(len(self.recordings)), np.flatnonzero(cuts) + 1)

    def sets(self, settings: TeachSettings) -> list[Array]:
        """The frames of each density. Patches need angles for every frame."""
        by_patch = settings.patch_deg and self.known.all()
        sets = self.patches(math.radians(settings.patch_deg)) if by_patch else self.segments(settings.segment_length)
        return sets[:: math.ceil(len(sets) / MAX_SETS)]

    def segments(self, length: int) -> list[Array]:
        return [segment for shot in self.shots for segment in np.array_split(shot, math.ceil(len(shot) / length))]

    def patches(self, size: float) -> list[Array]:
        """Each recording's frames by patch of the viewing sphere, `size` radians of azimuth and of zenith."""
        x, y, z = self.directions.T
        cells = np.c_[self.recordings, np.arctan2(y, x) % math.tau // size, np.arctan2(np.hypot(x, y), z) // size]
        patch = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
        return [np.flatnonzero(patch == number) for number in range(patch.max() + 1)]
