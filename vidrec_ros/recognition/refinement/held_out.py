"""How well a class's own views fit each other, which is the most to expect of a new image."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.objects.views import View, directions_of, is_solid
from vidrec_ros.recognition.refinement.optimiser import Surface

HELD_OUT = math.radians(8)  # a view is tested against those at least this far from it
PAIRS = 16


class TypicalFit(NamedTuple):
    texture: float
    outline: float


def typical_fit(views: Sequence[View], as_seen: Callable[[View], Frame] = View.as_frame) -> TypicalFit:
    """Of neighbouring views, once warped onto each other. Zero: they are flat and cannot be."""
    if not is_solid(views):
        return TypicalFit(0.0, 0.0)
    directions, recordings, fits = directions_of(views), np.array([view.recording for view in views]), []
    for number in np.linspace(0, len(views) - 1, PAIRS).astype(int):
        view, cosines = views[number], directions @ directions[number]
        usable = (recordings == view.recording) & (cosines < math.cos(HELD_OUT))
        fits.append(Surface(views[int(np.argmax(cosines + 2 * usable))]).step(as_seen(view), view.pose))
    texture, outline = np.median([(fit.texture, fit.outline) for fit in fits], 0).tolist()
    return TypicalFit(max(0.05, texture), outline)
