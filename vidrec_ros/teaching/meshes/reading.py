"""From a PLY, OBJ, STL or GLB file to coloured triangles, in metres and about their middle."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array
from vidrec_ros.teaching.meshes.files import find_beside
from vidrec_ros.teaching.meshes.rendering import BARE, Part, Triangles
from vidrec_ros.teaching.object_file import LONGEST, MESH_UNITS, SHORTEST

MAX_BYTES, MAX_FACES = 300_000_000, 3_000_000
TEXTURE_SIDE = 1024  # finer print than a view can show would only alias
FLAT = 1e-4  # thickness over length
GAMMA = 2.2


class _Beside(trimesh.resolvers.FilePathResolver):
    """trimesh passes over a file that is missing, so this keeps their names."""

    def __init__(self, mesh: Path) -> None:
        super().__init__(str(mesh))
        self._folder = mesh.parent
        self.missing: list[str] = []

    def get(self, name: str) -> bytes:
        if path := find_beside(self._folder, name):
            return path.read_bytes().removeprefix(codecs.BOM_UTF8)
        self.missing.append(name)
        raise FileNotFoundError(name)


def read_mesh(path: Path, unit: str, warn: Callable[[str], None]) -> Triangles:
    pieces = [piece for piece in _pieces(path, warn) if len(getattr(piece, "faces", ()))]
    if not pieces:
        raise VidrecError(f"{path}: has no triangles; export a surface, not a cloud of points")
    if (count := sum(len(piece.faces) for piece in pieces)) > MAX_FACES:
        raise VidrecError(f"{path}: has {count:,} triangles; simplify it to {MAX_FACES:,} or fewer")
    if any(piece.faces.min() < 0 or piece.faces.max() >= len(piece.vertices) for piece in pieces):
        raise _damaged(path)
    triangles = Triangles.of([_part(path, piece) for piece in pieces])
    if not np.isfinite(triangles.vertices).all():
        raise _damaged(path)
    low, high = triangles.bounds
    triangles = replace(triangles, vertices=(triangles.vertices - (low + high) / 2) * MESH_UNITS[unit])
    _check_size(path, triangles, unit)
    return triangles


def _pieces(path: Path, warn: Callable[[str], None]) -> list[Any]:
    """Each at its place in the file's scene."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise VidrecError(f"{path}: is larger than {MAX_BYTES // 10**6} MB; simplify it")
        content = path.read_bytes()
    except OSError as error:
        raise VidrecError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    kind, beside = path.suffix.lower()[1:], _Beside(path)
    if kind == "obj":  # its comments may be in any encoding
        content = content.decode("utf-8-sig", "replace").encode()
    try:
        scene: Any = trimesh.load(io.BytesIO(content), kind, beside, force="scene", process=False)
        pieces = list(scene.dump())
    except Exception as error:  # each of its parsers fails in ways of its own
        raise _damaged(path) from error
    promised = re.search(rb"element\s+face\s+(\d+)", content[:10_000]) if kind == "ply" else None
    if promised and sum(len(getattr(piece, "faces", ())) for piece in pieces) < int(promised[1]):
        raise _damaged(path)  # a text file that is cut short loads
    for name in beside.missing:
        warn(f"its colours are left out where they come from {name.strip()}, which is not beside it")
    return pieces


def _damaged(path: Path) -> VidrecError:
    return VidrecError(f"{path}: is damaged, or is no {path.suffix[1:].upper()} mesh; export it again, uncompressed")


def _part(path: Path, piece: Any) -> Part:
    visual = piece.visual
    bare = Part(np.array(piece.vertices), np.array(piece.faces), np.full((len(piece.faces), 3, 3), BARE, np.uint8))
    if visual.kind == "vertex":
        return bare._replace(colours=visual.vertex_colors[piece.faces][..., 2::-1])
    if visual.kind == "face":
        return bare._replace(colours=np.repeat(visual.face_colors[:, None, 2::-1], 3, 1))
    if visual.kind != "texture":
        return bare
    image = getattr(visual.material, "baseColorTexture", None) or getattr(visual.material, "image", None)
    # Where a texture is missing, trimesh makes up one of 2 by 2 pixels.
    if image is not None and visual.uv is not None and image.size != (2, 2):
        return bare._replace(texture=_texture(path, image), uvs=np.nan_to_num(visual.uv[piece.faces]))
    if (painted := visual.vertex_attributes.get("color")) is not None:
        return bare._replace(colours=trimesh.visual.to_rgba(painted)[piece.faces][..., 2::-1])
    return bare._replace(colours=np.full_like(bare.colours, _colour_of(visual.material)))


def _texture(path: Path, image: Any) -> Array:
    try:
        image = image.convert("RGB")
    except OSError as error:
        raise VidrecError(f"{path}: its texture is damaged; copy or export it again") from error
    image.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE))
    return np.asarray(image)[..., ::-1]


def _colour_of(material: Any) -> Array:
    """BGR."""
    colour = np.array(material.main_color[2::-1], float)
    if isinstance(material, trimesh.visual.material.PBRMaterial):  # glTF's are linear
        colour = 255 * (colour / 255) ** (1 / GAMMA)
    return colour


def _check_size(path: Path, triangles: Triangles, unit: str) -> None:
    length = float(np.ptp(triangles.bounds, axis=0).max())
    if np.linalg.svd(triangles.vertices - triangles.vertices.mean(0), compute_uv=False)[-1] <= FLAT * length:
        raise VidrecError(f"{path}: is flat; export a solid, uncompressed")
    if not SHORTEST <= length <= LONGEST:
        raise VidrecError(
            f"{path}: would be {length:.3g} m long, read in {unit}, and an object is from {SHORTEST} to {LONGEST} m; "
            f"set mesh_unit in object.yaml to one of {', '.join(MESH_UNITS)}"
        )
