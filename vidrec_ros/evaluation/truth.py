"""What is really in each frame: from the label file, from a frame of TF, or only from the folder's name."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.evaluation.replay import Replay
from vidrec_ros.geometry import Box, Pose, Viewpoint
from vidrec_ros.recordings.labels import Row

MIN_VISIBLE = 0.7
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


@dataclass(frozen=True, eq=False)
class TruthFrame:
    """A frame of the bag's TF that moves with the object, such as a marker's."""

    name: str
    frame_from_object: Pose = field(default_factory=lambda: np.eye(4))


def read_truth(
    replay: Replay, class_name: str, frame: TruthFrame | None = None, taught: Collection[str] = ()
) -> dict[int, list[Truth]]:
    """By frame number. A frame of which the labels and TF say nothing is left out."""
    spellings = {_folded(name): name for name in taught}

    def as_taught(name: str) -> str:
        return name if name in taught else spellings.get(_folded(name), name)

    class_name = as_taught(class_name)
    from_tf = _from_tf(replay, class_name, frame) if frame else {}
    labelled: dict[int, list[Truth]] = {}
    for row in replay.recording.label_rows():
        name = as_taught(row.text("class") or class_name)
        base = from_tf.get(row.frame) if name == class_name else None
        labelled.setdefault(row.frame, []).append(_with_row(base or Truth(name), row))
    truths = {index: [truth] for index, truth in from_tf.items()} | labelled
    return truths or {index: [Truth(class_name)] for index in replay.objects}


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
            truths[index] = Truth(class_name, Viewpoint.from_pose(pose), pose=pose, hidden=not _in_view(replay, pose))
    if not truths:
        try:
            recording.tf.lookup(recording.frame_id, frame.name, recording.stamps[min(replay.objects)])
        except VidrecError as error:
            raise VidrecError(f"{recording.path}: has no truth: {error}") from error
    return truths


def _is_own_output(frame: str, class_name: str) -> bool:
    """The recognizer names its frames <namespace>/<node>/<class>_<track id>."""
    return bool(re.search(rf"(recognizer[^/]*/[^/]+|/{re.escape(class_name)})_\d+$", frame))


def _in_view(replay: Replay, pose: Pose) -> bool:
    if replay.camera is None:
        return bool(pose[2, 3] > 0)
    return bool(pose[2, 3] > 0 and replay.bounds.contains(replay.camera.project(pose[None, :3, 3]))[0])
