"""Writing files so that a failure loses nothing."""

from __future__ import annotations

import fcntl
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vidrec_ros.errors import VidrecError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block ends well."""
    if path.is_dir():
        raise VidrecError(f"{path}: is a folder; give the name of a file")
    if path.is_char_device() or path.is_fifo():  # /dev/stdout and its like must not be replaced
        yield path
        return
    target = real(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".vidrec-") as folder:
            scratch = Path(folder, path.name)
            yield scratch
            with scratch.open("rb") as file:
                os.fsync(file.fileno())
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
    except OSError as error:
        cause = error.strerror or error
        raise VidrecError(f"{path}: cannot be written ({cause}); free some space or choose another place") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes from reading and rewriting this file at the same time."""
    if not path.is_file():
        yield
        return
    folder = os.open(real(path).parent, os.O_RDONLY)  # not the file, whose lock would go when it is replaced
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def check_writable(path: Path) -> None:
    """Fail now, not after long work, where `path` plainly cannot be written."""
    folder = next(parent for parent in real(path).parents if parent.exists())
    if path.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise VidrecError(f"{path}: cannot be written; give the name of a file in a folder that you may write to")


def file_safe(name: str) -> str:
    """A user's name as a part of a file's, which cannot lead into another folder."""
    return re.sub(r"[/\\%\0]", lambda match: f"%{ord(match[0]):02X}", name)
