"""Pairing a replay's answers with the truth."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

from vidrec_ros import metrics
from vidrec_ros.evaluation.replay import Replay
from vidrec_ros.evaluation.surfaces import SurfaceError
from vidrec_ros.evaluation.truth import Truth
from vidrec_ros.frame import ObjectPose
from vidrec_ros.objects.symmetry import Symmetry

MIN_IOU = 0.3
MISS_DEG = 180.0
POSITION_LIMIT_MM, ROTATION_LIMIT_DEG = 20, 10


@dataclass(frozen=True, eq=False)
class Case:
    """An object that should have been found, and what was."""

    truth: Truth
    found: ObjectPose | None
    symmetry: Symmetry = Symmetry()
    taken_for: str | None = None  # the class that was reported in its place

    def view_error(self, symmetry: Symmetry = Symmetry()) -> float:
        """In degrees."""
        if not (self.found and self.found.viewpoint and self.truth.viewpoint):
            return MISS_DEG
        return math.degrees(symmetry.view_error(self.found.viewpoint, self.truth.viewpoint))

    def pose_error(self) -> tuple[float, float]:
        """In millimetres and degrees."""
        if self.found is None or self.found.pose is None or self.truth.pose is None:
            return math.inf, MISS_DEG
        shift, turn = metrics.pose_error(self.found.pose, self.truth.pose)
        return 1000 * shift, math.degrees(turn)

    @property
    def is_graspable_and_right(self) -> bool:
        """Allowing for symmetry: a dataset's own, where it gives one."""
        found, truth = self.found, self.truth
        if not (found and found.graspable) or found.pose is None or truth.pose is None:
            return False
        symmetry = truth.surface.symmetry if truth.surface else self.symmetry
        return is_close(*Case(truth, replace(found, pose=symmetry.nearest(found.pose, truth.pose))).pose_error())

    @cached_property
    def surface_error(self) -> SurfaceError:
        found, truth = self.found, self.truth
        if found is None or found.pose is None or truth.pose is None or truth.surface is None:
            return SurfaceError()
        return truth.surface.error(found.pose, truth.pose, truth.camera)


@dataclass(eq=False)
class ScoredFrame:
    index: int
    targets: list[Case] = field(default_factory=list)
    bystanders: list[Case] = field(default_factory=list)
    phantoms: list[ObjectPose] = field(default_factory=list)  # answers that match no taught object, or one twice
    graspable_is_wrong: list[bool | None] = field(default_factory=list)  # for each graspable answer; None: unknown


@dataclass(eq=False)
class Scored:
    """One recording's frames."""

    name: str
    replay: Replay
    frames: list[ScoredFrame]

    @property
    def targets(self) -> list[Case]:
        return [case for frame in self.frames for case in frame.targets]


def is_close(millimetres: float, degrees: float) -> bool:
    return millimetres <= POSITION_LIMIT_MM and degrees <= ROTATION_LIMIT_DEG


def score_frame(
    index: int, truths: list[Truth], objects: list[ObjectPose], symmetries: dict[str, Symmetry]
) -> ScoredFrame:
    """`symmetries` has an entry for each taught class. The most confident answer is matched first."""
    frame = ScoredFrame(index, phantoms=sorted(objects, key=lambda found: -found.confidence))
    pairs = []
    taught = [truth for truth in truths if truth.class_name in symmetries]
    taught.sort(key=lambda truth: truth.hidden)  # or a hidden copy would claim the answer for one that shows
    for number, truth in enumerate(taught):
        alike = [found for found in frame.phantoms if found.class_name == truth.class_name]
        copies = [later for later in taught[number + 1 :] if later.class_name == truth.class_name]
        match = next((found for found in alike if _is_meant(found, truth, copies)), None)
        claimed = [match] if match else alike if truth.hidden else []
        frame.phantoms = [found for found in frame.phantoms if found not in claimed]
        if not truth.hidden and (truth.target or not truth.small):
            pairs.append((truth, match))
    for truth, match in pairs:
        rival = None if match else next((one.class_name for one in frame.phantoms if _overlaps(one, truth)), None)
        group = frame.targets if truth.target else frame.bystanders
        group.append(Case(truth, match, symmetries[truth.class_name], rival))
    for found in (found for found in objects if found.graspable):
        cases = [Case(one, found, symmetries[one.class_name]) for one in taught if one.class_name == found.class_name]
        frame.graspable_is_wrong.append(found in frame.phantoms or _is_wrong(cases))
    return frame


def _is_wrong(cases: list[Case]) -> bool | None:
    """Of one graspable answer, paired with each true object of its class."""
    if any(case.is_graspable_and_right for case in cases):
        return False
    return True if all(case.truth.pose is not None for case in cases) else None


def _is_meant(found: ObjectPose, truth: Truth, copies: list[Truth]) -> bool:
    """The boxes of copies in a pile overlap, so an answer is left for a copy that is nearer to it."""
    distance = Case(truth, found).pose_error()[0]
    rivals = (copy for copy in copies if _overlaps(found, copy))
    return _overlaps(found, truth) and not any(Case(copy, found).pose_error()[0] < distance for copy in rivals)


def _overlaps(found: ObjectPose, truth: Truth) -> bool:
    return truth.box is None or found.box.iou(truth.box) >= MIN_IOU
