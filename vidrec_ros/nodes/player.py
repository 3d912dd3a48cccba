"""The `player` executable: any recording, as a camera's topics and TF."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.msg import ObjectPoseArray
from vidrec_ros.nodes.health import OK, Health
from vidrec_ros.nodes.inputs import PATIENCE, resolved
from vidrec_ros.nodes.messages import (
    compressed_depth_message,
    depth_message,
    header_at,
    image_message,
    info_message,
    jpeg_message,
    pose_message,
    transform_message,
)
from vidrec_ros.nodes.node_settings import PlayerSettings
from vidrec_ros.nodes.parameters import Parameters
from vidrec_ros.nodes.process import TICK, run, wall_timer
from vidrec_ros.nodes.transforms import STATIC_QOS
from vidrec_ros.recordings import open_recording
from vidrec_ros.recordings.camera_info import unturned
from vidrec_ros.recordings.depth_topics import COMPRESSED, OFF, published_depth_topic, without_depth_transport
from vidrec_ros.runtime import use_one_thread
from vidrec_ros.settings import SourceSettings
from vidrec_ros.tf.buffer import stamp_of

RESEND_AFTER = 1.0  # seconds; in lockstep, a frame that was lost on its way would stop everything
MAX_PAUSE = 1.0  # seconds of a gap in the stamps that are played


class PlayerNode(Node):
    def __init__(self) -> None:
        super().__init__("player")
        use_one_thread()
        self._health = Health(self)
        parameters = Parameters(self, "player")
        self._settings = settings = parameters[PlayerSettings]
        if not settings.recording:
            raise VidrecError("no recording: set the parameter recording")
        self._recording = open_recording(Path(settings.recording).expanduser(), parameters[SourceSettings])

        if settings.lockstep:
            self.create_subscription(ObjectPoseArray, "objects", self._answered, 10)
        self._static = self.create_publisher(TFMessage, "/tf_static", STATIC_QOS)
        self._moving = self.create_publisher(TFMessage, "/tf", 100)
        self._sim_clock = self.create_publisher(Clock, "/clock", 10) if settings.clock else None
        self._info = None if self._recording.why_uncalibrated else self.create_publisher(CameraInfo, "camera_info", 5)
        kind, suffix = (CompressedImage, "/compressed") if settings.compressed else (Image, "")
        self._images = self.create_publisher(kind, self.resolve_topic_name("image") + suffix, 5)
        self._depths = self._depth_publisher(parameters[SourceSettings].depth_topic)
        self._subscribed_at: float | None = None  # when all but the depth had its subscribers

        self._frames = self._stream()
        self._frame = next(self._frames)  # the next to go out; in lockstep, the one that awaits its answer
        self._sent_as: int | None = None  # its stamp on the topics, once it has gone out
        self._due: float | None = None  # None until the subscribers are there
        self._publish_tf(self._frame.stamp_ns, static=True)
        self._pacer = wall_timer(self, TICK if settings.lockstep else 0.001, self._play)
        self._pacer.cancel()
        wall_timer(self, TICK, self._tick)

    def _depth_publisher(self, requested: str) -> Publisher | None:
        if requested == OFF or not self._recording.has_depth:
            return None
        topic = published_depth_topic(self.resolve_topic_name("image"))
        if requested:  # a recognizer that shares the parameter looks there
            topic = resolved(self, "depth_topic", requested)
        if topic != without_depth_transport(topic):
            return self.create_publisher(CompressedImage, topic, 5)
        if self._settings.compressed:
            return self.create_publisher(CompressedImage, topic + COMPRESSED, 5)
        return self.create_publisher(Image, topic, 5)

    def _stream(self) -> Iterator[Frame]:
        yield from self._recording.frames()
        while self._settings.loop:
            yield from self._recording.frames()

    def _tick(self) -> None:
        if self._due is None and (awaited := self._awaited()):
            self._health.report(awaited, f"waiting for {awaited}", OK)
        elif self._due is None:
            self._due = time.monotonic()
            self._pacer.reset()
        for warning in self._recording.warnings:
            self._health.report(warning, warning)
        self._health.publish()

    def _awaited(self) -> str:
        if self._images.get_subscription_count() < self._settings.subscribers:
            return f"{self._settings.subscribers} subscriber(s) on {self._images.topic_name}"
        if self._settings.lockstep and not self.count_publishers(objects := self.resolve_topic_name("objects")):
            return f"a recognizer on {objects}"
        context = [self._static, self._moving, *filter(None, [self._info])]
        if self._settings.lockstep and (
            unheard := [it.topic_name for it in context if not it.get_subscription_count()]
        ):
            return f"a subscriber on {unheard[0]}"
        self._subscribed_at = self._subscribed_at or time.monotonic()
        patient = self._settings.subscribers and time.monotonic() - self._subscribed_at < PATIENCE  # none may want it
        if patient and self._depths and not self._depths.get_subscription_count():
            return f"a subscriber on {self._depths.topic_name}"
        return ""

    def _play(self) -> None:
        wait = (self._due or 0) - time.monotonic()
        if self._settings.lockstep:
            if wait <= 0:
                self._publish()
            return
        time.sleep(min(max(wait, 0), TICK))
        if wait <= TICK:
            self._publish()
            sent_ns = self._frame.stamp_ns
            self._advance()
            pause = (self._frame.stamp_ns - sent_ns) / 1e9
            pause = (min(pause, MAX_PAUSE) if pause >= 0 else 1 / 30) / self._settings.rate
            self._due = max((self._due or 0) + pause, time.monotonic())

    def _answered(self, message: ObjectPoseArray) -> None:
        if stamp_of(message) == self._sent_as:
            answered_ns = self._frame.stamp_ns
            while self._frame.stamp_ns == answered_ns:  # a repeated stamp would get no second answer
                self._advance()
            self._publish()

    def _advance(self) -> None:
        if (frame := next(self._frames, None)) is None:
            self._images.wait_for_all_acked(Duration(seconds=1))
            self.get_logger().info(f"played {self._recording.path} to its end")
            raise SystemExit
        self._frame, self._sent_as = frame, None

    def _publish(self) -> None:
        frame, settings = unturned(self._frame), self._settings
        if self._sent_as is None:
            self._sent_as = time.time_ns() if settings.restamp else frame.stamp_ns
        header = header_at(self._sent_as, frame.frame_id or "camera")
        if self._sim_clock:
            self._sim_clock.publish(Clock(clock=header.stamp))
        if not (frame.camera and frame.doubt):  # TF in step with wrong stamps would hide them from the recognizer
            self._publish_tf(self._sent_as, static=False)
        if self._info and frame.camera:
            self._info.publish(info_message(frame.camera, frame.image, header))
        if self._depths and frame.depth is not None:
            encode = depth_message if self._depths.msg_type is Image else compressed_depth_message
            self._depths.publish(encode(frame.depth, header))
        self._images.publish((jpeg_message if settings.compressed else image_message)(frame.image, header))
        self._health.counts["frames played"] += 1
        if settings.lockstep:
            self._due = time.monotonic() + RESEND_AFTER

    def _publish_tf(self, sent_as: int, static: bool) -> None:
        """Each link as it stood when this frame was recorded."""
        tf, stamp = self._recording.tf, self._frame.stamp_ns
        links = [
            transform_message(header_at(sent_as, parent), child, pose_message(pose))
            for parent, child, is_static in tf.links
            if is_static == static and (pose := tf.find_link(parent, child, stamp)) is not None
        ]
        if links:
            (self._static if static else self._moving).publish(TFMessage(transforms=links))


def main() -> None:
    run(PlayerNode)
