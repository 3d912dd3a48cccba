"""Tell the object from the table, and from what stands in front of it or beside it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.features.colours import COARSE
from vidrec_ros.geometry import Array
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.depth.bias import true_scale
from vidrec_ros.teaching.depth.maps import SIZE, DepthMap, maps_of
from vidrec_ros.teaching.depth.neighbours import bodies_in, without
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.masks.shadows import may_be_shadow
from vidrec_ros.teaching.morphology import grown, opened, resized, shrink
from vidrec_ros.teaching.poses.from_tf import Orbit
from vidrec_ros.teaching.shape.hull import Grid, Hull, widened
from vidrec_ros.teaching.shape.solid import hull_of

MIN_VIEWS = 5
VOXELS = 48**3
MIN_ON_HULL = 0.9  # the share of the readings in a mask
THIN = 3  # pixels of the frame: half the width of a part that may take the depth behind it
CLEARLY_NEARER = 0.6  # of the next one's distance
MIN_KEPT = 0.9  # of a hull's height and of the readings on it, once the table is out of its masks


def with_depth(masks: Masks, warn: Callable[[str], None]) -> Masks:
    """Mended by depth, which the silhouettes then carry. Unchanged if there is none, or it does not fit them."""
    measured = {one: found for one in masks.silhouettes if (found := DepthMap.of(one.crop))}
    if not measured or (hull := _rough_hull(masks)) is None:
        return masks
    if len(measured) < MIN_VIEWS:
        warn(f"its depth is not used: fewer than {MIN_VIEWS} of the views that give the shape have any")
        return masks
    scale = true_scale(list(measured.values()))
    silhouettes = [
        replace(one, depth=measured[one].depth * np.float32(scale)) if scale and one in measured else one
        for one in masks.silhouettes
    ]
    if not scale or not _lies_on(hull, silhouettes):
        warn("its depth is not used: it does not fit TF and the outlines; check its alignment, stamps and noise")
        return masks
    return _separated(replace(masks, silhouettes=silhouettes, depth_scale=scale), hull)


def without_neighbours(masks: Masks, orbit: Orbit) -> Masks:
    """If the masks hold several things that depth shows apart, only the one that is meant."""
    if masks.depth_scale is None or masks.table is None or (hull := _rough_hull(masks)) is None:
        return masks
    if len(bodies := bodies_in(hull, masks.silhouettes, masks.table)) < 2:
        return masks
    meant, *others = sorted(bodies, key=lambda body: _miss(body, orbit))
    if _miss(meant, orbit) > CLEARLY_NEARER * _miss(others[0], orbit):
        raise VidrecError(f"{orbit.path}: several objects stand side by side; give a box round one in a label file")
    own, silhouettes = without(np.vstack(others), meant, hull, masks.silhouettes)
    return replace(masks, silhouettes=silhouettes, bounds=own.bounds.clip(min=masks.bounds[0]))


def _miss(body: Array, orbit: Orbit) -> float:
    """How far its middle is from those of the user's boxes, or else from the circled point."""
    middle = (body.min(0) + body.max(0)) / 2
    if orbit.boxes:
        return sum(math.dist(keyframe.project(middle[None])[0], box.centre) for keyframe, box in orbit.boxes.items())
    return math.dist(middle[:2], orbit.centre[:2])


def _rough_hull(masks: Masks) -> Hull | None:
    return hull_of(masks, Grid.over(widened(masks.bounds, 0.06), VOXELS))


def _separated(masks: Masks, hull: Hull) -> Masks:
    silhouettes, grid = masks.silhouettes, hull.grid
    tables = {one: found.table(~grown(resized(one.mask, SIZE), 3)) for one, found in maps_of(silhouettes)}
    if (table := _common_table(tables, hull)) is None:
        return masks
    bounds = masks.bounds.copy()
    bounds[0, 2] = max(min(bounds[0, 2], table), grid.corner[2])
    hiding = [_with_hidden(one, hull, table) for one in silhouettes]
    masks = replace(masks, silhouettes=hiding, table=table, bounds=bounds)
    levels = map(tables.get, silhouettes)
    cleared = replace(masks, silhouettes=[_without_table(one, hull, z) for one, z in zip(hiding, levels, strict=True)])
    return cleared if _keeps_its_body(hull, hull_of(cleared, grid), silhouettes, table) else masks


def _lies_on(hull: Hull, silhouettes: Sequence[Silhouette]) -> bool:
    """Whether nearly all readings in the masks fall in the hull. A black object may give none."""
    inside = [
        found.within(hull)[grown(resized(one.mask, SIZE), -2) & found.known] for one, found in maps_of(silhouettes)
    ]
    shares = [readings.mean() for readings in inside if len(readings)]
    return not shares or bool(np.median(shares) > MIN_ON_HULL)


def _common_table(tables: dict[Silhouette, float | None], hull: Hull) -> float | None:
    """The level that many of the views find beneath the hull."""
    heights = np.array([height for height in tables.values() if height is not None])
    if len(heights) < MIN_VIEWS:
        return None
    table = float(np.median(heights))
    tolerance = np.median([found.tolerance for _, found in maps_of(list(tables))])
    agreeing = np.count_nonzero(np.abs(heights - table) < tolerance)
    return table if agreeing > len(heights) / 2 and table < hull.bounds[:, 2] @ (0.3, 0.7) else None


def _with_hidden(silhouette: Silhouette, hull: Hull, table: float) -> Silhouette:
    """What stands nearer than all of the hull may hide a part of the object."""
    if silhouette.depth is None:
        return silhouette
    found = DepthMap(silhouette.crop, silhouette.depth)
    nearer = found.nearer_than(silhouette.crop.project(hull.sparse)[1].min()) & found.above(table)
    return replace(silhouette, hidden=silhouette.hidden | (resized(nearer, len(silhouette.mask)) & ~silhouette.mask))


def _without_table(silhouette: Silhouette, hull: Hull, table: float | None) -> Silhouette:
    """Less shadows and filled gaps. They have the table's depth, but so have flat and thin parts: colour must agree."""
    if silhouette.depth is None or table is None:
        return silhouette
    crop, size = silhouette.crop, len(silhouette.mask)
    found, mask = DepthMap(crop, silhouette.depth), resized(silhouette.mask, SIZE)
    rise = np.nan_to_num(found.points[..., 2] - table, nan=1).astype(np.float32)
    level = np.abs(cv2.medianBlur(rise, 5)) < found.tolerance / 2
    image = shrink(crop.image, SIZE, SIZE)
    if not len(beside := image[level & ~grown(mask, 2)]):
        return silhouette
    bins = COARSE.bins(image)
    lit = (COARSE.density(COARSE.bins(beside[None])[0]) > 1 / len(beside))[bins]
    shaded = may_be_shadow(beside)[bins] & found.within(hull)  # elsewhere, it may be a dark part that depth misses
    bare = mask & level & (lit | shaded)
    width = math.ceil(THIN * crop.magnification * SIZE / len(crop.image))
    bare &= grown(opened(bare, width), width)
    left = silhouette.mask & ~resized(bare, size)
    frayed = resized(grown(bare, 2) & level, size) & ~opened(left, 2)
    return replace(silhouette, mask=left & ~frayed)


def _keeps_its_body(before: Hull, after: Hull | None, silhouettes: Sequence[Silhouette], table: float) -> bool:
    """Glass shows the table too, in colour and in depth. Neither it nor what it carries may go."""
    if after is None or after.bounds[1, 2] - table < MIN_KEPT * (before.bounds[1, 2] - table):
        return False
    standing = [(found, found.above(table) & found.within(before)) for _, found in maps_of(silhouettes)]
    kept = sum(np.count_nonzero(pixels & found.within(after)) for found, pixels in standing)
    return bool(kept >= MIN_KEPT * sum(np.count_nonzero(pixels) for _, pixels in standing))
