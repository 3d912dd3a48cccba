"""Give a hull back its thin parts, which a pixel's error in each of a few views is enough to carve away."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from vidrec_ros.geometry import Array
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.morphology import grown, resized
from vidrec_ros.teaching.shape.hull import BAND, Hull, main_body

SIZE = 128
MIN_DEMAND = 0.2  # the share of the views that must show something there, beyond the hull
MISSED = 0.5  # voxels beside a mask, from which a view speaks against a place
STICKING_OUT = 0.02  # of the diameter. Less is the scatter of the masks.
RAISED = 0.06  # of the diameter. Lower down, what many masks hold may be a shadow.


def with_thin_parts(hull: Hull, silhouettes: Sequence[Silhouette]) -> Hull:
    """Those that carving has only just missed."""
    nearly = np.flatnonzero((hull.field > -BAND) & (hull.field <= 0))
    return _filled(hull, nearly[_demand(hull, nearly, silhouettes) > _enough(silhouettes)])


def with_tips(hull: Hull, untrimmed: Hull, silhouettes: Sequence[Silhouette]) -> Hull:
    """What more views ask for than deny. Many masks lack the end of a blade or an aerial, and trimming wears it off."""
    is_raised = hull.grid.points[:, 2] > hull.bounds[0, 2] + RAISED * hull.diameter
    outside = np.flatnonzero((hull.field.ravel() <= 0) & is_raised)
    demand = _demand(hull, outside, silhouettes)
    is_wanted = demand > _enough(silhouettes)
    wanted = outside[is_wanted]
    tips = np.zeros(hull.grid.shape, bool)
    tips.flat[wanted] = demand[is_wanted] > _denial(hull, wanted, silhouettes)
    if not tips.any():
        return hull
    return _filled(hull, np.flatnonzero(_joined(tips, hull, untrimmed)))


def _joined(tips: Array, hull: Hull, untrimmed: Hull) -> Array:
    """Those that stick out, each with its shortest way to the body. No view asks for that: all see the body behind."""
    labels, count = ndimage.label(tips, np.ones((3, 3, 3)))
    to_body, joined = ndimage.distance_transform_edt(hull.field <= 0), np.zeros_like(tips)
    for tip in (labels == label for label in range(1, count + 1)):
        if to_body[tip].max() * hull.grid.step > STICKING_OUT * hull.diameter:
            is_on_the_way = to_body + ndimage.distance_transform_edt(~tip) < to_body[tip].min() + 1
            joined |= tip | (is_on_the_way & (untrimmed.field > -BAND))
    return joined & (hull.field <= 0)


def _enough(silhouettes: Sequence[Silhouette]) -> float:
    return max(2, MIN_DEMAND * len(silhouettes))


def _demand(hull: Hull, voxels: Array, silhouettes: Sequence[Silhouette]) -> Array:
    """For each voxel, the views in which it lies on a part of the mask that the hull does not explain."""
    points, demand = hull.grid.points[voxels], np.zeros(len(voxels), int)
    for one in silhouettes:
        unexplained = resized(one.mask, SIZE) & ~grown(hull.outline(one.crop, SIZE), 1)
        demand += one.crop.read(unexplained, points)
    return demand


def _denial(hull: Hull, voxels: Array, silhouettes: Sequence[Silhouette]) -> Array:
    """For each voxel, the views that show the background there."""
    points, denial = hull.grid.points[voxels], np.zeros(len(voxels), int)
    for one in silhouettes:
        clearance = one.crop.read(one.clearance, points) * one.crop.pixel_at(hull.grid.middle, len(one.mask))
        denial += clearance < -MISSED * hull.grid.step
    return denial


def _filled(hull: Hull, voxels: Array) -> Hull:
    if not len(voxels):
        return hull
    field = hull.field.copy()
    field.flat[voxels] = 0.3
    field[(field > 0) & ~main_body(field > 0)] = -0.5
    return replace(hull, field=field)
