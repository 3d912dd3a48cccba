"""Correct the camera's aim by the silhouettes.

Trajectories hardly show a camera that points a tenth of a degree aside, yet that puts every outline a millimetre out of
place. The planes that touch the object in two views then fail to meet.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.optimize import least_squares

from vidrec_ros.geometry import Array, Pose, rigid, rotation_from_vector
from vidrec_ros.teaching.crops import Silhouette, places_of
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.morphology import grown, main_region
from vidrec_ros.teaching.poses.from_tf import Orbit
from vidrec_ros.teaching.poses.tangents import Cones, tangent_gaps, usable_pairs
from vidrec_ros.teaching.shape.hull import widened
from vidrec_ros.teaching.shape.table import find_table

USUAL = math.radians(0.3)  # error of aim
MIN_VIEWS, MIN_TANGENTS = 6, 30
INDEPENDENT = 4  # tangents of each view. The others repeat their errors.
ROUNDS = 3  # the loss narrows as the fit improves
NEAR_HIDDEN = 3  # pixels


def with_true_aim(orbit: Orbit, masks: Masks) -> tuple[Orbit, Masks]:
    correction = _aim_error(masks)
    orbit = orbit.corrected(correction)
    silhouettes = [one.seen_from(one.crop.keyframe.fixed_from_camera @ correction) for one in masks.silhouettes]
    table = None if masks.table is None else find_table(orbit.keyframes, masks.bounds)  # it moves with the aim
    table = masks.table if table is None else table
    return orbit, replace(masks, silhouettes=silhouettes, bounds=widened(masks.bounds, 0.02), table=table)


def _aim_error(masks: Masks) -> Pose:
    """published_from_true camera."""
    silhouettes = [one for one in masks.silhouettes if _clear_part(one).any()]
    if len(silhouettes) < MIN_VIEWS:
        return np.eye(4)
    cameras = np.array([one.crop.keyframe.fixed_from_camera for one in silhouettes])
    eyes = cameras[:, :3, 3] - masks.bounds.mean(0)

    def cones(rays: Array, turn: Array) -> Cones:
        rotations = cameras[:, :3, :3] @ rotation_from_vector(USUAL * turn)
        return Cones(eyes, rays @ rotations.swapaxes(1, 2))

    def gaps(rays: Array, turn: Array) -> Array:
        turned = cones(rays, turn)
        return tangent_gaps(turned, turned)

    whole = _corner_rays(silhouettes, [main_region(one.mask) for one in silhouettes])
    clear = _corner_rays(silhouettes, list(map(_clear_part, silhouettes)))
    turn = np.zeros(3)
    radius = float(np.linalg.norm(np.ptp(masks.bounds, axis=0))) / 2
    pairs = np.triu(usable_pairs(cones(whole, turn), cones(whole, turn), radius), 1)
    # Where something hides the object, its outline is not its own.
    usable = pairs[..., None] & np.isclose(gaps(whole, turn), gaps(clear, turn))
    if usable.sum() < MIN_TANGENTS:
        return np.eye(4)
    weight = INDEPENDENT * len(silhouettes) / usable.sum()

    def residuals(turn: Array, typical: float) -> Array:
        """Their squares sum to Cauchy's loss of each gap, and a prior on the turn."""
        misses = gaps(whole, turn)[usable] / typical
        return np.append(np.sign(misses) * np.sqrt(weight * np.log1p(misses**2)), turn)

    for _ in range(ROUNDS):
        typical = 1.5 * float(np.median(np.abs(gaps(whole, turn)[usable]))) + 1e-9
        turn = least_squares(residuals, turn, max_nfev=8, args=(typical,)).x
    return rigid(rotation_from_vector(USUAL * turn))


def _clear_part(silhouette: Silhouette) -> Array:
    hidden = np.pad(silhouette.hidden[1:-1, 1:-1], 1, constant_values=True)
    return main_region(silhouette.mask) & ~grown(hidden, NEAR_HIDDEN)


def _corner_rays(silhouettes: Sequence[Silhouette], masks: Sequence[Array]) -> Array:
    """(V, K, 3): through the corners of each mask's convex outline, in the optical frame."""
    corners = [cv2.convexHull(places_of(mask).astype(np.float32))[:, 0] for mask in masks]
    rays = [one.crop.virtual.rays(places) for one, places in zip(silhouettes, corners, strict=True)]
    most = max(map(len, rays))
    return np.array([np.resize(one, (most, 3)) for one in rays])
