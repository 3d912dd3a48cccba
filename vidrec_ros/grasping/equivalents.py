"""The grasps that an object's symmetry makes of one."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.transform import Rotation

from vidrec_ros.geometry import Array, rigid, rotation_from_vector
from vidrec_ros.grasping.candidates import Candidates
from vidrec_ros.grasping.proposals import PAIR_SPACING, line_cells
from vidrec_ros.objects.symmetry import Symmetry

ROUND_STEPS = 12
SAME = 0.002  # metres and radians between two poses that are one
HALF_TURN = np.diag([-1.0, -1, 1, 1])  # about the approach: the fingers change places


def like_poses(symmetry: Symmetry) -> Array:
    """(N, 4, 4) motions after which the object looks the same, starting with none. A round axis is taken in steps."""
    turns = [np.eye(3)]
    for direction, order in symmetry.axes:
        turns += _steps(np.array(direction), order)[1:]
    if len(symmetry.round_axes) > 1:
        turns = sorted(Rotation.create_group("I").as_matrix(), key=np.trace, reverse=True)
    elif symmetry.round_axes:
        turns = [turn @ step for turn in turns for step in _steps(symmetry.round_axes[0], ROUND_STEPS)]
    return np.array([rigid(turn, symmetry.centre - turn @ symmetry.centre) for turn in turns])


def _steps(axis: Array, count: int) -> list[Array]:
    return [rotation_from_vector(axis * math.tau * step / count) for step in range(count)]


def with_equivalents(candidates: Candidates, symmetry: Symmetry) -> Candidates:
    """Each is followed by its own. A proposal that is much like an equivalent of a better one is left out."""
    if not symmetry:
        return candidates
    motions, covered, families = like_poses(symmetry), set(), []
    for index, (name, hand) in enumerate(zip(candidates.names, candidates.hands, strict=True)):
        if not name:
            if _cells(hand[None])[0] in covered:
                continue
            covered.update(_cells(motions @ hand))
        hands = _distinct(motions @ hand, fingers_alike=not name)
        families.append(candidates.taken(np.full(len(hands), index))._replace(hands=hands))
    return Candidates.joined(families)


def _distinct(hands: Array, fingers_alike: bool) -> Array:
    """A proposal serves with its fingers either way round. A named grasp need not: its tool may be of any shape."""
    apart = np.abs(hands[:, None] - hands).max((2, 3))
    if fingers_alike:
        apart = np.minimum(apart, np.abs(hands[:, None] - hands @ HALF_TURN).max((2, 3)))
    return hands[~np.tril(apart < SAME, -1).any(1)]


def _cells(hands: Array) -> list[tuple[float, ...]]:
    places, approaches = hands[:, :3, 3] / (2 * PAIR_SPACING), 2 * hands[:, :3, 2]
    return list(map(tuple, np.hstack([places.round(), approaches.round(), line_cells(hands[:, :3, 1])]).tolist()))
