"""What the gripper must not hit. Everything here is in the camera's optical frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Array, Pose, invert, transform, unit
from vidrec_ros.grasping.grasp_model import GraspModel
from vidrec_ros.grasping.surface import cell_means, cell_numbers
from vidrec_ros.recognition.acceptance import DEVIATIONS
from vidrec_ros.recognition.tracks.support import Contact

DOUBT = 0.008  # metres: a further deviation for a pose that is not graspable
RESTING = 0.003  # metres from the support, within which an object stands on it
SUNK = 0.02  # metres below the table of its teaching, from which it is on another
DEPTH_ERROR = 0.015  # of the distance: bias and noise
DEPTH_WIDTH, CELL = 320, 0.005  # pixels and metres to which depth is thinned
BEHIND = np.arange(0, 0.15, 0.015)  # how far behind what depth shows there may be more of it
EDGE = 0.01  # metres between two pixels that show different things


@dataclass(frozen=True, eq=False)
class SceneObject:
    """A recognised object that has a metric pose."""

    found: ObjectPose
    pose: Pose
    shape: GraspModel

    @cached_property
    def points(self) -> Array:
        return transform(self.pose, self.shape.surface.points)

    @cached_property
    def covariance(self) -> Array:
        """3x3, of a point of its surface."""
        known = np.zeros((6, 6)) if self.found.covariance is None else self.found.covariance
        lever = np.mean(np.sum(self.shape.outermost**2, 1)) / 3
        by_turning = lever * (np.trace(known[3:, 3:]) * np.eye(3) - known[3:, 3:])
        return known[:3, :3] + by_turning + (0 if self.found.graspable else DOUBT**2) * np.eye(3)

    def error_along(self, directions: Array) -> Array:
        """How far off its surface may be, along each of (..., 3) unit vectors."""
        return DEVIATIONS * np.sqrt(np.sum(directions @ self.covariance * directions, -1))


class Floor(NamedTuple):
    up: Array
    level: float  # along `up`


def floor_under(placed: SceneObject, up: Array | None, contact: Contact | None) -> Floor | None:
    """The support. An object that is not on it stands on something else, as high as its own lowest point."""
    if (up := contact.normal if contact else up) is None:
        return None
    origin = float(up @ placed.pose[:3, 3])
    lowest = origin + float((placed.shape.outermost @ (up @ placed.pose[:3, :3])).min())
    if contact is None:
        return Floor(up, lowest + float(placed.error_along(up)))
    support = origin - contact.depth - contact.gap
    if abs(lowest - support) < RESTING:
        return Floor(up, max(lowest, support))
    level = lowest + float(placed.error_along(up))
    is_overruled = support - lowest > SUNK and not contact.given
    return Floor(up, level if is_overruled else max(level, support))


def depth_points(frame: Frame) -> Array:
    """(N, 3), without speckle, and without the pixels that fly between the two sides of an edge."""
    if frame.depth is None or frame.camera is None:
        return np.zeros((0, 3))
    step, far = max(1, frame.depth.shape[1] // DEPTH_WIDTH), 100.0
    depth = cv2.medianBlur(np.where(frame.depth > 0, np.minimum(frame.depth, far), far).astype(np.float32), 3)
    nearest, furthest = cv2.erode(depth, np.ones((3, 3))), cv2.dilate(depth, np.ones((3, 3)))
    usable = (depth < far) & ((depth - nearest < EDGE / 4) | (furthest - nearest < EDGE))
    rows, columns = step * np.array(np.nonzero(usable[::step, ::step]))
    return frame.camera.rays(np.column_stack([columns, rows]).astype(float)) * depth[rows, columns, None]


def strangers(points: Array, target: SceneObject, floor: Floor, reach: float) -> Array:
    """Of depth's points within reach, those that are neither the target nor the floor, and the space behind them."""
    centre = target.pose[:3, 3]
    error = DEPTH_ERROR * float(np.linalg.norm(centre))
    points = points[(np.linalg.norm(points - centre, axis=1) < reach) & (points @ floor.up > floor.level + error)]
    if not len(points):
        return points
    points = cell_means(points, cell_numbers(points / CELL))
    tolerance = max(error, float(target.error_along(np.eye(3)).max()))
    points = points[~target.shape.surface.holds(transform(invert(target.pose), points), tolerance)]
    points = (points + BEHIND[:, None, None] * unit(points)).reshape(-1, 3)
    return points[points @ floor.up > floor.level]
