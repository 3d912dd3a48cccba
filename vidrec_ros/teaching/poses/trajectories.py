"""Trajectories of a recording, cut into pieces that can be triangulated with TF."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vidrec_ros.geometry import Array, Pose, nearest_point, turn_between, unit
from vidrec_ros.recordings import Recording
from vidrec_ros.settings import TrackerSettings
from vidrec_ros.tracking.klt import Tracker

LENGTH, OVERLAP = 8, 4  # frames in a piece of trajectory, and shared with the next
MAX_STEP = math.radians(7)  # between frames that are tracked


@dataclass(frozen=True, eq=False)
class Pieces:
    """Trajectories, cut to one length."""

    stamps: list[int]
    starts: Array  # (P,) indices into stamps
    rays: Array  # (P, LENGTH, 3) unit vectors in the optical frame

    def misses(self, poses: Sequence[Pose | None]) -> Array:
        """(P, 3 * LENGTH): by how much the rays miss their points, in radians, given a pose for each stamp."""
        known = np.array([np.full((4, 4), np.nan) if pose is None else pose for pose in poses])
        cameras = known[self.starts[:, None] + np.arange(LENGTH)]
        eyes, rays = cameras[..., :3, 3], np.einsum("plij,plj->pli", cameras[..., :3, :3], self.rays)
        points = nearest_point(np.nan_to_num(eyes), np.nan_to_num(rays))[0]
        return (unit(points[:, None] - eyes) - rays).reshape(len(points), -1)


def follow(recording: Recording, indices: Array) -> Pieces:
    """Track through these frames."""
    tracker = Tracker(TrackerSettings(max_points=700))
    recent: list[tuple[Array, Array]] = []  # the ids and rays of the last frames
    stamps, starts, rays = [], [np.zeros(0, int)], [np.zeros((0, LENGTH, 3))]
    runs = _unbroken_runs(recording, indices)
    firsts = {run[0] for run in runs}
    for frame in recording.frames({index for run in runs for index in run}):
        if frame.index in firsts:
            tracker.reset()
            recent = []
        tracks = tracker.update(frame)
        stamps.append(frame.stamp_ns)
        recent = [*recent, (tracks.ids, unit(frame.lens.rays(tracks.positions)))][-LENGTH:]
        if len(recent) == LENGTH and len(stamps) % OVERLAP == 0:
            lasting = tracks.ids[tracks.ages >= LENGTH - 1]
            piece = np.stack([seen[np.searchsorted(ids, lasting)] for ids, seen in recent], 1)
            rays.append(piece)
            starts.append(np.full(len(piece), len(stamps) - LENGTH))
    return Pieces(stamps, np.concatenate(starts), np.concatenate(rays))


def _unbroken_runs(recording: Recording, indices: Array) -> list[list[int]]:
    """Points cannot be followed between stills, and what the tracker finds there would condemn good TF."""
    poses = [recording.camera_pose(recording.stamps[index]) for index in indices]
    breaks = [a is None or b is None or turn_between(a, b) >= MAX_STEP for a, b in pairwise(poses)]
    return [run.tolist() for run in np.split(indices, np.flatnonzero(breaks) + 1) if len(run) >= LENGTH]
