"""From a rough place to silhouettes all round: the hull so far prompts the segmenter in further views."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from vidrec_ros.features.colours import COARSE, purged
from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.crops import SIZE, Silhouette, box_of, places_of
from vidrec_ros.teaching.masks.attached import attached_to
from vidrec_ros.teaching.masks.edges import sharpened
from vidrec_ros.teaching.masks.growing import Candidate
from vidrec_ros.teaching.masks.hiding import in_front, with_hidden_parts
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.masks.pointed import fences_of
from vidrec_ros.teaching.masks.relations import are_one_thing
from vidrec_ros.teaching.masks.segmenter import WIDE_SIZE, Prompter, Reading, Segmenter, loosened
from vidrec_ros.teaching.masks.shadows import without_table
from vidrec_ros.teaching.morphology import depth_inside, grown, opened, overlap, resized, shrink
from vidrec_ros.teaching.poses.from_tf import Orbit, no_object
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.shape.hull import Grid, Hull, carve, widened
from vidrec_ros.teaching.shape.solid import agreement, hull_of
from vidrec_ros.teaching.shape.table import find_table
from vidrec_ros.teaching.shape.trimming import trim
from vidrec_ros.teaching.work import Work

ROUNDS = ((8, 1.35), (16, 1.15), (26, 1.1))  # the views so far, and how widely the new ones are cropped
VOXELS = 56**3
ROOM = 0.25  # of its size, by which the hull may grow in a round
LOOSE = 0.08  # of its size, added round a prompt so that a missing part can show
LENIENT = 0.35  # the share of the views that may dissent
MIN_VIEWS = 6
POINTS = 4
ASKED = 3  # views in which the segmenter says whether a part belongs
LARGE_PART, PART_MERIT = 0.02, 0.6
MOSTLY_HIDDEN = 0.4
MIN_GROWTH = 0.2  # of a mask
SURE = 0.75  # the chance, by colour alone, above which a pixel is the object


def outline_all_round(candidate: Candidate, orbit: Orbit, segmenter: Segmenter, work: Work) -> Masks:
    masks, hull = _in_rounds(candidate, orbit, segmenter, work)
    # If the candidate lacked a part, so did the prompts. Then start again, from the whole.
    if not (masks.run_off or orbit.boxes) and (whole := _with_attached_part(masks, hull, orbit, segmenter, work)):
        masks, hull = _in_rounds(whole, orbit, segmenter, work)
    if masks.run_off:
        masks, hull = _in_rounds(_all_that_masks_allow(masks, hull), orbit, segmenter, work)
    return masks


def _all_that_masks_allow(masks: Masks, hull: Hull) -> Candidate:
    grid = Grid.over(widened(masks.bounds, ROOM), VOXELS)
    larger = carve(masks.silhouettes, grid, int(LENIENT * len(masks.silhouettes)), masks.fences) or hull
    return Candidate(masks.silhouettes, larger.sparse.clip(min=(-np.inf, -np.inf, masks.bounds[0, 2])), 1.0)


def _with_attached_part(masks: Masks, hull: Hull, orbit: Orbit, segmenter: Segmenter, work: Work) -> Candidate | None:
    """None if nothing is attached, or if that is another object."""
    if (part := attached_to(hull, orbit.keyframes, masks.table)) is None:
        return None
    points = np.vstack([hull.sparse, part.points])
    by_clarity = sorted(part.silhouettes, key=lambda one: np.sum(one.mask & ~hull.outline(one.crop, len(one.mask))))
    crops = [one.crop.keyframe.crop_around(points, 1.6) for one in by_clarity[-ASKED:]]
    views = work.map(lambda crop: Prompter(segmenter, crop, WIDE_SIZE), crops)
    return Candidate(part.silhouettes, points, 1.0) if are_one_thing(hull.sparse, part.points, views) else None


def _in_rounds(candidate: Candidate, orbit: Orbit, segmenter: Segmenter, work: Work) -> tuple[Masks, Hull]:
    points, bounds, silhouettes, fences = candidate.points, candidate.bounds, candidate.silhouettes, fences_of(orbit)
    showing = [keyframe for keyframe in orbit.keyframes if keyframe.shows(points[::20]).mean() > 0.6]
    if len(showing) < MIN_VIEWS:
        raise no_object(orbit.path, "it is cut off in nearly every frame")
    directions = unit(np.array([keyframe.eye for keyframe in showing]) - bounds.mean(0))
    order = [showing[n] for n in spread_out(directions, ROUNDS[-1][0], 0)]
    views: list[Prompter] = []
    hull: Hull | None = None
    table: float | None = None
    held_out: float | None = None

    def segment(view: Prompter) -> Silhouette:
        size = len(view.unseen)
        expected = hull.outline(view.crop, size) if hull else grown(view.crop.covered(points, size), 1)
        if (expected := expected & ~view.unseen).any():
            found = sharpened(view.crop, _best_reading(view, expected, colours).logits, colours)
            # Asked for what it cannot see, the segmenter outlines a piece of whatever hides it.
            if in_front(view.crop.image, found.mask, colours).sum() < MOSTLY_HIDDEN * found.mask.sum():
                return found
        return Silhouette(view.crop, np.zeros((SIZE, SIZE), bool), np.ones((SIZE, SIZE), bool))

    for count, widen in ROUNDS:
        work.reached(0.4 + 0.4 * len(views) / len(order))
        known, earlier = len(views), hull
        crops = [keyframe.crop_around(points, widen) for keyframe in order[known:count]]
        views += work.map(lambda crop: Prompter(segmenter, crop), crops)
        colours = _colours_of(silhouettes)
        silhouettes = work.map(segment, views)

        bounds = widened(bounds, ROOM)
        if not known and (rough := carve(silhouettes, Grid.over(bounds, VOXELS // 4), 1)):
            table = find_table(showing, rough.bounds)
        silhouettes = without_table(silhouettes, Grid.over(bounds, VOXELS), table, work)
        silhouettes = with_hidden_parts(silhouettes, bounds)
        if earlier and crops:
            held_out = float(np.median([agreement(earlier, one) for one in silhouettes[known:]]))
        if (hull := hull_of(Masks(silhouettes, bounds, table, fences), Grid.over(bounds, VOXELS))) is None:
            raise no_object(orbit.path, "the views do not agree on the outline of one object")
        hull = trim(hull, silhouettes, table, cuts=0)[0]
        points, bounds = hull.sparse, hull.bounds
    assert hull is not None
    spill = 0.0 if orbit.boxes else _spill(views[:8], silhouettes, hull)
    return Masks(silhouettes, bounds, table, fences, held_out, spill), hull


def _spill(views: Sequence[Prompter], silhouettes: Sequence[Silhouette], hull: Hull) -> float:
    """Let each mask grow as the segmenter sees fit. If they all grow alike, the hull is a piece of something."""
    free = []
    for view, one in zip(views, silhouettes, strict=False):
        mask = resized(one.mask, len(view.unseen))
        readings = view.readings(loosened(box_of(mask), 0.25), _spread_points(mask)) if mask.any() else []
        fuller = [reading.mask for reading in readings if reading.merit > PART_MERIT]
        free.append(Silhouette(view.crop, np.any([mask, *fuller], 0), view.unseen))
    # In some views, a loose box is read as the table too.
    growth = [new.mask.mean() / max(old.mask.mean(), 1e-6) for new, old in zip(free, silhouettes, strict=False)]
    if np.quantile(growth, 0.3) < 1 + MIN_GROWTH:
        return 0.0
    whole = carve(free, Grid.over(widened(hull.bounds, 0.4), VOXELS // 2), dissent=1)
    # Beside the base there may be a shadow, and above and below, few views leave a roof and a keel.
    points = np.zeros((0, 3)) if whole is None else whole.points[whole.points[:, 2] > hull.bounds[:, 2].mean()]
    return float(KDTree(hull.sparse).query(points[::4])[0].max(initial=0) / hull.diameter)


def _best_reading(view: Prompter, outline: Array, colours: Array) -> Reading:
    """A hull is larger than its object, so only where it holds the object's `colours` must a mask cover it."""
    size = len(outline)
    image, around = shrink(view.crop.image, 2 * size, 2 * size), ~grown(outline, 1) & ~view.unseen
    bins = COARSE.bins(image)
    other = COARSE.density(bins[::2, ::2][around]) + COARSE.shaded_density(image[::2, ::2][around])
    # The light changes from view to view, so the colours at this outline's core count too.
    depth = depth_inside(outline)
    own = (colours + COARSE.density(bins[::2, ::2][depth > 0.4 * depth.max()])) / 2
    likely = shrink((own / (own + other))[bins], size, size)
    box, sure = box_of(outline), outline & (likely > SURE)
    loose = loosened(box, LOOSE)

    def merit(reading: Reading) -> float:
        gain = np.where(outline, 2 * likely - 1, likely - 1)[reading.mask].sum() / max(1, sure.sum())
        return reading.quality + 0.5 * gain + 0.5 * overlap(reading.mask, outline)

    best = max(view.readings(box) + view.readings(loose, _spread_points(sure) if sure.any() else None), key=merit)
    return _completed(view, best, opened(sure & ~best.mask, 1), outline)


def _completed(view: Prompter, reading: Reading, lacking: Array, outline: Array) -> Reading:
    """The segmenter may see several things in one object. Ask it for the large parts that it has left out."""
    count, regions = cv2.connectedComponents(lacking.view(np.uint8))
    for region in (regions == label for label in range(1, count)):
        if region.sum() > LARGE_PART * outline.sum():
            readings = view.readings(loosened(box_of(region)), _spread_points(region))
            part = max(readings, key=lambda part: part.merit)
            if part.merit > PART_MERIT and np.sum(part.mask & grown(outline, 2)) > 0.75 * part.mask.sum():
                reading = reading._replace(logits=np.maximum(reading.logits, part.logits))
    return reading


def _colours_of(silhouettes: Sequence[Silhouette]) -> Array:
    """The density of the object's colours, less those that leak in from the background."""
    own, other = [], []
    for one in silhouettes:
        bins = COARSE.bins(shrink(one.crop.image, SIZE // 4, SIZE // 4))
        share = shrink(one.mask.astype(np.float32), SIZE // 4, SIZE // 4)
        own.append(bins[share > 0.9])
        other.append(bins[share == 0])
    density = purged(COARSE.density(np.concatenate(own)), COARSE.density(np.concatenate(other)), 1)
    return density / density.sum()


def _spread_points(mask: Array) -> Array:
    """A few places along the mask's ridges, far apart, so that each of its parts is asked for."""
    depth = depth_inside(mask)
    ridge = mask & (depth >= cv2.dilate(depth, np.ones((3, 3)))) & (depth >= min(1.5, depth.max()))
    places, chosen = places_of(ridge), [int(depth[ridge].argmax())]
    while len(chosen) < min(POINTS, len(places)):
        chosen.append(int(np.linalg.norm(places[:, None] - places[chosen], axis=2).min(1).argmax()))
    return places[chosen]
