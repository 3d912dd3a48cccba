"""A mesh's file, and those beside it that it names."""

from __future__ import annotations

import re
from pathlib import Path, PureWindowsPath

SUFFIXES = (".ply", ".obj", ".stl", ".glb")
HEADER_BYTES = 1_000_000  # within which a file names the others
_NAMED = re.compile(rb"^[ \t]*(?:mtllib|map_\w+|comment[ \t]+TextureFile)[ \t]+(\S.*?)\s*$", re.I | re.M)


def is_mesh(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def companions_of(mesh: Path) -> list[Path]:
    """Its materials and textures."""
    named = _named_by(mesh, mesh.parent)
    materials = (path for path in named if path.suffix.lower() == ".mtl")
    return named + [texture for material in materials for texture in _named_by(material, mesh.parent)]


def find_beside(folder: Path, name: str) -> Path | None:
    """Never outside the folder. A name may come from Windows, with another case and its author's whole path."""
    parts = [part for part in PureWindowsPath(name.strip().strip('"')).parts if part != ".." and "\\" not in part]
    for start in range(len(parts)):
        found: Path | None = folder
        for part in parts[start:]:
            found = found and _entry(found, part)
        if found and found.is_file():
            return found
    return None


def _entry(folder: Path, name: str) -> Path | None:
    entries = sorted(folder.glob("*"), key=lambda entry: entry.name != name)
    return next((entry for entry in entries if entry.name.lower() == name.lower()), None)


def _named_by(path: Path, folder: Path) -> list[Path]:
    try:
        with path.open("rb") as file:
            names = set(_NAMED.findall(file.read(HEADER_BYTES)))
    except OSError:
        return []  # reading the mesh says why
    found = (find_beside(folder, name.decode(errors="replace")) for name in sorted(names))
    return [path for path in found if path]
