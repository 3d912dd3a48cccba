"""The objects' TF frames. tf2 never forgets a name, so a few are used again and again."""

from __future__ import annotations

from itertools import count
from typing import NamedTuple

from geometry_msgs.msg import TransformStamped

from vidrec_ros.geometry import Pose
from vidrec_ros.msg import ObjectPoseArray
from vidrec_ros.nodes.messages import header_at, pose_from, pose_message, transform_message
from vidrec_ros.recognition.tracks.manager import FORGET_NS
from vidrec_ros.tf.buffer import stamp_of


class Slot(NamedTuple):
    name: str
    seen_ns: int


class ObjectFrames:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._slots: dict[tuple[str, int], Slot] = {}  # by class and track id

    def name(self, message: ObjectPoseArray) -> None:
        """Fill in `tf_frame`. An object keeps its name for as long as it keeps its id."""
        now_ns = stamp_of(message)
        for found in message.objects:
            if slot := self._slots.get(key := (found.class_name, found.track_id)):
                self._slots[key] = slot._replace(seen_ns=now_ns)
        self._slots = {key: slot for key, slot in self._slots.items() if abs(now_ns - slot.seen_ns) < FORGET_NS}
        for found in (found for found in message.objects if found.graspable):
            key = found.class_name, found.track_id
            if key not in self._slots:
                self._slots[key] = Slot(self._free_name(found.class_name), now_ns)
            found.tf_frame = self._slots[key].name

    def _free_name(self, class_name: str) -> str:
        taken = {slot.name for slot in self._slots.values()}
        names = (f"{self._prefix}{class_name}_slot{number}" for number in count())
        return next(name for name in names if name not in taken)


def object_links(message: ObjectPoseArray, fixed_frame: str, fixed_from_target: Pose | None) -> list[TransformStamped]:
    """Under the fixed frame if there is one, so that an object that is no longer seen does not ride on the camera."""
    parent, poses = message.header.frame_id, {it.tf_frame: it.pose.pose for it in message.objects if it.tf_frame}
    if fixed_from_target is not None and fixed_frame != parent:
        parent = fixed_frame
        poses = {name: pose_message(fixed_from_target @ pose_from(pose)) for name, pose in poses.items()}
    header = header_at(stamp_of(message), parent)
    return [transform_message(header, name, pose) for name, pose in poses.items()] if parent else []
