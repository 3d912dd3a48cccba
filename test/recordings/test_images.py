import array
import struct
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
from bagwriting import RAW_ENCODINGS, Messages, difference, picture, pixels_in, write_ros2
from hypothesis import given, settings
from hypothesis import strategies as st

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings import open_recording
from vidrec_ros.recordings.images import decode_image

make = Messages()
GREY = cv2.cvtColor(cv2.cvtColor(picture(), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("encoding", RAW_ENCODINGS)
def test_every_raw_encoding_gives_the_picture(encoding, padding, tmp_path):
    message = make.raw(pixels_in(encoding, picture()), encoding, padding=padding)
    (frame,) = open_recording(write_ros2(tmp_path / "bag", [("/image", message)])).frames()
    assert difference(frame.image, GREY if encoding in ("mono8", "mono16", "8UC1") else picture()) < 1.5


@pytest.mark.parametrize("order", ["<u2", ">u2"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_mono16_keeps_its_brightness_at_any_depth_and_byte_order(bits, order):
    pixels = (GREY[..., 0].astype(int) << (bits - 8)).astype(order)
    assert difference(decode_image(make.raw(pixels, "mono16")), GREY) == 0


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("form", ["", "jpeg", "JPG", "png", "rgb8; jpeg compressed bgr8", "bgra8; png compressed "])
def test_compressed_images_are_read_whatever_their_format_string(form, suffix):
    assert difference(decode_image(make.compressed(picture(), form, suffix=suffix)), picture()) < 2


@pytest.mark.parametrize("encoding", ["bayer_gbrg8", "bgra8", "bgr16"])
def test_png_may_hold_a_mosaic_alpha_or_16_bits(encoding):
    message = make.compressed(pixels_in(encoding, picture()), f"{encoding}; png compressed ", suffix=".png")
    assert difference(decode_image(message), picture()) < 1


def test_rclpy_arrays_and_a_missing_step_are_read():
    message = replace(make.raw(picture()), data=array.array("B", picture().tobytes()), step=0)
    assert difference(decode_image(message), picture()) == 0


@pytest.mark.parametrize("size", [(320, 240), (3840, 2160), (1080, 1920)])
def test_sizes_from_qvga_to_4k_and_portrait(size):
    image = cv2.resize(picture(), size)
    assert decode_image(make.compressed(image)).shape == decode_image(make.raw(image)).shape == image.shape


def png_claiming(side):
    png = bytearray(cv2.imencode(".png", picture())[1])
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return replace(make.compressed(picture()), data=png)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (make.raw(np.ones((48, 64), np.uint16), "16UC1"), "depth"),
        (make.compressed(picture(), "16UC1; compressedDepth png"), "depth"),
        (make.raw(picture(), "hsv8"), "'hsv8' is not supported"),
        (replace(make.raw(picture()), height=49), "bytes are not a 64x49"),
        (replace(make.raw(picture()), width=50_000, height=50_000), "megapixels"),
        (make.raw(np.zeros((20, 21, 2), np.uint8), "yuyv"), "yuyv"),
        (replace(make.compressed(picture()), data=b""), "damaged"),
        (png_claiming(10_000), "megapixels"),
        (png_claiming(60_000), "megapixels"),
    ],
)
def test_bad_images_are_refused_with_the_cause(message, cause):
    with pytest.raises(VidrecError, match=cause):
        decode_image(message)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from([".jpg", ".png"]), st.integers(0, 600), st.binary(min_size=1, max_size=4))
def test_damaged_bytes_give_an_image_or_our_error(suffix, position, junk):
    data = bytearray(cv2.imencode(suffix, picture())[1])
    data[position : position + len(junk)] = junk
    try:
        assert decode_image(replace(make.compressed(picture()), data=data)).shape[2] == 3
    except VidrecError as error:
        assert "\n" not in str(error)
