"""A depth sensor's bias, from the recording itself: at any other scale, its views put one surface in several places."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vidrec_ros.teaching.depth.maps import DepthMap

SCALES = np.linspace(0.95, 1.05, 21)
READINGS = 4000  # of all views together
CLEAR_PEAK = 1.1  # times the agreement at the worst scale


def true_scale(maps: Sequence[DepthMap]) -> float | None:
    """The factor that makes the readings agree with TF. None if no likely one does, or all do alike."""
    eyes = np.vstack([np.broadcast_to(one.crop.keyframe.eye, (one.known.sum(), 3)) for one in maps])
    owners = np.repeat(np.arange(len(maps)), [one.known.sum() for one in maps])
    chosen = np.random.default_rng(0).integers(len(owners), size=READINGS)
    sights = np.vstack([one.points[one.known] for one in maps])[chosen] - eyes[chosen]
    points = eyes[chosen] + SCALES[:, None, None] * sights

    scores = np.zeros(len(SCALES))
    for number, one in enumerate(maps):
        measured, expected = one.along_rays(points[:, owners[chosen] != number].reshape(-1, 3))
        misses = measured.reshape(len(SCALES), -1) - expected.reshape(len(SCALES), -1) / SCALES[:, None]
        scores += np.nansum(np.exp(-((misses / one.tolerance) ** 2)), 1)

    best = int(scores.argmax())
    if best in (0, len(SCALES) - 1) or scores[best] <= CLEAR_PEAK * scores.min():
        return None
    around = slice(best - 1, best + 2)
    curvature, slope, _ = np.polyfit(SCALES[around], scores[around], 2)
    return float(-slope / (2 * curvature))
