"""Decides when one request to `locate` is answered, and why it is not yet."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from vidrec_ros.action import Locate
from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import ObjectPose
from vidrec_ros.geometry import Pose, turn_between

Reason = Locate.Result
MAX_TIMEOUT, MAX_FRAMES = 3600, 300


class Steadiness:
    def __init__(self, goal: Locate.Goal, classes: list[str]) -> None:
        if goal.class_name not in ("", *classes):
            raise VidrecError(f"{goal.class_name!r} was not taught; the model has {', '.join(classes)}")
        if not (0 < goal.timeout <= MAX_TIMEOUT and 1 <= goal.frames <= MAX_FRAMES):
            raise VidrecError(f"give a timeout above 0 and up to {MAX_TIMEOUT} s, and 1 to {MAX_FRAMES} frames")
        if not (goal.position_tolerance > 0 and goal.angle_tolerance > 0):
            raise VidrecError("give tolerances above 0")
        self._goal = goal
        self._runs: dict[int, deque[Pose]] = {}  # by track: its poses in the latest frames, without a gap
        self.why_not = Reason.NO_IMAGES, "no image has come since the request"

    def restart(self) -> None:
        self._runs = {}

    def observe(self, objects: list[ObjectPose], result_from_camera: Pose, why_uncalibrated: str) -> ObjectPose | None:
        """Take in one frame. Returns the surest object whose pose is steady, if there is one."""
        goal = self._goal
        seen = [found for found in objects if found.accepted and goal.class_name in ("", found.class_name)]
        seen.sort(key=lambda found: (found.graspable, found.confidence), reverse=True)
        self._runs = {
            found.track_id: deque([*self._runs.get(found.track_id, ()), result_from_camera @ found.pose], goal.frames)
            for found in seen
            if found.graspable
        }
        for found in seen:
            if len(run := self._runs.get(found.track_id, ())) == goal.frames:
                shift, turn = _spread(list(run))
                if shift <= goal.position_tolerance and turn <= goal.angle_tolerance:
                    return found
        if seen:
            self.why_not = self._what_lacks(seen[0], why_uncalibrated)
        else:
            self.why_not = Reason.NOT_SEEN, f"no {goal.class_name or 'taught object'} is in view"
        return None

    def _what_lacks(self, found: ObjectPose, why_uncalibrated: str) -> tuple[int, str]:
        name = found.class_name
        if found.withheld:
            cause = f": {why_uncalibrated}" if why_uncalibrated else ""
            return getattr(Reason, found.withheld.lack.name), f"the {name} is seen, but {found.why_not}{cause}"
        run = list(self._runs[found.track_id])
        if len(run) < self._goal.frames:
            return Reason.NOT_STEADY, f"the {name} has a pose in only {len(run)} frame(s) in a row"
        shift, turn = _spread(run)
        moves = f"moves by {1000 * shift:.1f} mm and {math.degrees(turn):.1f} degrees"
        return Reason.NOT_STEADY, f"the {name}'s pose {moves}; if the camera is moving, ask for a fixed frame"


def _spread(poses: list[Pose]) -> tuple[float, float]:
    """The largest shift and turn from the newest pose."""
    shift = max(float(np.linalg.norm(pose[:3, 3] - poses[-1][:3, 3])) for pose in poses)
    return shift, max(turn_between(pose, poses[-1]) for pose in poses)
