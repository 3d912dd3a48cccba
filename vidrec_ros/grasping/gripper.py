"""A parallel gripper as two boxes: the jaws, with all that is between them, and the palm behind them.

The hand frame lies between the fingertips. The gripper comes in along its z, and closes along its y.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from vidrec_ros.geometry import Array, Pose, about_z, rigid
from vidrec_ros.settings import GripperSettings


@dataclass(frozen=True, eq=False)
class Gripper:
    opening: float
    finger: Array  # (3,): its sides along the hand's axes
    palm: Array
    hand_from_tool: Pose
    approach: float  # the length of the straight way in
    clearance: float

    @classmethod
    def of(cls, given: GripperSettings) -> Gripper | None:
        """None if it is not described."""
        if not given.gripper_opening_mm:
            return None
        turn = about_z(math.pi / 2 if given.closes_along_x else 0)
        return cls(
            opening=given.gripper_opening_mm / 1000,
            finger=np.array([given.finger_width_mm, given.finger_thickness_mm, given.finger_length_mm]) / 1000,
            palm=np.array([given.palm_thickness_mm, given.palm_width_mm, given.palm_length_mm]) / 1000,
            hand_from_tool=rigid(turn[:3, :3], (0, 0, -given.fingertip_offset_mm / 1000)),
            approach=given.approach_mm / 1000,
            clearance=given.clearance_mm / 1000,
        )

    def swept_boxes(self, openings: Array) -> tuple[Array, Array]:
        """The (N, 2, 3) centres and half sides of what jaws and palm pass through on their way in."""
        halves = np.tile(np.array([self.finger, self.palm]) / 2, (len(openings), 1, 1))
        halves[:, 0, 1] = openings / 2 + self.finger[1]
        halves[:, :, 2] += self.approach / 2
        centres = np.zeros_like(halves)
        centres[:, :, 2] = np.array([0, -self.finger[2]]) - halves[:, :, 2]
        return centres, halves

    def lowest(self, hands: Array, openings: Array, up: Array) -> Array:
        """How high along `up` its lowest corner gets, for each of (N, 4, 4) poses of the hand."""
        centres, halves = self.swept_boxes(openings)
        slopes = (up @ hands[:, :3, :3])[:, None]
        return hands[:, :3, 3] @ up + (centres * slopes - halves * np.abs(slopes)).sum(2).min(1)
