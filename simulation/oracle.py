"""Whether the gripper can reach an item at all: the grasp planner, given the true shapes and poses."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
import trimesh

from simulation.arm import GRIPPER
from simulation.items import Item
from simulation.scenes import BIN_HEIGHT, BIN_WALL, CENTRE
from simulation.world import World
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Box, Pose, about_z, rigid
from vidrec_ros.grasping.planner import GraspPlanner
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.symmetry import as_vector
from vidrec_ros.settings import TeachSettings

STEEPEST = math.radians(45)  # from straight down, that the example comes in at
WALL = "wall of the bin"
FRAME = Frame(np.zeros((1, 1, 3), np.uint8), 0, fixed_from_camera=np.eye(4))  # so that all is in base_link


class Oracle:
    def __init__(self, items: Sequence[Item]) -> None:
        meshes = {it.name: it.mesh for item in items for it in (item, item.look_alike())}
        wall = trimesh.creation.box((BIN_WALL, 1.0, BIN_HEIGHT))
        meshes[WALL] = Mesh(np.array(wall.vertices), np.array(wall.faces), np.zeros((8, 3), np.uint8))
        classes = [ObjectModel(name, size=as_vector(mesh.size), mesh=mesh) for name, mesh in meshes.items()]
        self._planner = GraspPlanner(Model(TeachSettings(), classes), GRIPPER)

    def can_reach(self, world: World, class_name: str) -> bool:
        objects = [
            ObjectPose(index, name, 1.0, Box(0, 0, 0, 0), pose=pose, covariance=np.zeros((6, 6)), withheld=None)
            for index, (name, pose) in enumerate(_truth(world))
        ]
        instances = self._planner.plan(FRAME, objects, [found for found in objects if found.class_name == class_name])
        return any(-grasp.approach[2] > math.cos(STEEPEST) for instance in instances for grasp in instance.grasps)


def _truth(world: World) -> Iterator[tuple[str, Pose]]:
    for index, item in enumerate(world.scene.items):
        yield item.name, world.pose_of(index)
    if (inside := world.scene.bin_size) is not None:
        for side in range(4):
            outward = rigid(np.eye(3), ((inside[side % 2] + BIN_WALL) / 2, 0, BIN_HEIGHT / 2))
            yield WALL, rigid(np.eye(3), CENTRE) @ about_z(side * math.pi / 2) @ outward
