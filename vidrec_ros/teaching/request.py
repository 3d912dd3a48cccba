"""Check what is asked of teaching, before any long work."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Box
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.recordings import find_recordings
from vidrec_ros.teaching.meshes.files import SUFFIXES, companions_of, is_mesh
from vidrec_ros.teaching.scanning import Pointer

MAX_CLASSES = 500


def find_sources(data: Path | str) -> dict[str, list[Path]]:
    """Each class's recordings and mesh. A folder of the mesh's textures is no recording."""
    found = find_recordings(data, also=SUFFIXES)
    for name, paths in found.items():
        holders = {folder for mesh in filter(is_mesh, paths) for file in companions_of(mesh) for folder in file.parents}
        found[name] = [path for path in paths if path not in holders]
    return found


def recordings_of(
    data: Path | str | Mapping[str, Sequence[Path | str]], kept: list[ObjectModel], replacing: bool
) -> dict[str, list[Path]]:
    """By class, with any mesh first."""
    found = data if isinstance(data, Mapping) else find_sources(data)
    recordings = {name: sorted(map(Path, paths), key=lambda path: not is_mesh(path)) for name, paths in found.items()}
    known = {taught.name for taught in kept}
    count = len(known.union(recordings))
    if not recordings or count > MAX_CLASSES:
        raise VidrecError(f"a model holds from 1 to {MAX_CLASSES} classes; this would have {count}")
    for name, paths in recordings.items():
        if not (name.strip() and paths):
            raise VidrecError(f"class {name!r} needs a name and at least one recording")
        if len(paths) > 1 and is_mesh(paths[1]):
            raise VidrecError(f"{paths[0].parent}: has two meshes, {paths[0].name} and {paths[1].name}; keep one")
        if name in known and not replacing:
            raise VidrecError(
                f"{paths[0].parent}: the model already has the class {name!r}; "
                "to teach it anew, give all its recordings and --replace, or replace in the goal"
            )
    return recordings


def pointers_of(
    recordings: dict[str, list[Path]], boxes: Mapping[str, Mapping[int, Box]], choices: Mapping[str, int]
) -> dict[tuple[str, Path], Pointer]:
    """By class and recording. The user names one as `class/recording`, or by its class if that has no other."""
    pointers = {(name, path): Pointer() for name, paths in recordings.items() for path in paths}
    named = {f"{name}/{path.name}": (name, path) for name, path in pointers}
    filmed = {name: [path for path in paths if not is_mesh(path)] for name, paths in recordings.items()}
    named |= {name: (name, paths[0]) for name, paths in filmed.items() if len(paths) == 1}
    for text in {*boxes, *choices}:
        if (key := named.get(unicodedata.normalize("NFC", text), named.get(text))) is None:
            raise VidrecError(
                f"{text!r} names no one recording; write it as class/recording, such as {next(iter(named))}"
            )
        pointers[key] = Pointer(boxes.get(text, pointers[key].boxes), choices.get(text, pointers[key].choice))
    return pointers


def parse_choices(texts: Sequence[str]) -> dict[str, int]:
    """From `class=N` or `class/recording=N`."""
    choices = {}
    for text in texts:
        name, _, number = text.rpartition("=")
        if not (name and number.strip().isdecimal()):
            raise VidrecError(f"the choice {text!r} must be written as class=N or class/recording=N")
        choices[name] = int(number)
    return choices
