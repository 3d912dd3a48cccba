"""A class with a mesh: that gives the frame and the shape, and any recordings the real appearance."""

from __future__ import annotations

import math
from dataclasses import replace

from vidrec_ros.errors import VidrecError
from vidrec_ros.objects.views import directions_of
from vidrec_ros.teaching.meshes.registration import register
from vidrec_ros.teaching.meshes.source import MeshScan
from vidrec_ros.teaching.meshes.views import with_true_shape
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.symmetries import shared_by
from vidrec_ros.teaching.work import Work

RECORDED = math.radians(20)  # from a real view, within which no rendered one is kept


def join_to_mesh(mesh: MeshScan, recorded: list[Scan], work: Work) -> None:
    """Give the recordings its frame and shape, and leave it the views that they lack."""
    assert mesh.shape
    for scan in recorded:
        if not scan.solid:
            raise VidrecError(
                f"{scan.recording.path}: cannot be aligned to {mesh.recording.path.name}, since its cameras' poses "
                "are not known; circle the object with TF or with a phone, or take the recording out of the class"
                + "".join(f" ({note})" for note in scan.notes)
            )
        register(scan, mesh)
        scan.views = work.map(lambda view: with_true_shape(view, mesh.triangles), scan.views)
    if not recorded:
        return
    real = directions_of([view for scan in recorded for view in scan.views])
    lacking = [view for view in mesh.views if (real @ view.viewpoint.direction).max() < math.cos(RECORDED)]
    # Beside a real print, a bare side would fit any object of this shape in any pose.
    mesh.views = [] if mesh.triangles.is_bare else lacking
    symmetries = [scan.shape.symmetry for scan in (mesh, *recorded) if scan.shape]
    mesh.shape = replace(mesh.shape, symmetry=shared_by(symmetries))
