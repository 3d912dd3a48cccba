"""Decide how a recording lies to another of the same object. Grasps hang on it, so any doubt gives no answer."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from vidrec_ros.geometry import Pose, invert
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.sides.fitting import FINE, ROUGH, Misses, Pair, Placement, is_new
from vidrec_ros.teaching.verdict import MayLackPart
from vidrec_ros.teaching.work import Work

SAME_TURN, SAME_SIDE = math.radians(6), math.radians(20)
UPRIGHT = math.cos(math.radians(10))
MAX_TANGENTS, MAX_OUTLINES, MAX_PRINT, MAX_HUE = 0.02, 0.05, 0.3, 0.3  # misses of one object's recordings
# A rival is ruled out by a miss of twice the other's, and this much more.
TANGENT_LEAD, OUTLINE_LEAD, PRINT_LEAD = 0.002, 0.01, 0.05
SAME_OUTLINES = 0.005  # both misses of the shape, below which neither recording lacks a part that the other has
SAME_PRINT = 0.03
AS_MUCH = 1.5  # times the surface that is compared
PLAINLY_OTHER, NEAR_CHANCE = 0.15, 0.6  # a miss of the print, and its share of what chance gives


class Unregistered(Exception):
    """The message says why, and what would help."""


@dataclass(frozen=True)
class Registrar:
    declared: Symmetry | None  # by the user, in the object frame
    work: Work

    def register(self, old: Scan, new: Scan, by_views: Pose | None) -> Placement:
        """Of scans with whole shapes. `by_views` is old_from_new, if their views agree that they stood on one side."""
        misses = self._placements(old, new, by_views)
        fitting = {one: miss for one, miss in misses.items() if _has_same_shape(miss) and _has_same_look(miss)}
        if not fitting and by_views is not None:
            return Placement(by_views)
        if not fitting:
            what = "colours" if any(map(_has_same_shape, misses.values())) else "shape or size"
            raise Unregistered(f"they differ in {what}, however it is turned; check each one's outlines, taught alone")
        left = [one for one, miss in fitting.items() if not any(_rules_out(other, miss) for other in fitting.values())]
        unturned = [fitting[one] for one in left if is_same_side(old, new, one.old_from_new)]
        # Turned over, a flat object shares too little to be ruled out. Only tops that match all over do that.
        is_unturned = len(unturned) == len(left) > 0 or any(miss.print < SAME_PRINT for miss in unturned)
        if by_views is not None and is_unturned:
            return Placement(by_views)
        best = min(left or fitting, key=lambda one: fitting[one].cost)
        if not left or not all(self._are_alike(old, new, best, one) for one in left):
            raise Unregistered(
                "they fit each other in several ways; add a recording on a side between the two, mark the object, "
                "or declare its `symmetry`"
            )
        if fitting[best].tangents < SAME_OUTLINES and fitting[best].outlines < SAME_OUTLINES:
            _vouch(old, new)
            _vouch(new, old)
        return best

    def _placements(self, old: Scan, new: Scan, by_views: Pose | None) -> dict[Placement, Misses]:
        assert old.shape and new.shape
        scale = (old.shape.mesh.volume / new.shape.mesh.volume) ** (1 / 3) if new.has_guessed_scale else 1.0
        rough, fine = Pair(old, new, ROUGH, scale), Pair(old, new, FINE, scale)
        starts = rough.starts() + ([] if by_views is None else [Placement(by_views)])
        distinct: list[Placement] = []
        gaps = {one: rough.tangent_miss(one) for one in self.work.map(rough.fitted, starts)}
        hopeless = min(1.5 * MAX_TANGENTS, 3 * (min(gaps.values()) + TANGENT_LEAD))
        for one, gap in gaps.items():
            if gap < hopeless and is_new(one, distinct, SAME_TURN / 2):
                distinct.append(one)
        placements = self.work.map(fine.fitted, distinct)
        return dict(zip(placements, self.work.map(fine.misses, placements), strict=True))

    def _are_alike(self, old: Scan, new: Scan, first: Placement, second: Placement) -> bool:
        """But for a symmetry. One that tips the object over guesses at its underside, so both scans must have it."""
        assert old.shape and new.shape
        a, b = first.old_from_new, second.old_from_new

        def by_old(symmetry: Symmetry) -> bool:
            return symmetry.turn_apart(invert(a), invert(b)) < SAME_TURN

        def by_new(symmetry: Symmetry) -> bool:
            return symmetry.turn_apart(a, b) < SAME_TURN

        if self.declared is not None:
            return by_old(self.declared)
        by_both = by_old(old.shape.symmetry) and by_new(new.shape.symmetry)
        return by_both or by_old(_upright_symmetry(old)) or by_new(_upright_symmetry(new))


def _vouch(witness: Scan, scan: Scan) -> None:
    if not witness.doubts:
        scan.doubts = [doubt for doubt in scan.doubts if not isinstance(doubt, MayLackPart)]


def is_same_side(old: Scan, new: Scan, old_from_new: Pose) -> bool:
    return bool(old.up @ old_from_new[:3, :3] @ new.up > math.cos(SAME_SIDE))


def _upright_symmetry(scan: Scan) -> Symmetry:
    assert scan.shape
    symmetry = scan.shape.symmetry
    return replace(symmetry, axes=tuple(axis for axis in symmetry.axes if abs(scan.up @ axis.direction) > UPRIGHT))


def _has_same_shape(miss: Misses) -> bool:
    return miss.tangents < MAX_TANGENTS and miss.outlines < MAX_OUTLINES


def _has_same_look(miss: Misses) -> bool:
    return miss.print < max(MAX_PRINT, NEAR_CHANCE * miss.chance) and miss.hue < MAX_HUE


def _rules_out(best: Misses, rival: Misses) -> bool:
    if rival.tangents > 2 * best.tangents + TANGENT_LEAD or rival.outlines > 2 * best.outlines + OUTLINE_LEAD:
        return True
    # A placement must not win for leaving less to compare.
    is_fair = rival.shared < AS_MUCH * best.shared
    is_plainly_other = rival.print > max(PLAINLY_OTHER, NEAR_CHANCE * rival.chance)
    return rival.print > 2 * best.print + PRINT_LEAD and (is_fair or is_plainly_other)
