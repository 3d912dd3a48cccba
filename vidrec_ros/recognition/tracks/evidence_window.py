"""What an object's last K looks, taken together, say of its class and its pose."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from vidrec_ros.geometry import Array, Pose, Viewpoint, invert
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.objects.symmetry import DISTINCT
from vidrec_ros.recognition.detection.alternatives import CLEAR_LEAD
from vidrec_ros.recognition.hypothesis import PoseHypothesis, Rival

SAME_VIEW = math.radians(8)  # a look from no further than this repeats an earlier one, with its errors
FADING = 0.6  # what a look counts for, beside the next one
LASTING = 3.0  # the most log odds that an earlier look keeps, so that a clear new one can overturn it


class Contest(NamedTuple):
    """One look's comparison. Its poses are in the frame of the tracked object, and so move with it."""

    direction: Array  # to the camera
    entries: tuple[Rival, ...]  # the winner first
    rest: float  # how far behind is whatever was not tried
    lasting: float  # the most that it counts for, once it is not the newest

    def rebased(self, new_from_old: Pose) -> Contest:
        entries = tuple(entry.carried(new_from_old) for entry in self.entries)
        return self._replace(direction=new_from_old[:3, :3] @ self.direction, entries=entries)


class EvidenceWindow:
    def __init__(self, length: int, classes: Sequence[ObjectModel]) -> None:
        self._length, self._classes = length, classes
        self._contests: list[Contest] = []  # the newest first
        self._standings: list[Rival] = []

    def clear(self) -> None:
        self._contests, self._standings = [], []

    def add(self, winner: PoseHypothesis, tracked: Pose) -> None:
        entries = (Rival(winner.label, winner.pose, 0.0), *winner.rivals)
        direction = Viewpoint.from_pose(tracked).direction
        ties = [rival.behind for rival in winner.rivals if rival.label == winner.label and rival.behind < CLEAR_LEAD]
        # A look that cannot tell two poses apart says as little against a third, and soon gives way to a better one.
        rest, lasting = max(min([winner.evidence, *ties]), 0.0), CLEAR_LEAD if ties else LASTING
        newest = Contest(direction, tuple(it.carried(invert(tracked)) for it in entries), rest, lasting)
        distinct = (old for old in self._contests if old.direction @ direction < math.cos(SAME_VIEW))
        self._contests = [newest, *distinct][: self._length]
        self._tally()

    def rebase(self, old: Pose, new: Pose) -> None:
        """The track has gone over to another pose."""
        self._contests = [contest.rebased(invert(new) @ old) for contest in self._contests]
        self._tally()

    def turn_since_look(self, tracked: Pose) -> float:
        """By how much the viewpoint has changed since the newest look."""
        if not self._contests:
            return math.pi
        return Viewpoint.from_pose(tracked).angle_to(Viewpoint.from_direction(self._contests[0].direction))

    def standings(self, tracked: Pose) -> list[Rival]:
        """Every class and pose that was ever close, with how far it is behind in all the looks together."""
        return [entry.carried(tracked) for entry in self._standings]

    def same(self, a: Rival, b: Rival) -> bool:
        return a.label == b.label and self._classes[a.label].symmetry.turn_apart(a.pose, b.pose) < DISTINCT

    def _tally(self) -> None:
        candidates: list[Rival] = []
        for entry in (entry for contest in self._contests for entry in contest.entries):
            if not any(self.same(entry, other) for other in candidates):
                candidates.append(entry)
        self._standings = [candidate._replace(behind=self._total(candidate)) for candidate in candidates]

    def _total(self, candidate: Rival) -> float:
        newest, *earlier = (
            min((entry.behind for entry in contest.entries if self.same(entry, candidate)), default=contest.rest)
            for contest in self._contests
        )
        kept = map(min, earlier, (contest.lasting for contest in self._contests[1:]))
        return newest + sum(FADING**age * behind for age, behind in enumerate(kept, 1))
