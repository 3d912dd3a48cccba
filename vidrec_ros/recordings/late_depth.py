"""Depth that came after its own frame, brought up to a later one."""

from __future__ import annotations

import math
from functools import lru_cache

import cv2
import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Pose, invert, transform, turn_between
from vidrec_ros.recordings.registration import Imager, registration_between

# The inside of a plain object can move unseen, so old depth needs a view in which nothing has changed.
RECENT_NS, OLDEST_NS = 110_000_000, 500_000_000
STILL_SHIFT, STILL_TURN = 0.0005, math.radians(0.05)
THUMBNAIL = 200  # pixels along the longer side, at most
CHANGE = 10  # grey levels
MAX_CHANGED = 0.5  # of the view
MARGIN, BRIDGE = np.ones((3, 3), np.uint8), np.ones((11, 11), np.uint8)
CHANGED = "it comes after its image has been answered, and the view changes meanwhile"


def carried_over(earlier: Frame, frame: Frame) -> Array:
    """The earlier frame's depth as this one would have it: moved by TF, and unknown wherever the picture differs."""
    assert earlier.depth is not None
    age_ns = frame.stamp_ns - earlier.stamp_ns
    if not 0 <= age_ns <= OLDEST_NS or earlier.image.shape != frame.image.shape:
        raise VidrecError(f"it comes more than {OLDEST_NS // 10**6} ms after its image")
    (then, scale), (now, _) = _thumbnail(earlier), _thumbnail(frame)
    if (then_from_now := _motion(earlier, frame)) is None:
        depth, expected = earlier.depth.copy(), then[::2, ::2]
    else:
        size = frame.image.shape[1::-1]
        registration = registration_between(Imager(earlier.lens, *size), Imager(frame.lens, *size))
        depth = registration.moved(earlier.depth, invert(then_from_now))
        places = _places_before(earlier, frame, depth, then_from_now, 2 * scale) / scale
        expected = cv2.remap(then, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    differs = (cv2.absdiff(expected, now[::2, ::2]) > CHANGE) & (depth[:: 2 * scale, :: 2 * scale] > 0)
    if differs.mean() > (MAX_CHANGED if age_ns <= RECENT_NS else 0):
        raise VidrecError(CHANGED)
    if differs.any():
        np.copyto(depth, np.nan, where=_region_of(differs, depth.shape))
    return depth


def _region_of(differs: Array, shape: tuple[int, ...]) -> Array:
    """At full size, with a margin, and with the plain patches between edges that have moved."""
    closed = cv2.morphologyEx(cv2.dilate(differs.view(np.uint8), MARGIN), cv2.MORPH_CLOSE, BRIDGE)
    return cv2.resize(closed, shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)


def _thumbnail(frame: Frame) -> tuple[Array, int]:
    """Small and soft, and how many of the frame's pixels lie between two of its own."""
    grey, scale = frame.grey, 1
    while max(grey.shape) > THUMBNAIL:
        grey, scale = cv2.pyrDown(grey), 2 * scale
    return cv2.GaussianBlur(grey, (3, 3), 0), scale


def _motion(earlier: Frame, frame: Frame) -> Pose | None:
    """then_from_now. None if the camera stood still, or if nothing tells how it moved."""
    if earlier.fixed_from_camera is None or frame.fixed_from_camera is None or frame.camera is None:
        return None
    motion = invert(earlier.fixed_from_camera) @ frame.fixed_from_camera
    is_still = math.hypot(*motion[:3, 3]) < STILL_SHIFT and turn_between(motion, np.eye(4)) < STILL_TURN
    return None if is_still else motion


def _places_before(earlier: Frame, frame: Frame, depth: Array, then_from_now: Pose, stride: int) -> Array:
    """(H, W, 2): for every few pixels of the frame, where the earlier one showed that surface."""
    sampled = np.nan_to_num(depth[::stride, ::stride], nan=1.0)
    rays = _rays(Imager(frame.lens, *depth.shape[::-1]), stride)
    places = earlier.lens.project(transform(then_from_now, rays * sampled.reshape(-1, 1)))
    return places.reshape(*sampled.shape, 2).astype(np.float32)


@lru_cache(maxsize=1)
def _rays(imager: Imager, stride: int) -> Array:
    return imager.camera.rays(imager.pixels(stride))
