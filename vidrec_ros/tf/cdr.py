"""Reads a serialised TFMessage. rclpy builds six objects for each link, which a large robot's TF makes too slow."""

from __future__ import annotations

import struct
from collections.abc import Iterator

Sample = tuple[str, str, int, tuple[float, ...]]  # parent, child, stamp, and x, y, z, qx, qy, qz, qw
_PREAMBLE = 4  # bytes; the second gives the byte order, and alignment counts from their end
_READERS = [[struct.Struct(order + layout).unpack_from for layout in ("I", "iII", "7d")] for order in "><"]


def samples_in(message: bytes) -> Iterator[Sample]:
    """As many as can be read."""
    body = message[_PREAMBLE:]
    try:
        read_length, read_header, read_values = _READERS[message[1]]
        (count,), offset = read_length(body), 4
        for _ in range(count):
            seconds, nanoseconds, length = read_header(body, offset)
            offset += 12
            parent = body[offset : offset + length - 1]  # the length counts a closing zero
            offset += length + -length % 4
            (length,) = read_length(body, offset)
            offset += 4
            child = body[offset : offset + length - 1]
            offset += length + -(offset + length) % 8
            values = read_values(body, offset)
            offset += 56
            yield parent.decode(errors="replace"), child.decode(errors="replace"), seconds * 10**9 + nanoseconds, values
    except (struct.error, IndexError):
        return
