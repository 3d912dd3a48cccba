"""Rule out the turns that leave most of a shape in place, as a mug's do all but the handle."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from vidrec_ros.features.colours import is_grey
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array
from vidrec_ros.objects.symmetry import DISTINCT
from vidrec_ros.recognition.detection.fitting import PROVEN
from vidrec_ros.recognition.detection.matching import CLOSE, FAR_ASIDE, POSSIBLE, Look
from vidrec_ros.recognition.detection.silhouettes import covering
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis, Rival
from vidrec_ros.recognition.refinement.optimiser import surface_of

SCREENED = 12
SCORE = 6.0  # evidence per share of the best view's score
UNTOLD = 0.7  # the share that stands in where the tokens cannot tell
CHANCE_TEXTURE = 0.3  # a correlation that any pose may reach
VOUCHING = 0.8  # of the typical texture
UNFAIR = math.radians(6)  # by which a turn may be further from any taught view than the best pose is


def likely_turns(gallery: Gallery, frame: Frame, best: PoseHypothesis, look: Look) -> list[PoseHypothesis]:
    """Those that deserve a fit, the likeliest first."""
    if not (turned := _turned(gallery, best, gallery.templates(best.label).near_symmetries)):
        return []
    # Seen along its axis, a turn rolls the crop. Tokens change as they roll, so they cannot rule that turn out.
    untold = np.array([look.distance_to(one.virtual) > FAR_ASIDE for one in turned])
    likeness = np.maximum(_likeness(gallery, look, [best, *turned])[1:], UNTOLD * untold)
    gains = covering(frame, [best, *turned])[1:] / SCORE
    least = CLOSE if best.texture >= PROVEN else POSSIBLE
    hopeful = [n for n in np.argsort(-likeness - gains) if untold[n] or likeness[n] + max(gains[n], 0) > least]
    hopeful = hopeful[:SCREENED]

    # A turn is only roughly in place, so the pixels judge it after two steps.
    screened = [_stepped(frame, turned[n]) for n in hopeful]
    textures = np.array([max(0, one.texture - CHANCE_TEXTURE) for one in screened])
    merits = likeness[hopeful] + covering(frame, [best, *screened])[1:] / SCORE + textures
    return [screened[n] for n in np.argsort(-merits) if merits[n] > least]


def unjudged_turns(gallery: Gallery, winner: PoseHypothesis) -> list[Rival]:
    """Only a print tells apart two poses of the same shape, and a fit is poor wherever no view is near.

    So a turn onto a sparsely taught side loses every contest. It stays an alternative until the print vouches.
    """
    if print_vouches(gallery, winner):
        return []
    turned = _turned(gallery, winner, gallery.shape_symmetries(winner.label))
    return [one.entry for one in turned if one.view_gap > winner.view_gap + UNFAIR]


def print_vouches(gallery: Gallery, hypothesis: PoseHypothesis) -> bool:
    return bool(hypothesis.texture >= min(PROVEN, VOUCHING * gallery.typical_texture[hypothesis.label]))


def _turned(gallery: Gallery, best: PoseHypothesis, turns: Array) -> list[PoseHypothesis]:
    templates, symmetry = gallery.templates(best.label), gallery.classes[best.label].symmetry
    recording = None if gallery.is_exact(best.label) else best.view.recording
    poses = (pose for pose in best.pose @ turns if symmetry.turn_apart(pose, best.pose) > DISTINCT)
    return [replace(best, pose=it, promise=1.0, view=templates.views[templates.nearest(it, recording)]) for it in poses]


def _likeness(gallery: Gallery, look: Look, hypotheses: list[PoseHypothesis]) -> Array:
    """Of the look's tokens to each one's view, as a share of the first one's."""
    templates = gallery.templates(hypotheses[0].label)
    views = [templates.number_of(one.view) for one in hypotheses]
    scores = np.sum(templates.whole[views] * [look.through(one.virtual).ravel() for one in hypotheses], 1)
    return scores / max(scores[0], 0.05)


def _stepped(frame: Frame, start: PoseHypothesis) -> PoseHypothesis:
    surface = surface_of(start.view, is_grey(frame.image))
    fit = surface.step(frame, surface.step(frame, start.pose, wide=True).pose)
    return replace(start, pose=fit.pose, fit=fit)
