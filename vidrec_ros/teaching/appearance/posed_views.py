"""The views that a model keeps of a recording with TF: crops, with masks and depths from the hull."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from vidrec_ros.features.colours import COARSE
from vidrec_ros.geometry import Array
from vidrec_ros.objects.views import DEPTH_SIZE, VIEW_SIZE, View
from vidrec_ros.teaching.crops import Keyframe, Silhouette
from vidrec_ros.teaching.depth import maps
from vidrec_ros.teaching.masks.hiding import in_front
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.morphology import grown, resized, shrink
from vidrec_ros.teaching.shape.hull import Hull
from vidrec_ros.teaching.work import Work

# Shares of a view that are out of sight: it is kept in any case; it is kept unless a clearer one is near.
CLEAR, USABLE = 0.06, 0.2
NEAR = math.radians(15)


def posed_views(keyframes: Sequence[Keyframe], hull: Hull, masks: Masks, work: Work) -> list[View]:
    """In the order of their frames, with the fixed frame for their object frame."""
    own = [COARSE.bins(one.crop.image)[grown(one.mask, -2)] for one in masks.silhouettes]
    colours = COARSE.density(np.concatenate(own))
    showing = [keyframe for keyframe in keyframes if keyframe.shows(hull.sparse[::10]).mean() > 0.5]
    showing.sort(key=lambda keyframe: keyframe.frame.index)
    attempts = work.map(lambda keyframe: _view_of(keyframe, hull, colours, masks.depth_scale), showing)
    made = [pair for pair in attempts if pair]
    sides = np.array([-view.pose[2, :3] for view, _ in made]).reshape(-1, 3)
    clear = sides[[hidden < CLEAR for _, hidden in made]]
    kept = (
        hidden < CLEAR or not (clear @ side > math.cos(NEAR)).any()
        for (_, hidden), side in zip(made, sides, strict=True)
    )
    return [view for (view, _), keep in zip(made, kept, strict=True) if keep]


def _view_of(keyframe: Keyframe, hull: Hull, colours: Array, depth_scale: float | None) -> tuple[View, float] | None:
    """And the share of the object that is out of sight, unless that is too much."""
    crop = keyframe.crop_around(hull.sparse)
    fine = hull.depth(crop, 2 * VIEW_SIZE)
    outline = outline_of(fine)
    image, unseen = crop.virtual.crop(keyframe.frame, VIEW_SIZE), crop.unseen(VIEW_SIZE)
    covered = in_front(image, outline & ~unseen, colours)
    if depth_scale and (measured := maps.DepthMap.of(crop, depth_scale)):
        covered |= resized(measured.nearer_than(hull.depth(crop, maps.SIZE)), VIEW_SIZE)
    hidden = float((unseen | covered)[outline].mean()) if outline.any() else 1.0
    if hidden > USABLE:
        return None
    depth, index = depth_map_of(fine, outline), keyframe.frame.index
    return View.of(image, outline & ~unseen, depth, crop.crop_from_fixed, crop.virtual.spread, index), hidden


def within_hull(view: View, hull: Hull) -> View:
    """With the depth of a better hull, and without what lies beyond that."""
    return with_depth_image(view, hull.depth(Silhouette.in_view(view).crop, 2 * VIEW_SIZE))


def with_depth_image(view: View, fine: Array) -> View:
    """With the depth and the outline of a depth image of twice its size."""
    outline = outline_of(fine)
    mask = outline & grown(view.mask, 3)  # beyond that, it was out of sight
    return replace(view, mask_bits=np.packbits(mask), depth=depth_map_of(fine, outline)) if mask.any() else view


def outline_of(fine: Array) -> Array:
    """A view's mask, from a depth image of twice its size."""
    return shrink(np.isfinite(fine).astype(np.float32), VIEW_SIZE, VIEW_SIZE) > 0.6


def depth_map_of(fine: Array, outline: Array) -> Array:
    """A view's depth, carried on beyond its outline."""
    depth = cv2.erode(fine, np.ones((2, 2)))[1::2, 1::2]
    inner = grown(outline, -1)
    nearest = ndimage.distance_transform_edt(
        ~(inner if inner.any() else outline), return_distances=False, return_indices=True
    )
    return shrink(cv2.medianBlur(depth[tuple(nearest)], 5), DEPTH_SIZE, DEPTH_SIZE)
