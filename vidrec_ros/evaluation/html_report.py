"""The report: one JSON file, and one page that needs nothing else."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import jinja2

from vidrec_ros.evaluation import figures, pictures
from vidrec_ros.evaluation.runs import Evaluation
from vidrec_ros.files import replacing


def summarise(evaluation: Evaluation) -> dict[str, Any]:
    """All but `speed` is the same on every run."""
    return {
        "figures": figures.overall(evaluation.recordings),
        "speed": evaluation.speed,
        "classes": figures.by_class(evaluation.targets),
        "recordings": {scored.name: figures.overall([scored]) for scored in evaluation.recordings},
        "confusion": figures.confusions(evaluation.targets),
        "warnings": evaluation.warnings,
    }


def show(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.1f}"


def write_report(folder: Path, evaluation: Evaluation, summary: dict[str, Any]) -> None:
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        summary,
        show=show,
        meanings=figures.MEANINGS,
        charts=list(pictures.charts(evaluation)),
        worst=list(pictures.worst_frames(evaluation)),
    )
    with replacing(folder / "report.json") as numbers, replacing(folder / "report.html") as html:
        numbers.write_text(json.dumps(_finite(summary), indent=1) + "\n")
        html.write_text(page, encoding="utf-8", errors="replace")


def _finite(value: Any) -> Any:
    """JSON has no infinity, which is the median error where most poses are missing."""
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
