"""What runs on a worker."""

from __future__ import annotations

import os
import pickle
import socket
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vidrec_ros.cluster.installation import Versions, check_versions, installed_versions
from vidrec_ros.runtime import use_one_thread

Sizes = dict[Path, int]  # in bytes


def sizes_of(files: Iterable[Path]) -> Sizes:
    """Of those that this machine can read."""
    return {file: file.stat().st_size for file in files if os.access(file, os.R_OK)}


def first_unseen(sizes: Sizes) -> Path | None:
    """A file that this machine lacks, or has another of."""
    seen = sizes_of(sizes)
    return next((file for file, size in sizes.items() if seen.get(file) != size), None)


def unpack(versions: Versions, packed: bytes) -> Any:
    """A worker may have joined since the others were checked."""
    check_versions(f"a worker on {socket.gethostname()}", installed_versions(), versions)
    return pickle.loads(packed)


def perform(versions: Versions, packed_job: bytes, shared: Any) -> Any:
    job = unpack(versions, packed_job)
    use_one_thread()
    return job(shared)
