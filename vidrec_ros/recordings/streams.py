"""A topic's images in turn, from rclpy or from a bag. H.264 and HEVC need the messages that came before."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array
from vidrec_ros.recordings.images import bits_in_use, check_size, encoding_of, read_pixels, to_8_bits
from vidrec_ros.recordings.video_packets import MAX_HELD, Picture, VideoDecoder

RAW_KIND = "sensor_msgs/msg/Image"
PACKET_KIND, FOXGLOVE_KIND = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo"
COMPRESSED_KINDS = ("sensor_msgs/msg/CompressedImage", PACKET_KIND, FOXGLOVE_KIND)
IMAGE_KINDS = (RAW_KIND, *COMPRESSED_KINDS)
TRANSPORTS = ("compressed", "ffmpeg", "foxglove")  # what image_transport appends to a topic's name
NO_PICTURE = "the video gives no picture until its next keyframe; check that no message is lost"
# A format names the codec or its encoder: "h264", "libx265", "hevc_nvenc", "h264;yuv420p;bgr8;rgb8".
_CODECS = {"264": "h264", "avc": "h264", "265": "hevc", "hevc": "hevc"}


def without_transport(topic: str) -> str:
    start, _, ending = topic.rpartition("/")
    return start if start and ending in TRANSPORTS else topic


def with_header(message: Any) -> Any:
    """Foxglove's messages have a stamp and a frame, but no header. They are given a packet's fields."""
    if message is None or hasattr(message, "header"):
        return message
    header = SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)
    return SimpleNamespace(header=header, format=message.format, data=message.data, pts=0)


def codec_of(message: Any) -> str:
    """Empty for a still image."""
    encoding = encoding_of(message).lower()
    return next((codec for word, codec in _CODECS.items() if word in encoding), "")


def pixels_of(image: Any) -> Array:
    """Of what `ImageStream.unpack` gives: BGR, in 8 or 16 bits."""
    if not isinstance(image, Picture):
        if hasattr(with_header(image), "pts"):  # only video has one
            raise VidrecError(f"the video's codec {encoding_of(image)!r} is not supported; use H.264 or HEVC")
        return read_pixels(image)
    check_size(image.frame.width, image.frame.height)
    return np.ascontiguousarray(image.frame.to_ndarray(format="bgr24"))


class ImageStream:
    """Unpack every message in order. What that gives may be decoded later, or never."""

    def __init__(self) -> None:
        self._video: VideoDecoder | None = None
        self._fruitless = 0  # messages since the last picture
        self._bits = 8

    @property
    def stalled(self) -> bool:
        """Whether video comes, and none of it can be decoded."""
        return self._fruitless > MAX_HELD

    def count_skipped(self) -> int:
        """How many messages of video have given no picture since the last call, because an earlier one was lost."""
        if self._video is None:
            return 0
        skipped, self._video.skipped = self._video.skipped, 0
        return skipped

    def unpack(self, message: Any) -> list[Any]:
        """A still image as it is. Of video, the pictures that this message completes."""
        message = with_header(message)
        if not (codec := codec_of(message)):
            self._fruitless = 0
            return [message]
        if self._video is None or not self._video.continues(codec, message):
            self._video = VideoDecoder(codec)
        pictures = self._video.decode(message)
        self._fruitless = 0 if pictures else self._fruitless + 1
        return pictures

    def flush(self) -> list[Picture]:
        """The pictures that are still held back when the stream ends."""
        return self._video.flush() if self._video else []

    def decode(self, image: Any) -> Array:
        """(H, W, 3) uint8. The bits in use only grow, so that a dark frame stays dark."""
        pixels = pixels_of(image)
        self._bits = max(self._bits, bits_in_use(pixels))
        return to_8_bits(pixels, self._bits)
