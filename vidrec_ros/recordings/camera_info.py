"""CameraInfo messages, from rclpy or from a bag, to the intrinsics of the image as delivered."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Camera
from vidrec_ros.recordings.streams import without_transport

# The shares of the sensor's sides by which the principal point may lie off the middle. Rectifying a pair shifts it.
MAX_OFF_CENTRE, MAX_OFF_CENTRE_RECTIFIED = 0.08, 0.2
_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt", "kannala_brandt4")
# RealSense's three differ only in where the tangential terms apply. Its ROS driver calls them all plumb_bob.
_BROWN_CONRADY = ("brown_conrady", "modified_brown_conrady", "inverse_brown_conrady")
_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "", *_BROWN_CONRADY)
_RECTIFIED = re.compile(r"(^|[/_])rect(ified)?(/image(_raw|_color|_mono)?|_[^/]*)?$", re.IGNORECASE)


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


def unturned(frame: Frame) -> Frame:
    """As a camera without R would have seen it, since R counts only on a topic that is named as rectified."""
    if not isinstance(camera := frame.camera, TurnedCamera):
        return frame
    homography, size = camera.matrix @ camera.rotation.T @ np.linalg.inv(camera.matrix), frame.image.shape[1::-1]
    image, depth = cv2.warpPerspective(frame.image, homography, size), frame.depth
    if depth is not None:
        depth = cv2.warpPerspective(depth, homography, size, flags=cv2.INTER_NEAREST, borderValue=(np.nan,))
    return replace(frame, image=image, depth=depth, camera=Camera(camera.matrix, camera.distortion))


def is_rectified(topic: str) -> bool:
    """By its name: image_rect_color, or rect/image."""
    return bool(_RECTIFIED.search(without_transport(topic)))


def read_camera(message: Any, width: int, height: int, rectified: bool = False, trusted: bool = False) -> Camera:
    """The camera of a `width` x `height` image, or an error that says why the message does not give it."""
    k, p = _matrix(message.k), _matrix(message.p)
    rectified = rectified and (p is not None or any(message.d))  # without distortion, K serves for a missing P
    if (matrix := p if rectified else k) is None:
        raise VidrecError(f"camera_info is uncalibrated ({'P' if rectified else 'K'} is zero); calibrate the camera")

    roi, binning = message.roi, np.maximum([message.binning_x, message.binning_y], 1)
    expected = np.array([roi.width or message.width, roi.height or message.height]) // binning
    if tuple(expected) != (width, height):
        sizes = f"{expected[0]}x{expected[1]} images, and these are {width}x{height}"
        raise VidrecError(f"camera_info describes {sizes}; calibrate the camera at this size")
    if not trusted and k is not None:
        _check_centre(message, "K", k, MAX_OFF_CENTRE)
    if not trusted and rectified:
        _check_centre(message, "P", matrix, MAX_OFF_CENTRE_RECTIFIED)
    # A binned pixel's centre lies in the middle of the sensor pixels that it covers.
    matrix[:2, 2] -= np.array([roi.x_offset, roi.y_offset]) + (binning - 1) / 2
    matrix[:2] /= binning[:, None]
    if not rectified:
        return Camera(matrix, *_lens(message))
    rotation = np.array(message.r, float).reshape(3, 3)
    turned = abs(np.linalg.det(rotation) - 1) < 0.01 and not np.allclose(rotation, np.eye(3))  # some leave R zero
    return TurnedCamera(matrix, np.zeros(0), rotation=rotation) if turned else Camera(matrix, np.zeros(0))


def _matrix(values: Any) -> Array | None:
    """K, or the left of P, whether it was written by rows or, as MATLAB and Eigen do, by columns."""
    by_rows, by_columns = np.array(values, float).reshape(3, -1)[:, :3], np.array(values, float).reshape(-1, 3)[:3].T
    for matrix in (by_rows, by_columns):
        if np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0 and not matrix[2, :2].any():
            return matrix.copy()
    return None


def _check_centre(message: Any, name: str, matrix: Array, limit: float) -> None:
    centre, size = matrix[:2, 2], np.array([message.width, message.height])
    if (np.abs(centre - (size - 1) / 2) > limit * size).any():
        raise VidrecError(
            f"camera_info's principal point ({centre[0]:.0f}, {centre[1]:.0f}) is far from the middle of "
            f"{size[0]}x{size[1]}, so {name} seems to be for another size; calibrate the camera at this size, "
            "or if the images are cropped, set trust_camera_info"
        )


def _lens(message: Any) -> tuple[Array, bool]:
    """The distortion coefficients in OpenCV's order, and whether they are a fisheye's."""
    model = message.distortion_model.lower().replace(" ", "_")
    distortion = np.trim_zeros(np.array(message.d, float), "b")
    fisheye = model in _FISHEYE_MODELS
    if not fisheye and not len(distortion):
        return distortion, False
    count = 4 if fisheye else 5 if len(distortion) <= 5 else 8
    if not (fisheye or model in _PINHOLE_MODELS) or len(distortion) > count or not np.isfinite(distortion).all():
        lens = f"{model!r} with {len(distortion)} coefficients"
        raise VidrecError(f"camera_info's distortion ({lens}) is not supported; use rectified images")
    return np.pad(distortion, (0, count - len(distortion))), fisheye
