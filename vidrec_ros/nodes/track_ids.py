"""Track ids that a node never gives twice, though each new model's recognizer counts from 0."""

from __future__ import annotations

from dataclasses import replace

from vidrec_ros.frame import ObjectPose


class TrackIds:
    def __init__(self) -> None:
        self._offset = self._unused = 0

    def restart(self) -> None:
        self._offset = self._unused

    def renumbered(self, objects: list[ObjectPose]) -> list[ObjectPose]:
        objects = [replace(found, track_id=found.track_id + self._offset) for found in objects]
        self._unused = max([self._unused, *(found.track_id + 1 for found in objects)])
        return objects
