"""The model file: a zip of one JSON index and named arrays."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

from vidrec_ros.errors import VidrecError
from vidrec_ros.files import replacing
from vidrec_ros.objects.consistency import check_model
from vidrec_ros.objects.layout import Inconsistent, require
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.migrations import MIGRATIONS
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.symmetry import Axis, Symmetry
from vidrec_ros.settings import TeachSettings

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 2 * 2**30
INDEX = "vidrec.json"
COMPRESSED = ".zst"  # as small as the zip's own deflate, and ten times as fast. Format 1 had plain arrays.
FRAME_HEADER_BYTES = 18


def save_model(model: Model, path: Path | str) -> None:
    """Write a zip of one JSON index and compressed `.npy` arrays. The same model gives the same bytes."""
    sizes = []
    with replacing(Path(path)) as scratch, zipfile.ZipFile(scratch, "w") as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name, content = f"{len(archive.filelist)}.npy{COMPRESSED}", io.BytesIO()
            np.lib.format.write_array(content, value, allow_pickle=False)
            sizes.append(content.tell())
            archive.writestr(zipfile.ZipInfo(name), zstandard.compress(content.getbuffer()))
            return {"$array": name}

        index = {
            "format_version": FORMAT_VERSION,
            "settings": asdict(model.settings),
            "classes": [_entry_of(taught) for taught in model.classes],
            "shared": model.shared,
        }
        archive.writestr(zipfile.ZipInfo(INDEX), json.dumps(index, default=store))
        _check_size(sum(sizes) + archive.getinfo(INDEX).file_size, path)


def load_model(path: Path | str) -> Model:
    """Read a model. Nothing in the file is run, the zip's checksums catch damage, and its pieces must fit."""
    if not Path(path).is_file():
        raise VidrecError(f"{path}: no such model file; make one with `vidrec train`")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(_unpacked_size(archive, member) for member in archive.filelist), path)
            model = _read_model(archive, path)
        check_model(model)
        return model
    except VidrecError:
        raise
    except Inconsistent as error:
        raise VidrecError(f"{path}: is damaged: {error}; copy it again, or teach it again") from error
    except PermissionError as error:
        raise VidrecError(f"{path}: may not be read; check its permissions") from error
    except Exception as error:  # zipfile, json and NumPy each have several errors of their own for damage
        raise VidrecError(f"{path}: is damaged, or is not a model; copy it again, or teach it again") from error


def is_model(path: Path) -> bool:
    """Whether the file starts as a model does, even if its end is missing."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def _unpacked_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    if not member.filename.endswith(COMPRESSED):
        return member.file_size
    with archive.open(member) as file:
        return max(member.file_size, zstandard.frame_content_size(file.read(FRAME_HEADER_BYTES)))


def _check_size(size: int, path: Path | str) -> None:
    if size > MAX_MODEL_BYTES:
        raise VidrecError(f"{path}: a model may hold at most {MAX_MODEL_BYTES >> 20} MiB; teach fewer classes")


def _read_model(archive: zipfile.ZipFile, path: Path | str) -> Model:
    def restore(entry: dict[str, Any]) -> Any:
        if isinstance(name := entry.get("$array"), str):
            # Read whole: the checksum is only compared at the end, which a damaged header may never lead to.
            stored = archive.read(name)
            content = zstandard.decompress(stored) if name.endswith(COMPRESSED) else stored
            return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        return {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}

    text = archive.read(INDEX)
    if (version := json.loads(text)["format_version"]) not in range(1, FORMAT_VERSION + 1):
        way_out = "update vidrec_ros" if version > FORMAT_VERSION else "teach it again"
        raise VidrecError(
            f"{path}: has model format {version}, and this version reads 1 to {FORMAT_VERSION}; {way_out}"
        )
    index = json.loads(text, object_hook=restore)
    for migrate in MIGRATIONS[version - 1 :]:
        index = migrate(index)
    try:
        settings = TeachSettings(**index["settings"])
    except (TypeError, VidrecError) as error:
        raise VidrecError(f"{path}: was taught with settings that this version lacks; update vidrec_ros") from error
    return Model(settings, [_class_of(entry) for entry in index["classes"]], index["shared"])


def _entry_of(taught: ObjectModel) -> dict[str, Any]:
    symmetry = {"centre": taught.symmetry.centre, "axes": [axis._asdict() for axis in taught.symmetry.axes]}
    return vars(taught) | {"symmetry": symmetry, "mesh": taught.mesh and vars(taught.mesh)}


def _class_of(entry: dict[str, Any]) -> ObjectModel:
    symmetry = Symmetry(tuple(Axis(**axis) for axis in entry["symmetry"]["axes"]), entry["symmetry"]["centre"])
    mesh = None if entry["mesh"] is None else Mesh(**entry["mesh"])
    # A default would pass a doubtful class as unchecked, or a category as one object.
    missing = {declared.name for declared in fields(ObjectModel)} - {*entry, "declared_grasps"}
    require(not missing, f"a class lacks {', '.join(sorted(missing))}")
    return replace(ObjectModel(**entry), symmetry=symmetry, mesh=mesh)
