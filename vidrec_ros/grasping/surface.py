"""An object's surface as evenly spread points."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from vidrec_ros.geometry import Array, unit
from vidrec_ros.objects.mesh import Mesh

POINTS, SAMPLES = 2500, 60_000  # about as many are kept; each is the mean of some of these


@dataclass(frozen=True, eq=False)
class Surface:
    points: Array  # (N, 3)
    normals: Array  # (N, 3), outward
    colours: Array  # (N, 3), from 0 to 1
    spacing: float
    centroid: Array

    @classmethod
    def of(cls, mesh: Mesh) -> Surface:
        rng, corners = np.random.default_rng(0), mesh.vertices[mesh.faces].astype(float)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        areas = np.linalg.norm(normals, axis=1) / 2
        faces = rng.choice(len(areas), SAMPLES, p=areas / areas.sum())
        weights = rng.dirichlet(np.ones(3), SAMPLES)[..., None]
        points, normals = (weights * corners[faces]).sum(1), unit(1e6 * normals[faces])
        colours = (weights * mesh.colours[mesh.faces[faces]]).sum(1) / 255

        spacing = math.sqrt(areas.sum() / POINTS)
        sides = np.hstack([normals, -normals]).argmax(1)  # so that a thin wall keeps both of its faces
        cells = cell_numbers(np.column_stack([points / spacing, sides]))
        points, normals, colours = (cell_means(values, cells) for values in (points, normals, colours))
        return cls(points, unit(normals), colours, spacing, mesh.centroid)

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.points, axis=1).max())

    def holds(self, points: Array, tolerance: float) -> Array:
        """Which of these are inside it, or at most this far outside."""
        distances, nearest = self._tree.query(points, distance_upper_bound=self.radius)
        nearest = np.minimum(nearest, len(self.points) - 1)
        outside = np.sum((points - self.points[nearest]) * self.normals[nearest], 1)
        is_near = distances < math.hypot(tolerance, self.spacing / 2)
        return is_near | (outside < -distances / 2)

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.points)


def cell_numbers(places: Array) -> Array:
    """For each row, the number of the unit cell that it is in. They count from 0 without a gap."""
    cells = np.floor(places).astype(int)
    cells -= cells.min(0)
    return np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(0) + 1), return_inverse=True)[1]


def cell_means(values: Array, cells: Array) -> Array:
    return np.column_stack([np.bincount(cells, column) for column in values.T]) / np.bincount(cells)[:, None]
