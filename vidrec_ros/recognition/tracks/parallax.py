"""What the camera's own motion says of an object: how far away it is, and whether it is still and solid."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vidrec_ros.geometry import Array, Pose, Viewpoint, nearest_point, unit
from vidrec_ros.objects.symmetry import Symmetry

KNOWN = 0.04  # a scale's standard deviation, as a share of it, at which it counts as measured
FINEST = 0.01  # what TF's own errors leave of it
STEP = math.radians(1)  # between the lines of sight that are kept
LINES = 40
STILL = 3.0  # standard deviations by which they may miss the object, unless it has moved
ELSEWHERE = (0.12, 0.25)  # a share of its distance that no noise gives: if it is exact, and if it is rough
PLAUSIBLE = (0.4, 2.5)
STRAY_NS = 1_000_000_000  # over which a still object is compared with TF
# After which a solid object must show another side: if its viewpoint is exact, and if it is rough.
TELLING_ARC = (math.radians(12), math.radians(35))


@dataclass(frozen=True)
class Sighting:
    stamp_ns: int
    fixed_from_camera: Pose
    pose: Pose  # camera_from_object, at the taught size
    rough: bool = False  # by appearance alone

    @cached_property
    def eye(self) -> Array:
        return self.fixed_from_camera[:3, 3]

    @cached_property
    def offset(self) -> Array:
        """From the eye to the object, along the fixed frame's axes."""
        return self.fixed_from_camera[:3, :3] @ self.pose[:3, 3]


class Parallax:
    """`scale` is how much further away the object is than one of the taught size would be, if it stands still."""

    def __init__(self, symmetry: Symmetry, any_size: bool = False) -> None:
        self.scale, self.deviation = 1.0, math.inf
        self.flat = False  # it has shown the same side to a camera that went round it
        self._symmetry, self._any_size = symmetry, any_size
        self._centre: Array | None = None  # where it was measured
        self._newest: Sighting | None = None
        self._lines: deque[Sighting] = deque(maxlen=LINES)
        self._sides: deque[Sighting] = deque(maxlen=LINES)
        self._recent: deque[Sighting] = deque()

    @property
    def drift(self) -> float:
        """What a rough sighting adds to the deviation: its distance may have jumped since the scale was measured."""
        return self.scale * self._displacement(self._newest) if self._newest and self._newest.rough else 0.0

    def forget(self) -> None:
        """The sightings so far no longer fit the next ones. What they have shown still holds."""
        for sightings in (self._lines, self._sides, self._recent):
            sightings.clear()

    def forget_sides(self) -> None:
        """It turns out to face another way."""
        self._sides.clear()

    def distrust(self) -> None:
        """Another object may have been put in its place. What spoke against it holds, but nothing speaks for it."""
        self.forget()
        self._centre = None
        if self._any_size or abs(self.scale - 1) < STILL * self.deviation:
            self.scale, self.deviation = 1.0, math.inf

    def add(self, sighting: Sighting, noise: float) -> None:
        """The sighting is off sideways by about `noise` metres."""
        if self._displacement(sighting) > ELSEWHERE[sighting.rough]:
            self.distrust()
        self._newest = sighting
        self._recent.append(sighting)
        while sighting.stamp_ns - self._recent[0].stamp_ns > STRAY_NS:
            self._recent.popleft()
        if self._lines and math.dist(sighting.eye, self._lines[-1].eye) < STEP * np.linalg.norm(sighting.offset):
            return
        self._lines.append(sighting)
        self._sides.append(sighting)
        self._compare_sides(self._sides[0], sighting, TELLING_ARC[sighting.rough])
        if len(self._lines) >= 4:
            self._triangulate(noise)

    def stray(self, scale: float) -> float | None:
        """By how much an object of this scale has wandered in the fixed frame while the camera moved."""
        eyes = np.array([sighting.eye for sighting in self._recent])
        if len(eyes) < 5 or np.ptp(eyes, axis=0).max() < 0.005:
            return None
        offsets = scale * np.array([sighting.offset for sighting in self._recent])
        misses = eyes + offsets - np.mean(eyes + offsets, 0)
        if self._recent[-1].rough:  # its distance jumps from view to view in any case
            misses = np.cross(nearest_point(eyes, unit(offsets))[0] - eyes, unit(offsets))
        return float(np.sqrt(np.mean(np.sum(misses**2, 1))))

    def _displacement(self, sighting: Sighting) -> float:
        """From where it was measured, as a share of its distance."""
        if self._centre is None or self.deviation > KNOWN * self.scale:
            return 0.0
        offset = self.scale * sighting.offset
        return math.dist(sighting.eye + offset, self._centre) / math.hypot(*offset)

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
        elif deviation < max(self.deviation, KNOWN * scale):
            self.scale, self.deviation, self._centre = scale, deviation, centre

    def _compare_sides(self, first: Sighting, last: Sighting, telling_arc: float) -> None:
        before, after = Viewpoint.from_pose(first.pose), Viewpoint.from_pose(last.pose)
        # Where the object now is, so that one which merely travels with the camera owes no other side.
        expected = Viewpoint.from_direction(-last.offset @ (first.fixed_from_camera @ first.pose)[:3, :3])
        if (owed := self._symmetry.view_error(before, expected)) > telling_arc:
            self.flat = self._symmetry.view_error(before, after) < owed / 2
