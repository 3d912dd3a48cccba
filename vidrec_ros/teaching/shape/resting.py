"""The ways in which an object can lie on a table."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import ConvexHull

from vidrec_ros.geometry import UP, Array, Pose, rigid, rotation_between
from vidrec_ros.objects.mesh import Mesh

MAX_POSES = 12
NUDGE = math.radians(10)  # a pose must survive being tipped this far
APART = math.radians(30)


def resting_poses(mesh: Mesh) -> tuple[Pose, ...]:
    """table_from_object for each side on which its centroid lies lower than after any nudge. The lowest first."""
    centroid = mesh.centroid
    planes = ConvexHull(mesh.vertices - centroid).equations
    downs, heights = planes[:, :3], -planes[:, 3]
    resting: list[int] = []
    for face in np.argsort(heights):
        if len(resting) == MAX_POSES or (downs[resting] @ downs[face] > math.cos(APART)).any():
            continue
        if heights[downs @ downs[face] > math.cos(NUDGE)].min() >= heights[face] and _stands(planes, face):
            resting.append(face)
    turns = [rotation_between(downs[face], -UP) for face in resting]
    return tuple(rigid(turn, UP * heights[face] - turn @ centroid) for turn, face in zip(turns, resting, strict=True))


def _stands(planes: Array, face: int) -> bool:
    """Whether the point below the centroid lies on the face."""
    foot = -planes[face, 3] * planes[face, :3]
    return bool((planes[:, :3] @ foot + planes[:, 3]).max() < -0.01 * planes[face, 3])
