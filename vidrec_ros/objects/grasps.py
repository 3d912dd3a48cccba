"""What a grasp must be, whether it is declared or shown."""

from __future__ import annotations

import math

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Pose
from vidrec_ros.objects.symmetry import Vector

REACH = 1.0  # metres from an object to a tool frame: a long gripper's flange, some way back
LARGEST_RADIUS = 1.0  # stands in for a size that is not known


def check_reach(name: str, object_from_tool: Pose, size: Vector | None) -> None:
    limit = REACH + (math.hypot(*size) / 2 if size else LARGEST_RADIUS)
    if (distance := math.hypot(*object_from_tool[:3, 3])) > limit:
        raise VidrecError(f"grasp {name!r} is {distance:.3g} m from the object's origin, more than {limit:.2g} m")
