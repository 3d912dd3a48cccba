"""TF as robots have it, live."""

import sys
import time
from pathlib import Path

import numpy as np
import pytest
from nodes.camera import TOOL_FROM_CAMERA, Camera, link
from tf2_msgs.msg import TFMessage
from vidrec_ros.action import Locate
from vidrec_ros.msg import ObjectPose, ObjectPoseArray

from vidrec_ros.geometry import about_z, rigid
from vidrec_ros.nodes.messages import header_at, pose_from, pose_message
from vidrec_ros.nodes.object_frames import ObjectFrames, object_links
from vidrec_ros.nodes.transforms import STATIC_QOS
from vidrec_ros.tf.buffer import stamp_of

ELSEWHERE = rigid(np.eye(3), (0.3, 0.2, 0.1)) @ about_z(1)


def answer(seconds, *track_ids, class_name="mug", graspable=True):
    objects = [ObjectPose(track_id=it, class_name=class_name, graspable=graspable) for it in track_ids]
    return ObjectPoseArray(header=header_at(round(seconds * 1e9), "camera"), objects=objects)


def named(frames, message):
    frames.name(message)
    return [found.tf_frame for found in message.objects]


def test_an_object_keeps_its_frame_and_hands_it_on_only_when_it_is_forgotten():
    frames = ObjectFrames("eye/")
    assert named(frames, answer(0, 7, 8)) == ["eye/mug_slot0", "eye/mug_slot1"]
    assert named(frames, answer(1.5, 8, graspable=False)) == [""]
    assert named(frames, answer(1.9, 9)) == ["eye/mug_slot2"]
    assert named(frames, answer(3, 10, 8)) == ["eye/mug_slot0", "eye/mug_slot1"]
    assert named(frames, answer(3, 11, class_name="007 {é}")) == ["eye/007 {é}_slot0"]
    assert len({name for track_id in range(20, 999) for name in named(frames, answer(track_id, track_id))}) == 2


def test_frames_hang_from_the_fixed_frame_or_else_from_the_target():
    message = answer(0, 7)
    message.objects[0].pose.pose = pose_message(rigid(np.eye(3), (0, 0, 0.5)))
    ObjectFrames("").name(message)
    (fixed,), (loose,) = object_links(message, "odom", ELSEWHERE), object_links(message, "", None)
    assert (fixed.header.frame_id, fixed.transform.translation.z) == ("odom", pytest.approx(0.6))
    assert (loose.header.frame_id, loose.transform.translation.z) == ("camera", 0.5)


def test_a_namespaced_robot_is_told_from_another_and_its_conflicts_are_named(rig, model_path, carton_clip):
    rig.start("recognizer", model=model_path, own_tracker=True)
    camera = Camera(rig, carton_clip, tf_topic=f"{rig.namespace}/tf").plug_in()
    camera.tf_static.publish(link("camera_link", camera.frame_id, np.eye(4), 0))  # as a driver does
    other_robot, heard = rig.node.create_publisher(TFMessage, "/tf", 10), rig.listen(TFMessage, "tf")

    def step():
        other_robot.publish(link("base_link", "tool0", ELSEWHERE, camera.now_ns()))
        camera.step()

    result = rig.act(Locate, "locate", step, frame_id="base_link", timeout=60.0)
    truth = carton_clip.objects[0].pose[:3, 3]
    assert pose_from(result.object.pose.pose)[:3, 3] == pytest.approx(truth, abs=0.02)

    def its_frame():
        links = (it for message in heard for it in message.transforms if stamp_of(it) == stamp_of(result))
        return next((it for it in links if it.child_frame_id == result.object.tf_frame), None)

    frame = rig.until(its_frame)
    shift = frame.transform.translation
    assert (frame.header.frame_id, [shift.x, shift.y, shift.z]) == ("base_link", pytest.approx(truth, abs=0.02))

    camera.tf_static.publish(link("base_link", "tool0", ELSEWHERE, 0))
    assert "'base_link' to 'tool0'" in rig.says("recognizer", "is on both", step).message
    result = rig.act(Locate, "locate", step, frame_id="base_link", timeout=1.0)
    assert (result.reason, "is on both" in result.message) == (Locate.Result.NO_TRANSFORM, True)


def test_tf_in_another_namespace_is_named_and_read_on_request(rig, paper_model_path, carton_clip):
    for name, tf_topic in (("unaware", ""), ("told", "/robot1/tf")):
        remap = [f"__node:={name}"]
        rig.start("recognizer", remap, model=paper_model_path, own_tracker=True, tf_topic=tf_topic)
    camera = Camera(rig, carton_clip, tf_topic="/robot1/tf").plug_in()
    status = rig.says("unaware", "launch with tf_topic:=/robot1/tf", camera.step)
    assert status.level == status.WARN
    second_mount = rig.node.create_publisher(TFMessage, "/robot1/tf_static", STATIC_QOS)
    second_mount.publish(link("base_link", camera.frame_id, TOOL_FROM_CAMERA, 0))
    message = rig.says("told", "two parents", camera.step).message
    assert "'tool0'" in message and "'base_link'" in message and "tf_topic" not in message


def test_in_a_flood_of_links_locate_keeps_its_timeout_and_a_second_publisher_is_named(rig, model_path, carton_clip):
    recognizer = rig.start("recognizer", model=model_path, own_tracker=True)
    camera = Camera(rig, carton_clip).plug_in()
    flood = rig.run([sys.executable, Path(__file__).with_name("flood.py")])
    rig.until(lambda: "now read best effort" in recognizer.log, camera.step)
    result = rig.act(Locate, "locate", camera.step, frame_id="far_link", timeout=60.0)
    assert pose_from(result.object.pose.pose)[:3, 3] == pytest.approx(carton_clip.objects[0].pose[:3, 3], abs=0.02)
    asked_at = time.monotonic()
    assert not rig.act(Locate, "locate", camera.step, frame_id="nowhere", timeout=1.0).success
    assert 1 < time.monotonic() - asked_at < 3
    flood.stop()

    other_robot = rig.node.create_publisher(TFMessage, "/tf", 10)

    def step():
        camera.step(lambda image: other_robot.publish(link("base_link", "tool0", ELSEWHERE, stamp_of(image))))

    assert "'base_link' to 'tool0'" in rig.says("recognizer", "two publishers", step).message
    result = rig.act(Locate, "locate", step, frame_id="base_link", timeout=1.0)
    assert (result.reason, "two publishers" in result.message) == (Locate.Result.NO_TRANSFORM, True)
