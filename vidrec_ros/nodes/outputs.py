"""The recognizer's topics."""

from __future__ import annotations

import math
from itertools import chain
from typing import NamedTuple

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, Vector3
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray, ObjectHypothesis, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from vidrec_ros.drawing import annotate
from vidrec_ros.frame import Frame, ObjectPose, Tracks
from vidrec_ros.geometry import Array, Pose, transform
from vidrec_ros.msg import ObjectPose as ObjectPoseMessage
from vidrec_ros.msg import ObjectPoseArray
from vidrec_ros.nodes.messages import header_at, image_message, pose_from
from vidrec_ros.nodes.object_frames import ObjectFrames, object_links
from vidrec_ros.nodes.transforms import Transforms, own_prefix
from vidrec_ros.tf.buffer import stamp_of

LOST_AFTER_NS = 500_000_000  # `pose` stays with a hidden object for this long
SEARCH_NS = 2_000_000_000  # and for this long when every object has to be found anew
GRASPABLE, DOUBTFUL = ColorRGBA(r=0.1, g=0.8, b=0.3, a=0.4), ColorRGBA(r=1.0, g=0.6, b=0.1, a=0.4)
WHITE = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)


class Outputs:
    def __init__(self, node: Node, transforms: Transforms) -> None:
        self._transforms, self._frames = transforms, ObjectFrames(own_prefix(node))
        self._objects = node.create_publisher(ObjectPoseArray, "objects", 10)
        self._pose = node.create_publisher(PoseStamped, "pose", 10)
        self._detections = node.create_publisher(Detection3DArray, "detections", 10)
        self._markers = node.create_publisher(MarkerArray, "markers", 10)
        self._debug_image = node.create_publisher(Image, "debug_image", 1)
        self.follower = Follower()

    def publish(
        self, message: ObjectPoseArray, pose_class: str, fixed_frame: str, fixed_from_target: Pose | None
    ) -> None:
        self._frames.name(message)
        self._objects.publish(message)
        if pose := self.follower.pose(message, pose_class, fixed_from_target):
            self._pose.publish(pose)
        if links := object_links(message, fixed_frame, fixed_from_target):
            self._transforms.broadcast(links)
        if self._detections.get_subscription_count():
            self._detections.publish(detections_message(message))
        if self._markers.get_subscription_count():
            self._markers.publish(markers_message(message))

    def draw(self, frame: Frame, objects: list[ObjectPose], tracks: Tracks) -> None:
        if self._debug_image.get_subscription_count():
            header = header_at(frame.stamp_ns, frame.frame_id)
            self._debug_image.publish(image_message(annotate(frame, objects, tracks), header))


class Follower:
    """Chooses the object on `pose`, and keeps to it until it is lost: an arm must not be sent back and forth."""

    def __init__(self) -> None:
        self._followed: Followed | None = None
        self._seen_ns, self._patience_ns, self._restarted = 0, LOST_AFTER_NS, False

    def restart(self) -> None:
        """The ids so far mean nothing any more, so the object must be known by its class and its place."""
        self._followed = self._followed and self._followed._replace(track_id=None)
        self._restarted = True

    def pose(
        self, message: ObjectPoseArray, class_name: str, fixed_from_target: Pose | None = None
    ) -> PoseStamped | None:
        if self._restarted:  # the wait begins now, however long a model took to load
            self._seen_ns, self._patience_ns, self._restarted = stamp_of(message), SEARCH_NS, False
        wanted = [found for found in message.objects if class_name in ("", found.class_name)]
        found = self._followed and self._followed.among(wanted, fixed_from_target)
        if not (found or (self._followed and 0 <= stamp_of(message) - self._seen_ns <= self._patience_ns)):
            self._followed = None
            found = max(
                (found for found in wanted if found.graspable), key=lambda found: found.confidence, default=None
            )
        if not found:
            return None
        self._seen_ns, self._patience_ns = stamp_of(message), LOST_AFTER_NS
        if self._followed and not found.graspable:  # its pose is no guide to its place
            self._followed = self._followed._replace(track_id=found.track_id)
            return None
        self._followed = Followed(found.track_id, found.class_name, _place(found, fixed_from_target))
        return PoseStamped(header=message.header, pose=found.pose.pose)


class Followed(NamedTuple):
    track_id: int | None
    class_name: str
    place: Array

    def among(self, objects: list[ObjectPoseMessage], fixed_from_target: Pose | None) -> ObjectPoseMessage | None:
        alike = [found for found in objects if found.class_name == self.class_name]
        same_id = (found for found in alike if found.track_id == self.track_id)
        same_place = (found for found in alike if found.has_pose and self._lies_in(found, fixed_from_target))
        return next(chain(same_id, same_place), None)

    def _lies_in(self, found: ObjectPoseMessage, fixed_from_target: Pose | None) -> bool:
        radius = min(found.size.x, found.size.y, found.size.z) / 2
        return math.dist(self.place, _place(found, fixed_from_target)) <= radius


def _place(found: ObjectPoseMessage, fixed_from_target: Pose | None) -> Array:
    """In the fixed frame, if there is one: the camera may move while a model loads."""
    position = pose_from(found.pose.pose)[:3, 3]
    return position if fixed_from_target is None else transform(fixed_from_target, position)


def detections_message(message: ObjectPoseArray) -> Detection3DArray:
    """This type has no flags for doubt, so it carries only graspable objects."""
    detections = [
        Detection3D(
            header=message.header,
            id=str(found.track_id),
            bbox=BoundingBox3D(center=found.pose.pose, size=found.size),
            results=[
                ObjectHypothesisWithPose(
                    hypothesis=ObjectHypothesis(class_id=found.class_name, score=found.confidence), pose=found.pose
                )
            ],
        )
        for found in message.objects
        if found.graspable
    ]
    return Detection3DArray(header=message.header, detections=detections)


def markers_message(message: ObjectPoseArray) -> MarkerArray:
    markers = [Marker(header=message.header, action=Marker.DELETEALL)]
    for found in (found for found in message.objects if found.has_pose):
        shared = {"header": message.header, "id": found.track_id % 2**31, "pose": found.pose.pose}
        shared["lifetime"] = Duration(nanosec=LOST_AFTER_NS)  # in case the node stops
        colour, text = GRASPABLE if found.graspable else DOUBTFUL, Vector3(z=0.02)
        markers += [
            Marker(ns="boxes", type=Marker.CUBE, scale=found.size, color=colour, **shared),
            Marker(ns="names", type=Marker.TEXT_VIEW_FACING, scale=text, color=WHITE, text=found.class_name, **shared),
        ]
    return MarkerArray(markers=markers)
