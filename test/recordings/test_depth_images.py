"""Depth messages in every format, and damaged ones."""

import struct
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
import pytest
from bagwriting import START_NS, Messages

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings.depth_images import COMPRESSED_FORMAT, compress_depth, decode_depth

make = Messages()


def counts_of(seed):
    """With holes, small steps and the largest ones."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(600, 600 + 4 ** (seed % 8), (16, 20)).astype(np.uint16)
    counts[rng.random(counts.shape) < rng.random()] = 0
    counts[3, 4:6] = 1, 2**16 - 1
    return counts


def metres_of(counts):
    return np.where(counts > 0, counts / 1000, np.nan)


def rvl(counts):
    """The code as the paper gives it, one nibble at a time."""
    runs = [[], *(list(run) for _, run in groupby(counts.ravel().tolist(), bool))][0 if counts.flat[0] else 1 :]
    numbers, previous = [], 0
    for run in runs + [[]] * (len(runs) % 2):
        numbers.append(len(run))
        for value in filter(None, run):
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
    digits = ""
    for number in numbers:
        *low, high = reversed(f"{number:o}")
        digits += "".join(f"{int(digit) + 8:x}" for digit in low) + high
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *counts.shape[::-1], *words)


def message_of(form, data):
    return make.new("sensor_msgs/CompressedImage", make.header(START_NS), form, np.frombuffer(data, np.uint8))


def compressed(form, counts, a=0.0, b=0.0):
    payload = rvl(counts) if "rvl" in form else cv2.imencode(".png", counts)[1].tobytes()
    return message_of(form, struct.pack("<iff", 0, a, b) + payload)


def assert_depth(message, expected, tolerance=1e-6):
    depth = decode_depth(message)
    assert depth.dtype == np.float32
    np.testing.assert_allclose(depth, expected, rtol=tolerance)


@pytest.mark.parametrize("seed", range(16))
def test_16_bits_are_millimetres_with_zero_for_unknown(seed):
    counts = counts_of(seed)
    for message in (
        make.raw(counts, "16UC1"),
        make.raw(counts.astype(">u2"), "mono16", padding=3),
        make.compressed(counts, "16UC1; png compressed ", suffix=".png"),
        message_of(COMPRESSED_FORMAT, compress_depth(metres_of(counts))),
        *(compressed(f"16UC1{ending}", counts) for ending in ("", "; compressedDepth", "; compressedDepth rvl")),
    ):
        assert_depth(message, metres_of(counts))


@pytest.mark.parametrize("order", "<>")
def test_floats_are_metres_and_only_finite_positive_ones_count(order):
    metres = np.full((16, 20), 0.75, f"{order}f4")
    metres[0, :5] = np.nan, np.inf, -np.inf, 0, -1
    expected = np.full((16, 20), 0.75)
    expected[0, :5] = np.nan
    assert_depth(make.raw(metres, "32FC1"), expected)


@pytest.mark.parametrize("method", ["png", "rvl"])
def test_compressed_floats_are_inverse_depth(method):
    metres = np.random.default_rng(0).uniform(0.2, 3, (16, 20))
    metres[2] = np.nan
    a = 100 * 101  # the transport's defaults: a quantisation of 100, and at most 10 m
    b = 1 - a / 10
    counts = np.nan_to_num(a / metres + b).astype(np.uint16)
    assert_depth(compressed(f"32FC1; compressedDepth {method}", counts, a, b), metres, 1e-3)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (make.raw(np.ones((16, 20), np.uint8), "mono8"), "'mono8' is not depth"),
        (make.raw(np.full((16, 20), 700, np.float32), "32FC1"), "publish 32FC1 in metres"),
        (make.compressed(np.ones((16, 20), np.uint8), "16UC1; jpeg compressed mono8"), "not one channel of 16 bits"),
        (message_of(COMPRESSED_FORMAT, b"short"), "cut short"),
        (message_of("16UC1; compressedDepth rvl", bytes(12) + b"\xff" * 20), "give images from"),
    ],
)
def test_what_is_not_depth_is_refused_with_its_cause(message, cause):
    with pytest.raises(VidrecError, match=cause):
        decode_depth(message)


@pytest.mark.parametrize("method", ["png", "rvl"])
def test_damaged_messages_give_an_image_or_a_clear_error(method):
    rng, whole = np.random.default_rng(0), compressed(f"32FC1; compressedDepth {method}", counts_of(3), 10100, -1009)
    for _ in range(200):
        with pytest.raises(VidrecError):
            decode_depth(replace(whole, data=whole.data[: rng.integers(len(whole.data) - 20)]))
        data = whole.data.copy()
        data[rng.integers(len(data), size=3)] = rng.integers(256, size=3)
        with suppress(VidrecError):
            depth = decode_depth(replace(whole, data=data))
            assert (np.isnan(depth) | (np.isfinite(depth) & (depth > 0))).all()
