"""Keyframes with their poses, from a recording's TF."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import BODY_FROM_OPTICAL, Array, Box, Pose, unit
from vidrec_ros.recordings import Recording
from vidrec_ros.recordings.optics import body_frame
from vidrec_ros.teaching.crops import Keyframe
from vidrec_ros.teaching.masks.fixed_parts import fixed_parts
from vidrec_ros.teaching.poses.calibration import Calibration, calibrate
from vidrec_ros.teaching.poses.keyframes import compact, sharpest
from vidrec_ros.teaching.poses.paths import circled_point, in_steps, spread_out, with_azimuth
from vidrec_ros.teaching.poses.trajectories import follow

MIN_ARC = math.radians(40)
LOOKING_AT, IN_VIEW = math.radians(22), math.radians(40)  # between the optical axis and the circled point
CIRCLING = math.radians(10)  # by which the axes of a camera that circles a point mostly miss it
MIN_FRAMES = 8
MIN_BOX = 4  # pixels
MAX_VIEWS, MAX_BOXES = 120, 4
VIEW_SPACING, TRACKING_STEP = math.radians(3), math.radians(1.5)
MAX_TRACKED_FRAMES = 600
SAME_MOMENT_NS = 200_000_000  # for which a loose box still holds, where its own frame has no TF


@dataclass(frozen=True, eq=False)
class Orbit:
    path: Path  # of the recording
    keyframes: list[Keyframe]  # any first few are spread over all sides
    centre: Array  # the point that the camera circles
    boxes: dict[Keyframe, Box]  # a few of the user's
    calibration: Calibration

    def corrected(self, old_from_new: Pose) -> Orbit:
        """With this further correction to the camera's mounting."""

        def moved(keyframe: Keyframe) -> Keyframe:
            return replace(keyframe, fixed_from_camera=keyframe.fixed_from_camera @ old_from_new)

        return replace(
            self,
            keyframes=list(map(moved, self.keyframes)),
            boxes={moved(keyframe): box for keyframe, box in self.boxes.items()},
            calibration=replace(self.calibration, hand_eye=self.calibration.hand_eye @ old_from_new),
        )


def is_posed(recording: Recording) -> bool:
    """Whether its TF can teach. Where it has TF that cannot, and no angles either, it is refused."""
    cameras = camera_path(recording)[1]
    fault = _fault_of(recording, cameras)
    if not fault and len(cameras) >= MIN_FRAMES and arc(cameras[:, :3, 2]) >= MIN_ARC:
        return True
    if not (fault or recording.fixed_frame):
        return False
    if any(label.viewpoint for label in recording.labels.values()):
        if fault:
            recording.warn(f"taught without TF: {fault}")
        return False
    if fault:
        raise VidrecError(f"{recording.path}: {fault}")
    if len(cameras) < MIN_FRAMES:
        cause = f"fewer than {MIN_FRAMES} frames have TF"
    else:
        cause = f"the camera turns by less than {math.degrees(MIN_ARC):.0f}° in {recording.fixed_frame!r}"
    raise VidrecError(
        f"{recording.path}: {cause}; "
        "circle the object, name a turntable's frame as object_frame in object.yaml, or give angles in a label file"
    )


def _fault_of(recording: Recording, cameras: Array) -> str:
    """Why its TF cannot go with its images at all."""
    if recording.misfit or recording.timing.bunched:
        return recording.misfit or recording.timing.fault
    if len(cameras) < MIN_FRAMES or arc(cameras[:, :3, 0]) < MIN_ARC:
        return ""
    # The axes that point up from a ring meet too, but above the object.
    (by_z, z_misses), (by_x, x_misses) = circled_point(cameras), circled_point(cameras @ BODY_FROM_OPTICAL)
    is_body = np.median(x_misses) < CIRCLING and (np.median(z_misses) > LOOKING_AT or by_z[2] > by_x[2])
    return str(body_frame(recording.frame_id, "how it moves")) if is_body else ""


def camera_path(recording: Recording) -> tuple[Array, Array]:
    """The frames that have TF, and their (N, 4, 4) poses."""
    poses = {n: pose for n, stamp in enumerate(recording.stamps) if (pose := recording.camera_pose(stamp)) is not None}
    return np.array(list(poses)), np.array(list(poses.values()))


def arc(directions: Array) -> float:
    extremes = directions[spread_out(directions, 8, 0)]
    return math.acos(np.clip((extremes @ extremes.T).min(), -1, 1))


def orbit_of(recording: Recording, boxes: Mapping[int, Box]) -> Orbit:
    indices, cameras = camera_path(recording)
    centre, off_axis = circled_point(cameras)
    directions = unit(cameras[:, :3, 3] - centre)
    aimed = directions[off_axis < (IN_VIEW if boxes else LOOKING_AT)]
    if len(aimed) < MIN_FRAMES or arc(aimed) < MIN_ARC:
        raise no_object(recording.path, "the camera does not keep looking at one point")
    indices, directions = indices[off_axis < IN_VIEW], directions[off_axis < IN_VIEW]

    calibration = Calibration()
    if not recording.why_uncalibrated:
        tracked = indices[in_steps(directions, TRACKING_STEP)[:MAX_TRACKED_FRAMES]]
        calibration = calibrate(recording, follow(recording, tracked))
    frames = sharpest(recording, indices, with_azimuth(directions), MAX_VIEWS, VIEW_SPACING)
    blocked = Frame(fixed_parts([frame.image for frame in frames[:24]]).astype(np.uint8), 0)
    keyframes = [
        Keyframe(frame, pose, blocked)
        for frame in frames
        if (pose := calibration.camera_pose(recording, frame.stamp_ns)) is not None
    ]
    if not keyframes:
        raise no_object(recording.path, "no frame that has TF can be read")
    return Orbit(
        recording.path, keyframes, centre, _boxed_keyframes(recording, boxes, calibration, blocked), calibration
    )


def no_object(path: Path, reason: str) -> VidrecError:
    return VidrecError(
        f"{path}: no object can be isolated: {reason}; circle one object, "
        "whole and near the middle of the image, or give a box round it in a label file"
    )


def _boxed_keyframes(
    recording: Recording, boxes: Mapping[int, Box], calibration: Calibration, blocked: Frame
) -> dict[Keyframe, Box]:
    """A few of the boxed frames, far apart."""
    if not boxes:
        return {}
    posed: dict[int, tuple[Pose, Box]] = {}
    for index, box in boxes.items():
        if nearest := _nearest_posed(recording, calibration, index):
            posed[nearest[0]] = nearest[1], box
    if not posed:
        raise VidrecError(f"{recording.path}: frame {min(boxes)} has a box but no TF; give the box in another frame")
    axes = np.array([pose[:3, 2] for pose, _ in posed.values()])
    boxed = {}
    for frame in recording.frames({list(posed)[n] for n in spread_out(axes, MAX_BOXES, VIEW_SPACING)}):
        (pose, box), small = posed[frame.index], compact(frame)
        if min((box := box.intersection(frame.bounds))[2:]) < MIN_BOX:
            raise VidrecError(
                f"{recording.path}: the box in frame {frame.index} is outside the image, or tiny; correct it"
            )
        boxed[Keyframe(small, pose, blocked)] = Box(*np.multiply(box, small.lens.focal / frame.lens.focal))
    return boxed


def _nearest_posed(recording: Recording, calibration: Calibration, index: int) -> tuple[int, Pose] | None:
    """This frame and its pose, or else those of the nearest frame of the same moment that has one."""
    apart = np.abs(np.array(recording.stamps) - recording.stamps[index])
    near = np.flatnonzero(apart < SAME_MOMENT_NS).tolist()
    for other in sorted(near, key=lambda number: (number != index, apart[number])):
        if (pose := calibration.camera_pose(recording, recording.stamps[other])) is not None:
            return other, pose
    return None
