"""Teach from a recording with TF: the object is what the camera circles."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from vidrec_ros.errors import VidrecError
from vidrec_ros.features.learned import Network
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box, Viewpoint, invert, rigid, transform, unit
from vidrec_ros.objects.views import DEPTH_SIZE, VIEW_SIZE, View
from vidrec_ros.recordings import Recording
from vidrec_ros.teaching.masks.isolation import OVERVIEWS, fine_hull, rough_hull, unseen
from vidrec_ros.teaching.masks.segmentation import (
    fixed_parts,
    grown,
    shrink,
)
from vidrec_ros.teaching.poses.calibration import LENGTH, Calibration, Pieces, calibrate, follow
from vidrec_ros.teaching.poses.keyframes import sharpest
from vidrec_ros.teaching.poses.paths import circled_point, in_steps, spread_out
from vidrec_ros.teaching.scan import MAX_VIEWS, Scan, Step
from vidrec_ros.teaching.shape.hull import Hull, PosedCrop
from vidrec_ros.teaching.shape.table import find_table

MIN_ARC = math.radians(40)
VIEW_SPACING, TRACKING_STEP = math.radians(3), math.radians(1.5)
MAX_TRACKED_FRAMES = 600
CARVING_VIEWS = 56
MIN_AGREEMENT = 0.65  # overlap between the carved shape and what each view takes for the object


def is_circled(recording: Recording) -> bool:
    """Whether the camera moves far enough, by its TF, to isolate an object."""
    return len(path := camera_path(recording)[1]) > 1 and arc(path[:, :3, 2]) >= MIN_ARC


def camera_path(recording: Recording) -> tuple[Array, Array]:
    """The frames that have TF, and their (N, 4, 4) poses."""
    poses = {n: pose for n, stamp in enumerate(recording.stamps) if (pose := recording.camera_pose(stamp)) is not None}
    return np.array(list(poses)), np.array(list(poses.values()))


def arc(directions: Array) -> float:
    extremes = directions[spread_out(directions, 8, 0)]
    return math.acos(np.clip((extremes @ extremes.T).min(), -1, 1))


def scan_posed(recording: Recording, network: Network | None, step: Step) -> Scan:
    indices, cameras = camera_path(recording)
    centre, looking = circled_point(cameras)
    indices, offsets = indices[looking], cameras[looking, :3, 3] - centre
    if len(indices) < LENGTH or arc(unit(offsets)) < MIN_ARC:
        raise no_object(recording, "the camera does not keep looking at one point")

    pieces = follow(recording, indices[in_steps(unit(offsets), TRACKING_STEP)[:MAX_TRACKED_FRAMES]])
    step(0.2)
    calibration = Calibration() if recording.why_uncalibrated else calibrate(recording, pieces)
    frames = [
        replace(frame, fixed_from_camera=pose)
        for frame in sharpest(recording, indices, unit(offsets), MAX_VIEWS, VIEW_SPACING)
        if (pose := calibration.camera_pose(recording, frame.stamp_ns)) is not None
    ]
    fixed = Frame(fixed_parts([frame.image for frame in frames[:OVERVIEWS]]).astype(np.uint8), 0)
    distance = float(np.median(np.linalg.norm(offsets, axis=1)))

    step(0.3)
    hull = rough_hull(frames[:OVERVIEWS], centre, distance, fixed, network)
    if hull is None:
        raise no_object(recording, "nothing stands out where the camera looks")
    step(0.45)
    table = find_table(frames[:OVERVIEWS], hull.bounds)
    landmarks = well_placed(recording, pieces, calibration)
    hull, agreement = fine_hull(frames[:CARVING_VIEWS], hull, table, fixed, landmarks, network, step)
    if hull is None or hull.cut_off or agreement < MIN_AGREEMENT:
        raise no_object(recording, "the views do not agree on the outline of one object")

    bounds = hull.bounds
    if table is not None and bounds[0, 2] < table.height + 0.2 * (bounds[1, 2] - table.height):
        bounds[0, 2] = table.height
    if (size := bounds[1] - bounds[0])[2] < 0.04 * size.max():
        raise no_object(recording, "what the camera circles is flat")
    fixed_from_object = rigid(np.eye(3), bounds.mean(0))
    shape = np.vstack([hull.points[:: 1 + len(hull.points) // 12000], [*bounds.mean(0)[:2], bounds[0, 2]]])
    scan = Scan(recording, calibration=calibration, hull=shape - bounds.mean(0))
    for frame in sorted(frames, key=lambda frame: frame.index):
        if view := view_of(PosedCrop.around(frame, hull.sparse), hull, fixed):
            scan.views.append(view.reframed(invert(fixed_from_object)))
    if len(scan.views) < 3:
        raise no_object(recording, "it is cut off or hidden in nearly every frame")
    source = next(recording.frames({frames[0].index}))
    for index in indices.tolist():
        if (pose := calibration.camera_pose(recording, recording.stamps[index])) is not None:
            box = Box.around(source.lens.project(transform(invert(pose), hull.sparse)))
            if box.intersection(source.bounds).area > 0.7 * box.area:
                scan.boxes[index] = box.intersection(source.bounds)
                scan.viewpoints[index] = Viewpoint.from_direction(pose[:3, 3] - bounds.mean(0))
    return scan


def no_object(recording: Recording, reason: str) -> VidrecError:
    return VidrecError(
        f"{recording.path}: no object can be isolated: {reason}; circle one object that stands alone, "
        "whole and near the middle of the image, or give boxes in a label file"
    )


def well_placed(recording: Recording, pieces: Pieces, calibration: Calibration) -> dict[int, Array]:
    """Triangulated points that can be trusted, by the stamp of a frame that sees them."""
    if calibration.residual is None:
        return {}
    points, misses = pieces.triangulate(recording, calibration)
    good = np.nan_to_num(np.linalg.norm(misses, axis=2).max(1), nan=1.0) < 1.5 * calibration.residual
    middles = np.array(pieces.stamps)[pieces.starts + LENGTH // 2]
    return {stamp: points[good & (middles == stamp)].astype(np.float32) for stamp in np.unique(middles).tolist()}


def view_of(sight: PosedCrop, hull: Hull, fixed: Frame) -> View | None:
    """With the fixed frame for its object frame. None where much of the object is out of sight."""
    depth = hull.depth(sight, VIEW_SIZE)
    outline = np.isfinite(depth)
    mask = outline & ~unseen(sight, fixed, VIEW_SIZE)
    if mask.sum() <= 0.8 * outline.sum():
        return None
    nearest = ndimage.distance_transform_edt(~grown(outline, -1), return_distances=False, return_indices=True)
    depth = np.nan_to_num(depth[tuple(nearest)], posinf=float(depth[outline].mean()))
    depth = shrink(cv2.medianBlur(depth, 5), DEPTH_SIZE, DEPTH_SIZE)
    image = sight.virtual.crop(sight.frame, VIEW_SIZE)
    return View.of(image, mask, depth, sight.crop_from_fixed, sight.virtual.spread, sight.frame.index)
