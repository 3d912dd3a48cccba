"""Write what teaching has made, for the command line and the trainer alike."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2

from vidrec_ros.files import check_writable, file_safe, write_file
from vidrec_ros.geometry import Array
from vidrec_ros.objects.destination import Destination
from vidrec_ros.objects.model import Model
from vidrec_ros.teaching.overwriting import check_no_frame_is_added, check_outputs, files_of
from vidrec_ros.teaching.report import Refused, Report


@dataclass(frozen=True)
class Saved:
    model: Model | None
    report: Report
    path: Path | None  # of the model
    failure: str  # one line; empty if every class was taught
    warning: str = ""  # one line, on what only the earlier model holds


def check_teaching_outputs(path: Path, recordings: Mapping[str, Sequence[Path]], weights: Path | None) -> None:
    """All that may be written for a model at `path`, before any long work."""
    check_writable(path)
    models, sources = [path, _partial_path(path)], [source for paths in recordings.values() for source in paths]
    pictures = {_candidates_path(path, f"{name}/{one.name}") for name, paths in recordings.items() for one in paths}
    pictures |= set(map(sheet_path, models))
    check_outputs(sorted(pictures), files_of(sources, weights), models)
    check_no_frame_is_added([*models, *sorted(pictures)], sources)


def teach_and_save(
    teach: Callable[[], tuple[Model, Report]],
    destination: Destination,
    adding: bool,
    allowed: Callable[[Path], Path] = Path,
) -> Saved:
    """`adding` says that the model has all the classes of the destination, and so may replace it in any case.

    `allowed` vets each further path.
    """
    model: Model | None
    try:
        (model, report), failure = teach(), ""
    except Refused as refused:
        model, report, failure = refused.model, refused.report, str(refused)
    for name, picture in report.candidates.items():
        _write_picture(target := allowed(_candidates_path(destination.path, name)), picture)
        failure += f". {target} numbers the objects in {name}"
    if model is None:
        return Saved(None, report, None, failure)
    if failure and destination.path.exists() and not adding:  # it may hold the class that was refused
        destination = Destination(allowed(_partial_path(destination.path)))
    written, path = destination.save(model, report.handovers), destination.path
    _write_picture(allowed(sheet_path(path)), report.sheet)
    failure = failure and f"{failure}. The other classes are in {path}"
    return Saved(written.model, report, path, failure, written.warning)


def sheet_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.png")


def _partial_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}.partial{model.suffix}")


def _candidates_path(model: Path, recording: str) -> Path:
    return model.with_name(f"{model.name}.{file_safe(recording.replace('/', '-'))}.png")


def _write_picture(path: Path, picture: Array) -> None:
    write_file(path, cv2.imencode(".png", picture)[1].tobytes())
