"""Find what is attached to a hull, without the segmenter, which repeats its own mistakes.

Whatever lacks the table's colours, or rises above it in depth, in view after view stands there. If it joins the hull,
the hull may be a piece of it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from vidrec_ros.features.colours import COARSE
from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.crops import Keyframe, PosedCrop, Silhouette
from vidrec_ros.teaching.depth import maps
from vidrec_ros.teaching.depth.neighbours import belongs_to, bodies_in
from vidrec_ros.teaching.masks.growing import Candidate
from vidrec_ros.teaching.masks.plan import Plan
from vidrec_ros.teaching.masks.shadows import may_be_shadow
from vidrec_ros.teaching.morphology import grown, opened, resized
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.shape.hull import Grid, Hull, carve, widened
from vidrec_ros.teaching.shape.table import table_far_below
from vidrec_ros.virtual_camera import cell_centres

VIEWS, DISSENT = 16, 3
WIDEN, REACH = 2.2, 0.7  # of the crops; of the hull's longest side, by which the whole may be larger
SIZE, PLAN, VOXELS = 160, 256, 64**3
SAME_COLOUR = 25  # levels
NEAR, GRAZING = 1.5, 0.3  # diameters from the hull; the sine of an elevation
SECTORS = 8
TABLE = 0.97  # the share of the ground nearby that has the table's colours
BESIDE = 0.4  # the share of the views that must show a part beside the hull. Few views leave a roof that none shows.
RAISED = 0.06  # of the diameter. Carving leaves a low mound on whatever stains the table.
TOUCHING, BEYOND = 0.08, 0.15  # of the diameter: where a part must begin, and how far it must reach


def attached_to(hull: Hull, keyframes: Sequence[Keyframe], table: float | None) -> Candidate | None:
    """The part that goes on beyond it, with the silhouettes of the whole. None if it ends where it should.

    If it stands on no `table`, and there is one further down, then whatever holds it up may be the rest of it.
    """
    below = table_far_below(keyframes, hull.bounds) if table is None else None
    base = hull.bounds[0, 2] if below is None else below
    directions = unit(np.array([keyframe.eye for keyframe in keyframes]) - hull.bounds.mean(0))
    crops = [keyframes[n].crop_around(hull.sparse, WIDEN) for n in spread_out(directions, VIEWS, 0)]
    outlines = [hull.outline(crop, SIZE) for crop in crops]
    floor = Plan(np.append(hull.bounds.mean(0)[:2], base), NEAR * hull.diameter, PLAN)
    picture = floor.picture([crop.keyframe for crop in crops])
    standing = [_standing(crop, outline, floor, picture) for crop, outline in zip(crops, outlines, strict=True)]
    silhouettes = list(map(_joined, standing, outlines))
    bounds = widened(hull.bounds, REACH)
    bounds[0, 2] = base
    if (whole := carve(silhouettes, Grid.over(bounds, VOXELS), DISSENT)) is None:
        return None
    points = whole.sparse
    judged = np.sum([~one.crop.read(one.hidden, points) for one in silhouettes], 0)
    additions = (grown(one.mask, 2) & ~grown(outline, 2) for one, outline in zip(silhouettes, outlines, strict=True))
    beside = np.sum([crop.read(addition, points) for crop, addition in zip(crops, additions, strict=True)], 0)
    is_raised = points[:, 2] > base + RAISED * hull.diameter
    part = points[is_raised & (beside > np.maximum(BESIDE * judged, DISSENT + 1))]
    part = _but_for_neighbours(part, hull, whole, standing, base)
    distances = KDTree(hull.sparse).query(part)[0] / hull.diameter
    if not len(part) or distances.min() > TOUCHING or distances.max() < BEYOND:
        return None
    return Candidate(silhouettes, part, 1.0)


def _but_for_neighbours(part: Array, hull: Hull, whole: Hull, standing: Sequence[Silhouette], base: float) -> Array:
    """Less the points that depth shows to stand apart from the hull."""
    if not len(part) or len(bodies := bodies_in(whole, standing, base)) < 2:
        return part
    own, *others = sorted(bodies, key=lambda body: np.count_nonzero(hull.at(body) > -hull.grid.step), reverse=True)
    return part[belongs_to(own, np.vstack(others), part)]


def _standing(crop: PosedCrop, outline: Array, floor: Plan, picture: Array) -> Silhouette:
    """The outline, and whatever else is neither table, nor a mark on the table, nor shadow."""
    image, rays = crop.virtual.crop(crop.keyframe.frame, SIZE), crop.rays(cell_centres(SIZE))
    places = floor.landing(crop.keyframe.eye, rays).reshape(SIZE, SIZE, 2)
    on_floor = (np.linalg.norm(places, axis=2) < 1) & (rays[:, 2] < -GRAZING).reshape(SIZE, SIZE)
    hidden = crop.unseen(SIZE) | ~(on_floor | outline)  # against the room, colours tell nothing
    bins, ground = COARSE.bins(image), ~grown(outline, 2) & ~hidden
    if not ground.any():
        return Silhouette(crop, outline & ~hidden, hidden)
    is_table = _table_colours(bins[ground], np.angle(places[ground] @ (1, 1j)))
    is_table |= may_be_shadow(image[ground & is_table[bins]][::4])
    is_mark = np.abs(cv2.remap(picture, floor.pixels(places), None, cv2.INTER_LINEAR) - image).max(2) < SAME_COLOUR
    measured = maps.DepthMap.of(crop)
    foreign = opened(~(is_table[bins] | is_mark) | _above_table(measured, ground, floor) | outline, 1)
    return Silhouette(crop, (outline | foreign) & ~hidden, hidden, measured.depth if measured else None)


def _joined(standing: Silhouette, outline: Array) -> Silhouette:
    """Only what joins the outline."""
    joined = ndimage.binary_propagation(outline, mask=grown(standing.mask, 1))
    return Silhouette(standing.crop, standing.mask & joined, standing.hidden)


def _above_table(measured: maps.DepthMap | None, ground: Array, floor: Plan) -> Array:
    """What depth shows above the table, whatever its colour."""
    if measured is None or (table := measured.table(resized(ground, maps.SIZE))) is None:
        return np.zeros_like(ground)
    return resized(measured.above(max(table, floor.centre[2])), SIZE)


def _table_colours(bins: Array, bearings: Array) -> Array:
    """For each bin. The table lies all round the hull, and a part only to one side."""
    sectors = np.floor(bearings / math.tau * SECTORS) % SECTORS
    counts = [COARSE.counts(bins[sectors == sector]) for sector in np.unique(sectors)]
    shares = np.median([count / count.sum() for count in counts], 0)
    commonest_first = np.sort(shares)[::-1]
    return shares >= commonest_first[np.searchsorted(np.cumsum(commonest_first), TABLE * shares.sum())]
