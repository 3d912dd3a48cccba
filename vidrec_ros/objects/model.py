"""What is known of each object, and the model that holds them all. Each part serialises itself into `Arrays`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import UP, Array, Arrays, Pose
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.objects.views import View, unpack_views
from vidrec_ros.settings import TeachSettings

RESTING = math.radians(10)  # by which an object may seem to lean, and still be in a resting pose


@dataclass(eq=False)
class ObjectModel:
    """All that is kept of one class: enough to refit the shared parts without its recordings."""

    name: str
    parts: dict[str, Arrays] = field(default_factory=dict)
    instances: int = 1  # more than one: a category, whose new members may differ in size
    size: tuple[float, float, float] | None = None  # metres; None when taught without TF
    symmetry: Symmetry = field(default_factory=Symmetry)
    grasps: dict[str, Pose] = field(default_factory=dict)  # object_from_tool
    mesh: Mesh | None = None  # in metres; None without a size, or from format 1
    resting_poses: tuple[Pose, ...] = ()  # table_from_object, the steadiest first
    doubts: tuple[str, ...] | None = None  # why its shape cannot be trusted; None: it was not checked
    declared_grasps: dict[str, Pose] = field(default_factory=dict)  # as object.yaml gave them; older files lack them

    @property
    def shown_grasps(self) -> dict[str, Pose]:
        """Those that no object.yaml is known to hold, so that the model is their only copy."""
        declared = self.declared_grasps
        return {name: pose for name, pose in self.grasps.items() if not np.array_equal(pose, declared.get(name, ()))}

    @property
    def views(self) -> list[View]:
        """Unpacked anew each time. The paper preset keeps none."""
        return unpack_views(self.parts["views"]) if "views" in self.parts else []

    @property
    def taught_ups(self) -> Array:
        """(N, 3): the directions of the object frame that were up while it was taught."""
        return self.parts["sides"]["ups"] if "sides" in self.parts else UP[None]

    def taught_up_near(self, up: Array) -> Array:
        """The nearest to this direction of the object frame, of those and of what its symmetry makes of them."""
        if len(self.taught_ups) == 1:
            return self.taught_ups[0]
        return max((self.symmetry.nearest_direction(side, up) for side in self.taught_ups), key=lambda side: side @ up)

    def resting_pose_with(self, up: Array) -> int | None:
        """The number of the resting pose in which this direction is up, or the first that looks the same."""
        sides = (self.symmetry.nearest_direction(pose[2, :3], up) for pose in self.resting_poses)
        return next((number for number, side in enumerate(sides) if side @ up > math.cos(RESTING)), None)

    @property
    def verdict(self) -> str:
        return "not checked" if self.doubts is None else "doubtful" if self.doubts else "good"

    def facts(self) -> Iterator[str]:
        yield "one object" if self.instances == 1 else f"a category of {self.instances} instances"
        yield " x ".join(f"{1000 * side:.0f}" for side in self.size) + " mm" if self.size else "no metric pose"
        if self.symmetry:
            yield f"symmetry: {self.symmetry}"
        if len(self.taught_ups) > 1:
            yield f"taught on {len(self.taught_ups)} resting sides"
        if self.grasps:
            yield f"grasps: {' '.join(self.grasps)}"


@dataclass(eq=False)
class Model:
    settings: TeachSettings
    classes: list[ObjectModel]
    shared: dict[str, Arrays] = field(default_factory=dict)  # the network, and parts fitted to all classes

    @property
    def network(self) -> Arrays:
        if "network" not in self.shared:
            raise VidrecError("the model's network is missing: teach the model again")
        return self.shared["network"]
