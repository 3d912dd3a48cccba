"""Write what teaching has made, for the command line and the trainer alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2

from vidrec_ros.files import file_safe, write_file
from vidrec_ros.geometry import Array
from vidrec_ros.objects.archive import save_model
from vidrec_ros.objects.model import Model
from vidrec_ros.teaching.report import Refused, Report


@dataclass(frozen=True)
class Saved:
    model: Model | None
    report: Report
    path: Path | None  # of the model
    failure: str  # one line; empty if every class was taught


def teach_and_save(
    teach: Callable[[], tuple[Model, Report]], path: Path, adding: bool, allowed: Callable[[Path], Path] = Path
) -> Saved:
    """`adding` says that the model has all the classes of the file at `path`, and so may replace it in any case.

    `allowed` vets each further path.
    """
    model: Model | None
    try:
        (model, report), failure = teach(), ""
    except Refused as refused:
        model, report, failure = refused.model, refused.report, str(refused)
    for name, picture in report.candidates.items():
        _write_picture(
            target := allowed(path.with_name(f"{path.name}.{file_safe(name.replace('/', '-'))}.png")), picture
        )
        failure += f". {target} numbers the objects in {name}"
    if model is None:
        return Saved(None, report, None, failure)
    if failure and path.exists() and not adding:  # it may hold the class that was refused
        path = allowed(path.with_name(f"{path.stem}.partial{path.suffix}"))
    save_model(model, path)
    _write_picture(allowed(sheet_path(path)), report.sheet)
    return Saved(model, report, path, failure and f"{failure}. The other classes are in {path}")


def sheet_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.png")


def _write_picture(path: Path, picture: Array) -> None:
    write_file(path, cv2.imencode(".png", picture)[1].tobytes())
