"""Recover a recording's cameras: choose the pairs of shots that are matched, and check what they give."""

from __future__ import annotations

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import Array, unit
from vidrec_ros.recognition.gallery import to_crop_size
from vidrec_ros.recordings import Recording
from vidrec_ros.teaching.morphology import shrink
from vidrec_ros.teaching.poses.from_tf import MIN_FRAMES
from vidrec_ros.teaching.sfm.reconstruction import Reconstruction
from vidrec_ros.teaching.sfm.shots import MAX_PHOTOS, Shot, shots_of
from vidrec_ros.teaching.work import Work

FOLLOWING = 3  # shots that each is matched with
REVISITS, SAME_SIDE = 3, math.radians(35)
PAIRS_BY_LOOK = 2000
NEARLY_ALL = 0.9
Pairs = set[tuple[int, int]]


class NotRecovered(Exception):
    """The message says why."""


def recover_cameras(recording: Recording, network: Network, work: Work) -> Reconstruction:
    try:
        from vidrec_ros.teaching.sfm.mapping import Mapper  # COLMAP takes long to load
    except ImportError as error:
        raise NotRecovered(f"pycolmap cannot be loaded ({error})") from error
    if len(shots := shots_of(recording)) < MIN_FRAMES:
        raise NotRecovered(f"it has fewer than {MIN_FRAMES} frames")
    may_be_photos = recording.kind == "images" or (len(recording.stamps) <= MAX_PHOTOS and recording.kind != "video")
    in_turn = {(first, second) for second in range(len(shots)) for first in range(max(0, second - FOLLOWING), second)}

    with TemporaryDirectory(prefix="vidrec-") as folder:
        # Neighbours in time come first: only they cannot take one side for another that looks like it.
        mapper = Mapper(Path(folder), shots, work.map(Shot.keypoints, shots), work)
        work.reached(0.3)
        mapper.match(in_turn)
        found = mapper.reconstruct()
        work.reached(0.5)
        if may_be_photos and not (found and found.placed >= NEARLY_ALL):
            mapper = Mapper(Path(folder), shots, work.map(Shot.slanted_keypoints, shots), work)
            mapper.match(in_turn | _likeliest(_likeness(shots, network, work), PAIRS_BY_LOOK // len(shots)))
            found = mapper.reconstruct()
        work.reached(0.8)
        if found:  # the camera drifts along a chain, so it is tied to where it has been before
            mapper.match(_revisits(found, shots))
            found = mapper.reconstruct()
    if found is None:
        raise NotRecovered("no two frames show enough of the same detail from different places")
    if fault := found.fault(is_video=not may_be_photos):
        raise NotRecovered(fault)
    return found


def _likeliest(scores: Array, count: int) -> Pairs:
    """Each shot with its best partners beyond its neighbours, by (N, N) scores above zero."""
    numbers = np.arange(len(scores))
    scores = np.where(np.abs(numbers[:, None] - numbers) > FOLLOWING, scores, 0)
    best = ((one, other) for one, row in enumerate(scores) for other in np.argsort(-row)[:count].tolist())
    return {(min(pair), max(pair)) for pair in best if scores[pair] > 0}


def _likeness(shots: list[Shot], network: Network, work: Work) -> Array:
    images = [to_crop_size(np.dstack([shrink(shot.grey, 128, 128)] * 3)) for shot in shots]
    looks = np.array([tokens.ravel() for tokens in work.map(network.tokens, images)])
    looks = unit(looks - looks.mean(0))
    return 1 + looks @ looks.T


def _revisits(found: Reconstruction, shots: list[Shot]) -> Pairs:
    axes = np.array([found.poses.get(shot.index, np.zeros((4, 4)))[:3, 2] for shot in shots])
    return _likeliest(axes @ axes.T - math.cos(SAME_SIDE), REVISITS)
