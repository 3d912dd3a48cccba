"""The sides on which a class was recorded, among those on which its shape can rest."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.geometry import UP, Array, Pose, rigid, rotation_between
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.resting import resting_poses
from vidrec_ros.teaching.sides.registration import SAME_SIDE


def taught_ups(scans: list[Scan]) -> Array:
    """(N, 3): the distinct directions of the object frame that were up, the first recording's first."""
    ups: list[Array] = []
    for scan in scans:
        if all(scan.up @ up < math.cos(SAME_SIDE) for up in ups):
            ups.append(scan.up)
    return np.array(ups)


def resting_poses_with(mesh: Mesh, ups: Array) -> tuple[Pose, ...]:
    """A side that it was seen to rest on is surer than the shape's guess at it. The lowest centroid comes first."""
    guessed = [pose for pose in resting_poses(mesh) if (ups @ pose[2, :3]).max() < math.cos(SAME_SIDE)]
    seen = [rigid(rotation_between(up, UP)) for up in ups]
    centroid = mesh.centroid
    for pose in seen:
        pose[:2, 3], pose[2, 3] = -pose[:2, :3] @ centroid, -(mesh.vertices @ pose[2, :3]).min()
    return tuple(sorted([*seen, *guessed], key=lambda pose: pose[2, :3] @ centroid + pose[2, 3]))
