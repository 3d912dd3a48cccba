"""Metric poses, locate and grasps, from one recognizer that looks at a carton and a mug."""

import math
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, Vector3
from nodes.camera import Camera, blacken, link
from nodes.carton_and_mug import CARTON, FROM_ABOVE, MUG, assert_near, both_graspable, locate
from rclpy.action import ActionClient, ActionServer
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from vidrec_ros.action import Locate
from vidrec_ros.srv import LoadModel, SaveGrasp
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from vidrec_ros.geometry import invert, pose_from_quaternion, rigid, rotation_from_vector
from vidrec_ros.nodes.messages import header_at, pose_from
from vidrec_ros.objects.archive import load_model
from vidrec_ros.recognition.tracks.tf_check import LATE_NS
from vidrec_ros.synthetic import Clip, arc, lens
from vidrec_ros.tf.buffer import stamp_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "print_grasp.py"


def test_every_output_gives_the_same_poses_in_the_target_frame(shared_rig, camera):
    kinds = {"pose": PoseStamped, "detections": Detection3DArray, "markers": MarkerArray, "/tf": TFMessage}
    heard = {topic: shared_rig.listen(kind, topic) for topic, kind in kinds.items()}
    shared_rig.until(lambda: all(heard.values()), camera.step)
    answer = camera.until(both_graspable)
    objects = {found.class_name: found for found in answer.objects}

    def of_that_frame(messages):
        return shared_rig.until(lambda: [message for message in messages() if message.header == answer.header])

    assert (answer.header.frame_id, answer.camera_frame) == ("base_link", camera.frame_id)
    assert_near(pose_from(objects["carton"].pose.pose), CARTON.pose)
    assert_near(pose_from(objects["mug"].pose.pose), MUG.pose)
    assert (np.linalg.eigvalsh(objects["mug"].pose.covariance.reshape(6, 6)) > 0).all()
    assert [it.pose for it in of_that_frame(lambda: heard["pose"])] == [objects["carton"].pose.pose]

    (detections,) = of_that_frame(lambda: heard["detections"])
    boxes = {it.results[0].hypothesis.class_id: (it.bbox.center, it.bbox.size) for it in detections.detections}
    assert boxes == {name: (found.pose.pose, found.size) for name, found in objects.items()}
    size = objects["carton"].size
    assert [size.x, size.y, size.z] == pytest.approx(CARTON.shape.size, abs=0.02)

    markers = of_that_frame(lambda: [marker for message in heard["markers"] for marker in message.markers])
    assert {marker.text for marker in markers if marker.type == Marker.TEXT_VIEW_FACING} == {"carton", "mug"}

    links = of_that_frame(lambda: [it for tf in heard["/tf"] for it in tf.transforms if it.child_frame_id != "tool0"])
    prefix = f"{shared_rig.namespace[1:]}/recognizer"
    assert {it.child_frame_id: it.transform.translation.x for it in links} == {
        found.tf_frame: found.pose.pose.position.x for found in objects.values()
    }
    assert all(found.tf_frame.startswith(f"{prefix}/{name}_slot") for name, found in objects.items())


def test_an_image_waits_for_late_tf(shared_rig, camera):
    camera.with_tf, outcomes = False, []

    def send_tf_after_the_image():
        camera.send_tf(camera.last_ns)
        stamp = camera.send()
        early = shared_rig.within(0.05, lambda: camera.answer_to(stamp))
        camera.send_tf(stamp)
        answer = shared_rig.within(1, lambda: camera.answer_to(stamp))
        outcomes.append(not early and answer is not None and both_graspable(answer))

    shared_rig.until(lambda: outcomes[-5:] == [True] * 5, send_tf_after_the_image)


def test_tf_that_is_slower_than_the_camera_is_interpolated(shared_rig, camera):
    camera.with_tf, outcomes = False, []

    def send_two_images_and_the_second_one_s_tf():
        stamps = [camera.send(), camera.send()]
        camera.send_tf(stamps[1])
        shared_rig.within(1, lambda: camera.answer_to(stamps[1]))
        outcomes.append(all(answer and both_graspable(answer) for answer in map(camera.answer_to, stamps)))

    shared_rig.until(lambda: outcomes[-5:] == [True] * 5, send_two_images_and_the_second_one_s_tf)


def test_a_lost_object_leaves_every_output(shared_rig, camera):
    poses, links = shared_rig.listen(PoseStamped, "pose"), shared_rig.listen(TFMessage, "/tf")
    markers = shared_rig.listen(MarkerArray, "markers")
    shared_rig.until(lambda: poses and links and markers, camera.step)
    lost = {stamp_of(camera.until(lambda answer: not answer.objects, blacken)) for _ in range(3)}
    shared_rig.until(lambda: stamp_of(poses[-1]) > max(lost), camera.step)
    ours = [it for tf in links for it in tf.transforms if it.child_frame_id != "tool0"]
    assert not lost & set(map(stamp_of, poses + ours))
    drawn = [marker for message in markers for marker in message.markers if stamp_of(marker) in lost]
    assert {marker.action for marker in drawn} == {Marker.DELETEALL}


def test_disagreement_with_tf_is_reported_and_widens_the_covariance(shared_rig, camera):
    def deviation(answer):
        found = next(it for it in answer.objects if it.class_name == "carton")
        return math.sqrt(np.trace(found.pose.covariance.reshape(6, 6)[:3, :3]))

    def sway(image):
        camera.send_tf(stamp_of(image), error=(0, 0.03 * math.sin(len(camera.sent) / 2), 0))

    camera.until(lambda answer: both_graspable(answer) and deviation(answer) < 0.01)
    camera.with_tf = False
    assert "hand-eye" in shared_rig.says("recognizer", "disagree with TF", lambda: camera.step(sway)).message
    answer = camera.until(lambda answer: len(answer.objects) == 2 and deviation(answer) > 0.01, sway)
    assert not any(found.graspable for found in answer.objects if found.class_name == "carton")
    assert shared_rig.call(Trigger, "reset").success


def test_frozen_tf_is_an_error_and_locate_says_so(shared_rig, camera):
    held = camera.sent[camera.last_ns]

    def freeze(image):
        camera.sent[stamp_of(image)] = held
        camera.send_tf(stamp_of(image))

    camera.with_tf = False
    status = shared_rig.says("recognizer", "TF stands still", lambda: camera.step(freeze))
    assert status.level == status.ERROR
    later = camera.now_ns() + 2 * LATE_NS  # until then, wrong stamps could explain it
    camera.until(lambda answer: stamp_of(answer) > later, freeze)
    objects = [found for _ in range(5) for found in camera.until(alter=freeze).objects]
    assert not any(found.graspable for found in objects)
    assert {found.class_name for found in objects if "TF stands still" in found.why_not} == {"carton", "mug"}
    result = locate(shared_rig, lambda: camera.step(freeze), timeout=1.0)
    assert (result.reason, "TF stands still" in result.message) == (Locate.Result.CONTRADICTED, True)


def test_without_tf_poses_are_withheld_and_the_frame_does_not_change(shared_rig, camera):
    poses, links = shared_rig.listen(PoseStamped, "pose"), shared_rig.listen(TFMessage, "/tf")
    shared_rig.until(lambda: poses and any("_slot" in tf.transforms[0].child_frame_id for tf in links), camera.step)
    camera.with_tf = False
    answer = camera.until()
    shared_rig.says("recognizer", "metric poses are withheld", camera.step)
    assert answer.header.frame_id == "base_link"
    assert all(found.has_viewpoint and not (found.has_pose or found.graspable) for found in answer.objects)
    assert not any(stamp_of(it) >= stamp_of(answer) for it in poses + [tf.transforms[0] for tf in links])


def test_locate_gives_a_fresh_pose_with_its_grasps(shared_rig, camera):
    asked_ns = camera.now_ns()
    result = locate(shared_rig, camera.step)
    assert result.success, result.message
    assert stamp_of(result) > asked_ns
    assert result.header.frame_id == "base_link"
    assert_near(pose := pose_from(result.object.pose.pose), CARTON.pose)
    grasps = {grasp.name: pose_from(grasp.pose) for grasp in result.object.grasps}
    assert grasps["top"] == pytest.approx(pose @ FROM_ABOVE, abs=1e-5)


@pytest.mark.parametrize(
    ("goal", "reason", "words"),
    [
        ({"region_size": Vector3(x=0.1)}, "BAD_REQUEST", "three sides"),
        ({"all_instances": True, "watch": -1.0}, "BAD_REQUEST", "watch"),
        ({"region_size": Vector3(x=0.1, y=0.1, z=0.1)}, "NOT_SEEN", "in the region"),
        ({"class_name": "spoon"}, "BAD_REQUEST", "the model has can, carton, mug"),
        ({"timeout": math.nan}, "BAD_REQUEST", "timeout"),
        ({"class_name": "can"}, "NOT_SEEN", "no can is in view"),
        ({"frame_id": "moon"}, "NO_TRANSFORM", "'moon'"),
        ({"frame_id": "tool0", "position_tolerance": 1e-9}, "NOT_STEADY", "pose"),
    ],
)
def test_locate_says_why_it_fails(shared_rig, camera, goal, reason, words):
    def fails_so():
        result = locate(shared_rig, camera.step, **{"timeout": 0.5, **goal})
        assert not result.success
        return result.reason == getattr(Locate.Result, reason) and words in result.message

    shared_rig.until(fails_so)  # on a slow machine, no image may come in time


def test_locate_says_that_calibration_is_missing(shared_rig, camera):
    def uncalibrated():
        camera.info.publish(camera.info.msg_type())
        camera.step()

    camera.with_info, feedback = False, []
    shared_rig.says("recognizer", "no calibration", uncalibrated)
    handle = shared_rig.send(Locate, "locate", feedback, timeout=60.0)
    shared_rig.until(lambda: feedback and feedback[-1].reason == Locate.Result.NO_METRIC_POSE, uncalibrated)
    assert "K is zero" in feedback[-1].message
    camera.with_info = True
    assert shared_rig.result(handle.get_result_async(), camera.step).result.success


def test_locate_uses_no_frame_from_before_the_request(shared_rig, camera):
    assert locate(shared_rig, lambda: None, timeout=0.3).reason == Locate.Result.NO_IMAGES
    camera.offset_ns = -30 * 10**9
    feedback = []
    handle = shared_rig.send(Locate, "locate", feedback, timeout=20.0)
    camera.until(both_graspable)
    shared_rig.until(lambda: feedback, camera.step)
    shared_rig.result(handle.cancel_goal_async())
    outcome = shared_rig.result(handle.get_result_async())
    camera.offset_ns = 0
    assert not outcome.result.success
    assert outcome.status == GoalStatus.STATUS_CANCELED
    assert {message.reason for message in feedback} == {Locate.Result.NO_IMAGES}


def test_a_shown_grasp_is_saved_in_the_model(shared_rig, live, camera):
    shown = MUG.pose @ rigid(rotation_from_vector((0, 1.2, 0)), (0.06, 0, 0.01))

    def save(tool_frame="gripper"):
        def hold_the_gripper():
            camera.tf.publish(link("base_link", "gripper", shown, camera.now_ns()))

        hold_the_gripper()
        return shared_rig.call(SaveGrasp, "save_grasp", hold_the_gripper, name="handle", tool_frame=tool_frame)

    locate(shared_rig, camera.step, class_name="spoon")
    assert "first call locate" in save().message
    located = pose_from(locate(shared_rig, camera.step, class_name="mug").object.pose.pose)
    assert "'claw'" in save("claw").message
    response = shared_rig.until(lambda: (it := save()).success and it)

    assert pose_from(response.pose) == pytest.approx(invert(located) @ shown, abs=1e-5)
    saved = next(taught for taught in load_model(live.path).classes if taught.name == "mug")
    assert saved.grasps["handle"] == pytest.approx(invert(located) @ shown, abs=1e-5)
    (grasp,) = locate(shared_rig, camera.step, class_name="mug").object.grasps
    assert_near(pose_from(grasp.pose), shown)

    shutil.copy(live.path, live.path.with_name("newer")).replace(live.path)
    shared_rig.until(lambda: "has changed since it was loaded" in save().message)
    assert shared_rig.call(LoadModel, "load_model", path="model.vidrec").success


def test_with_two_callers_a_grasp_goes_to_the_object_that_is_named_or_to_none(shared_rig, live, camera):
    def save(tool=MUG.pose, **which):
        def hold_the_gripper():
            camera.tf.publish(link("base_link", "gripper", tool, camera.now_ns()))

        shared_rig.within(0.2, hold_the_gripper)
        return shared_rig.call(SaveGrasp, "save_grasp", hold_the_gripper, name="rim", tool_frame="gripper", **which)

    handles = [shared_rig.send(Locate, "locate", class_name=name, timeout=60.0) for name in ("mug", "carton")]
    found = [shared_rig.result(handle.get_result_async(), camera.step).result.object for handle in handles]
    before = live.path.read_bytes()
    assert "may be meant; say which" in save().message
    assert "no such object is located" in save(class_name="can").message
    assert "bring the tool to the mug" in save(rigid(np.eye(3), (60, 0, 0)), class_name="mug").message
    assert live.path.read_bytes() == before
    for which in ({"class_name": "mug"}, {"track_id": found[0].track_id}):
        response = save(**which)
        assert (response.success, response.class_name) == (True, "mug")
        assert_near(pose_from(response.pose), np.eye(4))

    locate(shared_rig, camera.step, class_name="mug")
    assert save().class_name == "mug"
    second_caller = ActionClient(shared_rig.node, Locate, "locate")
    between = rigid(np.eye(3), 0.6 * MUG.pose[:3, 3] + 0.4 * CARTON.pose[:3, 3])
    shared_rig.until(lambda: locate(shared_rig, camera.step, class_name="mug") and not save(between).success)
    second_caller.destroy()


def test_after_a_model_swap_pose_keeps_to_its_object_and_no_id_is_used_again(shared_rig, camera):
    poses = shared_rig.listen(PoseStamped, "pose")
    for name, placed in (("mug", MUG), ("carton", CARTON)):
        assert shared_rig.set("recognizer", pose_class=name).successful
        asked_ns = camera.now_ns()
        shared_rig.until(lambda since=asked_ns: poses and stamp_of(poses[-1]) > since, camera.step)
        assert shared_rig.set("recognizer", pose_class="").successful
        ids = {found.track_id for found in camera.until(both_graspable).objects}
        assert shared_rig.call(LoadModel, "load_model", path="model.vidrec").success
        poses.clear()
        assert ids.isdisjoint(found.track_id for found in camera.until(both_graspable).objects)
        assert_near(pose_from(shared_rig.until(lambda: poses, camera.step)[-1].pose), placed.pose)
    assert shared_rig.set("recognizer", pose_class="carton").successful


def test_locate_goes_on_when_sim_time_goes_back(shared_rig, camera):
    clock, feedback = shared_rig.node.create_publisher(Clock, "/clock", 10), []

    def tick(ahead_s=0):
        clock.publish(Clock(clock=header_at(camera.now_ns() + ahead_s * 10**9, "").stamp))
        camera.step()

    def waits_for_the_future():
        return "before the request" in locate(shared_rig, lambda: tick(1000), timeout=0.3).message

    assert shared_rig.set("recognizer", use_sim_time=True).successful
    shared_rig.until(waits_for_the_future)
    handle = shared_rig.send(Locate, "locate", feedback, timeout=60.0)
    shared_rig.until(lambda: feedback)
    assert shared_rig.result(handle.get_result_async(), tick).result.success
    assert shared_rig.set("recognizer", use_sim_time=False).successful


def test_a_fixed_camera_needs_only_static_tf(rig, model_path):
    clip = Clip([CARTON], arc(20, 30, 1.0), frames=4, size=(640, 480), camera=lens((640, 480), focal=900), room=5)
    rig.start("recognizer", model=model_path, own_tracker=True, target_frame="base_link")
    camera = Camera(rig, clip).plug_in()
    camera.with_tf = False
    camera.tf_static.publish(link("base_link", camera.frame_id, clip.path(0), 0))
    camera.until()
    assert_near(pose_from(locate(rig, camera.step).object.pose.pose), CARTON.pose)


def test_the_example_prints_the_grasp_in_base_link(shared_rig, camera):
    arguments = ["carton", "top", "--timeout", "60", "--ros-args", "-r", f"__ns:={shared_rig.namespace}"]
    example = shared_rig.run([sys.executable, EXAMPLE, *arguments])
    shared_rig.until(lambda: example.ended, camera.step)
    printed = yaml.safe_load("\n".join(example.log.splitlines()[-3:]))
    assert printed["frame"] == "base_link"
    assert_near(pose_from_quaternion(printed["position"], printed["orientation"]), CARTON.pose @ FROM_ABOVE)


@pytest.mark.parametrize("execute", [False, True])
def test_the_moveit_example_asks_for_the_grasp_and_moves_only_on_request(shared_rig, camera, execute):
    actions = pytest.importorskip("moveit_msgs.action", reason="MoveIt's messages have no wheels")
    goals = []

    def take(handle):
        goals.append(handle.request)
        handle.succeed()
        result = actions.MoveGroup.Result()
        result.error_code.val = result.error_code.SUCCESS
        return result

    server = ActionServer(shared_rig.node, actions.MoveGroup, "move_action", take)
    arguments = ["carton", "top", "--group", "arm", "--tool", "tool0", "--timeout", "60", *["--execute"] * execute]
    ros = ["--ros-args", "-r", f"__ns:={shared_rig.namespace}"]
    example = shared_rig.run([sys.executable, EXAMPLE.with_name("move_to_grasp.py"), *arguments, *ros])
    shared_rig.until(lambda: example.ended, camera.step)
    server.destroy()
    assert example.popen.returncode == 0, example.log
    (goal,) = goals
    (position,) = goal.request.goal_constraints[0].position_constraints
    (orientation,) = goal.request.goal_constraints[0].orientation_constraints
    assert (goal.request.group_name, goal.planning_options.plan_only) == ("arm", not execute)
    assert {(it.header.frame_id, it.link_name) for it in (position, orientation)} == {("base_link", "tool0")}
    assert orientation.orientation == position.constraint_region.primitive_poses[0].orientation
    assert_near(pose_from(position.constraint_region.primitive_poses[0]), CARTON.pose @ FROM_ABOVE)
