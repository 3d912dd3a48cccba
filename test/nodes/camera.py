"""A camera on an arm, as a test's publishers."""

import itertools
import time
from array import array

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage
from vidrec_ros.msg import ObjectPoseArray

from vidrec_ros.geometry import invert, rigid, rotation_from_vector
from vidrec_ros.nodes import messages
from vidrec_ros.nodes.transforms import STATIC_QOS
from vidrec_ros.tf.buffer import stamp_of

TOOL_FROM_CAMERA = rigid(rotation_from_vector((0, 0, 0.3)), (0.01, -0.04, 0.03))


def link(parent, child, pose, stamp):
    return TFMessage(
        transforms=[messages.transform_message(messages.header_at(stamp, parent), child, messages.pose_message(pose))]
    )


def blacken(image):
    image.data = array("B", bytes(len(image.data)))


class Camera:
    """Goes back and forth through a clip. Stamps are the present time, plus `offset_ns`."""

    def __init__(self, rig, clip, tf_topic="/tf"):
        self.rig, self.offset_ns, self.with_tf, self.with_info = rig, 0, True, True
        self.answers = rig.listen(ObjectPoseArray, "objects")
        self.sent = {}  # by stamp: the frame and its truths
        self.tf = rig.node.create_publisher(TFMessage, tf_topic, 100)
        self.tf_static = rig.node.create_publisher(TFMessage, f"{tf_topic}_static", STATIC_QOS)
        self.info = rig.node.create_publisher(CameraInfo, "camera_info", 5)
        self.images = None
        self.film(clip)
        self.tf_static.publish(link("tool0", self.frame_id, TOOL_FROM_CAMERA, 0))

    def film(self, clip):
        shots = list(clip)
        self.shots, self.frame_id = itertools.cycle(shots + shots[::-1]), shots[0][0].frame_id

    def plug_in(self, *, compressed=False, reliable=True, topic="image"):
        self.unplug()
        qos = QoSProfile(depth=5, reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT)
        kind, topic = (CompressedImage, f"{topic}/compressed") if compressed else (Image, topic)
        self.images = self.rig.node.create_publisher(kind, topic, qos)
        self._encode = messages.jpeg_message if compressed else messages.image_message
        return self

    def unplug(self):
        if self.images:
            self.rig.node.destroy_publisher(self.images)
        self.images = None

    def now_ns(self):
        return time.time_ns() + self.offset_ns

    def send(self, alter=lambda message: None):
        """Publish the next frame, and return its stamp."""
        frame, truths = next(self.shots)
        stamp = self.last_ns = self.now_ns()
        self.sent[stamp], header = (frame, truths), messages.header_at(stamp, self.frame_id)
        if self.with_tf:
            self.send_tf(stamp)
        if self.with_info:
            self.info.publish(messages.info_message(frame.camera, frame.image, header))
        alter(image := self._encode(frame.image, header))
        self.images.publish(image)
        return stamp

    def send_tf(self, stamp, error=(0, 0, 0)):
        fixed_from_tool = self.sent[stamp][0].fixed_from_camera @ invert(TOOL_FROM_CAMERA)
        fixed_from_tool[:3, 3] += error
        self.tf.publish(link("base_link", "tool0", fixed_from_tool, stamp))

    def answer_to(self, stamp):
        return next((answer for answer in reversed(self.answers) if stamp_of(answer) == stamp), None)

    def step(self, alter=lambda message: None):
        """Send a frame, and give its answer time to come, so that a slow machine is not overrun."""
        stamp = self.send(alter)
        return self.rig.within(0.3, lambda: self.answer_to(stamp))

    def until(self, holds=lambda answer: answer.objects, alter=lambda message: None):
        """Send frames until the answer to one of them passes the test, and return that answer."""
        earlier = set(self.sent)
        self.answers.clear()
        return self.rig.until(
            lambda: next((it for it in self.answers if stamp_of(it) not in earlier and holds(it)), None),
            lambda: self.step(alter),
        )
