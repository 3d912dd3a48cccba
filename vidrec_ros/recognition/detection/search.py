"""Search a whole image for taught objects that are not yet followed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box
from vidrec_ros.recognition.detection.fitting import polished
from vidrec_ros.recognition.detection.heat import Heat, heat_of
from vidrec_ros.recognition.detection.matching import match
from vidrec_ros.recognition.detection.proposals import Proposal, ends_of, propose
from vidrec_ros.recognition.detection.rows import found_at, places_beside
from vidrec_ros.recognition.detection.verification import HOPELESS, locate, look_again, reconsider, verify
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.occupancy import collide, mask_of, share_in_middle
from vidrec_ros.virtual_camera import IMAGE_UP, VirtualCamera

PROPOSALS = 12
# Proposals that may come to nothing before a search ends: of a first frame, and of a later one.
FIRST, LATER = 4, 2
MAX_TRIES = 40
NEAR_MISS = -1.0  # log odds of presence
GLANCE = 0.5  # what a miss counts for, if it needed no fit
SAME_PLACE, SAME_SQUARE = 0.8, 0.95  # overlaps of boxes
WARM = 0.15  # the heat without which no neighbour is looked for
FAINT = 0.3  # the appearance that an object keeps at any roll
ROLLS = np.radians([90, 180, 270])
STRONG = 0.8  # a proposal's score, from which it is also tried rolled, and in parts
ANOTHER = 0.7  # of its score, once one of its class is found
FRESH, TRIED = 0.3, 0.12  # added to its score for being new in view, and taken off for each earlier failure


def upright_on(frame: Frame, box: Box) -> VirtualCamera:
    return VirtualCamera.on_box(frame, box, IMAGE_UP if frame.up is None else frame.up)


def _close_up(frame: Frame, end: int) -> Box:
    """Nearly the largest square in the image: in its middle at 0, or at its ends at -1 and 1."""
    side, longer_axis = 0.9 * min(frame.bounds[2:]), np.eye(2)[np.argmax(frame.bounds[2:])]
    return Box.square(frame.bounds.centre + end * (frame.bounds.centre - 0.3 * side) * longer_axis, side)


class Request(NamedTuple):
    frame: Frame
    known: Sequence[PoseHypothesis] = ()
    doubtful: Sequence[PoseHypothesis] = ()  # to be compared with their rivals again
    fresh: Array | None = None  # a mask of what has come into view since the last search; None for a first one


class Outcome(NamedTuple):
    found: list[PoseHypothesis]
    unfinished: bool  # a strong proposal is left untried


@dataclass
class Spot:
    """A place that looks like an object. Its failures fade, since the next view of it may be a better one."""

    proposal: Proposal
    upright: float = 0.0
    rolled: float = 0.0
    part: bool = False  # of a proposal that failed as a whole
    done: bool = True  # another look there would find nothing new
    appearance: float = 0.0  # upright, in this search

    @property
    def may_be_a_row(self) -> bool:
        """Strong, somewhat like its class, and not tried before."""
        return self.proposal.score > STRONG and self.appearance > HOPELESS[0] and self.upright < 1.5

    def settles(self, other: Proposal) -> bool:
        """Whether a look there would only repeat this one."""
        overlap = other.box.iou(self.proposal.box)
        return other.labels[0] in self.proposal.labels and overlap > (0.5 if self.done else SAME_SQUARE)

    def virtual(self, frame: Frame) -> VirtualCamera:
        """With a margin, since a hidden part has no heat."""
        return upright_on(frame, self.proposal.box)


@dataclass
class Findings:
    """What one search has found, beside the objects that were known."""

    frame: Frame
    known: Sequence[PoseHypothesis]
    new: list[PoseHypothesis]

    def has(self, label: int) -> bool:
        return any(one.label == label for one in (*self.known, *self.new))

    def taken(self) -> Array:
        return mask_of(self.frame, [*self.known, *(one for one in self.new if one.evidence > 0)])

    def is_free(self, place: PoseHypothesis) -> bool:
        box = place.box(self.frame)
        return all(one.box(self.frame).iou(box) < SAME_PLACE for one in (*self.known, *self.new))

    def add(self, one: PoseHypothesis) -> bool:
        """Unless it is not accepted, or collides with a better one."""
        if not (one.accepted and one.is_within(self.frame)):
            return False
        colliding = [other for other in (*self.known, *self.new) if collide(self.frame, one, other)]
        if any(other.evidence >= one.evidence for other in colliding):
            return False
        self.new = [*(other for other in self.new if other not in colliding), one]
        return True


class Search:
    """Remembers its failures, so that an untaught object in view doesn't use up every search."""

    def __init__(self, gallery: Gallery, alone: bool) -> None:
        self._gallery, self._alone = gallery, alone
        self._spots: list[Spot] = []
        self._end = 1

    def run(self, request: Request) -> Outcome:
        frame, known, doubtful, fresh = request
        if fresh is None:
            self._spots, self._end = [], 1
        again = (reconsider(self._gallery, frame, hypothesis) for hypothesis in doubtful)
        found = Findings(frame, known, [hypothesis for hypothesis in again if hypothesis.accepted])
        heat = heat_of(self._gallery, frame)
        self._try_upright(frame, heat, found, fresh)
        self._try_rolled(frame, found)
        self._try_rows(frame, heat, found)
        if not (found.known or found.new):
            self._try_close_up(frame, found)
        elif not self._alone:
            self._try_near_edge(frame, found)
        if self._alone:  # no next frame will refine them further
            found.new = [polished(self._gallery, frame, one) if one.fit else one for one in found.new]
        unfinished = any(spot.proposal.score > STRONG and not spot.upright for spot in self._spots)
        return Outcome(found.new, unfinished)

    def _try_upright(self, frame: Frame, heat: Heat, found: Findings, fresh: Array | None) -> None:
        tried: list[Spot] = []

        def promise(spot: Spot) -> float:
            new = 0 if fresh is None else share_in_middle(fresh, frame, spot.proposal.box)
            score = spot.proposal.score * (ANOTHER if found.has(spot.proposal.labels[0]) else 1)
            return score + FRESH * min(1, 3 * new) - TRIED * spot.upright

        def untried() -> list[Spot]:
            """What is found explains its heat, so that what is left shows a neighbour."""
            proposals = propose(self._gallery, heat, frame, found.taken(), PROPOSALS)
            new = (one for one in proposals if not any(old.settles(one) for old in tried))
            return sorted(map(self._spot, new), key=promise, reverse=True)

        spots = untried()
        misses_left: float = FIRST if fresh is None else LATER
        while spots and (misses_left > 0 or spots[0].part) and len(tried) < MAX_TRIES:
            tried.append(spot := spots.pop(0))
            spot.upright += 1
            located = locate(self._gallery, frame, spot.virtual(frame), spot.proposal.labels)
            spot.appearance = located.appearance
            hypothesis = self._with_second_look(frame, verify(self._gallery, frame, located))
            added = found.add(hypothesis)
            if added and hypothesis.evidence > 0:
                # The squares that held it may hold a neighbour too.
                for old in tried:
                    old.done &= not old.proposal.box.contains(hypothesis.box(frame).centre)
            if added:
                spots = untried()
            elif not spot.part:
                misses_left -= 1 if hypothesis.cues else GLANCE
            if spot.done and spot.may_be_a_row:
                spots[:0] = (Spot(end, part=True) for end in ends_of(heat, frame, spot.proposal))
        self._spots = tried + spots

    def _with_second_look(self, frame: Frame, first: PoseHypothesis) -> PoseHypothesis:
        """A lone image has no next frame in which a near miss could be bettered."""
        if first.accepted or not (self._alone and first.fit and first.presence > NEAR_MISS):
            return first
        return max(first, look_again(self._gallery, frame, first), key=lambda one: one.evidence)

    def _try_rolled(self, frame: Frame, found: Findings) -> None:
        """TF's up is only a hint: objects fall over. Without TF, the camera's roll is anyone's guess."""
        taken = found.taken()
        failed = (spot for spot in self._spots if spot.upright > 0.5 and spot.rolled < 0.3)
        unexplained = (spot for spot in failed if share_in_middle(taken, frame, spot.proposal.box) < 0.25)
        spot = max(unexplained, key=lambda spot: spot.proposal.score, default=None)
        if spot and (spot.proposal.score > STRONG or not (found.known or found.new)):
            spot.rolled = 1
            if rolled := self._rolled(frame, spot.virtual(frame), 0.9 * spot.appearance, spot.proposal.labels):
                found.add(rolled)

    def _try_rows(self, frame: Frame, heat: Heat, found: Findings) -> None:
        waiting = list(found.new)
        while waiting and len(found.new) < MAX_TRIES:
            for place in places_beside(self._gallery, frame, one := waiting.pop()):
                worth_a_fit = found.is_free(place) and heat.at(place.label, frame, place.box(frame).centre) > WARM
                if worth_a_fit and (other := found_at(self._gallery, frame, place, one)) and found.add(other):
                    waiting.append(other)

    def _try_close_up(self, frame: Frame, found: Findings) -> None:
        """An object that fills the view has no heat, being the image's own background."""
        virtual = upright_on(frame, _close_up(frame, 0))
        located = locate(self._gallery, frame, virtual)
        if found.add(verify(self._gallery, frame, located)) or located.appearance < FAINT:
            return
        if rolled := self._rolled(frame, virtual, located.appearance):
            found.add(rolled)

    def _try_near_edge(self, frame: Frame, found: Findings) -> None:
        """A near object beside the others has as little heat. Each search looks at one end of the image."""
        self._end = -self._end
        box = _close_up(frame, self._end)
        if share_in_middle(found.taken(), frame, box) < 0.5:
            found.add(verify(self._gallery, frame, locate(self._gallery, frame, upright_on(frame, box))))

    def in_hint(self, frame: Frame, hint: Box, any_roll: bool) -> PoseHypothesis:
        """The best class and pose for a box that the user says holds a taught object."""
        virtual = upright_on(frame, hint)
        best = verify(self._gallery, frame, locate(self._gallery, frame, virtual, insist=True), virtual)
        rolled = self._rolled(frame, virtual, 0.9 * best.appearance) if any_roll and best.evidence < 0 else None
        return rolled if rolled and rolled.sure else best

    def _rolled(
        self, frame: Frame, virtual: VirtualCamera, upright: float, labels: Sequence[int] = ()
    ) -> PoseHypothesis | None:
        """None unless its appearance at some roll beats the `upright` one."""
        looks = (match(self._gallery, frame, virtual.moved(np.zeros(2), 1, roll), labels, turn=True) for roll in ROLLS)
        best = max(looks, key=lambda look: look.appearance)
        if best.appearance <= upright:
            return None
        found = verify(self._gallery, frame, locate(self._gallery, frame, best.virtual, labels, turn=True))
        # The best of many tries is more often good by chance.
        return replace(found, presence=found.presence - 1, evidence=found.evidence - 1)

    def _spot(self, proposal: Proposal) -> Spot:
        earlier = [] if self._alone else [spot for spot in self._spots if spot.proposal.box.iou(proposal.box) > 0.3]
        upright, rolled = np.max([(0, 0), *((spot.upright, spot.rolled) for spot in earlier)], 0)
        return Spot(proposal, 0.8 * upright, 0.8 * rolled)
