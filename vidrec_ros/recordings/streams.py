"""A topic's images in turn, from rclpy or from a bag. H.264 and HEVC need the messages that came before."""

from __future__ import annotations

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array
from vidrec_ros.recordings.images import MAX_PIXELS, bits_in_use, check_size, encoding_of, read_pixels, to_8_bits
from vidrec_ros.tf.buffer import stamp_of

RAW_KIND = "sensor_msgs/msg/Image"
PACKET_KIND, FOXGLOVE_KIND = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo"
COMPRESSED_KINDS = ("sensor_msgs/msg/CompressedImage", PACKET_KIND, FOXGLOVE_KIND)
IMAGE_KINDS = (RAW_KIND, *COMPRESSED_KINDS)
TRANSPORTS = ("compressed", "ffmpeg", "foxglove")  # what image_transport appends to a topic's name
NO_PICTURE = "the video gives no picture until its next keyframe; check that no message is lost"
MAX_HELD = 32  # messages that a decoder may hold back
MAX_REORDERING_NS = 2 * 10**9  # stamps that go back further have started again
# A format names the codec or its encoder: "h264", "libx265", "hevc_nvenc", "h264;yuv420p;bgr8;rgb8".
_CODECS = {"264": "h264", "avc": "h264", "265": "hevc", "hevc": "hevc"}


@dataclass(frozen=True, eq=False)
class Picture:
    """A frame of video, which stands in for an image message."""

    header: Any
    frame: Any  # PyAV's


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
    if image.frame.is_corrupt:
        raise VidrecError("the video is damaged; check that no message is lost")
    return np.ascontiguousarray(image.frame.to_ndarray(format="bgr24"))


class ImageStream:
    """Unpack every message in order. What that gives may be decoded later, or never."""

    def __init__(self) -> None:
        self._codec: Any = None
        self._held: dict[int, Any] = {}  # the messages that have given no picture yet, by number
        self._count = self._fruitless = 0  # messages in all, and since the last picture
        self._bits = 8

    @property
    def stalled(self) -> bool:
        """Whether video comes, and none of it can be decoded."""
        return self._fruitless > MAX_HELD

    def unpack(self, message: Any) -> list[Any]:
        """A still image as it is. Of video, the pictures that this message completes."""
        message = with_header(message)
        if not (name := codec_of(message)):
            self._fruitless = 0
            return [message]

        import av  # it takes long to load

        went_back = any(stamp_of(held) - stamp_of(message) > MAX_REORDERING_NS for held in self._held.values())
        if self._codec is None or self._codec.name != name or went_back:
            self._codec, self._held = av.CodecContext.create(name, "r"), {}
            self._codec.options = {"max_pixels": str(MAX_PIXELS)}
            self._codec.thread_count = 1
        self._fruitless += 1
        if not len(message.data):  # an empty packet would end the stream
            return []
        packet = av.Packet(bytes(message.data))
        packet.pts = self._count = self._count + 1
        self._held[self._count] = message
        self._held.pop(self._count - MAX_HELD, None)
        return self._pictures(packet)

    def flush(self) -> list[Picture]:
        """The pictures that are still held back when the stream ends."""
        return self._pictures(None) if self._codec else []

    def decode(self, image: Any) -> Array:
        """(H, W, 3) uint8. The bits in use only grow, so that a dark frame stays dark."""
        pixels = pixels_of(image)
        self._bits = max(self._bits, bits_in_use(pixels))
        return to_8_bits(pixels, self._bits)

    def _pictures(self, packet: Any) -> list[Picture]:
        import av

        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self._held.pop(self._count, None)
            return []
        if frames:
            self._fruitless = 0
        return [Picture(self._take_header(frame), frame) for frame in frames if frame.pts in self._held]

    def _take_header(self, frame: Any) -> Any:
        if frame.key_frame:  # what came before it will give no picture now
            self._held = {number: it for number, it in self._held.items() if number >= frame.pts}
        if self._codec.has_b_frames:
            # Messages then come in another order than their pictures, and some drivers stamp them as they leave.
            earliest = min(self._held, key=lambda number: stamp_of(self._held[number]))
            self._held[earliest], self._held[frame.pts] = self._held[frame.pts], self._held[earliest]
        return self._held.pop(frame.pts).header
