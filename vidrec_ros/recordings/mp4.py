"""How a phone held its video. Ubuntu 24.04's OpenCV reads this with the wrong sign, and shows portraits upside down."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import cv2

_ONE = 1 << 16
_ROTATIONS = {
    (0, _ONE, -_ONE, 0): cv2.ROTATE_90_CLOCKWISE,
    (-_ONE, 0, 0, -_ONE): cv2.ROTATE_180,
    (0, -_ONE, _ONE, 0): cv2.ROTATE_90_COUNTERCLOCKWISE,
}
_HEADER_END = struct.Struct(">2i4x2i16x2I")  # the display matrix's 2x2 corner, then width and height


def mp4_rotation(path: Path) -> int | None:
    """The code for `cv2.rotate` that the first picture track of an MP4 or MOV file asks for, if any."""
    with path.open("rb") as file:
        for end in _box_ends(file, 0, path.stat().st_size, [b"moov", b"trak", b"tkhd"]):
            file.seek(max(end - _HEADER_END.size, 0))
            a, b, c, d, width, _ = _HEADER_END.unpack(file.read(_HEADER_END.size).ljust(_HEADER_END.size))
            if width:
                return _ROTATIONS.get((a, b, c, d))
    return None


def _box_ends(file: BinaryIO, start: int, stop: int, names: list[bytes]) -> Iterator[int]:
    """Where the boxes end that lie at this path of nested names."""
    while start + 16 <= stop:
        file.seek(start)
        size, name, large_size = struct.unpack(">I4sQ", file.read(16))
        content, end = (start + 16, start + large_size) if size == 1 else (start + 8, start + size if size else stop)
        if not content <= end <= stop:
            return
        if name == names[0]:
            yield from _box_ends(file, content, end, names[1:]) if names[1:] else [end]
        start = end
