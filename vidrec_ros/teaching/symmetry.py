"""Detect turns about z after which an object has the same shape and the same look."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import KDTree

from vidrec_ros.geometry import Array, Viewpoint, about_z, transform
from vidrec_ros.recognition.refinement import Surface, is_solid
from vidrec_ros.recognition.views import DEPTH_SIZE, View, directions_of
from vidrec_ros.teaching.lesson import Lesson
from vidrec_ros.teaching.orbit import spread_out

ANY_TURN = np.radians([50, 110])  # no small order has both
ORDERS = (8, 6, 5, 4, 3, 2)
PROBES, MIN_PROBES = 24, 5
APART, NEAR = math.radians(5), math.radians(15)  # between a view and the one that it is compared with
SAME_SHAPE, TWIN_SHAPE = 0.07, 0.04  # of the object's longest side
SAME_LOOK = 0.75  # of the correlation that neighbouring views have


def detect_symmetry(lessons: list[Lesson]) -> int:
    """As in TaughtClass: what all the recordings share."""
    return math.gcd(*map(symmetry_of, lessons))


def symmetry_of(lesson: Lesson) -> int:
    if lesson.hull is None:
        return 1
    hull, views = lesson.hull, lesson.views

    def survives(angle: float) -> bool:
        return same_shape(hull, angle) and same_look(views, angle)

    if all(map(survives, ANY_TURN)):
        return 0
    return next((order for order in ORDERS if survives(math.tau / order)), 1)


def same_shape(hull: Array, angle: float) -> bool:
    distances, _ = KDTree(hull).query(transform(about_z(angle), hull))
    return bool(np.quantile(distances, 0.99) < SAME_SHAPE * np.ptp(hull, axis=0).max())


def find_twins(views: list[View]) -> Array:
    """(N, 4, 4) turns about an upright axis that leave most of the shape in place. Recognition must rule them out."""
    twins = []
    if is_solid(views):
        own = [view for view in views if view.recording == views[0].recording]
        points = np.vstack([view.surface()[view.coverage(DEPTH_SIZE) > 0.9] for view in own[:: 1 + len(own) // 40]])
        points = np.random.default_rng(0).permutation(points)[:4000]
        tree, size = KDTree(points), np.ptp(points, axis=0).max() if len(points) else 0
        for twin in map(about_z, np.radians(np.arange(30, 340, 15)) if size else []):
            for _ in range(12):
                moved = transform(twin, points[:300])
                distances, nearest = tree.query(moved)
                twin[:2, 3] += 1.5 * np.mean((points[nearest] - moved)[distances <= np.quantile(distances, 0.9), :2], 0)
            if np.quantile(distances, 0.75) < TWIN_SHAPE * size:
                twins.append(twin)
    return np.reshape(twins, (-1, 4, 4))


def same_look(views: list[View], angle: float) -> bool:
    directions = directions_of(views)

    def correlation(view: View, turn: float) -> float:
        pose = view.pose @ about_z(turn)
        closeness = directions @ Viewpoint.from_pose(pose).direction
        closeness[directions @ view.viewpoint.direction > math.cos(APART)] = -1
        if closeness.max() < math.cos(NEAR):
            return math.nan
        surface, frame = Surface(views[closeness.argmax()]), view.as_frame()
        fit = surface.step(frame, surface.step(frame, pose).pose)
        return fit.texture * (fit.colour < 0.12)

    probes = [views[number] for number in spread_out(directions, PROBES, 0)]
    ratios = np.array([correlation(view, angle) / np.maximum(correlation(view, 0), 0.3) for view in probes])
    return bool(np.isfinite(ratios).sum() >= MIN_PROBES and np.nanquantile(ratios, 0.15) > SAME_LOOK)
