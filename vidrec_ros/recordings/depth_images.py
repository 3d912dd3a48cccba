"""Depth messages to metres, by REP 118 and compressed_depth_image_transport."""

from __future__ import annotations

import struct
from typing import Any

import cv2
import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array
from vidrec_ros.recordings.images import check_size, decode_depth_file, encoding_of, raw_rows
from vidrec_ros.recordings.rvl import decode_rvl

MILLIMETRE = 0.001
OUT_OF_RANGE = 100.0  # metres; an image with nothing nearer is in another unit
COMPRESSED_FORMAT = "16UC1; compressedDepth png"
_SAMPLES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_HEADER = struct.Struct("<iff")  # the method, then a and b of: metres = a / (count - b)
_RVL_SIZE = struct.Struct("<II")


def decode_depth(message: Any) -> Array:
    """An Image or a CompressedImage, from rclpy or from a bag, as (H, W) float32 metres with NaN where unknown."""
    encoding, _, transport = encoding_of(message).lower().partition(";")
    if encoding not in _SAMPLES:
        raise VidrecError(f"the encoding {encoding_of(message)!r} is not depth; publish 16UC1 or 32FC1")
    if not hasattr(message, "format"):
        sample = np.dtype((">" if message.is_bigendian else "<") + _SAMPLES[encoding])
        values = raw_rows(message, sample.itemsize).view(sample)
        return _valid(values.astype(np.float32)) if sample.kind == "f" else to_metres(values, MILLIMETRE)
    content = bytes(message.data)
    if transport and "compresseddepth" not in transport:  # the ordinary transport keeps 16 bits in a PNG
        return to_metres(decode_depth_file(content), MILLIMETRE)
    return _decompress(content, is_inverse=encoding == "32fc1", is_rvl="rvl" in transport)


def to_metres(counts: Array, unit: float) -> Array:
    """A count of zero means no reading."""
    metres = np.multiply(counts, np.float32(unit), dtype=np.float32)
    np.copyto(metres, np.nan, where=counts == 0)
    return metres


def to_millimetres(metres: Array) -> Array:
    """As 16UC1 holds them. What lies beyond its range is unknown."""
    counts = np.rint(metres / MILLIMETRE)
    return np.where((counts > 0) & (counts < 2**16), counts, 0).astype("<u2")


def compress_depth(metres: Array) -> bytes:
    """The data of a message in COMPRESSED_FORMAT."""
    return _HEADER.pack(0, 0, 0) + cv2.imencode(".png", to_millimetres(metres))[1].tobytes()


def _decompress(content: bytes, is_inverse: bool, is_rvl: bool) -> Array:
    if len(content) <= _HEADER.size + _RVL_SIZE.size:
        raise VidrecError("the compressedDepth message is cut short; check its publisher")
    _, a, b = _HEADER.unpack_from(content)
    payload = content[_HEADER.size :]
    if is_rvl:
        width, height = _RVL_SIZE.unpack_from(payload)
        check_size(width, height)
        counts = decode_rvl(payload[_RVL_SIZE.size :], width * height).reshape(height, width)
    else:
        counts = decode_depth_file(payload)
    if not is_inverse:
        return to_metres(counts, MILLIMETRE)
    with np.errstate(all="ignore"):
        return _valid(np.float32(a) / (to_metres(counts, 1) - np.float32(b)))


def _valid(metres: Array) -> Array:
    """In place. The infinities mean too near and too far, and some drivers write zero for no reading."""
    np.copyto(metres, np.nan, where=(metres <= 0) | (metres == np.inf))
    if np.fmin.reduce(metres[::8, ::8], axis=None) > OUT_OF_RANGE:
        raise VidrecError(f"nothing in it is nearer than {OUT_OF_RANGE:.0f} m; publish 32FC1 in metres")
    return metres
