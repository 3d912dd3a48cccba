"""Search a whole image for taught objects that are not yet followed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box
from vidrec_ros.recognition.detection.matching import match
from vidrec_ros.recognition.detection.proposals import Proposal, propose
from vidrec_ros.recognition.detection.verification import locate, reconsider, verify
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.occupancy import collide, mask_of, share_in_middle
from vidrec_ros.virtual_camera import IMAGE_UP, MARGIN, VirtualCamera

PROPOSALS, RECONSIDERED = 24, 2
# Proposals that may come to nothing before a search ends: of a lone image, a video's first frame, and a later one.
ALONE, FIRST, LATER = 10, 4, 2
ROLLS = np.arange(1, 8) * math.tau / 8
STRONG = 0.65  # a proposal's score
FRESH, TRIED = 0.3, 0.12  # added to its score for being new in view, and taken off for each earlier failure


def upright_on(frame: Frame, box: Box) -> VirtualCamera:
    return VirtualCamera.on_box(frame, box, IMAGE_UP if frame.up is None else frame.up)


@dataclass
class Spot:
    """A place that looks like an object. Its failures fade, since the next view of it may be a better one."""

    proposal: Proposal
    upright: float = 0.0
    rolled: float = 0.0

    def virtual(self, frame: Frame) -> VirtualCamera:
        return upright_on(frame, self.proposal.box).moved(np.zeros(2), 1 / MARGIN)


class Search:
    """Remembers its failures, so that an untaught object in view doesn't use up every search."""

    def __init__(self, gallery: Gallery, alone: bool) -> None:
        self._gallery, self._alone = gallery, alone
        self._spots: list[Spot] = []
        self.unfinished = False  # the last search left a strong proposal untried

    def run(
        self, frame: Frame, known: Sequence[PoseHypothesis], doubtful: Sequence[PoseHypothesis], fresh: Array | None
    ) -> list[PoseHypothesis]:
        """`fresh` is a mask of what has come into view since the last search, if there was one."""
        again = (reconsider(self._gallery, frame, hypothesis) for hypothesis in doubtful[:RECONSIDERED])
        found = [hypothesis for hypothesis in again if hypothesis.accepted]

        def is_open(spot: Spot) -> bool:
            _, label, box = spot.proposal
            own = (one.box(frame) for one in found if one.label == label and one.evidence > 1)
            if any(box.intersection(other).area > 0.6 * min(box.area, other.area) for other in own):
                return False
            return share_in_middle(mask_of(frame, [one for one in found if one.sure]), frame, box) < 0.4

        def promise(spot: Spot) -> float:
            new = 0 if fresh is None else share_in_middle(fresh, frame, spot.proposal.box)
            return spot.proposal.score + FRESH * min(1, 3 * new) - TRIED * spot.upright

        proposals = propose(self._gallery, frame, mask_of(frame, known), PROPOSALS)
        self._spots = spots = sorted(map(self._spot, proposals), key=promise, reverse=True)
        misses = ALONE if self._alone else FIRST if fresh is None else LATER
        for spot in spots:
            if misses and is_open(spot):
                spot.upright += 1
                hypothesis = verify(self._gallery, frame, locate(self._gallery, frame, spot.virtual(frame)))
                misses -= not self._keep(frame, hypothesis, found, known)

        # TF's up is only a hint: objects fall over. Without TF, the camera's roll is anyone's guess.
        failed = [spot for spot in spots if spot.upright > 0.5 and spot.rolled < 0.3 and is_open(spot)]
        failed.sort(key=lambda spot: -spot.proposal.score)
        for rank, spot in enumerate(failed[: 1 + (frame.up is None) + self._alone]):
            if spot.proposal.score > STRONG or (rank == 0 and frame.up is None and not (known or found)):
                spot.rolled = 1
                self._keep(frame, self._rolled(frame, spot.virtual(frame)), found, known)
        self.unfinished = any(spot.proposal.score > STRONG and not spot.upright and is_open(spot) for spot in spots)
        return found

    def in_hint(self, frame: Frame, hint: Box, any_roll: bool) -> PoseHypothesis:
        """The best class and pose for a box that the user says holds a taught object."""
        virtual = upright_on(frame, hint)
        best = verify(self._gallery, frame, locate(self._gallery, frame, virtual, insist=True), virtual)
        return other if any_roll and not best.accepted and (other := self._rolled(frame, virtual)).sure else best

    def _rolled(self, frame: Frame, virtual: VirtualCamera) -> PoseHypothesis:
        looks = (match(self._gallery, frame, virtual.moved(np.zeros(2), 1, roll), turn=True) for roll in ROLLS)
        best = max(looks, key=lambda look: look.appearance)
        found = verify(self._gallery, frame, locate(self._gallery, frame, best.virtual, turn=True))
        # The best of many tries is more often good by chance.
        return replace(found, evidence=found.evidence - 1)

    def _spot(self, proposal: Proposal) -> Spot:
        earlier = [] if self._alone else [spot for spot in self._spots if spot.proposal.box.iou(proposal.box) > 0.3]
        upright, rolled = np.max([(0, 0), *((spot.upright, spot.rolled) for spot in earlier)], 0)
        return Spot(proposal, 0.8 * upright, 0.8 * rolled)

    @staticmethod
    def _keep(frame: Frame, new: PoseHypothesis, found: list[PoseHypothesis], known: Sequence[PoseHypothesis]) -> bool:
        """Add it, if it is accepted and better than all that it collides with."""
        if not new.accepted:
            return False
        if any(other.evidence >= new.evidence and collide(frame, new, other) for other in [*found, *known]):
            return False
        found[:] = [*(other for other in found if not collide(frame, new, other)), new]
        return True
