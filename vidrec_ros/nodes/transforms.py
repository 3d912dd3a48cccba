"""Live TF, in the buffer that also serves bags."""

from __future__ import annotations

import math
import time

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from vidrec_ros.geometry import Pose
from vidrec_ros.nodes.inputs import drain, subscribe
from vidrec_ros.tf.buffer import TransformBuffer, TransformError, frame_name, stamp_of

HISTORY = 5.0  # seconds
OUT_OF_ORDER_NS = 250_000_000  # a link whose stamps go back further has started again
STALE_NS = 500_000_000
STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def own_prefix(node: Node) -> str:
    """How the TF names of a recognizer's objects begin."""
    return f"{frame_name(node.get_fully_qualified_name())}/"


class Transforms:
    def __init__(self, node: Node) -> None:
        self.buffer = TransformBuffer(HISTORY)
        self.camera = ""  # its links are watched for jumps in time
        self._own = own_prefix(node)
        self._static = subscribe(node, TFMessage, "/tf_static", STATIC_QOS)
        self._moving = subscribe(node, TFMessage, "/tf", QoSProfile(depth=500))
        self._newest: dict[str, int] = {}
        self._restarted_at = -math.inf

    def update(self) -> None:
        for message in drain(self._static):
            self.buffer.add_message(message, static=True)
        watched = self.buffer.chain(self.camera)
        for message in drain(self._moving):
            message.transforms = [link for link in message.transforms if not link.child_frame_id.startswith(self._own)]
            for link in message.transforms:
                if (child := frame_name(link.child_frame_id)) in watched:
                    if stamp_of(link) < self._newest.get(child, 0) - OUT_OF_ORDER_NS:
                        self._restart()
                    self._newest[child] = stamp_of(link)
            self.buffer.add_message(message)

    def images_went_back(self) -> None:
        """Forget the old times, unless TF went back first and already holds the new ones."""
        self.update()
        if time.monotonic() - self._restarted_at > 0.5:
            self._restart()

    def is_coming(self, target: str, source: str, stamp_ns: int, patience_ns: int) -> bool:
        """Whether TF is behind this stamp, but by so little that waiting may help."""
        try:
            newest = self.buffer.newest(target, source)
        except TransformError:
            return False
        return newest is not None and 0 < stamp_ns - newest <= patience_ns

    def current(self, target: str, source: str, now_ns: int) -> Pose:
        """The newest target_from_source, unless TF has stopped."""
        newest = self.buffer.newest(target, source)
        return self.buffer.lookup(target, source, newest if newest and abs(now_ns - newest) < STALE_NS else now_ns)

    def _restart(self) -> None:
        self.buffer.reset()
        self._newest.clear()
        self._restarted_at = time.monotonic()
