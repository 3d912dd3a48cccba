"""The log odds that an object is what, and where, it seems to be.

Scores count as shares of what each class's held-out views reached in teaching. The weights are rounded from logistic
fits to true and false matches; docs/benchmarks.md says on which data, and how well they hold on other data.
"""

from __future__ import annotations

from vidrec_ros.frame import Frame
from vidrec_ros.recognition.detection.matching import Match
from vidrec_ros.recognition.hypothesis import SURE
from vidrec_ros.recognition.refinement.optimiser import Fit, is_grey, surface_of

WEIGHT = 6.0  # of appearance, texture and outline alike, in a refined pose
FALLEN = 1.3  # against an object that doesn't stand as it was taught
FUTILE = -3.0  # what no other pose will mend


def against_colour(fit: Fit) -> float:
    return 15 * max(0.0, fit.colour - 0.15)


def of_fit(fit: Fit, appearance: float, typical_texture: float, fallen: bool) -> float:
    agreement = (min(appearance, 1.3) - 0.8) + (fit.texture - 0.4 * typical_texture) + (fit.outline - 0.35)
    return float(WEIGHT * agreement - against_colour(fit) - FALLEN * fallen)


def of_appearance(frame: Frame, found: Match, one_object: bool) -> float:
    """Tokens alone take stripes for a car and an apple for a tomato. Where they leave doubt, the pixels decide."""
    evidence = (8 + 14 * found.templates.typical) * found.appearance - 25 * found.blandness - 9.9
    if not 2 * FUTILE < evidence < 2 * SURE:
        return evidence
    view = found.templates.views[found.best]
    surface, pose = surface_of(view, is_grey(frame.image)), view.pose_in(found.virtual)
    for wide in (True, True, False):
        pose = (fit := surface.step(frame, pose, wide)).pose
    return evidence + 9.5 * fit.texture - one_object * against_colour(fit)
