"""Wilson's run-length, variable-length code for depth ("Fast Lossless Depth Image Compression", 2017)."""

from __future__ import annotations

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array

MAX_NIBBLES = 10  # of one number
DAMAGED = "the RVL data is damaged; check its publisher"


def decode_rvl(content: bytes, pixels: int) -> Array:
    """(pixels,) uint16. Each run is a count of zeros, a count of readings, and each reading's step from the last."""
    numbers = _numbers(content)
    is_step = np.ones(len(numbers), bool)
    runs: list[int] = []
    at = filled = 0
    while filled < pixels and at + 2 <= len(numbers):
        zeros, readings = numbers[at : at + 2].tolist()
        is_step[at : at + 2] = False
        runs += zeros, readings
        at += 2 + readings
        filled += zeros + readings
    if filled != pixels or at > len(numbers):
        raise VidrecError(DAMAGED)
    zigzag = numbers[:at][is_step[:at]]
    counts = np.zeros(pixels, np.uint16)
    is_reading = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    counts[is_reading] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1)).astype(np.uint16)
    return counts


def _numbers(content: bytes) -> Array:
    """Words hold nibbles from the top down. A nibble has three bits, the lowest first, and a flag for more."""
    octets = np.frombuffer(content, "<u4", len(content) // 4).byteswap().view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if not len(ends) or lengths.max() > MAX_NIBBLES:
        raise VidrecError(DAMAGED)
    numbers = nibbles[ends].astype(np.int32)
    for back in range(1, lengths.max()):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
