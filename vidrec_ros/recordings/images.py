"""Image messages and image files to BGR."""

from __future__ import annotations

import io
import warnings
from typing import Any

import cv2
import numpy as np
from PIL import Image

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array

MAX_PIXELS = 8192 * 8192
MIN_SIDE, MAX_SIDE = 16, 16384
MAX_ASPECT = 20

# ROS names a Bayer pattern by its first row, and OpenCV by its second.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
_LAYOUTS = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    **{name: (1, conversion) for name, conversion in _BAYER.items()},
}
# Bytes per sample, samples per pixel, and the conversion to BGR.
_ENCODINGS = {
    **{f"{name}{8 * size}": (size, *layout) for name, layout in _LAYOUTS.items() for size in (1, 2)},
    **{"8uc1": (1, *_LAYOUTS["mono"]), "8uc3": (1, *_LAYOUTS["bgr"]), "8uc4": (1, *_LAYOUTS["bgra"])},
    **dict.fromkeys(("uyvy", "yuv422"), (1, 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), (1, 2, cv2.COLOR_YUV2BGR_YUYV)),
}
# Rows of luma, then of interleaved chroma. None: the chroma is not subsampled, which OpenCV cannot convert.
_SEMI_PLANAR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21, "nv24": None}


def decode_image(message: Any) -> Array:
    """A lone Image or CompressedImage, from rclpy or from a bag, as (H, W, 3) uint8 BGR."""
    pixels = read_pixels(message)
    return to_8_bits(pixels, bits_in_use(pixels))


def read_pixels(message: Any) -> Array:
    """(H, W, 3) BGR, in 8 or 16 bits as the message has them."""
    if is_depth(message):
        raise VidrecError(f"the image holds depth ({encoding_of(message)}); choose the colour camera's topic")
    try:
        if not hasattr(message, "format"):
            return _decode_semi_planar(message) if message.encoding.lower() in _SEMI_PLANAR else _decode_raw(message)
        # Calibration describes the sensor's rows and columns, so an EXIF orientation must not turn them.
        image = _decompress(message.data, cv2.IMREAD_IGNORE_ORIENTATION)
        # "bayer_rggb8; jpeg compressed mono8" was made grey before it was compressed.
        mosaic = None if "mono" in message.format else _BAYER.get(message.format[:10])
        return _to_bgr(image, (mosaic or cv2.COLOR_GRAY2BGR) if image.ndim == 2 else None)
    except cv2.error as error:
        raise VidrecError(f"the image is not valid {encoding_of(message)}; check the camera's driver") from error


def decode_file(content: bytes, upright: bool = True) -> Array:
    """A still image, as `read_pixels` gives them. `upright` follows its EXIF data, which no calibration would fit."""
    if content[4:8] == b"ftyp":
        return _decode_heif(content)
    image = _decompress(content, 0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    return _to_bgr(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else None)


def bits_in_use(pixels: Array) -> int:
    """Sensors put 10, 12 or 14 bits in a 16-bit image, and the message does not say how many."""
    return 8 if pixels.dtype == np.uint8 else max(8, (int(pixels.max()).bit_length() + 1) // 2 * 2)


def to_8_bits(pixels: Array, bits: int) -> Array:
    return pixels if pixels.dtype == np.uint8 else (pixels >> (bits - 8)).astype(np.uint8)


def decode_depth_file(content: bytes) -> Array:
    """(H, W) uint16, in the file's own unit."""
    try:
        counts = _decompress(content, cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error as error:
        raise VidrecError("the image is damaged; check its source") from error
    if counts.dtype != np.uint16 or counts.ndim != 2:
        raise VidrecError("the image is not one channel of 16 bits")
    return counts


def encoding_of(message: Any) -> str:
    return message.format if hasattr(message, "format") else message.encoding


def is_depth(message: Any) -> bool:
    encoding = encoding_of(message).lower()
    return "compresseddepth" in encoding or encoding.startswith(("16uc1", "16sc1", "32fc1", "64fc1"))


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or min(width, height) < MIN_SIDE:
        limits = f"from {MIN_SIDE} pixels a side to {MAX_PIXELS // 10**6} megapixels"
        raise VidrecError(f"the image is {width}x{height}; give images {limits}")
    if max(width, height) > min(MAX_SIDE, MAX_ASPECT * min(width, height)):
        limits = f"at most {MAX_SIDE} pixels long, and {MAX_ASPECT} times as long as wide"
        raise VidrecError(f"the image is {width}x{height}; give images {limits}")


def raw_rows(message: Any, pixel_bytes: int) -> Array:
    """The bytes of an Image's rows, without their padding."""
    check_size(message.width, message.height)
    row, height, data = message.width * pixel_bytes, message.height, np.frombuffer(message.data, np.uint8)
    step = row if len(data) == row * height else message.step  # some drivers leave `step` wrong
    if step < row or len(data) < step * height:
        raise _wrong_length(message)
    return np.ascontiguousarray(data[: step * height].reshape(height, step)[:, :row])


def _decode_raw(message: Any) -> Array:
    if (layout := _ENCODINGS.get(message.encoding.lower())) is None:
        raise VidrecError(f"the encoding {message.encoding!r} is not supported; publish rgb8, bgr8, mono8 or JPEG")
    size, channels, conversion = layout
    width, height = message.width, message.height
    if channels == 2 and width % 2:  # OpenCV 4.6 would write past the row's end
        raise VidrecError(f"a {message.encoding} image cannot be {width} pixels wide; check the driver")
    pixels = raw_rows(message, channels * size)
    if size == 2:
        pixels = pixels.view(">u2" if message.is_bigendian else "<u2").astype(np.uint16)
    return _to_bgr(pixels.reshape(height, width, channels), conversion)


def _decode_semi_planar(message: Any) -> Array:
    conversion = _SEMI_PLANAR[message.encoding.lower()]
    width, height, data = message.width, message.height, np.frombuffer(message.data, np.uint8)
    check_size(width, height)
    rows = 3 * height if conversion is None else 3 * height // 2
    # Some drivers make `step` times `height` the data's length, as for a packed encoding.
    step = message.step if width <= message.step <= len(data) // rows else len(data) // rows
    if step < width or (conversion is not None and (width % 2 or height % 2)):
        raise _wrong_length(message)
    planes = data[: step * rows].reshape(rows, step)
    if conversion is not None:
        return cv2.cvtColor(np.ascontiguousarray(planes[:, :width]), conversion)

    import av  # it takes long to load

    chroma = planes[height:].reshape(height, step, 2)[:, :width]
    yuv = np.stack([planes[:height, :width], chroma[..., 0], chroma[..., 1]])
    return np.ascontiguousarray(av.VideoFrame.from_ndarray(yuv, "yuv444p").to_ndarray(format="bgr24"))


def _wrong_length(message: Any) -> VidrecError:
    image = f"{message.width}x{message.height} {message.encoding} image"
    return VidrecError(f"{len(message.data)} bytes are not a {image}; check the driver")


def _decode_heif(content: bytes) -> Array:
    """Whole and upright: a phone stores tiles, and a turn."""
    import pillow_heif

    try:
        photo = pillow_heif.open_heif(io.BytesIO(content))
        check_size(*photo.size)
        return cv2.cvtColor(np.asarray(photo.to_pillow().convert("RGB")), cv2.COLOR_RGB2BGR)
    except (ValueError, EOFError, SyntaxError, RuntimeError, OSError) as error:
        raise VidrecError("the image is damaged, or is not HEIC; check its source") from error


def _decompress(content: Any, flags: int) -> Array:
    damaged = VidrecError("the image is damaged, or is not JPEG or PNG; check its source")
    try:
        # Pillow reads only the header, so that a huge image is refused before it is allocated.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            check_size(*Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")).size)
    except Image.DecompressionBombError as error:
        raise VidrecError(f"the image is too large; give at most {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, ValueError) as error:
        raise damaged from error
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | flags)
    if image is None or image.dtype.kind != "u":
        raise damaged
    return image


def _to_bgr(pixels: Array, conversion: int | None) -> Array:
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
