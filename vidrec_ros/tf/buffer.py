"""A TF buffer without ROS, for bags and for live topics."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Pose
from vidrec_ros.tf.errors import TransformConflict, TransformError
from vidrec_ros.tf.links import Link, Samples
from vidrec_ros.tf.routes import Chain, Route, agreed_pose, routes_between, two_parents
from vidrec_ros.tf.topics import GLOBAL, pair_of, pairs_above

MAX_LIVE_LINKS = 1000  # objects' frames come and go; past this, the longest silent link is forgotten
CAMERA_BODY_RADIUS = 0.15  # metres; a rigid tree whose root is nearer to the lens is the camera's own


def stamp_of(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def frame_name(frame_id: str) -> str:
    return frame_id.lstrip("/")


class TransformBuffer:
    """Keeps every parent and topic of a frame apart, and answers only where they agree.

    `history_s` bounds a live buffer; None keeps everything.
    """

    def __init__(self, history_s: float | None = None) -> None:
        self._history_ns = math.inf if history_s is None else round(history_s * 1e9)
        self._links: dict[str, dict[str, Link]] = {}  # by child, then by parent
        self._own_pair = ""
        self._other_robots: set[str] = set()  # their pairs of topics

    @property
    def frames(self) -> set[str]:
        return set(self._links) | {link.parent for link in self._every_link()}

    @property
    def links(self) -> list[tuple[str, str, bool]]:
        """Parent, child, and whether the link is static."""
        return [(link.parent, link.child, link.static) for link in self._every_link()]

    def add_message(self, message: Any, static: bool = False, topic: str = "", heard_ns: int | None = None) -> None:
        """Take in a TFMessage, from rclpy or from a bag."""
        for entry in message.transforms:
            shift, turn = entry.transform.translation, entry.transform.rotation
            values = (shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w)
            self.add(entry.header.frame_id, entry.child_frame_id, stamp_of(entry), values, static, topic, heard_ns)

    def add(
        self,
        parent: str,
        child: str,
        stamp_ns: int,
        values: Sequence[float],
        static: bool = False,
        topic: str = "",
        heard_ns: int | None = None,
    ) -> None:
        """`values` is parent_from_child as x, y, z, qx, qy, qz, qw. Invalid transforms are dropped, as tf2 does.

        `heard_ns` is when it arrived, by any clock.
        """
        parent, child = frame_name(parent), frame_name(child)
        norm = math.hypot(*values[3:])
        topic = topic or (f"{GLOBAL}_static" if static else GLOBAL)
        if not parent or child in ("", parent) or not math.isfinite(sum(values)) or abs(norm - 1) > 0.1:
            return
        if self._other_robots and pair_of(topic) in self._other_robots:
            return
        link = self._links.get(child, {}).get(parent) or self._new_link(parent, child)
        if topic not in link.topics:
            link.topics[topic] = Samples(link.name, static)
        value = array("d", [*values[:3], *(q / norm for q in values[3:])])
        if static and heard_ns is not None:
            link.topics[topic].compare_static(value, heard_ns)
        link.topics[topic].add(stamp_ns, value, self._history_ns)
        if len(link.topics) > 1:
            self._drop_other_robots([link])
        if not static and len(self._links.get(child, ())) > 1:
            self._drop_former_parents(child, stamp_ns)

    def dispute(self, parent: str, child: str, topic: str, stamp_ns: int) -> None:
        """Note that this link seems to have two publishers at this time."""
        link = self._links.get(frame_name(child), {}).get(frame_name(parent))
        if link and topic in link.topics:
            link.topics[topic].dispute(stamp_ns)

    def choose_robot(self, camera: str, camera_topic: str, requested: str = "") -> None:
        """Prefer the requested topic, else that in the camera's namespace, else the only one that has its frame."""
        pairs = _pairs(self._every_link())
        if requested and pair_of(requested) not in pairs:
            known = ", ".join(sorted(pairs)) or "nothing"
            raise VidrecError(f"has no such topic as {requested}; for --tf-topic it has {known}")
        carriers = _pairs(self._links.get(frame_name(camera), {}).values())
        sole_carrier = carriers.pop() if len(carriers) == 1 and GLOBAL not in carriers else ""
        likeliest = next((pair for pair in pairs_above(camera_topic) if pair in pairs), sole_carrier)
        self.prefer(pair_of(requested) if requested else likeliest)

    def prefer(self, pair: str) -> None:
        """Topics that repeat a link of this pair are another robot's, and none of their links count."""
        self._own_pair = pair
        self._drop_other_robots(list(self._every_link()))

    def reset(self) -> None:
        """Forget what moves, as after a jump in time. Static links are published only once, so they stay."""
        for link in list(self._every_link()):
            self._remove(link, [topic for topic, samples in link.topics.items() if not samples.static])

    def parents(self, child: str) -> list[str]:
        return list(self._links.get(child, ()))

    def chain(self, frame: str) -> list[str]:
        """The frame and its ancestors, up to the root. Of several ways up, one that moves, and then the longest."""
        return list(max(self._chains(frame), key=lambda chain: (chain.moved, len(chain.links))).frames)

    def fixed_frame(self, camera: str, requested: str = "") -> str:
        """The requested frame, else odom, else the root of the camera's tree. Raises where the camera has none."""
        if requested:
            self._routes(requested, camera)
            return frame_name(requested)
        lead, *others = self._chains_to_a_robot(camera)
        for other in others:
            if _fixed_frame(other) != _fixed_frame(lead):
                ends = f"which lead to {_fixed_frame(lead)!r} and {_fixed_frame(other)!r}"
                advice = "publish one, or choose with --fixed-frame or the parameter fixed_frame"
                raise TransformConflict(f"{two_parents(lead.links, other.links)}, {ends}; {advice}")
        return _fixed_frame(lead)

    def lookup(self, target: str, source: str, stamp_ns: int) -> Pose:
        """target_from_source at this time, or a TransformError that names the link at fault."""
        return agreed_pose(self._routes(target, source), stamp_ns)

    def find(self, target: str, source: str, stamp_ns: int) -> Pose | None:
        """As `lookup`, with None in place of the error."""
        try:
            return self.lookup(target, source, stamp_ns)
        except TransformError:
            return None

    def find_link(self, parent: str, child: str, stamp_ns: int) -> Pose | None:
        """One link as it was published at this time, whatever the child's other parents say."""
        link = self._links[child][parent]
        if len(self._links[child]) > 1 and link.is_silent(stamp_ns):
            return None
        try:
            return link.at(stamp_ns)
        except TransformError:
            return None

    def conflict(self, target: str, source: str, stamps: Iterable[int]) -> str:
        """The first contradiction at any of these times, in words. Empty if there is none."""
        for stamp_ns in stamps:
            try:
                self.lookup(target, source, stamp_ns)
            except TransformConflict as error:
                return str(error)
            except TransformError:
                continue
        return ""

    def newest(self, target: str, source: str) -> int | None:
        """The last time at which every link between the two is known; None if all are static."""
        return max((route.newest for route in self._routes(target, source) if route.newest is not None), default=None)

    def stamps(self, target: str, source: str) -> set[int]:
        """Of all samples of the moving links between the two."""
        links = {link for route in self._routes(target, source) for link in route.links if not link.static}
        return {stamp for link in links for samples in link.topics.values() for stamp in samples.stamps}

    def _every_link(self) -> Iterator[Link]:
        return (link for by_parent in self._links.values() for link in by_parent.values())

    def _new_link(self, parent: str, child: str) -> Link:
        if self._history_ns < math.inf and sum(map(len, self._links.values())) >= MAX_LIVE_LINKS:
            longest_silent = min(self._every_link(), key=lambda link: (link.static, link.newest))
            self._remove(longest_silent, list(longest_silent.topics))
        return self._links.setdefault(child, {}).setdefault(parent, Link(parent, child))

    def _remove(self, link: Link, topics: list[str]) -> None:
        for topic in topics:
            del link.topics[topic]
        if not link.topics:
            del self._links[link.child][link.parent]
        if not self._links[link.child]:
            del self._links[link.child]

    def _drop_former_parents(self, child: str, stamp_ns: int) -> None:
        for link in list(self._links[child].values()):
            if not link.static and link.newest < stamp_ns - self._history_ns:
                self._remove(link, list(link.topics))

    def _drop_other_robots(self, suspects: list[Link]) -> None:
        rivals = _pairs(link for link in suspects if self._own_pair in _pairs([link])) - {self._own_pair}
        self._other_robots |= rivals
        for link in list(self._every_link()) if rivals else ():
            self._remove(link, [topic for topic in link.topics if pair_of(topic) in rivals])

    def _chains(self, frame: str) -> list[Chain]:
        """Every way up to a root."""
        whole, growing = [], [Chain((frame_name(frame),))]
        while growing:
            chain = growing.pop(0)
            upward = [
                link for link in self._links.get(chain.frames[-1], {}).values() if link.parent not in chain.frames
            ]
            growing += [Chain((*chain.frames, link.parent), (*chain.links, link)) for link in upward]
            if not upward:
                whole.append(chain)
        return whole

    def _chains_to_a_robot(self, camera: str) -> list[Chain]:
        chains = self._chains(camera)
        beyond_the_camera = [chain for chain in chains if chain.moved or not _is_short(chain)]
        maybe_resting = [chain for chain in chains if not all(link.static for link in chain.links)]
        if beyond_the_camera or maybe_resting:
            return beyond_the_camera or maybe_resting
        own = {chain.frames[-1] for chain in chains}
        robots = " or ".join(map(repr, sorted(self.frames - set(self._links) - own))) or "the robot"
        tops = " or ".join(map(repr, sorted(own)))
        raise self._no_link(f"{robots} to {tops}; publish it on /tf or /tf_static")

    def _routes(self, target: str, source: str) -> list[Route]:
        if routes := routes_between(self._chains(target), self._chains(source)):
            return routes
        first, second = self.chain(target), self.chain(source)
        ends = f"{first[0]!r} to {second[0]!r}: their trees end at {first[-1]!r} and {second[-1]!r}"
        raise self._no_link(f"{ends}; check the names, or publish the missing link")

    def _no_link(self, text: str) -> TransformError:
        if self._other_robots:
            text += f" ({', '.join(sorted(self._other_robots))} is ignored, since it repeats links of {self._own_pair})"
        return TransformError(f"TF has no link from {text}")


def _pairs(links: Iterable[Link]) -> set[str]:
    return {pair_of(topic) for link in links for topic in link.topics}


def _is_short(chain: Chain) -> bool:
    return bool(np.linalg.norm(chain.pose(lambda link: link.last)[:3, 3]) < CAMERA_BODY_RADIUS)


def _fixed_frame(chain: Chain) -> str:
    return next((frame for frame in chain.frames if frame.rpartition("/")[2] == "odom"), chain.frames[-1])
