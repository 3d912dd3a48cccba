"""`vidrec inspect`."""

from __future__ import annotations

import math
import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from vidrec_ros.cli.arguments import settings_from
from vidrec_ros.cli.console import print_warnings
from vidrec_ros.errors import VidrecError
from vidrec_ros.files import write_file
from vidrec_ros.geometry import turn_between
from vidrec_ros.objects.archive import is_model, load_model
from vidrec_ros.objects.model import Model
from vidrec_ros.recordings import Recording, open_recording
from vidrec_ros.recordings.bags import Bag, survey
from vidrec_ros.recordings.opening import bag_files
from vidrec_ros.recordings.topics import Topic
from vidrec_ros.settings import SourceSettings

Lines = Iterator[tuple[str, str]]
MIN_FRAMES = 10
MIN_TURN_DEG = 20


def run(args: Namespace) -> None:
    if is_model(args.path):
        lines = _model(load_model(args.path), args.path, args.output)
    else:
        lines = _recording(args.path, settings_from(args, SourceSettings()))
    for name, text in lines:
        print(f"{name:13}{text}")


def _model(model: Model, path: Path, folder: Path | None) -> Lines:
    yield "Model", f"{path} ({path.stat().st_size / 1e6:.1f} MB)"
    yield "Settings", ", ".join(f"{name}={value}" for name, value in asdict(model.settings).items())
    for taught in model.classes:
        yield "Class", f"{taught.name}: {', '.join(taught.facts())}"
    yield from _pictures(model, folder or path.parent, path.stem)


def _pictures(model: Model, folder: Path, stem: str) -> Lines:
    from vidrec_ros.evaluation.manifolds import draw_class  # Matplotlib takes long to load

    for taught in model.classes:
        name = re.sub(r"[/\\%\0]", lambda match: f"%{ord(match[0]):02X}", taught.name)
        for kind, png in draw_class(taught, model.settings).items():
            write_file(path := folder / f"{stem}-{name}-{kind}.png", png)
            yield kind.capitalize(), str(path)


def _recording(path: Path, source: SourceSettings) -> Lines:
    try:
        recording = open_recording(path, source)
    except VidrecError as error:
        # A bag without a usable camera is the one whose topics a user most needs to see.
        if not (topics := survey(bag_files(path), lambda line: None)[0]):
            raise
        yield from _topics(topics)
        yield "Can teach", f"no: {error}"
        return
    if isinstance(recording, Bag):
        yield from _topics(recording.topics)
        yield "Camera", f"{recording.image_topic.name}, in frame {recording.frame_id!r}"
    try:
        yield from _contents(recording)
    except VidrecError as error:
        yield "Can teach", f"no: {error}"
    print_warnings(recording.warnings)


def _topics(topics: list[Topic]) -> Lines:
    for topic in sorted(topics, key=lambda topic: topic.name):
        yield "Topic", f"{topic.name}: {topic.count} x {topic.kind}" + f" ({topic.encoding})" * bool(topic.encoding)


def _contents(recording: Recording) -> Lines:
    frame, count = next(recording.frames(), None), len(recording.stamps)
    if frame is None:
        raise VidrecError("no frame can be read")
    timing = "" if recording.kind == "images" else f" in {np.ptp(recording.stamps) / 1e9:.1f} s"
    yield "Frames", f"{count} of {frame.image.shape[1]}x{frame.image.shape[0]}{timing} ({recording.kind})"
    if frame.camera:
        lens = "fisheye" if frame.camera.fisheye else "distorted" if frame.camera.distortion.any() else "no distortion"
        yield "Calibration", f"focal length {frame.camera.focal:.1f} px, {lens}"
    else:
        yield "Calibration", f"none: {recording.why_uncalibrated}"

    poses = [pose for pose in map(recording.camera_pose, recording.stamps) if pose is not None]
    turn = max((math.degrees(turn_between(poses[0], pose)) for pose in poses), default=0.0)
    if poses:
        reach = max(math.dist(poses[0][:3, 3], pose[:3, 3]) for pose in poses)
        motion = f"the camera moves up to {reach:.2f} m and {turn:.0f}° from its start"
        yield "TF", f"fixed frame {recording.fixed_frame!r}, for {len(poses)} frames; {motion}"
    else:
        yield "TF", f"none: {recording.why_no_tf}"

    angles = sum(label.viewpoint is not None for label in recording.labels.values())
    boxes = sum(label.box is not None for label in recording.labels.values())
    yield "Labels", f"{angles} frames with angles, {boxes} with a box" if recording.labels else "none"
    yield "Can teach", _verdict(recording, turn, angles > 0)


def _verdict(recording: Recording, turn_deg: float, has_angles: bool) -> str:
    """From what is recorded. Whether an object can be told from its background shows only in teaching."""
    metric = recording.fixed_frame and not recording.why_uncalibrated
    if metric and turn_deg >= MIN_TURN_DEG and len(recording.stamps) >= MIN_FRAMES:
        return "yes: class, viewpoint and metric pose"
    if has_angles:
        return "yes: class, and viewpoint from the labels; no metric pose"
    if len(recording.stamps) < MIN_FRAMES:
        return "no: too few frames; record while the camera circles the object, or give labels"
    if metric:
        return "no: the camera hardly turns; circle the object, or name a turntable's frame with --fixed-frame"
    return "yes: class and view clusters; angles need labels, or TF and a calibration"
