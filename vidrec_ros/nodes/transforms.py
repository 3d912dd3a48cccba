"""The recognizer's TF topics."""

from __future__ import annotations

import time
from collections.abc import Sequence

from geometry_msgs.msg import TransformStamped
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from tf2_msgs.msg import TFMessage

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Pose
from vidrec_ros.nodes.inputs import drain, subscribe
from vidrec_ros.tf.buffer import frame_name
from vidrec_ros.tf.cdr import samples_in
from vidrec_ros.tf.errors import TransformError
from vidrec_ros.tf.live import LiveFeed
from vidrec_ros.tf.topics import GLOBAL, pair_of, pairs_above

STALE_NS = 500_000_000
STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MOVING_QOS = QoSProfile(depth=2000)  # they wait here while a frame is processed
FLOODED_QOS = QoSProfile(depth=MOVING_QOS.depth, reliability=ReliabilityPolicy.BEST_EFFORT)
FLOOD, COUNTED_FOR = 3000, 1.0  # messages a second; seconds
SILENT = "Nothing has come on"
ADVICE_STANDS_FOR = 1.0  # seconds; the graph is slow to read


def own_prefix(node: Node) -> str:
    """How the TF names of a recognizer's objects begin."""
    return f"{frame_name(node.get_fully_qualified_name())}/"


class TopicPair:
    def __init__(self, node: Node, name: str) -> None:
        self._node, self._unmapped_name = node, name
        self._static = _subscribe_raw(node, f"{name}_static", STATIC_QOS)
        self._moving = _subscribe_raw(node, name, MOVING_QOS)
        self.name: str = self._moving.topic_name  # after remapping
        self.heard = False
        self._count, self._counted_since = 0, time.monotonic()

    def read_into(self, feed: LiveFeed) -> None:
        for message in drain(self._static):
            self.heard = True
            for sample in samples_in(message):
                feed.buffer.add(*sample, static=True, topic=f"{self.name}_static", heard_ns=time.monotonic_ns())
        for message in drain(self._moving):
            self.heard = True
            self._count += 1
            feed.add(self.name, samples_in(message))
        if (elapsed := time.monotonic() - self._counted_since) > COUNTED_FOR:
            if self._count > FLOOD * elapsed:
                self._stop_asking_for_repeats()
            self._count, self._counted_since = 0, time.monotonic()

    def _stop_asking_for_repeats(self) -> None:
        """In a flood, a reliable reader holds back every link until a lost message has been sent again."""
        if self._moving.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT:
            self._node.destroy_subscription(self._moving)
            self._moving = _subscribe_raw(self._node, self._unmapped_name, FLOODED_QOS)
            self._node.get_logger().info(f"{self.name} has over {FLOOD} messages a second, and is now read best effort")


class Transforms:
    """Reads /tf, and the robot's own topic: the one that is requested, or else that in the camera's namespace."""

    def __init__(self, node: Node, requested: str) -> None:
        self._node = node
        self._feed = LiveFeed(own_prefix(node))
        self.buffer = self._feed.buffer
        self.camera = ""  # its links are watched for jumps in time
        self._global = self._own = TopicPair(node, GLOBAL)
        self._publisher = node.create_publisher(TFMessage, GLOBAL, 100)
        self._is_chosen = self._global.name != GLOBAL
        self._advice, self._advised_at = "", 0.0
        try:
            if requested:
                self._choose(pair_of(requested))
        except InvalidTopicNameException:
            raise VidrecError(f"tf_topic is {requested!r}: give a topic's name, such as /robot1/tf") from None

    def advice(self) -> str:
        """To append to a complaint about TF. Empty unless a topic is not read, or the chosen one is silent."""
        is_outdated = self._own.heard and SILENT in self._advice
        if is_outdated or time.monotonic() - self._advised_at > ADVICE_STANDS_FOR:
            self._advice, self._advised_at = self._advise(), time.monotonic()
        return self._advice

    def follow_the_camera(self) -> None:
        for pair in () if self._is_chosen else pairs_above(self._node.resolve_topic_name("image")):
            if self._node.count_publishers(pair) or self._node.count_publishers(f"{pair}_static"):
                self._choose(pair)
                return

    def update(self, frames: Sequence[str] = ()) -> None:
        """Take in what has arrived for the camera and these frames."""
        self._feed.need(self.camera, frames)
        self._own.read_into(self._feed)
        # Until the robot's own topic has spoken, nothing tells whether /tf is another robot's.
        if self._own.heard and self._own is not self._global:
            self._global.read_into(self._feed)
        self._feed.need(self.camera, frames)  # with the ancestors that have just appeared

    def broadcast(self, links: list[TransformStamped]) -> None:
        self._publisher.publish(TFMessage(transforms=links))

    def images_went_back(self) -> None:
        """Forget the old times, unless TF went back first and already holds the new ones."""
        self.update()
        if time.monotonic() - self._feed.restarted_at > 0.5:
            self._feed.restart()

    def is_coming(self, target: str, source: str, stamp_ns: int, patience_ns: int) -> bool:
        """Whether TF is behind this stamp, but by so little that waiting may help."""
        try:
            newest = self.buffer.newest(target, source)
        except TransformError:
            return False
        return newest is not None and 0 < stamp_ns - newest <= patience_ns

    def current(self, target: str, source: str, now_ns: int) -> Pose:
        """The newest target_from_source, unless TF has stopped."""
        self.update([target, source])
        newest = self.buffer.newest(target, source)
        return self.buffer.lookup(target, source, newest if newest and abs(now_ns - newest) < STALE_NS else now_ns)

    def _advise(self) -> str:
        topics = (name for name, kinds in self._node.get_topic_names_and_types() if "tf2_msgs/msg/TFMessage" in kinds)
        unread = {pair_of(topic) for topic in topics if self._node.count_publishers(topic)} - {self._own.name}
        advice = ""
        if self._own.heard:
            unread.discard(self._global.name)
        elif self._own is not self._global:
            advice = f". {SILENT} {self._own.name}"
        if unread:
            choices = " or ".join(f"tf_topic:={pair}" for pair in sorted(unread))
            advice += f". If this robot's TF is on another topic, launch with {choices}"
        return advice

    def _choose(self, pair: str) -> None:
        self._is_chosen = True
        if pair not in (GLOBAL, self._global.name):
            self._own = TopicPair(self._node, pair)
            self._node.destroy_publisher(self._publisher)
            self._publisher = self._node.create_publisher(TFMessage, pair, 100)
            self.buffer.prefer(self._own.name)
            self._feed.restart()
            self._node.get_logger().info(f"reading TF from {pair} and {pair}_static")


def _subscribe_raw(node: Node, topic: str, qos: QoSProfile) -> Subscription:
    subscription = subscribe(node, TFMessage, topic, qos)
    subscription.raw = True
    return subscription
