"""Check TF against the images, and correct it: the offset between their stamps, and the hand-eye transform."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy.optimize import least_squares

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Pose, nearest_point, rigid, rotation_from_vector, turn_between, unit
from vidrec_ros.recordings import Recording
from vidrec_ros.settings import TrackerSettings
from vidrec_ros.tracking.klt import Tracker

LENGTH, OVERLAP = 8, 4  # frames in a piece of trajectory, and shared with the next
MIN_PIECES, MAX_PIECES = 60, 2500
# Seconds, radians and metres: the errors that are usual, and those past which the robot needs recalibrating.
USUAL = np.array([0.05, *[math.radians(1.5)] * 3, *[0.005] * 3])
MAX_OFFSET, MAX_TURN, MAX_SHIFT = 0.25, math.radians(5), 0.025
MAX_STEP = math.radians(7)  # between frames that are tracked
MAX_RESIDUAL = math.radians(0.2)
CLEAR_GAIN = 0.8  # trajectories drift, so a correction must shrink the residual to this share to be believed


@dataclass(frozen=True, eq=False)
class Calibration:
    offset: float = 0.0  # seconds to add to an image's stamp to find its TF
    hand_eye: Pose = field(default_factory=lambda: np.eye(4))  # published_from_true camera
    residual: float | None = None  # the median angle by which trajectories miss; None with too few of them

    @classmethod
    def of(cls, parameters: Array, residual: float | None = None) -> Calibration:
        return cls(float(parameters[0]), rigid(rotation_from_vector(parameters[1:4]), parameters[4:]), residual)

    def summary(self) -> str:
        if self.residual is None:
            return "TF was not checked, for want of calibration or of steady trajectories"
        fit = f"TF fits the images to {math.degrees(self.residual):.3f}°"
        turn, shift = math.degrees(turn_between(self.hand_eye, np.eye(4))), np.linalg.norm(self.hand_eye[:3, 3])
        changes = f"its stamps by {self.offset * 1e3:.0f} ms, and hand-eye by {turn:.1f}° and {shift * 1e3:.0f} mm"
        return f"{fit}, after correcting {changes}" if self.offset else fit

    def camera_pose(self, recording: Recording, stamp_ns: int) -> Pose | None:
        pose = recording.camera_pose(stamp_ns + round(self.offset * 1e9))
        return None if pose is None else pose @ self.hand_eye


@dataclass(frozen=True, eq=False)
class Pieces:
    """Trajectories, cut to one length."""

    stamps: list[int]
    starts: Array  # (P,) indices into stamps
    rays: Array  # (P, LENGTH, 3) unit vectors in the optical frame

    def triangulate(self, recording: Recording, calibration: Calibration) -> tuple[Array, Array]:
        """(P, 3) points in the fixed frame, and (P, LENGTH, 3) by how much their rays miss them, in radians."""
        poses = [calibration.camera_pose(recording, stamp) for stamp in self.stamps]
        known = np.array([np.full((4, 4), np.nan) if pose is None else pose for pose in poses])
        cameras = known[self.starts[:, None] + np.arange(LENGTH)]
        eyes, rays = cameras[..., :3, 3], np.einsum("plij,plj->pli", cameras[..., :3, :3], self.rays)
        points = nearest_point(np.nan_to_num(eyes), np.nan_to_num(rays))[0]
        return points, unit(points[:, None] - eyes) - rays


def follow(recording: Recording, indices: Array) -> Pieces:
    """Track through these frames."""
    tracker, recent = Tracker(TrackerSettings(max_points=700)), list[tuple[Array, Array]]()
    stamps, starts, rays = [], [np.zeros(0, int)], [np.zeros((0, LENGTH, 3))]
    poses = [recording.camera_pose(recording.stamps[index]) for index in indices]
    small = np.array(
        [a is not None and b is not None and turn_between(a, b) < MAX_STEP for a, b in pairwise(poses)], bool
    )
    # Points cannot be followed between stills, and what the tracker finds there would condemn good TF.
    runs = np.split(indices, np.flatnonzero(~small) + 1)
    runs = [run.tolist() for run in runs if len(run) >= LENGTH]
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


def calibrate(recording: Recording, pieces: Pieces) -> Calibration:
    # What stands still in the image rides on the camera or, beside a turntable, is the room.
    moving = np.flatnonzero(np.linalg.norm(pieces.rays[:, 0] - pieces.rays[:, -1], axis=1) > 0.004)
    if len(moving) < MIN_PIECES:
        return Calibration()
    moving = moving[:: 1 + len(moving) // MAX_PIECES]
    pieces = Pieces(pieces.stamps, pieces.starts[moving], pieces.rays[moving])

    def misses(scaled: Array) -> Array:
        return pieces.triangulate(recording, Calibration.of(scaled * USUAL))[1].reshape(len(moving), -1)

    def lengths(miss: Array) -> Array:
        return np.nan_to_num(np.linalg.norm(miss, axis=1) / math.sqrt(LENGTH), nan=1.0)

    def residuals(scaled: Array, typical: float) -> Array:
        """Their squares sum to Cauchy's loss of each piece, and a prior."""
        miss = misses(scaled)
        squares = (lengths(miss) / typical) ** 2 + 1e-12
        robust = np.nan_to_num(miss) * np.sqrt(np.log1p(squares) / squares)[:, None] / typical
        # Drift is common to all trajectories, so however many there are, they count as a few.
        return np.concatenate([robust.ravel(), math.sqrt(len(moving) / 50) * scaled])

    def jacobian(scaled: Array, typical: float) -> Array:
        """The solver's own steps would be less than a stamp's nanosecond."""
        here = residuals(scaled, typical)
        return np.column_stack(
            [(residuals(scaled + step, typical) - here) / 0.01 for step in 0.01 * np.eye(len(USUAL))]
        )

    scaled = np.zeros(len(USUAL))
    before = after = float(np.median(lengths(misses(scaled))))
    for _ in range(3):  # the loss narrows as the fit improves
        typical = after
        scaled = least_squares(residuals, scaled, jacobian, ftol=1e-3, max_nfev=6, args=(typical + 1e-9,)).x
        after = float(np.median(lengths(misses(scaled))))
        if after > CLEAR_GAIN * typical:
            break
    parameters = scaled * USUAL * (after < CLEAR_GAIN * before)
    offset, turn, shift = abs(parameters[0]), np.linalg.norm(parameters[1:4]), np.linalg.norm(parameters[4:])
    if offset > MAX_OFFSET or turn > MAX_TURN or shift > MAX_SHIFT or after > MAX_RESIDUAL:
        raise VidrecError(
            f"{recording.path}: TF does not fit the images (off by {offset * 1e3:.0f} ms, {math.degrees(turn):.1f}° "
            f"and {shift * 1e3:.0f} mm, with {math.degrees(after):.2f}° left over); calibrate the camera and its "
            "hand-eye transform again, and keep the object still"
        )
    return Calibration.of(parameters, after if parameters.any() else before)
