"""Whether an H.264 stream has lost a picture that others refer to. FFmpeg conceals that, and sets no flag.

Each slice begins with a count of such pictures, frame_num (ITU-T H.264, 7.3.2.1 and 7.3.3).
"""

from __future__ import annotations

import re
from contextlib import suppress

SLICE, KEY_SLICE, SEQUENCE = 1, 5, 7  # types of NAL unit
SHORTEST_CYCLE = 16  # pictures after which the count may repeat
HEAD = 512  # bytes of a unit that hold all that is read
_START = re.compile(b"\0\0\1")
_WITH_CHROMA_FORMAT = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}  # profiles


class Bits:
    """Raises ValueError past the end."""

    def __init__(self, unit: bytes) -> None:
        payload = unit.replace(b"\0\0\3", b"\0\0")
        self._text = f"{int.from_bytes(payload, 'big'):0{8 * len(payload)}b}"
        self._at = 0

    def fixed(self, length: int) -> int:
        self._at += length
        return int(self._text[self._at - length : self._at], 2)

    def unsigned(self) -> int:
        """An exponential Golomb code."""
        zeros = self._text.index("1", self._at) - self._at
        return self.fixed(2 * zeros + 1) - 1

    def signed(self) -> int:
        code = self.unsigned()
        return (code + 1) // 2 if code % 2 else -code // 2


class FrameCount:
    def __init__(self) -> None:
        self._length = 0  # of frame_num, in bits; zero until a sequence parameter set has come
        self._expected: int | None = None

    def skips(self, packet: bytes) -> bool:
        """Whether a picture is missing before this one. Give it every packet in turn."""
        with suppress(ValueError):
            for start in _START.finditer(packet):
                bits = Bits(packet[start.end() : start.end() + HEAD])
                is_reference, kind = bits.fixed(3) > 0, bits.fixed(5)
                if kind == SEQUENCE:
                    self._length = _length_of_frame_num(bits)
                elif kind in (SLICE, KEY_SLICE) and self._length:
                    return self._skips_to(bits, is_reference) and kind != KEY_SLICE
        return False

    def _skips_to(self, header: Bits, is_reference: bool) -> bool:
        first_block, _slice_type, _parameter_set = (header.unsigned() for _ in range(3))
        if first_block:  # a further slice of the last picture
            return False
        number, expected = header.fixed(self._length), self._expected
        self._expected = (number + is_reference) % 2**self._length
        return expected not in (None, number)


def _length_of_frame_num(sequence: Bits) -> int:
    profile = sequence.fixed(8)
    sequence.fixed(16)  # constraints and level
    sequence.unsigned()  # its id
    if profile in _WITH_CHROMA_FORMAT:
        is_444 = sequence.unsigned() == 3
        if is_444:
            sequence.fixed(1)  # separate planes
        sequence.unsigned()  # luma's bit depth
        sequence.unsigned()  # chroma's
        sequence.fixed(1)  # lossless
        if sequence.fixed(1):
            _skip_scaling_lists(sequence, [16] * 6 + [64] * (6 if is_444 else 2))
    return min(sequence.unsigned(), 12) + 4


def _skip_scaling_lists(sequence: Bits, sizes: list[int]) -> None:
    for size in sizes:
        scale = 8
        for _ in range(size if sequence.fixed(1) else 0):
            scale = (scale + sequence.signed()) % 256
            if not scale:
                break
