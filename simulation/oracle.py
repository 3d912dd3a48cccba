"""Whether the gripper can reach an item at all: the grasp planner, given the true shapes and poses."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import trimesh

from simulation.arm import GRIPPER
from simulation.items import Item
from simulation.scenes import BIN_FLOOR, BIN_HEIGHT, CENTRE
from simulation.world import World
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Box, Pose, invert, rigid
from vidrec_ros.grasping.planner import GraspPlanner
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.symmetry import as_vector
from vidrec_ros.settings import RecognizerSettings, TeachSettings

STEEPEST = math.radians(45)  # from straight down, that this arm comes in at
CAMERA = rigid(np.eye(3), (0, 0, 1))  # over the table, with base_link's axes


class Oracle:
    def __init__(self, items: Sequence[Item]) -> None:
        self._classes = [_known(it.name, it.mesh) for item in items for it in (item, item.look_alike())]

    def can_reach(self, world: World, name: str) -> bool:
        classes, scene = list(self._classes), world.scene
        objects = [_exact(index, item.name, world.pose_of(index)) for index, item in enumerate(scene.items)]
        if scene.bin_size is not None:
            walls = trimesh.creation.box((*scene.bin_size, 2 * BIN_HEIGHT))
            faces = walls.faces[walls.face_normals[:, 2] == 0]
            classes.append(_known("bin walls", Mesh(np.array(walls.vertices), faces, np.zeros((8, 3), np.uint8))))
            objects.append(_exact(-1, "bin walls", rigid(np.eye(3), CENTRE)))
        level = 0.0 if scene.bin_size is None else BIN_FLOOR
        settings = RecognizerSettings(support_plane=(0, 0, 1, -level))
        planner = GraspPlanner(Model(TeachSettings(), classes), GRIPPER, settings)
        frame = Frame(np.zeros((1, 1, 3), np.uint8), 0, fixed_from_camera=CAMERA)
        instances = planner.plan(frame, objects, [found for found in objects if found.class_name == name])
        return any(-grasp.approach[2] > math.cos(STEEPEST) for instance in instances for grasp in instance.grasps)


def _known(name: str, mesh: Mesh) -> ObjectModel:
    return ObjectModel(name, size=as_vector(mesh.size), mesh=mesh)


def _exact(track_id: int, name: str, pose: Pose) -> ObjectPose:
    pose = invert(CAMERA) @ pose
    return ObjectPose(track_id, name, 1.0, Box(0, 0, 0, 0), pose=pose, covariance=np.zeros((6, 6)), withheld=None)
