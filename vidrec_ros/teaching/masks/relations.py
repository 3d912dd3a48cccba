"""How candidates stand to each other and to the table: a part and its whole, a thing and its support, a mere print."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.crops import Keyframe, Silhouette, places_of
from vidrec_ros.teaching.masks.growing import Candidate
from vidrec_ros.teaching.masks.segmenter import Prompter
from vidrec_ros.teaching.morphology import grown
from vidrec_ros.teaching.shape.table import table_far_below
from vidrec_ros.virtual_camera import cell_centres, sample

PART = 0.8  # the share of a mask that another must cover
BEYOND_DOUBT = 0.93  # coherence
TOUCHING = 0.03  # of the larger one's diameter
GRAZING = 0.15  # the sine of an elevation
VIEWS, LEVELS, PLAN = 12, 20, 48  # for flatness: the level planes that are tried, and the pixels along their sides


def share_within(part: Silhouette, wholes: Iterable[Candidate]) -> float:
    """Of a mask, that these candidates' masks in the same frame cover."""
    points = part.crop.keyframe.eye + part.crop.rays(places_of(part.mask))
    masks = (one for whole in wholes for one in whole.silhouettes if one.crop.keyframe is part.crop.keyframe)
    return max((float(one.crop.read(one.clearance > -2, points).mean()) for one in masks), default=0.0)


def is_part(candidate: Candidate, wholes: Collection[Candidate]) -> bool:
    """Or a mask that has borrowed another thing's in some view."""
    within = sum(share_within(one, wholes) > PART for one in candidate.silhouettes)
    knob = any(not one.is_slab and candidate.diameter < one.diameter / 3 and touch(one, candidate) for one in wholes)
    return knob or within >= (2 if candidate.coherence > BEYOND_DOUBT else 1)


def carries(support: Candidate, other: Candidate) -> bool:
    """As a small table or a tray does."""
    (low, high), (other_low, other_high) = support.bounds, other.bounds
    around = (low[:2] < other_low[:2]).all() and (other_high[:2] < high[:2]).all()
    wide = (high - low)[:2].min() > 2 * (other_high - other_low)[:2].max()
    return bool(support.is_slab and around and wide and np.median(other.points[:, 2]) > np.median(support.points[:, 2]))


def touch(first: Candidate, second: Candidate) -> bool:
    reach = TOUCHING * max(first.diameter, second.diameter)
    return bool(KDTree(first.points).query(second.points, distance_upper_bound=reach)[0].min() < reach)


def belong_together(whole: Candidate, part: Candidate, views: Sequence[Prompter]) -> bool:
    """Whether they touch, and the segmenter takes them for one thing: unasked in some view, or asked in most."""
    if not touch(whole, part):
        return False
    if not whole.is_slab and any(share_within(one, [whole]) > PART for one in part.silhouettes):
        return True
    return are_one_thing(whole.points, part.points, views)


def are_aloft_together(first: Candidate, second: Candidate, keyframes: Sequence[Keyframe]) -> bool:
    """Whether they touch, and neither reaches the table. Then they are parts of something, as a wing and a tail are."""
    return touch(first, second) and all(table_far_below(keyframes, one.bounds) is not None for one in (first, second))


def are_one_thing(whole: Array, part: Array, views: Sequence[Prompter]) -> bool:
    """Whether, asked for both of these sets of points, the segmenter keeps them together in most views."""

    def as_one(view: Prompter) -> bool:
        first, second = (grown(grown(view.crop.covered(one, len(view.unseen)), 1), -1) for one in (whole, part))
        reading = view.settled(first | second)
        return reading is not None and all(
            np.sum(reading.mask & one) > 0.6 * one.sum() for one in (first, second & ~first)
        )

    return 2 * sum(map(as_one, views)) > len(views)


def flatness(candidate: Candidate, keyframes: Sequence[Keyframe]) -> float:
    """From 0 to 1: how much of what the frames show there is one picture on a level plane, as a print or shadow is."""
    (low, high), seed = candidate.bounds, candidate.silhouettes[0]
    plan = (low + high)[:2] / 2 + cell_centres(PLAN // 4) * 0.65 * max((high - low)[:2])

    # From the side, a level plane is smeared out, and then anything looks the same on it.
    above = [one for one in keyframes if unit(one.eye - high)[2] > GRAZING][:VIEWS]
    if len(above) < 3:
        return 0.0

    def explained(height: float) -> float:
        points = np.column_stack([plan, np.full(len(plan), height)])
        fine = cv2.resize(points.astype(np.float32).reshape(PLAN // 4, -1, 3), (PLAN, PLAN)).reshape(-1, 3)
        region = grown(seed.crop.read(seed.mask, fine).reshape(PLAN, PLAN), 3)
        if not region.any():
            return 0.0
        seen = np.array([sample(one.frame, one.project(points), PLAN)[region] for one in above], np.float32)
        seen = (seen - seen.mean(1, keepdims=True)).reshape(len(seen), -1)
        picture = seen.mean(0)
        return float(np.median(seen @ picture / (np.linalg.norm(seen, axis=1) * np.linalg.norm(picture) + 1e-6)))

    heights = np.linspace(low[2], high[2], LEVELS)
    best, step = max(heights, key=explained), heights[1] - heights[0]
    return max(explained(best + share * step) for share in (-0.33, 0, 0.33))
