"""The numbers of a report. A miss counts as the largest error, so that silence cannot improve a figure."""

from __future__ import annotations

import math
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from vidrec_ros import metrics
from vidrec_ros.errors import VidrecError
from vidrec_ros.evaluation.cases import Case, Scored, ScoredFrame, is_close
from vidrec_ros.geometry import Viewpoint

Figures = dict[str, float]
VIEW_LIMIT_DEG = 15
AZIMUTH_NAMES = [f"{360 * index // metrics.AZIMUTH_BINS}°" for index in range(metrics.AZIMUTH_BINS)]
ZENITH_NAMES = ["0-22.5°", "22.5-45°", "45-67.5°", "67.5° on"]
MEANINGS = {
    "graspable_but_wrong_%": "graspable poses that are phantoms, or over 20 mm or 10° from every such object",
    "graspable_and_right_%": "the target has a graspable pose within 20 mm and 10°, allowing for symmetry",
    "frames": "frames that were scored",
    "recognised_%": "the target has its class, and a box that overlaps the true one",
    "view_within_15deg_%": "the viewpoint is within 15° of the truth",
    "view_median_deg": "median angle between the reported and the true viewpoint",
    "view_within_15deg_by_symmetry_%": "within 15° of the truth, or of a view that a symmetry makes the same",
    "azimuth_bin_%": "the azimuth is in the right one of 8 bins",
    "zenith_bin_%": "the zenith is in the right one of 4 bins",
    "position_median_mm": "median distance from the true origin",
    "rotation_median_deg": "median turn from the true axes",
    "pose_within_20mm_10deg_%": "the metric pose is within 20 mm and 10°",
    "add_%": "ADD, or ADD-S for a symmetric object, is under a tenth of its diameter",
    "add_median_mm": "median ADD(-S): the mean distance of the mesh's points from their true places",
    "projection_%": "the mesh's points are on average within 5 pixels of their true places in the image",
    "projection_median_px": "median of that distance in the image",
    "bystanders_recognised_%": "other taught objects that were found",
    "frames_with_phantom_%": "frames with an answer that matches no taught object",
    "scatter_mm": "how much a still object's position wanders in the fixed frame",
    "scatter_deg": "how much its axes wander",
    "frames_per_s": "frames replayed each second, reading and decoding included",
    "times_real_time": "the recordings' duration over the time taken",
}


def overall(recordings: Sequence[Scored]) -> Figures:
    """Only the figures for which there is truth, in the order of `MEANINGS`."""
    frames = [frame for scored in recordings for frame in scored.frames]
    scatters = [found for scored in recordings if (found := _scatter(scored))]
    figures = (
        {"frames": len(frames)}
        | _graspable_but_wrong(frames)
        | of_cases([case for frame in frames for case in frame.targets])
        | _share("bystanders_recognised_%", (case.found is not None for frame in frames for case in frame.bystanders))
        | _share("frames_with_phantom_%", (bool(frame.phantoms) for frame in frames))
        | _median("scatter_mm", (1000 * shift for shift, _ in scatters))
        | _median("scatter_deg", (math.degrees(turn) for _, turn in scatters))
    )
    return {name: figures[name] for name in MEANINGS if name in figures}


def of_cases(cases: Sequence[Case]) -> Figures:
    viewed = [case for case in cases if case.truth.viewpoint]
    views = [case.view_error() for case in viewed]
    folded = [case.view_error(case.symmetry) for case in viewed] if any(c.symmetry for c in viewed) else []
    posed = [case for case in cases if case.truth.pose is not None]
    poses = [case.pose_error() for case in posed]
    meshed = [case for case in cases if case.truth.surface]
    projected = [case.surface_error for case in meshed if case.truth.camera]
    return (
        _share("graspable_and_right_%", (case.is_graspable_and_right for case in posed))
        | _share("recognised_%", (case.found is not None for case in cases))
        | _share("view_within_15deg_%", (error <= VIEW_LIMIT_DEG for error in views))
        | _median("view_median_deg", views)
        | _share("view_within_15deg_by_symmetry_%", (error <= VIEW_LIMIT_DEG for error in folded))
        | _share("azimuth_bin_%", (true == found for true, found in _bins(viewed, metrics.azimuth_bin)))
        | _share("zenith_bin_%", (true == found for true, found in _bins(viewed, metrics.zenith_bin)))
        | _median("position_median_mm", (shift for shift, _ in poses))
        | _median("rotation_median_deg", (turn for _, turn in poses))
        | _share("pose_within_20mm_10deg_%", (is_close(*error) for error in poses))
        | _share("add_%", (case.surface_error.passes_add for case in meshed))
        | _median("add_median_mm", (1000 * case.surface_error.distance for case in meshed))
        | _share("projection_%", (error.passes_projection for error in projected))
        | _median("projection_median_px", (error.pixels for error in projected))
    )


def by_class(cases: Sequence[Case]) -> dict[str, Figures]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.truth.class_name].append(case)
    return {name: of_cases(groups[name]) for name in sorted(groups)}


def confusions(cases: Sequence[Case]) -> dict[str, dict[str, Any]]:
    """Counts with a row for each true value, a column for each reported one, and a last column for none."""
    named = [(case.truth.class_name, case.found.class_name if case.found else case.taken_for) for case in cases]
    names = sorted({name for pair in named for name in pair if name is not None})
    tables = {
        "class": _table(named, names, names),
        "azimuth": _table(_bins(cases, metrics.azimuth_bin), range(len(AZIMUTH_NAMES)), AZIMUTH_NAMES),
        "zenith": _table(_bins(cases, metrics.zenith_bin), range(len(ZENITH_NAMES)), ZENITH_NAMES),
    }
    return {name: table for name, table in tables.items() if any(map(any, table["counts"]))}


@dataclass(frozen=True)
class Requirement:
    """A bound on a figure, such as `recognised_%>=95`."""

    name: str
    sign: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Requirement:
        parts = re.fullmatch(r"([\w%]+)(>=|<=)(\d+\.?\d*|\.\d+)", text.replace(" ", ""))
        if not parts:
            raise VidrecError(f"cannot read the requirement {text!r}; write it in quotes, like 'recognised_%>=95'")
        if parts[1] not in MEANINGS:
            raise VidrecError(f"there is no figure {parts[1]!r}; choose from {', '.join(MEANINGS)}")
        return cls(parts[1], parts[2], float(parts[3]))

    def shortfall(self, figures: Figures) -> str | None:
        if self.name not in figures:
            return f"{self.name} could not be measured, for lack of truth"
        holds = operator.ge if self.sign == ">=" else operator.le
        value = figures[self.name]
        return None if holds(value, self.bound) else f"{self.name} is {value:g}, not {self.sign} {self.bound:g}"


def _graspable_but_wrong(frames: Sequence[ScoredFrame]) -> Figures:
    verdicts = [wrong for frame in frames for wrong in frame.graspable_is_wrong]
    judged = [wrong for wrong in verdicts if wrong is not None]
    if any(case.truth.pose is not None for frame in frames for case in frame.targets):
        return _share("graspable_but_wrong_%", judged or [False])
    # Without true poses only phantoms can be judged, and they alone would make it 100%.
    return {} if None in verdicts else _share("graspable_but_wrong_%", judged)


def _share(name: str, flags: Iterable[bool]) -> Figures:
    return {name: 100 * fmean(values)} if (values := list(flags)) else {}


def _median(name: str, errors: Iterable[float]) -> Figures:
    return {name: median(values)} if (values := list(errors)) else {}


def _bins(cases: Sequence[Case], bin_of: Callable[[Viewpoint], int]) -> list[tuple[int, int | None]]:
    return [
        (bin_of(case.truth.viewpoint), bin_of(case.found.viewpoint) if case.found and case.found.viewpoint else None)
        for case in cases
        if case.truth.viewpoint
    ]


def _table(pairs: Iterable[tuple[Any, Any]], keys: Sequence[Any], names: Sequence[str]) -> dict[str, Any]:
    counts = Counter(pairs)
    return {"names": names, "counts": [[counts[true, found] for found in (*keys, None)] for true in keys]}


def _scatter(scored: Scored) -> tuple[float, float] | None:
    """For a recording without true poses, whose one target is taken to stand still."""
    recording, poses = scored.replay.recording, []
    for frame in scored.frames:
        if len(frame.targets) > 1 or any(case.truth.pose is not None for case in frame.targets):
            return None
        found = frame.targets[0].found if frame.targets else None
        if found and found.pose is not None and found.graspable:
            camera = recording.camera_pose(recording.stamps[frame.index])
            poses += [] if camera is None else [camera @ found.pose]
    return metrics.scatter(poses) if len(poses) > 1 else None
