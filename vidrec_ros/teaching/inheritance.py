"""What a class takes over from the one that it replaces: the object frame, and the grasps that were shown."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import Pose, about_z, invert, rigid, turn_between
from vidrec_ros.objects.grasps import SAME_PLACE, is_same_pose
from vidrec_ros.objects.handover import Handover
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.teaching.poses.earlier_frame import Alignment, EarlierFrame
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.solid import Shape

SAME_SCALE = 0.04
SAME_EXTENT = 0.07  # of the longest
UNSEEN_TURN = math.radians(1.5)  # the alignment's own error
SAME_SIDE_UP = math.radians(5)


class Inheritance:
    """Make it once the scans share one frame."""

    def __init__(self, earlier: ObjectModel, scans: list[Scan], instances: int, network: Network | None) -> None:
        self._earlier, self._is_category = earlier, instances > 1
        self._member = scans[0]  # the one that was aligned
        self._alignment: Alignment | None = None
        if all(scan.solid for scan in scans):
            self._align(EarlierFrame(earlier, network), [scans] if instances == 1 else [[scan] for scan in scans])

    def _align(self, frame: EarlierFrame, objects: list[list[Scan]]) -> None:
        for scans in objects:
            found = frame.find([view for scan in scans for view in scan.views])
            if found and self._earlier.size and self._earlier.instances == 1 and scans[0].size is not None:
                found = found._replace(scale=1.0) if self._has_same_size(scans[0], found) else None
            if found:
                self._member, self._alignment = scans[0], found
                return

    def _has_same_size(self, scan: Scan, found: Alignment) -> bool:
        """Extents are compared where both are known: two plain boxes can fit each other's views."""
        mesh, shape = self._earlier.mesh, scan.shape
        if mesh and shape and not (self._earlier.doubts or scan.doubts or len(shape.open_extents)):
            extents = shape.mesh.reframed(found.earlier_from_new).size
            if np.abs(extents - mesh.size).max() > SAME_EXTENT * mesh.size.max():
                return False
        return abs(found.scale - 1) < SAME_SCALE

    def keep_frame(self, shape: Shape) -> Pose:
        """The change that gives the scans the earlier frame, as far as that leaves z up and the origin sound."""
        if self._alignment is None or is_same_pose(wanted := self._alignment.earlier_from_new, np.eye(4)):
            return np.eye(4)
        if wanted[2, 2] < math.cos(SAME_SIDE_UP):
            return np.eye(4)
        turn = about_z(math.atan2(wanted[1, 0] - wanted[0, 1], wanted[0, 0] + wanted[1, 1]))
        if self._is_category:  # each member has its own middle
            return turn
        # A doubtful class's origin was not known, and a category's was no one object's.
        needs_origin = self._earlier.doubts or self._earlier.instances > 1
        shift = -shape.mesh.reframed(turn).bounds.mean(0) if needs_origin else wanted[:3, 3]
        return rigid(turn[:3, :3], shift)

    def handover(self, taught: ObjectModel, change: Pose) -> Handover | None:
        """Once the scans were reframed by `change`, and made this class. None if grasps would have no place."""
        member_size = self._member.size
        if self._alignment is None or not (self._earlier.size and taught.size) or member_size is None:
            return None
        to_class_size = math.hypot(*taught.size) / math.hypot(*member_size) if taught.instances > 1 else 1.0
        moved = change @ invert(self._alignment.earlier_from_new)
        moved[:3, 3] *= to_class_size
        scale = to_class_size / self._alignment.scale
        # Within the alignment's own error nothing moves, or grasps would drift with each teaching.
        return Handover(
            self._earlier, np.eye(4) if _is_nothing(moved) else moved, 1.0 if abs(scale - 1) < 0.01 else scale
        )


def _is_nothing(change: Pose) -> bool:
    return math.hypot(*change[:3, 3]) < SAME_PLACE and turn_between(change, np.eye(4)) < UNSEEN_TURN


def about_inheritance(taught: ObjectModel, earlier: ObjectModel, handover: Handover | None) -> Iterator[str]:
    """Lines for the report."""
    carried = list(taught.shown_grasps)
    if handover is None:
        yield "no metric alignment with the earlier model was found, so its object frame may differ"
        if taught.declared_grasps:
            yield f"warning: check the declared grasps in this frame: {' '.join(taught.declared_grasps)}"
    elif _is_nothing(moved := handover.new_from_earlier):
        yield "keeps the earlier model's object frame"
    else:
        turn, shift = math.degrees(turn_between(moved, np.eye(4))), 1000 * math.hypot(*moved[:3, 3])
        yield f"its object frame is {turn:.0f}° and {shift:.0f} mm from the earlier model's"
    if carried:
        yield f"shown grasps carried over: {' '.join(carried)}"
    if declared := [name for name in earlier.shown_grasps if name in taught.grasps and name not in carried]:
        yield f"earlier grasps that object.yaml now sets: {' '.join(declared)}"
    if left := [name for name in earlier.shown_grasps if name not in taught.grasps]:
        yield f"warning: shown grasps not carried over: {' '.join(left)}; show them again"
