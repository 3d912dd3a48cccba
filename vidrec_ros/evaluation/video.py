"""An annotated video of a replay."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from vidrec_ros.drawing import annotate, letterbox
from vidrec_ros.errors import VidrecError
from vidrec_ros.evaluation.replay import Watcher
from vidrec_ros.files import replacing
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.recordings import Recording, open_recording

# The encoders that every build of OpenCV has.
_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}


@contextmanager
def annotated_video(path: Path) -> Iterator[Watcher]:
    """Yield a watcher that adds each frame. The video has the size and rate of the first recording."""
    if (codec := _CODECS.get(path.suffix.lower())) is None:
        raise VidrecError(f"{path}: is not a known kind of video; end the name in {', '.join(_CODECS)}")
    writer, size, written = cv2.VideoWriter(), (0, 0), 0

    def add(recording: Recording, frame: Frame, objects: list[ObjectPose]) -> None:
        nonlocal size, written
        if not written:
            size = frame.image.shape[1] // 2 * 2, frame.image.shape[0] // 2 * 2
            period = np.median(np.diff(recording.stamps)) if len(recording.stamps) > 1 else 1e9
            rate = round(float(np.clip(1e9 / max(period, 1), 1, 120)), 2)
            writer.open(str(scratch), cv2.VideoWriter.fourcc(*codec), rate, size)
        writer.write(letterbox(annotate(frame, objects), *size))
        written += 1

    with replacing(path) as scratch:
        try:
            yield add
        finally:
            writer.release()
        try:  # OpenCV does not report a failed write
            complete = len(open_recording(scratch).stamps) == written
        except VidrecError:
            complete = False
        if not complete:
            raise OSError("the video is incomplete")
