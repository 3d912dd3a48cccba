"""Part things that stand side by side. The few outlines that see between them are outvoted, but depth shows the gap."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from vidrec_ros.geometry import Array
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.depth.maps import DepthMap, maps_of
from vidrec_ros.teaching.morphology import grown, resized
from vidrec_ros.teaching.shape.hull import BAND, Hull

SPARSE = 0.3  # of the usual readings above a place. Flying pixels give fewer.
SMALLEST = 0.03  # of all readings
POINTS = 2000  # that stand for a body
SHARED = 0.05  # of a body's points, that may fall in the other's region of a mask
NEARER = 3.0  # times: a place in the gap belongs to the body that is this much nearer


def bodies_in(hull: Hull, silhouettes: Sequence[Silhouette], table: float) -> list[Array]:
    """(N, 3) readings on each thing that stands apart within it.

    Depth may miss a thin or black link, so some mask must show the gap too.
    """
    standing = [one.points[one.above(table) & one.within(hull) & ~one.edges] for _, one in maps_of(silhouettes)]
    clusters = _clusters(np.vstack([np.zeros((0, 3)), *standing]), hull)
    groups = DisjointSet(range(len(clusters)))
    for first, second in combinations(range(len(clusters)), 2):
        if not any(_shows_apart(one, clusters[first], clusters[second]) for one in silhouettes):
            groups.merge(first, second)
    return [np.vstack([clusters[number] for number in group]) for group in groups.subsets()]


def belongs_to(body: Array, others: Array, points: Array) -> Array:
    """For (N, 3) points, as seen from above."""
    own, other = (KDTree(readings[:, :2]).query(points[:, :2])[0] for readings in (body, others))
    return NEARER * own < other


def without(others: Array, body: Array, hull: Hull, silhouettes: Sequence[Silhouette]) -> tuple[Hull, list[Silhouette]]:
    """The hull and the masks of this body alone."""
    columns = hull.grid.points[:: hull.grid.shape[2]]
    is_own = belongs_to(body, others, columns).reshape(*hull.grid.shape[:2], 1)
    own = replace(hull, field=np.where(is_own, hull.field, -BAND))
    rest = replace(hull, field=np.where(is_own, -BAND, hull.field))
    return own, [_alone(one, own, rest) for one in silhouettes]


def _alone(silhouette: Silhouette, own: Hull, rest: Hull) -> Silhouette:
    crop, size = silhouette.crop, len(silhouette.mask)
    own_depth = own.depth(crop, size)
    outline = grown(np.isfinite(own_depth), 1)
    covered = silhouette.mask & outline & (rest.depth(crop, size) < own_depth)
    if silhouette.depth is not None:  # the gap hides nothing
        covered &= ~resized(DepthMap(crop, silhouette.depth).within(own), size)
    return replace(silhouette, mask=silhouette.mask & outline & ~covered, hidden=silhouette.hidden | covered)


def _clusters(readings: Array, hull: Hull) -> list[Array]:
    """Those that adjoin, as seen from above."""
    if not len(readings):
        return []
    cells = np.floor((readings - readings.min(0))[:, :2] / hull.grid.step).astype(int)
    counts = np.zeros(cells.max(0) + 1)
    np.add.at(counts, tuple(cells.T), 1)
    regions, count = ndimage.label(counts > SPARSE * np.median(counts[counts > 0]), np.ones((3, 3)))
    clusters = (readings[regions[tuple(cells.T)] == label] for label in range(1, count + 1))
    return [one[:: 1 + len(one) // POINTS] for one in clusters if len(one) > SMALLEST * len(readings)]


def _shows_apart(silhouette: Silhouette, first: Array, second: Array) -> bool:
    regions = cv2.connectedComponents((silhouette.mask | silhouette.hidden).view(np.uint8))[1]
    one, other = (silhouette.crop.read(regions, points) for points in (first, second))
    both_show = min(np.mean(one > 0), np.mean(other > 0)) > 0.5
    return bool(both_show and np.isin(other, one[one > 0]).mean() < SHARED)
