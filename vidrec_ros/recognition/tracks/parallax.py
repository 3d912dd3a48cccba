"""What the camera's own motion says of an object: how far away it is, and whether it is still and solid."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array, Pose, Viewpoint, nearest_point, unit
from vidrec_ros.objects.symmetry import Symmetry

KNOWN = 0.04  # the standard deviation of a scale that counts as measured
FINEST = 0.01  # what TF's own errors leave of it
STEP = math.radians(1)  # between the lines of sight that are kept
LINES = 40
STILL = 3.0  # standard deviations by which they may miss the object, unless it has moved
PLAUSIBLE = (0.4, 2.5)
STRAY_NS = 1_000_000_000  # over which a still object is compared with TF
TELLING_ARC = math.radians(12)  # after which a solid object must show another side


class Sighting(NamedTuple):
    stamp_ns: int
    fixed_from_camera: Pose
    pose: Pose  # camera_from_object, at the taught size

    @property
    def eye(self) -> Array:
        return self.fixed_from_camera[:3, 3]

    @property
    def offset(self) -> Array:
        """From the eye to the object, along the fixed frame's axes."""
        return self.fixed_from_camera[:3, :3] @ self.pose[:3, 3]


class Parallax:
    """`scale` is how much further away the object is than one of the taught size would be, if it stands still."""

    def __init__(self, symmetry: Symmetry) -> None:
        self.scale, self.deviation = 1.0, math.inf
        self.flat = False  # it has shown the same side to a camera that went round it
        self._symmetry = symmetry
        self._lines: deque[Sighting] = deque(maxlen=LINES)
        self._sides: deque[Sighting] = deque(maxlen=LINES)
        self._recent: deque[Sighting] = deque()

    def forget(self) -> None:
        """The sightings so far no longer fit the next ones. What they have shown still holds."""
        for sightings in (self._lines, self._sides, self._recent):
            sightings.clear()

    def add(self, sighting: Sighting, noise: float) -> None:
        """The sighting is off sideways by about `noise` metres."""
        self._recent.append(sighting)
        while sighting.stamp_ns - self._recent[0].stamp_ns > STRAY_NS:
            self._recent.popleft()
        if self._lines and math.dist(sighting.eye, self._lines[-1].eye) < STEP * np.linalg.norm(sighting.offset):
            return
        self._lines.append(sighting)
        self._sides.append(sighting)
        self._compare_sides(self._sides[0], sighting)
        if len(self._lines) >= 4:
            self._triangulate(noise)

    def stray(self, scale: float) -> float | None:
        """By how much an object of this scale has wandered in the fixed frame while the camera moved."""
        eyes = np.array([sighting.eye for sighting in self._recent])
        if len(eyes) < 5 or np.ptp(eyes, axis=0).max() < 0.005:
            return None
        positions = eyes + scale * np.array([sighting.offset for sighting in self._recent])
        return float(np.sqrt(np.var(positions, axis=0).sum()))

    def _triangulate(self, noise: float) -> None:
        eyes, offsets = np.array([line.eye for line in self._lines]), np.array([line.offset for line in self._lines])
        rays, newest = unit(offsets), offsets[-1]
        centre, information = nearest_point(eyes, rays)
        # Neighbouring views err alike, so however many lines there are, they count as six.
        covariance = np.linalg.inv(information / len(rays)) * noise**2 / 6
        misses = np.linalg.norm(np.cross(centre - eyes, rays), axis=1)
        scales = np.sum((centre - eyes) * offsets, 1) / np.sum(offsets**2, 1)
        scale = float(np.median(scales[-5:]))
        deviation = math.hypot(scale * math.sqrt(newest @ covariance @ newest) / (newest @ newest), FINEST)
        if misses.max() > STILL * noise * scale or not PLAUSIBLE[0] < scale < PLAUSIBLE[1]:
            self._lines.popleft()
            self._lines.popleft()
        elif deviation < max(self.deviation, KNOWN):
            self.scale, self.deviation = scale, deviation

    def _compare_sides(self, first: Sighting, last: Sighting) -> None:
        before, after = Viewpoint.from_pose(first.pose), Viewpoint.from_pose(last.pose)
        # Where the object now is, so that one which merely travels with the camera owes no other side.
        expected = Viewpoint.from_direction(-last.offset @ (first.fixed_from_camera @ first.pose)[:3, :3])
        if (owed := self._symmetry.view_error(before, expected)) > TELLING_ARC:
            self.flat = self._symmetry.view_error(before, after) < owed / 2
