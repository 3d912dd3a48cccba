"""Which of an object's grasps can be reached in this scene, and which is best there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array, transform
from vidrec_ros.grasping.candidates import Candidates
from vidrec_ros.grasping.gripper import Gripper
from vidrec_ros.grasping.scene import Floor, SceneObject, strangers

STEEPEST = math.radians(95)  # from straight down: no proposal comes from below
LEVER = 0.025  # metres beside the centre of mass, at which a score halves
BATCH = 32


class Reachable(NamedTuple):
    candidates: Candidates  # with their hands in the optical frame
    openings: Array
    freedom: float
    why_none: str


def reachable(
    candidates: Candidates,
    gripper: Gripper,
    target: SceneObject,
    floor: Floor,
    others: Sequence[SceneObject],
    depth: Array,
) -> Reachable:
    """The named ones first, then the best."""
    placed = candidates._replace(hands=target.pose @ candidates.hands)
    needed = placed.widths + 2 * target.error_along(placed.hands[:, :3, 1])
    openings = np.fmin(needed + 2 * gripper.clearance, gripper.opening)
    openings[placed.are_named] = gripper.opening  # it may lie off the middle, or on a part that the shape lacks
    fits = placed.are_named | (needed <= gripper.opening)

    placed, stops_in_time = _stopped_short(placed, openings, gripper, target, floor)
    from_above = placed.are_named | (-placed.hands[:, :3, 2] @ floor.up > math.cos(STEEPEST))
    possible = fits & stops_in_time & from_above

    free = possible.copy()
    for other in others:
        margins = gripper.clearance + other.error_along(placed.hands[free, :3, :3].swapaxes(1, 2))
        free[free] = ~hits(gripper, placed.hands[free], openings[free], other.points, margins)
    reach = target.shape.surface.radius + gripper.approach + float(np.linalg.norm(gripper.finger + gripper.palm))
    margins = np.full((free.sum(), 3), gripper.clearance)
    free[free] = ~hits(gripper, placed.hands[free], openings[free], strangers(depth, target, floor, reach), margins)

    scores = np.where(placed.are_named, 1, placed.scores * _ease(placed, target, floor))
    order = np.lexsort((-scores, ~placed.are_named))
    order = order[free[order]]
    freedom = float(scores[free].sum() / scores[possible].sum()) if free.any() else 0.0
    why_none = "" if free.any() else _why_none(fits, possible)
    return Reachable(placed._replace(scores=scores).taken(order), openings[order], freedom, why_none)


def hits(gripper: Gripper, hands: Array, openings: Array, points: Array, margins: Array) -> Array:
    """For each hand, whether a point is within (N, 3) margins of what it sweeps. What is between the fingers counts."""
    centres, halves = gripper.swept_boxes(openings)
    fronts, backs = (centres[..., 2] + side * (halves[..., 2] + margins[:, 2:]) for side in (1, -1))
    halves = halves + margins[:, None]
    points = np.vstack([points.T, np.ones(len(points))]).astype(np.float32)
    hand_from_camera, hit = np.linalg.inv(hands)[:, :3].astype(np.float32), np.zeros(len(hands), bool)
    for start in range(0, len(hands), BATCH):
        batch = slice(start, start + BATCH)
        across, along, ahead = (hand_from_camera[batch] @ points).swapaxes(0, 1)
        across, along = np.abs(across), np.abs(along)
        for box in range(2):
            inside = (across < halves[batch, box, :1]) & (along < halves[batch, box, 1:2])
            inside &= (ahead < fronts[batch, box, None]) & (ahead > backs[batch, box, None])
            hit[batch] |= inside.any(1)
    return hit


def _stopped_short(
    placed: Candidates, openings: Array, gripper: Gripper, target: SceneObject, floor: Floor
) -> tuple[Candidates, Array]:
    """Each hand drawn back until it clears the floor and its palm the object, and whether it then still holds."""
    approaches = placed.hands[:, :3, 2]
    too_low = floor.level + gripper.clearance - gripper.lowest(placed.hands, openings, floor.up)
    descent = np.maximum(-approaches @ floor.up, 1e-6)
    back = np.maximum(too_low / descent, target.error_along(approaches) - placed.headroom).clip(0)
    hands = placed.hands.copy()
    hands[:, :3, 3] -= np.minimum(back, placed.slack)[:, None] * approaches
    grip = 1 - np.minimum(back / np.maximum(placed.slack, 1e-6), 1) / 2
    return placed._replace(hands=hands, scores=placed.scores * grip), back <= placed.slack


def _ease(placed: Candidates, target: SceneObject, floor: Floor) -> Array:
    """From above there is least that was not seen, and over the centre of mass the object does not swing."""
    steepness = (1 - placed.hands[:, :3, 2] @ floor.up) / 2
    levers = np.cross(placed.hands[:, :3, 3] - transform(target.pose, target.shape.surface.centroid), floor.up)
    return steepness**3 / (1 + np.sum(levers**2, 1) / LEVER**2)


def _why_none(fits: Array, possible: Array) -> str:
    if not len(fits):
        return "its shape has no two opposite faces that the gripper can close on; show it a grasp"
    if not fits.any():
        return "the gripper does not open wide enough for a pose this uncertain; come closer"
    if not possible.any():
        return "as it lies, every grasp would hit the surface that it is on"
    return "every grasp would hit something beside it"
