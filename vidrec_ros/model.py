"""The model: named arrays and JSON in one file. Each part serialises itself into `Arrays`."""

from __future__ import annotations

from dataclasses import dataclass, field

from vidrec_ros.geometry import Array, Pose
from vidrec_ros.settings import TeachSettings

Arrays = dict[str, Array]


@dataclass(eq=False)
class TaughtClass:
    """All that is kept of one class: enough to refit the shared parts without its recordings."""

    name: str
    parts: dict[str, Arrays] = field(default_factory=dict)
    instances: int = 1  # more than one: a category, whose new members may differ in size
    size: tuple[float, float, float] | None = None  # metres; None when taught without TF
    symmetry: int = 1  # turns about z that look the same; 0: any turn
    grasps: dict[str, Pose] = field(default_factory=dict)  # object_from_tool


@dataclass(eq=False)
class Model:
    settings: TeachSettings
    classes: list[TaughtClass]
    shared: dict[str, Arrays] = field(default_factory=dict)  # the network, and parts fitted to all classes
