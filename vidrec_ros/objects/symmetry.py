"""Poses that a symmetry makes the same. `symmetry` is as in ObjectModel."""

from __future__ import annotations

import math

from vidrec_ros.geometry import Pose, about_z, turn_between

DISTINCT = math.radians(17)  # between poses that are alternatives


def equivalent_near(pose: Pose, reference: Pose, symmetry: int) -> Pose:
    """Of the poses that look like this one, that whose axes are nearest to the reference's."""
    if symmetry == 1:
        return pose
    between = pose[:3, :3].T @ reference[:3, :3]
    angle = math.atan2(between[1, 0] - between[0, 1], between[0, 0] + between[1, 1])
    return pose @ about_z(angle - math.remainder(angle, math.tau / symmetry) if symmetry else angle)


def turn_apart(a: Pose, b: Pose, symmetry: int) -> float:
    return turn_between(equivalent_near(a, b, symmetry), b)
