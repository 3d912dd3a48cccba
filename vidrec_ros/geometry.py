"""Rigid poses, viewpoints, boxes and the camera. Angles are radians and lengths metres.

A pose named `a_from_b` is a 4x4 matrix that takes points from frame b to frame a.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Pose = NDArray[Any]
UP = np.array([0.0, 0.0, 1.0])
# A camera's body frame has x forward and z up, and its optical frame z forward and y down.
BODY_FROM_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def rigid(rotation: ArrayLike, translation: ArrayLike = (0, 0, 0)) -> Pose:
    pose = np.zeros((4, 4))
    pose[:3, :3], pose[:3, 3], pose[3, 3] = rotation, translation, 1
    return pose


def invert(pose: Pose) -> Pose:
    return rigid(pose[:3, :3].T, -pose[:3, :3].T @ pose[:3, 3])


def transform(pose: Pose, points: Array) -> Array:
    return points @ pose[:3, :3].T + pose[:3, 3]


def unit(vectors: Array) -> Array:
    """Scale to length one along the last axis. Zero stays zero."""
    if vectors.ndim == 1:
        return vectors / max(math.sqrt(vectors @ vectors), 1e-12)
    return vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None], 1e-12)


def sphere_points(count: int) -> Array:
    """(count, 3) unit vectors, evenly spread."""
    z, angles = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * math.pi * (3 - math.sqrt(5))
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(angles), np.sqrt(1 - z * z) * np.sin(angles), z])


def cross(a: Array, b: Array) -> Array:
    """Of two vectors. NumPy's takes twenty times as long."""
    (x, y, z), (u, v, w) = a.tolist(), b.tolist()
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u])


def rotation_from_vector(vector: ArrayLike) -> Array:
    return cv2.Rodrigues(np.asarray(vector, float))[0]


def rotation_vector(rotation: Array) -> Array:
    return cv2.Rodrigues(np.ascontiguousarray(rotation[:3, :3], float))[0].ravel()


def rotation_between(start: Array, end: Array) -> Array:
    """The smallest rotation that takes one unit vector to another."""
    axis = cross(start, end + np.array([1e-9, 2e-9, 0]))  # any axis serves for opposite vectors
    return rotation_from_vector(axis / (np.linalg.norm(axis) or 1) * math.acos(np.clip(start @ end, -1, 1)))


def retract(pose: Pose, change: Array) -> Pose:
    """Moved by a 6-vector about its own axes: position, then rotation."""
    return pose @ rigid(rotation_from_vector(change[3:]), change[:3])


def changes_from(origin: Pose, poses: Array) -> Array:
    """(N, 6): the small changes that `retract` turns the origin into these poses by."""
    between = invert(origin) @ poses
    sines = (between[:, [2, 0, 1], [1, 2, 0]] - between[:, [1, 2, 0], [2, 0, 1]]) / 2
    cosines = (np.trace(between[:, :3, :3], axis1=1, axis2=2) - 1) / 2
    length = np.linalg.norm(sines, axis=1) + 1e-12
    return np.hstack([between[:, :3, 3], sines * (np.arctan2(length, cosines) / length)[:, None]])


def about_z(angle: float) -> Pose:
    return rigid(rotation_from_vector(UP * angle))


def turn_between(a: Pose, b: Pose) -> float:
    """The angle of the rotation that takes one pose's axes to the other's."""
    return math.acos(min(1.0, max(-1.0, (float(np.vdot(a[:3, :3], b[:3, :3])) - 1) / 2)))


def nearest_point(eyes: Array, rays: Array, weights: Array | float = 1.0) -> tuple[Array, Array]:
    """Where (..., N, 3) lines with unit directions come closest, and the (..., 3, 3) information about that point."""
    weighted = rays * np.asarray(weights)[..., None]
    along = weighted.swapaxes(-1, -2) @ rays
    total = np.trace(along, axis1=-2, axis2=-1)[..., None, None]
    information = (total * (1 + 1e-10) + 1e-12) * np.eye(3) - along  # parallel lines must not make it singular
    pull = eyes * np.asarray(weights)[..., None] - weighted * np.sum(eyes * rays, -1, keepdims=True)
    return np.linalg.solve(information, pull.sum(-2)[..., None])[..., 0], information


def pose_from_quaternion(translation: Iterable[float], xyzw: Iterable[float]) -> Pose:
    """In plain floats, since every TF lookup takes several: NumPy's overhead is several times the work."""
    (tx, ty, tz), (x, y, z, w) = translation, xyzw
    s = 2 / (x * x + y * y + z * z + w * w or 1)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
            [0, 0, 0, 1],
        ]
    )


def quaternion_of(pose: Pose) -> Array:
    """A unit quaternion (x, y, z, w) with w >= 0."""
    vector = rotation_vector(pose)
    half = np.linalg.norm(vector) / 2
    return np.append(unit(vector) * np.sin(half), np.cos(half))


class Viewpoint(NamedTuple):
    """The direction from the object's origin to the camera, in the object frame."""

    azimuth: float
    zenith: float

    @classmethod
    def from_direction(cls, direction: Array) -> Viewpoint:
        x, y, z = map(float, direction)
        # The second modulo catches a tiny negative angle that rounds up to a full turn.
        return cls(math.atan2(y, x) % math.tau % math.tau, math.atan2(math.hypot(x, y), z))

    @classmethod
    def from_pose(cls, camera_from_object: Pose) -> Viewpoint:
        return cls.from_direction(-camera_from_object[:3, 3] @ camera_from_object[:3, :3])

    @classmethod
    def from_degrees(cls, azimuth: float, zenith: float) -> Viewpoint:
        return cls(math.radians(azimuth % 360) % math.tau, math.radians(zenith))

    @property
    def direction(self) -> Array:
        across = math.sin(self.zenith)
        return np.array([across * math.cos(self.azimuth), across * math.sin(self.azimuth), math.cos(self.zenith)])

    def angle_to(self, other: Viewpoint) -> float:
        return math.acos(min(1.0, max(-1.0, float(self.direction @ other.direction))))

    def upright_camera(self, distance: float) -> Pose:
        """camera_from_object of a camera here that looks at the origin, with +z up in its image."""
        forward, right = -self.direction, np.array([-math.sin(self.azimuth), math.cos(self.azimuth), 0.0])
        return rigid([right, cross(forward, right), forward], (0, 0, distance))


class Box(NamedTuple):
    """In pixels of the source image."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, pixels: Array) -> Box:
        low, high = pixels.min(0), pixels.max(0)
        return cls(float(low[0]), float(low[1]), float(high[0] - low[0]), float(high[1] - low[1]))

    @classmethod
    def square(cls, centre: Array, side: float) -> Box:
        return cls(float(centre[0]) - side / 2, float(centre[1]) - side / 2, side, side)

    @property
    def centre(self) -> Array:
        return np.array([self.x + self.width / 2, self.y + self.height / 2])

    @property
    def area(self) -> float:
        return self.width * self.height

    def intersection(self, other: Box) -> Box:
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(0.0, right - x), max(0.0, bottom - y))

    def iou(self, other: Box) -> float:
        both = self.intersection(other).area
        return both / max(self.area + other.area - both, 1e-9)

    def contains(self, pixels: Array) -> Array:
        return (np.abs(pixels - self.centre) <= (self.width / 2, self.height / 2)).all(-1)


@dataclass(frozen=True, eq=False)
class Camera:
    """The intrinsics of an image as delivered, so after binning and ROI."""

    matrix: Array  # 3x3
    distortion: Array  # OpenCV's order; empty for none
    fisheye: bool = False

    @classmethod
    def nominal(cls, width: int, height: int) -> Camera:
        """An ordinary lens, for images that come without calibration. Never gives a metric pose."""
        focal = float(max(width, height))
        return cls(np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]), np.zeros(0))

    @property
    def focal(self) -> float:
        return float(self.matrix[0, 0] + self.matrix[1, 1]) / 2

    @property
    def is_pinhole(self) -> bool:
        return not (self.fisheye or self.distortion.any())

    def project(self, points: Array) -> Array:
        """(N, 3) points in the optical frame to (N, 2) pixels."""
        flat = points[:, :2] / np.maximum(points[:, 2:], 1e-6)
        if self.fisheye:
            return cv2.fisheye.distortPoints(flat[None].astype(float), self.matrix, self.distortion)[0]
        if self.distortion.any():
            # cv2.projectPoints always computes its Jacobian, which makes it many times slower.
            k1, k2, p1, p2, k3, k4, k5, k6 = np.pad(self.distortion, (0, 8))[:8]
            x, y = flat.T
            r2 = x * x + y * y
            gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            tangential = [2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y]
            flat = flat * gain[:, None] + np.stack(tangential, 1)
        return flat * self.matrix.diagonal()[:2] + self.matrix[:2, 2]

    def rays(self, pixels: Array) -> Array:
        """(N, 2) pixels to (N, 3) points at depth one."""
        if self.is_pinhole or not len(pixels):
            flat = (pixels - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        else:
            undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
            flat = undistort(np.ascontiguousarray(pixels, float)[:, None], self.matrix, self.distortion)
        return np.column_stack([flat.reshape(-1, 2), np.ones(len(pixels))])
