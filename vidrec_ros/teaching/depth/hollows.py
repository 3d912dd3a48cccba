"""Carve what outlines cannot: the space that depth shows to be free, by a truncated signed distance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.depth.maps import SIZE, DepthMap, maps_of
from vidrec_ros.teaching.morphology import grown, resized
from vidrec_ros.teaching.shape.hull import BAND, Hull, main_body

TRUNCATION = 2.0  # tolerances
MIN_WITNESSES = 2  # views
MIN_DEMAND = 3  # views whose outlines need a place
MAX_LOST = 0.02  # of a mask
SKIN = 4  # voxels


def hollowed(hull: Hull, silhouettes: Sequence[Silhouette]) -> Hull:
    """With the same outlines. The hull itself, if no silhouette has depth or a part would be lost."""
    if not (maps := [found for _, found in maps_of(silhouettes)]):
        return hull
    near = np.flatnonzero(hull.field > -BAND)
    field = hull.field.copy()
    field.flat[near] = np.minimum(field.flat[near], _fused(maps, hull, hull.grid.points[near]))
    if not (field > 0.01).any():
        return hull
    carved = _with_outlines(_in_one_piece(replace(hull, field=field)), hull, silhouettes)
    carved = _in_one_piece(carved)
    lost = [_lost(carved, hull, one).sum() / max(1, resized(one.mask, SIZE).sum()) for one in silhouettes]
    return carved if np.median(lost) < MAX_LOST else hull


def _fused(maps: Sequence[DepthMap], hull: Hull, points: Array) -> Array:
    """Voxels from each point to the measured surface, above zero behind it and where too few views tell."""
    sums, views = np.zeros(len(points), np.float32), np.zeros(len(points), np.int16)
    for one in maps:
        measured, expected = _trusted(one, hull).along_rays(points)
        behind, band = expected - measured, max(TRUNCATION * one.tolerance, BAND * hull.grid.step)
        tells = behind < band
        sums += np.where(tells, np.maximum(behind, -band), 0)
        views += tells
    distances = sums / np.maximum(views, 1) / hull.grid.step
    return np.where(views >= MIN_WITNESSES, distances.clip(-BAND), BAND)


def _trusted(found: DepthMap, hull: Hull) -> DepthMap:
    """Without the readings that pass through the hull, as on thin parts. An edge takes its nearer side."""
    nearest = cv2.erode(np.nan_to_num(found.depth, nan=np.inf), np.ones((3, 3), np.uint8))
    through = ~found.within(hull) & (found.depth > hull.depth(found.crop, SIZE))
    return replace(found, depth=np.where(found.known & ~through, nearest, np.nan))


def _with_outlines(carved: Hull, hull: Hull, silhouettes: Sequence[Silhouette]) -> Hull:
    """Put back what the masks show and depth has missed: the far side only, or it would fill a hollow."""
    taken = np.flatnonzero(carved.field < hull.field)
    points, demand = hull.grid.points[taken], np.zeros(len(taken), int)
    for one in silhouettes:
        on_lost_rays = np.flatnonzero(one.crop.read(grown(_lost(carved, hull, one), 1), points))
        beyond = points[on_lost_rays] + SKIN * hull.grid.step * unit(points[on_lost_rays] - one.crop.keyframe.eye)
        demand[on_lost_rays] += hull.at(beyond) < 0
    needed, field = taken[demand >= MIN_DEMAND], carved.field.copy()
    field.flat[needed] = hull.field.flat[needed]
    return replace(hull, field=field)


def _lost(carved: Hull, hull: Hull, silhouette: Silhouette) -> Array:
    crop = silhouette.crop
    return resized(silhouette.mask, SIZE) & hull.outline(crop, SIZE) & ~carved.outline(crop, SIZE)


def _in_one_piece(hull: Hull) -> Hull:
    """Without crumbs and bubbles."""
    solid = hull.field > 0
    body, field = ndimage.binary_fill_holes(main_body(solid)), hull.field.copy()
    field[solid & ~body], field[body & ~solid] = -0.5, 0.5
    return replace(hull, field=field)
