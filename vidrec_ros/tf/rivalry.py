"""Signs that one topic has two publishers of a link. Neither a bag nor rclpy says who sent a message."""

from __future__ import annotations

import math
from collections.abc import Sequence

Stamped = tuple[int, Sequence[float]]  # a stamp, and x, y, z, qx, qy, qz, qw

# A radian of turn counts as this many metres, as it would at an arm's short reach.
LEVER = 0.3
NOISE = 0.005  # metres
MOMENT = 0.002  # seconds; publishers that are further out of step take turns, which gives spikes
FASTEST, HARDEST = 10.0, 20.0  # metres a second, and a second squared; beyond any arm


def is_leap(before: Stamped, after: Stamped) -> bool:
    """Whether the link has two values for one moment."""
    seconds = _seconds(before, after)
    return seconds < MOMENT and _distance(before, after) > NOISE + FASTEST * seconds


def is_spike(before: Stamped, middle: Stamped, after: Stamped) -> bool:
    """Whether the link goes away and comes back, more sharply than anything could turn round."""
    reach = NOISE + HARDEST * _seconds(before, middle) * _seconds(middle, after) / 2
    away = _distance(before, middle)
    return away > reach and min(away, _distance(middle, after)) > max(reach, _distance(before, after))


def _seconds(a: Stamped, b: Stamped) -> float:
    return abs(a[0] - b[0]) / 1e9


def _distance(a: Stamped, b: Stamped) -> float:
    (_, first), (_, second) = a, b
    cosine = first[3] * second[3] + first[4] * second[4] + first[5] * second[5] + first[6] * second[6]
    return math.dist(first[:3], second[:3]) + LEVER * 2 * math.acos(min(1.0, abs(cosine)))
