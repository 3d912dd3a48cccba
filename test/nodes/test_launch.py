"""The installed launch files, run by the real launch and launch_ros."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from nodes.camera import Camera
from things import resized
from vidrec_ros.action import Train
from vidrec_ros.msg import ObjectPoseArray

from vidrec_ros.synthetic import Clip, arc, carton, place, write_bag
from vidrec_ros.synthetic.faults import DepthSensor
from vidrec_ros.synthetic.writing import DEPTH_TOPIC

pytestmark = pytest.mark.skipif(
    not shutil.which("ros2"), reason="`ros2 launch` needs an installed ROS: it has no wheels"
)


@pytest.fixture
def launch(rig):
    started = []

    def start(name, **arguments):
        words = [f"{argument}:={value}" for argument, value in {"namespace": rig.namespace, **arguments}.items()]
        started.append(rig.run(["setsid", "ros2", "launch", "vidrec_ros", f"{name}.launch.py", *words]))
        return started[-1]

    yield start
    for process in started:
        if not process.ended:
            os.killpg(process.popen.pid, signal.SIGTERM)  # a SIGINT that comes while launch is busy can hang it


@pytest.mark.parametrize("own_tracker", [False, True])
def test_replay_recognises_the_recording_and_ends(rig, launch, paper_model_path, carton_bag, tmp_path, own_tracker):
    model = shutil.copy(paper_model_path, tmp_path / "a: b #1.vidrec")
    answers = rig.listen(ObjectPoseArray, "objects")
    process = launch("replay", model=model, recording=carton_bag, rate=0.5, own_tracker=own_tracker)
    rig.until(lambda: process.ended)
    assert process.popen.returncode == 0
    assert [found.class_name for found in answers[-1].objects] == ["carton"]
    assert ("[tracker-" in process.log) != own_tracker
    assert "DEFAULT_PROFILES_FILE" not in process.log  # as in a warning that it is deprecated


@pytest.mark.parametrize("topic", [DEPTH_TOPIC, "none"])
def test_replay_takes_the_depth_topic(rig, launch, model_path, tmp_path, topic):
    copy = Clip([place(resized(carton(), 1.3))], arc(40, 55, 0.5), 20, rate=5, room=76, depth=DepthSensor())
    answers = rig.listen(ObjectPoseArray, "objects")
    process = launch("replay", model=model_path, recording=write_bag(copy, tmp_path / "copy"), depth_topic=topic)
    rig.until(lambda: process.ended)
    assert ("by depth" in answers[-1].objects[0].why_not) == (topic != "none")


def test_recognize_reads_the_given_camera_and_respawns_its_nodes(rig, launch, paper_model_path, carton_clip):
    camera = Camera(rig, carton_clip, tf_topic="/robot1/tf").plug_in(compressed=True, topic="/wrist/image_raw")
    process = launch("recognize", model=paper_model_path, image="/wrist/image_raw", tf_topic="/robot1/tf")
    camera.until()
    assert "reading TF from /robot1/tf" in process.log
    for node in ("tracker", "recognizer"):
        started = re.compile(rf"\[{node}-\d+\]: process started with pid \[(\d+)\]")
        os.kill(int(started.findall(process.log)[0]), signal.SIGKILL)
        rig.until(lambda started=started: len(started.findall(process.log)) == 2)
        assert camera.until().objects[0].class_name == "carton"


def test_train_offers_the_action_within_its_folders(rig, launch, carton_bag, tmp_path):
    launch("train", data_folder=carton_bag.parents[1], model_folder=tmp_path)
    result = rig.act(Train, "train", data=".", model="new.vidrec", preset="paper")
    assert result.success, result.message
    assert Path(result.model) == tmp_path / "new.vidrec"
