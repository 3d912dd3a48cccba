"""A mesh of few triangles, for a planner or a display: Lindstrom's clustering of vertices."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.geometry import unit
from vidrec_ros.grasping.surface import cell_means, cell_numbers
from vidrec_ros.objects.mesh import Mesh

FACES = 1500  # about
PULL = 0.01  # of a cell's mean on its vertex, beside that of its faces' planes


def simplified(mesh: Mesh) -> Mesh:
    if len(mesh.faces) <= FACES:
        return mesh
    corners = mesh.vertices[mesh.faces].astype(float)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    side = math.sqrt(np.linalg.norm(normals, axis=1).sum() / FACES)
    cells = cell_numbers(corners.reshape(-1, 3) / side)

    # Each cell's vertex is where its faces' planes meet, which keeps edges and corners where they were.
    normals, points = np.repeat(unit(1e6 * normals), 3, 0), corners.reshape(-1, 3)
    planes = normals[:, :, None] * normals[:, None] + PULL * np.eye(3)
    targets = cell_means(np.einsum("nij,nj->ni", planes, points), cells)
    vertices = np.linalg.solve(cell_means(planes.reshape(-1, 9), cells).reshape(-1, 3, 3), targets[..., None])[..., 0]

    faces = cells.reshape(-1, 3)
    faces = faces[(faces != np.roll(faces, 1, 1)).all(1)]
    used, faces = np.unique(faces, return_inverse=True)
    colours = cell_means(mesh.colours[mesh.faces.ravel()], cells)
    return Mesh(vertices[used].astype(np.float32), faces.reshape(-1, 3), colours[used].astype(np.uint8))
