"""One mesh to one scan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array
from vidrec_ros.recordings.recording import Decoder, Recording
from vidrec_ros.teaching.meshes.remeshing import shape_of_mesh
from vidrec_ros.teaching.meshes.rendering import Triangles
from vidrec_ros.teaching.meshes.views import rendered_views
from vidrec_ros.teaching.object_file import MESH_UPS
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.work import Work

MIN_VIEWS = 50


class MeshFile(Recording):
    """It has a name and warnings, and no frames."""

    kind = "mesh"

    def _decoders(self) -> Iterator[Decoder]:
        return iter(())


@dataclass(eq=False, kw_only=True)
class MeshScan(Scan):
    triangles: Triangles
    mesh_up: str = "z"

    @property
    def up(self) -> Array:
        return self.object_from_fixed[:3, :3] @ MESH_UPS[self.mesh_up]

    @property
    def labelled(self) -> bool:
        return True


def scan_mesh(path: Path, unit: str, work: Work, up: str = "z") -> MeshScan:
    from vidrec_ros.teaching.meshes.reading import read_mesh  # trimesh takes long to load

    file = MeshFile(path)
    triangles = read_mesh(path, unit, file.warn)
    work.reached(0.1)
    views = rendered_views(triangles, np.array(MESH_UPS[up]), work)
    work.reached(0.7)
    if len(views) < MIN_VIEWS:
        raise VidrecError(f"{path}: is too thin to be seen; take any stray parts out of it")
    look = "without colours" if triangles.is_bare else "with colours"
    note = f"{len(triangles.faces):,} triangles {look}, read in {unit}"
    shape = shape_of_mesh(triangles)
    return MeshScan(file, views=views, shape=shape, measured=True, notes=[note], triangles=triangles, mesh_up=up)
