"""CameraInfo messages, from rclpy or from a bag, to the intrinsics of the image as delivered."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Camera

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt")
_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "")


@dataclass(frozen=True, eq=False)
class TurnedCamera(Camera):
    """A rectified image of a stereo pair, whose plane is turned by R against the optical frame."""

    rotation: Array = field(default_factory=lambda: np.eye(3))

    @property
    def is_pinhole(self) -> bool:
        return False

    def project(self, points: Array) -> Array:
        return super().project(points @ self.rotation.T)

    def rays(self, pixels: Array) -> Array:
        rays = super().rays(pixels) @ self.rotation
        return rays / rays[:, 2:]


def read_camera(message: Any, width: int, height: int, rectified: bool = False) -> Camera:
    """The camera of a `width` x `height` image, or an error that says why the message does not give it."""
    matrix = np.array(message.p, float).reshape(3, 4)[:, :3] if rectified else np.array(message.k, float).reshape(3, 3)
    if not (np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise VidrecError(f"camera_info is uncalibrated ({'P' if rectified else 'K'} is zero); calibrate the camera")

    roi, binning = message.roi, np.maximum([message.binning_x, message.binning_y], 1)
    expected = np.array([roi.width or message.width, roi.height or message.height]) // binning
    if tuple(expected) != (width, height):
        sizes = f"{expected[0]}x{expected[1]} images, and these are {width}x{height}"
        raise VidrecError(f"camera_info describes {sizes}; calibrate the camera at this size")
    # A binned pixel's centre lies in the middle of the sensor pixels that it covers.
    matrix[:2, 2] -= np.array([roi.x_offset, roi.y_offset]) + (binning - 1) / 2
    matrix[:2] /= binning[:, None]
    if not rectified:
        return Camera(matrix, *_lens(message))
    rotation = np.array(message.r, float).reshape(3, 3)
    turned = abs(np.linalg.det(rotation) - 1) < 0.01 and not np.allclose(rotation, np.eye(3))  # some leave R zero
    return TurnedCamera(matrix, np.zeros(0), rotation=rotation) if turned else Camera(matrix, np.zeros(0))


def _lens(message: Any) -> tuple[Array, bool]:
    """The distortion coefficients in OpenCV's order, and whether they are a fisheye's."""
    model, distortion = message.distortion_model.lower(), np.trim_zeros(np.array(message.d, float), "b")
    fisheye = model in _FISHEYE_MODELS
    if not fisheye and not len(distortion):
        return distortion, False
    count = 4 if fisheye else 5 if len(distortion) <= 5 else 8
    if not (fisheye or model in _PINHOLE_MODELS) or len(distortion) > count or not np.isfinite(distortion).all():
        lens = f"{model!r} with {len(distortion)} coefficients"
        raise VidrecError(f"camera_info's distortion ({lens}) is not supported; use rectified images")
    return np.pad(distortion, (0, count - len(distortion))), fisheye
