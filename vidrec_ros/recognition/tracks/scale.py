"""How much larger than the taught object this one is. One image cannot tell a large one from a near one."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from vidrec_ros.geometry import Array, Pose, nearest_point, unit

UNKNOWN, KNOWN = 0.25, 0.04  # standard deviations of the scale: of a category, and once it is measured
PROOF = 0.012  # to doubt a single object's size: over a short path, moving it looks the same as resizing it
STEP = math.radians(1)  # between the lines of sight that are kept
LINES = 40
STILL = 3.0  # standard deviations by which they may miss the object, unless it has moved
PLAUSIBLE = (0.4, 2.5)


class ScaleEstimate:
    def __init__(self, category: bool) -> None:
        self.scale, self.deviation = 1.0, UNKNOWN if category else 0.0
        self._category = category
        self._lines: deque[tuple[Array, Array]] = deque(maxlen=LINES)

    @property
    def uncertain(self) -> bool:
        return self.deviation > KNOWN

    def by_parallax(self, eye: Array, offset: Array, noise: float) -> None:
        """`offset` leads from the eye to an object of the taught size, and is off sideways by about `noise`."""
        if self._lines and unit(offset) @ unit(self._lines[-1][1]) > math.cos(STEP):
            return
        self._lines.append((eye, offset))
        if len(self._lines) < 4:
            return
        eyes, offsets = np.swapaxes(self._lines, 0, 1)
        rays = unit(offsets)
        centre, information = nearest_point(eyes, rays)
        # Neighbouring views err alike, so however many lines there are, they count as six.
        covariance = np.linalg.inv(information / len(rays)) * noise**2 / 6
        misses = np.linalg.norm(np.cross(centre - eyes, rays), axis=1)
        scales = np.sum((centre - eyes) * offsets, 1) / np.sum(offsets**2, 1)
        scale, deviation = float(np.median(scales[-5:])), math.sqrt(offset @ covariance @ offset) / (offset @ offset)
        if misses.max() > STILL * noise * scale or not PLAUSIBLE[0] < scale < PLAUSIBLE[1]:
            self._lines.popleft()
            self._lines.popleft()
        elif self._category and deviation < max(self.deviation, KNOWN):
            trust = UNKNOWN**2 / (UNKNOWN**2 + deviation**2)
            self.scale, self.deviation = 1 + trust * (scale - 1), float(deviation)
        elif not self._category and deviation < PROOF and (self.scale != 1 or abs(scale - 1) > 0.06 + 4 * deviation):
            self.scale, self.deviation = scale, float(deviation)

    def by_support(self, plane: Array, fixed_from_camera: Pose, pose: Pose, size: Array) -> None:
        """From standing on a plane, until parallax tells better."""
        if not self._category or self.deviation < KNOWN:
            return
        plane = plane / np.linalg.norm(plane[:3])
        height = plane @ fixed_from_camera[:, 3]
        normal = math.copysign(1, height) * plane[:3] @ fixed_from_camera[:3, :3]
        drop = np.abs(normal @ pose[:3, :3]) @ size / 2 - normal @ pose[:3, 3]
        # At a grazing angle, the plane says little.
        if drop > 0.2 * np.linalg.norm(pose[:3, 3]) and PLAUSIBLE[0] < abs(height) / drop < PLAUSIBLE[1]:
            self.scale, self.deviation = float(abs(height) / drop), KNOWN
