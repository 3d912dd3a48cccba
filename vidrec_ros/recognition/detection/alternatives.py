"""Choose among the poses that fit one object, and say which others come close."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, transform
from vidrec_ros.objects.symmetry import DISTINCT, Symmetry
from vidrec_ros.recognition.detection.evidence import FUTILE, WEIGHT
from vidrec_ros.recognition.detection.fitting import fitted_afresh, looked_at, weighed
from vidrec_ros.recognition.detection.matching import read_through
from vidrec_ros.recognition.detection.silhouettes import silhouette_fits
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.refinement.optimiser import is_grey, surface_of
from vidrec_ros.virtual_camera import VirtualCamera

ALTERNATIVE_SCORE = 0.88  # the share of the best view's score, above which another is tried
CLEAR_LEAD, FAR_BEHIND = 1.2, 3.0  # in evidence
PROVEN = 0.8  # a correlation with the view that only the right pose reaches
SILHOUETTE = 20.0  # evidence per share of the silhouette
SCREENED, FITTED, FINALISTS = 12, 2, 3
WIDER = 1.3


def best_of(gallery: Gallery, frame: Frame, starts: Iterable[PoseHypothesis]) -> PoseHypothesis:
    """Fit each start and the best one's near_symmetries. The winner has those that come close as its alternatives."""
    tried = [fitted_afresh(gallery, frame, start) for start in starts]
    best = max(tried, key=lambda one: one.evidence)
    if best.evidence < FUTILE:
        return best
    symmetry = gallery.classes[best.label].symmetry
    near_symmetries = _distinct(_near_symmetric(gallery, frame, best), tried, symmetry, FITTED)
    tried += [fitted_afresh(gallery, frame, start) for start in near_symmetries]
    close = sorted((one for one in tried if one.evidence > best.evidence - FAR_BEHIND), key=lambda one: -one.evidence)
    finalists = [looked_at(gallery, frame, one) for one in _distinct(close, [], symmetry, FINALISTS)]

    # Without a print that proves a pose, likeness may come from shading, which a near-symmetry can have by chance.
    chance = np.clip((PROVEN - max(one.texture for one in finalists)) / 0.2, 0, 0.7)
    likest = max(one.appearance for one in finalists)
    finalists = [
        weighed(gallery, frame, replace(one, appearance=one.appearance + chance * (likest - one.appearance)))
        for one in finalists
    ]
    merits = np.array([one.evidence - chance * WEIGHT * one.texture for one in finalists])
    # A fit sees only what lies within its own outline, so it cannot miss a handle that it left outside.
    merits += SILHOUETTE * _silhouettes(frame, finalists)
    winner, *alternatives = (finalists[n] for n in np.argsort(-merits) if merits[n] > merits.max() - CLEAR_LEAD)
    return replace(winner, alternatives=tuple(other.pose for other in alternatives))


def _distinct(
    candidates: Iterable[PoseHypothesis], known: list[PoseHypothesis], symmetry: Symmetry, count: int
) -> list[PoseHypothesis]:
    """The first few whose poses differ from the known ones and from each other."""
    chosen: list[PoseHypothesis] = []
    for one in candidates:
        if len(chosen) < count and all(symmetry.turn_apart(one.pose, it.pose) > DISTINCT for it in known + chosen):
            chosen.append(one)
    return chosen


def _near_symmetric(gallery: Gallery, frame: Frame, best: PoseHypothesis) -> list[PoseHypothesis]:
    """The turns that leave most of the shape in place, as a mug's do all but the handle. The likeliest first."""
    templates, symmetry = gallery.templates(best.label), gallery.classes[best.label].symmetry
    others = [pose for pose in best.pose @ templates.near_symmetries if symmetry.turn_apart(pose, best.pose) > DISTINCT]
    if not others:
        return []
    recording = None if gallery.is_exact(best.label) else best.view.recording
    tokens, near_symmetries, scores = gallery.look(frame, wide := _widened(best)), [], []
    for pose in (best.pose, *others):
        view = templates.nearest(pose, recording)
        near_symmetries.append(replace(best, pose=pose, view=templates.views[view]))
        scores.append(templates.whole[view] @ read_through(tokens, wide, near_symmetries[-1].virtual).ravel())
    merits = np.array(scores) / max(scores[0], 0.05) + SILHOUETTE / WEIGHT * _silhouettes(frame, near_symmetries)
    if best.texture >= PROVEN:
        return [near_symmetries[n] for n in np.argsort(-merits) if merits[n] > ALTERNATIVE_SCORE]
    for number in np.argsort(-merits)[:SCREENED]:
        surface = surface_of(near_symmetries[number].view, is_grey(frame.image))
        fit = surface.step(frame, surface.step(frame, near_symmetries[number].pose, wide=True).pose)
        merits[number] += max(0, fit.texture - 0.3)
    return [near_symmetries[n] for n in np.argsort(-merits)]


def _widened(hypothesis: PoseHypothesis) -> VirtualCamera:
    return VirtualCamera(hypothesis.virtual.rotation, hypothesis.virtual.spread * WIDER)


def _silhouettes(frame: Frame, hypotheses: list[PoseHypothesis]) -> Array:
    if len(hypotheses) == 1:
        return np.zeros(1)
    return silhouette_fits(frame, _widened(hypotheses[0]), [transform(one.pose, one.view.rim) for one in hypotheses])
