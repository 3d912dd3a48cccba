"""What must be the same on every machine, for a job to give the same result anywhere."""

from __future__ import annotations

import hashlib
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from vidrec_ros.errors import VidrecError

Versions = dict[str, str]
PACKAGE = Path(__file__).parents[1]
GENERATED = ("msg", "srv", "action")  # only a ROS build has them
SAME_EVERYWHERE = "install the same one on every machine, and restart Dask"


@cache
def installed_versions() -> Versions:
    return {
        "vidrec_ros": _source_digest(),
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "NumPy": np.__version__,
        "OpenCV": cv2.__version__,
        "ONNX Runtime": onnxruntime.__version__,
    }


def check_versions(machine: str, found: Versions, wanted: Versions) -> None:
    for name, version in wanted.items():
        if found.get(name) != version:
            difference = f"{found.get(name)}, and here it is {version}"
            raise VidrecError(f"{machine} has another version of {name} ({difference}); {SAME_EVERYWHERE}")


def _source_digest() -> str:
    """The package is installed from checkouts, and many of them share a version number."""
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*")):
        if path.suffix in (".py", ".json") and path.relative_to(PACKAGE).parts[0] not in GENERATED:
            digest.update(path.read_bytes())
    return f"source {digest.hexdigest()[:8]}"
