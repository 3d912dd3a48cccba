"""The taught views of a class: what the model keeps of its recordings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Arrays, Camera, Pose, Viewpoint, invert, rigid, transform
from vidrec_ros.virtual_camera import MAP_STEP, VirtualCamera, cell_centres

VIEW_SIZE = 128
DEPTH_SIZE = VIEW_SIZE // MAP_STEP
NO_ANGLES = Viewpoint(1.0, 1.0)  # stands in where they are not known; no label in degrees gives it


@dataclass(frozen=True, eq=False)
class View:
    """An upright crop of the object. Without TF its depth is flat, and its lengths are not metres."""

    jpeg: Array
    mask_bits: Array
    depth: Array  # (DEPTH_SIZE, DEPTH_SIZE), carried on beyond the mask
    pose: Pose  # view_from_object
    spread: float
    recording: int = 0  # within its class
    frame: int = 0
    rendered: bool = False  # from a mesh, whose colours are only roughly those that a camera sees

    @classmethod
    def of(cls, image: Array, mask: Array, depth: Array, pose: Pose, spread: float, frame: int) -> View:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].ravel()
        return cls(jpeg, np.packbits(mask), depth.astype(np.float32), pose, spread, frame=frame)

    @property
    def image(self) -> Array:
        return cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR)

    @cached_property
    def mask(self) -> Array:
        """(VIEW_SIZE, VIEW_SIZE) of 0 and 1."""
        return np.unpackbits(self.mask_bits).reshape(VIEW_SIZE, VIEW_SIZE)

    @cached_property
    def fill(self) -> float:
        return float(self.mask.mean())

    @cached_property
    def viewpoint(self) -> Viewpoint:
        return Viewpoint.from_pose(self.pose)

    @property
    def virtual(self) -> VirtualCamera:
        return VirtualCamera(np.eye(3), self.spread)

    @property
    def radius(self) -> float:
        """Half the crop's side, at the object."""
        return float(self.spread * self.pose[2, 3])

    @cached_property
    def rim(self) -> Array:
        """(N, 3) points of the object frame, along its outline."""
        pieces = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        contour, points = max(pieces, key=len), np.vstack(pieces)
        if len(contour) < 0.85 * len(points):  # a thin part has broken it in two
            contour = cv2.convexHull(points)
        return self.lifted(contour)

    def lifted(self, contour: Array) -> Array:
        """One of OpenCV's contours in this view, as (N, 3) points of the object frame."""
        corners = cv2.approxPolyDP(contour, 1, True)[:, 0]
        columns, rows = (corners // MAP_STEP).T
        rays = self.virtual.rays((corners + 0.5) * 2 / VIEW_SIZE - 1)
        return transform(invert(self.pose), rays * self.depth[rows, columns, None])

    def surface(self) -> Array:
        """(DEPTH_SIZE ** 2, 3) points of the object frame, one for each cell of the depth map."""
        return transform(invert(self.pose), self.virtual.rays(cell_centres(DEPTH_SIZE)) * self.depth.reshape(-1, 1))

    def coverage(self, count: int) -> Array:
        """The share of each cell of a square grid that the object fills, row by row."""
        return cv2.resize(self.mask.astype(np.float32), (count, count), interpolation=cv2.INTER_AREA).ravel()

    def as_frame(self) -> Frame:
        focal, middle = VIEW_SIZE / 2 / self.spread, (VIEW_SIZE - 1) / 2
        camera = Camera(np.array([[focal, 0, middle], [0, focal, middle], [0, 0, 1]]), np.zeros(0))
        return Frame(self.image, 0, self.frame, camera, invert(self.pose))

    def pose_in(self, virtual: VirtualCamera) -> Pose:
        """camera_from_object, if the crop through this virtual camera looks like this view."""
        pose = self.pose.copy()
        pose[2, 3] *= self.spread / virtual.spread
        return virtual.pose @ pose

    def virtual_at(self, camera_from_object: Pose) -> VirtualCamera:
        """The inverse of `pose_in`: the crop that looks most like this view of an object at that pose."""
        centre = transform(camera_from_object, -self.pose[:2, 3] @ self.pose[:2, :3])
        up = -camera_from_object[:3, :3] @ self.pose[1, :3]
        return VirtualCamera.toward(centre, self.spread * self.pose[2, 3] / float(np.linalg.norm(centre)), up)

    def scaled(self, factor: float) -> View:
        """The same view, of an object that is larger by this factor."""
        return replace(
            self, depth=self.depth * np.float32(factor), pose=rigid(self.pose[:3, :3], self.pose[:3, 3] * factor)
        )

    def reframed(self, new_from_old: Pose) -> View:
        """The same view, for another choice of the object frame."""
        return replace(self, pose=self.pose @ invert(new_from_old))


def directions_of(views: Sequence[View]) -> Array:
    return np.array([view.viewpoint.direction for view in views])


def have_angles(views: Sequence[View]) -> bool:
    return any(view.viewpoint.angle_to(NO_ANGLES) > 1e-6 for view in views)


def is_solid(views: Sequence[View]) -> bool:
    """Whether the views have real depth, without which they cannot be warped."""
    return all(np.ptp(view.depth) > 0 for view in views)


def pack_views(views: Sequence[View]) -> Arrays:
    stacked = ["mask_bits", "depth", "pose", "spread", "recording", "frame"]
    if any(view.rendered for view in views):
        stacked.append("rendered")
    return {name: np.array([getattr(view, name) for view in views]) for name in stacked} | {
        "jpeg": np.concatenate([view.jpeg for view in views]),
        "jpeg_ends": np.cumsum([len(view.jpeg) for view in views]),
    }


def unpack_views(arrays: Arrays) -> list[View]:
    columns = [arrays[name] for name in ("mask_bits", "depth", "pose")]
    numbers = [arrays[name].tolist() for name in ("spread", "recording", "frame")]
    numbers.append(arrays.get("rendered", np.zeros(len(arrays["pose"]), bool)).tolist())
    jpegs = np.split(arrays["jpeg"], arrays["jpeg_ends"][:-1])
    return [View(*fields) for fields in zip(jpegs, *columns, *numbers, strict=True)]
