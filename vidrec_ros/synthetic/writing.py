"""Clips as the files that users bring: the bag of a camera on an arm, and a label file."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from vidrec_ros.geometry import BODY_FROM_OPTICAL, Pose, invert, quaternion_of, rigid, rotation_from_vector, unit
from vidrec_ros.recordings.depth_images import to_millimetres
from vidrec_ros.recordings.depth_topics import info_topic_of
from vidrec_ros.synthetic.clip import OPTICAL_FRAME, Clip

IMAGE_TOPIC, CAMERA_INFO_TOPIC = "/camera/color/image_raw", "/camera/color/camera_info"
DEPTH_TOPIC = "/camera/aligned_depth_to_color/image_raw"
TF_PERIOD_NS, TF_LEAD_NS = 20_000_000, 107_000_000  # 50 Hz, and out of step with the images
IMAGE_DELAY_NS = 25_000_000  # from an image's stamp to its arrival
TOOL_FROM_OPTICAL = rigid(np.eye(3), (0.015, -0.042, 0.03))

Entry = tuple[int, str, Any]  # arrival, topic and message
_typestore = cache(lambda: get_typestore(Stores.ROS2_JAZZY))


def write_bag(
    clip: Clip,
    path: Path,
    *,
    tf: bool = True,
    tf_offset_ms: float = 0,
    hand_eye_mm: float = 0,
    hand_eye_deg: float = 0,
    object_frame: str = "",
    compressed: bool = True,
) -> Path:
    """Write a rosbag2 folder in MCAP. TF runs base_link, tool0, camera_link, and on to the optical frame.

    `tf_offset_ms` is added to TF's stamps, `hand_eye_*` is the error of the camera's recorded mounting, and
    `object_frame` names a child of base_link that follows the first object.
    """
    entries = list(_camera_entries(clip, compressed))
    if tf:
        error = rigid(
            rotation_from_vector(unit(np.array([2.0, -2.0, 1.0])) * math.radians(hand_eye_deg)),
            unit(np.array([1.0, 2.0, -2.0])) * hand_eye_mm / 1000,
        )
        entries += _tf_entries(clip, round(tf_offset_ms * 1e6), TOOL_FROM_OPTICAL @ error, object_frame)
    path.parent.mkdir(parents=True, exist_ok=True)
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        types = {topic: message.__msgtype__ for _, topic, message in entries}
        connections = {topic: writer.add_connection(topic, types[topic], typestore=_typestore()) for topic in types}
        for arrival, topic, message in sorted(entries, key=lambda entry: entry[0]):
            writer.write(connections[topic], arrival, _typestore().serialize_cdr(message, types[topic]))
    return path


def write_labels(clip: Clip, path: Path) -> Path:
    """Write the first object's true viewpoint and box, for each frame in which it shows."""
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["frame", "azimuth_deg", "zenith_deg", "x", "y", "width", "height"])
        for frame, truths in clip:
            if truths and truths[0].class_name == clip.objects[0].shape.name:
                rows.writerow([frame.index, *np.degrees(truths[0].viewpoint).round(3), *truths[0].box])
    return path


def _message(name: str, *fields: Any) -> Any:
    return _typestore().types[name.replace("/", "/msg/")](*fields)


def _header(stamp_ns: int, frame_id: str) -> Any:
    return _message("std_msgs/Header", _message("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame_id)


def _camera_entries(clip: Clip, compressed: bool) -> Iterator[Entry]:
    (width, height), camera = clip.size, clip.intrinsics
    model = "equidistant" if camera.fisheye else "rational_polynomial" if len(camera.distortion) > 5 else "plumb_bob"
    projection = np.column_stack([camera.matrix, np.zeros(3)])
    calibration = [model, camera.distortion, *(matrix.ravel() for matrix in (camera.matrix, np.eye(3), projection))]
    whole = _message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    for frame, _ in clip:
        header, arrival = _header(frame.stamp_ns, frame.frame_id), frame.stamp_ns + IMAGE_DELAY_NS
        info = _message("sensor_msgs/CameraInfo", header, height, width, *calibration, 0, 0, whole)
        yield arrival, CAMERA_INFO_TOPIC, info
        if frame.depth is not None:
            counts = ("16UC1", 0, 2 * width, to_millimetres(frame.depth).view(np.uint8).ravel())
            yield arrival, info_topic_of(DEPTH_TOPIC), info
            yield arrival, DEPTH_TOPIC, _message("sensor_msgs/Image", header, height, width, *counts)
        if compressed:
            jpeg = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].ravel()
            yield arrival, f"{IMAGE_TOPIC}/compressed", _message("sensor_msgs/CompressedImage", header, "jpeg", jpeg)
        else:
            pixels = ("bgr8", 0, 3 * width, frame.image.ravel())
            yield arrival, IMAGE_TOPIC, _message("sensor_msgs/Image", header, height, width, *pixels)


def _tf_entries(clip: Clip, offset_ns: int, recorded_tool_from_optical: Pose, object_frame: str) -> Iterator[Entry]:
    first, last = clip.start_ns - TF_LEAD_NS, clip.stamp_ns(clip.frames - 1) + TF_LEAD_NS
    mounting = [
        ("tool0", "camera_link", recorded_tool_from_optical @ invert(BODY_FROM_OPTICAL)),
        ("camera_link", OPTICAL_FRAME, BODY_FROM_OPTICAL),
    ]
    yield first, "/tf_static", _transforms(first, mounting)
    for moment in range(first, last, TF_PERIOD_NS):
        progress = clip.progress(moment)
        links = [("base_link", "tool0", clip.path(progress) @ invert(TOOL_FROM_OPTICAL))]
        if object_frame and (pose := clip.objects[0].pose_at(progress)) is not None:
            links.append(("base_link", object_frame, pose))
        yield moment, "/tf", _transforms(moment + offset_ns, links)


def _transforms(stamp_ns: int, links: list[tuple[str, str, Pose]]) -> Any:
    stamped = []
    for parent, child, pose in links:
        translation = _message("geometry_msgs/Vector3", *pose[:3, 3])
        rotation = _message("geometry_msgs/Quaternion", *quaternion_of(pose))
        transform = _message("geometry_msgs/Transform", translation, rotation)
        stamped.append(_message("geometry_msgs/TransformStamped", _header(stamp_ns, parent), child, transform))
    return _message("tf2_msgs/TFMessage", stamped)
