"""Find what is attached to a hull, without the segmenter, which repeats its own mistakes.

Whatever lacks the table's colours, or rises above it in depth, in view after view stands there. If it joins the hull,
the hull may be a piece of it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from vidrec_ros.features.colours import COARSE
from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.crops import Keyframe, PosedCrop, Silhouette
from vidrec_ros.teaching.depth import maps
from vidrec_ros.teaching.masks.growing import Candidate
from vidrec_ros.teaching.masks.shadows import may_be_shadow
from vidrec_ros.teaching.morphology import grown, opened, resized
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.shape.hull import Grid, Hull, carve, widened
from vidrec_ros.virtual_camera import cell_centres

VIEWS, DISSENT = 16, 3
WIDEN, REACH = 2.2, 0.7  # of the crops; of the hull's longest side, by which the whole may be larger
SIZE, VOXELS = 160, 64**3
NEAR, GRAZING = 1.5, 0.3  # diameters from the hull; the sine of an elevation
SECTORS = 8
TABLE = 0.97  # the share of the ground nearby that has the table's colours
BESIDE = 0.4  # the share of the views that must show a part beside the hull. Few views leave a roof that none shows.
TOUCHING, BEYOND = 0.08, 0.15  # of the diameter: where a part must begin, and how far it must reach


def attached_to(hull: Hull, keyframes: Sequence[Keyframe]) -> Candidate | None:
    """The part that goes on beyond it, with the silhouettes of the whole. None if it ends where it should."""
    directions = unit(np.array([keyframe.eye for keyframe in keyframes]) - hull.bounds.mean(0))
    crops = [keyframes[n].crop_around(hull.sparse, WIDEN) for n in spread_out(directions, VIEWS, 0)]
    outlines = [hull.outline(crop, SIZE) for crop in crops]
    silhouettes = [_standing(crop, outline, hull) for crop, outline in zip(crops, outlines, strict=True)]
    bounds = widened(hull.bounds, REACH)
    bounds[0, 2] = hull.bounds[0, 2]  # what is beneath it carries it
    if (whole := carve(silhouettes, Grid.over(bounds, VOXELS), DISSENT)) is None:
        return None
    points = whole.sparse
    judged = np.sum([~one.crop.read(one.hidden, points) for one in silhouettes], 0)
    additions = (grown(one.mask, 2) & ~grown(outline, 2) for one, outline in zip(silhouettes, outlines, strict=True))
    beside = np.sum([crop.read(addition, points) for crop, addition in zip(crops, additions, strict=True)], 0)
    part = points[beside > np.maximum(BESIDE * judged, DISSENT + 1)]
    distances = KDTree(hull.sparse).query(part)[0] / hull.diameter
    if not len(part) or distances.min() > TOUCHING or distances.max() < BEYOND:
        return None
    return Candidate(silhouettes, part, 1.0)


def _standing(crop: PosedCrop, outline: Array, hull: Hull) -> Silhouette:
    """The outline, and what joins it that is neither table nor shadow."""
    image, sectors = crop.virtual.crop(crop.keyframe.frame, SIZE), _ground_sectors(hull, crop)
    hidden = crop.unseen(SIZE) | ((sectors < 0) & ~outline)  # against the room, colours tell nothing
    bins, ground = COARSE.bins(image), ~grown(outline, 2) & ~hidden
    if not ground.any():
        return Silhouette(crop, outline & ~hidden, hidden)
    # The table lies all round, and a part only to one side.
    counts = [COARSE.counts(bins[ground & (sectors == sector)]) for sector in np.unique(sectors[ground])]
    shares = np.median([count / count.sum() for count in counts], 0)
    commonest_first = np.sort(shares)[::-1]
    is_table = shares >= commonest_first[np.searchsorted(np.cumsum(commonest_first), TABLE * shares.sum())]
    is_table |= may_be_shadow(image[ground & is_table[bins]][::4])
    foreign = opened(~is_table[bins] | _raised(crop, ground, hull) | outline, 1) & ~hidden
    joined = ndimage.binary_propagation(outline, mask=grown(foreign, 1))
    return Silhouette(crop, (outline & ~hidden) | (foreign & joined), hidden)


def _raised(crop: PosedCrop, ground: Array, hull: Hull) -> Array:
    """What depth shows above the table, whatever its colour."""
    measured = maps.DepthMap.of(crop)
    if measured is None or (table := measured.table(resized(ground, maps.SIZE))) is None:
        return np.zeros_like(ground)
    return resized(measured.above(max(table, hull.bounds[0, 2])), SIZE)


def _ground_sectors(hull: Hull, crop: PosedCrop) -> Array:
    """For each pixel that shows the level on which it stands, in which direction from it. Elsewhere -1."""
    eye = crop.keyframe.eye - np.append(hull.bounds.mean(0)[:2], hull.bounds[0, 2])
    rays = crop.rays(cell_centres(SIZE))
    landing = (eye[:2] - eye[2] * rays[:, :2] / np.minimum(rays[:, 2:], -1e-3)) @ (1, 1j)
    is_ground = (np.abs(landing) < NEAR * hull.diameter) & (rays[:, 2] < -GRAZING)
    sectors = np.floor(np.angle(landing) / math.tau * SECTORS) % SECTORS
    return np.where(is_ground, sectors, -1).reshape(SIZE, SIZE)
