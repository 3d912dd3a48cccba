"""Keeps callers on the network inside the folders that a node was started with."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from vidrec_ros.errors import VidrecError
from vidrec_ros.files import real


class Folders:
    def __init__(self, parameter: str, folders: Sequence[str | Path]) -> None:
        self._parameter = parameter
        self._roots = [real(Path(folder).expanduser()) for folder in folders if folder]

    def inside(self, given: str | Path) -> Path:
        """The absolute form of a path that stays inside, also after its symbolic links are followed."""
        if not self._roots:
            raise VidrecError(f"{given}: this node may open no file; start it with {self._parameter}")
        path = self._roots[0] / given
        # The last part's own folder counts too: a file is replaced there, and labels are read from there.
        if ".." in path.parts or not (self._holds(path) and (self._holds(path.parent) or real(path) in self._roots)):
            allowed = ", ".join(map(str, self._roots))
            raise VidrecError(f"{given}: leads outside {self._parameter} ({allowed}); put the file there")
        return path

    def tree(self, given: str | Path) -> Path:
        """Like `inside`, for a folder and everything in it."""
        path, seen = self.inside(given), set()
        for folder, folders, files in os.walk(path, followlinks=True):
            if real(Path(folder)) in seen:
                folders.clear()
            seen.add(real(Path(folder)))
            for entry in (Path(folder, name) for name in folders + files):
                if entry.is_symlink():
                    self.inside(entry)
        return path

    def _holds(self, path: Path) -> bool:
        return any(real(path).is_relative_to(root) for root in self._roots)
