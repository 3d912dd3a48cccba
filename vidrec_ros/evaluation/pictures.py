"""A report's charts and worst frames, as data URIs."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure

from vidrec_ros.drawing import WHITE, annotate, draw_box, letterbox
from vidrec_ros.evaluation.cases import MISS_DEG, POSITION_LIMIT_MM, ROTATION_LIMIT_DEG, Case, ScoredFrame
from vidrec_ros.evaluation.figures import VIEW_LIMIT_DEG
from vidrec_ros.evaluation.runs import Evaluation

WORST_FRAMES, PARTS_PER_RECORDING = 12, 3
BLUE, RED, GREY = "#2563a8", "#c0392b", "#888888"


class Picture(NamedTuple):
    caption: str
    uri: str


def charts(evaluation: Evaluation) -> Iterator[Picture]:
    """Those for which there is truth."""
    viewed = [case for case in evaluation.targets if case.truth.viewpoint]
    poses = [case.pose_error() for case in evaluation.targets if case.truth.pose is not None]
    if viewed:
        errors = [case.view_error() for case in viewed]
        yield _chart("Viewpoint error", _curve, errors, VIEW_LIMIT_DEG, "degrees")
        yield _chart("Viewpoint error over time. Crosses are misses.", _over_time, evaluation)
        yield _chart("Viewpoint error by true viewpoint, from above. Crosses are misses.", _sphere, viewed, polar=True)
    if poses:
        yield _chart("Position error", _curve, [shift for shift, _ in poses], POSITION_LIMIT_MM, "millimetres")
        yield _chart("Rotation error", _curve, [turn for _, turn in poses], ROTATION_LIMIT_DEG, "degrees")
    if answers := _answers(evaluation):
        yield _chart("Confidence against the share that is right, with the counts", _reliability, answers)


def worst_frames(evaluation: Evaluation) -> Iterator[Picture]:
    """Wrong answers first, then misses, then the least exact."""
    candidates = []
    for scored in evaluation.recordings:
        length = max(1, math.ceil(len(scored.frames) / PARTS_PER_RECORDING))
        for start in range(0, len(scored.frames), length):  # one from each part, since neighbours look alike
            frame = max(scored.frames[start : start + length], key=_fault)
            if (fault := _fault(frame))[0] > 0:
                candidates.append((*fault, frame, scored))
    for _, words, frame, scored in sorted(candidates, key=lambda entry: -entry[0])[:WORST_FRAMES]:
        for source in scored.replay.recording.frames({frame.index}):
            image = annotate(source, scored.replay.objects[frame.index])
            for box in filter(None, (case.truth.box for case in frame.targets)):
                draw_box(image, box, WHITE)
            jpeg = cv2.imencode(".jpg", letterbox(image, 560, 420), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
            yield Picture(f"{scored.name}, frame {frame.index}: {words}", _uri("jpeg", jpeg.tobytes()))


def _fault(frame: ScoredFrame) -> tuple[float, str]:
    """How bad the frame is, and why."""
    faults = [(0.0, "")] + [(2 * MISS_DEG + one.confidence, f"phantom {one.class_name}") for one in frame.phantoms]
    for case in frame.targets:
        name, error = case.truth.class_name, case.view_error(case.symmetry)
        if case.found is None:
            faults.append((VIEW_LIMIT_DEG, f"{name} was missed"))
        elif case.truth.viewpoint and case.found.viewpoint:
            faults.append((error, f"{name}'s viewpoint is off by {error:.1f}°"))
        if np.isfinite(shift := case.pose_error()[0]):
            faults.append((shift * VIEW_LIMIT_DEG / POSITION_LIMIT_MM, f"{name}'s position is off by {shift:.0f} mm"))
    return max(faults)


def _answers(evaluation: Evaluation) -> list[tuple[float, bool]]:
    """Each answer's confidence, and whether its class and viewpoint are right."""
    answers = []
    for frame in (frame for scored in evaluation.recordings for frame in scored.frames):
        answers += [(found.confidence, False) for found in frame.phantoms]
        for case in frame.targets + frame.bystanders:
            if case.found:
                judged = case.truth.viewpoint and case.found.viewpoint
                answers.append((case.found.confidence, not judged or case.view_error(case.symmetry) <= VIEW_LIMIT_DEG))
    return answers


def _chart(caption: str, draw: Callable[..., None], *data: Any, polar: bool = False) -> Picture:
    figure, png = Figure(figsize=(4.8, 3.6), dpi=125), io.BytesIO()
    axes = figure.add_axes((0.06, 0.09, 0.86, 0.82) if polar else (0.14, 0.14, 0.82, 0.82), polar=polar)
    axes.grid(alpha=0.3)
    draw(axes, *data)
    figure.savefig(png, format="png")
    return Picture(caption, _uri("png", png.getvalue()))


def _uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _curve(axes: Any, errors: list[float], limit: float, unit: str) -> None:
    bounds = np.linspace(0, 3 * limit, 300)
    axes.plot(bounds, 100 * np.searchsorted(sorted(errors), bounds, "right") / len(errors), color=BLUE)
    axes.axvline(limit, color=GREY, linestyle="--")
    axes.set(xlim=(0, 3 * limit), ylim=(0, 102), xlabel=f"error, {unit}", ylabel="% of frames within it")


def _over_time(axes: Any, evaluation: Evaluation) -> None:
    points = []
    for scored in evaluation.recordings:
        stamps = scored.replay.recording.stamps
        for frame in scored.frames:
            seconds = (stamps[frame.index] - stamps[0]) / 1e9
            points += [(seconds, case.view_error()) for case in frame.targets if case.truth.viewpoint]
    times, errors = np.transpose(points)
    missed = errors == MISS_DEG
    axes.plot(times[~missed], errors[~missed], ".", color=BLUE, alpha=0.5, markersize=4)
    axes.plot(times[missed], errors[missed], "x", color=RED)
    axes.axhline(VIEW_LIMIT_DEG, color=GREY, linestyle="--")
    axes.set_yscale("symlog", linthresh=2)
    ticks = [0, 1, 2, 5, 15, 45, 180]
    axes.set(ylim=(0, 230), yticks=ticks, yticklabels=ticks, xlabel="seconds into each recording", ylabel="degrees")


def _sphere(axes: Any, cases: list[Case]) -> None:
    cases = sorted(cases, key=Case.view_error)  # the worst on top
    azimuths, zeniths = np.transpose([case.truth.viewpoint for case in cases])
    zeniths, errors = np.degrees(zeniths), np.array([case.view_error() for case in cases])
    missed = errors == MISS_DEG
    dots = axes.scatter(azimuths[~missed], zeniths[~missed], c=errors[~missed], s=12, vmin=0, vmax=VIEW_LIMIT_DEG)
    axes.plot(azimuths[missed], zeniths[missed], "x", color=RED, markersize=4)
    axes.set(ylim=(0, max(90, zeniths.max())), yticks=[30, 60, 90], yticklabels=["30°", "60°", "90°"])
    axes.figure.colorbar(dots, ax=axes, label="degrees", extend="max", pad=0.12)


def _reliability(axes: Any, answers: list[tuple[float, bool]]) -> None:
    confidence, right = np.transpose(answers)
    bins = np.minimum(confidence * 10, 9).astype(int)
    for members in (bins == index for index in np.unique(bins)):
        point = 100 * confidence[members].mean(), 100 * right[members].mean()
        axes.plot(*point, "o", color=BLUE)
        axes.annotate(str(members.sum()), point, (0, 6), textcoords="offset points", ha="center", fontsize=8)
    axes.plot([0, 100], [0, 100], color=GREY, linestyle="--")
    axes.set(xlim=(0, 106), ylim=(-3, 110), xlabel="confidence, %", ylabel="% right")
