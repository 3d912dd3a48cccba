"""Seeded arrangements of items on the table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulation.items import Item
from vidrec_ros.geometry import Array, Pose, about_z, rigid, rotation_from_vector, transform

CENTRE = np.array([0.65, 0.0, 0.0])  # of the work area, in base_link. The table's top is at z = 0.
GAPS = {"upright": 0.05, "touching": 0.001, "knocked over": 0.04, "in a bin": 0.02, "look-alikes": 0.03}  # metres
BIN_FLOOR, BIN_HEIGHT, BIN_WALL, BIN_ROOM = 0.003, 0.05, 0.006, 0.03
ANGLES = np.linspace(0, math.tau, 72, endpoint=False)
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES])


class Scene(NamedTuple):
    items: list[Item]
    poses: list[Pose]
    requests: list[str]  # the classes to ask for, in turn
    lamp: Array  # the direction of the light, as long as it is bright
    bin_size: Array | None = None  # inside, along x and y


def alone(item: Item) -> Scene:
    """For teaching."""
    pose = rigid(np.eye(3), CENTRE - (0, 0, item.corners[:, 2].min()))
    return Scene([item], [pose], [item.name], np.array([0.1, 0.15, -0.45]))


def arranged(kind: str, taught: Sequence[Item], rng: np.random.Generator, count: int = 3) -> Scene:
    items = [taught[index] for index in rng.permutation(len(taught))[:count]]
    requests = [item.name for item in items]
    if kind == "look-alikes":  # the first has its look-alike beside it, and of the last there is only that
        items = [items[0], items[0].look_alike(), *items[1:-1], items[-1].look_alike()]
    poses: list[Pose] = []
    footprints: list[Array] = []
    for item in items:
        pose = about_z(rng.uniform(0, math.tau))
        if kind == "knocked over":
            pose = pose @ rigid(rotation_from_vector(math.pi / 2 * DIRECTIONS[18 * rng.integers(4)]))
        pose[2, 3] = BIN_FLOOR * (kind == "in a bin") - transform(pose, item.corners)[:, 2].min()
        pose[:2, 3] = _free_place(transform(pose, item.corners), footprints, GAPS[kind], rng)[:2]
        poses.append(pose)
        footprints.append(transform(pose, item.corners))
    low, high = np.vstack(footprints).min(0), np.vstack(footprints).max(0)
    centred = rigid(np.eye(3), CENTRE - (low + high) / 2 * (1, 1, 0))
    lamp = np.array([*rng.uniform(-0.6, 0.6, 2), -1]) * rng.uniform(0.25, 0.55)
    bin_size = (high - low)[:2] + 2 * BIN_ROOM if kind == "in a bin" else None
    return Scene(items, [centred @ pose for pose in poses], requests, lamp, bin_size)


def _free_place(corners: Array, footprints: list[Array], gap: float, rng: np.random.Generator) -> Array:
    """The nearest to the middle, along three random ways out, at which it keeps this gap to all the others."""
    ways = DIRECTIONS[rng.integers(len(DIRECTIONS), size=3)]
    places = np.vstack(np.arange(0, 1, 0.0005)[:, None, None] * ways)
    nearest = places @ DIRECTIONS.T + (corners @ DIRECTIONS.T).min(0)
    is_free = np.ones(len(places), bool)
    for other in footprints:
        is_free &= (nearest - (other @ DIRECTIONS.T).max(0)).max(1) >= gap
    return places[is_free.argmax()]
