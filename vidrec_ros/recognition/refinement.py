"""Refine a pose against a taught view's geometry.

The image is warped into the view through the view's depth. Whatever texture and outline are then out of place moves the
pose. A small change of pose is a 6-vector about the object's own axes: position, then rotation.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Pose, Viewpoint, nudged, transform, unit
from vidrec_ros.recognition.gaze import sample
from vidrec_ros.recognition.outline import colour_bins, density
from vidrec_ros.recognition.views import DEPTH_SIZE, VIEW_SIZE, View

TEXTURE_CELL, OUTLINE_POINTS = 12, 64
REACH = 9  # pixels to each side of the outline
LK_WINDOW = 16
TEXTURE_WEIGHT, DAMPING = 3.0, 30.0
BAND, FAINT, SHADING = (11, 11), 0.06, 0.3
UPRIGHT = 5000.0
_LOGS = np.log(np.arange(256, dtype=np.float32) + 25)
_STEPS = np.arange(-REACH, REACH) + 0.5


@dataclass(frozen=True, eq=False)
class Fit:
    pose: Pose  # camera_from_object
    information: Array  # 6x6, from this image alone
    moved: float  # pixels of the view by which the last step moved the object
    texture: float  # correlation with the view
    outline: float  # the share of the outline that is where it should be
    colour: float  # how far the hues are from the view's


def telling_mix(image: Array, mask: Array) -> Array:
    """The mix of the log colours in which the object's print shows best. Shading changes all three alike."""
    logs = cv2.LUT(image, _LOGS)
    fine = (cv2.blur(logs, (3, 3)) - cv2.blur(logs, (9, 9)))[cv2.erode(mask, np.ones((7, 7))) > 0]
    discount = np.eye(3) - (1 - SHADING) / 3
    fine = np.clip(fine @ discount, -0.2, 0.2)
    mix = discount @ np.linalg.eigh(fine.T @ fine + 1e-6)[1][:, -1]
    return (mix / np.linalg.norm(mix)).astype(np.float32)[None]


def as_bytes(fine: Array) -> Array:
    return cv2.convertScaleAbs(np.maximum(fine, -3), alpha=40, beta=128)


def read_at(grid: Array, places: Array) -> Array:
    return cv2.remap(grid, places.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


class Surface:
    """What refinement needs of one view."""

    def __init__(self, view: View) -> None:
        self.view, self.grid = view, view.surface()
        image, mask = view.image, view.mask
        self.inner = cv2.erode(mask, np.ones((5, 5))).astype(np.float32)
        self.share, self.mix = cv2.blur(self.inner, BAND) + 1e-3, telling_mix(image, mask)
        self.inside = np.flatnonzero(cv2.erode(mask, np.ones((3, 3))))
        self.around = np.flatnonzero(cv2.dilate(mask, np.ones((27, 27))) > cv2.dilate(mask, np.ones((5, 5))))
        self.detail = self._detail(image)
        self.detail_bytes, self.hues = as_bytes(self.detail), self._hues(image)
        corners, directions = self._choose_texture()
        rim, normals = self._choose_outline(mask, image)
        places = np.vstack([corners, corners, rim])
        grid = self.grid.astype(np.float32).reshape(DEPTH_SIZE, DEPTH_SIZE, 3)
        # Each measurement is one point's displacement in one direction.
        self.points = read_at(grid, (places[None] + 0.5) * DEPTH_SIZE / VIEW_SIZE - 0.5)[0].astype(float)
        self.directions = np.vstack([directions, normals])

    def _choose_texture(self) -> tuple[Array, Array]:
        """The most textured pixel of each cell, and how well its surroundings pin it down in two directions."""
        dx, dy = (cv2.Sobel(self.detail, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        tensor = cv2.blur(np.dstack([dx * dx, dx * dy, dx * dy, dy * dy]), (11, 11))
        strength = (tensor[..., 0] + tensor[..., 3]) * self.inner
        peaks = (strength == cv2.dilate(strength, np.ones((7, 7)))) & (strength > 0.003)
        rows, columns = np.nonzero(peaks)
        best = np.argsort(-strength[rows, columns])[: (VIEW_SIZE // TEXTURE_CELL) ** 2 // 2]
        rows, columns = np.append(rows[best], VIEW_SIZE // 2), np.append(columns[best], VIEW_SIZE // 2)
        self.corners = np.column_stack([columns, rows]).astype(np.float32)
        values, vectors = np.linalg.eigh(tensor[rows, columns].reshape(-1, 2, 2))
        values = np.maximum(values - 0.1 * values[:, 1:], 0).T.ravel()
        self.firmness = values / (values + 0.02)
        return self.corners, vectors.transpose(2, 0, 1).reshape(-1, 2)

    def _choose_outline(self, mask: Array, image: Array) -> tuple[Array, Array]:
        contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        rim = np.vstack(contours)[:, 0]
        rim = rim[np.linspace(0, len(rim) - 1, OUTLINE_POINTS).astype(int)]
        soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 2)
        normals = -unit(np.dstack([cv2.Sobel(soft, -1, *order) for order in ((1, 0), (0, 1))])[rim[:, 1], rim[:, 0]])
        rim = rim + 0.5 * normals
        self.lines = (rim[:, None] + _STEPS[:, None] * normals[:, None]).astype(np.float32)
        # Beyond a thin part, or across a gap, a line meets another stretch of the outline.
        along = read_at(soft, self.lines) > 0.5
        self.clear = np.hstack(
            [
                np.cumprod(along[:, : REACH - 1][:, ::-1], 1)[:, ::-1],
                np.ones((len(rim), 2)),
                np.cumprod(~along[:, REACH + 1 :], 1),
            ]
        )
        # The mask is only as good as the carved shape. The view's own image says where the edge really is.
        own, sureness = self.find_outline(image)
        self.rim_offsets = np.where(sureness > 0.3, own, 0)
        self.rim_trust = np.where(sureness > 0.3, 1, 0.3) / (1 + (self.rim_offsets / 3) ** 4)
        return rim, normals

    def find_outline(self, image: Array) -> tuple[Array, Array]:
        """Along each line, where the object's colours give way to the background's, and how surely."""
        bins = colour_bins(image).ravel()
        own, other = density(bins[self.inside]), density(bins[self.around])
        odds = read_at(((own - other) / (own + other))[bins].reshape(VIEW_SIZE, VIEW_SIZE), self.lines) * self.clear
        total = np.cumsum(np.arctanh(0.8 * odds), 1)[:, :-1] - 0.02 * (_STEPS[:-1] + 0.5) ** 2
        chances = np.exp(2 * (total - total.max(1, keepdims=True)))
        chances /= chances.sum(1, keepdims=True)
        offsets = chances @ (_STEPS[:-1] + 0.5)
        return offsets, 1 / (1 + chances @ (_STEPS[:-1] + 0.5) ** 2 - offsets**2)

    def _detail(self, image: Array) -> Array:
        """The object's fine texture, with even contrast, and zero beside it."""
        mixed = cv2.GaussianBlur(cv2.transform(cv2.LUT(image, _LOGS), self.mix), (5, 5), 0.9)
        fine = (mixed - cv2.blur(mixed * self.inner, BAND) / self.share) * self.inner
        return fine / (cv2.blur(np.abs(fine), BAND) / self.share + FAINT)

    def _hues(self, image: Array) -> Array:
        colours = cv2.blur(image, (5, 5)).reshape(-1, 3)[self.inside[::7]].astype(np.float32) + 12
        return colours / colours.sum(1, keepdims=True)

    def step(self, frame: Frame, pose: Pose, wide: bool = False, up: Array | None = None) -> Fit:
        """One warp, and the pose that it points to. Given `up`, the object's z axis is drawn toward it."""
        pixels = frame.lens.project(transform(pose, self.grid))
        image = sample(frame, pixels, VIEW_SIZE)
        fine = self._detail(image)
        found, status, errors = cv2.calcOpticalFlowPyrLK(
            self.detail_bytes,
            as_bytes(fine),
            self.corners,
            None,
            winSize=(LK_WINDOW, LK_WINDOW),
            maxLevel=1 + wide,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
            minEigThreshold=1e-6,
        )
        likeness = np.tile(status.ravel() / (1 + (np.nan_to_num(errors.ravel()) / 20) ** 4), 2)
        flow = np.sum(np.tile(found - self.corners, (2, 1)) * self.directions[: len(likeness)], 1)
        edges, sureness = self.find_outline(image)
        seen = transform(pose, self.points)
        visible = frame.bounds.contains(frame.lens.project(seen))
        offsets = np.append(flow, edges - self.rim_offsets)
        weights = np.append(TEXTURE_WEIGHT * self.firmness * likeness, sureness * self.rim_trust) * visible

        slopes = self._slopes(pose, seen)
        damping = np.diag(np.repeat([DAMPING / self.view.radius**2 / 10, DAMPING], 3))
        lean = np.zeros(6)
        if up is not None:
            x, y, _ = up @ pose[:3, :3]
            lean[3:5] = UPRIGHT * np.array([-y, x])
            damping[[3, 4], [3, 4]] += UPRIGHT
        change, misses = np.zeros(6), offsets
        for scale in (4.0, 2.0, 1.0, 1.0) if wide else (2.0, 1.0, 1.0):
            weighted = slopes.T * (weights / (1 + (misses / scale) ** 2))
            information = weighted @ slopes
            change = np.linalg.solve(information + damping, weighted @ offsets + lean)
            misses = offsets - slopes @ change

        on_edge = (sureness * self.rim_trust / (1 + (misses[len(flow) :] / 1.5) ** 4)).sum() / self.rim_trust.sum()
        texture = float(np.vdot(fine, self.detail)) / math.sqrt(
            np.vdot(fine, fine) * np.vdot(self.detail, self.detail) + 1e-9
        )
        colour = float(np.median(np.abs(self._hues(image) - self.hues).sum(1)))
        moved = float(np.sqrt(np.mean((offsets - misses) ** 2)))
        return Fit(nudged(pose, change), information, moved, texture, float(on_edge), colour)

    def _slopes(self, pose: Pose, seen: Array) -> Array:
        """(measurements, 6): the pixels by which each moves with a change of pose."""
        gaze = self.view.gaze_at(pose)
        turned = seen @ gaze.rotation
        depth = np.maximum(turned[:, 2:], 1e-6)
        along = np.column_stack([self.directions, -np.sum(self.directions * turned[:, :2] / depth, 1)])
        push = (along * (VIEW_SIZE / 2 / gaze.spread / depth)) @ (gaze.rotation.T @ pose[:3, :3])
        turn = self.points[:, [1, 2, 0]] * push[:, [2, 0, 1]] - self.points[:, [2, 0, 1]] * push[:, [1, 2, 0]]
        return np.hstack([push, turn])


surface_of = lru_cache(48)(Surface)


def is_solid(views: Sequence[View]) -> bool:
    """Whether the views have real depth, without which they cannot be warped."""
    return all(np.ptp(view.depth) > 0 for view in views)


def settle(
    frame: Frame, pose: Pose, views: Sequence[View], directions: Array, rough: bool, up: Array | None = None
) -> tuple[View, Fit]:
    """Step, each time against the nearest view, until the pose stands still. A view with a zero direction is unused."""
    for step in range(7 if rough else 3):
        view = views[np.argmax(directions @ Viewpoint.from_pose(pose).direction)]
        fit = surface_of(view).step(frame, pose, step == 1 or (rough and step == 0), up)
        pose = fit.pose
        hopeless = step >= 2 and fit.texture < 0.15 and fit.outline < 0.3
        if hopeless or fit.moved < (0.5 if rough else 0.9):
            break
    return view, fit
