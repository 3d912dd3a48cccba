"""The viewpoint by appearance alone: for a class without a shape, or a new member of a category."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.geometry import Array, Pose, Viewpoint, rigid, rotation_between, unit
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.recognition.detection.matching import Match
from vidrec_ros.recognition.gallery import Templates
from vidrec_ros.recognition.hypothesis import PoseHypothesis

APART = math.radians(40)  # between the views of two peaks
CLEAR = 0.2  # a lead in support that leaves no doubt
WEAR, GROWTH = 0.1, 0.02  # per frame


def peaks(templates: Templates, scores: Array, share: float, symmetry: Symmetry) -> list[int]:
    """The best view, and up to two that score this share of it at quite other poses."""
    views, chosen = templates.views, [int(scores.argmax())]
    for view in np.argsort(-scores)[1:24].tolist():
        if len(chosen) == 3 or scores[view] < share * scores.max():
            break
        if all(symmetry.turn_apart(views[view].pose, views[other].pose) > APART for other in chosen):
            chosen.append(view)
    return chosen


def choose(
    templates: Templates, support: Array, symmetry: Symmetry, old: PoseHypothesis | None
) -> tuple[list[int], float]:
    """The view at the best peak of the support and those at its alternatives, and the lead of the first.

    An object seldom jumps to a viewpoint that only looks like its own. So the lead that it had in earlier frames wears
    off slowly, and after a jump the new one is slow to become clear.
    """
    first, *others = views = peaks(templates, support, 0.4, symmetry)
    lead = float(support[first] - max(support[others], default=0.4))
    if old:
        near = templates.directions @ Viewpoint.from_pose(old.pose).direction > math.cos(APART)
        same = int(np.argmax(support + 2 * near))
        turn = templates.views[same].pose
        others = [view for view in views if symmetry.turn_apart(templates.views[view].pose, turn) > APART]
        margin = float(support[same] - max(support[others], default=0.4))
        growth = GROWTH if old.lead < CLEAR else math.inf
        lead = old.lead + (WEAR * margin if margin < 0 else np.clip(margin - old.lead, 0, growth))
        if lead < 0 or support[same] < 0.4:
            return [first, *[same] * (first != same)], 0.0
        first = same
    floor = support[first] - CLEAR * (2 if old else 1)
    return [first, *(view for view in others if lead < CLEAR and support[view] > floor)], lead


def interpolated(found: Match, support: Array, peak: int) -> Pose:
    """The pose between the taught views, around a peak of their support."""
    directions = found.templates.directions
    near = directions @ directions[peak] > math.cos(0.45)
    weights = near * np.maximum(support - 0.8 * support[peak], 0) ** 2
    direction = unit(weights @ directions + 1e-9 * directions[peak])
    view = found.templates.views[np.argmax(found.scores + 2 * (directions @ direction > math.cos(0.3)))]
    return view.pose_in(found.virtual) @ turn_to(view.viewpoint, Viewpoint.from_direction(direction))


def turn_to(old: Viewpoint, new: Viewpoint) -> Pose:
    """The turn of an object, seen upright from one viewpoint, after which it is seen from the other."""
    if min(old.zenith, new.zenith) > math.radians(15):
        return rigid(old.upright_camera(1)[:3, :3].T @ new.upright_camera(1)[:3, :3])
    # Near the pole, a small step changes the azimuth much, and the image hardly.
    return rigid(rotation_between(new.direction, old.direction))
