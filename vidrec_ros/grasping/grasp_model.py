"""What grasping needs of one class. Each part is worked out when it is first used."""

from __future__ import annotations

from functools import cached_property
from itertools import product

import numpy as np
import trimesh

from vidrec_ros.geometry import Array, Pose, sphere_points
from vidrec_ros.grasping.candidates import Candidates
from vidrec_ros.grasping.equivalents import like_poses, with_equivalents
from vidrec_ros.grasping.gripper import Gripper
from vidrec_ros.grasping.named import named_candidates
from vidrec_ros.grasping.proposals import propose
from vidrec_ros.grasping.simplification import simplified
from vidrec_ros.grasping.surface import Surface
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.objects.views import directions_of

DIRECTIONS = np.vstack([sphere_points(100), list(product((-1, 0, 1), repeat=3))]).astype(np.float32)


class GraspModel:
    """At one scale, since a gripper does not grow with a category's member."""

    def __init__(self, taught: ObjectModel, scale: float, gripper: Gripper | None) -> None:
        self._taught, self._scale, self._gripper = taught, scale, gripper
        self.symmetry = taught.symmetry.reframed(np.eye(4), scale)

    @cached_property
    def mesh(self) -> Mesh:
        if self._taught.mesh is not None:
            return self._taught.mesh.scaled(self._scale)
        box = trimesh.creation.box(self._taught.size)  # format 1 kept no mesh
        return Mesh(np.array(box.vertices), np.array(box.faces), np.full((8, 3), 128, np.uint8)).scaled(self._scale)

    @cached_property
    def coarse_mesh(self) -> Mesh:
        return simplified(self.mesh)

    @cached_property
    def surface(self) -> Surface:
        return Surface.of(self.mesh)

    @cached_property
    def outermost(self) -> Array:
        """A few of its vertices, of which one is about the lowest however it lies."""
        return self.mesh.outermost(DIRECTIONS)

    @cached_property
    def taught_directions(self) -> Array:
        """(N, 3): from where it can be recognised."""
        if not (views := self._taught.views):
            return DIRECTIONS[:100]
        return (directions_of(views) @ like_poses(self.symmetry)[:, :3, :3]).reshape(-1, 3)

    def candidates(self, named: dict[str, Pose]) -> Candidates:
        """The named ones come scaled. They are an argument, since one may be shown at any time."""
        if self._gripper is None:
            return Candidates.joined([])
        first = with_equivalents(named_candidates(named, self.surface, self._gripper), self.symmetry)
        return Candidates.joined([first, self._proposals])

    @cached_property
    def _proposals(self) -> Candidates:
        if self._gripper is None or self._taught.mesh is None:
            return Candidates.joined([])
        return with_equivalents(propose(self.surface, self._gripper), self.symmetry)
