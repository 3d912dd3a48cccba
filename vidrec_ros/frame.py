"""What flows through the pipeline: a frame, its trajectories, and the objects found in it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Box, Camera, Pose, Viewpoint


@dataclass(frozen=True, eq=False)
class Frame:
    image: Array  # (H, W, 3) uint8, BGR
    stamp_ns: int
    index: int = 0  # in its recording
    camera: Camera | None = None  # None when uncalibrated
    fixed_from_camera: Pose | None = None  # None without TF
    frame_id: str = ""
    depth: Array | None = None  # (H, W) float32, metres along the optical axis; NaN where unknown
    camera_is_fixed: bool = False  # static links alone give its pose
    doubt: str = ""  # why no pose that is seen in it may move an arm

    def __post_init__(self) -> None:
        if self.depth is None:
            return
        if not isinstance(self.depth, np.ndarray) or self.depth.dtype != np.float32:
            kind = getattr(self.depth, "dtype", type(self.depth).__name__)
            raise VidrecError(f"depth is {kind}; give a float32 array of metres, with NaN where unknown")
        if self.depth.shape != self.image.shape[:2]:
            shapes = f"{self.depth.shape}, and the image {self.image.shape[:2]}"
            raise VidrecError(f"depth has the shape {shapes}; give one value for each of the image's pixels")

    @cached_property
    def grey(self) -> Array:
        return cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)

    @property
    def bounds(self) -> Box:
        return Box(0, 0, self.image.shape[1], self.image.shape[0])

    @property
    def up(self) -> Array | None:
        """TF's up, in the optical frame."""
        return None if self.fixed_from_camera is None else self.fixed_from_camera[2, :3]

    @cached_property
    def lens(self) -> Camera:
        """The calibration, or else an ordinary lens."""
        return self.camera or Camera.nominal(*self.image.shape[1::-1])

    @cached_property
    def halved(self) -> Frame:
        """The next level of the image pyramid: its pixel (u, v) is this one's (2u, 2v)."""
        camera = self.camera and replace(self.camera, matrix=self.camera.matrix * [[0.5], [0.5], [1]])
        depth = None if self.depth is None else self.depth[::2, ::2]  # a mean would blur across edges
        return replace(self, image=cv2.pyrDown(self.image), camera=camera, depth=depth)


@dataclass(frozen=True)
class Label:
    """What a label file says about one frame."""

    viewpoint: Viewpoint | None = None
    box: Box | None = None


@dataclass(frozen=True, eq=False)
class Tracks:
    """The newest point of each live trajectory."""

    ids: Array  # (N,) int64, ascending, never reused within a run
    positions: Array  # (N, 2) float32, pixels of the source image
    ages: Array  # (N,) int32, 0 in a trajectory's first frame
    descriptors: Array | None = None  # (N, D) float32
    descriptor_name: str = ""


class Lack(Enum):
    """What keeps a pose from being graspable. `locate` gives its reasons by the same names."""

    NOT_SEEN = auto()
    NO_METRIC_POSE = auto()
    AMBIGUOUS = auto()
    CONTRADICTED = auto()
    UNCERTAIN = auto()


class Withheld(NamedTuple):
    lack: Lack
    why: str


@dataclass(frozen=True, eq=False)
class ObjectPose:
    """One object in one frame. What is not known is None."""

    track_id: int
    class_name: str
    confidence: float  # the chance that class and viewpoint are right
    box: Box
    accepted: bool = True  # False: a box hint asked for the best class, or the class method contradicts the finder
    viewpoint: Viewpoint | None = None
    view_cluster: int | None = None  # for classes taught without angles
    alternatives: tuple[Viewpoint, ...] = ()  # other viewpoints that fit about as well
    pose: Pose | None = None  # camera_from_object, in metres
    covariance: Array | None = None  # 6x6: position, then rotation, about the camera's axes
    size: Array | None = None  # (3,) extent along the object's axes; given with `pose`
    distance_uncertain: bool = False  # a category's member whose size is not yet measured
    tf_disagreement: float | None = None  # metres by which a still object strays from where TF puts it
    doubtful_class: bool = False  # teaching could not vouch for its shape
    weak_fit: bool = False  # even the best viewpoint fits poorly
    second_class: str | None = None  # another class that fits about as well
    rivals: tuple[tuple[str, Pose], ...] = ()  # the classes and poses that fit about as well
    outline: Array | None = None  # (N, 2) pixels
    scale: float = 1.0  # a category member's size, as a share of its class's
    measured: bool = True  # False: the pose was only carried along from an earlier frame
    contradiction: str = ""  # what the scene says against the pose
    withheld: Withheld | None = Withheld(Lack.NOT_SEEN, "it has not been judged")  # noqa: RUF009 (a tuple)
    resting_pose: int | None = None  # its number among the class's `resting_poses`, by TF's up

    @property
    def ambiguous(self) -> bool:
        """Whether another class or viewpoint may well be the right one, be it one that was not tried."""
        return bool(self.alternatives) or self.weak_fit or self.second_class is not None

    @property
    def graspable(self) -> bool:
        """Whether this pose may move an arm, as recognition/acceptance.py has decided."""
        return self.withheld is None

    @property
    def why_not(self) -> str:
        """Why it is not graspable; empty if it is."""
        return self.withheld.why if self.withheld else ""
