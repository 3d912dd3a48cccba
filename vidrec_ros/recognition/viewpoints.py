"""The viewpoint by appearance alone: for a class without a shape, or a new member of a category."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.geometry import Array, Pose, Viewpoint, rigid, rotation_between, unit
from vidrec_ros.recognition.gallery import Templates
from vidrec_ros.recognition.matching import Match
from vidrec_ros.recognition.symmetry import turn_apart

APART = math.radians(40)  # between the views of two peaks


def peaks(templates: Templates, scores: Array, share: float, symmetry: int) -> list[int]:
    """The best view, and up to two that score this share of it at quite other poses."""
    views, chosen = templates.views, [int(scores.argmax())]
    for view in np.argsort(-scores)[1:24].tolist():
        if len(chosen) == 3 or scores[view] < share * scores.max():
            break
        if all(turn_apart(views[view].pose, views[other].pose, symmetry) > APART for other in chosen):
            chosen.append(view)
    return chosen


def interpolated(found: Match, support: Array, peak: int) -> Pose:
    """The pose between the taught views, around a peak of their support."""
    directions = found.templates.directions
    near = directions @ directions[peak] > math.cos(0.45)
    weights = near * np.maximum(support - 0.8 * support[peak], 0) ** 2
    direction = unit(weights @ directions + 1e-9 * directions[peak])
    view = found.templates.views[np.argmax(found.scores + 2 * (directions @ direction > math.cos(0.3)))]
    return view.pose_in(found.gaze) @ turn_to(view.viewpoint, Viewpoint.from_direction(direction))


def turn_to(old: Viewpoint, new: Viewpoint) -> Pose:
    """The turn of an object, seen upright from one viewpoint, after which it is seen from the other."""
    if min(old.zenith, new.zenith) > math.radians(15):
        return rigid(old.upright_camera(1)[:3, :3].T @ new.upright_camera(1)[:3, :3])
    # Near the pole, a small step changes the azimuth much, and the image hardly.
    return rigid(rotation_between(new.direction, old.direction))
