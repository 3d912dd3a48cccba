"""Teach from a recording with TF, in four steps: poses, masks, shape and appearance."""

from __future__ import annotations

import numpy as np

from vidrec_ros.geometry import Box, Viewpoint, invert, rigid, transform
from vidrec_ros.recordings import Recording
from vidrec_ros.teaching.appearance.posed_views import posed_views
from vidrec_ros.teaching.depth.separation import with_depth, without_neighbours
from vidrec_ros.teaching.masks.outcome import Masker
from vidrec_ros.teaching.poses.aim import with_true_aim
from vidrec_ros.teaching.poses.from_tf import no_object, orbit_of
from vidrec_ros.teaching.poses.outlines import checked_by_outlines
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.hull import Hull
from vidrec_ros.teaching.shape.solid import shape_of
from vidrec_ros.teaching.verdict import doubts_about
from vidrec_ros.teaching.work import Work

MIN_VIEWS = 3


def scan_posed(recording: Recording, masker: Masker, choice: int | None, work: Work) -> Scan:
    orbit = orbit_of(recording, {index: label.box for index, label in recording.labels.items() if label.box})
    work.reached(0.2)

    orbit, masks = with_true_aim(orbit, masker(orbit, choice, work))
    masks = without_neighbours(with_depth(masks, recording.warn), orbit)
    work.reached(0.8)

    if (carved := shape_of(masks)) is None:
        raise no_object(recording.path, "the views do not agree on the outline of one object")
    hull, shape = carved
    doubts = doubts_about(hull, masks, orbit)
    calibration, about_tf = checked_by_outlines(orbit.calibration, hull, masks.silhouettes)
    work.reached(0.9)

    if len(views := posed_views(orbit.keyframes, hull, masks, work)) < MIN_VIEWS:
        raise no_object(recording.path, "it is cut off or hidden in nearly every frame")

    scan = Scan(recording, views=views, shape=shape, calibration=calibration, doubts=doubts + about_tf)
    scan.masks = masks if len(shape.open_extents) else None
    _label_frames(scan, hull, views[0].frame)
    scan.reframe(rigid(np.eye(3), -hull.bounds.mean(0)))
    return scan


def _label_frames(scan: Scan, hull: Hull, readable: int) -> None:
    """Give every frame that shows the object its box and its viewpoint."""
    recording, source, points = scan.recording, next(scan.recording.frames({readable})), hull.sparse
    for index, stamp in enumerate(recording.stamps):
        if scan.calibration and (pose := scan.calibration.camera_pose(recording, stamp)) is not None:
            seen = transform(invert(pose), points)
            box = Box.around(source.lens.project(seen))
            if seen[:, 2].min() > 0 and box.intersection(source.bounds).area > 0.7 * box.area:
                scan.boxes[index] = box.intersection(source.bounds)
                scan.viewpoints[index] = Viewpoint.from_direction(pose[:3, 3] - hull.bounds.mean(0))
