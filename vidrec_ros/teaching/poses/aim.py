"""Correct the camera's aim by the silhouettes.

Trajectories hardly show a camera that points a little to one side, yet an orbit then shaves that much off the hull all
round. Each mask sticks out beyond the hull, and always on the same side.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.geometry import Pose, rigid, rotation_from_vector, unit
from vidrec_ros.teaching.crops import Silhouette, places_of
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.morphology import grown
from vidrec_ros.teaching.poses.from_tf import Orbit
from vidrec_ros.teaching.shape.hull import Grid, Hull, carve, widened

ROUNDS, VOXELS = 4, 48**3
REACH = 12  # pixels
CLEAR = 0.7  # the share of the views that must agree on the side


def with_true_aim(orbit: Orbit, masks: Masks) -> tuple[Orbit, Masks]:
    grid, correction = Grid.over(widened(masks.bounds, 0.08), VOXELS), np.eye(4)
    silhouettes = masks.silhouettes
    for _ in range(ROUNDS):
        if (hull := carve(silhouettes, grid, dissent=1)) is None or (turn := _aim_error(hull, silhouettes)) is None:
            break
        correction = correction @ turn
        silhouettes = [one.seen_from(one.crop.keyframe.fixed_from_camera @ turn) for one in silhouettes]
    return orbit.corrected(correction), replace(masks, silhouettes=silhouettes, bounds=widened(masks.bounds, 0.02))


def _aim_error(hull: Hull, silhouettes: list[Silhouette]) -> Pose | None:
    """published_from_true camera. Only sideways: above and below, a hull differs from its masks in any case."""
    angles, axes = [], []
    for one in silhouettes:
        outline = hull.outline(one.crop, len(one.mask)) & ~one.hidden
        near = one.mask & grown(outline, REACH)  # the hull may have lost a thin part altogether
        if near.any():
            angles.append((places_of(outline)[:, 0].mean() - places_of(near)[:, 0].mean()) * one.crop.virtual.spread)
            axes.append(one.crop.virtual.rotation[:, 1])
    if not angles or np.mean(np.sign(angles) == np.sign(angle := np.median(angles))) < CLEAR:
        return None
    return rigid(rotation_from_vector(angle * unit(np.mean(axes, 0))))
