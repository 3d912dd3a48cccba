"""`vidrec inspect`."""

from __future__ import annotations

import math
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from vidrec_ros.cli.arguments import settings_from
from vidrec_ros.cli.console import print_warnings
from vidrec_ros.errors import VidrecError
from vidrec_ros.files import file_safe, replacing, write_file
from vidrec_ros.geometry import turn_between
from vidrec_ros.objects.archive import is_model, load_model
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.recordings import Recording, open_recording
from vidrec_ros.recordings.bags import Bag, survey
from vidrec_ros.recordings.bop import BopScene
from vidrec_ros.recordings.bop_files import object_name
from vidrec_ros.recordings.opening import bag_files
from vidrec_ros.recordings.topics import Topic
from vidrec_ros.settings import SourceSettings
from vidrec_ros.teaching.overwriting import check_outputs
from vidrec_ros.teaching.poses.from_tf import is_posed

Lines = Iterator[tuple[str, str]]
DEPTH_TRIES = 30  # frames; calibration and TF may begin after the images


def run(args: Namespace) -> None:
    if is_model(args.path):
        lines = _model(load_model(args.path), args.path, args.output or args.path.parent, args.meshes)
    else:
        lines = _recording(args.path, settings_from(args, SourceSettings()))
    for name, text in lines:
        print(f"{name:13}{text}")


def _model(model: Model, path: Path, folder: Path, mesh_format: str | None) -> Lines:
    yield "Model", f"{path} ({path.stat().st_size / 1e6:.1f} MB)"
    yield "Settings", ", ".join(f"{name}={value}" for name, value in asdict(model.settings).items())
    for taught in model.classes:
        yield "Class", f"{taught.name}: {', '.join(taught.facts())}"
        yield "Verdict", taught.verdict
        yield from (("Doubt", doubt) for doubt in taught.doubts or ())
        yield from (("Resting pose", line) for line in _resting_poses(taught))
    yield from _pictures(model, folder, path.stem)
    if mesh_format:
        yield from _meshes(model, folder, path.stem, mesh_format)


def _resting_poses(taught: ObjectModel) -> Iterator[str]:
    recorded = {taught.resting_pose_with(up) for up in taught.taught_ups}
    for number, pose in enumerate(taught.resting_poses):
        x, y, z = pose[2, :3].round(2) + 0.0  # no minus before a zero
        yield f"{number}: with ({x:.2f}, {y:.2f}, {z:.2f}) up" + ", as it was taught" * (number in recorded)


def _meshes(model: Model, folder: Path, stem: str, kind: str) -> Lines:
    from trimesh import Trimesh

    from vidrec_ros.teaching.shape.from_views import mesh_of

    for taught in model.classes:
        if (mesh := mesh_of(taught)) is None:
            yield "Mesh", f"none for {taught.name}: teach it with TF and a calibration"
            continue
        with replacing(path := _export_path(folder, stem, taught, f".{kind}")) as scratch:
            Trimesh(mesh.vertices, mesh.faces, vertex_colors=mesh.colours[:, ::-1], process=False).export(scratch)
        yield "Mesh", str(path)


def _pictures(model: Model, folder: Path, stem: str) -> Lines:
    from vidrec_ros.evaluation.manifolds import draw_class  # Matplotlib takes long to load

    for taught in model.classes:
        for kind, png in draw_class(taught, model.settings).items():
            write_file(path := _export_path(folder, stem, taught, f"-{kind}.png"), png)
            yield kind.capitalize(), str(path)


def _export_path(folder: Path, stem: str, taught: ObjectModel, ending: str) -> Path:
    path = folder / f"{stem}-{file_safe(taught.name)}{ending}"
    check_outputs([path], [])
    return path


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
    timing = "" if recording.kind == "images" or recording.stills else f" in {np.ptp(recording.stamps) / 1e9:.1f} s"
    yield "Frames", f"{count} of {frame.image.shape[1]}x{frame.image.shape[0]}{timing} ({recording.kind})"
    if frame.camera:
        lens = "fisheye" if frame.camera.fisheye else "distorted" if frame.camera.distortion.any() else "no distortion"
        yield "Calibration", f"focal length {frame.camera.focal:.1f} px, {lens}"
    else:
        yield "Calibration", f"none: {recording.why_uncalibrated}"
    if isinstance(recording, Bag):
        yield "Depth", _bag_depth(recording)
    elif frame.depth is not None:
        yield "Depth", f"known for {np.isfinite(frame.depth).mean():.0%} of the first frame"
    if isinstance(recording, BopScene):
        objects = ", ".join(map(object_name, recording.obj_ids))
        yield "Truth", f"{objects}, in {len(recording.annotations)} frames" if objects else "none"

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
    yield "Can teach", _can_teach(recording)


def _bag_depth(bag: Bag) -> str:
    depth = bag.depth
    measured = (frame.depth for frame in bag.frames(list(depth.numbers)[:DEPTH_TRIES]) if frame.depth is not None)
    if depth.topic is None or (first := next(measured, None)) is None:
        return f"none: {depth.why_none}"
    known = f"known for {np.isfinite(first).mean():.0%} of the first"
    return f"{depth.topic.name}, {depth.how}, for {len(depth.numbers)} frames; {known}"


def _can_teach(recording: Recording) -> str:
    """From what is recorded. Whether an object can be told from its background shows only in teaching."""
    try:
        posed = is_posed(recording)
    except VidrecError as error:
        return f"no: {str(error).removeprefix(f'{recording.path}: ')}"
    if posed:
        return (
            "yes: class and viewpoint; no metric pose"
            if recording.why_uncalibrated
            else "yes: class, viewpoint and metric pose"
        )
    if any(label.viewpoint for label in recording.labels.values()):
        return "yes: class, and viewpoint from the labels; no metric pose"
    return "yes: class, and viewpoint if its cameras can be recovered; a metric pose needs its height, or depth"
