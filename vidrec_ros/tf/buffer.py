"""A TF buffer without ROS, for bags and for live topics."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Pose, invert, pose_from_quaternion

MAX_GAP_NS = 10**9  # over a longer silence, a moving link could have been anywhere
MAX_LIVE_LINKS = 1000  # objects' frames come and go; past this, the longest silent link is forgotten
CAMERA_BODY_RADIUS = 0.15  # metres; a rigid tree whose root is nearer to the lens is the camera's own


class TransformError(VidrecError):
    """TF cannot give this transform."""


class TransformPending(TransformError):
    """The frames are linked, but TF has not yet reached this time."""


def stamp_of(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def frame_name(frame_id: str) -> str:
    return frame_id.lstrip("/")


@dataclass
class _Link:
    parent: str
    static: bool
    stamps: array = field(default_factory=lambda: array("q"))
    values: array = field(default_factory=lambda: array("d"))  # x, y, z, qx, qy, qz, qw for each stamp

    def sample(self, index: int) -> array:
        return self.values[7 * index : 7 * index + 7]


class TransformBuffer:
    """Interpolates, and never extrapolates. `history_s` bounds a live buffer; None keeps everything."""

    def __init__(self, history_s: float | None = None) -> None:
        self._history_ns = math.inf if history_s is None else round(history_s * 1e9)
        self._links: dict[str, _Link] = {}

    @property
    def frames(self) -> set[str]:
        return set(self._links) | {link.parent for link in self._links.values()}

    @property
    def links(self) -> list[tuple[str, str, bool]]:
        """Parent, child, and whether the link is static."""
        return [(link.parent, child, link.static) for child, link in self._links.items()]

    def add_message(self, message: Any, static: bool = False) -> None:
        """Take in a TFMessage, from rclpy or from a bag."""
        for entry in message.transforms:
            shift, turn = entry.transform.translation, entry.transform.rotation
            values = (shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w)
            self.add(entry.header.frame_id, entry.child_frame_id, stamp_of(entry), values, static)

    def add(self, parent: str, child: str, stamp_ns: int, values: Sequence[float], static: bool = False) -> None:
        """`values` is parent_from_child as x, y, z, qx, qy, qz, qw. Invalid transforms are dropped, as tf2 does."""
        parent, child, norm = frame_name(parent), frame_name(child), math.hypot(*values[3:])
        if not parent or child in ("", parent) or not math.isfinite(sum(values)) or abs(norm - 1) > 0.1:
            return
        link = self._links.get(child)
        if link is None or static or link.static or link.parent != parent or self._is_past(link, stamp_ns):
            self._make_room()
            link = self._links[child] = _Link(parent, static)
        index = bisect_left(link.stamps, stamp_ns)
        repeated = index < len(link.stamps) and link.stamps[index] == stamp_ns
        link.stamps[index : index + repeated] = array("q", [stamp_ns])
        link.values[7 * index : 7 * (index + repeated)] = array("d", [*values[:3], *(q / norm for q in values[3:])])
        stale = bisect_left(link.stamps, link.stamps[-1] - self._history_ns)
        del link.stamps[:stale], link.values[: 7 * stale]

    def reset(self) -> None:
        """Forget what moves, as after a jump in time. Static links are published only once, so they stay."""
        self._links = {child: link for child, link in self._links.items() if link.static}

    def chain(self, frame: str) -> list[str]:
        """The frame and its ancestors, up to the root."""
        chain = [frame_name(frame)]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def fixed_frame(self, camera: str, requested: str = "") -> str:
        """The requested frame, else odom, else the root of the camera's tree. Raises where the camera has none."""
        chain = self.chain(camera)
        if requested:
            self._paths(requested, camera)
            return frame_name(requested)
        rigid_tree = all(self._links[frame].static for frame in chain[:-1])
        if rigid_tree and np.linalg.norm(self.lookup(chain[-1], camera, 0)[:3, 3]) < CAMERA_BODY_RADIUS:
            others = sorted({self.chain(frame)[-1] for frame in self.frames} - {chain[-1]})
            robot = " or ".join(map(repr, others)) or "the robot"
            raise TransformError(f"TF has no link from {robot} to {chain[-1]!r}; publish it on /tf or /tf_static")
        return next((frame for frame in chain if frame.rpartition("/")[2] == "odom"), chain[-1])

    def lookup(self, target: str, source: str, stamp_ns: int) -> Pose:
        """target_from_source at this time, or a TransformError that names the link at fault."""
        top_from_target, top_from_source = (self._along(path, stamp_ns) for path in self._paths(target, source))
        return invert(top_from_target) @ top_from_source

    def find(self, target: str, source: str, stamp_ns: int) -> Pose | None:
        """As `lookup`, with None in place of the error."""
        try:
            return self.lookup(target, source, stamp_ns)
        except TransformError:
            return None

    def newest(self, target: str, source: str) -> int | None:
        """The last time at which every link between the two is known; None if all are static."""
        links = [self._links[child] for path in self._paths(target, source) for child in path]
        return min((link.stamps[-1] for link in links if not link.static), default=None)

    def _make_room(self) -> None:
        if len(self._links) >= MAX_LIVE_LINKS and self._history_ns < math.inf:
            del self._links[min(self._links.items(), key=lambda item: (item[1].static, item[1].stamps[-1]))[0]]

    def _is_past(self, link: _Link, stamp_ns: int) -> bool:
        return stamp_ns < link.stamps[-1] - self._history_ns

    def _paths(self, target: str, source: str) -> tuple[list[str], list[str]]:
        """The frames from each of the two up to, and without, their first common ancestor."""
        first, second = self.chain(target), self.chain(source)
        if (top := next((frame for frame in first if frame in second), None)) is None:
            ends = f"{first[0]!r} to {second[0]!r}: their trees end at {first[-1]!r} and {second[-1]!r}"
            raise TransformError(f"TF has no link from {ends}; check the names, or publish the missing link")
        return first[: first.index(top)], second[: second.index(top)]

    def _along(self, path: list[str], stamp_ns: int) -> Pose:
        pose = np.eye(4)
        for child in path:
            value = self._value(child, stamp_ns)
            pose = pose_from_quaternion(value[:3], value[3:]) @ pose
        return pose

    def _value(self, child: str, stamp_ns: int) -> Sequence[float]:
        link = self._links[child]
        if link.static:
            return link.values
        index, name = bisect_left(link.stamps, stamp_ns), f"TF from {link.parent!r} to {child!r}"
        if index == len(link.stamps):
            late = (stamp_ns - link.stamps[-1]) / 1e9
            raise TransformPending(f"{name} ends {late:.3f} s too early; check its publisher, and the clocks")
        after, wait = link.sample(index), link.stamps[index] - stamp_ns
        if wait == 0:
            return after
        if index == 0:
            raise TransformError(f"{name} starts {wait / 1e9:.3f} s too late; check its publisher, and the clocks")
        before, gap = link.sample(index - 1), link.stamps[index] - link.stamps[index - 1]
        if gap > MAX_GAP_NS and before != after:
            raise TransformError(f"{name} is silent for {gap / 1e9:.1f} s; publish it more often")
        return _interpolate(before, after, 1 - wait / gap)


# Plain floats: on seven numbers, NumPy's overhead is several times the work.
def _interpolate(before: Sequence[float], after: Sequence[float], share: float) -> list[float]:
    cosine = sum(a * b for a, b in zip(before[3:], after[3:], strict=True))
    angle = max(math.acos(min(1.0, abs(cosine))), 1e-9)
    keep, take = math.sin((1 - share) * angle) / math.sin(angle), math.sin(share * angle) / math.sin(angle)
    weights = [(1 - share, share)] * 3 + [(keep, math.copysign(take, cosine))] * 4
    return [a * u + b * v for a, b, (u, v) in zip(before, after, weights, strict=True)]
