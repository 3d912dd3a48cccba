"""Detect turns about z after which an object has the same shape and the same look."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import KDTree

from vidrec_ros.geometry import Array, Viewpoint, about_z, transform
from vidrec_ros.objects.views import DEPTH_SIZE, View, directions_of, is_solid
from vidrec_ros.recognition.refinement.optimiser import Surface
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.scan import Scan

ANY_TURN = np.radians([50, 110])  # no small order has both
ORDERS = (6, 5, 4, 3, 2)
PROBES, MIN_PROBES = 24, 5
APART, NEAR = math.radians(5), math.radians(15)  # between a view and the one that it is compared with
SAME_SHAPE, NEARLY_SAME_SHAPE = 0.07, 0.04  # of the object's width, and of its longest side
SAME_LOOK = 0.65  # of the correlation that neighbouring views have


def detect_symmetry(scans: list[Scan]) -> int:
    """As in ObjectModel: what all the recordings share."""
    return math.gcd(*map(symmetry_of, scans))


def symmetry_of(scan: Scan) -> int:
    if scan.hull is None:
        return 1
    hull, views = scan.hull, scan.views

    def survives(angle: float) -> bool:
        return same_shape(hull, angle) and same_look(views, angle)

    if all(map(survives, ANY_TURN)):
        return 0
    # After one small turn, much looks alike that doesn't after several.
    return next((n for n in ORDERS if all(survives(math.tau * k / n) for k in range(1, n // 2 + 1))), 1)


def same_shape(hull: Array, angle: float) -> bool:
    """By how far it reaches from the axis at each height and azimuth. What is carved inside it is less sure."""

    def reach(points: Array) -> Array:
        flat, heights = points[:, :2] @ (1, 1j), (points[:, 2] - hull[:, 2].min()) / np.ptp(hull[:, 2])
        cells = np.clip(heights * 6, 0, 5).astype(int) * 24 + (np.angle(flat) / math.tau % 1 * 24).astype(int) % 24
        radii = np.zeros(6 * 24)
        np.maximum.at(radii, cells, np.abs(flat))
        return radii

    differences = np.abs(reach(hull) - reach(transform(about_z(angle), hull)))
    return bool(np.quantile(differences, 0.97) < SAME_SHAPE * np.ptp(hull, axis=0)[:2].max())


def find_near_symmetries(views: list[View]) -> Array:
    """(N, 4, 4) turns about an upright axis that leave most of the shape in place. Recognition must rule them out."""
    twins = []
    if is_solid(views):
        own = [view for view in views if view.recording == views[0].recording]
        points = np.vstack([view.surface()[view.coverage(DEPTH_SIZE) > 0.9] for view in own[:: 1 + len(own) // 40]])
        points = np.random.default_rng(0).permutation(points)[:4000]
        tree, size = KDTree(points), np.ptp(points, axis=0).max() if len(points) else 0
        for twin in map(about_z, np.radians(np.arange(20, 341, 16)) if size else []):
            for _ in range(12):
                moved = transform(twin, points[:300])
                distances, nearest = tree.query(moved)
                twin[:2, 3] += 1.5 * np.mean((points[nearest] - moved)[distances <= np.quantile(distances, 0.9), :2], 0)
            if np.quantile(distances, 0.75) < NEARLY_SAME_SHAPE * size:
                twins.append(twin)
    return np.reshape(twins, (-1, 4, 4))


def same_look(views: list[View], angle: float) -> bool:
    """The light stays put while the object turns, so even a perfect twin correlates less than a neighbour."""
    directions = directions_of(views)

    def correlation(view: View, turn: float) -> float:
        pose = view.pose @ about_z(turn)
        closeness = directions @ Viewpoint.from_pose(pose).direction
        closeness[directions @ view.viewpoint.direction > math.cos(APART)] = -1
        if closeness.max() < math.cos(NEAR):
            return math.nan
        surface, frame = Surface(views[closeness.argmax()]), view.as_frame()
        fit = surface.step(frame, surface.step(frame, pose, True, pose[:3, 2]).pose, False, pose[:3, 2])
        return fit.texture * (fit.colour < 0.12)

    probes = [views[number] for number in spread_out(directions, PROBES, 0)]
    ratios = np.array([correlation(view, angle) / np.maximum(correlation(view, 0), 0.3) for view in probes])
    return bool(np.isfinite(ratios).sum() >= MIN_PROBES and np.nanquantile(ratios, 0.15) > SAME_LOOK)
