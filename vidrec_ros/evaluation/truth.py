"""What is really in each frame: from a BOP scene, the label file, a frame of TF, or only the folder's name."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.evaluation.replay import Replay
from vidrec_ros.evaluation.surfaces import Surface
from vidrec_ros.geometry import Box, Camera, Pose, Viewpoint
from vidrec_ros.recordings.bop import BopScene
from vidrec_ros.recordings.bop_files import Annotation, obj_id_of, object_name
from vidrec_ros.recordings.labels import Row

MIN_VISIBLE = 0.7
MIN_VISIBLE_IN_BOP = 0.1  # the benchmark's own rule
MIN_BYSTANDER_PIXELS = 1500


@dataclass(frozen=True, eq=False)
class Truth:
    class_name: str
    viewpoint: Viewpoint | None = None
    box: Box | None = None
    pose: Pose | None = None  # camera_from_object
    target: bool = True  # False: a bystander
    hidden: bool = False  # too little shows to ask for it, or to say where its box is
    small: bool = False
    surface: Surface | None = None  # on which a pose's error is measured
    camera: Camera | None = None


@dataclass(frozen=True, eq=False)
class TruthFrame:
    """A frame of the bag's TF that moves with the object, such as a marker's."""

    name: str
    frame_from_object: Pose = field(default_factory=lambda: np.eye(4))


def read_truth(
    replay: Replay, class_name: str, frame: TruthFrame | None = None, taught: Collection[str] = ()
) -> dict[int, list[Truth]]:
    """By frame number. A frame of which the labels and TF say nothing is left out."""
    recording = replay.recording
    if isinstance(recording, BopScene) and recording.annotations and not frame:
        return _from_scene(recording, replay.bounds, taught)
    spellings = {_folded(name): name for name in taught}

    def as_taught(name: str) -> str:
        return name if name in taught else spellings.get(_folded(name), name)

    class_name = as_taught(class_name)
    from_tf = _from_tf(replay, class_name, frame) if frame else {}
    labelled: dict[int, list[Truth]] = {}
    for row in recording.label_rows():
        name = as_taught(row.text("class") or class_name)
        base = from_tf.get(row.frame) if name == class_name else None
        labelled.setdefault(row.frame, []).append(_with_row(base or Truth(name), row))
    truths = {index: [truth] for index, truth in from_tf.items()} | labelled
    if truths or isinstance(recording, BopScene):  # a scene's name says nothing of what it shows
        return truths
    return {index: [Truth(class_name)] for index in replay.objects}


def classes_by_obj_id(taught: Collection[str]) -> dict[int, str]:
    """A class stands for the BOP object whose id its name ends in."""
    classes: dict[int, str] = {}
    for name in taught:
        if (obj_id := obj_id_of(name)) is not None and classes.setdefault(obj_id, name) != name:
            raise VidrecError(f"the classes {classes[obj_id]!r} and {name!r} both mean obj_id {obj_id}; remove one")
    return classes


def _from_scene(scene: BopScene, bounds: dict[int, Box], taught: Collection[str]) -> dict[int, list[Truth]]:
    classes = classes_by_obj_id(taught)

    def truth_of(one: Annotation, index: int) -> Truth:
        name = classes.get(one.obj_id, object_name(one.obj_id))
        box = one.box.intersection(bounds[index]) if one.box and index in bounds else one.box
        return Truth(name, Viewpoint.from_pose(one.pose), box, one.pose, hidden=one.visible < MIN_VISIBLE_IN_BOP)

    return {index: [truth_of(one, index) for one in present] for index, present in scene.annotations.items()}


def _folded(name: str) -> str:
    """Spreadsheets capitalise what is typed, and pasted text brings other kinds of space."""
    return " ".join(name.casefold().split())


def _with_row(base: Truth, row: Row) -> Truth:
    label, pose = row.label, row.pose
    visible, pixels = row.number("visible"), row.number("pixels")
    return replace(
        base,
        viewpoint=label.viewpoint or (base.viewpoint if pose is None else Viewpoint.from_pose(pose)),
        box=label.box,
        pose=base.pose if pose is None else pose,
        target=row.number("target") != 0,
        hidden=visible is not None and visible < MIN_VISIBLE,
        small=pixels is not None and pixels < MIN_BYSTANDER_PIXELS,
    )


def _from_tf(replay: Replay, class_name: str, frame: TruthFrame) -> dict[int, Truth]:
    recording = replay.recording
    if any(_is_own_output(name, class_name) for name in recording.tf.chain(frame.name)):
        raise VidrecError(f"{recording.path}: {frame.name!r} is the recognizer's own output; name a marker's frame")
    truths = {}
    for index in replay.objects:
        if (marker := recording.tf.find(recording.frame_id, frame.name, recording.stamps[index])) is not None:
            pose = marker @ frame.frame_from_object
            in_view = _in_view(pose, replay.cameras.get(index), replay.bounds[index])
            truths[index] = Truth(class_name, Viewpoint.from_pose(pose), pose=pose, hidden=not in_view)
    if not truths:
        try:
            recording.tf.lookup(recording.frame_id, frame.name, recording.stamps[min(replay.objects)])
        except VidrecError as error:
            raise VidrecError(f"{recording.path}: has no truth: {error}") from error
    return truths


def _is_own_output(frame: str, class_name: str) -> bool:
    """The recognizer names its frames <namespace>/<node>/<class>_slot<n>, or in older bags <class>_<track id>."""
    return bool(re.search(rf"(recognizer[^/]*/[^/]+|/{re.escape(class_name)})_(slot)?\d+$", frame))


def _in_view(pose: Pose, camera: Camera | None, bounds: Box) -> bool:
    if camera is None:
        return bool(pose[2, 3] > 0)
    return bool(pose[2, 3] > 0 and bounds.contains(camera.project(pose[None, :3, 3]))[0])
