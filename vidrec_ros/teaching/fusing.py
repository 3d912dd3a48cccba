"""One shape for a class, from those of its aligned recordings."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import rigid
from vidrec_ros.teaching.appearance.posed_views import within_hull
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.meshes.source import MeshScan
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.hull import Hull
from vidrec_ros.teaching.shape.solid import Shape, shape_of
from vidrec_ros.teaching.shape.symmetries import shared_by
from vidrec_ros.teaching.sides.resting import taught_ups


def class_shape(scans: list[Scan], instances: int) -> Shape | None:
    """The first whole shape, or one carved from all arcs or sides. If the first is not whole, the origin moves."""
    shapes = [scan.shape for scan in scans if scan.shape]
    if len(shapes) < len(scans):
        return None
    if instances > 1:
        extents = np.vstack([shape.open_extents for shape in shapes])
        return replace(shapes[0], symmetry=shared_by([shape.symmetry for shape in shapes]), open_extents=extents)
    if len(taught_ups(scans)) > 1 and not isinstance(scans[0], MeshScan):
        shape = _from_all_sides(scans)
    else:
        whole = next((scan.shape for scan in scans if scan.is_whole), None)
        carved = None if whole or len(scans) == 1 else _carved_from_all(scans)
        shape = whole or (carved[1] if carved else shapes[0])
    if len(scans) == 1 or scans[0].is_whole:
        return shape
    centring = rigid(np.eye(3), -shape.mesh.bounds.mean(0))
    for scan in scans:
        scan.reframe(centring)
    return shape.reframed(centring)


def _from_all_sides(scans: list[Scan]) -> Shape:
    """Each side carves away what another took for the object: its keel, a shadow, or a mark on the table."""
    if (carved := _carved_from_all(scans)) is None:
        raise VidrecError(f"{scans[0].recording.path.parent}: its recordings do not agree on one shape; record again")
    hull, shape = carved
    for scan in scans:
        scan.views = [within_hull(view, hull) for view in scan.views]
    return shape


def _carved_from_all(scans: list[Scan]) -> tuple[Hull, Shape] | None:
    silhouettes = [
        one.seen_from(scan.object_from_fixed @ one.crop.keyframe.fixed_from_camera)
        for scan in scans
        if scan.masks
        for one in scan.masks.silhouettes
    ]
    corners = np.vstack([scan.shape.mesh.bounds for scan in scans if scan.shape])
    first = scans[0].masks
    table = None if first is None or first.table is None else first.table + scans[0].object_from_fixed[2, 3]
    return shape_of(Masks(silhouettes, np.array([corners.min(0), corners.max(0)]), table))
