"""What all recordings share: frames, labels and warnings."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame, Label
from vidrec_ros.geometry import Array, Box, Camera, Pose
from vidrec_ros.recordings.images import bits_in_use, to_8_bits
from vidrec_ros.recordings.labels import Row, label_path, read_rows
from vidrec_ros.recordings.timing import Timing
from vidrec_ros.tf.buffer import TransformBuffer

NOMINAL_PERIOD_NS = 10**9 // 30  # for frames that come without times
Decoder = Callable[[], Array]  # BGR, in 8 or 16 bits


def visible_entries(folder: Path) -> list[Path]:
    """A folder's entries in natural order (2 before 10), without hidden ones."""

    def order(path: Path) -> tuple[list[str | int], str]:
        pieces = re.split(r"(\d+)", path.stem.lower())
        return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name

    return sorted((path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))), key=order)


class Recording(ABC):
    """Holds no open file and no image, so it can be sent to another process."""

    kind: str
    stills = False  # whether its frames have nothing to do with each other

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stamps: Sequence[int] = ()  # nanoseconds, one for each frame
        self.frame_id = ""
        self.tf = TransformBuffer()
        self.fixed_frame: str | None = None
        self.why_no_tf = "it holds no TF; record a bag with /tf and /tf_static"  # "" when there is a fixed frame
        self.why_uncalibrated = "it holds no camera_info; record a bag with that topic"  # "" when calibrated
        self.has_depth = False  # whether any frame may have it
        self.timing = Timing()
        self.misfit = ""  # why its TF cannot go with its images, as for a body frame
        self._warnings: list[str] = []
        self._why_no_camera = ""  # where there is a calibration, but it cannot be right
        self._skipped: dict[int, str] = {}

    @property
    def warnings(self) -> list[str]:
        """One line each, with the path. Bad frames are added as `frames` meets them."""
        lines = list(self._warnings)
        if self._skipped:
            first = min(self._skipped)
            lines.append(f"skipped {len(self._skipped)} bad frame(s); in frame {first}, {self._skipped[first]}")
        return [f"{self.path}: {line}" for line in lines]

    def warn(self, line: str) -> None:
        if line not in self._warnings:
            self._warnings.append(line)

    def label_rows(self) -> Iterator[Row]:
        path = label_path(self.path)
        return read_rows(path, len(self.stamps)) if path else iter(())

    @cached_property
    def labels(self) -> dict[int, Label]:
        """By frame, for a recording of one object."""
        labels: dict[int, Label] = {}
        for row in self.label_rows():
            if (label := row.label) != Label() and labels.setdefault(row.frame, label) != label:
                raise row.error(f"frame {row.frame} has two different labels; keep one")
        return labels

    def hints(self) -> dict[int, list[Box]]:
        """The label file's boxes by frame; a frame may have several."""
        boxes: dict[int, list[Box]] = {}
        for row in self.label_rows():
            if box := row.label.box:
                boxes.setdefault(row.frame, []).append(box)
        if not boxes:
            raise VidrecError(f"{self.path}: has no boxes; put a CSV with frame, x, y, width, height beside it")
        return boxes

    def camera_pose(self, stamp_ns: int) -> Pose | None:
        """fixed_from_camera, or None where TF does not give it."""
        return None if self.fixed_frame is None else self.tf.find(self.fixed_frame, self.frame_id, stamp_ns)

    def calibration_of(self, index: int) -> Hashable:
        """Equal for frames that have one calibration, and so one size."""
        return None

    def frames(self, only: Container[int] | None = None) -> Iterator[Frame]:
        """Stream the frames, or those numbered in `only`. A bad frame is skipped, and keeps its number."""
        wanted = [index for index in range(len(self.stamps)) if only is None or index in only]
        for index, decode in zip(range(max(wanted, default=-1) + 1), self._decoders(), strict=False):
            if only is not None and index not in only:
                continue
            try:
                image = decode()
            except VidrecError as error:
                self._skipped[index] = str(error)
                continue
            yield self._frame(index, image if image.dtype == np.uint8 else to_8_bits(image, self._bits))
        if len(self._skipped) == len(self.stamps):
            raise VidrecError(f"{self.path}: no frame can be read: {self._skipped[0]}")

    @cached_property
    def _bits(self) -> int:
        """In use in any of its 16-bit images, so that a dark one stays dark."""
        bits = 8
        for decode in self._decoders():
            with suppress(VidrecError):
                bits = max(bits, bits_in_use(decode()))
            if bits == 16:
                break
        return bits

    @abstractmethod
    def _decoders(self) -> Iterator[Decoder]:
        """For each frame in turn, a function that decodes it."""

    def _frame(self, index: int, image: Array) -> Frame:
        stamp = self.stamps[index]
        is_fixed = self.fixed_frame is not None and self.tf.newest(self.fixed_frame, self.frame_id) is None
        camera, pose = self._camera(stamp, image), self.camera_pose(stamp)
        doubt = self.timing.doubt(self.tf, self.fixed_frame, self.frame_id, stamp) if self.fixed_frame else ""
        frame = Frame(image, stamp, index, camera, None if doubt else pose, self.frame_id, camera_is_fixed=is_fixed)
        return replace(frame, doubt=doubt if camera else self._why_no_camera)

    def _camera(self, stamp_ns: int, image: Array) -> Camera | None:
        return None
