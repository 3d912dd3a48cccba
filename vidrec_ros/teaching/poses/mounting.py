"""The corrected hand-eye transform, in the forms in which a robot's description holds it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from vidrec_ros.geometry import Pose, invert, quaternion_of
from vidrec_ros.recordings import Recording
from vidrec_ros.tf.buffer import CAMERA_BODY_RADIUS, TransformBuffer


def corrected_mounting(recording: Recording, published_from_true: Pose) -> tuple[str, str, Pose] | None:
    """Parent, child and parent_from_child, of the link that holds the camera. None if the camera's own link moves."""
    tf, camera = recording.tf, recording.frame_id
    stamps = [stamp for stamp in recording.stamps if recording.camera_pose(stamp) is not None]
    chain = _rigid_chain(tf, camera, stamps[:: 1 + len(stamps) // 8])
    if len(chain) < 2:
        return None
    # The driver publishes the links below the camera's body, such as camera_link, so the correction belongs above it.
    child = next((frame for frame in chain[:-1] if _is_body_of(tf, frame, camera, stamps[0])), camera)
    parent = chain[chain.index(child) + 1]
    parent_from_camera, child_from_camera = (tf.lookup(frame, camera, stamps[0]) for frame in (parent, child))
    return parent, child, parent_from_camera @ published_from_true @ invert(child_from_camera)


def ready_to_paste(parent: str, child: str, pose: Pose) -> Iterator[str]:
    yield f"the corrected transform from {parent} to {child}, for its joint in the URDF or for a static publisher:"
    yield f'  <origin xyz="{" ".join(_numbers(pose[:3, 3]))}" rpy="{" ".join(_numbers(_rpy_of(pose)))}"/>'
    values = zip(("x", "y", "z", "qx", "qy", "qz", "qw"), _numbers([*pose[:3, 3], *quaternion_of(pose)]), strict=True)
    options = " ".join(f"--{name} {value}" for name, value in values)
    yield f"  ros2 run tf2_ros static_transform_publisher {options} --frame-id {parent} --child-frame-id {child}"


def _is_body_of(tf: TransformBuffer, frame: str, camera: str, stamp_ns: int) -> bool:
    is_named_so = frame.startswith(camera.partition("_")[0]) and frame.endswith("link")
    return is_named_so and math.hypot(*tf.lookup(frame, camera, stamp_ns)[:3, 3]) < CAMERA_BODY_RADIUS


def _rigid_chain(tf: TransformBuffer, camera: str, stamps: list[int]) -> list[str]:
    """The camera and the ancestors that it does not move against, be their links on /tf or on /tf_static."""
    chain = []
    for frame in tf.chain(camera):
        poses = [tf.find(frame, camera, stamp) for stamp in stamps]
        if any(pose is None for pose in poses) or np.ptp(np.array(poses), axis=0).max() > 1e-6:
            break
        chain.append(frame)
    return chain


def _rpy_of(pose: Pose) -> tuple[float, float, float]:
    """A body on a tool is often pitched by 90°. Roll is taken after yaw, so that it makes up for any error in that."""
    yaw = math.atan2(pose[1, 0], pose[0, 0])
    across, along = np.array([-math.sin(yaw), math.cos(yaw)]), np.array([math.cos(yaw), math.sin(yaw)])
    return math.atan2(-across @ pose[:2, 2], across @ pose[:2, 1]), math.atan2(-pose[2, 0], along @ pose[:2, 0]), yaw


def _numbers(values: Iterable[float]) -> list[str]:
    return [f"{value:.5f}" for value in values]
