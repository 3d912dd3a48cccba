"""`vidrec recognize`."""

from __future__ import annotations

import csv
import math
from argparse import Namespace
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from vidrec_ros.cli.arguments import settings_from
from vidrec_ros.cli.console import print_warnings, progress_bar
from vidrec_ros.cluster.connection import cluster_at
from vidrec_ros.errors import VidrecError
from vidrec_ros.evaluation.replay import Replayer
from vidrec_ros.evaluation.video import annotated_video
from vidrec_ros.files import replacing
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import quaternion_of
from vidrec_ros.objects.archive import load_model
from vidrec_ros.recordings import Recording
from vidrec_ros.recordings.labels import BOX_COLUMNS, POSE_COLUMNS, VIEW_COLUMNS, label_path
from vidrec_ros.settings import RecognizerSettings, SourceSettings, TrackerSettings
from vidrec_ros.teaching.overwriting import check_no_frame_is_added, check_outputs, files_of

COLUMNS = (
    *("recording", "frame", "stamp", "track_id", "class", "confidence"),
    *(*VIEW_COLUMNS, *BOX_COLUMNS, *POSE_COLUMNS),
    *("accepted", "ambiguous", "view_cluster", "distance_uncertain", "graspable", "second_class", "why_not"),
    "resting_pose",
)


def replayer_from(args: Namespace) -> Replayer:
    settings = settings_from(args, RecognizerSettings())
    tracker, source = settings_from(args, TrackerSettings()), settings_from(args, SourceSettings())
    return Replayer(load_model(args.model), settings, tracker, source, args.boxes)


def run(args: Namespace) -> None:
    if args.video and args.scheduler:
        raise VidrecError("--video is drawn in one process; leave out it or --scheduler")
    paths, replayer = list(map(Path, args.recordings)), replayer_from(args)
    _check_paths(args, paths)
    done, frames, rows, warnings = 0, 0, 0, []
    with ExitStack() as stack:
        cluster = stack.enter_context(cluster_at(args.scheduler))
        scratch, progress = stack.enter_context(replacing(args.output)), stack.enter_context(progress_bar())
        file = stack.enter_context(scratch.open("w", encoding="utf-8", errors="surrogateescape", newline=""))
        table = csv.DictWriter(file, COLUMNS)
        table.writeheader()
        film = stack.enter_context(annotated_video(args.video)) if args.video else None

        def watch(recording: Recording, frame: Frame, objects: list[ObjectPose]) -> None:
            progress((done + frame.index / len(recording.stamps)) / len(paths), args.recordings[done])
            if film:
                film(recording, frame, objects)

        replays = stack.enter_context(closing(replayer.replay_all(paths, 1 if film else args.jobs, watch, cluster)))
        for name, replay in zip(args.recordings, replays, strict=True):
            for index, objects in replay.objects.items():
                seconds, nanoseconds = divmod(replay.recording.stamps[index], 10**9)
                place = {"recording": _as_text(name), "frame": index, "stamp": f"{seconds}.{nanoseconds:09}"}
                table.writerows(place | _cells(found) for found in objects)
                frames, rows = frames + 1, rows + len(objects)
            warnings += replay.recording.warnings
            done += 1
            progress(done / len(paths), name)
    print_warnings(warnings)
    if args.output.is_file():
        print(f"Wrote {rows} rows for {frames} frames to {args.output}.")


def _check_paths(args: Namespace, recordings: list[Path]) -> None:
    for path in recordings:
        if not path.exists():
            raise VidrecError(f"{path}: no such recording; check the path")
    labels = filter(None, map(label_path, recordings))
    earlier_outputs = [path for path in labels if not _may_be_hand_made(path)]
    inputs = (path for path in files_of(recordings) if path not in earlier_outputs)
    outputs = [args.output, *filter(None, [args.video])]
    check_outputs(outputs, chain([args.model], inputs))
    check_no_frame_is_added(outputs, recordings)


def _may_be_hand_made(labels: Path) -> bool:
    """An earlier output of this command that lies where labels would may be replaced."""
    with labels.open(errors="replace") as file:
        header = tuple(file.readline().rstrip().split(","))
    earlier = (COLUMNS[: COLUMNS.index(added)] for added in ("graspable", "resting_pose"))  # releases wrote fewer
    return header not in (COLUMNS, *earlier)


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _cells(found: ObjectPose) -> dict[str, object]:
    cells: dict[str, object] = {
        "track_id": found.track_id,
        "class": _as_text(found.class_name),
        "confidence": f"{found.confidence:.4f}",
        "accepted": int(found.accepted),
        "ambiguous": int(found.ambiguous),
        "view_cluster": found.view_cluster,
        "distance_uncertain": int(found.distance_uncertain),
        "graspable": int(found.graspable),
        "second_class": _as_text(found.second_class or ""),
        "why_not": found.why_not,
        "resting_pose": found.resting_pose,
    }
    cells.update(zip(BOX_COLUMNS, (f"{value:.1f}" for value in found.box), strict=True))
    if found.viewpoint is not None:
        angles = (round(math.degrees(angle), 2) % 360 for angle in found.viewpoint)
        cells.update(zip(VIEW_COLUMNS, (f"{angle:.2f}" for angle in angles), strict=True))
    if found.pose is not None:
        pose = (*found.pose[:3, 3], *quaternion_of(found.pose))
        cells.update(zip(POSE_COLUMNS, (f"{value:.6f}" for value in pose), strict=True))
    return cells
