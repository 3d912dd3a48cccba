"""Recordings without ROS: video files and folders of images."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array
from vidrec_ros.recordings.images import check_size, decode_file
from vidrec_ros.recordings.recording import NOMINAL_PERIOD_NS, Decoder, Recording

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".heic", ".heif")
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".3gp", ".wmv", ".ogv")
_ANTICLOCKWISE = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Images(Recording):
    kind = "images"

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        self.files = files
        self.stamps = range(0, len(files) * NOMINAL_PERIOD_NS, NOMINAL_PERIOD_NS)

    def _decoders(self) -> Iterator[Decoder]:
        return (partial(read_image, file) for file in self.files)


def read_image(path: Path, upright: bool = True) -> Array:
    try:
        return decode_file(path.read_bytes(), upright)
    except (OSError, VidrecError) as error:
        raise VidrecError(f"{path.name}: {error}") from error


class Video(Recording):
    kind = "video"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._stream() as stream:
            rate, promised = stream.average_rate or stream.guessed_rate or 0, stream.frames
            try:
                check_size(stream.width, stream.height)
            except VidrecError as error:
                raise VidrecError(f"{path}: {error}") from error
            # A header's count is often a guess. A trimmed video keeps packets that it doesn't show.
            shown = [not packet.is_discard for packet in stream.container.demux(stream) if packet.size]
        if not any(shown):
            raise VidrecError(f"{path}: the video has no frames; copy or record it again")
        if len(shown) < 0.95 * promised - 1:
            self.warn(f"the video may be cut short: {len(shown)} of {promised} frames are there")
        period = round(1e9 / rate) if 0.01 < rate < 1000 else NOMINAL_PERIOD_NS
        self.stamps = range(0, sum(shown) * period, period)

    @contextmanager
    def _stream(self) -> Iterator[Any]:
        import av  # it takes long to load, and bags don't need it

        try:
            # An absolute path, or FFmpeg takes what stands before a colon for a protocol.
            with av.open(str(self.path.resolve()), metadata_errors="replace") as container:
                if not (container.streams.video and container.streams.video[0].codec_context):
                    raise VidrecError(f"{self.path}: holds no video that can be decoded; convert it to H.264")
                yield container.streams.video[0]
        except av.FFmpegError as error:
            raise VidrecError(
                f"{self.path}: is damaged, or is no bag, video or image; copy or record it again"
            ) from error

    def _decoders(self) -> Iterator[Decoder]:
        with self._stream() as stream:
            pictures = _pictures(stream)
            for _ in self.stamps:
                yield partial(_upright, next(pictures, None))


def _pictures(stream: Any) -> Iterator[Any]:
    """None for each that is damaged, so that the rest keep their numbers."""
    import av

    stream.thread_type = "AUTO"
    for packet in stream.container.demux(stream):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            yield None


def _upright(picture: Any) -> Array:
    if picture is None:
        raise VidrecError("the video cannot be decoded; convert it to H.264")
    image, quarters = picture.to_ndarray(format="bgr24"), round(picture.rotation / 90) % 4
    return cv2.rotate(image, _ANTICLOCKWISE[quarters]) if quarters else np.ascontiguousarray(image)
