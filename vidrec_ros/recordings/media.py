"""Recordings without ROS: video files and folders of images."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array
from vidrec_ros.recordings.images import check_size, decode_file
from vidrec_ros.recordings.mp4 import mp4_rotation
from vidrec_ros.recordings.recording import NOMINAL_PERIOD_NS, Decoder, Recording

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".3gp", ".wmv", ".ogv")


class Images(Recording):
    kind = "images"

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        self.files = files
        self.stamps = range(0, len(files) * NOMINAL_PERIOD_NS, NOMINAL_PERIOD_NS)

    def _decoders(self) -> Iterator[Decoder]:
        return (partial(_read_image, file) for file in self.files)


def _read_image(path: Path) -> Array:
    try:
        return decode_file(path.read_bytes())
    except (OSError, VidrecError) as error:
        raise VidrecError(f"{path.name}: {error}") from error


class Video(Recording):
    kind = "video"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._rotation = mp4_rotation(path)
        with self._capture() as capture:
            rate, promised = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
            try:
                check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
            except VidrecError as error:
                raise VidrecError(f"{path}: {error}") from error
            capture.set(cv2.CAP_PROP_FORMAT, -1)  # count packets without decoding: a header's count is often a guess
            count = sum(1 for _ in iter(capture.grab, False))
        if not count:
            raise VidrecError(f"{path}: the video has no frames; copy or record it again")
        if count < 0.95 * promised - 1:
            self.warn(f"the video may be cut short: {count} of {promised:.0f} frames are there")
        period = round(1e9 / rate) if 0.01 < rate < 1000 else NOMINAL_PERIOD_NS
        self.stamps = range(0, count * period, period)

    @contextmanager
    def _capture(self) -> Iterator[cv2.VideoCapture]:
        # An absolute path, or FFmpeg takes what stands before a colon for a protocol.
        capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        try:
            if not capture.isOpened():
                raise VidrecError(f"{self.path}: is damaged, or is no bag, video or image; copy or record it again")
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, int(self._rotation is None))
            yield capture
        finally:
            capture.release()

    def _decoders(self) -> Iterator[Decoder]:
        with self._capture() as capture:
            for _ in self.stamps:
                yield partial(_retrieve, capture, capture.grab(), self._rotation)


def _retrieve(capture: cv2.VideoCapture, grabbed: bool, rotation: int | None) -> Array:
    if not grabbed or (image := capture.retrieve()[1]) is None:
        raise VidrecError("the video cannot be decoded; convert it to H.264")
    return image if rotation is None else cv2.rotate(image, rotation)
