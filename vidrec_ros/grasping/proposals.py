"""Antipodal grasps from the shape alone: pairs of opposite faces, and the ways in which the hand fits round each."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array, cross, unit
from vidrec_ros.grasping.candidates import Candidates
from vidrec_ros.grasping.gripper import Gripper
from vidrec_ros.grasping.surface import Surface, cell_numbers

FRICTION = math.radians(15)  # by which a face may slope against its finger: the cone of a coefficient of 0.27
MAX_PAIRS, APPROACHES = 500, 12
PAIR_SPACING = 0.008
DEEP_BITE, LEAST_BITE = 0.015, 0.003  # how far the fingertips go past the contacts
SOFTNESS = 0.002  # by which a pad, and the taught shape's error, give way


class Pair(NamedTuple):
    centre: Array
    axis: Array  # along which the fingers close
    width: float
    slope: float  # of its faces against the fingers


def propose(surface: Surface, gripper: Gripper) -> Candidates:
    """The best first."""
    pairs = _spread(list(_antipodal_pairs(surface, gripper.opening - 2 * SOFTNESS)), surface)
    found = Candidates.joined([_grasps_of(pair, surface, gripper) for pair in pairs])
    return found.taken(np.argsort(-found.scores, kind="stable"))


def _antipodal_pairs(surface: Surface, widest: float) -> Iterator[Pair]:
    points, normals = surface.points, surface.normals
    for point, normal in zip(points[::2], normals[::2], strict=True):
        opposite = np.flatnonzero(normals @ normal < -math.cos(2 * FRICTION))
        ways, axes = point - points[opposite], unit(normal - normals[opposite])
        widths = np.einsum("ij,ij->i", ways, axes)
        in_line = np.einsum("ij,ij->i", ways, ways) - widths**2 < surface.spacing**2
        if not len(facing := np.flatnonzero(in_line & (widths > 0) & (widths < widest))):
            continue
        # Across one wall, and across the whole.
        for index in sorted({facing[widths[facing].argmin()], facing[widths[facing].argmax()]}):
            slope = math.acos(min(1.0, axes[index] @ normal))
            yield Pair(point - ways[index] / 2, axes[index], widths[index], slope)


def _spread(pairs: list[Pair], surface: Surface) -> list[Pair]:
    """The most parallel pair of each place and direction."""
    if not pairs:
        return []
    pairs = sorted(pairs, key=lambda pair: pair.slope)
    centres, axes = np.array([pair.centre for pair in pairs]), np.array([pair.axis for pair in pairs])
    spacing = max(PAIR_SPACING, surface.spacing)
    while True:
        cells = cell_numbers(np.hstack([centres / spacing, line_cells(axes)]))
        if len(firsts := np.unique(cells, return_index=True)[1]) <= MAX_PAIRS:
            return [pairs[index] for index in firsts]
        spacing *= 1.2


def line_cells(axes: Array) -> Array:
    """(N, 5) whole numbers that directions within about 20 degrees share, whichever way they point."""
    return np.round(3 * axes[:, [0, 1, 0, 0, 1]] * axes[:, [0, 1, 1, 2, 2]])


def _grasps_of(pair: Pair, surface: Surface, gripper: Gripper) -> Candidates:
    turns = _turns_about(pair.axis)
    points = surface.points - pair.centre
    points = points[np.abs(points @ pair.axis) < max(gripper.palm[1] / 2, gripper.opening / 2 + gripper.finger[1])]
    across, along, ahead = np.abs(turns[:, :, 0] @ points.T), points @ pair.axis, turns[:, :, 2] @ points.T

    # The hand goes in until it bites deep, or its palm nears the object.
    before_palm = (across < gripper.palm[0] / 2 + SOFTNESS) & (np.abs(along) < gripper.palm[1] / 2 + SOFTNESS)
    deepest = gripper.finger[2] + np.where(before_palm, ahead, np.inf).min(1) - SOFTNESS
    bites = np.minimum(DEEP_BITE, deepest - gripper.clearance)

    # The fingers must come in freely, and touch the pair before anything else.
    in_jaws = (across < gripper.finger[0] / 2 + SOFTNESS) & (ahead < bites[:, None] + SOFTNESS)
    in_jaws &= np.abs(along) < gripper.opening / 2 + gripper.finger[1] + SOFTNESS
    reach = np.where(in_jaws, np.abs(along), 0).max(1)
    fits = (bites >= LEAST_BITE) & (reach < pair.width / 2 + SOFTNESS)

    touching = [(in_jaws & (side * along > pair.width / 2 - SOFTNESS)).sum(1) for side in (-1, 1)]
    contact = np.minimum(*touching) * surface.spacing**2 / (gripper.finger[0] * 2 * DEEP_BITE)
    scores = _score(pair, surface, gripper) * np.sqrt(np.minimum(contact, 1))

    hands = np.tile(np.eye(4), (APPROACHES, 1, 1))
    hands[:, :3, :3], hands[:, :3, 3] = turns, pair.centre + bites[:, None] * turns[:, :, 2]
    widths = np.maximum(2 * reach, pair.width)
    found = Candidates(np.full(APPROACHES, ""), hands, widths, scores, bites - LEAST_BITE, deepest - bites)
    return found.taken(fits & (scores > 0))


def _turns_about(axis: Array) -> Array:
    """(APPROACHES, 3, 3) axes of the hand. They start from one of the object's, so a box is met squarely."""
    start = np.eye(3)[2 if abs(axis[2]) < 0.7 else 0]
    first = unit(start - axis * (start @ axis))
    angles = np.arange(APPROACHES)[:, None] * math.tau / APPROACHES
    ahead = np.cos(angles) * first + np.sin(angles) * cross(axis, first)
    return np.stack([np.cross(axis, ahead), np.tile(axis, (APPROACHES, 1)), ahead], 2)


def _score(pair: Pair, surface: Surface, gripper: Gripper) -> float:
    """Parallel faces, near the centre of mass, with room to spare."""
    parallel = 1 - (pair.slope / FRICTION) ** 2 / 2
    central = 1 / (1 + (math.dist(pair.centre, surface.centroid) / surface.radius) ** 2)
    roomy = min(1.0, 4 * (1 - pair.width / gripper.opening))
    return parallel * central * roomy
