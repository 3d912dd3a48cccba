"""Give a hull back its thin parts, which a pixel's error in each of a few views is enough to carve away."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.morphology import grown, resized
from vidrec_ros.teaching.shape.hull import BAND, Hull, main_body

SIZE = 128
MIN_DEMAND = 0.2  # the share of the views that must show something there, beyond the hull


def with_thin_parts(hull: Hull, silhouettes: Sequence[Silhouette]) -> Hull:
    nearly = np.flatnonzero((hull.field > -BAND) & (hull.field <= 0))
    points, demand = hull.grid.points[nearly], np.zeros(len(nearly), int)
    for one in silhouettes:
        mask = resized(one.mask, SIZE)
        demand += one.crop.read(mask & ~grown(hull.outline(one.crop, SIZE), 1), points)
    if not len(needed := nearly[demand > max(2, MIN_DEMAND * len(silhouettes))]):
        return hull
    field = hull.field.copy()
    field.flat[needed] = 0.3
    field[(field > 0) & ~main_body(field > 0)] = -0.5
    return replace(hull, field=field)
