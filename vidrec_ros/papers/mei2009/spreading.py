"""Angles for the frames of a class of which only a few are labelled."""

from __future__ import annotations

import math
from itertools import compress, pairwise

import numpy as np

from vidrec_ros.features.vectors import squared_distances
from vidrec_ros.geometry import Array, Viewpoint
from vidrec_ros.papers.mei2009.observations import CUT_TURN, Observations

WIDEST_GAP = math.radians(150)  # of azimuth; beyond it, the camera may as well have gone the other way round
SLOWEST, SLOWEST_BACK = 0.33, 0.8  # of a shot's usual speed; a slower gap may hide a turn round the object
ALIKE = 0.4  # of the usual distance between two frames' descriptors; by 0.5, a car's two sides are alike
PASSING = 3  # frames to either side that must be less like a labelled view


def spread(views: Observations) -> Array:
    """`views.directions`, with the gaps filled where there is evidence. The rest stays NaN."""
    along_video = _interpolate(views, views.directions)
    return _interpolate(views, _transfer(views, along_video))


def _interpolate(views: Observations, directions: Array) -> Array:
    """Between labelled frames of a shot, taking the camera to move steadily except where it pauses."""
    directions = directions.copy()
    for shot in views.shots:
        labelled = shot[~np.isnan(directions[shot, 0])]
        if len(labelled) < 2:
            continue
        travel = _travel(views.descriptors[shot])
        angles = np.array([Viewpoint.from_direction(direction) for direction in directions[labelled]])
        angles[:, 0] = np.unwrap(angles[:, 0])
        plausible = _plausible(np.diff(angles, axis=0), np.diff(travel[labelled - shot[0]]))
        for first, last in compress(pairwise(labelled), plausible):
            between = np.arange(first + 1, last)
            courses = (np.interp(travel[between - shot[0]], travel[labelled - shot[0]], course) for course in angles.T)
            for index, azimuth, zenith in zip(between, *courses, strict=True):
                directions[index] = Viewpoint(azimuth, zenith).direction
    return directions


def _travel(descriptors: Array) -> Array:
    """For each frame, in how many frames the camera has moved so far."""
    # Two frames apart, a move stands out from a pause's noise. Its size says more of texture than of speed.
    ahead = descriptors[np.minimum(np.arange(2, len(descriptors) + 1), len(descriptors) - 1)]
    moves = np.linalg.norm(ahead - descriptors[:-1], axis=1) ** 2 + 1e-9
    return np.concatenate([[0.0], np.cumsum(np.minimum(4 * moves / np.quantile(moves, 0.9), 1))])


def _plausible(changes: Array, travels: Array) -> Array:
    """Whether the camera took the short way across each gap, given the (N, 2) changes of azimuth and zenith."""
    turns, speeds = changes[:, 0], np.linalg.norm(changes, axis=1) / np.maximum(travels, 1)
    back = np.sign(turns) != np.sign(np.sign(turns) @ speeds)
    brisk = speeds >= np.where(back, SLOWEST_BACK, SLOWEST) * np.sort(speeds)[len(speeds) // 2]
    return (np.abs(turns) <= WIDEST_GAP) & (brisk | (travels * CUT_TURN < math.pi))


def _transfer(views: Observations, directions: Array) -> Array:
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
