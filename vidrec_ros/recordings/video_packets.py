"""H.264 and HEVC, one packet a message. After a loss there is no picture until the next keyframe."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any

from vidrec_ros.recordings.h264 import SHORTEST_CYCLE, FrameCount
from vidrec_ros.recordings.images import MAX_PIXELS
from vidrec_ros.tf.buffer import stamp_of

MAX_HELD = 32  # messages that a decoder may hold back
TIMED = 5  # messages that give the rate
MAX_REORDERING_NS = 2 * 10**9  # stamps that go back further have started again


@dataclass(frozen=True, eq=False)
class Picture:
    """A frame of video, which stands in for an image message."""

    header: Any
    frame: Any  # PyAV's


class VideoDecoder:
    def __init__(self, codec: str) -> None:
        import av  # it takes long to load

        self.skipped = 0  # messages that gave no picture, after the first that did
        self._codec: Any = av.CodecContext.create(codec, "r")
        self._codec.options = {"max_pixels": str(MAX_PIXELS)}
        if codec == "hevc":  # or it skips a picture that it cannot place, and builds the next on an older one
            self._codec.options["err_detect"] = "explode"
        self._codec.thread_count = 1
        self._frame_count = FrameCount()
        self._held: dict[int, Any] = {}  # the messages that have given no picture yet, by number
        self._stamps: deque[int] = deque(maxlen=SHORTEST_CYCLE)
        self._count = 0
        self._has_started = False

    def continues(self, codec: str, message: Any) -> bool:
        went_back = bool(self._stamps) and self._stamps[-1] - stamp_of(message) > MAX_REORDERING_NS
        return codec == self._codec.name and not went_back

    def decode(self, message: Any) -> list[Picture]:
        """The pictures that this message completes."""
        import av

        if not (data := bytes(message.data)):  # an empty packet would end the stream
            return []
        pictures = self.flush() if self._follows_a_loss(data, stamp_of(message)) else []
        self._stamps.append(stamp_of(message))
        self._count += 1
        self._held[self._count] = message
        self._give_up_before(self._count - MAX_HELD)
        packet = av.Packet(data)
        packet.pts = self._count
        return pictures + self._pictures(packet)

    def flush(self) -> list[Picture]:
        """The pictures that are still held back. The decoder then waits for a keyframe."""
        pictures = self._pictures(None)
        self._codec.flush_buffers()
        return pictures

    def _follows_a_loss(self, data: bytes, stamp_ns: int) -> bool:
        """HEVC's decoder withholds what lacks a reference by itself."""
        if self._codec.name != "h264":
            return False
        return self._frame_count.skips(data) or self._could_hide_a_cycle(stamp_ns)

    def _could_hide_a_cycle(self, stamp_ns: int) -> bool:
        """Whether the pause before this stamp is so long that the count of frames may have come round in it."""
        if len(self._stamps) < TIMED:
            return False
        period = (max(self._stamps) - min(self._stamps)) / (len(self._stamps) - 1)
        return 0 < (SHORTEST_CYCLE - 1) * period < stamp_ns - max(self._stamps)

    def _pictures(self, packet: Any) -> list[Picture]:
        import av

        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            # H.264's decoder also raises for a packet of parameters alone, and its losses show in the count.
            return self.flush() if packet is not None and self._codec.name == "hevc" else []
        pictures = []
        for frame in frames:
            if frame.is_corrupt:  # those that refer to it would not be flagged
                self._codec.flush_buffers()
                break
            if frame.pts in self._held:
                pictures.append(Picture(self._take_header(frame), frame))
        return pictures

    def _take_header(self, frame: Any) -> Any:
        if frame.key_frame:
            self._give_up_before(frame.pts)
        self._has_started = True
        if self._codec.has_b_frames and list(self._stamps) == sorted(self._stamps):
            # Messages come in another order than their pictures, so this driver stamps them as they leave.
            earliest = min(self._held, key=lambda number: stamp_of(self._held[number]))
            self._held[earliest], self._held[frame.pts] = self._held[frame.pts], self._held[earliest]
        return self._held.pop(frame.pts).header

    def _give_up_before(self, number: int) -> None:
        for earlier in [it for it in self._held if it < number]:
            del self._held[earlier]
            self.skipped += self._has_started
