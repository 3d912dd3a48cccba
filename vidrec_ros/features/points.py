"""Corners, and descriptors of the points along trajectories."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, unit

if TYPE_CHECKING:
    from vidrec_ros.features.learned import Network

WORKING_SIZE = 360  # about the longer side of the image in which points are found, followed and described
FAST_THRESHOLD = 4  # low, for dim objects; stronger corners still come first
PATCH = 20  # working pixels across a described patch


class WorkingImage:
    """The grey image shrunk by a whole factor, so that cost and descriptors hardly depend on the camera."""

    def __init__(self, frame: Frame) -> None:
        self.factor = max(1, round(max(frame.grey.shape) / WORKING_SIZE))
        # Whole blocks keep OpenCV on its fast path, and make the way back to source pixels exact.
        height, width = (max(1, side // self.factor) for side in frame.grey.shape)
        blocks = frame.grey[: height * self.factor, : width * self.factor]
        self.grey = cv2.resize(blocks, (width, height), interpolation=cv2.INTER_AREA)

    def to_source(self, points: Array) -> Array:
        return ((points + 0.5) * self.factor - 0.5).astype(np.float32)

    def from_source(self, pixels: Array) -> Array:
        return ((pixels + 0.5) / self.factor - 0.5).astype(np.float32)


def find_corners(grey: Array) -> Array:
    """(N, 2) FAST corners, the strongest first."""
    corners = cv2.FastFeatureDetector_create(FAST_THRESHOLD).detect(grey)
    order = np.argsort([-corner.response for corner in corners], kind="stable")
    return np.reshape(cv2.KeyPoint_convert(corners), (-1, 2))[order].astype(np.float32)


def describe_points(name: str, frame: Frame, positions: Array, network: Network | None = None) -> Array:
    """(N, D) unit vectors for (N, 2) source pixels."""
    if not len(positions):  # on a blank image: OpenCV 4.6's SIFT overruns a buffer on a tiny one
        blank = Frame(np.zeros((PATCH, PATCH, 3), np.uint8), 0)
        return describe_points(name, blank, np.zeros((1, 2), np.float32), network)[:0]
    if name == "learned":
        assert network is not None
        return unit(network.describe_points(frame.image, positions)).astype(np.float32)
    working = WorkingImage(frame)
    points = working.from_source(positions)
    angles = _towards_brightness(working.grey, points)
    if name == "sift":
        # SIFT's patch is six times a keypoint's size.
        keypoints = [cv2.KeyPoint(x, y, PATCH / 6, angle) for x, y, angle in np.c_[points, np.degrees(angles)].tolist()]
        return unit(cv2.SIFT_create().compute(working.grey, keypoints)[1])
    shape = _gradient_sums(_patches(working.grey, points, angles, PATCH, 17))
    colour = _chroma(_patches(frame.image, positions, angles, PATCH * working.factor / 2, 4))
    return unit(np.hstack([shape, colour]))


def _patches(image: Array, points: Array, angles: Array, size: float, samples: int) -> Array:
    """(N, samples, samples) turned squares of the image, all from one call to OpenCV."""
    steps = np.linspace(-size / 2, size / 2, samples)
    grid = (steps + 1j * steps[:, None]).ravel().astype(np.complex64)
    where = (np.exp(1j * angles)[:, None] * grid + points[:, :1] + 1j * points[:, 1:]).astype(np.complex64)
    pixels = cv2.remap(image, where[..., None].view(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return pixels.reshape(len(points), samples, samples, *image.shape[2:]).astype(np.float32)


def _towards_brightness(grey: Array, points: Array) -> Array:
    """Each patch's own direction, which makes its descriptor independent of the camera's roll."""
    steps = np.linspace(-1, 1, 9)
    grid = steps + 1j * steps[:, None]
    patches = _patches(grey, points, np.zeros(len(points), np.float32), PATCH * 0.7, len(steps))
    moment = patches.reshape(len(points), -1) @ (grid * np.exp(-2 * np.abs(grid) ** 2)).ravel()
    return (np.angle(moment) % (2 * np.pi)).astype(np.float32)


def _gradient_sums(patches: Array) -> Array:
    """SURF's 64 numbers: how much each of 4x4 cells brightens and darkens, along x and along y."""
    along_x, along_y = np.diff(patches[:, 1:], axis=2), np.diff(patches[:, :, 1:], axis=1)
    parts = np.maximum(np.stack([along_x, -along_x, along_y, -along_y], 1), 0)
    side = parts.shape[-1]
    share = np.maximum(1 - np.abs((np.arange(side)[:, None] + 0.5) * 4 / side - 0.5 - np.arange(4)), 0)
    sums = parts.reshape(-1, side * side) @ np.kron(share, share).astype(np.float32)
    return unit(np.sqrt(sums.reshape(len(patches), -1)))


def _chroma(patches: Array) -> Array:
    """The shares of blue, green and red, less grey's."""
    mean = patches.mean((1, 2)) + 8  # the offset keeps the noise of black from counting as colour
    return mean / mean.sum(1, keepdims=True) - np.float32(1 / 3)
