"""A carved shape's colours, in a form that can be compared with another's wherever that is laid."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from vidrec_ros.geometry import Array
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.teaching.shape.hull import Grid, widened
from vidrec_ros.teaching.shape.painting import UNSEEN

VOXELS, PROBES = 64**3, 1200
BLACK = 20.0  # levels that are added before the logarithm, since dark colours are mostly noise
GRAZED = -0.3  # the upward part of a normal, below which the surface was seen too badly


class Probes(NamedTuple):
    """Points of a surface."""

    points: Array
    normals: Array
    logs: Array  # (N, 3) of their colours


class Print:
    """The colours, blurred in space. They reach a little beyond the surface, since no two carved ones coincide."""

    def __init__(self, mesh: Mesh, up: Array, blur: float) -> None:
        normals = mesh.normals
        seen = (mesh.colours != UNSEEN).any(1) & (normals @ up > GRAZED)
        points, self._grid = mesh.vertices[seen].astype(float), Grid.over(widened(mesh.bounds, 0.1), VOXELS)
        sums = np.zeros((*self._grid.shape, 4))
        values = np.column_stack([np.log(mesh.colours[seen] + BLACK), np.ones(len(points))])
        np.add.at(sums, tuple(self._indices(points).round().astype(int)), values)
        *planes, density = (ndimage.gaussian_filter(sums[..., n], blur / self._grid.step) for n in range(4))
        self._logs = [plane / (density + 1e-12) for plane in planes]
        self._density = density / np.median(self._read(density, points))
        chosen = np.random.default_rng(0).permutation(len(points))[:PROBES]
        self.probes = Probes(points[chosen], normals[seen][chosen], self.logs_at(points[chosen]))

    def shows(self, points: Array) -> Array:
        """Whether each point is near a part that was seen, and not at the end of it."""
        return self._read(self._density, points) > 0.6

    def logs_at(self, points: Array) -> Array:
        return np.column_stack([self._read(plane, points) for plane in self._logs])

    def _indices(self, points: Array) -> Array:
        return ((points - self._grid.corner) / self._grid.step).T

    def _read(self, volume: Array, points: Array) -> Array:
        return ndimage.map_coordinates(volume, self._indices(points), order=1)


def but_for_light(differences: Array, normals: Array) -> Array:
    """(N, 3) differences of log colours, less what another white balance and another lamp explain."""
    differences = differences - differences.mean(0)
    facing = normals - normals.mean(0)
    lamp = np.linalg.solve(facing.T @ facing + np.eye(3), facing.T @ differences.mean(1))
    return differences - (facing @ lamp)[:, None]
