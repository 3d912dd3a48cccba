"""Shown and declared grasps as candidates. Their owner vouches for how they meet the object."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.geometry import Pose, invert, transform
from vidrec_ros.grasping.candidates import Candidates
from vidrec_ros.grasping.gripper import Gripper
from vidrec_ros.grasping.surface import Surface


def named_candidates(grasps: dict[str, Pose], surface: Surface, gripper: Gripper) -> Candidates:
    tool_from_hand, count = invert(gripper.hand_from_tool), len(grasps)
    hands = np.reshape([grasp @ tool_from_hand for grasp in grasps.values()], (count, 4, 4))
    widths = np.array([_width(hand, surface, gripper) for hand in hands])
    return Candidates(
        np.array(list(grasps), str), hands, widths, np.ones(count), np.zeros(count), np.full(count, np.inf)
    )


def _width(object_from_hand: Pose, surface: Surface, gripper: Gripper) -> float:
    across, along, ahead = transform(invert(object_from_hand), surface.points).T
    between = (np.abs(across) < gripper.finger[0] / 2) & (np.abs(along) < gripper.opening / 2)
    between &= (ahead < 0) & (ahead > -gripper.finger[2])
    return float(np.ptp(along[between])) if between.any() else math.nan
