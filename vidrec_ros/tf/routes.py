"""The ways through TF from one frame to another. A frame with two parents can give several."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Pose, invert
from vidrec_ros.tf.errors import TransformConflict, TransformError
from vidrec_ros.tf.links import MAX_GAP_NS, Link, difference


class Chain(NamedTuple):
    """From a frame upward."""

    frames: tuple[str, ...]
    links: tuple[Link, ...] = ()

    @property
    def moved(self) -> bool:
        return any(link.moved for link in self.links)

    def up_to(self, top: str) -> Chain:
        length = self.frames.index(top)
        return Chain(self.frames[: length + 1], self.links[:length])

    def pose(self, value_of: Callable[[Link], Pose]) -> Pose:
        """top_from_first."""
        pose = np.eye(4)
        for link in self.links:
            pose = value_of(link) @ pose
        return pose


class Route(NamedTuple):
    """From each of two frames up to their first common ancestor."""

    target: Chain
    source: Chain

    @property
    def links(self) -> tuple[Link, ...]:
        return self.source.links + self.target.links

    @property
    def newest(self) -> int | None:
        return min((link.newest for link in self.links if not link.static), default=None)

    def nearest(self, stamp_ns: int) -> int:
        """This time, or the nearest that every link has reached."""
        started_ns = max([stamp_ns, *(link.oldest for link in self.links if not link.static)])
        return started_ns if self.newest is None else min(started_ns, self.newest)

    def at(self, stamp_ns: int) -> Pose:
        top_from_target, top_from_source = (chain.pose(lambda link: link.at(stamp_ns)) for chain in self)
        return invert(top_from_target) @ top_from_source

    def gives_way_to(self, other: Route, stamp_ns: int) -> bool:
        """Whether one of its frames hangs from the other's parent for now. A resting link would bridge that time."""
        silent = {link.child for link in self.links if link.is_silent(stamp_ns)}
        heard = (link for link in other.links if not (link.static or link.is_silent(stamp_ns)))
        return any(link.child in silent for link in heard)


def routes_between(targets: list[Chain], sources: list[Chain]) -> list[Route]:
    routes = []
    for target in targets:
        for source in sources:
            if (top := next((frame for frame in target.frames if frame in source.frames), None)) is not None:
                routes.append(Route(target.up_to(top), source.up_to(top)))
    return list(dict.fromkeys(routes))


def agreed_pose(routes: list[Route], stamp_ns: int) -> Pose:
    """What every route says that holds at this time."""
    if len(routes) == 1:
        return routes[0].at(stamp_ns)
    poses = _poses(routes, stamp_ns)
    if not poses:
        return min(routes, key=lambda route: abs(route.nearest(stamp_ns) - stamp_ns)).at(stamp_ns)  # raises
    lead = next(iter(poses))
    for other in (route for route in routes if route != lead):
        # A rival that is only a little late is no former parent: it shows by having a time in common with the lead.
        shared_ns = other.nearest(stamp_ns)
        pair = list(_poses([lead, other], shared_ns).values()) if abs(shared_ns - stamp_ns) <= MAX_GAP_NS else []
        if len(pair) == 2 and (apart := difference(*pair)):
            raise TransformConflict(f"{two_parents(lead.links, other.links)}, which differ by {apart}; publish one")
    return poses[lead]


def two_parents(first: tuple[Link, ...], second: tuple[Link, ...]) -> str:
    """Names the frame at which two ways part."""
    forks = ((a, b) for a in first for b in second if a.child == b.child and a is not b)
    if fork := next(forks, None):
        return f"TF gives {fork[0].child!r} two parents, {fork[0].parent!r} and {fork[1].parent!r}"
    return f"TF has a loop through {next(iter(set(first) ^ set(second))).child!r}, with two ways round"


def _poses(routes: list[Route], stamp_ns: int) -> dict[Route, Pose]:
    """Of the routes that hold at this time."""
    poses = {}
    for route in routes:
        try:
            poses[route] = route.at(stamp_ns)
        except TransformConflict:
            raise
        except TransformError:
            continue
    return {route: pose for route, pose in poses.items() if not any(route.gives_way_to(it, stamp_ns) for it in poses)}
