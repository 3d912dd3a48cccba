#!/usr/bin/env python3
"""Clears a table: locates what is on it, takes the freest object by its best grasp, and drops it in a tote.

For your own arm, describe your gripper to the recognizer, set the constants below, and rewrite the class Arm.
"""

import argparse
import copy
import math
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import rclpy
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.utilities import remove_ros_args
from std_msgs.msg import Bool, Float64, Header
from vidrec_ros.action import Locate
from vidrec_ros.msg import Grasp

from vidrec_ros.nodes.client import LocateClient, NotLocated


def pose(x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float) -> Pose:
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))


BASE, TOOL, CAMERA = "base_link", "tool", "camera_optical_frame"  # BASE has z up
# Where the camera looks from: the first, and the others if that shows nothing. `vidrec orbit` prints such poses.
LOOKS = [
    pose(0.335, 0.0, 0.501, -0.6744, 0.6744, -0.2126, 0.2126),
    pose(0.788, 0.238, 0.526, 0.25, 0.933, -0.25, -0.067),
    pose(0.788, -0.238, 0.526, 0.933, 0.25, -0.067, -0.25),
]
WORK_AREA = {"region_centre": pose(0.65, 0.0, 0.1, 0.0, 0.0, 0.0, 1.0), "region_size": Vector3(x=0.7, y=0.7, z=0.4)}
TOTE = pose(0.5, -0.66, 0.26, 0.0, 1.0, 0.0, 0.0)  # where the tool lets go
SAFE_HEIGHT = 0.42  # metres, at which the hand and its load pass over everything
STEEPEST = math.radians(45)  # from straight down, that the arm comes in at
GRIP_TOLERANCE = 0.015  # metres by which the closed fingers may miss the object's width
TIMEOUT = 300.0  # seconds; only something that is broken takes this long


class Arm:
    """Your arm's driver goes here. This one sends a target on a topic, and hears on another how it went."""

    def __init__(self) -> None:
        self._node, self._executor = Node("pick"), SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._answers: list[Any] = []
        self._arm = self._node.create_publisher(TransformStamped, "arm/target", 1)
        self._gripper = self._node.create_publisher(Float64, "gripper/target", 1)
        self._node.create_subscription(Bool, "arm/arrived", self._answers.append, 1)
        self._node.create_subscription(Float64, "gripper/width", self._answers.append, 1)
        self._wait(lambda: self._arm.get_subscription_count() and self._gripper.get_subscription_count())
        self._wait(lambda: self._node.count_publishers("arm/arrived") and self._node.count_publishers("gripper/width"))

    def move(self, link: str, to: Pose) -> bool:
        """Takes this link there in a straight line, and stops. False, without moving, if that is out of reach."""
        shift = Vector3(x=to.position.x, y=to.position.y, z=to.position.z)
        target = Transform(translation=shift, rotation=to.orientation)
        self._arm.publish(TransformStamped(header=Header(frame_id=BASE), child_frame_id=link, transform=target))
        return self._answer()

    def grip(self, width: float) -> float:
        """Moves the fingers, and returns the width at which they stop."""
        self._gripper.publish(Float64(data=width))
        return self._answer()

    def _answer(self) -> Any:
        self._wait(lambda: self._answers)
        return self._answers.pop().data

    def _wait(self, condition: Callable[[], Any]) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            if time.monotonic() > deadline:
                sys.exit("the arm's driver does not answer")
            self._executor.spin_once(0.05)


class Outcome(NamedTuple):
    picked: bool
    message: str


class Picker:
    def __init__(self, arm: Arm) -> None:
        self._arm, self._client = arm, LocateClient()

    def pick(self, class_name: str) -> Outcome:
        """One object of this class, or of any. It takes one look, and at most two more."""
        views: list[Pose] = []
        why_not = ""
        for usual_view in LOOKS:
            result = self._look(class_name, [*views, usual_view])
            for instance in result.instances:  # the freest first
                for grasp in instance.grasps:  # the best first
                    if -grasp.approach.z > math.cos(STEEPEST) and self._go_over(TOOL, grasp.pregrasp):
                        return self._take(instance.object.class_name, grasp)
            if result.instances:
                why_not = result.instances[0].why_no_grasp or "the arm reaches none of its grasps"
            views = result.next_views
        return Outcome(False, why_not or result.message)

    def _look(self, class_name: str, views: list[Pose]) -> Locate.Result:
        """From the first of these that the arm reaches."""
        view = next((view for view in views if self._go_over(CAMERA, view) and self._arm.move(CAMERA, view)), None)
        if view is None:
            sys.exit("the arm reaches none of the views; check LOOKS")
        try:
            result = self._client.locate(class_name, BASE, TIMEOUT, all_instances=True, **WORK_AREA)
        except NotLocated as error:
            result = error.result
        self._must_move(CAMERA, above(view))
        return result

    def _take(self, name: str, grasp: Grasp) -> Outcome:
        self._arm.grip(grasp.opening)
        if not self._arm.move(TOOL, grasp.pregrasp):
            return Outcome(False, f"the arm does not reach the {name}")
        if not self._arm.move(TOOL, grasp.pose):
            self._must_move(TOOL, above(grasp.pregrasp))
            return Outcome(False, f"the arm does not reach the {name}")
        width = self._arm.grip(0.0)
        if abs(width - grasp.width) > GRIP_TOLERANCE:  # never true of a width that is NaN
            self._arm.grip(grasp.opening)
            self._must_move(TOOL, grasp.pregrasp, above(grasp.pregrasp))
            return Outcome(
                False, f"let go of the {name}: it is {1000 * width:.0f} mm wide, not {1000 * grasp.width:.0f}"
            )
        self._must_move(TOOL, above(grasp.pose), above(TOTE), TOTE)
        is_held = self._arm.grip(0.0) > width / 2
        self._arm.grip(grasp.opening)
        self._must_move(TOOL, above(TOTE))
        return Outcome(is_held, f"picked the {name}" if is_held else f"dropped the {name}")

    def _go_over(self, link: str, to: Pose) -> bool:
        return self._arm.move(link, above(to))

    def _must_move(self, link: str, *poses: Pose) -> None:
        if not all(self._arm.move(link, to) for to in poses):
            sys.exit("the arm cannot go on from here")


def above(low: Pose) -> Pose:
    high = copy.deepcopy(low)
    high.position.z = max(low.position.z, SAFE_HEIGHT)
    return high


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("class_name", nargs="?", default="", help="take only objects of this class")
    parser.add_argument("--count", type=int, default=100, help="stop after this many")
    args = parser.parse_args(remove_ros_args()[1:])

    rclpy.init()
    picker = Picker(Arm())
    for _ in range(args.count):
        outcome = picker.pick(args.class_name)
        print(outcome.message, flush=True)
        if not outcome.picked:
            break
    rclpy.shutdown()


if __name__ == "__main__":
    main()
