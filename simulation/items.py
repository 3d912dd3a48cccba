"""The things on the table: generated ones, or a folder's meshes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.synthetic import can, car, carton
from vidrec_ros.synthetic.solids import Shape, Solid
from vidrec_ros.synthetic.textures import hues_turned
from vidrec_ros.synthetic.toys import toy
from vidrec_ros.teaching.meshes.files import is_mesh

CONVEX = 0.9  # of its hull's volume, from which on one piece serves
CUTS = (4, 3)  # pieces along the longest side, and along the next
TEXTURE_SIDE = 1024


class Skin(NamedTuple):
    vertices: Array
    faces: Array
    texels: Array  # (N, 2) for each vertex, from 0 to 1 and from the top left
    picture: Array  # BGR


@dataclass(frozen=True, eq=False)
class Item:
    """In metres, with z up as it stands."""

    name: str
    skins: tuple[Skin, ...]  # what the camera sees
    pieces: tuple[Array, ...]  # what is touched: the corners of convex solids

    @property
    def corners(self) -> Array:
        return np.vstack(self.pieces)

    @property
    def mesh(self) -> Mesh:
        whole: Any = trimesh.util.concatenate([trimesh.Trimesh(skin.vertices, skin.faces) for skin in self.skins])
        return Mesh(np.array(whole.vertices), np.array(whole.faces), np.zeros(whole.vertices.shape, np.uint8))

    def look_alike(self) -> Item:
        """The same shape and print in other hues."""
        skins = tuple(skin._replace(picture=hues_turned(skin.picture, 0.3)) for skin in self.skins)
        return replace(self, name=f"look-alike of {self.name}", skins=skins)


def generated(seed: int) -> list[Item]:
    shapes = [carton(seed), can(seed), car(seed), replace(toy(4 * seed + 3), name="toy")]
    return [item_of(shape) for shape in shapes]


def item_of(shape: Shape) -> Item:
    """Its solids must have no holes."""
    return Item(shape.name, tuple(map(_skin, shape.solids)), tuple(solid.hull.corners for solid in shape.solids))


def _skin(solid: Solid) -> Skin:
    hull = trimesh.convex.convex_hull(solid.hull.corners)
    maps = solid.texel_maps[(hull.face_normals @ solid.normals.T).argmax(1)]
    texels = hull.triangles @ maps[:, :, :3].swapaxes(1, 2) + maps[:, None, :, 3]
    faces = np.arange(3 * len(hull.faces)).reshape(-1, 3)
    return Skin(np.vstack(hull.triangles), faces, (np.vstack(texels) + 0.5) / solid.atlas.shape[1::-1], solid.atlas)


def from_folder(folder: Path) -> list[Item]:
    """Each FOLDER/<class>/ holds one mesh, in metres and with z up."""
    paths = {path.parent.name: path for path in sorted(folder.glob("*/*")) if is_mesh(path)}
    if not paths:
        raise VidrecError(f"{folder}: has no meshes; lay it out as <class>/<mesh>")
    return [_read(name, path) for name, path in paths.items()]


def _read(name: str, path: Path) -> Item:
    mesh: Any = trimesh.load(path, force="mesh")
    material = getattr(mesh.visual, "material", None)
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is None or mesh.visual.uv is None:
        raise VidrecError(f"{path}: has no texture, which the simulated camera needs")
    if not 0.02 < mesh.extents.max() < 0.35:
        raise VidrecError(f"{path}: is {mesh.extents.max():.3g} m long; the cell takes 0.02 to 0.35 m")
    mesh.apply_translation(-mesh.bounds.mean(0))
    image.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE))
    picture = np.ascontiguousarray(np.asarray(image.convert("RGB"))[..., ::-1])
    skin = Skin(np.array(mesh.vertices), np.array(mesh.faces), mesh.visual.uv * (1, -1) + (0, 1), picture)
    return Item(name, (skin,), _convex_pieces(mesh))


def _convex_pieces(mesh: Any) -> tuple[Array, ...]:
    """Its surface is cut along a grid, and each part is filled out. Small hollows are lost."""
    if mesh.volume > CONVEX * mesh.convex_hull.volume:
        return (np.array(mesh.convex_hull.vertices),)
    middles = mesh.triangles_center
    along = middles @ np.linalg.eigh(np.cov(middles.T))[1][:, [2, 1]]
    cells = (CUTS * (along - along.min(0)) / (np.ptp(along, axis=0) + 1e-9)).astype(int) @ (CUTS[1], 1)
    parts = (np.vstack(mesh.triangles[cells == cell]) for cell in np.unique(cells))
    solid = (part for part in parts if np.linalg.matrix_rank(part - part.mean(0), 1e-3) == 3)
    return tuple(np.array(trimesh.convex.convex_hull(part).vertices) for part in solid)
