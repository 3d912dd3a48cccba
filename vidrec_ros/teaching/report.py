"""What teaching has learned, and what it lacks, for the user to check."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

import cv2
import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Viewpoint, unit
from vidrec_ros.objects.handover import Handover
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.views import VIEW_SIZE, View, directions_of, have_angles, is_solid
from vidrec_ros.recognition.gallery import coarsened
from vidrec_ros.recognition.refinement.optimiser import settle
from vidrec_ros.teaching.appearance.backgrounds import as_seen
from vidrec_ros.teaching.appearance.selection import select_views
from vidrec_ros.teaching.appearance.templates import too_alike
from vidrec_ros.teaching.inheritance import about_inheritance
from vidrec_ros.teaching.masks.outcome import SeveralObjects
from vidrec_ros.teaching.poses.alignment import describe_views
from vidrec_ros.teaching.poses.mounting import corrected_mounting, ready_to_paste
from vidrec_ros.teaching.scan import Scan

COLUMNS, MAX_ROWS = 8, 200
BANDS = {"low": 75, "middle": 45, "high": 20}  # zenith
COVERED = math.radians(22)
PROBES = 24
CONFUSED = 0.1  # of a class's held-out views


@dataclass(frozen=True, eq=False)
class Report:
    text: str
    sheet: Array  # BGR: a row of crops for each recording, with all but the object dimmed
    refusals: dict[str, str] = field(default_factory=dict)  # the reasons, by class or by class/recording
    candidates: dict[str, Array] = field(default_factory=dict)  # BGR, by class/recording: objects that could be meant
    handovers: dict[str, Handover] = field(default_factory=dict)  # by class, where an earlier one's grasps have a place


class Refused(VidrecError):
    """Some class could not be taught. `model` has the others, or is None if there are none."""

    def __init__(self, model: Model | None, report: Report) -> None:
        first, *others = report.refusals.values()
        super().__init__(first + (f" (and {len(others)} more refused)" if others else ""))
        self.model, self.report = model, report


def report_on(
    model: Model | None,
    scans: dict[str, list[Scan]],
    refusals: dict[str, VidrecError],
    earlier: dict[str, ObjectModel],
    handovers: dict[str, Handover],
) -> Report:
    lines = about_classes(model, scans, earlier, handovers) if model else []
    lines += [f"{name}: refused: {error}" for name, error in refusals.items()]
    rows = [sheet_row(name, scan) for name, group in scans.items() for scan in group if scan.views]
    sheet = np.vstack(rows[:: 1 + len(rows) // MAX_ROWS]) if rows else np.zeros((0, 0, 3), np.uint8)
    pictures = {name: error.picture for name, error in refusals.items() if isinstance(error, SeveralObjects)}
    return Report("\n".join(lines), sheet, {name: str(error) for name, error in refusals.items()}, pictures, handovers)


def about_classes(
    model: Model, scans: dict[str, list[Scan]], earlier: dict[str, ObjectModel], handovers: dict[str, Handover]
) -> list[str]:
    views, looks = {}, {}
    for label, taught in enumerate(model.classes):
        if gallery := model.shared.get("gallery"):
            rows = gallery["labels"] == label
            masked = gallery["tokens"][rows] * np.sqrt(gallery["coverage"][rows, :, None], dtype=np.float32)
            views[taught.name], look = taught.views, coarsened(masked)
        elif taught.name in scans:
            views[taught.name] = select_views(scans[taught.name], taught.instances)[0]
            look = describe_views(views[taught.name], None)
        else:
            continue
        looks[taught.name] = unit(look.reshape(len(look), -1))
    lines = []
    for taught in (taught for taught in model.classes if taught.name in scans):
        own = views[taught.name]
        facts = [f"verdict: {taught.verdict}", *(f"doubt: {doubt}" for doubt in taught.doubts or ())]
        facts += [*coverage(own, taught), *held_out(own, taught, looks, refined="gallery" in model.shared)]
        facts += [line for scan in scans[taught.name] for line in about_recording(scan)]
        facts += about_sides(scans[taught.name], taught)
        if taught.name in earlier:
            facts += about_inheritance(taught, earlier[taught.name], handovers.get(taught.name))
        lines += [f"{taught.name}: {len(own)} views; {', '.join(taught.facts())}", *(f"  {fact}" for fact in facts)]
    return lines


def coverage(views: list[View], taught: ObjectModel) -> Iterator[str]:
    if not have_angles(views):
        yield "no angles, so it reports view clusters; `vidrec inspect MODEL` draws the frames to give angles for"
        return
    missing: dict[str, list[str]] = {}
    for (band, zenith), azimuth in product(BANDS.items(), range(0, 360, 45)):
        wanted = Viewpoint.from_degrees(azimuth, zenith)
        if min(taught.symmetry.view_error(view.viewpoint, wanted) for view in views) > COVERED:
            missing.setdefault(band, []).append(f"{azimuth}°")
    for band, azimuths in missing.items():
        where = "all round" if len(azimuths) == 8 else f"at azimuth {', '.join(azimuths)}"
        yield f"missing {band} views (zenith {BANDS[band]}°) {where}"


def held_out(views: list[View], taught: ObjectModel, looks: dict[str, Array], refined: bool) -> Iterator[str]:
    """Some views, each matched against the rest without its neighbours or its own instance."""
    probes = np.unique(np.linspace(0, len(views) - 1, PROBES).astype(int))
    barred, directions = too_alike(views, taught.instances)[probes], directions_of(views)
    scores = {name: looks[taught.name][probes] @ look.T for name, look in looks.items()}
    scores[taught.name] -= 2 * barred
    errors = []
    for probe, best, unusable in zip(probes, scores[taught.name].argmax(1), barred, strict=True):
        view, found = views[probe], views[best].viewpoint
        if refined and taught.instances == 1 and is_solid(views):
            start = views[best].pose_in(view.virtual)
            fit = settle(as_seen(view), start, views, directions * ~unusable[:, None], rough=True)[1]
            found = Viewpoint.from_pose(fit.pose)
        errors.append(math.degrees(taught.symmetry.view_error(found, view.viewpoint)))
    if have_angles(views) and not barred.all():
        yield f"held-out viewpoint error: median {np.median(errors):.1f}°, 90% within {np.quantile(errors, 0.9):.0f}°"
    winners = np.argmax([score.max(1) for score in scores.values()], 0)
    for name, share in zip(scores, np.bincount(winners, minlength=len(scores)) / len(probes), strict=True):
        if name != taught.name and share >= CONFUSED and not barred.all():
            yield f"confused with {name} in {share:.0%} of held-out views"


def about_sides(scans: list[Scan], taught: ObjectModel) -> Iterator[str]:
    for scan in scans if len(taught.taught_ups) > 1 else []:
        if (number := taught.resting_pose_with(scan.up)) is not None:
            tilt = math.degrees(math.acos(np.clip(scan.up[2], -1, 1)))
            yield f"{scan.recording.path.name}: in resting pose {number}, with z {tilt:.0f}° from up"


def about_recording(scan: Scan) -> Iterator[str]:
    yield from (f"{scan.recording.path.name}: {note}" for note in scan.notes)
    if calibration := scan.calibration:
        yield f"{scan.recording.path.name}: {calibration.summary()}"
        if calibration.moves_camera and (mounting := corrected_mounting(scan.recording, calibration.hand_eye)):
            yield from ready_to_paste(*mounting)
    yield from (f"warning: {line}" for line in scan.recording.warnings)


def sheet_row(name: str, scan: Scan) -> Array:
    row = np.zeros((VIEW_SIZE + 20, COLUMNS * VIEW_SIZE, 3), np.uint8)
    for column, number in enumerate(np.unique(np.linspace(0, len(scan.views) - 1, COLUMNS).astype(int))):
        view = scan.views[number]
        image = np.where(view.mask[..., None], view.image, view.image // 3)
        cv2.drawContours(image, cv2.findContours(view.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0], -1, (0, 255, 0))
        row[20:, column * VIEW_SIZE : (column + 1) * VIEW_SIZE] = image
    cv2.putText(row, f"{name}/{scan.recording.path.name}", (4, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    return row
