"""The core's types as ROS messages, and back."""

from __future__ import annotations

from array import array
from typing import Any

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Quaternion, Transform, TransformStamped, Vector3
from geometry_msgs.msg import Pose as PoseMessage
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from vidrec_ros import msg
from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame, ObjectPose, Tracks
from vidrec_ros.geometry import Array, Box, Camera, Pose, pose_from_quaternion, quaternion_of
from vidrec_ros.objects.grasps import scaled_grasp
from vidrec_ros.recordings.depth_images import COMPRESSED_FORMAT, compress_depth, to_millimetres

MAX_HINTS = 20


def header_at(stamp_ns: int, frame_id: str) -> Header:
    return Header(stamp=Time(sec=int(stamp_ns // 10**9), nanosec=int(stamp_ns % 10**9)), frame_id=frame_id)


def pose_message(pose: Pose) -> PoseMessage:
    return PoseMessage(position=_vector(Point, pose[:3, 3]), orientation=_vector(Quaternion, quaternion_of(pose)))


def pose_from(message: PoseMessage) -> Pose:
    at, turn = message.position, message.orientation
    return pose_from_quaternion((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))


def transform_message(header: Header, child: str, pose: PoseMessage) -> TransformStamped:
    shift = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
    transform = Transform(translation=shift, rotation=pose.orientation)
    return TransformStamped(header=header, child_frame_id=child, transform=transform)


def object_message(found: ObjectPose, target_from_camera: Pose | None, grasps: dict[str, Pose]) -> msg.ObjectPose:
    """Without `target_from_camera` the metric pose is withheld."""
    message = msg.ObjectPose(
        track_id=int(found.track_id),
        class_name=found.class_name,
        confidence=float(found.confidence),
        accepted=bool(found.accepted),
        box=msg.Box(**{name: float(value) for name, value in found.box._asdict().items()}),
        second_class=found.second_class or "",
        why_not=found.why_not,
        ambiguous=found.ambiguous,
        alternatives=[msg.Viewpoint(azimuth=float(a), zenith=float(z)) for a, z in found.alternatives],
    )
    if found.viewpoint is not None:
        message.has_viewpoint, (message.azimuth, message.zenith) = True, map(float, found.viewpoint)
    if found.view_cluster is not None:
        message.has_view_cluster, message.view_cluster = True, int(found.view_cluster)
    if found.pose is None:
        return message
    if target_from_camera is None:
        message.why_not = "TF does not link target_frame to the camera"
        return message

    pose = target_from_camera @ found.pose
    message.has_pose, message.pose.pose = True, pose_message(pose)
    if found.covariance is None:
        message.pose.covariance[0] = -1
    else:
        # Both halves are about the camera's axes and the object's origin, so they turn, and do not shift.
        turn = np.zeros((6, 6))
        turn[:3, :3] = turn[3:, 3:] = target_from_camera[:3, :3]
        message.pose.covariance = (turn @ found.covariance @ turn.T).ravel()
    if found.resting_pose is not None:
        message.has_resting_pose, message.resting_pose = True, int(found.resting_pose)
    if found.size is not None:
        message.size = _vector(Vector3, found.size)
    message.distance_uncertain, message.graspable = bool(found.distance_uncertain), bool(found.graspable)
    if found.graspable:
        placed = {name: pose @ scaled_grasp(grasp, found.scale) for name, grasp in grasps.items()}
        message.grasps = [msg.Grasp(name=name, pose=pose_message(grasp)) for name, grasp in placed.items()]
    return message


def tracks_message(tracks: Tracks, frame: Frame, run_id: int) -> msg.FeatureTracks:
    message = msg.FeatureTracks(
        header=header_at(frame.stamp_ns, frame.frame_id),
        run_id=run_id,
        image_width=frame.image.shape[1],
        image_height=frame.image.shape[0],
        ids=_packed("q", tracks.ids),
        positions=_packed("f", tracks.positions),
        ages=_packed("i", tracks.ages),
    )
    if tracks.descriptors is not None:
        message.descriptor_name, message.descriptor_size = tracks.descriptor_name, tracks.descriptors.shape[1]
        message.descriptors = _packed("f", tracks.descriptors)
    return message


def tracks_from(message: msg.FeatureTracks, frame: Frame) -> Tracks:
    ids, positions, ages, descriptors = map(
        np.array, (message.ids, message.positions, message.ages, message.descriptors)
    )
    count, size = len(ids), message.descriptor_size
    if (message.image_height, message.image_width) != frame.image.shape[:2]:
        raise VidrecError("feature_tracks comes from images of another size; give both nodes the same image topic")
    fits = (len(positions), len(ages), len(descriptors)) == (2 * count, count, size * count)
    if not (fits and np.isfinite(positions).all() and np.isfinite(descriptors).all() and (np.diff(ids) > 0).all()):
        raise VidrecError("feature_tracks is malformed; check its publisher")
    described = descriptors.reshape(count, size) if message.descriptor_name else None
    return Tracks(ids, positions.reshape(count, 2), ages, described, message.descriptor_name)


def hints_from(detections: Any, frame: Frame) -> list[Box]:
    """The boxes of a Detection2DArray that show in the frame."""
    hints = []
    for box in (detection.bbox for detection in detections.detections[:MAX_HINTS]):
        centre = box.center.position
        hint = Box(centre.x - box.size_x / 2, centre.y - box.size_y / 2, box.size_x, box.size_y)
        if np.isfinite(hint).all() and hint.intersection(frame.bounds).area >= 1:
            hints.append(hint)
    return hints


def image_message(image: Array, header: Header) -> Image:
    height, width = image.shape[:2]
    return Image(header=header, height=height, width=width, encoding="bgr8", step=3 * width, data=_packed("B", image))


def jpeg_message(image: Array, header: Header) -> CompressedImage:
    return CompressedImage(header=header, format="jpeg", data=_packed("B", cv2.imencode(".jpg", image)[1]))


def depth_message(metres: Array, header: Header) -> Image:
    (height, width), data = metres.shape, array("B", to_millimetres(metres).tobytes())
    return Image(header=header, height=height, width=width, encoding="16UC1", step=2 * width, data=data)


def compressed_depth_message(metres: Array, header: Header) -> CompressedImage:
    return CompressedImage(header=header, format=COMPRESSED_FORMAT, data=array("B", compress_depth(metres)))


def info_message(camera: Camera, image: Array, header: Header) -> CameraInfo:
    lens = "equidistant" if camera.fisheye else "rational_polynomial" if len(camera.distortion) > 5 else "plumb_bob"
    return CameraInfo(
        header=header,
        height=image.shape[0],
        width=image.shape[1],
        distortion_model=lens,
        d=camera.distortion.tolist() or [0.0] * 5,
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([camera.matrix, np.zeros(3)]).ravel(),
    )


def _vector(kind: type, values: Array) -> Any:
    return kind(**dict(zip("xyzw", map(float, values), strict=False)))


def _packed(code: str, values: Array) -> array:
    """Any other sequence is checked element by element."""
    return array(code, np.asarray(values, code).tobytes())
