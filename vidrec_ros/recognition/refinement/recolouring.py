"""Find a part that has another colour than it was taught with, as a look-alike's cap or stripe has.

Light and shade change a colour's strength, but hardly its hue. And whatever hides a part goes on beyond the outline.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from vidrec_ros.features.colours import opponent
from vidrec_ros.geometry import Array
from vidrec_ros.recognition.refinement.visibility import CASTS, Shown, cells_of

SIDE = 64  # cells
HUES, DULL = 12, 12  # sectors of the colour circle; the number for what has no clear hue
VIVID = 0.3  # the length of opponent colours
GROWTH = 2  # times as many cells, from which a hue counts as new
TRACE = 0.25  # the share of a colour that may be left of it, or lie beyond the outline


def recoloured_share(taught: Array, seen: Array, mask: Array, shown: Shown) -> float:
    """Of the object: where a hue of the `taught` view has given way to a new one, in an image warped into it."""
    inside = cells_of(mask.astype(np.float32), SIDE) > 0.5
    near = cv2.dilate(inside.view(np.uint8), np.ones((5, 5))) > 0
    light = np.array([shown.warmth, shown.tint]) @ CASTS
    old, new = _hues(taught, np.zeros(3)), _hues(seen, light)
    is_lost = _counts(new[near]) < TRACE * _counts(old[inside])
    is_new = _counts(new[near]) > GROWTH * _counts(old[inside])
    replaced = inside & is_lost[old]

    cells = 0
    for hue in np.flatnonzero(is_new):
        alike = (new != DULL) & ((new - hue + 1) % HUES <= 2)
        count, patches = cv2.connectedComponents(alike.view(np.uint8))
        beyond, whole = (np.bincount(patches[where], minlength=count) for where in (alike & ~near, alike))
        cells += np.sum(replaced & (new == hue) & (beyond <= TRACE * whole)[patches])
    return cells / max(1, inside.sum())


def _hues(image: Array, light: Array) -> Array:
    _, red, yellow = np.moveaxis(opponent(cells_of(image, SIDE)) - light, 2, 0)
    sectors = np.floor(np.arctan2(yellow, red) / math.tau * HUES).astype(int) % HUES
    return np.where(np.hypot(red, yellow) > VIVID, sectors, DULL)


def _counts(hues: Array) -> Array:
    """Of each sector with its neighbours, and then none for the dull."""
    counts = np.bincount(hues, minlength=HUES + 1)[:HUES]
    return np.append(counts + np.roll(counts, 1) + np.roll(counts, -1), 0)
