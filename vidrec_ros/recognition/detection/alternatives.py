"""Choose among the poses that fit one object, and say which others come close."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vidrec_ros.features.colours import is_grey
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Viewpoint, rigid, rotation_between, transform
from vidrec_ros.objects.symmetry import DISTINCT
from vidrec_ros.recognition.detection.fitting import PROVEN, fitted_afresh, looked_at, polished, refined, weighed
from vidrec_ros.recognition.detection.matching import Look, Match, match
from vidrec_ros.recognition.detection.silhouettes import silhouette_fits
from vidrec_ros.recognition.evidence import FITTED
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import FUTILE, SURE, PoseHypothesis, Rival
from vidrec_ros.recognition.refinement.optimiser import surface_of
from vidrec_ros.virtual_camera import VirtualCamera

# Shares of the best view's score: above which another is tried in any case, and while the pose is in doubt.
CLOSE, POSSIBLE = 0.88, 0.6
STARTS, APART = 3, 0.5  # poses that one look suggests; radians between them
ASIDE, FAR_ASIDE = 0.2, 0.6  # how far the best pose, and any other, may be from the look that judges it
CLEAR_LEAD, FAR_BEHIND = 1.2, 2.5  # in evidence
SILHOUETTE, SCORE = 20.0, 6.0  # evidence per share of the silhouette, and of the best view's score
SCREENED, TURNS, FINALISTS = 12, 2, 3
WIDER = 1.3
OVERHEAD = 0.35  # radians of zenith


def best_of(gallery: Gallery, frame: Frame, look: Look, starts: Iterable[PoseHypothesis]) -> PoseHypothesis:
    """The best fit from these starts, or from those that they lead to. The others are its rivals."""
    trials = Trials(gallery, frame, look)
    trials.fit(starts)
    if trials.best.presence < FUTILE:
        return trials.best
    if trials.best.evidence < CLEAR_LEAD or look.distance_to(trials.best.virtual) > ASIDE:
        trials.look_closer()
    trials.fit(distinct(gallery, _near_symmetric(gallery, frame, trials.best, trials.look), trials.fits, TURNS))

    winner = _winner(gallery, frame, trials.finalists())
    if mirrored := _mirrored(winner):
        trials.fit([mirrored])
        winner = _winner(gallery, frame, trials.finalists())
    if winner.accepted and not winner.sure:  # a fit to a part of the object converges slowly
        winner = max(winner, refined(gallery, frame, winner, rough=True), key=lambda one: one.evidence)
    beaten = distinct(gallery, trials.fits, trials.finalists(), len(trials.fits))
    outsiders = (Rival(one.label, one.pose, max(trials.best.evidence - one.evidence, CLEAR_LEAD)) for one in beaten)
    winner = replace(winner, rivals=(*winner.rivals, *outsiders))
    return polished(gallery, frame, winner) if winner.accepted else winner


class Trials:
    """The poses that have been fitted to one object, the best first. One look judges them all, if it can."""

    def __init__(self, gallery: Gallery, frame: Frame, look: Look) -> None:
        self._gallery, self._frame, self.look = gallery, frame, look
        self.fits: list[PoseHypothesis] = []

    @property
    def best(self) -> PoseHypothesis:
        return self.fits[0]

    def fit(self, starts: Iterable[PoseHypothesis]) -> None:
        for start in starts:
            if self.fits and self.best.evidence > SURE and start.promise < CLOSE:
                return
            if len(self.fits) >= 2 and self.best.presence < FUTILE:
                return
            rival = self.best.outline if self.fits else 0.0
            self._add([fitted_afresh(self._gallery, self._frame, start, rival)])

    def finalists(self) -> list[PoseHypothesis]:
        close = (one for one in self.fits if one.evidence > self.best.evidence - FAR_BEHIND)
        return distinct(self._gallery, close, [], FINALISTS)

    def look_closer(self) -> None:
        """A crop at the best pose so far shows the whole object, upright, and may suggest a better one."""
        found = match(self._gallery, self._frame, self.best.virtual, [self.best.label])
        self.look, earlier, self.fits = found.look, self.fits, []
        self._add(earlier)
        self.fit(distinct(self._gallery, starts_of(self._gallery, found, DISTINCT), self.fits, 2))

    def _add(self, fits: list[PoseHypothesis]) -> None:
        for one in fits:
            # Tokens change as they turn, so a serious rival that lies quite otherwise needs a look of its own.
            serious = bool(self.fits) and one.outline > 0.9 * self.best.outline
            look = None if serious and self.look.distance_to(one.virtual) > FAR_ASIDE else self.look
            self.fits.append(looked_at(self._gallery, self._frame, one, look))
        self.fits.sort(key=lambda one: -one.evidence)


def starts_of(gallery: Gallery, found: Match, apart: float = APART) -> list[PoseHypothesis]:
    """The few distinct poses that a match suggests, the best first."""
    starts, best = [], found.placements[0].score
    for number, factor, shift, score in found.placements:
        if score >= POSSIBLE * best:
            view, promise = found.templates.views[number], score / max(best, 1e-9)
            pose = view.pose_in(found.look.moved(factor, shift))
            starts.append(PoseHypothesis(found.label, view, pose, found.appearance, promise=promise))
    return distinct(gallery, starts, [], STARTS, apart)


def distinct(
    gallery: Gallery,
    candidates: Iterable[PoseHypothesis],
    known: list[PoseHypothesis],
    count: int,
    apart: float = DISTINCT,
) -> list[PoseHypothesis]:
    """The first few whose poses differ from the known ones and from each other."""
    chosen: list[PoseHypothesis] = []
    for one in candidates:
        symmetry = gallery.classes[one.label].symmetry
        if len(chosen) < count and all(symmetry.turn_apart(one.pose, it.pose) > apart for it in known + chosen):
            chosen.append(one)
    return chosen


def _winner(gallery: Gallery, frame: Frame, finalists: list[PoseHypothesis]) -> PoseHypothesis:
    """The best, with the others for its rivals."""
    # Without a print that proves a pose, likeness may come from shading, which a near-symmetry can have by chance.
    chance = np.clip((PROVEN - max(one.texture for one in finalists)) / 0.2, 0, 0.7)
    likest = max(finalists, key=lambda one: one.appearance)

    def levelled(one: PoseHypothesis) -> PoseHypothesis:
        appearance = one.appearance + chance * (likest.appearance - one.appearance)
        # Blandness falls with likeness, so among poses of one object it would reward the worse.
        return weighed(gallery, frame, replace(one, appearance=appearance, blandness=likest.blandness))

    finalists = list(map(levelled, finalists))
    merits = np.array([one.evidence - chance * FITTED["solid"]["pose"]["texture"] * one.texture for one in finalists])
    # A fit sees only what lies within its own outline, so it cannot miss a handle that it left outside.
    merits += SILHOUETTE * _silhouettes(frame, finalists)
    best, *others = np.argsort(-merits)
    rivals = (Rival(finalists[n].label, finalists[n].pose, float(merits[best] - merits[n])) for n in others)
    return replace(finalists[best], rivals=tuple(rivals))


def _mirrored(best: PoseHypothesis) -> PoseHypothesis | None:
    """Seen from nearly above, a plain object looks much the same when it leans the other way."""
    viewpoint = Viewpoint.from_pose(best.pose)
    if best.standing or best.texture >= PROVEN or viewpoint.zenith > OVERHEAD:
        return None
    turn = rigid(rotation_between(viewpoint.direction * (-1, -1, 1), viewpoint.direction))
    return replace(best, pose=best.pose @ turn, promise=1.0)


def _near_symmetric(gallery: Gallery, frame: Frame, best: PoseHypothesis, look: Look) -> list[PoseHypothesis]:
    """The turns that leave most of the shape in place, as a mug's do all but the handle. The likeliest first."""
    templates, symmetry = gallery.templates(best.label), gallery.classes[best.label].symmetry
    others = [pose for pose in best.pose @ templates.near_symmetries if symmetry.turn_apart(pose, best.pose) > DISTINCT]
    if not others:
        return []
    recording = None if gallery.is_exact(best.label) else best.view.recording
    near_symmetries, scores = [], []
    for pose in (best.pose, *others):
        view = templates.nearest(pose, recording)
        near_symmetries.append(replace(best, pose=pose, promise=1.0, view=templates.views[view]))
        scores.append(templates.whole[view] @ look.through(near_symmetries[-1].virtual).ravel())
    silhouettes = _silhouettes(frame, near_symmetries)
    merits = np.array(scores) / max(scores[0], 0.05) + SILHOUETTE / SCORE * silhouettes
    # Tokens change as they turn, so the turn that covers the object best is tried whatever they say.
    merits[silhouettes.argmax()] += SILHOUETTE * silhouettes.max() > CLEAR_LEAD
    if best.texture >= PROVEN:
        return [near_symmetries[n] for n in np.argsort(-merits) if merits[n] > CLOSE]
    for number in np.argsort(-merits)[: min(SCREENED, np.sum(merits > POSSIBLE))]:
        surface = surface_of(near_symmetries[number].view, is_grey(frame.image))
        fit = surface.step(frame, surface.step(frame, near_symmetries[number].pose, wide=True).pose)
        merits[number] += max(0, fit.texture - 0.3)
    return [near_symmetries[n] for n in np.argsort(-merits) if merits[n] > POSSIBLE]


def _widened(hypothesis: PoseHypothesis) -> VirtualCamera:
    return VirtualCamera(hypothesis.virtual.rotation, hypothesis.virtual.spread * WIDER)


def _silhouettes(frame: Frame, hypotheses: list[PoseHypothesis]) -> Array:
    if len(hypotheses) == 1:
        return np.zeros(1)
    return silhouette_fits(frame, _widened(hypotheses[0]), [transform(one.pose, one.view.rim) for one in hypotheses])
