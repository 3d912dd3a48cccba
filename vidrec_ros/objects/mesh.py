"""An object's surface."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from vidrec_ros.geometry import Array, Pose, transform, unit


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array  # (N, 3) float32, in the object frame
    faces: Array  # (F, 3), anticlockwise from outside
    colours: Array  # (N, 3) uint8, BGR

    @property
    def bounds(self) -> Array:
        return np.array([self.vertices.min(0), self.vertices.max(0)], float)

    @property
    def size(self) -> Array:
        return np.ptp(self.bounds, axis=0)

    def outermost(self, directions: Array) -> Array:
        """The vertices that reach furthest along these (N, 3) directions, each once."""
        return self.vertices[np.unique((directions @ self.vertices.T).argmax(1))]

    @property
    def volume(self) -> float:
        return float(np.linalg.det(self.vertices[self.faces] - self.vertices.mean(0, dtype=float)).sum() / 6)

    @property
    def centroid(self) -> Array:
        """Of its volume. Every axis of symmetry passes through it."""
        middle = self.vertices.mean(0, dtype=float)
        corners = self.vertices[self.faces] - middle
        volumes = np.linalg.det(corners)
        return middle + volumes @ corners.sum(1) / (4 * volumes.sum())

    @property
    def normals(self) -> Array:
        """(N, 3), outward."""
        first, second, third = self.vertices[self.faces].swapaxes(0, 1)
        sums = np.zeros(self.vertices.shape)
        np.add.at(sums, self.faces.ravel(), np.repeat(np.cross(second - first, third - first), 3, 0))
        return unit(sums * 1e6)

    def reframed(self, new_from_old: Pose) -> Mesh:
        return replace(self, vertices=transform(new_from_old, self.vertices).astype(np.float32))

    def scaled(self, factor: float) -> Mesh:
        return replace(self, vertices=self.vertices * np.float32(factor))
