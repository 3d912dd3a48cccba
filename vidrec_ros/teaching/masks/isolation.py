"""Tell the circled object from its surroundings, and carve its hull."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.features.learned import PATCH, Network
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array
from vidrec_ros.teaching.masks.segmentation import (
    describe_patches,
    grown,
    log_odds,
    novelty,
    split,
    turning_region,
)
from vidrec_ros.teaching.scan import Step
from vidrec_ros.teaching.shape.hull import Hull, PosedCrop, carve
from vidrec_ros.teaching.shape.table import Table
from vidrec_ros.virtual_camera import MAP_STEP

OVERVIEWS = 24  # frames
CROP = 14 * PATCH
ROUGH, SURROUNDINGS = 0.21, 0.6
# How many frames are cropped afresh, how widely, and the share of them that may dissent in each carving.
STAGES = ((OVERVIEWS, 1.3, (ROUGH,) * 3), (OVERVIEWS, 1.5, (0.2, 0.15)), (None, 1.3, (0.1, 0.08)))


def unseen(sight: PosedCrop, fixed: Frame, size: int) -> Array:
    """The crop's pixels that lie outside the image, or on a part fixed to the camera."""
    places = sight.virtual.pixels(sight.frame, size // MAP_STEP).astype(np.float32).reshape(size // MAP_STEP, -1, 2)
    places = cv2.resize(places, (size, size))
    return cv2.remap(fixed.image, places, None, cv2.INTER_NEAREST, None, cv2.BORDER_CONSTANT, 1).astype(bool)


def votes_of(sights: list[PosedCrop], masks: Array, fixed: Frame) -> Array:
    hidden = np.array([unseen(sight, fixed, masks.shape[1]) for sight in sights])
    return np.where(hidden, 0, np.where(masks, 1, -1)).astype(np.int8)


def rough_hull(
    frames: list[Frame], centre: Array, distance: float, fixed: Frame, network: Network | None
) -> Hull | None:
    """Carve from whatever is unlike the surroundings."""
    strange = novelty([frame.image for frame in frames], network)
    reach = 0.42 * distance * max(frames[0].image.shape) / frames[0].lens.focal
    sights = [PosedCrop.around(frame, centre + reach * np.vstack([np.eye(3), -np.eye(3)]), 1.2) for frame in frames]
    masks = []
    for sight, patches in zip(sights, strange, strict=True):
        places = sight.virtual.pixels(sight.frame, 64) * patches.shape[::-1] / sight.frame.image.shape[1::-1] - 0.5
        masks.append(cv2.remap(patches, places.astype(np.float32).reshape(64, 64, 2), None, cv2.INTER_LINEAR))
    # What is often out of sight is not what the camera circles.
    votes = np.where(votes_of(sights, np.array(masks) > split(strange), fixed) > 0, 1, -1).astype(np.int8)
    return carve(sights, votes, centre + reach * np.array([[-1], [1]]), 64**3, 0.3)


def fine_hull(
    frames: list[Frame],
    hull: Hull,
    table: Table | None,
    fixed: Frame,
    landmarks: dict[int, Array],
    network: Network | None,
    step: Step,
) -> tuple[Hull | None, float]:
    """Learn the object's look from the hull and carve the hull from that look, in turns."""
    agreement, turning = 0.0, turning_region([frame.image for frame in frames[:OVERVIEWS]])
    if turning is not None:
        room = Frame(cv2.resize((~turning).view(np.uint8), frames[0].image.shape[1::-1]), 0)
    for count, widen, rounds in STAGES:
        sights = [PosedCrop.around(frame, hull.sparse, widen) for frame in frames[:count]]
        crops = np.array([sight.virtual.crop(sight.frame, CROP) for sight in sights])
        patches = np.array([describe_patches(crop, network) for crop in crops])
        visible = ~np.array([unseen(sight, fixed, CROP) for sight in sights])
        surface = np.array([known_surface(sight, landmarks, hull) for sight in sights])
        covered = np.zeros(visible.shape, np.float32)
        if table:
            covered[:] = [table.evidence(sight, crop) for sight, crop in zip(sights, crops, strict=True)]
        if turning is not None:
            covered[np.array([unseen(sight, room, CROP) for sight in sights])] = -3
        for dissent in rounds:
            step(0.95 - 2 * dissent)
            outlines = np.array([np.isfinite(hull.depth(sight, CROP)) for sight in sights])
            inside = np.array([grown(outline, -2) for outline in outlines]) & (covered > -0.5)
            near = np.array([cv2.dilate(outline.view(np.uint8), np.ones((29, 29))) for outline in outlines]) > 0
            outside = ~np.array([grown(outline, 2) for outline in outlines])
            # A thin part that the hull has lost must not be learnt as background, or it never comes back. But where
            # little lies further out, as when the object fills the image, the hull would grow without end.
            if (visible & ~near).sum() > SURROUNDINGS * (visible & outside).sum() and dissent < ROUGH:
                outside = ~near
            outside, purges = outside | (covered < -0.5), 1 if dissent < ROUGH else 3
            odds = log_odds(crops, patches, inside & visible, outside & visible, purges) + 3 * covered
            masks, votes = odds > 0, votes_of(sights, odds > 0, fixed) * (1 + (odds < -6)).astype(np.int8)
            margin = (widen - 1) / 2 * np.ptp(hull.bounds, axis=0).max()
            bounds = hull.bounds + np.array([[-margin], [margin]])
            if table is not None:
                bounds[0, 2] = table.height
            carved = carve(sights, votes, bounds, 100**3, dissent, surface, table is not None)
            if carved is None or any(sight.locate(carved.points, CROP)[1].min() < carved.step for sight in sights):
                return None, 0.0
            hull, masks = carved, masks & visible & near
            agreement = float((masks & outlines).sum() / max(1, (masks | outlines & visible).sum()))
    return hull, agreement


def known_surface(sight: PosedCrop, landmarks: dict[int, Array], hull: Hull) -> Array:
    """The depth up to which triangulated points show this crop to be empty. Outlines alone leave flat faces domed."""
    if not landmarks:
        return np.zeros((CROP, CROP), np.float32)
    stamp = min(landmarks, key=lambda stamp: abs(stamp - sight.frame.stamp_ns))
    low, high = hull.bounds
    points = landmarks[stamp][((landmarks[stamp] > low) & (landmarks[stamp] < high)).all(1)]
    depth = cv2.erode(sight.nearest_depth(points, CROP), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11)))
    return np.where(depth < 1e30, depth - 0.025 * (high - low).max(), 0)
