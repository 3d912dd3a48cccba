"""What the steps of teaching hand each other: crops whose poses are known, and the object's silhouettes in them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box, Camera, Pose, invert, rigid, transform, unit
from vidrec_ros.objects.views import View
from vidrec_ros.teaching.morphology import grown, signed_depth
from vidrec_ros.virtual_camera import MAP_STEP, VirtualCamera

SIZE = 256  # pixels along the side of a crop
WIDEST = 1.5  # spread


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A frame whose pose is known."""

    frame: Frame
    fixed_from_camera: Pose
    blocked: Frame | None = None  # a mask of what rides on the camera, as a frame

    @property
    def eye(self) -> Array:
        return self.fixed_from_camera[:3, 3]

    def project(self, points: Array) -> Array:
        """(N, 3) points of the fixed frame to pixels."""
        return self.frame.lens.project(transform(invert(self.fixed_from_camera), points))

    def shows(self, points: Array) -> Array:
        in_front = (points - self.eye) @ self.fixed_from_camera[:3, 2] > 0
        return in_front & self.frame.bounds.contains(self.project(points))

    def crop_around(self, points: Array, widen: float = 1.0) -> PosedCrop:
        """The upright crop that frames these points of the fixed frame."""
        camera_from_fixed = invert(self.fixed_from_camera)
        tight = VirtualCamera.around(transform(camera_from_fixed, points), camera_from_fixed[:3, 2])
        return PosedCrop(self, replace(tight, spread=min(tight.spread * widen, WIDEST)))

    def crop_toward(self, point: Array, spread: float) -> PosedCrop:
        camera_from_fixed = invert(self.fixed_from_camera)
        ray, up = transform(camera_from_fixed, point), camera_from_fixed[:3, 2]
        return PosedCrop(self, VirtualCamera.toward(ray, min(spread, WIDEST), up))


@dataclass(frozen=True, eq=False)
class PosedCrop:
    keyframe: Keyframe
    virtual: VirtualCamera

    @cached_property
    def crop_from_fixed(self) -> Pose:
        return self.virtual.pose.T @ invert(self.keyframe.fixed_from_camera)

    @cached_property
    def image(self) -> Array:
        return self.virtual.crop(self.keyframe.frame, SIZE)

    @property
    def magnification(self) -> float:
        """Its pixels for each of the frame's."""
        return SIZE / (2 * self.virtual.spread * self.keyframe.frame.lens.focal)

    def unseen(self, size: int = SIZE) -> Array:
        """The pixels that lie outside the frame, or on what rides on the camera."""
        frame, blocked = self.keyframe.frame, self.keyframe.blocked
        mask = blocked.image if blocked else np.zeros(frame.image.shape[:2], np.uint8)
        return self.resampled(mask, size, beyond=1).astype(bool)

    def resampled(self, plane: Array, size: int, beyond: float) -> Array:
        """(size, size): the nearest pixels of an image that is aligned to the frame."""
        cells = size // MAP_STEP
        places = self.virtual.pixels(self.keyframe.frame, cells).astype(np.float32).reshape(cells, -1, 2)
        places = cv2.resize(places, (size, size))
        return cv2.remap(plane, places, None, cv2.INTER_NEAREST, None, cv2.BORDER_CONSTANT, beyond)

    def project(self, points: Array) -> tuple[Array, Array]:
        """(N, 3) points of the fixed frame to (N, 2) crop coordinates, and their depths."""
        pose = self.crop_from_fixed.astype(np.float32)
        seen = pose[:3, :3] @ points.T.astype(np.float32, copy=False) + pose[:3, 3:]
        return (seen[:2] / (np.maximum(seen[2], 1e-6) * np.float32(self.virtual.spread))).T, seen[2]

    def rays(self, places: Array) -> Array:
        """(N, 2) crop coordinates to unit vectors of the fixed frame."""
        return unit(self.virtual.rays(places)) @ self.keyframe.fixed_from_camera[:3, :3].T

    def cells(self, points: Array, size: int) -> tuple[Array, Array]:
        """Each point's flat index in a grid of this size with a border of one cell, and its depth."""
        places, depth = self.project(points)
        column, row = np.clip((places.T + 1) * (size / 2) + 1, 0, size + 1).astype(np.int32)
        return row * (size + 2) + column, depth

    def read(self, plane: Array, points: Array) -> Array:
        """What a square image of this crop holds at these points. Its edge goes on beyond it."""
        return np.pad(plane, 1, "edge").ravel()[self.cells(points, len(plane))[0]]

    def nearest_depth(self, points: Array, size: int) -> Array:
        """(size, size), infinite where no point falls."""
        cells, depth = self.cells(points, size)
        image = np.full((size + 2) ** 2, np.inf, np.float32)
        np.minimum.at(image, cells, depth)
        return np.ascontiguousarray(image.reshape(size + 2, -1)[1:-1, 1:-1])

    def covered(self, points: Array, size: int) -> Array:
        """(size, size): where points fall."""
        image = np.zeros((size + 2) ** 2, bool)
        image[self.cells(points, size)[0]] = True
        return np.ascontiguousarray(image.reshape(size + 2, -1)[1:-1, 1:-1])

    def pixel_at(self, point: Array, size: int = SIZE) -> float:
        """The metres that a pixel spans there."""
        return float(2 * self.virtual.spread / size * np.linalg.norm(point - self.keyframe.eye))


@dataclass(frozen=True, eq=False)
class Silhouette:
    crop: PosedCrop
    mask: Array  # square, of any size
    hidden: Array  # where the crop cannot tell
    depth: Array | None = None  # that of its `DepthMap`, once it is checked and free of bias

    @classmethod
    def of(cls, crop: PosedCrop, mask: Array) -> Silhouette:
        hidden = crop.unseen(len(mask))
        return cls(crop, mask & ~hidden, hidden)

    @classmethod
    def in_view(cls, view: View) -> Silhouette:
        """With the object frame for its fixed frame."""
        crop = PosedCrop(Keyframe(view.as_frame(), invert(view.pose)), view.virtual)
        return cls(crop, view.mask > 0, np.zeros(view.mask.shape, bool))

    def seen_from(self, fixed_from_camera: Pose) -> Silhouette:
        """The same pixels, with another pose for their camera."""
        keyframe = replace(self.crop.keyframe, fixed_from_camera=fixed_from_camera)
        return replace(self, crop=replace(self.crop, keyframe=keyframe))

    def detached(self) -> Silhouette:
        """With its crop for its frame, at no more than the frame's resolution, so that the rest can be freed."""
        crop, frame = self.crop, self.crop.keyframe.frame
        size = min(SIZE, MAP_STEP * math.ceil(SIZE / crop.magnification / MAP_STEP))
        focal, middle = size / 2 / crop.virtual.spread, (size - 1) / 2
        camera = Camera(np.array([[focal, 0, middle], [0, focal, middle], [0, 0, 1]]), np.zeros(0))
        small = Frame(crop.virtual.crop(frame, size), frame.stamp_ns, frame.index, camera)
        straight = VirtualCamera(np.eye(3), crop.virtual.spread)
        return replace(self, crop=PosedCrop(Keyframe(small, invert(crop.crop_from_fixed)), straight))

    def scaled(self, factor: float) -> Silhouette:
        """The same pixels, in a world that is larger by this factor."""
        pose = self.crop.keyframe.fixed_from_camera
        moved = self.seen_from(rigid(pose[:3, :3], factor * pose[:3, 3]))
        return replace(moved, depth=None if self.depth is None else factor * self.depth)

    @property
    def at_edge(self) -> float:
        """The share of the outline that lies on the edge of what can be seen."""
        mask, edge = np.pad(self.mask, 1), grown(np.pad(self.hidden, 1, constant_values=True), 3)
        contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        return float(edge[tuple(np.vstack(contours)[:, 0, ::-1].T)].mean()) if contours else 1.0

    @cached_property
    def clearance(self) -> Array:
        """Pixels to the nearest background; below zero, to the nearest place where the object may be."""
        return signed_depth(self.mask | self.hidden)


def places_of(mask: Array) -> Array:
    """(N, 2) crop coordinates of a square mask's pixels."""
    return (np.argwhere(mask)[:, ::-1] + 0.5) * 2 / len(mask) - 1


def box_of(mask: Array) -> Box:
    """In crop coordinates."""
    x, y, width, height = np.multiply(cv2.boundingRect(mask.view(np.uint8)), 2 / len(mask))
    return Box(x - 1, y - 1, width, height)
