"""Whether confidence and covariance mean what they say."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import chi2

from vidrec_ros.frame import ObjectPose
from vidrec_ros.geometry import Array, Pose, invert, rotation_vector
from vidrec_ros.objects.symmetry import Symmetry

EDGES = (0.5, 0.8, 0.9, 0.97)  # between groups of confidences
RIGHT = math.radians(15)
ELLIPSOIDS = (0.5, 0.95)


@dataclass
class Calibration:
    verdicts: list[tuple[float, bool]] = field(default_factory=list)  # each confidence, and whether it was right
    squares: list[tuple[float, float]] = field(default_factory=list)  # Mahalanobis: of position, and of rotation

    def add(self, found: ObjectPose, right: bool, truth: Pose | None, symmetry: Symmetry) -> None:
        """The covariance is that of an unambiguous answer, given that it is the right one."""
        self.verdicts.append((found.confidence, right))
        if not right or found.ambiguous or truth is None or found.pose is None or found.covariance is None:
            return
        truth = symmetry.nearest(truth, found.pose)
        shift, turn = (found.pose - truth)[:3, 3], rotation_vector(found.pose @ invert(truth))
        self.squares.append((_square(shift, found.covariance[:3, :3]), _square(turn, found.covariance[3:, 3:])))

    def reliability(self) -> list[tuple[float, float, int]]:
        """For each group: its mean confidence, the share that was right, and its size."""
        said, right = np.reshape(self.verdicts, (-1, 2)).T
        groups = (np.digitize(said, EDGES) == number for number in range(len(EDGES) + 1))
        return [(said[rows].mean(), right[rows].mean(), int(rows.sum())) for rows in groups if rows.any()]

    def coverage(self, share: float) -> tuple[float, float]:
        """How many positions, and how many rotations, lie within the ellipsoid that should hold this share."""
        positions, rotations = np.mean(np.less(self.squares, chi2.ppf(share, 3)), 0)
        return positions, rotations

    def lines(self) -> Iterator[str]:
        for said, right, count in self.reliability():
            yield f"confidence {said:.2f}: {right:.1%} of {count} are right"
        for share in ELLIPSOIDS if self.squares else ():
            positions, rotations = self.coverage(share)
            yield f"within the {share:.0%} ellipsoid: {positions:.0%} of positions, {rotations:.0%} of rotations"


def _square(error: Array, covariance: Array) -> float:
    return float(error @ np.linalg.solve(covariance, error))
