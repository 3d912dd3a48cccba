"""One shape for a class, from those of its aligned recordings."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.geometry import rigid
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.solid import Shape, shape_of
from vidrec_ros.teaching.shape.symmetries import shared_by


def class_shape(scans: list[Scan], instances: int) -> Shape | None:
    """The first whole shape, or else one carved from all the arcs. Then the origin moves to its middle."""
    shapes = [scan.shape for scan in scans if scan.shape]
    if len(shapes) < len(scans):
        return None
    if instances > 1:
        extents = np.vstack([shape.open_extents for shape in shapes])
        return replace(shapes[0], symmetry=shared_by([shape.symmetry for shape in shapes]), open_extents=extents)
    if len(scans) == 1 or not len(shapes[0].open_extents):
        return shapes[0]
    shape = (
        next((shape for shape in shapes if not len(shape.open_extents)), None) or _carved_from_all(scans) or shapes[0]
    )
    centring = rigid(np.eye(3), -shape.mesh.bounds.mean(0))
    for scan in scans:
        scan.reframe(centring)
    return shape.reframed(centring)


def _carved_from_all(scans: list[Scan]) -> Shape | None:
    silhouettes = [
        one.seen_from(scan.object_from_fixed @ one.crop.keyframe.fixed_from_camera)
        for scan in scans
        if scan.masks
        for one in scan.masks.silhouettes
    ]
    corners = np.vstack([scan.shape.mesh.bounds for scan in scans if scan.shape])
    first = scans[0].masks
    table = None if first is None or first.table is None else first.table + scans[0].object_from_fixed[2, 3]
    carved = shape_of(Masks(silhouettes, np.array([corners.min(0), corners.max(0)]), table))
    return carved and carved[1]
