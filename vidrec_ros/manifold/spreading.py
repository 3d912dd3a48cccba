"""Angles for the frames of a class of which only a few are labelled."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from vidrec_ros.features.vectors import squared_distances
from vidrec_ros.geometry import Array, Viewpoint
from vidrec_ros.manifold.views import Views

WIDEST_GAP = math.radians(150)  # of azimuth; beyond it, the camera may as well have gone the other way round
ALIKE = 0.6  # of the usual distance between two frames' descriptors
PASSING = 3  # frames to either side that must be less like a labelled view


def spread(views: Views) -> Array:
    """`views.directions`, with the gaps filled where there is evidence. The rest stays NaN."""
    along_video = _interpolate(views, views.directions)
    return _interpolate(views, _transfer(views, along_video))


def _interpolate(views: Views, directions: Array) -> Array:
    """Between labelled frames of a shot, taking the camera to move steadily except where it pauses."""
    directions = directions.copy()
    for shot in views.shots:
        for first, last in pairwise(shot[~np.isnan(directions[shot, 0])]):
            start, end = (Viewpoint.from_direction(directions[index]) for index in (first, last))
            turn = math.remainder(end.azimuth - start.azimuth, math.tau)
            if last == first + 1 or abs(turn) > WIDEST_GAP:
                continue
            # Two frames apart, a move stands out from a pause's noise. Its size says more of texture than of speed.
            stretch = views.descriptors[first : last + 1]
            moves = np.linalg.norm(stretch[2:] - stretch[:-2], axis=1) ** 2 + 1e-9
            steps = np.minimum(np.append(moves, moves[-1]), np.quantile(moves, 0.9) / 4)
            for index, share in enumerate(np.cumsum(steps)[:-1] / steps.sum(), first + 1):
                zenith = start.zenith + share * (end.zenith - start.zenith)
                directions[index] = Viewpoint(start.azimuth + share * turn, zenith).direction
    return directions


def _transfer(views: Views, directions: Array) -> Array:
    """To the frames of other turns and recordings at which the camera passes closest to a labelled view."""
    known = ~np.isnan(directions[:, 0])
    distances = squared_distances(views.descriptors, views.descriptors[known])
    nearest = distances.argmin(1)
    result = directions.copy()
    for shot in views.shots:
        for index in shot[~known[shot]]:
            around = distances[max(shot[0], index - PASSING) : min(shot[-1], index + PASSING) + 1, nearest[index]]
            if distances[index, nearest[index]] <= min(around.min(), (ALIKE * views.usual_distance) ** 2):
                result[index] = directions[known][nearest[index]]
    return result
