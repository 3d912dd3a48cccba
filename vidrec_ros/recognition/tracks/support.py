"""The surface on which objects stand: the given plane, or else the table on which each class was taught."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import UP, Array, Pose, sphere_points
from vidrec_ros.objects.model import ObjectModel

NEARBY = 0.5  # metres from where a class was taught, within which the table is taken to be the same
DIRECTIONS = 400  # in which a shape's outermost points are kept


class Contact(NamedTuple):
    """How an object at its measured pose lies to the surface."""

    normal: Array  # upward, in the optical frame
    gap: float  # beneath its lowest point; negative inside the surface
    depth: float  # of that point below its origin
    given: bool  # by the user, and so certain


class Support:
    def __init__(self, classes: Sequence[ObjectModel], plane: Sequence[float]) -> None:
        self._classes = classes
        self._given = np.array(plane) / math.hypot(*plane[:3]) if plane else None
        self._outermost = cache(self._outermost_points)

    def contact(self, label: int, fixed_from_camera: Pose | None, pose: Pose) -> Contact | None:
        """None where no surface is known."""
        if fixed_from_camera is None or (plane := self._plane(label, (fixed_from_camera @ pose)[:3, 3])) is None:
            return None
        seen = plane @ fixed_from_camera
        if seen[3] < 0 and self._given is not None:  # a plane's equation may have either sign
            seen = -seen
        depth = -float((self._outermost(label) @ (seen[:3] @ pose[:3, :3])).min())
        return Contact(seen[:3], float(seen @ pose[:, 3]) - depth, depth, self._given is not None)

    def _plane(self, label: int, position: Array) -> Array | None:
        if self._given is not None or "support" not in self._classes[label].parts:
            return self._given
        points = self._classes[label].parts["support"]["points"]
        heights = points[np.linalg.norm(points[:, :2] - position[:2], axis=1) < NEARBY, 2]
        return np.append(UP, -heights.min()) if len(heights) else None

    def _outermost_points(self, label: int) -> Array:
        taught = self._classes[label]
        if taught.mesh is None:  # format 1 kept only its views
            return np.vstack([view.rim for view in taught.views]).clip(*np.outer((-0.5, 0.5), taught.size or 0))
        directions = np.vstack([sphere_points(DIRECTIONS), list(product((-1, 0, 1), repeat=3))]).astype(np.float32)
        return taught.mesh.outermost(directions)
