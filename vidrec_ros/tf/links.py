"""One parent and child over time, as one or several topics tell it."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left, insort
from collections.abc import Sequence
from dataclasses import dataclass, field

from vidrec_ros.geometry import Pose, pose_from_quaternion, turn_between
from vidrec_ros.tf.errors import TransformConflict, TransformError, TransformPending
from vidrec_ros.tf.rivalry import Stamped, is_leap, is_near, is_spike

MAX_GAP_NS = 10**9  # over a longer silence, a moving link could have been anywhere
DISPUTE_NS = 2 * 10**9  # before and after a sign of two publishers, the link has no value
DISCOVERY_NS = 2 * 10**9  # in which the publishers of a static link are all heard
SAME_PLACE, SAME_TURN = 0.002, math.radians(0.2)  # two answers this close are one


def difference(a: Pose, b: Pose) -> str:
    """In words, or empty if the two agree."""
    shift, turn = math.dist(a[:3, 3], b[:3, 3]), turn_between(a, b)
    if shift <= SAME_PLACE and turn <= SAME_TURN:
        return ""
    return f"{1000 * shift:.0f} mm and {math.degrees(turn):.1f}°"


@dataclass(eq=False)
class Samples:
    """What one topic says of a link. Interpolates, and never extrapolates."""

    name: str
    static: bool
    stamps: array = field(default_factory=lambda: array("q"))
    values: array = field(default_factory=lambda: array("d"))  # x, y, z, qx, qy, qz, qw for each stamp
    first: array | None = None
    moved: bool = False
    disputes: list[int] = field(default_factory=list)  # the stamps at which it seemed to have two publishers
    leapt_ns: float = -math.inf
    first_heard_ns: int | None = None
    static_rivals: str = ""  # by how much they differ

    def add(self, stamp_ns: int, value: array, history_ns: float) -> None:
        if self.static or (self.stamps and stamp_ns < self.stamps[-1] - history_ns):
            del self.stamps[:], self.values[:]
        index = bisect_left(self.stamps, stamp_ns)
        self._look_for_a_rival(index, (stamp_ns, value))
        repeated = index < len(self.stamps) and self.stamps[index] == stamp_ns
        self.stamps[index : index + repeated] = array("q", [stamp_ns])
        self.values[7 * index : 7 * (index + repeated)] = value
        self._forget_before(self.stamps[-1] - history_ns)
        self.first = self.first or value
        if not (self.static or self.moved or value == self.first):
            self.moved = bool(difference(_pose(self.first), _pose(value)))

    def compare_static(self, value: array, heard_ns: int) -> None:
        """Call it before `add`. Each publisher's last value comes at once; a value that comes later is an update."""
        if self.first_heard_ns is None:
            self.first_heard_ns = heard_ns
        elif apart := difference(self.last, _pose(value)):
            self.static_rivals = apart if abs(heard_ns - self.first_heard_ns) < DISCOVERY_NS else ""

    def dispute(self, stamp_ns: int) -> None:
        insort(self.disputes, stamp_ns)

    def is_disputed(self, stamp_ns: int) -> bool:
        return bisect_left(self.disputes, stamp_ns - DISPUTE_NS) < bisect_left(self.disputes, stamp_ns + DISPUTE_NS)

    @property
    def last(self) -> Pose:
        return _pose(self.values[-7:])

    def nearest(self, stamp_ns: int) -> int:
        """This time, or the end of the samples that is next to it."""
        return min(max(stamp_ns, self.stamps[0]), self.stamps[-1])

    def is_silent(self, stamp_ns: int) -> bool:
        """Whether this time lies between two samples that are far apart."""
        index = bisect_left(self.stamps, stamp_ns)
        is_between = 0 < index < len(self.stamps) and self.stamps[index] != stamp_ns
        return is_between and self.stamps[index] - self.stamps[index - 1] > MAX_GAP_NS

    def at(self, stamp_ns: int) -> Pose:
        if self.static_rivals:
            rivals = f"two publishers of a static value, which differ by {self.static_rivals}"
            raise TransformConflict(f"{self.name} has {rivals}; publish one, and start again")
        if self.static:
            return self.last
        if self.is_disputed(stamp_ns):
            advice = "stop one, or give each robot its own frame names or TF topic"
            raise TransformConflict(f"{self.name} jumps back and forth, so it seems to have two publishers; {advice}")
        index = bisect_left(self.stamps, stamp_ns)
        if index == len(self.stamps):
            late = (stamp_ns - self.stamps[-1]) / 1e9
            raise TransformPending(f"{self.name} ends {late:.3f} s too early; check its publisher, and the clocks")
        after, wait = self._sample(index), self.stamps[index] - stamp_ns
        if wait == 0:
            return _pose(after)
        if index == 0:
            raise TransformError(f"{self.name} starts {wait / 1e9:.3f} s too late; check its publisher, and the clocks")
        before, gap = self._sample(index - 1), self.stamps[index] - self.stamps[index - 1]
        if gap > MAX_GAP_NS and before != after:
            raise TransformError(f"{self.name} is silent for {gap / 1e9:.1f} s; publish it more often")
        return _pose(_interpolate(before, after, 1 - wait / gap))

    def _look_for_a_rival(self, index: int, new: Stamped) -> None:
        """`index` is where the new sample belongs. One leap alone is no sign: a value may have been corrected."""
        if not self.stamps or (index == len(self.stamps) and is_near(self._stamped(index - 1), new)):
            return
        earlier = [self._stamped(number) for number in range(max(index - 3, 0), index)]
        later = [self._stamped(index)] if index < len(self.stamps) else []
        stamp_ns, run = new[0], [*earlier, new, *later]
        if any(map(is_spike, run, run[1:], run[2:], run[3:])):
            self.dispute(stamp_ns)
        elif any(is_leap(neighbour, new) for neighbour in earlier[-1:] + later):
            if abs(stamp_ns - self.leapt_ns) < DISPUTE_NS:
                self.dispute(stamp_ns)
            self.leapt_ns = stamp_ns

    def _forget_before(self, oldest_ns: float) -> None:
        stale = bisect_left(self.stamps, oldest_ns)
        del self.stamps[:stale], self.values[: 7 * stale]
        del self.disputes[: bisect_left(self.disputes, oldest_ns - DISPUTE_NS)]

    def _stamped(self, index: int) -> Stamped:
        return self.stamps[index], self._sample(index)

    def _sample(self, index: int) -> array:
        return self.values[7 * index : 7 * index + 7]


@dataclass(eq=False)
class Link:
    """It has a value only where all of its topics agree."""

    parent: str
    child: str
    topics: dict[str, Samples] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"TF from {self.parent!r} to {self.child!r}"

    @property
    def static(self) -> bool:
        return any(samples.static for samples in self.topics.values())

    @property
    def moved(self) -> bool:
        return any(samples.moved for samples in self.topics.values())

    @property
    def oldest(self) -> int:
        return max(samples.stamps[0] for samples in self.topics.values())

    @property
    def newest(self) -> int:
        return max(samples.stamps[-1] for samples in self.topics.values())

    @property
    def last(self) -> Pose:
        return next(iter(self.topics.values())).last

    def is_silent(self, stamp_ns: int) -> bool:
        return all(samples.is_silent(stamp_ns) for samples in self.topics.values())

    def at(self, stamp_ns: int) -> Pose:
        """parent_from_child."""
        lead, *others = sorted(self.topics, key=lambda topic: self._rank(topic, stamp_ns))
        pose = self.topics[lead].at(stamp_ns)
        for other in others:
            if not _agree(self.topics[lead], self.topics[other], stamp_ns):
                is_mixed = self.topics[lead].static != self.topics[other].static
                advice = "publish it on one" if is_mixed else "choose one with --tf-topic, or the parameter tf_topic"
                raise TransformConflict(f"{self.name} is on both {lead} and {other}, which differ; {advice}")
        return pose

    def _rank(self, topic: str, stamp_ns: int) -> tuple[bool, int]:
        samples = self.topics[topic]
        return not samples.static, abs(samples.nearest(stamp_ns) - stamp_ns)


def _agree(lead: Samples, other: Samples, stamp_ns: int) -> bool:
    if lead.static:
        return not (other.moved or difference(lead.last, other.last))
    shared_ns = other.nearest(stamp_ns)
    return lead.nearest(shared_ns) == shared_ns and not difference(lead.at(shared_ns), other.at(shared_ns))


def _pose(value: Sequence[float]) -> Pose:
    return pose_from_quaternion(value[:3], value[3:])


# Plain floats: on seven numbers, NumPy's overhead is several times the work.
def _interpolate(before: Sequence[float], after: Sequence[float], share: float) -> list[float]:
    cosine = sum(a * b for a, b in zip(before[3:], after[3:], strict=True))
    angle = max(math.acos(min(1.0, abs(cosine))), 1e-9)
    keep, take = math.sin((1 - share) * angle) / math.sin(angle), math.sin(share * angle) / math.sin(angle)
    weights = [(1 - share, share)] * 3 + [(keep, math.copysign(take, cosine))] * 4
    return [a * u + b * v for a, b, (u, v) in zip(before, after, weights, strict=True)]
