"""Teach LINEMOD's objects from stills with their camera poses, then find them in other stills.

    python benchmarks/linemod.py FOLDER [FOLDER ...] [--objects ID ...] [--every N] [--ignore-train] [--jobs N]

A FOLDER is a dataset in BOP's layout, such as lm or lmo, with models/ and test/. An object is taught from a scene in
train/ that shows it, or else from every seventh image of its plain test scene, and those images are then not scored.
Depth and meshes take no part in teaching or recognition. docs/evaluation.md defines the figures.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import os
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import vidrec_ros as vidrec
from vidrec_ros.cli.console import print_warnings, progress_bar
from vidrec_ros.evaluation.bop_models import models_folder, read_surface
from vidrec_ros.evaluation.calibration import RIGHT, Calibration
from vidrec_ros.evaluation.replay import Replay, Replayer
from vidrec_ros.evaluation.surfaces import Surface, SurfaceError
from vidrec_ros.evaluation.truth import MIN_VISIBLE_IN_BOP
from vidrec_ros.geometry import Pose, transform
from vidrec_ros.metrics import pose_error
from vidrec_ros.objects.model import Model
from vidrec_ros.recordings.bop import WHOLLY_VISIBLE, BopScene, is_scene
from vidrec_ros.recordings.bop_files import CAMERAS_FILE, TRUTH_FILE, VISIBILITY_FILE, object_name, read_entries
from vidrec_ros.recordings.labels import BOX_COLUMNS
from vidrec_ros.settings import usable_jobs
from vidrec_ros.teaching.poses.paths import spread_out

NAMES = (
    *("ape", "benchvise", "bowl", "camera", "can", "cat", "cup", "driller"),
    *("duck", "eggbox", "glue", "holepuncher", "iron", "lamp", "phone"),
)
OCCLUDED_SCENE = "000002"
TEACHING_STEP = 7  # about the 15% of the images that published methods learn from
BOXES, BOX_MARGIN = 3, 0.06  # on each side, as a share of the box
FOUND, GOOD_GRASP = (0.1, math.radians(20)), (0.03, math.radians(15))  # metres and radians


@dataclass
class Selection:
    """Some frames of a scene."""

    scene: BopScene
    frames: list[int]

    @property
    def part(self) -> str:
        """LINEMOD-Occluded is LINEMOD's second scene, with the poses of the other objects added."""
        is_occluded = self.scene.path.name == OCCLUDED_SCENE and len(self.scene.obj_ids) > 1
        return "occluded" if is_occluded else "plain"


@dataclass
class Tally:
    # Found, within 5 pixels, and ADD: by part, object and image.
    targets: dict[str, dict[int, list[tuple[bool, bool, bool]]]] = field(default_factory=dict)
    sure_is_wrong: list[bool] = field(default_factory=list)
    graspable_is_wrong: list[bool] = field(default_factory=list)
    calibrations: dict[str, Calibration] = field(default_factory=lambda: defaultdict(Calibration))  # by part


def class_name(obj_id: int) -> str:
    return f"{NAMES[obj_id - 1]}_{obj_id}" if 1 <= obj_id <= len(NAMES) else object_name(obj_id)


def scenes_in(folders: list[Path], split: str) -> list[Selection]:
    paths = [path for folder in folders for path in sorted(folder.glob(f"{split}/*")) if is_scene(path)]
    return [Selection(scene, list(scene.annotations)) for scene in map(BopScene, paths)]


def take_lesson(obj_id: int, training: list[Selection], tests: list[Selection]) -> Selection | None:
    """The frames that teach this object. Any that come from a test scene are taken out of it."""
    for source in training:
        if frames := list(source.scene.lone_annotations(obj_id)):
            return Selection(source.scene, frames)
    for source in tests:
        if source.part == "plain" and (frames := list(source.scene.lone_annotations(obj_id))[::TEACHING_STEP]):
            source.frames = [index for index in source.frames if index not in frames]
            return Selection(source.scene, frames)
    return None


def write_scene(selection: Selection, folder: Path) -> Path:
    """A scene of links to just these frames, without depth."""
    scene = selection.scene
    image_ids = [scene.image_ids[index] for index in selection.frames]
    (folder / "rgb").mkdir(parents=True)
    for image in (scene.files[image_id] for image_id in image_ids):
        (folder / "rgb" / image.name).symlink_to(image.resolve())
    for name in (CAMERAS_FILE, TRUTH_FILE, VISIBILITY_FILE):
        if (scene.path / name).exists():
            entries = read_entries(scene.path / name, "image", lambda _, entry: entry)
            (folder / name).write_text(json.dumps({n: entries[n] for n in image_ids if n in entries}))
    return folder


def write_loose_boxes(lesson: Path, obj_id: int, surface: Surface) -> None:
    """As a user would point at it: in a few frames, from different sides."""
    scene = BopScene(lesson)
    shown = scene.lone_annotations(obj_id)
    clear = [index for index, one in shown.items() if one.visible >= WHOLLY_VISIBLE] or list(shown)
    directions = np.array([vidrec.Viewpoint.from_pose(shown[index].pose).direction for index in clear])
    with lesson.with_suffix(".csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("frame", *BOX_COLUMNS))
        for frame in scene.frames({clear[n] for n in spread_out(directions, BOXES, 0)}):
            tight = vidrec.Box.around(frame.lens.project(transform(shown[frame.index].pose, surface.vertices)))
            size = (1 + 2 * BOX_MARGIN) * np.array([tight.width, tight.height])
            table.writerow((frame.index, *map(round, (*(tight.centre - size / 2), *size))))


def teach(lessons: dict[int, Selection], surfaces: dict[int, Surface], data: Path, jobs: int) -> Model:
    """A class that is refused is missed in every image."""
    for obj_id, selection in lessons.items():
        lesson = write_scene(selection, data / class_name(obj_id) / "stills")
        write_loose_boxes(lesson, obj_id, surfaces[obj_id])
        (lesson.parent / "object.yaml").write_text(f"object_frame: {object_name(obj_id)}\n")
        print(f"{class_name(obj_id)} is taught from {len(selection.frames)} images of {selection.scene.path}")
    try:
        with progress_bar() as progress:
            return vidrec.teach(data, jobs=jobs, progress=progress)[0]
    except vidrec.Refused as refused:
        if refused.model is None:
            raise
        print_warnings([str(refused)])
        return refused.model


def is_within(limits: tuple[float, float], found: Pose, truth: Pose, surface: Surface) -> bool:
    shift, turn = pose_error(surface.symmetry.nearest(found, truth), truth)
    return shift <= limits[0] and turn <= limits[1]


def score(replay: Replay, part: str, surfaces: dict[int, Surface], tally: Tally) -> None:
    """Only an image's annotated objects are judged, since others may be in view too."""
    for obj_id, surface in surfaces.items():
        for index, truth in replay.recording.lone_annotations(obj_id).items():
            named = [one for one in replay.objects.get(index, []) if one.class_name == class_name(obj_id)]
            answers = [one for one in named if one.pose is not None]
            for one in answers:
                is_right = is_within((FOUND[0], RIGHT), one.pose, truth.pose, surface)
                tally.calibrations[part].add(one, is_right, truth.pose, surface.symmetry)
                if one.accepted and not one.ambiguous:
                    tally.sure_is_wrong.append(not is_within(FOUND, one.pose, truth.pose, surface))
                if one.graspable:
                    tally.graspable_is_wrong.append(not is_within(GOOD_GRASP, one.pose, truth.pose, surface))
            if truth.visible < MIN_VISIBLE_IN_BOP:
                continue
            found, error = False, SurfaceError()
            if surest := max(answers, key=lambda one: one.confidence, default=None):
                found = is_within(FOUND, surest.pose, truth.pose, surface)
                error = surface.error(surest.pose, truth.pose, replay.cameras[index])
            outcomes = tally.targets.setdefault(part, defaultdict(list))[obj_id]
            outcomes.append((found, error.passes_projection, error.passes_add))


def cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def recognise(model: Model, scenes: list[Path], jobs: int) -> list[Replay]:
    replays = []
    with progress_bar() as progress:

        def watch(recording: BopScene, frame: vidrec.Frame, _: object) -> None:
            progress((len(replays) + frame.index / len(recording.stamps)) / len(scenes), "recognising")

        for replay in Replayer(model).replay_all(scenes, jobs, watch):
            replays.append(replay)
            progress(len(replays) / len(scenes), "recognising")
    print_warnings(line for replay in replays for line in replay.recording.warnings)
    return replays


def print_figures(tally: Tally, cpu_per_image: float) -> None:
    def print_row(title: str, images: int, shares: np.ndarray) -> None:
        print(f"{title:26}{images:8}" + "".join(f"{100 * share:12.1f}" for share in shares))

    for part, by_object in sorted(tally.targets.items(), reverse=True):
        print(f"\n{part:26}{'images':>8}{'found %':>12}{'5 pixels %':>12}{'ADD(-S) %':>12}")
        means = {obj_id: np.mean(outcomes, axis=0) for obj_id, outcomes in sorted(by_object.items())}
        for obj_id, shares in means.items():
            print_row(f"  {class_name(obj_id)}", len(by_object[obj_id]), shares)
        print_row("  mean", sum(map(len, by_object.values())), np.mean(list(means.values()), axis=0))
        print(*(f"  {line}" for line in tally.calibrations[part].lines()), sep="\n")
    print()
    for title, flags in (("sure but wrong", tally.sure_is_wrong), ("graspable but wrong", tally.graspable_is_wrong)):
        print(f"{title:26}{100 * fmean(flags or [0]):8.1f}% of {len(flags)}")
    print(f"{'CPU seconds an image':26}{cpu_per_image:8.2f}")


def plan(args: argparse.Namespace) -> tuple[dict[int, Selection], list[Selection]]:
    """What teaches each object, and what is scored."""
    training = [] if args.ignore_train else scenes_in(args.folders, "train")
    if not (tests := [test for test in scenes_in(args.folders, "test") if test.frames]):
        raise vidrec.VidrecError(f"{args.folders[0]}: has no scene with truth in test/; give the dataset's own folder")
    lessons = {}
    for obj_id in sorted(set(args.objects or (obj_id for test in tests for obj_id in test.scene.obj_ids))):
        if lesson := take_lesson(obj_id, training, tests):
            lessons[obj_id] = lesson
        else:
            print_warnings(
                [f"{class_name(obj_id)} is left out: it is in no scene of train/, and no plain one of test/"]
            )
    if not lessons:
        raise vidrec.VidrecError(f"{args.folders[0]}: has nothing to teach from; give lm's folder as well")
    tests = [test for test in tests if test.frames and lessons.keys() & set(test.scene.obj_ids)]
    return lessons, [Selection(test.scene, test.frames[:: args.every]) for test in tests]


def published_surface(obj_id: int, lesson: Selection) -> Surface:
    folder = models_folder(lesson.scene.path)
    if folder is None or (surface := read_surface(folder, obj_id)) is None:
        raise vidrec.VidrecError(f"{lesson.scene.path}: its dataset has no mesh for object {obj_id}; unpack models/")
    return surface


def run(args: argparse.Namespace, work: Path) -> None:
    lessons, tests = plan(args)
    surfaces = {obj_id: published_surface(obj_id, lesson) for obj_id, lesson in lessons.items()}
    model = teach(lessons, surfaces, work / "train", args.jobs)

    scenes = [write_scene(test, work / "test" / str(number)) for number, test in enumerate(tests)]
    start = cpu_seconds()
    replays = recognise(model, scenes, args.jobs)
    cpu_per_image = (cpu_seconds() - start) / max(1, sum(len(replay.objects) for replay in replays))

    tally = Tally()
    for test, replay in zip(tests, replays, strict=True):
        score(replay, test.part, surfaces, tally)
    print_figures(tally, cpu_per_image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--objects", type=int, nargs="+", metavar="ID", help="only these obj_ids")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="score only every Nth image")
    parser.add_argument("--ignore-train", action="store_true", help="teach from test/, as where train/ holds renders")
    parser.add_argument("--jobs", type=int, default=usable_jobs(), metavar="N", help="scenes to work on at once")
    args = parser.parse_args()
    if min(args.every, args.jobs) < 1:
        parser.error("--every and --jobs need a whole number from 1 up")
    # As in the commands: idle threads would spin, and count as CPU time.
    cv2.setNumThreads(1)
    threadpool_limits(1)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for SciPy's own copy, which is loaded later
    try:
        with tempfile.TemporaryDirectory(prefix="linemod-") as work:
            run(args, Path(work))
    except vidrec.VidrecError as error:
        sys.exit(f"linemod.py: {error}")


if __name__ == "__main__":
    main()
