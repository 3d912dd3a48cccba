"""How an object has moved in the camera's frame between two images, by TF and by the trajectories on it."""

from __future__ import annotations

import cmath
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.frame import Frame, Tracks
from vidrec_ros.geometry import Array, Pose, invert
from vidrec_ros.objects.views import VIEW_SIZE
from vidrec_ros.recognition.hypothesis import PoseHypothesis

MIN_POINTS = 4
SLACK = 0.04  # crop coordinates by which a point may stray from the others, and these from TF


class Moment(NamedTuple):
    frame: Frame
    tracks: Tracks


def common_points(old: Tracks, new: Tracks) -> tuple[Array, Array]:
    """The old and the new positions of the trajectories that are in both."""
    _, first, second = np.intersect1d(old.ids, new.ids, assume_unique=True, return_indices=True)
    return old.positions[first], new.positions[second]


def similarity(before: Array, after: Array, slack: float) -> Array | None:
    """The 2x3 shift, scale and roll that most points share."""
    if len(before) < MIN_POINTS:
        return None
    move, agreeing = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=slack, maxIters=30, refineIters=2)
    return move if move is not None and agreeing.sum() >= max(MIN_POINTS, len(before) / 3) else None


def by_tf(old: Frame, new: Frame, scale: float) -> Pose | None:
    """new_from_old camera, in the lengths of the taught object, of which this one is `scale` times the size."""
    if old.fixed_from_camera is None or new.fixed_from_camera is None:
        return None
    motion = invert(new.fixed_from_camera) @ old.fixed_from_camera
    motion[:3, 3] /= scale
    return motion


def motion_of(hypothesis: PoseHypothesis, old: Moment, new: Moment, if_still: Pose | None) -> Pose:
    """What takes the object's old pose to its new one: `if_still`, unless its trajectories say otherwise."""
    expected = np.eye(4) if if_still is None else if_still
    pose = expected @ hypothesis.pose
    before, after = common_points(old.tracks, new.tracks)
    near = hypothesis.box(old.frame).contains(before)
    places = hypothesis.virtual.project(old.frame.lens.rays(before[near]))
    column, row = np.clip((places + 1) * VIEW_SIZE / 2, 0, VIEW_SIZE - 1).astype(int).T
    on_object = hypothesis.view.mask[row, column] > 0
    virtual = hypothesis.view.virtual_at(pose)
    move = similarity(places[on_object], virtual.project(new.frame.lens.rays(after[near][on_object])), SLACK)
    if move is None:
        return expected
    factor = complex(move[0, 0], move[1, 0])
    if not 0.5 < abs(factor) < 2 or (if_still is not None and abs(factor - 1) + np.hypot(*move[:, 2]) < SLACK):
        return expected
    moved = virtual.moved(move[:, 2], abs(factor), cmath.phase(factor))
    return hypothesis.view.pose_in(moved) @ invert(hypothesis.view.pose_in(virtual)) @ expected
