"""Epipolar tangency: the two planes through a pair of cameras that touch an object touch its outline in both images.

That holds for any shape and any two sides of it, so it ties together recordings that share no view.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.geometry import Array, Pose, invert, transform, unit
from vidrec_ros.objects.views import VIEW_SIZE, View, directions_of
from vidrec_ros.teaching.poses.paths import spread_out

CLEAR = 1.3  # radii by which the line through two cameras must miss the object's middle


class Cones(NamedTuple):
    """The convex outlines of some views, as rays of the object frame."""

    eyes: Array  # (V, 3)
    rays: Array  # (V, K, 3)

    @classmethod
    def of(cls, views: Sequence[View], count: int) -> Cones:
        chosen = [views[number] for number in spread_out(directions_of(views), count, 0)]
        rays = [_corner_rays(view) for view in chosen]
        most = max(map(len, rays))
        eyes = np.array([invert(view.pose)[:3, 3] for view in chosen])
        return cls(eyes, np.array([np.resize(one, (most, 3)) for one in rays]))

    def moved(self, pose: Pose, scale: float = 1.0) -> Cones:
        return Cones(transform(pose, scale * self.eyes), self.rays @ pose[:3, :3].T)


def _corner_rays(view: View) -> Array:
    corners = cv2.convexHull(cv2.findNonZero(view.mask))[:, 0]
    return view.virtual.rays((corners + 0.5) * 2 / VIEW_SIZE - 1) @ view.pose[:3, :3]


def usable_pairs(first: Cones, second: Cones, radius: float) -> Array:
    """(V, W): where the line through two cameras meets an object about the origin, no plane only touches it."""
    return np.linalg.norm(_toward_origin(first, second)[1], axis=2) > CLEAR * radius


def tangent_gaps(first: Cones, second: Cones) -> Array:
    """(V, W, 2): for each pair of views, how far apart their tangent planes are at the origin, on either side of it."""
    baselines, inward = _toward_origin(first, second)
    ahead = unit(inward)
    aside = np.cross(baselines, ahead)
    own = _extreme_angles(first.rays, ahead, aside)
    other = _extreme_angles(second.rays, ahead.swapaxes(0, 1), aside.swapaxes(0, 1)).swapaxes(0, 1)
    return (own - other) * np.linalg.norm(inward, axis=2, keepdims=True)


def _toward_origin(first: Cones, second: Cones) -> tuple[Array, Array]:
    """(V, W, 3) each: the direction of the line through two cameras, and the shortest way from it to the origin."""
    eyes = first.eyes[:, None]
    baselines = unit(second.eyes - eyes)
    return baselines, baselines * np.sum(baselines * eyes, 2, keepdims=True) - eyes


def _extreme_angles(rays: Array, ahead: Array, aside: Array) -> Array:
    """(V, W, 2): the least and the greatest angle of each view's rays about each of its baselines."""
    slopes = (aside @ rays.swapaxes(1, 2)) / np.maximum(ahead @ rays.swapaxes(1, 2), 1e-6)
    return np.arctan(np.dstack([slopes.min(2), slopes.max(2)]))
