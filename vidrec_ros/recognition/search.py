"""Search a whole image for taught objects that are not yet followed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box
from vidrec_ros.recognition.gaze import IMAGE_UP, MARGIN, Gaze
from vidrec_ros.recognition.matching import match
from vidrec_ros.recognition.proposals import Proposal, propose
from vidrec_ros.recognition.sighting import Sighting
from vidrec_ros.recognition.verification import Verifier

PROPOSALS = 14
MISSES = 5  # proposals that may come to nothing, before a search ends
ROLLS = np.arange(1, 8) * math.tau / 8
WORTH_ROLLING = 0.5  # a proposal's score
MAX_REST = 4  # searches for which a spot that keeps failing is passed over
MASK_WIDTH = 80
OVERLAP = 0.55  # of the smaller of two objects' masks, above which only one can be real


def upright_gaze(frame: Frame, box: Box) -> Gaze:
    return Gaze.on_box(frame, box, IMAGE_UP if frame.up is None else frame.up)


def mask_of(frame: Frame, sightings: Iterable[Sighting]) -> Array:
    """A small image of the frame, 1 where these objects are."""
    height, width = frame.image.shape[:2]
    mask = np.zeros((max(1, MASK_WIDTH * height // width), MASK_WIDTH), np.float32)
    for sighting in sightings:
        outline = np.clip(sighting.outline(frame) * MASK_WIDTH / width, -1000, 1000)
        cv2.fillPoly(mask, [outline.astype(np.int32)], 1)
    return mask


def collide(frame: Frame, a: Sighting, b: Sighting) -> bool:
    """Whether two sightings claim the same pixels. One object may hide part of another, but then both fit well."""
    if not a.box(frame).intersection(b.box(frame)).area:
        return False
    first, second = mask_of(frame, [a]), mask_of(frame, [b])
    limit = 0.85 if a.label != b.label and min(a.evidence, b.evidence) > 4 else OVERLAP
    return bool((first * second).sum() > limit * min(first.sum(), second.sum()))


@dataclass
class Spot:
    """A place that looked like an object, and was none."""

    box: Box
    tries: int = 0
    rest: int = 0
    rolled: int = 0  # tries left until other rolls are tried again


class Search:
    """Remembers its failures, so that an untaught object in view doesn't use up every search."""

    def __init__(self, verifier: Verifier, thorough: bool) -> None:
        self._verifier, self._thorough = verifier, thorough
        self._spots: list[Spot] = []
        self.unfinished = False  # the last search left a good proposal untried

    def run(self, frame: Frame, known: Sequence[Sighting]) -> list[Sighting]:
        found: list[Sighting] = []
        taken, failed, spots = mask_of(frame, known), [], []
        proposals = propose(self._verifier.gallery, frame, taken, PROPOSALS)
        for proposal in proposals:
            spot = self._spot(proposal)
            spots.append(spot)
            if spot.rest or len(failed) >= MISSES * (1 + self._thorough) or self._explained(frame, proposal, found):
                spot.rest = max(0, spot.rest - 1)
            elif not self._keep(frame, self._upright(frame, self._gaze(frame, proposal)), found, known):
                spot.tries, spot.rest, spot.rolled = spot.tries + 1, min(spot.tries, MAX_REST), spot.rolled - 1
                failed.append((proposal, spot))
        # TF's up is only a hint: objects fall over.
        open_cases = [case for case in failed if case[1].rolled < 0 and not self._explained(frame, case[0], found)]
        for proposal, spot in open_cases[: 1 + (frame.fixed_from_camera is None) + self._thorough]:
            if proposal.score > WORTH_ROLLING or not (known or found):
                spot.rolled = 2
                self._keep(frame, self._rolled(frame, self._gaze(frame, proposal)), found, known)
        untried = (
            proposal
            for proposal, spot in zip(proposals, spots, strict=True)
            if not spot.tries and proposal.score > WORTH_ROLLING
        )
        self.unfinished = any(not self._explained(frame, proposal, found) for proposal in untried)
        self._spots = [] if self._thorough else spots
        return found

    def in_hint(self, frame: Frame, hint: Box) -> Sighting:
        """The best class and pose for a box that the user says holds a taught object."""
        gaze = upright_gaze(frame, hint)
        best = self._verifier.verify(frame, self._verifier.locate(frame, gaze, insist=True), gaze)
        return other if not best.accepted and (other := self._rolled(frame, gaze)).sure else best

    def _upright(self, frame: Frame, gaze: Gaze) -> Sighting:
        return self._verifier.verify(frame, self._verifier.locate(frame, gaze))

    def _rolled(self, frame: Frame, gaze: Gaze) -> Sighting:
        looks = (match(self._verifier.gallery, frame, gaze.moved(np.zeros(2), 1, roll), turn=True) for roll in ROLLS)
        best = max(looks, key=self._verifier.appearance)
        found = self._verifier.verify(frame, self._verifier.locate(frame, best.gaze, turn=True))
        # The best of many tries is more often good by chance.
        return replace(found, evidence=found.evidence - 1.5)

    def _spot(self, proposal: Proposal) -> Spot:
        earlier = max(self._spots, key=lambda spot: spot.box.iou(proposal.box), default=None)
        if earlier is None or earlier.box.iou(proposal.box) < 0.4:
            return Spot(proposal.box)
        return Spot(proposal.box, earlier.tries, earlier.rest, earlier.rolled)

    @staticmethod
    def _gaze(frame: Frame, proposal: Proposal) -> Gaze:
        return upright_gaze(frame, proposal.box).moved(np.zeros(2), 1 / MARGIN)

    @staticmethod
    def _explained(frame: Frame, proposal: Proposal, found: list[Sighting]) -> bool:
        """Whether the proposal's middle lies on an object that is beyond doubt."""
        mask = mask_of(frame, [sighting for sighting in found if sighting.sure])
        x, y, width, height = np.multiply(proposal.box, MASK_WIDTH / frame.bounds.width)
        rows, columns = (
            slice(max(0, int(low + side / 4)), int(low + 3 * side / 4) + 1) for low, side in ((y, height), (x, width))
        )
        return bool(mask[rows, columns].sum() > 0.4 * mask[rows, columns].size)

    @staticmethod
    def _keep(frame: Frame, new: Sighting, found: list[Sighting], known: Sequence[Sighting]) -> bool:
        """Add it, if it is accepted and better than all that it collides with."""
        if not new.accepted:
            return False
        if any(other.evidence >= new.evidence and collide(frame, new, other) for other in [*found, *known]):
            return False
        found[:] = [*(other for other in found if not collide(frame, new, other)), new]
        return True
