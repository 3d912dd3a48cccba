"""A mesh's shape as the model keeps it: closed, evenly sampled, and with nothing inside."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from vidrec_ros.geometry import Array, invert, rotation_from_vector, sphere_points, transform
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.symmetry import Axis, Symmetry
from vidrec_ros.teaching.crops import PosedCrop, Silhouette, places_of
from vidrec_ros.teaching.meshes.rendering import Rendering, Triangles
from vidrec_ros.teaching.meshes.views import FINE, crops_around, unlit_view
from vidrec_ros.teaching.shape.hull import BAND, Grid, Hull, widened
from vidrec_ros.teaching.shape.painting import paint
from vidrec_ros.teaching.shape.solid import VOXELS, Shape
from vidrec_ros.teaching.shape.symmetries import ANY_TURN, ORDERS, detect_symmetry

SIDES = 40
SAMPLES = 150_000  # of the surface
EXACT = 1.5  # voxels by which a symmetry may miss
SHEET = 0.9  # voxels: half the thickness that a wall needs to have no holes


def shape_of_mesh(triangles: Triangles) -> Shape:
    renderings = {crop: triangles.render(crop, FINE) for crop in crops_around(triangles, sphere_points(SIDES))}
    hull = _hull_of(triangles.bounds, renderings)
    painted = paint(hull, [Silhouette.in_view(unlit_view(rendering, crop)) for crop, rendering in renderings.items()])
    # Voxels round the corners off, and the size is known exactly.
    mesh = painted.mesh
    vertices = (mesh.vertices - mesh.bounds.mean(0)) * np.ptp(triangles.bounds, axis=0) / mesh.size
    mesh = replace(mesh, vertices=vertices.astype(np.float32))
    rough = detect_symmetry(replace(painted, mesh=mesh), hull.grid.step)
    return Shape(mesh, _exact_part(rough, mesh, EXACT * hull.grid.step), np.zeros((0, 3)))


def _exact_part(symmetry: Symmetry, mesh: Mesh, tolerance: float) -> Symmetry:
    """Detection allows for the errors of a carved shape, and would take a box that is nearly square for square."""
    points = mesh.vertices - symmetry.centre
    tree = KDTree(points)

    def holds(axis: Axis) -> bool:
        angles = [math.tau / axis.order] if axis.order else ANY_TURN
        turned = (points[::5] @ rotation_from_vector(np.multiply(axis.direction, angle)).T for angle in angles)
        return all(np.quantile(tree.query(one)[0], 0.995) < tolerance for one in turned)

    axes: list[Axis] = []
    for axis in symmetry.axes:
        lesser = (axis._replace(order=order) for order in ORDERS if axis.order % order == 0)
        axes += islice(filter(holds, [axis, *lesser]), 1)
    return Symmetry(tuple(axes), symmetry.centre) if axes else Symmetry()


def _hull_of(bounds: Array, renderings: dict[PosedCrop, Rendering]) -> Hull:
    """What no rendering sees through."""
    grid = Grid.over(widened(bounds, 0.04), VOXELS)
    unseen, surface = np.arange(len(grid.points)), []
    for crop, (depth, *_) in renderings.items():
        points = grid.points[unseen]
        unseen = unseen[crop.project(points)[1] > crop.read(depth, points)]
        surface.append(_lifted(crop, depth))
    inside = np.zeros(grid.shape, bool)
    inside.flat[unseen] = True

    samples = np.vstack(surface)
    tree = KDTree(samples[:: 1 + len(samples) // SAMPLES])
    distances = tree.query(grid.points, distance_upper_bound=BAND * grid.step)[0].reshape(grid.shape)
    distances = np.minimum(distances / grid.step, BAND)
    near_solid = ndimage.binary_dilation(ndimage.binary_erosion(inside), iterations=4)
    field = np.where(inside, distances, -distances)
    return Hull(grid, np.where(near_solid, field, np.maximum(field, SHEET - distances)).astype(np.float32))


def _lifted(crop: PosedCrop, depth: Array) -> Array:
    mask = np.isfinite(depth)
    rays = np.column_stack([places_of(mask) * crop.virtual.spread, np.ones(mask.sum())])
    return transform(invert(crop.crop_from_fixed), rays * depth[mask][:, None])
