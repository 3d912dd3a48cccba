"""Tell an object from what is behind it by colour, given roughly where it is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache

import cv2
import numpy as np

from vidrec_ros.features.colours import COARSE, SHADOWS, purged
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box, Pose, transform
from vidrec_ros.objects.views import View
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.virtual_camera import MARGIN, VirtualCamera

WIDEN, SIZE = 1.5, 144
WIDER, FIT_SIZE = 1.3, 96
SILHOUETTE = 35.0  # evidence per share of the silhouette
MIN_OVERLAP = 0.55  # between the outline that is found and the one that is expected


def covering(frame: Frame, hypotheses: Sequence[PoseHypothesis]) -> Array:
    """Evidence: how much better than the first each one holds the object's colours, and no others."""
    if len(hypotheses) == 1:
        return np.zeros(1)
    first = hypotheses[0].virtual
    wide = VirtualCamera(first.rotation, first.spread * WIDER)
    image = wide.crop(frame, FIT_SIZE)
    bins = COARSE.bins(image)
    rims = np.array([_filled(wide, one.pose, [one.view.rim]) for one in hypotheses])
    # Only what most of them hold is surely the object: one's handle may lie on something else.
    common = (rims.mean(0) > 0.7).view(np.uint8)
    core = cv2.erode(common, np.ones((3, 3))) > 0
    own = COARSE.density(bins[core]) + 0.5 * COARSE.shaded_density(image[core])  # a handle is often in the body's shade
    other = COARSE.density(bins[cv2.dilate(common, np.ones((3, 3))) == 0])
    gains = np.clip(2 * (own - other) / (own + other), -1, 1)[bins]
    masks = np.array([_filled(wide, one.pose, _own_contours(one.view)) | core for one in hypotheses])
    inside = masks.reshape(len(masks), -1) @ gains.ravel()
    return SILHOUETTE * (inside - inside[0]) / max(1, rims[0].sum())


def _filled(virtual: VirtualCamera, pose: Pose, contours: Iterable[Array]) -> Array:
    corners = ((virtual.project(transform(pose, one)).clip(-3, 3) + 1) * FIT_SIZE / 2 - 0.5 for one in contours)
    polygons = [(8 * one).astype(np.int32) for one in corners]
    return cv2.fillPoly(np.zeros((FIT_SIZE, FIT_SIZE), np.uint8), polygons, 1, shift=3)


@lru_cache(256)
def _own_contours(view: View) -> list[Array]:
    """Round what has the object's colours in its view. A mask often spans a handle, and its hole would cancel it."""
    bins = COARSE.bins(view.image)
    own, other = COARSE.density(bins[view.mask > 0]), COARSE.density(bins[view.mask == 0])
    showing_through = cv2.morphologyEx((other > 3 * own)[bins].view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    contours = cv2.findContours(view.mask & ~showing_through, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return list(map(view.lifted, contours))


def framed(frame: Frame, virtual: VirtualCamera, expected: Array) -> VirtualCamera | None:
    """The crop that frames the object whose mask in this one is about as `expected`. None if it isn't clear.

    A new member of a category must be framed by its own outline: fitted to another member's view, it may lose a handle.
    """
    wide, inner = VirtualCamera(virtual.rotation, virtual.spread * WIDEN), round(SIZE / WIDEN)
    expected = np.pad(cv2.resize(expected, (inner, inner), interpolation=cv2.INTER_NEAREST), (SIZE - inner) // 2)
    image = wide.crop(frame, SIZE)
    bins, *shaded = (COARSE.bins(cv2.convertScaleAbs(image, alpha=light)) for light in (1, *SHADOWS))
    inside, outside = expected > 0, cv2.dilate(expected, np.ones((31, 31))) == 0
    for _ in range(2):
        own, other = COARSE.density(bins[inside]), COARSE.density(bins[outside])
        other += 0.3 * COARSE.density(np.array(shaded)[:, outside].ravel())
        own = purged(own, other, 3)
        likely = cv2.blur((own / (own + other))[bins], (3, 3)) > 0.5
        count, regions = cv2.connectedComponents(cv2.dilate(likely.view(np.uint8), np.ones((3, 3))))
        if count == 1:
            return None
        inside = likely & (regions == 1 + np.bincount(regions[expected > 0], minlength=count)[1:].argmax())
        outside = cv2.dilate(inside.view(np.uint8), np.ones((7, 7))) == 0
    if (inside & (expected > 0)).sum() < MIN_OVERLAP * max(inside.sum(), expected.sum()):
        return None
    box = Box(*cv2.boundingRect(inside.view(np.uint8)))
    return wide.moved(box.centre * 2 / SIZE - 1, MARGIN * max(box.width, box.height) / SIZE)
