"""The depth modality: where the camera measures the object's surface to be.

A sensor's scale is a little off, and a copy may have another size. So the relief alone moves the pose, and the distance
is handed on.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Pose, transform, unit
from vidrec_ros.objects.views import DEPTH_SIZE, VIEW_SIZE, View
from vidrec_ros.recognition.refinement.modality import Rows

NOISE, SHAPE_ERROR = 0.004, 0.003  # metres: a sensor's at one metre, which grows with the square; a taught surface's
RIM = 2.5  # pixels of the image, within which an outline has flying pixels, or the depth of what is behind it
FEWEST, MOST = 20, 160  # cells with a depth, that are needed and that are used
CANDIDATES = 24
# Shares of the cells: that must agree on a distance, that may lie in front of it, and that rule out a hollow.
AGREEING, IN_FRONT, WHOLE = 0.1, 0.35, 0.65
HOLLOWS_RIM = 0.08  # the share of the cells that lie in front of the bottom of a hollow, at least
EXPECTED, FAVOUR = 0.05, 3.0  # a factor this near to one is preferred by this much
HIDING = 4.0  # tolerances
WEIGHT = 1.0  # of a cell's tolerance, beside an outline point's pixel


class Ranging(NamedTuple):
    """What depth says of a pose."""

    distance: float  # from the camera to the object's origin, as measured
    agreeing: float  # the share of the surface that then lies where it is measured
    sharp: bool  # False: it may have come from a hollow, which a shape that was taught without depth lacks


class Reading(NamedTuple):
    ranging: Ranging
    hidden: Array  # (DEPTH_SIZE, DEPTH_SIZE): where something stands in front
    rows: Rows


def tolerance_at(depth: float) -> float:
    return float(np.hypot(SHAPE_ERROR, NOISE * depth**2))


def depths_at(frame: Frame, points: Array) -> Array:
    """Along the rays to (N, 3) points of the optical frame. NaN where it is not known."""
    assert frame.depth is not None
    pixels = frame.lens.project(points).astype(np.float32)[None]
    return cv2.remap(frame.depth, pixels, None, cv2.INTER_NEAREST, None, cv2.BORDER_CONSTANT, np.nan)[0]


class DepthModality:
    def __init__(self, view: View) -> None:
        self._radius, self.points = view.radius, view.surface()
        grid = self.points.reshape(DEPTH_SIZE, DEPTH_SIZE, 3)
        down, right = (np.gradient(grid, axis=axis) for axis in (0, 1))
        self._normals = unit(np.cross(down, right)).reshape(-1, 3)
        self._jacobian = np.hstack([self._normals, np.cross(self.points, self._normals)])
        inside = cv2.distanceTransform(view.mask, cv2.DIST_L2, 3)
        self._inside = cv2.resize(inside, (DEPTH_SIZE, DEPTH_SIZE)).ravel() * 2 * view.radius / VIEW_SIZE  # metres

    def inner_cells(self, frame: Frame, pose: Pose) -> Array:
        """Which cells lie far enough within the outline."""
        return self._inside > max(RIM * pose[2, 3] / frame.lens.focal, self._radius / DEPTH_SIZE)

    def measure(self, frame: Frame, pose: Pose, shown: Array | None = None) -> Reading | None:
        """`shown` says by their colours which cells are not hidden. None if too few have a depth."""
        seen = transform(pose, self.points)
        ratios = depths_at(frame, seen) / seen[:, 2]
        usable = self.inner_cells(frame, pose) & (ratios > 0)
        cells = np.flatnonzero(usable if shown is None else usable & (shown.ravel() > 0.5))
        if len(cells) < FEWEST:
            return None
        cells = cells[:: 1 + len(cells) // MOST]
        width = tolerance_at(pose[2, 3]) / pose[2, 3]
        factor, agreeing, sharp = _agreed_factor(ratios[cells], width)
        ranging = Ranging(factor * math.hypot(*pose[:3, 3]), agreeing, sharp)
        misses = (ratios / factor - 1) / width
        hidden = (misses < -HIDING) & ranging.sharp
        rows = self._rows(pose, seen[cells], cells, misses[cells], ranging)
        return Reading(ranging, hidden.reshape(DEPTH_SIZE, DEPTH_SIZE), rows)

    def _rows(self, pose: Pose, seen: Array, cells: Array, misses: Array, ranging: Ranging) -> Rows:
        """From point to plane, in tolerances, less what another factor would explain."""
        facing = np.sum(self._normals[cells] @ pose[:3, :3].T * unit(seen), 1)
        weights = WEIGHT * ranging.sharp * ranging.agreeing**2 * facing**2 * (np.abs(misses) < HIDING)
        jacobian = self._jacobian[cells] / tolerance_at(pose[2, 3])
        along = weights * facing / (weights @ facing**2 + 1e-9)
        offsets = misses * facing
        return Rows(jacobian - np.outer(facing, along @ jacobian), offsets - facing * (along @ offsets), weights)


def _agreed_factor(ratios: Array, width: float) -> tuple[float, float, bool]:
    """And the rest of a ranging. Hollows lie behind it, and whatever hides the object lies in front."""
    ratios = np.sort(ratios)
    candidates = ratios[:: 1 + len(ratios) // CANDIDATES]
    apart = (ratios / candidates[:, None] - 1) / width
    near = np.abs(apart) < 2
    shares, in_front = near.mean(1), (apart < -HIDING).mean(1)
    merits = shares * np.where(np.abs(candidates - 1) < EXPECTED, FAVOUR, 1)
    merits[(shares < AGREEING) | (in_front > IN_FRONT)] = 0
    if not merits.any():
        return float(ratios[len(ratios) // 4]), 0.0, False
    best = merits.argmax()
    factor = float(np.median(ratios[near[best]]))
    has_rim = factor > 1 + 2 * width and in_front[best] > HOLLOWS_RIM
    is_partial = factor > 1 + EXPECTED and shares[best] < WHOLE
    return factor, float(shares[best]), not (has_rim or is_partial)
