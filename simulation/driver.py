"""The cell on ROS: a camera's and an arm's drivers. Its time waits for the recognizer, so any computer will do."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import TransformStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Bool, Float64
from tf2_msgs.msg import TFMessage
from vidrec_ros.msg import ObjectPoseArray

from simulation.arm import STEP, TOOL_FROM_CAMERA
from simulation.camera import LENS, WristCamera
from simulation.scenes import Scene
from simulation.world import World
from vidrec_ros.geometry import Pose, invert, pose_from_quaternion
from vidrec_ros.nodes import messages
from vidrec_ros.nodes.transforms import STATIC_QOS
from vidrec_ros.tf.buffer import stamp_of

BASE, TOOL, OPTICAL = "base_link", "tool", "camera_optical_frame"
IMAGE, INFO = "/camera/color/image_raw", "/camera/color/camera_info"
DEPTH, DEPTH_INFO = "/camera/aligned_depth_to_color/image_raw", "/camera/aligned_depth_to_color/camera_info"
PERIOD = 0.1  # seconds between frames
STEP_NS, SCENE_GAP_NS = round(STEP * 1e9), 10 * 10**9
PATIENCE = 30.0  # seconds, after which a frame counts as lost


class Driver:
    """Unless `streams` is set, the camera runs only while `locate` is asked, which saves most of the work."""

    def __init__(self, with_depth: bool, check: Callable[[], None]) -> None:
        self.node, self._executor = Node("cell"), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.streams = False
        self.on_step: Callable[[], None] = lambda: None
        self.now_ns, self._frame_ns, self._answered_ns = 0, 0, 0
        self._with_depth, self._check, self._is_asked = with_depth, check, False
        self._commands: deque[Callable[[], None]] = deque()
        self._camera: WristCamera | None = None

        kinds = {"/clock": Clock, "/tf": TFMessage, INFO: CameraInfo, f"{IMAGE}/compressed": CompressedImage}
        kinds |= {DEPTH_INFO: CameraInfo, DEPTH: Image} if with_depth else {}
        self._publishers = {topic: self.node.create_publisher(kind, topic, 10) for topic, kind in kinds.items()}
        self._publishers["/tf_static"] = self.node.create_publisher(TFMessage, "/tf_static", STATIC_QOS)
        self._publishers["/tf_static"].publish(self.mounting())
        self._arrived = self.node.create_publisher(Bool, "arm/arrived", 10)
        self._width = self.node.create_publisher(Float64, "gripper/width", 10)
        listen = self.node.create_subscription
        listen(TransformStamped, "arm/target", lambda it: self._commands.append(lambda: self._move(it)), 10)
        listen(Float64, "gripper/target", lambda it: self._commands.append(lambda: self._grip(it)), 10)
        listen(ObjectPoseArray, "objects", self._note_answer, 10)
        listen(GoalStatusArray, "locate/_action/status", self._note_goals, qos_profile_action_status_default)

    def set_up(self, scene: Scene, rng: np.random.Generator) -> None:
        self.close()
        self.world = World(scene)
        self.world.on_step = self._step
        self._camera = self.camera = WristCamera(self.world, self._with_depth, rng)
        self.now_ns += SCENE_GAP_NS

    def close(self) -> None:
        if self._camera:
            self._camera.close()
        self._camera = None

    @property
    def is_heard(self) -> bool:
        counts = [publisher.get_subscription_count() for publisher in self._publishers.values()]
        return all(counts) and bool(self.node.count_publishers("objects"))

    def mounting(self) -> TFMessage:
        return self._link(TOOL, OPTICAL, TOOL_FROM_CAMERA)

    def arm_link(self) -> TFMessage:
        return self._link(BASE, TOOL, self.world.tool)

    def frame(self) -> dict[str, Any]:
        """The messages of one frame by their topics, the image last."""
        (image, depth), header = self.camera.shoot(), messages.header_at(self.now_ns, OPTICAL)
        sent = {"/tf": self.arm_link(), INFO: messages.info_message(LENS, image, header)}
        if depth is not None:
            sent |= {DEPTH_INFO: sent[INFO], DEPTH: messages.depth_message(depth, header)}
        return sent | {f"{IMAGE}/compressed": messages.jpeg_message(image, header)}

    def spin_until(self, condition: Callable[[], object]) -> None:
        """The cell stands still meanwhile."""
        while not condition():
            self._check()
            self._executor.spin_once(0.05)

    def serve_until(self, condition: Callable[[], object]) -> None:
        """Time passes while the arm moves, and while `locate` waits for images."""
        while not condition():
            self.spin_until(lambda: self._has_command or self._is_asked or condition())
            if self._has_command:
                self._commands.popleft()()
            elif self._is_asked:
                self.world.wait(PERIOD)
                if not self.streams:
                    self._publish_frame()

    @property
    def _has_command(self) -> bool:
        """One whose sender has been discovered as a listener too, or it would miss the answer."""
        return bool(self._commands and self._arrived.get_subscription_count() and self._width.get_subscription_count())

    def _step(self) -> None:
        self.now_ns += STEP_NS
        if self.streams and self.now_ns - self._frame_ns >= PERIOD * 1e9:
            self._publish_frame()
        self.on_step()

    def _publish_frame(self) -> None:
        self._frame_ns, deadline = self.now_ns, time.monotonic() + PATIENCE
        self._publishers["/clock"].publish(Clock(clock=messages.header_at(self.now_ns, "").stamp))
        for topic, message in self.frame().items():
            self._publishers[topic].publish(message)
        self.spin_until(lambda: self._answered_ns == self._frame_ns or time.monotonic() > deadline)

    def _move(self, target: TransformStamped) -> None:
        at, turn = target.transform.translation, target.transform.rotation
        pose = pose_from_quaternion((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))
        mounted = {TOOL: np.eye(4), OPTICAL: TOOL_FROM_CAMERA}.get(target.child_frame_id)
        arrived = mounted is not None and target.header.frame_id == BASE and self.world.move(pose @ invert(mounted))
        self._arrived.publish(Bool(data=arrived))

    def _grip(self, target: Float64) -> None:
        self._width.publish(Float64(data=self.world.grip(target.data)))

    def _note_answer(self, answer: ObjectPoseArray) -> None:
        self._answered_ns = stamp_of(answer)

    def _note_goals(self, goals: GoalStatusArray) -> None:
        self._is_asked = any(goal.status == GoalStatus.STATUS_EXECUTING for goal in goals.status_list)

    def _link(self, parent: str, child: str, pose: Pose) -> TFMessage:
        header = messages.header_at(self.now_ns, parent)
        return TFMessage(transforms=[messages.transform_message(header, child, messages.pose_message(pose))])
