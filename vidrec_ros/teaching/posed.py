"""Teach from a recording with TF, in four steps: poses, masks, shape and appearance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Box, Viewpoint, invert, rigid, transform
from vidrec_ros.recordings import Recording
from vidrec_ros.teaching.appearance.posed_views import posed_views
from vidrec_ros.teaching.depth.separation import with_depth, without_neighbours
from vidrec_ros.teaching.masks.outcome import Masker
from vidrec_ros.teaching.poses.aim import with_true_aim
from vidrec_ros.teaching.poses.calibration import Calibration
from vidrec_ros.teaching.poses.from_tf import no_object, orbit_of
from vidrec_ros.teaching.poses.matches import can_be_out_of_step, doubts_by_matches
from vidrec_ros.teaching.poses.outlines import checked_by_outlines
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.hull import Hull
from vidrec_ros.teaching.shape.solid import shape_of
from vidrec_ros.teaching.verdict import doubts_about
from vidrec_ros.teaching.work import Work

MIN_VIEWS = 3
MIN_INSIDE = 0.7  # the share of its box that must be in the image, for a frame to show the object
TRIES = 3  # at reading a frame of each calibration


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
    if can_be_out_of_step(recording):
        about_tf += doubts_by_matches(orbit)
    work.reached(0.9)

    if len(views := posed_views(orbit.keyframes, hull, masks, work)) < MIN_VIEWS:
        raise no_object(recording.path, "it is cut off or hidden in nearly every frame")

    scan = Scan(recording, views=views, shape=shape, calibration=calibration, doubts=doubts + about_tf)
    scan.masks = replace(masks, silhouettes=[one.detached() for one in masks.silhouettes])
    _label_frames(scan, hull, calibration)
    scan.reframe(rigid(np.eye(3), -hull.bounds.mean(0)))
    return scan


def _label_frames(scan: Scan, hull: Hull, calibration: Calibration) -> None:
    """Give every frame that shows the object its box and its viewpoint."""
    recording = scan.recording
    for index, alike in _frames_alike(recording):
        if (pose := calibration.camera_pose(recording, recording.stamps[index])) is None:
            continue
        seen = transform(invert(pose), hull.sparse)
        box = Box.around(alike.lens.project(seen))
        inside = box.intersection(alike.bounds)
        if seen[:, 2].min() > 0 and inside.area > MIN_INSIDE * box.area:
            scan.boxes[index] = inside
            scan.viewpoints[index] = Viewpoint.from_direction(pose[:3, 3] - hull.bounds.mean(0))


def _frames_alike(recording: Recording) -> Iterator[tuple[int, Frame]]:
    """Each frame's number, with a frame of its lens and size, so that few need decoding."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index in range(len(recording.stamps)):
        groups[recording.calibration_of(index)].append(index)
    # Not from the start, where the images may not yet have the size of a new calibration.
    tried = {group[len(group) * (1 + n) // (1 + TRIES)] for group in groups.values() for n in range(TRIES)}
    for frame in recording.frames(tried):
        for index in groups.pop(recording.calibration_of(frame.index), ()):
            yield index, frame
