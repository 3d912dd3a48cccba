"""Refine a pose against a taught view's geometry.

The image is warped into the view through the view's depth. Whatever texture, outline and measured depth are then out of
place moves the pose. A small change of pose is a 6-vector about the object's own axes: position, then rotation.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.features.colours import is_grey, paler
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Pose, Viewpoint, changes_from, cross, retract, transform
from vidrec_ros.objects.views import DEPTH_SIZE, VIEW_SIZE, View, is_solid
from vidrec_ros.recognition.refinement.depth import DepthModality, Ranging
from vidrec_ros.recognition.refinement.modality import Modality, Rows, read_at
from vidrec_ros.recognition.refinement.region import RegionModality
from vidrec_ros.recognition.refinement.texture import TextureModality
from vidrec_ros.recognition.refinement.visibility import Shown, Visibility
from vidrec_ros.virtual_camera import sample

# Weights, beside an outline point's pixel: of a radian of any turn, and of tilt.
DAMPING, UPRIGHT = 100.0, 10000.0
STICKY = math.radians(3)  # by which another view must be nearer, since preparing one takes long
POLISHING, NEIGHBOURHOOD = 3, math.radians(12)  # views, and how much further than the nearest they may be


class Upright(NamedTuple):
    seen: Array  # up, in the optical frame
    side: Array  # and in the object frame


@dataclass(frozen=True, eq=False)
class Fit:
    pose: Pose  # camera_from_object
    information: Array  # 6x6, from this image alone
    moved: float  # pixels of the view by which the last step moved the object
    scatter: float  # pixels of the view by which the measurements still miss
    texture: float  # correlation with the view
    outline: float  # the share of the outline that is where it should be
    shown: Shown
    ranging: Ranging | None = None  # None without depth


class Surface:
    """What refinement needs of one view. With a `grey` camera, or a grey view, both lose their colours."""

    def __init__(self, view: View, grey: bool = False) -> None:
        image = view.image
        self._view, self._grid, self._grey = view, view.surface(), grey or is_grey(image)
        self._is_metric = is_solid([view])
        self._visibility = Visibility(self._tinted(image), view.mask)
        self._region = RegionModality(self._tinted(image), view.mask)
        self._modalities: list[Modality] = [TextureModality(self._tinted(image), view.mask), self._region]
        places = np.vstack([modality.places for modality in self._modalities])
        grid = self._grid.astype(np.float32).reshape(DEPTH_SIZE, DEPTH_SIZE, 3)
        self._points = read_at(grid, (places[None] + 0.5) * DEPTH_SIZE / VIEW_SIZE - 0.5)[0].astype(float)
        self._directions = np.vstack([modality.directions for modality in self._modalities])

    @cached_property
    def depth(self) -> DepthModality:
        return DepthModality(self._view)

    def warped(self, frame: Frame, pose: Pose) -> Array:
        """The image as the view would show it, if the object has this pose."""
        return self._tinted(sample(frame, frame.lens.project(transform(pose, self._grid)), VIEW_SIZE))

    def step(self, frame: Frame, pose: Pose, wide: bool = False, up: Upright | None = None) -> Fit:
        """One warp, and the pose that it points to. Given `up`, the object is drawn toward standing."""
        image = self.warped(frame, pose)
        seen = transform(pose, self._points)
        shown = self._visibility.of(image)
        has_depth = frame.depth is not None and frame.camera is not None and self._is_metric
        if depth := self.depth.measure(frame, pose, shown.cells) if has_depth else None:
            shown = shown._replace(cells=shown.cells * ~depth.hidden)
        texture, region = measured = [modality.measure(image, shown, wide) for modality in self._modalities]
        visible = frame.bounds.contains(frame.lens.project(seen))
        offsets = np.concatenate([texture.offsets, region.offsets - self._sliding(pose)])
        weights = np.concatenate([one.weights for one in measured]) * visible

        rows = Rows(self._jacobian(pose, seen), offsets, weights)
        change, information = self._solved(rows.joined(depth.rows) if depth and not wide else rows, pose, wide, up)
        misses = offsets - rows.jacobian @ change

        rim = slice(len(texture.offsets), None)
        return Fit(
            retract(pose, change),
            information,
            moved=math.sqrt(np.mean((offsets - misses) ** 2)),
            scatter=float(np.average(np.abs(misses).clip(0.05, 3), weights=weights + 1e-9)),
            texture=texture.correlation,
            outline=self._region.agreement(region.support * visible[rim], misses[rim], visible[rim]),
            shown=shown,
            ranging=depth and depth.ranging,
        )

    def _sliding(self, pose: Pose) -> Array:
        """From beside the view, other points form the outline. Taken for the same, they would make it seem nearer."""
        aside = Viewpoint.from_pose(pose).direction - self._view.viewpoint.direction
        return self._region.sliding(self._view.pose[:2, :3] @ aside) * self._is_metric

    def _solved(self, rows: Rows, pose: Pose, wide: bool, up: Upright | None) -> tuple[Array, Array]:
        """The change that most rows agree on, and its information."""
        damping, lean = np.diag([DAMPING / self._view.radius**2 / 10.0] * 3 + [DAMPING] * 3), np.zeros(6)
        if up is not None:
            lean[3:] = UPRIGHT * cross(up.side, up.seen @ pose[:3, :3])
            damping[3:, 3:] += UPRIGHT * (np.eye(3) - np.outer(up.side, up.side))
        misses = rows.offsets
        for outlier in (5.0, 3.0, 1.5, 1.0) if wide else (2.0, 1.0):
            weighted = rows.jacobian.T * (rows.weights / (1 + (misses / outlier) ** 2))
            information = weighted @ rows.jacobian
            change = np.linalg.solve(information + damping, weighted @ rows.offsets + lean)
            misses = rows.offsets - rows.jacobian @ change
        return change, information

    def _tinted(self, image: Array) -> Array:
        if self._view.rendered and not self._grey:
            return paler(image)
        return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) if self._grey else image

    def _jacobian(self, pose: Pose, seen: Array) -> Array:
        """(measurements, 6): the pixels by which each moves with a change of pose."""
        virtual = self._view.virtual_at(pose)
        turned = seen @ virtual.rotation
        depth = np.maximum(turned[:, 2:], 0.1 * self._view.radius)  # a wild pose may reach behind the camera
        along = np.column_stack([self._directions, -np.sum(self._directions * turned[:, :2] / depth, 1)])
        push = (along * (VIEW_SIZE / 2 / virtual.spread / depth)) @ (virtual.rotation.T @ pose[:3, :3])
        turn = self._points[:, [1, 2, 0]] * push[:, [2, 0, 1]] - self._points[:, [2, 0, 1]] * push[:, [1, 2, 0]]
        return np.hstack([push, turn])


surface_of = lru_cache(64)(Surface)


def settle(
    frame: Frame,
    pose: Pose,
    views: Sequence[View],
    directions: Array,
    rough: bool,
    up: Upright | None = None,
    rival: float = 0.0,
) -> tuple[View, Fit]:
    """Step, each time against the nearest view, until the pose stands still or its outline falls far behind a rival's.

    A view with a zero direction is unused.
    """
    grey, number = is_grey(frame.image), None
    for step in range(14 if rough else 3):
        angles = angles_to(directions, pose)
        if number is None or angles[number] > angles.min() + STICKY:
            number = int(angles.argmin())
        fit = surface_of(views[number], grey).step(frame, pose, step == 1 or (rough and step == 0), up)
        pose = fit.pose
        hopeless = step >= 2 and fit.texture < 0.4 and fit.outline < max(0.08, 0.6 * rival)
        if hopeless or fit.moved < (0.4 if rough else 0.9):
            break
    assert number is not None
    return views[number], fit


def polish(frame: Frame, pose: Pose, views: Sequence[View], directions: Array, up: Upright | None) -> Pose:
    """Against several views at once. Each has errors of its own, in its pose, its mask and its highlights."""
    angles, grey = angles_to(directions, pose), is_grey(frame.image)
    near = [views[n] for n in np.argsort(angles)[:POLISHING] if angles[n] < angles.min() + NEIGHBOURHOOD]
    fits = [surface_of(view, grey).step(frame, pose, up=up) for view in near]
    weights = np.array([fit.information for fit in fits]) + np.eye(6)
    pulls = weights @ changes_from(pose, np.array([fit.pose for fit in fits]))[..., None]
    return retract(pose, np.linalg.solve(weights.sum(0), pulls.sum(0)[:, 0]))


def angles_to(directions: Array, pose: Pose) -> Array:
    cosines = np.where(directions.any(1), directions @ Viewpoint.from_pose(pose).direction, -1)
    return np.arccos(cosines.clip(-1, 1))
