"""Published weights, from a folder or from the model hub."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError
from safetensors.numpy import load_file

from vidrec_ros.errors import NoWeights
from vidrec_ros.geometry import Arrays

HUB_FILE = "model.safetensors"


class Weights(NamedTuple):
    repository: str
    revision: str
    place: str  # of the file, within a folder of weights


@contextmanager
def reading(weights: Weights, folder: Path | None) -> Iterator[Arrays]:
    """Yield the arrays. One that the block misses, or finds in another shape, means that this is the wrong file."""
    path = Path(folder) / weights.place if folder else download(weights)
    try:
        yield load_file(path)
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise NoWeights(f"{path} is missing or is not {HUB_FILE} of {weights.repository}: download it") from error


def download(weights: Weights) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(weights.repository, HUB_FILE, revision=weights.revision))
    except Exception as error:  # the hub's errors share no base class across its versions
        raise NoWeights(
            f"cannot download {weights.repository} ({type(error).__name__}): save its {HUB_FILE} as "
            f"FOLDER/{weights.place} and give --weights FOLDER, or use --preset paper, which needs no download"
        ) from error
