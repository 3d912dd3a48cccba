"""The turns after which an object looks the same, and the poses that they make one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array, Pose, Viewpoint, rigid, rotation_from_vector, transform, turn_between, unit

DISTINCT = math.radians(17)  # between poses that are alternatives
Vector = tuple[float, float, float]


class Axis(NamedTuple):
    direction: Vector
    order: int  # like turns about it; 0: any turn

    def __str__(self) -> str:
        along = np.abs(self.direction)
        name = "xyz"[along.argmax()] if along.max() > 0.995 else "({:.2f}, {:.2f}, {:.2f})".format(*self.direction)
        return f"{self.order}-fold about {name}" if self.order else f"round about {name}"


@dataclass(frozen=True)
class Symmetry:
    """Every axis is listed, but that one half turn stands for all those across a round axis."""

    axes: tuple[Axis, ...] = ()
    centre: Vector = (0.0, 0.0, 0.0)  # where they meet, in the object frame

    @classmethod
    def about_z(cls, order: int, centre: Vector = (0.0, 0.0, 0.0)) -> Symmetry:
        return cls() if order == 1 else cls((Axis((0.0, 0.0, 1.0), order),), centre)

    def __bool__(self) -> bool:
        return bool(self.axes)

    def __str__(self) -> str:
        return "round in every way" if len(self.round_axes) > 1 else ", ".join(map(str, self.axes))

    def reframed(self, new_from_old: Pose, scale: float = 1.0) -> Symmetry:
        axes = tuple(Axis(as_vector(new_from_old[:3, :3] @ axis.direction), axis.order) for axis in self.axes)
        return Symmetry(axes, as_vector(scale * transform(new_from_old, np.array(self.centre))))

    def nearest(self, pose: Pose, reference: Pose, upright: bool = False) -> Pose:
        """Of the poses that look like this one, that whose axes are nearest to the reference's. `upright`: z first."""
        if not self.axes:
            return pose
        between = pose[:3, :3].T @ reference[:3, :3]
        wanted, turn = between * (1, 1, 3 if upright else 1), between
        if len(self.round_axes) < 2:
            turn = max(self._best_turns(wanted), key=lambda turn: np.vdot(turn, wanted))
        return pose @ rigid(turn, self.centre - turn @ self.centre)

    def turn_apart(self, a: Pose, b: Pose) -> float:
        return turn_between(self.nearest(a, b), b)

    def view_error(self, found: Viewpoint, truth: Viewpoint) -> float:
        """The angle on the viewing sphere, to the nearest view that looks the same."""
        directions = self._turns @ found.direction
        if not self.round_axes:
            return float(_angles(directions, truth.direction).min())
        if len(self.round_axes) > 1:
            return 0.0
        [axis] = self.round_axes
        return float(np.abs(_angles(directions, axis) - _angles(truth.direction, axis)).min())

    def nearest_direction(self, direction: Array, to: Array) -> Array:
        """Of the unit vectors that its turns take one to, the nearest to another."""
        if len(self.round_axes) > 1:
            return to
        directions = self._turns @ direction
        for axis in self.round_axes:
            along = (directions @ axis)[:, None]
            across = unit(to - (to @ axis) * axis)
            if across.any():
                directions = unit(along * axis + np.sqrt(np.maximum(1 - along**2, 0)) * across)
        return directions[np.argmax(directions @ to)]

    @cached_property
    def round_axes(self) -> list[Array]:
        return [np.array(axis.direction) for axis in self.axes if not axis.order]

    @cached_property
    def _turns(self) -> Array:
        """(N, 3, 3): none, and those about the axes that are not round."""
        vectors = (
            np.multiply(axis.direction, math.tau * k / axis.order) for axis in self.axes for k in range(1, axis.order)
        )
        return np.array([np.eye(3), *map(rotation_from_vector, vectors)])

    def _best_turns(self, wanted: Array) -> Iterator[Array]:
        for turn in self._turns:
            for axis in self.round_axes:
                rest = turn.T @ wanted
                sine = axis @ (rest - rest.T)[[2, 0, 1], [1, 2, 0]]
                turn = turn @ rotation_from_vector(axis * math.atan2(sine, np.trace(rest) - axis @ rest @ axis))
            yield turn


def as_vector(values: Array) -> Vector:
    x, y, z = map(float, values)
    return x, y, z


def _angles(directions: Array, to: Array) -> Array:
    return np.arccos(np.clip(directions @ to, -1, 1))
