"""Signs that one topic has two publishers of a link. Neither a bag nor rclpy says who sent a message."""

from __future__ import annotations

import math
from collections.abc import Sequence

Stamped = tuple[int, Sequence[float]]  # a stamp, and x, y, z, qx, qy, qz, qw

# A radian of turn counts as this many metres, as it would at an arm's short reach.
LEVER = 0.3
NOISE = 0.005  # metres
MOMENT = 0.002  # seconds; publishers that are further out of step take turns, which gives spikes
LONGEST_SPIKE = 0.25  # seconds
FASTEST, HARDEST = 3.0, 20.0  # metres a second, and a second squared; beyond any arm that carries a camera


def is_near(a: Stamped, b: Stamped) -> bool:
    """If so, neither is a leap or a spike from the other."""
    return _distance(a, b) <= NOISE


def is_leap(before: Stamped, after: Stamped) -> bool:
    """Whether the link has two values for one moment."""
    return _seconds(before, after) < MOMENT and not _follows(before, after)


def is_spike(earlier: Stamped, before: Stamped, middle: Stamped, after: Stamped) -> bool:
    """Whether the link leaves its course and comes back to it, more sharply than anything could turn round."""
    reach = NOISE + HARDEST * _seconds(before, middle) * _seconds(middle, after) / 2
    if (away := _distance(before, middle)) <= reach or _seconds(before, after) > LONGEST_SPIKE:
        return False
    comes_back = min(away, _distance(middle, after)) > max(reach, _distance(before, after))
    # The poses of unordered stills jump about too, but have no course.
    has_course = _follows(before, after) and (_follows(earlier, before) or _follows(earlier, middle))
    return comes_back and has_course


def _follows(a: Stamped, b: Stamped) -> bool:
    return _distance(a, b) <= NOISE + FASTEST * _seconds(a, b)


def _seconds(a: Stamped, b: Stamped) -> float:
    return abs(a[0] - b[0]) / 1e9


def _distance(a: Stamped, b: Stamped) -> float:
    (_, first), (_, second) = a, b
    cosine = first[3] * second[3] + first[4] * second[4] + first[5] * second[5] + first[6] * second[6]
    return math.dist(first[:3], second[:3]) + LEVER * 2 * math.acos(min(1.0, abs(cosine)))
