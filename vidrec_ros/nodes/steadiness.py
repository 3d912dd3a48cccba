"""Decides when one request to `locate` is answered, and why it is not yet."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from vidrec_ros.action import Locate
from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import ObjectPose
from vidrec_ros.geometry import Array, Pose, invert, turn_between
from vidrec_ros.nodes.messages import pose_from

Reason = Locate.Result
MAX_TIMEOUT, MAX_FRAMES = 3600, 300
OVERTIME = 2  # times the watch, for which it goes on while an object is about to be steady


class Region(NamedTuple):
    region_from_result: Pose
    size: Array

    @classmethod
    def of(cls, goal: Locate.Goal) -> Region | None:
        size = np.array([goal.region_size.x, goal.region_size.y, goal.region_size.z])
        if not size.any():
            return None
        centre = pose_from(goal.region_centre)
        if not ((size > 0).all() and np.isfinite(centre).all()):
            raise VidrecError("give the region a finite centre and three sides above 0, or leave its size at zero")
        return cls(invert(centre), size)

    def holds(self, pose: Pose) -> bool:
        return bool((np.abs((self.region_from_result @ pose)[:3, 3]) <= self.size / 2).all())


class Steadiness:
    def __init__(self, goal: Locate.Goal, classes: list[str]) -> None:
        if goal.class_name not in ("", *classes):
            raise VidrecError(f"{goal.class_name!r} was not taught; the model has {', '.join(classes)}")
        if not (0 < goal.timeout <= MAX_TIMEOUT and 1 <= goal.frames <= MAX_FRAMES):
            raise VidrecError(f"give a timeout above 0 and up to {MAX_TIMEOUT} s, and 1 to {MAX_FRAMES} frames")
        if not (goal.position_tolerance > 0 and goal.angle_tolerance > 0):
            raise VidrecError("give tolerances above 0")
        if goal.all_instances and not 0 <= goal.watch <= MAX_TIMEOUT:
            raise VidrecError(f"give a watch from 0 to {MAX_TIMEOUT} s")
        self._goal, self._region = goal, Region.of(goal)
        self.steady: list[ObjectPose] = []  # in the latest frame, the surest first
        self.withheld: list[ObjectPose] = []  # the others that were asked for
        self._first_ns: int | None = None
        self._images = 0
        self._runs: dict[int, deque[Pose]] = {}  # by track: its poses in the latest frames, without a gap
        self.why_not = Reason.NO_IMAGES, "no image has come since the request"

    def restart(self) -> None:
        self._runs, self._first_ns, self._images = {}, None, 0

    def has_watched(self, stamp_ns: int) -> bool:
        """Call it after each frame. Returns whether a request for all instances has seen enough."""
        self._first_ns = stamp_ns if self._first_ns is None else self._first_ns
        self._images += 1
        is_settling = any(found.graspable for found in self.withheld)
        watch = self._goal.watch * (OVERTIME if is_settling else 1)
        return self._images >= self._goal.frames and stamp_ns - self._first_ns >= watch * 1e9

    def observe(self, objects: list[ObjectPose], result_from_camera: Pose, why_uncalibrated: str) -> ObjectPose | None:
        """Take in one frame. Returns the surest object whose pose is steady, if there is one."""
        goal = self._goal
        seen = [found for found in objects if found.accepted and goal.class_name in ("", found.class_name)]
        if region := self._region:
            seen = [found for found in seen if found.pose is not None and region.holds(result_from_camera @ found.pose)]
        seen.sort(key=lambda found: (found.graspable, found.confidence), reverse=True)
        self._runs = {
            found.track_id: deque([*self._runs.get(found.track_id, ()), result_from_camera @ found.pose], goal.frames)
            for found in seen
            if found.graspable
        }
        self.steady = [found for found in seen if self._is_steady(found)]
        self.withheld = [found for found in seen if found not in self.steady]
        if self.steady:
            self.why_not = Reason.NOT_STEADY, "an object is steady; watching for more"
            return self.steady[0]
        if seen:
            self.why_not = self._what_lacks(seen[0], why_uncalibrated)
        else:
            where = "seen in the region" if self._region else "in view"
            self.why_not = Reason.NOT_SEEN, f"no {goal.class_name or 'taught object'} is {where}"
        return None

    def _is_steady(self, found: ObjectPose) -> bool:
        if len(run := self._runs.get(found.track_id, ())) < self._goal.frames:
            return False
        shift, turn = _spread(list(run))
        return shift <= self._goal.position_tolerance and turn <= self._goal.angle_tolerance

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
