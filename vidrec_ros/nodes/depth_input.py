"""A live camera's depth topic: finding it, and saying whether it is used."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.nodes.depth_queue import DepthQueue
from vidrec_ros.nodes.health import Health
from vidrec_ros.nodes.inputs import PATIENCE, Input, Offer, resolved
from vidrec_ros.nodes.sensor import Sensor
from vidrec_ros.recordings.depth import DepthAligner
from vidrec_ros.recordings.depth_topics import (
    NOT_FOUND,
    OFF,
    TURNED_OFF,
    depth_topics,
    info_topic_of,
    without_depth_transport,
)
from vidrec_ros.recordings.late_depth import carried_over
from vidrec_ros.settings import SourceSettings
from vidrec_ros.tf.buffer import TransformBuffer

LOOK_EVERY = 0.5  # seconds; the graph is slow to read


class DepthTopic:
    """One topic that is being read, with its camera_info."""

    def __init__(
        self, node: Node, name: str, source: SourceSettings, tf: TransformBuffer, wake: Callable[[], None]
    ) -> None:
        self.name = name
        if name == without_depth_transport(name):
            self.images = Input(node, [Offer.of(name, Image), Offer.of(name, CompressedImage)])
        else:  # woken, so that decompressing begins at once
            self.images = Input(node, [Offer.of(name, CompressedImage)], wake)
        self.infos = Input(node, [Offer.of(info_topic_of(name), CameraInfo)])
        self.sensor, self.aligner = Sensor(tf), DepthAligner(source, tf, name)
        self.refusal = ""  # of the last depth image that had a frame
        self.is_late = False  # whether that was an earlier frame's
        self.lacking_since: float | None = None  # when the run of frames without depth began
        self.lacking = False  # whether that run has been long


class DepthInput:
    """Subscribes to nothing until `check` is called."""

    def __init__(self, node: Node, health: Health, source: SourceSettings, transport: str, tf: TransformBuffer) -> None:
        self._node, self._health, self._source, self._tf = node, health, source, tf
        self._names: list[str] = []
        if source.depth_topic != OFF:
            requested = source.depth_topic and resolved(node, "depth_topic", source.depth_topic)
            self._names = depth_topics(node.resolve_topic_name("image"), requested, transport == "compressed")
        self._topic: DepthTopic | None = None
        self._looked_at = -math.inf
        self._decompressor = ThreadPoolExecutor(1, "depth")
        self.queue = DepthQueue(self._decompressor)

    def close(self) -> None:
        if self._topic:
            self._topic.images.close()
            self._topic.infos.close()
        self._topic, self.queue = None, DepthQueue(self._decompressor)
        self._health.facts.pop("depth", None)

    def receive(self) -> None:
        if self._topic:
            self.queue.add_depths(self._topic.images.take())
            self._topic.sensor.add_infos(self._topic.infos.take())

    def attach(self, frame: Frame, image_frame_id: str) -> Frame:
        """Call it as late as can be. Bad depth leaves its frame usable."""
        if (topic := self._topic) is None:
            return frame
        topic.lacking_since = topic.lacking_since or time.monotonic()
        topic.lacking = time.monotonic() - topic.lacking_since > PATIENCE
        self.receive()
        if (taken := self.queue.take(frame)) is None:
            return frame
        owner, arrival = taken
        topic.is_late = owner is not frame
        try:
            measured = topic.aligner.attach(owner, image_frame_id, arrival.metres(), arrival.header, topic.sensor.infos)
            frame = replace(frame, depth=carried_over(measured, frame)) if topic.is_late else measured
        except VidrecError as error:
            topic.refusal = str(error)
            return frame
        topic.refusal, topic.lacking_since, topic.lacking = "", None, False
        self._health.counts["frames with depth"] += 1
        return frame

    def check(self) -> None:
        """Follow the graph, and report."""
        if self._names and time.monotonic() - self._looked_at > LOOK_EVERY:
            self._looked_at = time.monotonic()
            self._look()
        self.receive()
        if (topic := self._topic) is None:
            state = f"not used: {TURNED_OFF if self._source.depth_topic == OFF else NOT_FOUND}"
        elif cause := self._why_not(topic):
            state = f"not used: {cause}"
            self._health.report("depth", f"working without depth: {cause}")
        elif topic.aligner.how:
            state = f"used: {topic.name}, {topic.aligner.how}"
            if topic.is_late:
                state += ", and carried over to later frames"
        else:
            state = f"waiting for {topic.name}"
        self._health.facts["depth"] = state

    def _why_not(self, topic: DepthTopic) -> str:
        if topic.images.silent:
            return topic.images.why_silent()
        if topic.lacking:
            return f"on {topic.name}, {topic.refusal or self.queue.why_unpaired()}"
        return ""

    def _look(self) -> None:
        """A topic whose publisher has gone is kept until there is another, so that its loss is reported."""
        known = dict(self._node.get_topic_names_and_types())
        published = (name for name in self._names if name in known and self._node.count_publishers(name))
        fallback = self._topic.name if self._topic else self._source.depth_topic and self._names[0]
        if not (name := next(published, fallback)):
            return
        if self._topic is None or self._topic.name != name:
            self.close()
            self._topic = DepthTopic(self._node, name, self._source, self._tf, self.receive)
            self._node.get_logger().info(f"reading depth from {name}")
        self._topic.images.connect()
        self._topic.infos.connect()
