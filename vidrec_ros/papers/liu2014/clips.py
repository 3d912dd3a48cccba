"""A short video as a set of sets: of frames' points, or of points' trajectories."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidrec_ros.features.boxes import unlike_surroundings
from vidrec_ros.features.points import WorkingImage, describe_points, find_corners
from vidrec_ros.frame import Frame, Tracks
from vidrec_ros.geometry import Array, Arrays, Box, unit
from vidrec_ros.papers.liu2014.angles import resample

if TYPE_CHECKING:
    from vidrec_ros.features.learned import Network

POINTS = 100  # the most per frame
TRAJECTORIES = 40  # the most per clip
SET_SIZE = 5  # samples that stand for a trajectory, and frames that stand for a clip
UNTRACKED = -1
UNLIKE = 0.85  # a point that is less unlike the box's surroundings is taken for background


class Points(NamedTuple):
    """One object's points in one frame."""

    ids: Array  # (N,) of their trajectories, or UNTRACKED
    descriptors: Array  # (N, D)


Clip = Sequence[Points]


def points_in(
    box: Box, frame: Frame, tracks: Tracks, descriptor: str, network: Network | None, unlike: float = UNLIKE
) -> Points:
    """The trajectories in the box, and then its strongest corners: the tracker leaves few points on a small object.

    Up to half are dropped as background, or the codebook would learn the table on which each object was taught.
    """
    inside, fresh = np.flatnonzero(box.contains(tracks.positions)), _corners_in(box, frame)[: 3 * POINTS // 2]
    shares = unlike_surroundings(frame.image, box, np.vstack([tracks.positions[inside], fresh]))
    kept = shares >= min(unlike, np.median(shares) if len(shares) else 0)
    inside, fresh = inside[kept[: len(inside)]][: POINTS // 2], fresh[kept[len(inside) :]]
    fresh = fresh[: POINTS - len(inside)]

    if tracks.descriptors is not None and tracks.descriptor_name == descriptor and len(inside):
        descriptors = np.vstack([tracks.descriptors[inside], describe_points(descriptor, frame, fresh, network)])
    else:
        descriptors = describe_points(descriptor, frame, np.vstack([tracks.positions[inside], fresh]), network)
    return Points(np.append(tracks.ids[inside], np.full(len(fresh), UNTRACKED)), descriptors)


def _corners_in(box: Box, frame: Frame) -> Array:
    working = WorkingImage(frame)
    ends = working.from_source(np.array([box[:2], np.add(box[:2], box[2:])]))
    (left, top), (right, bottom) = np.maximum(ends + np.array([[-3], [5]]), 0).astype(int)  # FAST skips a border of 3
    region = working.grey[top:bottom, left:right]
    corners = find_corners(region) if region.size else np.zeros((0, 2))
    return working.to_source(corners + np.array([left, top]))


def trajectories(clip: Clip) -> Array:
    """(N, SET_SIZE, D) descriptors along the clip's longest trajectories."""
    ids, descriptors = map(np.concatenate, zip(*clip, strict=True))
    names, lengths = np.unique(ids[ids != UNTRACKED], return_counts=True)
    longest = names[np.argsort(-lengths, kind="stable")[:TRAJECTORIES]]
    rows = np.array([resample(np.flatnonzero(ids == name), SET_SIZE) for name in longest], int)
    return descriptors[rows.reshape(-1, SET_SIZE)]


def pack(clips: Sequence[Clip]) -> Arrays:
    """A byte per component keeps a class's clips to about two megabytes."""
    frames = [points for clip in clips for points in clip]
    ids, descriptors = map(np.concatenate, zip(*frames, strict=True))
    peaks = np.maximum(np.abs(descriptors).max(1, keepdims=True), 1e-9)
    return {
        "ids": ids.astype(np.int32),
        "descriptors": np.round(descriptors / peaks * 127).astype(np.int8),
        "frame_ends": np.cumsum([len(points.ids) for points in frames]),
        "clip_ends": np.cumsum([len(clip) for clip in clips]),
    }


def unpack(arrays: Arrays) -> list[Clip]:
    ids, descriptors = arrays["ids"], unit(arrays["descriptors"].astype(np.float32))
    frames = list(map(Points, *(np.split(column, arrays["frame_ends"][:-1]) for column in (ids, descriptors))))
    return [frames[start:end] for start, end in zip([0, *arrays["clip_ends"]], arrays["clip_ends"], strict=False)]
