"""How a class's shown grasps pass to the class that is taught in its place."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from vidrec_ros.geometry import Pose
from vidrec_ros.objects.grasps import scaled_grasp
from vidrec_ros.objects.model import ObjectModel


@dataclass(frozen=True, eq=False)
class Handover:
    earlier: ObjectModel
    new_from_earlier: Pose = field(default_factory=lambda: np.eye(4))
    scale: float = 1.0  # of the earlier lengths, applied first: a category has its members' mean size

    def moved(self, grasp: Pose) -> Pose:
        return self.new_from_earlier @ scaled_grasp(np.asarray(grasp), self.scale)

    def grasps_with(self, declared: dict[str, Pose]) -> dict[str, Pose]:
        """Of two grasps with one name the newer wins: the shown one, unless its declaration has changed since."""
        before = self.earlier.declared_grasps
        changed = {name for name, pose in declared.items() if not np.array_equal(pose, before.get(name, ()))}
        shown = self.earlier.shown_grasps
        return declared | {name: self.moved(pose) for name, pose in shown.items() if name not in changed}
