"""Label files: CSV as spreadsheets save it."""

from __future__ import annotations

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Label
from vidrec_ros.geometry import Box, Pose, Viewpoint, pose_from_quaternion

VIEW_COLUMNS = ("azimuth_deg", "zenith_deg")
BOX_COLUMNS = ("x", "y", "width", "height")
POSE_COLUMNS = ("tx", "ty", "tz", "qx", "qy", "qz", "qw")
_UNKNOWN = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True)
class Row:
    """One row of a label file. A cell is parsed when it is asked for, so other columns may hold anything."""

    place: str  # the file and line
    cells: dict[str, str]
    delimiter: str

    def error(self, problem: str) -> VidrecError:
        return VidrecError(f"{self.place}: {problem}")

    def text(self, column: str) -> str:
        return unicodedata.normalize("NFC", self.cells.get(column, ""))

    def number(self, column: str) -> float | None:
        text = self.text(column).replace("\N{MINUS SIGN}", "-").rstrip("° ")
        if text.lower() in _UNKNOWN:
            return None
        thousands = "," if self.delimiter == "," else r"\."
        if column in BOX_COLUMNS and self.delimiter != "\t" and re.fullmatch(rf"[1-9]{thousands}\d{{3}}", text):
            raise self.error(f"{column} is {text!r}, which may be thousands or decimals; write it without a separator")
        if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", text):
            raise self.error(f"{column} is {text[:40]!r}; write a plain number, or leave the cell empty")
        return float(text.replace(",", "."))

    def numbers(self, columns: tuple[str, ...]) -> list[float] | None:
        """Columns that only mean something together."""
        values = {column: self.number(column) for column in columns}
        known = [value for value in values.values() if value is not None]
        if known and len(known) < len(columns):
            missing = ", ".join(column for column in columns if values[column] is None)
            raise self.error(f"{missing} is missing; give all of {', '.join(columns)}, or none")
        return known or None

    @property
    def frame(self) -> int:
        if not (whole := re.fullmatch(r"\+?(\d{1,12})([.,]00?)?", self.text("frame"))):
            raise self.error(f"frame is {self.text('frame')[:40]!r}; write a whole number, counting from 0")
        return int(whole[1])

    @property
    def label(self) -> Label:
        view, box = self.numbers(VIEW_COLUMNS), self.numbers(BOX_COLUMNS)
        if view and not 0 <= view[1] <= 180:
            raise self.error(f"zenith_deg is {view[1]:g}; it runs from 0 (above) through 90 (level) to 180")
        if box and min(box[2:]) <= 0:
            raise self.error("the box has no area; give a positive width and height, or leave its cells empty")
        return Label(Viewpoint.from_degrees(*view) if view else None, Box(*box) if box else None)

    @property
    def pose(self) -> Pose | None:
        values = self.numbers(POSE_COLUMNS)
        if values and abs(math.hypot(*values[3:]) - 1) > 0.1:
            raise self.error("qx, qy, qz, qw is not a rotation; give a unit quaternion")
        return pose_from_quaternion(values[:3], values[3:]) if values else None


def label_path(recording: Path) -> Path | None:
    """The label file beside the path as given: `orbit.csv` for `orbit/` and for `orbit.mp4`."""
    recording = recording.resolve() if recording.name in ("", "..") else recording
    stems = [recording.name]
    if not recording.is_dir():  # a dot in a folder's name starts no suffix
        stems.append(Path(re.sub(r"\.(zstd|active)$", "", recording.name)).stem)
    candidates = (recording.with_name(stem + suffix) for stem in stems for suffix in (".csv", ".CSV"))
    return next((path for path in candidates if path.is_file()), None)


def read_rows(path: Path, frame_count: int) -> Iterator[Row]:
    """The rows below the header, which is the first line with a `frame` column."""
    try:
        # Only numbers and class names are read, so a stray byte in a note does no harm.
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            start, delimiter, columns = _find_header(path, file)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
            for cells in reader:
                cells = [cell.strip() for cell in cells]
                if not any(cells) or cells[0].startswith("#") or _column_names(cells) == columns:
                    continue
                row = Row(f"{path}, line {start + reader.line_num}", dict(zip(columns, cells, strict=False)), delimiter)
                if any(cells[len(columns) :]):
                    raise row.error("there are more cells than columns; with decimal commas, separate by semicolons")
                if row.frame >= frame_count:
                    raise row.error(f"frame {row.frame} is outside the recording; use 0 to {frame_count - 1}")
                yield row
    except (OSError, csv.Error) as error:
        raise VidrecError(f"{path}: cannot be read ({error}); save it again as CSV UTF-8") from error


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]


def _find_header(path: Path, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t":
            columns = _column_names(next(csv.reader([line.replace("\0", "?")], delimiter=delimiter), []))
            if "frame" not in columns:
                continue
            for column in ("frame", *VIEW_COLUMNS, *BOX_COLUMNS):
                if columns.count(column) > 1:
                    raise VidrecError(f"{path}: has two columns named {column}; remove or rename one")
            if {"azimuth", "zenith"} & set(columns) and not set(VIEW_COLUMNS) & set(columns):
                raise VidrecError(f"{path}: the angles have no unit; name the columns azimuth_deg and zenith_deg")
            return number, delimiter, columns
    raise VidrecError(f"{path}: has no `frame` column; add a header row, and save it as CSV UTF-8")
