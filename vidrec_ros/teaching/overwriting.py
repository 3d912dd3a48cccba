"""Keeping outputs off recordings, models and whatever else a command reads."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from vidrec_ros.errors import VidrecError
from vidrec_ros.files import real
from vidrec_ros.objects.archive import is_model
from vidrec_ros.recordings.labels import label_path
from vidrec_ros.recordings.media import IMAGE_SUFFIXES
from vidrec_ros.recordings.opening import recording_files
from vidrec_ros.recordings.storage import is_bag_file
from vidrec_ros.teaching.meshes.files import companions_of, is_mesh
from vidrec_ros.teaching.object_file import object_files

_BAG_COMPANION = re.compile(r"metadata\.yaml|.+\.db3-(wal|shm|journal)")


def files_of(recordings: Iterable[Path], weights: Path | None = None) -> Iterator[Path]:
    """With their label files, textures and object.yaml, and the networks' weights."""
    folders = set()
    for path in recordings:
        yield from recording_files(path)
        yield from companions_of(path) if is_mesh(path) else ()
        folders.add(path.parent)
        if labels := label_path(path):
            yield labels
    for folder in folders:
        yield from object_files(folder)
    if weights:
        yield from weights.rglob("*.safetensors")


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path], models: Sequence[Path] = ()) -> None:
    """`models` are the outputs that are models, and so may replace one. No bag is replaced, even if it is no input."""
    places: set[Path] = set()
    for output in (*models, *outputs):
        if (place := real(output)) in places:
            raise VidrecError(f"{output}: is named for two outputs; choose another name for one")
        places.add(place)
    if not (existing := [output for output in (*models, *outputs) if output.is_file()]):
        return  # and the inputs, which can be many thousands, need not be listed
    for source in filter(Path.is_file, inputs):
        if read := next(filter(source.samefile, existing), None):
            raise _refusal(read, "is the model, a mesh, a recording or its labels, or another input")
    for output in existing:
        if is_bag_file(output) or _BAG_COMPANION.fullmatch(real(output).name):
            raise _refusal(output, "is part of a bag")
        if is_model(output) and output not in models:
            raise _refusal(output, "is a model, or another zip file")


def check_no_frame_is_added(outputs: Iterable[Path], recordings: Collection[Path]) -> None:
    """A picture in a folder of images would be read as a frame, and shift the numbers in its labels."""
    folders = set(map(real, recordings))
    for output in outputs:
        if output.suffix.lower() in IMAGE_SUFFIXES and real(output).parent in folders:
            raise _refusal(output, "would lie inside a recording")


def _refusal(output: Path, cause: str) -> VidrecError:
    return VidrecError(f"{output}: {cause}; choose another name for the output")
