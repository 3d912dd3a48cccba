"""A six-axis arm with a parallel gripper and a wrist camera: its sizes, its MJCF and its inverse kinematics."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from vidrec_ros.geometry import Array, Pose, about_z, rigid, turn_between
from vidrec_ros.settings import GripperSettings

SHOULDER, LINK, WRIST = 0.4, 0.62, 0.22  # its height; upper arm and forearm; from the wrist to the fingertips
OPENING, GRIP_FORCE = 0.11, 40.0  # metres, newtons
# The tool frame is between the fingertips. The palm's box takes in the camera.
GRIPPER = GripperSettings(
    gripper_opening_mm=1000 * OPENING,
    finger_length_mm=60.0,
    finger_width_mm=22.0,
    finger_thickness_mm=10.0,
    palm_width_mm=140.0,
    palm_thickness_mm=100.0,
    palm_length_mm=200.0,
)
TOOL_FROM_CAMERA = rigid(about_z(math.pi / 2)[:3, :3], (0.04, 0, -0.06))
FIELD_OF_VIEW = 43.0  # degrees, from top to bottom
SPEED, TURN_SPEED, LEAST_TIME = 0.5, 2.5, 0.4  # on average, in a second; seconds
STEP = 0.01  # seconds between the points of a path
JUMP = 0.25  # radians in one step, which only a singularity asks for


def _finger(name: str, side: int) -> str:
    return f"""
    <body name="{name}" pos="0 {side * 0.005} {WRIST - 0.03}" gravcomp="1">
      <joint name="{name}" type="slide" axis="0 {side} 0" range="0 {OPENING / 2}" armature="1" damping="150"/>
      <geom class="robot" type="box" size="0.011 0.005 0.03" rgba=".12 .12 .12 1" priority="1" condim="4"
            friction="0.9 0.01" solref="0.005 1" solimp="0.95 0.99 0.001"/>
    </body>"""


DEFAULTS = """
<default class="robot"><geom contype="2" conaffinity="1" rgba=".8 .82 .85 1" density="300"/></default>
<default class="axis"><joint armature="1"/><position kp="100000" dampratio="1" forcerange="-900 900"/></default>"""
BODIES = f"""
<geom type="cylinder" fromto="0 0 0 0 0 {SHOULDER - 0.05}" size="0.07" rgba=".25 .27 .3 1" contype="0" conaffinity="0"/>
<body name="arm" pos="0 0 {SHOULDER}" gravcomp="1">
  <joint class="axis" name="0" axis="0 0 1"/><geom class="robot" size="0.08" rgba=".2 .45 .75 1"/>
  <body gravcomp="1">
    <joint class="axis" name="1" axis="0 1 0"/>
    <geom class="robot" type="capsule" fromto="0 0 0 0 0 {LINK}" size="0.05"/>
    <body pos="0 0 {LINK}" gravcomp="1">
      <joint class="axis" name="2" axis="0 1 0"/><geom class="robot" size="0.06" rgba=".2 .45 .75 1"/>
      <geom class="robot" type="capsule" fromto="0 0 0 0 0 {LINK}" size="0.035"/>
      <body name="hand" pos="0 0 {LINK}" gravcomp="1">
        <joint class="axis" name="3" axis="0 1 0"/>
        <joint class="axis" name="4" axis="1 0 0"/>
        <joint class="axis" name="5" axis="0 0 1"/>
        <geom class="robot" size="0.042" rgba=".2 .45 .75 1"/>
        <geom class="robot" type="cylinder" fromto="0 0 0 0 0 0.11" size="0.028"/>
        <geom class="robot" type="box" pos="0 0 {WRIST - 0.085}" size="0.025 0.07 0.025" rgba=".3 .32 .35 1"/>
        <geom class="robot" type="box" pos="0.038 0 {WRIST - 0.075}" size="0.012 0.025 0.013" rgba=".7 .7 .7 1"/>
        <site name="tool" pos="0 0 {WRIST}" rgba="0 0 0 0"/>
        <camera name="wrist" pos="0.04 0 {WRIST - 0.06}" xyaxes="0 1 0 1 0 0" fovy="{FIELD_OF_VIEW}"/>
        {_finger("left", 1)}{_finger("right", -1)}
      </body>
    </body>
  </body>
</body>"""
DRIVES = f"""
<equality><joint joint1="left" joint2="right" solref="0.005 1"/></equality>
<actuator>
  {"".join(f'<position class="axis" joint="{axis}"/>' for axis in range(6))}
  <position joint="left" kp="20000" forcerange="{-2 * GRIP_FORCE} {2 * GRIP_FORCE}"/>
</actuator>"""


def joints_at(tool: Pose) -> Array | None:
    """With the elbow up. None if it is out of reach."""
    x, y, z = tool[:3, 3] - WRIST * tool[:3, 2] - (0, 0, SHOULDER)
    if (reach := math.hypot(x, y, z)) > 1.99 * LINK:
        return None
    heading, bend = math.atan2(y, x), math.acos(reach / (2 * LINK))
    shoulder = math.atan2(math.hypot(x, y), z) - bend
    pitch, yaw, roll = Rotation.from_matrix((about_z(-heading) @ tool)[:3, :3]).as_euler("YXZ")
    return np.array([heading, shoulder, 2 * bend, pitch - shoulder - 2 * bend, yaw, roll])


def straight_path(joints: Array, start: Pose, end: Pose) -> Array | None:
    """The joints at each step of a smooth, straight move of the tool. None if the arm cannot follow it."""
    seconds = max(LEAST_TIME, math.dist(start[:3, 3], end[:3, 3]) / SPEED, turn_between(start, end) / TURN_SPEED)
    shares = (1 - np.cos(np.linspace(0, math.pi, round(seconds / STEP)))) / 2
    turns = Slerp([0, 1], Rotation.from_matrix([start[:3, :3], end[:3, :3]]))(shares).as_matrix()
    places = start[:3, 3] + shares[:, None] * (end - start)[:3, 3]
    path = [joints]
    for tool in map(rigid, turns, places):
        if (reached := joints_at(tool)) is None:
            return None
        path.append(reached)
    unwrapped = np.unwrap(path, axis=0)
    return unwrapped[1:] if np.abs(np.diff(unwrapped, axis=0)).max() < JUMP else None
