"""A bag goes through player, tracker and recognizer, as three processes."""

import csv
import math
import re
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from bagwriting import Messages, write_ros2
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nodes.camera import Camera
from nodes.rig import IS_FAST_DDS
from scipy import ndimage
from sensor_msgs.msg import CameraInfo, Image
from vidrec_ros.action import Locate
from vidrec_ros.msg import ObjectPoseArray

from vidrec_ros.geometry import Viewpoint, pose_from_quaternion, rotation_from_vector
from vidrec_ros.nodes.messages import pose_from
from vidrec_ros.recordings.camera_info import read_camera
from vidrec_ros.recordings.images import decode_image
from vidrec_ros.tf.buffer import stamp_of


def play_in_lockstep(rig, model, bag, frames, own_tracker=False):
    """Each frame's answer."""
    answers = rig.listen(ObjectPoseArray, "objects")
    remap = ["image:=camera/image_raw"]
    rig.start("recognizer", remap, model=model, background_search=False, own_tracker=own_tracker, tf_timeout=0.5)
    if not own_tracker:
        rig.start("tracker", remap)
    rig.says("recognizer", "")
    player = rig.start("player", remap, recording=bag, lockstep=True, subscribers=2 - own_tracker)
    rig.until(lambda: player.ended and len(answers) == frames)
    assert player.popen.returncode == 0
    return answers


@pytest.mark.parametrize(
    ("fixture", "own_tracker", "limit_deg"), [("model_path", False, 8), ("paper_model_path", True, 25)]
)
def test_nodes_find_the_truth_and_agree_with_the_command_line(
    rig, request, carton_bag, carton_clip, carton_truth, tmp_path, fixture, own_tracker, limit_deg
):
    model = request.getfixturevalue(fixture)
    command = rig.run(
        [sys.executable, "-m", "vidrec_ros.cli", "recognize", model, carton_bag, "-o", tmp_path / "out.csv"]
    )
    answers = play_in_lockstep(rig, model, carton_bag, carton_clip.frames, own_tracker)

    assert [stamp_of(answer) for answer in answers] == [carton_clip.stamp_ns(i) for i in range(carton_clip.frames)]
    errors = []
    for answer, truth in list(zip(answers, carton_truth, strict=True))[10:]:
        (found,) = answer.objects
        assert (found.class_name, found.has_viewpoint) == ("carton", True)
        errors.append(math.degrees(Viewpoint(found.azimuth, found.zenith).angle_to(truth.viewpoint)))
    assert np.median(errors) < limit_deg

    rig.until(lambda: command.ended)
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    live = [(index, found) for index, answer in enumerate(answers) for found in answer.objects]
    assert [(int(row["frame"]), row["class"]) for row in rows] == [(index, found.class_name) for index, found in live]
    assert any(found.has_pose for _, found in live) == (fixture == "model_path")
    for row, (_, found) in zip(rows, live, strict=True):
        numbers = {"confidence": found.confidence, "x": found.box.x, "width": found.box.width}
        numbers |= {"azimuth_deg": math.degrees(found.azimuth), "zenith_deg": math.degrees(found.zenith)}
        assert {name: float(row[name]) for name in numbers} == pytest.approx(numbers, abs=0.06)
        assert found.has_pose == bool(row["tx"])
        if found.has_pose:
            position = [float(row[name]) for name in ("tx", "ty", "tz")]
            written = pose_from_quaternion(position, [float(row[name]) for name in ("qx", "qy", "qz", "qw")])
            assert written == pytest.approx(pose_from(found.pose.pose), abs=1e-4)


def test_a_rectified_image_whose_plane_is_turned_is_played_with_its_true_rays(rig, tmp_path):
    make, spot = Messages(), np.zeros((48, 64, 3), np.uint8)
    spot[20:23, 40:43] = 255
    turned = make.info(r=rotation_from_vector((0.05, 0.1, 0)))
    bag = write_ros2(tmp_path / "bag", [("/left/camera_info", turned), ("/left/image_rect", make.raw(spot))])
    images, infos = rig.listen(Image, "image"), rig.listen(CameraInfo, "camera_info")
    rig.start("player", recording=bag, loop=True)
    rig.until(lambda: images and infos)
    row, column = ndimage.center_of_mass(decode_image(images[0])[..., 0])
    played = read_camera(infos[0], 64, 48).rays(np.array([[column, row]]))
    assert played == pytest.approx(read_camera(turned, 64, 48, rectified=True).rays(np.array([[41.0, 21]])), abs=0.002)


def test_a_looping_bag_on_sim_time_is_answered_in_every_round(rig, model_path, carton_bag, carton_clip):
    answers = rig.listen(ObjectPoseArray, "objects")
    # In lockstep, and searching inline: on a busy machine, a round could end before its search.
    parameters = {"own_tracker": True, "background_search": False, "target_frame": "base_link"}
    rig.start("recognizer", model=model_path, use_sim_time=True, **parameters)
    rig.start("player", recording=carton_bag, loop=True, clock=True, lockstep=True, compressed=True)

    def rounds():
        stamps = [stamp_of(answer) for answer in answers if any(found.graspable for found in answer.objects)]
        return np.count_nonzero(np.diff(stamps) < 0)

    rig.until(lambda: rounds() >= 2)
    result = rig.act(Locate, "locate", class_name="carton", timeout=60.0)
    assert result.success, result.message
    assert carton_clip.stamp_ns(0) < stamp_of(result) < carton_clip.stamp_ns(carton_clip.frames)
    assert pose_from(result.object.pose.pose)[:3, 3] == pytest.approx(carton_clip.objects[0].pose[:3, 3], abs=0.02)
    assert {answer.header.frame_id for answer in answers} == {"base_link"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_ends_every_node_cleanly(rig, model_path, carton_bag, number):
    earlier = set(Path("/dev/shm").iterdir())
    answers = rig.listen(ObjectPoseArray, "objects")
    nodes = [
        rig.start("trainer"),
        rig.start("recognizer", model=model_path),
        rig.start("tracker"),
        rig.start("player", recording=carton_bag, loop=True),
    ]
    rig.until(lambda: answers)
    rig.says("trainer", "start with data_folders")
    maps = "".join(Path(f"/proc/{node.popen.pid}/maps").read_text() for node in nodes)
    segments = set(map(Path, re.findall(r"/dev/shm/fast[a-z]+_[0-9a-f]{16}\b", maps))) - earlier
    assert bool(segments) == IS_FAST_DDS
    assert [node.stop(number) for node in nodes] == [0, 0, 0, 0]  # the rig looks for tracebacks
    assert not any(segment.exists() for segment in segments)


def test_a_managed_recognizer_says_what_it_lacks_until_it_works(rig, tmp_path, paper_model_path, carton_clip):
    recognizer = rig.start("recognizer", model=tmp_path / "late.vidrec", own_tracker=True, autostart=False)
    camera = Camera(rig, carton_clip).plug_in()
    camera.with_info = False
    assert rig.call(GetState, "recognizer/get_state").current_state.label == "unconfigured"
    for transition in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
        assert rig.call(ChangeState, "recognizer/change_state", transition=Transition(id=transition)).success
    assert "late.vidrec" in rig.says("recognizer", "no model", camera.send).message
    assert "no model" in recognizer.log
    assert rig.act(Locate, "locate").reason == Locate.Result.NOT_READY

    shutil.copy(paper_model_path, tmp_path / "late.vidrec")
    assert rig.set("recognizer", model="late.vidrec").successful
    assert f"{rig.namespace}/camera_info" in rig.says("recognizer", "no calibration", camera.step).message
    assert camera.until().objects[0].class_name == "carton"


def test_bad_start_up_values_end_a_node_with_one_line(rig, tmp_path):
    nodes = {
        "max_points": rig.start("tracker", max_points=1),
        "transport": rig.start("tracker", transport="pigeon"),
        "tf_topic": rig.start("recognizer", tf_topic="robot 1"),
        "absent": rig.start("player", recording=tmp_path / "absent"),
    }
    for word, node in nodes.items():
        assert node.popen.wait(60) == 1
        assert word in node.log.splitlines()[-1]
