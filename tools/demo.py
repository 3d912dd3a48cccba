"""Teach three generated objects, then find them on a new table with real nodes. Run by `make demo`."""

from __future__ import annotations

import math
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import rclpy
from sensor_msgs.msg import Image
from vidrec_ros.msg import ObjectPoseArray

from vidrec_ros.geometry import Array, Viewpoint
from vidrec_ros.nodes.messages import pose_from
from vidrec_ros.recordings.images import decode_image
from vidrec_ros.synthetic import Clip, Truth, arc, car, carton, mug, orbit, place, write_bag
from vidrec_ros.tf.buffer import stamp_of

SIZE = (640, 480)
PATIENCE = 60  # seconds for the nodes to start and play the bag


def teach(folder: Path) -> Path:
    for room, shape in enumerate([car(), carton(), mug()]):
        print(f"Recording an orbit of the {shape.name}", flush=True)
        clip = Clip([place(shape)], orbit(3, (75, 20)), frames=240, size=SIZE, room=room, fingers=True)
        write_bag(clip, folder / "data" / shape.name / "orbit")
    model = folder / "demo.vidrec"
    if subprocess.run(["vidrec", "train", folder / "data", "-o", model]).returncode:
        sys.exit(1)  # it has said why
    return model


def play(model: Path, bag: Path) -> tuple[dict[int, ObjectPoseArray], Array | None]:
    """The recognizer's answers by stamp, and its last debug image."""
    # On this host and in a domain of its own, so that no robot hears the demo's TF.
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(30 + os.getpid() % 70))
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    answers: dict[int, ObjectPoseArray] = {}
    pictures: dict[str, Image] = {}
    rclpy.init()
    node = rclpy.create_node("demo")
    node.create_subscription(ObjectPoseArray, "objects", lambda it: answers.update({stamp_of(it): it}), 30)
    node.create_subscription(Image, "debug_image", lambda it: pictures.update(last=it), 1)

    # Started in the folder of the model and the bag, whose path ROS might misread as YAML.
    commands = [
        "tracker",
        f"recognizer --ros-args -p model:={model.name}",
        f"player --ros-args -p recording:={bag.name} -p subscribers:=2",
    ]
    *_, player = processes = [subprocess.Popen(command.split(), cwd=model.parent) for command in commands]
    try:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and rclpy.ok():
            rclpy.spin_once(node, timeout_sec=0.1)
            if player.poll() is not None:
                deadline = min(deadline, time.monotonic() + 0.5)  # for the last answers
    finally:
        for process in processes:
            process.terminate()
            process.wait()
        rclpy.try_shutdown()
    return answers, decode_image(pictures["last"]) if pictures else None


def compare(truth: Truth, answer: ObjectPoseArray) -> tuple[str, bool]:
    """One line of the table, and whether the viewpoint is right to 15 degrees."""
    line = f"{truth.class_name:8}{_cells(truth.viewpoint, truth.pose[:3, 3])}  |"
    found = next((it for it in answer.objects if it.class_name == truth.class_name and it.has_viewpoint), None)
    if found is None:
        return f"{line}  not found", False
    viewpoint = Viewpoint(found.azimuth, found.zenith)
    position = pose_from(found.pose.pose)[:3, 3] if found.has_pose else np.zeros(0)
    return line + _cells(viewpoint, position), viewpoint.angle_to(truth.viewpoint) < math.radians(15)


def _cells(viewpoint: Viewpoint, position: Array) -> str:
    return "".join([*(f"{angle:8.1f}" for angle in np.degrees(viewpoint)), *(f"{at:6.0f}" for at in position * 1000)])


def main(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    model = teach(folder)
    objects = [place(carton(), -0.09, -0.08, 25), place(mug(), -0.03, 0.13, 130), place(car(), 0.11, -0.02, 60)]
    clip = Clip(objects, arc((-25, 15), (50, 58), (0.6, 0.54)), frames=150, size=SIZE, room=9)
    print("Playing a new scene through player, tracker and recognizer", flush=True)
    answers, picture = play(model, write_bag(clip, folder / "scene"))
    if picture is None or not answers:
        sys.exit("The recognizer gave no answer: its log above says why.")

    columns = " azimuth  zenith     x     y     z"
    print(f"\nDegrees, and millimetres from the camera\n{'':16}{'truth':34}  | recognised")
    print(f"frame   class   {columns}  |{columns}")
    answered = [index for index in range(clip.frames) if clip.stamp_ns(index) in answers]
    right: tuple[bool, ...] = ()
    for index in sorted({answered[len(answered) * third // 3 - 1] for third in (1, 2, 3)}):
        lines, right = zip(*(compare(it, answers[clip.stamp_ns(index)]) for it in clip.render(index)[1]), strict=True)
        print("\n".join(f"{index:5}   {line}" for line in lines))
    cv2.imwrite(str(folder / "demo.png"), picture)
    print(f"\n{len(answered)} of {clip.frames} frames answered. The last one: {folder / 'demo.png'}")
    if not all(right):
        sys.exit("In the last frame, an object is missing or more than 15 degrees off. Was the machine overloaded?")


if __name__ == "__main__":
    main(Path(__file__).parents[1] / "build" / "demo")
