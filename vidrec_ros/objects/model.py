"""What is known of each object, and the model that holds them all. Each part serialises itself into `Arrays`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from vidrec_ros.geometry import Arrays, Pose
from vidrec_ros.settings import TeachSettings


@dataclass(eq=False)
class ObjectModel:
    """All that is kept of one class: enough to refit the shared parts without its recordings."""

    name: str
    parts: dict[str, Arrays] = field(default_factory=dict)
    instances: int = 1  # more than one: a category, whose new members may differ in size
    size: tuple[float, float, float] | None = None  # metres; None when taught without TF
    symmetry: int = 1  # turns about z that look the same; 0: any turn
    grasps: dict[str, Pose] = field(default_factory=dict)  # object_from_tool

    def facts(self) -> Iterator[str]:
        yield "one object" if self.instances == 1 else f"a category of {self.instances} instances"
        yield " x ".join(f"{1000 * side:.0f}" for side in self.size) + " mm" if self.size else "no metric pose"
        if self.symmetry != 1:
            yield f"{self.symmetry}-fold symmetry" if self.symmetry else "the same from every azimuth"
        if self.grasps:
            yield f"grasps: {' '.join(self.grasps)}"


@dataclass(eq=False)
class Model:
    settings: TeachSettings
    classes: list[ObjectModel]
    shared: dict[str, Arrays] = field(default_factory=dict)  # the network, and parts fitted to all classes
