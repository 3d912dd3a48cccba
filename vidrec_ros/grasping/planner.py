"""The one grasp planner that the node and the Python API share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Array, Pose, invert, rigid, unit
from vidrec_ros.grasping.candidates import Candidates
from vidrec_ros.grasping.filtering import reachable
from vidrec_ros.grasping.grasp_model import GraspModel
from vidrec_ros.grasping.gripper import Gripper
from vidrec_ros.grasping.next_view import backed_off, next_views
from vidrec_ros.grasping.scene import Floor, SceneObject, depth_points, floor_under, strangers
from vidrec_ros.objects.grasps import scaled_grasp
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.model import Model
from vidrec_ros.recognition.tracks.support import Support
from vidrec_ros.settings import GripperSettings, RecognizerSettings

SCALE_STEP = 0.02  # a category's members within this share have one shape
SHAPES = 64  # that are kept
AROUND = 0.75  # metres from an object, within which what depth shows may be in a view's way
NO_GRIPPER = "the gripper is not described; set gripper_opening_mm and its other sizes"


@dataclass(frozen=True, eq=False)
class Grasp:
    name: str  # empty if it was proposed from the shape
    pose: Pose  # of the tool frame. Its z is the direction of the approach.
    pregrasp: Pose  # where the straight way in begins
    opening: float  # between the fingers on the way in
    width: float  # of the object between them; NaN if a named grasp misses the taught shape
    score: float  # from 0 to 1

    @property
    def approach(self) -> Array:
        return self.pose[:3, 2]


@dataclass(frozen=True, eq=False)
class Instance:
    found: ObjectPose
    grasps: tuple[Grasp, ...] = ()  # those that can be reached, in the optical frame: the named, then the best
    why_no_grasp: str = ""
    freedom: float = math.nan  # the share of its grasps that the things around it leave free


class GraspPlanner:
    """`model` may be replaced by one that differs only in its named grasps."""

    def __init__(
        self,
        model: Model,
        gripper: GripperSettings = GripperSettings(),
        settings: RecognizerSettings = RecognizerSettings(),
    ) -> None:
        self.model, self.gripper = model, Gripper.of(gripper)
        self._labels = {taught.name: label for label, taught in enumerate(model.classes)}
        self._support = Support(model.classes, settings.support_plane)
        self._shapes = lru_cache(SHAPES)(self._new_shape)

    def grasps_of(self, class_name: str) -> list[Grasp]:
        """All that a class has, in its object frame."""
        if self.gripper is None:
            raise VidrecError(NO_GRIPPER)
        candidates = self.shape(class_name).candidates(self._named(class_name))
        return list(_grasps(candidates, np.full(len(candidates.hands), self.gripper.opening), self.gripper))

    def plan(
        self, frame: Frame, objects: Sequence[ObjectPose], wanted: Sequence[ObjectPose] | None = None
    ) -> list[Instance]:
        """Each of the wanted, by default each graspable one of the frame's objects, the freest first."""
        wanted = [found for found in objects if found.graspable] if wanted is None else wanted
        depth = depth_points(frame) if self.gripper and wanted else np.zeros((0, 3))
        instances = [self._instance(found, frame, objects, depth) for found in wanted]
        return sorted(instances, key=lambda it: (-it.freedom if it.grasps else 0, -it.found.confidence))

    def clear_of_support(self, found: ObjectPose, frame: Frame) -> dict[str, Pose]:
        """Its class's named grasps, but for those that go into what it stands on. Quick enough for every frame."""
        named = self._named(found.class_name)
        if not (named and found.graspable and (target := self._placed(found))):
            return named
        if (floor := self._floor(target, frame)) is None:
            return named
        tools = target.pose @ np.array([scaled_grasp(grasp, found.scale) for grasp in named.values()])
        if self.gripper is None:  # only the tool frame's origin is known, and it is given the benefit of the doubt
            room = tools[:, :3, 3] @ floor.up + 2 * target.error_along(floor.up)
        else:
            hands, openings = tools @ invert(self.gripper.hand_from_tool), np.full(len(tools), self.gripper.opening)
            room = self.gripper.lowest(hands, openings, floor.up) - self.gripper.clearance
        return {name: grasp for (name, grasp), low in zip(named.items(), room, strict=True) if low >= floor.level}

    def next_views(self, found: ObjectPose, frame: Frame, objects: Sequence[ObjectPose] = ()) -> list[Pose]:
        """Poses for the optical frame, in the present one, from which this object is best settled. The best first."""
        if (target := self._placed(found)) is None or frame.camera is None or found.doubtful_class:
            return []
        rivals = [
            SceneObject(found, pose, self.shape(name, found.scale if name == found.class_name else 1))
            for name, pose in found.rivals
            if self.model.classes[self._labels[name]].size
        ]
        floor = self._floor(target, frame)
        up = floor.up if floor else -unit(target.pose[:3, 3])  # without TF, round the present view
        others = self._others(found, objects)
        views = next_views(target, rivals, others, up, frame.camera, min(frame.image.shape[:2]))
        seen = strangers(depth_points(frame), target, floor, AROUND) if floor else np.zeros((0, 3))
        obstacles = np.vstack([seen, *(other.points for other in others)])
        return [backed_off(view, obstacles) for view in views]

    def mesh(self, found: ObjectPose) -> Mesh:
        """Its surface in few triangles, in its object frame."""
        return self.shape(found.class_name, found.scale).coarse_mesh

    def shape(self, class_name: str, scale: float = 1.0) -> GraspModel:
        if class_name not in self._labels:
            raise VidrecError(f"{class_name!r} was not taught; the model has {', '.join(self._labels)}")
        return self._shapes(class_name, round(math.log(scale) / SCALE_STEP))

    def _new_shape(self, class_name: str, steps: int) -> GraspModel:
        if (taught := self.model.classes[self._labels[class_name]]).size is None:
            raise VidrecError(f"the {class_name} has no size; teach it with TF, a height or a mesh")
        return GraspModel(taught, math.exp(steps * SCALE_STEP), self.gripper)

    def _named(self, class_name: str) -> dict[str, Pose]:
        return self.model.classes[self._labels[class_name]].grasps

    def _placed(self, found: ObjectPose) -> SceneObject | None:
        return None if found.pose is None else SceneObject(found, found.pose, self.shape(found.class_name, found.scale))

    def _others(self, found: ObjectPose, objects: Sequence[ObjectPose]) -> list[SceneObject]:
        return [placed for it in objects if it.track_id != found.track_id and (placed := self._placed(it))]

    def _floor(self, target: SceneObject, frame: Frame) -> Floor | None:
        label = self._labels[target.found.class_name]
        return floor_under(target, frame.up, self._support.contact(label, frame.fixed_from_camera, target.pose))

    def _instance(self, found: ObjectPose, frame: Frame, objects: Sequence[ObjectPose], depth: Array) -> Instance:
        if not (found.graspable and (target := self._placed(found))):
            return Instance(found, why_no_grasp=found.why_not)
        if self.gripper is None:
            return Instance(found, why_no_grasp=NO_GRIPPER)
        if (floor := self._floor(target, frame)) is None:
            return Instance(found, why_no_grasp="without TF, it is not known where the table is")
        named = {name: scaled_grasp(grasp, found.scale) for name, grasp in self._named(found.class_name).items()}
        candidates = target.shape.candidates(named)
        free = reachable(candidates, self.gripper, target, floor, self._others(found, objects), depth)
        return Instance(found, _grasps(free.candidates, free.openings, self.gripper), free.why_none, free.freedom)


def _grasps(candidates: Candidates, openings: Array, gripper: Gripper) -> tuple[Grasp, ...]:
    tools = candidates.hands @ gripper.hand_from_tool
    pregrasps = tools @ rigid(np.eye(3), (0, 0, -gripper.approach))
    numbers = (column.tolist() for column in (openings, candidates.widths, candidates.scores))
    return tuple(map(Grasp, candidates.names.tolist(), tools, pregrasps, *numbers))
