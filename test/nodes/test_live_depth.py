"""A live camera's depth: found, used, late, bad and gone."""

from dataclasses import replace

import numpy as np
import pytest
from nodes.camera import Camera, link
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger
from things import resized
from vidrec_ros.msg import ObjectPoseArray

from vidrec_ros.geometry import rigid
from vidrec_ros.nodes.messages import depth_message, header_at, info_message
from vidrec_ros.nodes.transforms import STATIC_QOS
from vidrec_ros.synthetic import Clip, arc, carton, lens, place, write_bag
from vidrec_ros.synthetic.faults import DepthSensor

COPY = Clip([place(resized(carton(), 1.3))], arc(40, 55, 0.5), 2, room=76, depth=DepthSensor())
REFUTED = "times the taught size"


@pytest.fixture(scope="module")
def camera(shared_rig, model_path):
    shared_rig.start("recognizer", ["image:=color/image_raw"], model=model_path, own_tracker=True)
    camera = Camera(shared_rig, COPY).plug_in(topic="color/image_raw")
    camera.with_tf = False
    return camera


@pytest.fixture
def publisher(shared_rig):
    made = []
    yield lambda *arguments: made.append(shared_rig.node.create_publisher(*arguments)) or made[-1]
    for one in made:
        shared_rig.node.destroy_publisher(one)


def refuted(answer):
    return any(REFUTED in found.why_not and not found.graspable for found in answer.objects)


def graspable(answer):
    return any(found.graspable for found in answer.objects)


def values(rig, meanwhile):
    return {value.key: value.value for value in rig.says("recognizer", "", meanwhile).values}


def test_a_scaled_copy_before_a_still_camera_is_withheld_by_its_depth(shared_rig, camera, publisher):
    depths, depth = publisher(Image, "aligned_depth_to_color/image_raw", 5), COPY.render(0)[0].depth

    def with_depth(image):
        depths.publish(depth_message(depth, image.header))

    assert shared_rig.set("recognizer", depth_topic="none").successful
    assert not refuted(camera.until(graspable, with_depth))
    assert not depths.get_subscription_count()
    for name in ("no such!", "a//b", "{what}"):
        assert "give a topic's name" in shared_rig.set("recognizer", depth_topic=name).reason
    assert shared_rig.set("recognizer", depth_topic="").successful
    assert not graspable(camera.until(refuted, with_depth))
    used = f"used: {depths.topic_name}, aligned"
    shared_rig.until(lambda: values(shared_rig, lambda: camera.step(with_depth))["depth"] == used)


def test_depth_that_comes_only_after_its_frames_answer_still_withholds_the_copy(shared_rig, camera, publisher):
    depths, depth = publisher(Image, "aligned_depth_to_color/image_raw", 5), COPY.render(0)[0].depth

    def answer_and_then_depth():
        stamp = camera.send()
        answer = shared_rig.until(lambda: camera.answer_to(stamp))
        depths.publish(depth_message(depth, header_at(stamp, camera.frame_id)))
        return answer

    assert shared_rig.call(Trigger, "reset").success
    assert not graspable(shared_rig.until(lambda: refuted(answer := answer_and_then_depth()) and answer))
    shared_rig.until(lambda: "carried over" in values(shared_rig, answer_and_then_depth)["depth"])


def test_frames_are_answered_while_depth_is_bad_and_when_it_stops(shared_rig, camera, publisher):
    """The depth is unaligned, and on a topic of another name."""
    beside, optics = rigid(np.eye(3), (0.03, 0, 0)), lens((200, 150), focal=150)
    seen = replace(COPY, path=lambda progress: COPY.path(progress) @ beside, size=(200, 150), camera=optics)
    depth, header = seen.render(0)[0].depth, header_at(0, "tof_optical")
    depths, infos = publisher(Image, "tof/range", 5), publisher(CameraInfo, "tof/camera_info", STATIC_QOS)
    infos.publish(info_message(optics, depth, header))
    camera.tf_static.publish(link(camera.frame_id, "tof_optical", beside, 0))

    def with_depth(image, encoding="16UC1"):
        header.stamp = image.header.stamp
        message = depth_message(depth, header)
        message.encoding = encoding
        depths.publish(message)

    def answered(alter=lambda image: None):
        stamp = camera.send(alter)
        assert shared_rig.until(lambda: camera.answer_to(stamp))

    assert shared_rig.set("recognizer", depth_topic="tof/range").successful
    camera.until(refuted, with_depth)
    shared_rig.says("recognizer", "'8UC2' is not depth", lambda: answered(lambda image: with_depth(image, "8UC2")))
    status = shared_rig.says("recognizer", f"without depth: {depths.topic_name} has a publisher, but nothing", answered)
    assert next(value.value for value in status.values if value.key == "depth").startswith("not used: ")


def test_the_player_publishes_depth_where_the_recognizer_finds_it(shared_rig, camera, tmp_path):
    assert shared_rig.set("recognizer", depth_topic="").successful
    answers, bag = shared_rig.listen(ObjectPoseArray, "objects"), write_bag(COPY, tmp_path / "copy", tf=False)
    camera.unplug()
    settings = {"recording": bag, "loop": True, "restamp": True, "compressed": True}
    player = shared_rig.start("player", ["image:=color/image_raw"], **settings)
    shared_rig.until(lambda: any(map(refuted, answers)))
    player.stop()
    camera.plug_in(topic="color/image_raw")
