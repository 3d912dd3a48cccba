"""Tell an object from what is behind it by colour, given roughly where it is."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.features.colours import COARSE, SHADOWS, purged
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box
from vidrec_ros.virtual_camera import MARGIN, VirtualCamera

WIDEN, SIZE, FIT_SIZE = 1.5, 144, 96
MIN_OVERLAP = 0.55  # between the outline that is found and the one that is expected


def silhouette_fits(frame: Frame, wide: VirtualCamera, rims: list[Array]) -> Array:
    """How much better than the first each rim, in the optical frame, holds the object's colours and no others."""
    masks = np.zeros((len(rims), FIT_SIZE, FIT_SIZE), np.uint8)
    for mask, rim in zip(masks, rims, strict=True):
        corners = (wide.project(rim).clip(-3, 3) + 1) * FIT_SIZE / 2 - 0.5
        cv2.fillPoly(mask, [(8 * corners).astype(np.int32)], 1, shift=3)
    bins = COARSE.bins(wide.crop(frame, FIT_SIZE))
    # Only what most of them hold is surely the object: one's handle may lie on something else.
    common = (masks.mean(0) > 0.7).view(np.uint8)
    own = COARSE.density(bins[cv2.erode(common, np.ones((3, 3))) > 0])
    other = COARSE.density(bins[cv2.dilate(common, np.ones((3, 3))) == 0])
    inside = masks.reshape(len(rims), -1) @ np.clip(2 * (own - other) / (own + other), -1, 1)[bins.ravel()]
    return (inside - inside[0]) / max(1, masks[0].sum())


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
