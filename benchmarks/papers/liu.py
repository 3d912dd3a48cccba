"""Liu et al.'s Table 1 and Figure 6, on the arm's bags."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tables import print_table

from vidrec_ros.geometry import Array, Box
from vidrec_ros.papers.liu2014.clips import UNLIKE, Clip, points_in, trajectories
from vidrec_ros.papers.liu2014.matcher import SET_METHODS, Matcher, accumulate
from vidrec_ros.recordings import Recording, open_recording
from vidrec_ros.recordings.labels import Row, read_rows
from vidrec_ros.settings import PRESETS, TeachSettings, TrackerSettings
from vidrec_ros.tracking.klt import Tracker

PAPER = PRESETS["paper"]
LENGTH = PAPER.segment_length
TURNED, DISTURBED = ("rotation", "roll", "overhead"), ("clutter", "scale", "light")
METHODS = ("frames", "accumulated", *SET_METHODS, "both set methods", "combined")
BOXED, WITH_BACKGROUND, UNBOXED, DENSE = range(4)  # ways to choose the points
DENSE_TRACKER = TrackerSettings(max_points=1200)


class Video(NamedTuple):
    name: str  # of its object
    condition: str
    points: list[Clip]  # chosen in each way


def targets(recording: Recording, truth: Path) -> dict[int, Row]:
    return {row.frame: row for row in read_rows(truth, len(recording.stamps)) if row.number("target")}


def read_video(bag: Path, truth: Path) -> Video:
    rows = targets(recording := open_recording(bag), truth)
    tracker, dense, points = Tracker(), Tracker(DENSE_TRACKER), []
    for frame in recording.frames(rows):
        tracks, box, (_, _, width, height) = tracker.update(frame), rows[frame.index].label.box, frame.bounds
        middle = Box(width / 4, height / 4, width / 2, height / 2)
        ways = (box, tracks, UNLIKE), (box, tracks, 0), (middle, tracks, 0), (box, dense.update(frame), UNLIKE)
        points.append([points_in(at, frame, own, PAPER.point_descriptor, None, unlike) for at, own, unlike in ways])
    return Video(rows[min(rows)].text("class"), bag.name.split("-")[0], list(zip(*points, strict=True)))


def cut(frames: Clip, length: int) -> list[Clip]:
    return [frames[start : start + length] for start in range(0, len(frames) - length + 1, length)]


def answers(matcher: Matcher, clip: Clip) -> list[Array]:
    """By METHODS, the classes that are named: one for each frame, or one for the clip."""
    bags = np.array([matcher.bag(points) for points in clip])
    frames = np.array([matcher.frame_beliefs(bag) for bag in bags])
    sets = [matcher.set_beliefs(method, clip, bags) for method in SET_METHODS]
    votes = accumulate(frames)
    return [beliefs.argmax(-1) for beliefs in (frames, votes, *sets, sum(sets), sum(sets) + votes)]


class Trial:
    """The share of right answers in each test clip, by method."""

    def __init__(
        self, taught: Sequence[Video], tested: Sequence[Video], settings: TeachSettings = PAPER, where: int = BOXED
    ) -> None:
        self._tested, self._where = tested, where
        classes = defaultdict(list)
        for video in taught:
            classes[video.name] += cut(video.points[where], LENGTH)
        self._names, self._matcher = list(classes), Matcher.fit(list(classes.values()), settings)
        self.videos, self.right = self.test(LENGTH)

    def test(self, length: int) -> tuple[list[Video], Array]:
        clips = [(video, clip) for video in self._tested for clip in cut(video.points[self._where], length)]
        right = [
            [np.mean(named == self._names.index(video.name)) for named in answers(self._matcher, clip)]
            for video, clip in clips
        ]
        return [video for video, _ in clips], 100 * np.array(right)

    def by(self, field: str) -> dict[str, Array]:
        groups = np.array([getattr(video, field) for video in self.videos])
        return {group: self.right[groups == group].mean(0) for group in dict.fromkeys(groups)}


def all_experiments(folder: Path) -> None:
    truth = folder / "truth"
    orbits = [
        read_video(bag, truth / "teach" / f"{bag.parent.name}.csv") for bag in sorted(folder.glob("train/*/orbit"))
    ]
    turned, disturbed = (
        [read_video(bag, truth / f"{bag.name}.csv") for kind in kinds for bag in sorted(folder.glob(f"test/{kind}-*"))]
        for kinds in (TURNED, DISTURBED)
    )
    clips = ([cut(video.points[way], LENGTH) for video in turned + disturbed] for way in (BOXED, DENSE))
    counts = [np.median([len(trajectories(clip)) for own in videos for clip in own]) for videos in clips]
    print_table("Trajectories on the object in a test clip", ("of 300", "of 1200"), {"median": counts})
    splits = {"orbits": (orbits, turned + disturbed), "short clips": (turned, disturbed)}
    for source, (taught, tested) in splits.items():
        trial = Trial(taught, tested)
        variants = {
            "SVM": Trial(taught, tested, replace(PAPER, classifier="svm")),
            "forest": Trial(taught, tested, replace(PAPER, classifier="forest")),
            "nearest, correlation": Trial(taught, tested, replace(PAPER, histogram_match="correlation")),
            "nearest, 1200 trajectories": Trial(taught, tested, where=DENSE),
            "nearest, background kept": Trial(taught, tested, where=WITH_BACKGROUND),
            "nearest, no box": Trial(taught, tested, where=UNBOXED),
        }
        rows = {name: one.right.mean(0) for name, one in ({"nearest": trial} | variants).items()}
        rows["nearest, whole bags"] = trial.test(min(len(video.points[BOXED]) for video in tested))[1].mean(0)
        print_table(f"Taught from {source}: {len(trial.videos)} clips of {LENGTH} frames", METHODS, rows)
        print_table("By condition", METHODS, trial.by("condition"))
        print_table("By object", METHODS, trial.by("name"))
        wrong = trial.right[:, 1:4] == 0
        shared = [100 * (wrong & wrong[:, [n]]).sum(0) / max(wrong[:, n].sum(), 1) for n in range(3)]
        print_table(
            "Of a row's errors, those that a column shares", METHODS[1:4], dict(zip(METHODS[1:], shared, strict=False))
        )
