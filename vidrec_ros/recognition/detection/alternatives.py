"""Choose among the poses that fit one object, and say which others come close."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Viewpoint, rigid, rotation_between
from vidrec_ros.objects.symmetry import DISTINCT
from vidrec_ros.recognition.detection.fitting import (
    PROVEN,
    RELIEF,
    fitted_afresh,
    looked_at,
    polished,
    refined,
    weighed,
)
from vidrec_ros.recognition.detection.matching import CLOSE, FAR_ASIDE, POSSIBLE, Look, Match, match
from vidrec_ros.recognition.detection.silhouettes import covering
from vidrec_ros.recognition.detection.turns import likely_turns, unjudged_turns
from vidrec_ros.recognition.evidence import FITTED
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import SURE, PoseHypothesis, Rival

STARTS, APART = 3, 0.5  # poses that one look suggests; radians between them
ASIDE = 0.2  # how far the best pose may be from the look that judges it
CLEAR_LEAD, FAR_BEHIND = 1.2, 2.5  # in evidence
CONVINCING = 1.6  # evidence that makes a pose graspable, with a little to spare
WORTH_A_LOOK, WORTH_TURNING = -1.5, -0.7  # presence, below which neither a closer look nor a turn mends a fit
TIED, SAME_TEXTURE = 0.4, 0.06  # a lead that no window adds up to a clear one; a difference of correlations
TURNS, FINALISTS = 2, 4
OVERHEAD = 0.35  # radians of zenith


def best_of(gallery: Gallery, frame: Frame, look: Look, starts: Iterable[PoseHypothesis]) -> PoseHypothesis:
    """The best fit from these starts, or from those that they lead to. The others are its rivals."""
    trials = Trials(gallery, frame, look)
    trials.fit(starts)
    if trials.best.presence < WORTH_A_LOOK:
        return trials.best
    if trials.best.evidence < CONVINCING or look.distance_to(trials.best.virtual) > ASIDE:
        trials.look_closer()
    if trials.best.presence < WORTH_TURNING:
        return trials.best
    trials.fit(distinct(gallery, likely_turns(gallery, frame, trials.best, trials.look), trials.fits, TURNS))

    winner = _winner(gallery, frame, trials.finalists())
    if mirrored := _mirrored(winner):
        trials.fit([mirrored])
        winner = _winner(gallery, frame, trials.finalists())
    if winner.accepted and not winner.sure:  # a fit to a part of the object converges slowly
        winner = max(winner, refined(gallery, frame, winner, rough=True), key=lambda one: one.evidence)
    beaten = distinct(gallery, trials.fits, trials.finalists(), len(trials.fits))
    outsiders = (Rival(one.label, one.pose, max(trials.best.evidence - one.evidence, CLEAR_LEAD)) for one in beaten)
    winner = replace(winner, rivals=(*winner.rivals, *outsiders))
    if not winner.accepted:
        return winner
    winner = polished(gallery, frame, winner)
    return replace(winner, rivals=(*winner.rivals, *unjudged_turns(gallery, winner)))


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
            if len(self.fits) >= 2 and self.best.presence < WORTH_A_LOOK:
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
    merits += covering(frame, finalists)
    merits += RELIEF * np.array([one.relief for one in finalists])
    best, *others = np.argsort(-merits)
    for n in (n for n in others if _looks_the_same(gallery, finalists[best], finalists[n])):
        merits[n] = max(merits[n], merits[best] - TIED)
    rivals = (Rival(finalists[n].label, finalists[n].pose, float(merits[best] - merits[n])) for n in others)
    return replace(finalists[best], rivals=tuple(rivals))


def _looks_the_same(gallery: Gallery, best: PoseHypothesis, rival: PoseHypothesis) -> bool:
    """An underside often does after a turn. Then a lead only says which pose has the nearer taught view."""
    fits_as_well = rival.texture > max(PROVEN, best.texture - SAME_TEXTURE) and rival.outline > 0.8 * best.outline
    return fits_as_well and len(gallery.classes[best.label].taught_ups) > 1


def _mirrored(best: PoseHypothesis) -> PoseHypothesis | None:
    """Seen from nearly above, a plain object looks much the same when it leans the other way."""
    viewpoint = Viewpoint.from_pose(best.pose)
    if best.standing or best.texture >= PROVEN or viewpoint.zenith > OVERHEAD:
        return None
    turn = rigid(rotation_between(viewpoint.direction * (-1, -1, 1), viewpoint.direction))
    return replace(best, pose=best.pose @ turn, promise=1.0)
