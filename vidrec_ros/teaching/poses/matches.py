"""How far TF's turn between two stills is from the one that their matched points show.

A camera that is a little further along its orbit than TF says sees nearly the same outline, so outlines hardly tell.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Pose, invert, rotation_from_vector, turn_between, unit
from vidrec_ros.recordings import Recording
from vidrec_ros.teaching.crops import Keyframe
from vidrec_ros.teaching.poses.from_tf import Orbit
from vidrec_ros.teaching.poses.keyframes import compact

MAX_STILLS, NEIGHBOURS = 40, 2
MAX_SIDE = 500  # pixels
NEAREST, FURTHEST = math.radians(5), math.radians(45)  # between two stills that are compared
MAX_POINTS, MIN_MATCHES = 800, 25
RIGID = 2 / 3  # of the matches; with fewer, a pattern repeats or the room moves against the object
DISTINCT = 0.75  # a match's distance, as a share of the next best's
TOLERANCE, LEAST_NOISE, STANDING = 1.0, 0.5, 3.0  # pixels
DEVIATIONS = 3.0  # by which the measured turn may be off
VAGUEST = math.radians(2)  # the deviation beyond which a pair says nothing
MAX_ERROR = math.radians(4)
FEWEST_ASTRAY, SHARE_ASTRAY = 2, 0.05  # of the pairs, since one may match by chance


class Points(NamedTuple):
    rays: Array  # (N, 3) at depth one
    descriptors: Array
    pixel: float  # its width at depth one

    @classmethod
    def of(cls, frame: Frame) -> Points:
        frame = compact(frame, MAX_SIDE)
        found, descriptors = cv2.SIFT_create(MAX_POINTS, contrastThreshold=0.02).detectAndCompute(frame.grey, None)
        return cls(
            frame.lens.rays(np.reshape([point.pt for point in found], (-1, 2))), descriptors, 1 / frame.lens.focal
        )


def can_be_out_of_step(recording: Recording) -> bool:
    """Whether a robot's TF runs beside its images, in a room that stands still.

    Poses that were stamped with their images cannot be out of step, and round a turntable the room would mislead.
    """
    tf, camera = recording.tf, recording.frame_id
    if not recording.fixed_frame or recording.fixed_frame not in tf.chain(camera):
        return False
    stamps = tf.stamps(recording.fixed_frame, camera)
    return len(stamps.difference(recording.stamps)) > len(stamps) / 3


def doubts_by_matches(orbit: Orbit) -> list[str]:
    """Empty where trajectories have checked TF, or too few points match."""
    if orbit.calibration.residual is not None:
        return []
    errors = turn_errors(orbit.keyframes)
    astray = [error for error in errors if error > MAX_ERROR]
    if len(astray) < max(FEWEST_ASTRAY, SHARE_ASTRAY * len(errors)):
        return []
    return [
        f"between neighbouring stills, TF's turn is up to {math.degrees(max(astray)):.0f}° from the one that the "
        "images show; check the stamps, and let the arm come to rest before each still"
    ]


def turn_errors(keyframes: Sequence[Keyframe]) -> list[float]:
    """For each pair of neighbouring stills that can tell, the angle by which TF is off at the least."""
    stills = [keyframe for keyframe in keyframes[:MAX_STILLS] if keyframe.frame.camera]
    points = [Points.of(still.frame) for still in stills]
    errors = []
    for first, second in _neighbours([still.fixed_from_camera for still in stills]):
        pixel = max(points[first].pixel, points[second].pixel)
        second_from_first = invert(stills[second].fixed_from_camera) @ stills[first].fixed_from_camera
        rays = _matched(points[first], points[second], pixel)
        if rays and (error := _turn_error(*rays, second_from_first, pixel)) is not None:
            errors.append(error)
    return errors


def _neighbours(poses: list[Pose]) -> list[tuple[int, int]]:
    pairs = set()
    for first, pose in enumerate(poses):
        by_turn = sorted((turn_between(pose, other), second) for second, other in enumerate(poses))
        near = [second for turn, second in by_turn if NEAREST < turn < FURTHEST]
        pairs |= {(min(first, second), max(first, second)) for second in near[:NEIGHBOURS]}
    return sorted(pairs)


def _matched(first: Points, second: Points, pixel: float) -> tuple[Array, Array] | None:
    """The rays of the matches that one rigid motion explains, if there are enough."""
    if min(len(first.rays), len(second.rays)) < MIN_MATCHES:
        return None
    candidates = cv2.BFMatcher().knnMatch(first.descriptors, second.descriptors, k=2)
    distinct = [best for best, rival in candidates if best.distance < DISTINCT * rival.distance]
    both = np.hstack([first.rays[[it.queryIdx for it in distinct]], second.rays[[it.trainIdx for it in distinct]]])
    before, after = np.hsplit(np.unique(both, axis=0), 2)  # SIFT gives a point once for each of its orientations
    # What stands still in the image rides on the camera or, beside a turntable, is the room.
    moving = np.linalg.norm(before - after, axis=1) > STANDING * pixel
    if moving.sum() < MIN_MATCHES:
        return None
    before, after = before[moving], after[moving]
    try:
        fits = cv2.findEssentialMat(before[:, :2], after[:, :2], np.eye(3), cv2.RANSAC, 0.99, TOLERANCE * pixel)[1]
    except cv2.error:  # it raises on a degenerate sample
        return None
    if fits is None or np.count_nonzero(fits) < max(MIN_MATCHES, RIGID * len(before)):
        return None
    return before[fits.ravel() > 0], after[fits.ravel() > 0]


def _turn_error(before: Array, after: Array, after_from_before: Pose, pixel: float) -> float | None:
    """The fit starts from TF, since a flat table allows a second motion that is far from it."""
    heading = unit(after_from_before[:3, 3])
    sideways = np.linalg.svd(heading[None])[2][1:]

    def misses(change: Array) -> Array:
        """Sampson's distances from the epipolar lines, in pixels."""
        rotation = rotation_from_vector(change[:3]) @ after_from_before[:3, :3]
        essential = np.cross(heading + change[3:] @ sideways, rotation.T).T
        in_after, in_before = before @ essential.T, after @ essential
        slopes = np.linalg.norm(np.hstack([in_after[:, :2], in_before[:, :2]]), axis=1)
        return np.sum(after * in_after, 1) / (slopes * pixel + 1e-12)

    fit = least_squares(misses, np.zeros(5), loss="soft_l1", f_scale=LEAST_NOISE, max_nfev=50)
    noise = max(LEAST_NOISE, math.sqrt(np.mean(fit.fun**2)))
    covariance = noise**2 * np.linalg.inv(fit.jac.T @ fit.jac + 1e-6 * np.eye(5))
    deviation = math.sqrt(np.linalg.eigvalsh(covariance[:3, :3])[-1])
    if deviation > VAGUEST:
        return None
    return max(0.0, float(np.linalg.norm(fit.x[:3])) - DEVIATIONS * deviation)
