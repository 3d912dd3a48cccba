"""`vidrec evaluate`."""

from __future__ import annotations

import math
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from vidrec_ros.cli.console import print_warnings, progress_bar
from vidrec_ros.cli.recognize import replayer_from
from vidrec_ros.cluster.connection import cluster_at
from vidrec_ros.errors import VidrecError
from vidrec_ros.evaluation.bop_models import model_files
from vidrec_ros.evaluation.bop_results import check_exportable, write_results
from vidrec_ros.evaluation.figures import Requirement
from vidrec_ros.evaluation.html_report import show, summarise, write_report
from vidrec_ros.evaluation.runs import evaluate
from vidrec_ros.evaluation.truth import TruthFrame
from vidrec_ros.files import check_writable
from vidrec_ros.geometry import rigid, rotation_from_vector
from vidrec_ros.recordings import find_recordings
from vidrec_ros.teaching.overwriting import check_outputs, files_of


def run(args: Namespace) -> None:
    requirements, truth_frame = list(map(Requirement.parse, args.require)), _truth_frame(args)
    recordings = [path for paths in find_recordings(args.data).values() for path in paths]
    outputs = [args.output / "report.json", args.output / "report.html", *filter(None, [args.bop_results])]
    for output in outputs:
        check_writable(output)
    check_outputs(outputs, _inputs(args, recordings))
    replayer = replayer_from(args)
    if args.bop_results:
        check_exportable(recordings, replayer.model)
    with cluster_at(args.scheduler) as cluster, progress_bar() as progress:
        options = {"folds": args.folds, "weights": args.weights, "jobs": args.jobs, "needs_truth": not args.bop_results}
        evaluation = evaluate(
            replayer, args.data, truth_frame=truth_frame, cluster=cluster, progress=progress, **options
        )
    if args.bop_results:
        write_results(args.bop_results, [scored.replay for scored in evaluation.recordings])

    summary = summarise(evaluation)
    figures = summary["figures"] | summary["speed"]
    shortfalls = [line for requirement in requirements if (line := requirement.shortfall(figures))]
    about = {"model": str(args.model), "data": str(args.data), "settings": asdict(replayer.settings)}
    write_report(args.output, evaluation, about | {"folds": args.folds, "shortfalls": shortfalls} | summary)

    print_warnings(evaluation.warnings)
    for name, value in figures.items():
        print(f"{name:34}{show(value):>9}")
    print(f"\nWrote {args.output / 'report.html'} and report.json.")
    if args.bop_results:
        print(f"Wrote BOP's results to {args.bop_results}.")
    if shortfalls:
        raise VidrecError(f"{args.model}: falls short: {'; '.join(shortfalls)}")


def _inputs(args: Namespace, recordings: list[Path]) -> Iterator[Path]:
    yield args.model
    yield from files_of(recordings, args.weights)
    for path in recordings:
        yield from model_files(path)


def _truth_frame(args: Namespace) -> TruthFrame | None:
    if not args.truth_frame:
        if args.truth_offset:
            raise VidrecError("--truth-offset is relative to a frame; name it with --truth-frame")
        return None
    offset = args.truth_offset or [0.0] * 6
    roll, pitch, yaw = map(rotation_from_vector, np.diag(list(map(math.radians, offset[3:]))))
    return TruthFrame(args.truth_frame, rigid(yaw @ pitch @ roll, offset[:3]))
