"""Every setting, declared once. The ROS parameters, the options and the docs' table come from here.

This module imports nothing heavy, so that `vidrec --help` stays quick.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields
from typing import Any

from vidrec_ros.errors import VidrecError


def setting(
    default: Any, description: str, *, choices: tuple[str, ...] = (), limits: tuple[float, float] | None = None
) -> Any:
    return field(default=default, metadata={"description": description, "choices": choices, "limits": limits})


@dataclass(frozen=True)
class Settings:
    """Refuses values outside the declared choices and limits."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, choices, limits = getattr(self, declared.name), *map(declared.metadata.get, ("choices", "limits"))
            if choices and value not in choices:
                raise VidrecError(f"{declared.name} is {value!r}: choose one of {', '.join(choices)}")
            if limits and not limits[0] <= value <= limits[1]:
                raise VidrecError(f"{declared.name} is {value}: give a value from {limits[0]} to {limits[1]}")


@dataclass(frozen=True)
class SourceSettings(Settings):
    """How a recording or a live camera is read."""

    image_topic: str = setting("", "The image topic of a bag that has several cameras.")
    camera_info_topic: str = setting("", "The camera-info topic of a bag that has several cameras.")
    depth_topic: str = setting("", "The depth image's topic. Empty: this camera's, found by its name. none: no depth.")
    fixed_frame: str = setting("", "The frame in which objects stand still. Empty: odom, or the TF tree's root.")
    rectified: bool = setting(False, "Use P and R, not K and D, even if the topic is not named as image_rect is.")
    trust_camera_info: bool = setting(False, "Use it even with a principal point far off the middle, or another frame.")
    optical_frame: str = setting("", "The camera's TF frame with z forward. Empty: found from the images' frame_id.")
    tf_topic: str = setting("", "This robot's TF, such as /robot1/tf. Empty: that in the camera's namespace, or /tf.")


@dataclass(frozen=True)
class TrackerSettings(Settings):
    max_points: int = setting(300, "The most trajectories that are kept alive.", limits=(20, 5000))
    track_descriptor: str = setting(
        "none", "The descriptor that is computed along each trajectory.", choices=("none", "gradients", "sift")
    )


@dataclass(frozen=True)
class TeachSettings(Settings):
    """The parts that a model is built from. A model stores them."""

    finder: str = setting(
        "search", "Search the image with learned features, or take its centre.", choices=("search", "centre")
    )
    viewpoint_method: str = setting(
        "auto",
        "The classifier on the manifold of views. auto: the search's own viewpoint, else parzen.",
        choices=("auto", "parzen", "nearest"),
    )
    representation: str = setting(
        "edge-sift",
        "How the manifold describes an object's box.",
        choices=("intensity", "sift", "edges", "edge-sift", "learned"),
    )
    segment_length: int = setting(10, "Frames in each segment of a teaching video.", limits=(1, 100))
    patch_deg: float = setting(
        0.0, "Above 0: one density per patch of the viewing sphere of this size, not per segment.", limits=(0, 90)
    )
    view_clusters: int = setting(36, "Clusters of views, for a class taught without angles.", limits=(1, 200))
    embedding: str = setting(
        "mds", "How the manifold is laid out, to cluster and draw it.", choices=("mds", "laplacian")
    )
    embedding_dimensions: int = setting(10, "Dimensions in which views are clustered.", limits=(1, 100))
    class_method: str = setting(
        "auto",
        "How a window's points give the class. auto: the search's own class, else combined.",
        choices=("auto", "frames", "accumulated", "manifold-of-bags", "bag-of-manifolds", "combined"),
    )
    point_descriptor: str = setting(
        "gradients", "How the class method describes points.", choices=("gradients", "sift", "learned")
    )
    classifier: str = setting(
        "nearest",
        "The class method's classifier. forest classifies frames; sets then use nearest.",
        choices=("nearest", "svm", "forest"),
    )
    histogram_match: str = setting("distance", "How bags are compared.", choices=("distance", "correlation"))

    @property
    def uses_manifold(self) -> bool:
        """Whether Mei et al.'s method gives the viewpoint. It always gives the clusters of a class without angles."""
        return self.finder == "centre" or self.viewpoint_method != "auto"

    @property
    def uses_sets(self) -> bool:
        """Whether one of Liu et al.'s methods gives the class."""
        return self.finder == "centre" or self.class_method != "auto"

    @property
    def uses_network(self) -> bool:
        return self.finder == "search" or "learned" in (self.representation, self.point_descriptor)


@dataclass(frozen=True)
class RecognizerSettings(Settings):
    window: int = setting(10, "Frames in each object's sliding window. 1: every frame stands alone.", limits=(1, 300))
    support_plane: tuple[float, ...] = setting(
        (),
        "a, b, c, d of the table, ax + by + cz + d = 0 in the fixed frame. Empty: the table of the teaching.",
    )
    grasp_tolerance_mm: float = setting(
        20.0, "The error of position that the gripper forgives. A less certain pose is not graspable.", limits=(1, 1000)
    )
    grasp_tolerance_deg: float = setting(10.0, "The same, for its orientation.", limits=(1, 180))
    provider: str = setting("CPUExecutionProvider", "ONNX Runtime's execution provider.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.support_plane and (len(self.support_plane) != 4 or not any(self.support_plane[:3])):
            raise VidrecError("support_plane needs four numbers, a, b, c and d, with a normal that is not zero")


@dataclass(frozen=True)
class GripperSettings(Settings):
    """A parallel gripper. It comes in along its tool frame's z."""

    gripper_opening_mm: float = setting(
        0.0, "Between the open fingers. 0: the gripper is not described, and no grasp is proposed.", limits=(0, 1000)
    )
    finger_length_mm: float = setting(45.0, "From the palm to the fingertips.", limits=(10, 1000))
    finger_width_mm: float = setting(22.0, "Across a finger's pad.", limits=(1, 1000))
    finger_thickness_mm: float = setting(12.0, "Of a finger, along the way that it closes.", limits=(1, 1000))
    palm_width_mm: float = setting(150.0, "Of all behind the fingers, along the way that they close.", limits=(1, 1000))
    palm_thickness_mm: float = setting(80.0, "The same, across that way.", limits=(1, 1000))
    palm_length_mm: float = setting(100.0, "The same, from the fingers back to the wrist.", limits=(1, 1000))
    fingertip_offset_mm: float = setting(
        0.0, "How far the fingertips are ahead of the tool frame, along its z.", limits=(-1000, 1000)
    )
    closes_along_x: bool = setting(False, "The fingers close along the tool frame's x, and not along its y.")
    approach_mm: float = setting(100.0, "The length of the straight way in, which must be free.", limits=(0, 1000))
    clearance_mm: float = setting(5.0, "Kept from everything, besides its uncertainty.", limits=(0, 100))


PRESETS = {
    "default": TeachSettings(),
    "paper": TeachSettings(finder="centre", viewpoint_method="parzen", class_method="combined"),
}


def usable_jobs() -> int:
    """One a core, and at most 8."""
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
