"""What a grasp must be, whether it is declared or shown."""

from __future__ import annotations

import math

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Pose, rigid, turn_between
from vidrec_ros.objects.symmetry import Vector

REACH = 1.0  # metres from an object to a tool frame: a long gripper's flange, some way back
LARGEST_RADIUS = 1.0  # stands in for a size that is not known
SAME_PLACE, SAME_TURN = 0.001, math.radians(0.5)


def check_reach(name: str, object_from_tool: Pose, size: Vector | None) -> None:
    limit = REACH + (math.hypot(*size) / 2 if size else LARGEST_RADIUS)
    distance = math.hypot(*object_from_tool[:3, 3])
    if distance > limit or math.isnan(distance):
        raise VidrecError(f"grasp {name!r} is {distance:.3g} m from the object's origin, more than {limit:.2g} m")


def scaled_grasp(object_from_tool: Pose, scale: float) -> Pose:
    """The same grasp, on an object that is larger by this factor."""
    return rigid(object_from_tool[:3, :3], scale * object_from_tool[:3, 3])


def is_same_pose(a: Pose, b: Pose) -> bool:
    """As far as a gripper can tell."""
    return math.dist(a[:3, 3], b[:3, 3]) < SAME_PLACE and turn_between(a, b) < SAME_TURN
