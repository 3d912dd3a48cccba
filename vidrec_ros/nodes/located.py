"""The results of `locate`, and which of them a call to `save_grasp` means. A service is not told who calls."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Pose

MAX_RESULTS = 100
RIVAL_SECONDS = 1800.0  # for which another caller may still be bringing the tool to its object
CLEARLY_NEARER = 2.0
OVERLAP = 0.4  # of two widths together; objects that touch are at least half apart
FIRST_LOCATE = "first call locate, until it finds the object while the camera has TF"


@dataclass(eq=False)
class Located:
    class_name: str
    track_id: int
    fixed_frame: str
    fixed_from_object: Pose
    width: float  # its smallest extent
    asked_at: float
    found_at: float
    scale: float = 1.0  # of a category's member
    usable: bool = True

    def distance_to(self, pose: Pose) -> float:
        return math.dist(self.fixed_from_object[:3, 3], pose[:3, 3])

    def was_open_with(self, earlier: Located) -> bool:
        return earlier.found_at >= self.asked_at

    def supersedes(self, earlier: Located) -> bool:
        """It is the same object, perhaps with a new id after it was lost, or another that was put in its place."""
        is_there = self.distance_to(earlier.fixed_from_object) < OVERLAP * (self.width + earlier.width)
        if self.class_name == earlier.class_name:
            return is_there or self.track_id == earlier.track_id
        return is_there and not self.was_open_with(earlier)

    def __str__(self) -> str:
        return f"the {self.class_name} with track_id {self.track_id}"


class Results:
    def __init__(self) -> None:
        self._results: deque[Located] = deque(maxlen=MAX_RESULTS)  # one for each object, the newest last
        self._newest_stands = False
        self._several_clients = False

    def add(self, new: Located, clients: int) -> None:
        for old in [old for old in self._results if new.supersedes(old)]:
            self._results.remove(old)
        self._results.append(new)
        self._newest_stands, self._several_clients = True, clients > 1

    def asked_again(self) -> None:
        """A caller that names no result may now mean one that has not come."""
        self._newest_stands = False

    def end(self, class_name: str = "") -> None:
        """These objects may have moved. They stay listed, since a caller may still mean one."""
        self._newest_stands = False
        for result in self._results:
            result.usable &= class_name not in ("", result.class_name)

    def newest(self, class_name: str, track_id: int) -> Located:
        """Of those that the caller's words fit."""
        fitting, is_named = self._fitting(class_name, track_id), bool(class_name) or track_id >= 0
        if not (fitting and fitting[-1].usable and (is_named or self._newest_stands)):
            raise VidrecError(f"no such object is located now; {FIRST_LOCATE}" if is_named else FIRST_LOCATE)
        return fitting[-1]

    def check_meant(self, class_name: str, track_id: int, fixed_from_tool: Pose) -> None:
        """Refuses if the words fit an earlier result too, and that may be the one that is meant."""
        *others, newest = self._fitting(class_name, track_id)
        reach = newest.distance_to(fixed_from_tool) * (CLEARLY_NEARER if self._several_clients else 1.0)
        for other in (other for other in others if newest.found_at - other.found_at < RIVAL_SECONDS):
            if newest.was_open_with(other) or other.distance_to(fixed_from_tool) <= reach:
                raise VidrecError(f"either {newest} or {other} may be meant; say which, with class_name and track_id")

    def _fitting(self, class_name: str, track_id: int) -> list[Located]:
        of_class = (result for result in self._results if class_name in ("", result.class_name))
        return [result for result in of_class if track_id < 0 or track_id == result.track_id]
