"""Objects, a camera and its path, as frames with their truth.

Whatever changes during a clip is a function of its progress: 0 at the first frame and 1 at the last.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import UP, Array, Box, Camera, Pose, Viewpoint, about_z, invert, rigid, rotation_between, unit
from vidrec_ros.synthetic.faults import DepthSensor, Faults
from vidrec_ros.synthetic.render import TABLE_CENTRE, Canvas, Lamp
from vidrec_ros.synthetic.shapes import fingers
from vidrec_ros.synthetic.solids import Shape

CameraPath = Callable[[float], Pose]  # fixed_from_camera
OPTICAL_FRAME = "camera_color_optical_frame"
CAMERA_FROM_FINGERS = rigid(np.eye(3), (0, 0.042, 0.11))
LOOK_AT = tuple(TABLE_CENTRE + np.array([0, 0, 0.05]))
_fingers = cache(fingers)


@dataclass(frozen=True, eq=False)
class Placed:
    shape: Shape
    pose: Pose | Callable[[float], Pose | None]  # fixed_from_object; None while it is away

    def pose_at(self, progress: float) -> Pose | None:
        return self.pose(progress) if callable(self.pose) else self.pose


def place(shape: Shape, x: float = 0, y: float = 0, heading_deg: float = 0) -> Placed:
    """Stand a shape on the table, this far from its centre."""
    position = TABLE_CENTRE + np.array([x, y, shape.size[2] / 2])
    return Placed(shape, rigid(about_z(math.radians(heading_deg))[:3, :3], position))


def lay(shape: Shape, up: ArrayLike, x: float = 0, y: float = 0, heading_deg: float = 0) -> Placed:
    """Put a shape on the table with this direction of its own upward, and its middle this far from the centre."""
    turn = about_z(math.radians(heading_deg))[:3, :3] @ rotation_between(unit(np.array(up, float)), UP)
    corners = shape.corners @ turn.T
    middle = (corners.min(0) + corners.max(0)) / 2
    return Placed(shape, rigid(turn, TABLE_CENTRE + np.array([x - middle[0], y - middle[1], -corners[:, 2].min()])))


def arc(
    azimuth_deg: ArrayLike,
    zenith_deg: ArrayLike = 60,
    distance: ArrayLike = 0.42,
    roll_deg: ArrayLike = 0,
    centre: ArrayLike = LOOK_AT,
) -> CameraPath:
    """A camera that looks at `centre`. Each other argument is a constant, or evenly spaced values to pass through."""
    courses = [np.atleast_1d(course) for course in (azimuth_deg, zenith_deg, distance, roll_deg)]

    def path(progress: float) -> Pose:
        azimuth, zenith, away, roll = (np.interp(progress, np.linspace(0, 1, len(c)), c) for c in courses)
        upright = Viewpoint.from_degrees(azimuth, zenith).upright_camera(away)
        return rigid(np.eye(3), centre) @ invert(upright) @ about_z(math.radians(roll))

    return path


def orbit(
    turns: float = 2, zenith_deg: ArrayLike = (75, 35), distance: ArrayLike = 0.42, centre: ArrayLike = LOOK_AT
) -> CameraPath:
    """A rising spiral, as an arm flies to teach an object."""
    return arc((0, 360 * turns), zenith_deg, distance, centre=centre)


def lens(size: tuple[int, int], distortion: Sequence[float] = (0, 0, 0, 0, 0), focal: float | None = None) -> Camera:
    """By default 56 degrees wide. As in a real camera, the principal point is a little off the middle."""
    focal = focal or 0.94 * max(size)
    matrix = np.array([[focal, 0, 0.51 * size[0]], [0, focal, 0.49 * size[1]], [0, 0, 1]])
    return Camera(matrix, np.array(distortion, float))


@dataclass(frozen=True, eq=False)
class Truth:
    """One object that shows in one frame."""

    class_name: str
    pose: Pose  # camera_from_object
    size: Array
    mask: Array  # (H, W) bool: where it shows

    @property
    def viewpoint(self) -> Viewpoint:
        return Viewpoint.from_pose(self.pose)

    @cached_property
    def box(self) -> Box:
        return Box(*map(float, cv2.boundingRect(self.mask.view(np.uint8))))


@lru_cache(maxsize=2)
def _sensor_noise(count: int) -> Array:
    return np.random.default_rng(0).integers(0, 5, count, np.uint8)


@dataclass(frozen=True, eq=False)
class Clip:
    objects: Sequence[Placed]
    path: CameraPath
    frames: int = 30
    rate: float = 30.0
    size: tuple[int, int] = (320, 240)
    camera: Camera | None = None  # None: lens(size)
    room: int = 0  # seeds the table's and the walls' patterns
    light: float | Callable[[float], float] = 1.0
    fingers: bool = False
    start_ns: int = 1_700_000_000 * 10**9
    lamp: Lamp = field(default_factory=Lamp)
    faults: Faults | None = None
    depth: DepthSensor | None = None

    @cached_property
    def intrinsics(self) -> Camera:
        return self.camera or lens(self.size)

    def stamp_ns(self, index: int) -> int:
        return self.start_ns + round(index * 1e9 / self.rate)

    def progress(self, stamp_ns: int) -> float:
        return (stamp_ns - self.start_ns) / (self.stamp_ns(max(self.frames - 1, 1)) - self.start_ns)

    def __iter__(self) -> Iterator[tuple[Frame, list[Truth]]]:
        return map(self.render, range(self.frames))

    def render(self, index: int) -> tuple[Frame, list[Truth]]:
        """A frame, and the truth of each object that shows in it, in the order of `objects`."""
        progress = self.progress(self.stamp_ns(index))
        fixed_from_camera = self.path(progress)
        canvas = Canvas(self.intrinsics, self.size, fixed_from_camera, self.room, self.lamp)
        present = [
            (placed.shape, invert(fixed_from_camera) @ pose)
            for placed in self.objects
            if (pose := placed.pose_at(progress)) is not None
        ]
        for number, (shape, pose) in enumerate(present, 1):
            canvas.draw(shape, pose, number)
        if self.fingers:
            canvas.draw(_fingers(), CAMERA_FROM_FINGERS, 0)

        image = self._exposed(canvas.image, self.light(progress) if callable(self.light) else self.light, index)
        if self.faults:
            image = self.faults.applied(image, np.random.default_rng([self.room, index]))
        frame = Frame(image, self.stamp_ns(index), index, self.intrinsics, fixed_from_camera, OPTICAL_FRAME)
        if self.depth:
            rng = np.random.default_rng([1, self.room, index])
            frame = replace(frame, depth=self.depth.applied(canvas.depth(), image, rng))
        truths = [Truth(shape.name, pose, shape.size, canvas.owner == n) for n, (shape, pose) in enumerate(present, 1)]
        return frame, [truth for truth in truths if truth.mask.any()]

    def _exposed(self, image: Array, light: float, index: int) -> Array:
        """With a lens's softness and a sensor's noise."""
        start = np.random.default_rng([self.room, index]).integers(image.size)
        noise = _sensor_noise(2 * image.size)[start : start + image.size].reshape(image.shape)
        return cv2.addWeighted(cv2.GaussianBlur(image, (3, 3), 0.55), light, noise, 1, -2)
