"""Fit the figures in vidrec_ros/recognition/tracks/uncertainty.json to the errors in generated scenes.

    python tools/fit_uncertainty.py FOLDER

The folder keeps the models and the scenes, and may be that of fit_evidence.py. Run this again after any change to
refinement.
"""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import fit_evidence
import numpy as np
from evidence_scenes import Course, courses, gentle_courses, model_of, scenes_of
from scipy.optimize import minimize
from scipy.stats import chi2
from threadpoolctl import threadpool_limits

from vidrec_ros import Frame
from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import changes_from, rigid
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.recognition.detection.search import Request, Search
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.tracks import uncertainty
from vidrec_ros.synthetic import Truth

GROSS = math.radians(25)  # an error beyond this is the confidence's to foresee
TAILS = 8  # degrees of freedom of the errors' Student distribution
RIDGE = 1.0
START = {"pixel": 3.0, "sideways": 0.02, "along": 0.01, "turn": 0.01}
# The scenes have no fault in their calibration, which always leaves some error.
LEAST = {"pixel": 0.1, "sideways": 0.005, "along": 0.005, "turn": math.radians(0.4)}
CUES = {"fitted": uncertainty.QUALITIES, "unfitted": ()}


class Sample(NamedTuple):
    """One answer of the search."""

    kind: str
    grounds: uncertainty.Grounds
    right: bool
    terms: uncertainty.Terms
    error: np.ndarray | None  # about the object's own axes; None where it says nothing of the covariance


def error_of(found: PoseHypothesis, truth: Truth, taught: ObjectModel) -> np.ndarray:
    """A member's own size is taken as known."""
    scale = np.linalg.norm(truth.size) / np.linalg.norm(taught.size) if taught.instances > 1 else 1
    true = taught.symmetry.nearest(rigid(truth.pose[:3, :3], truth.pose[:3, 3] / scale), found.pose)
    return changes_from(found.pose, true[None])[0]


def sample_of(gallery: Gallery, frame: Frame, found: PoseHypothesis, truths: list[Truth]) -> Sample:
    taught, box = gallery.classes[found.label], found.box(frame)
    true = [truth for truth in truths if truth.class_name == taught.name and truth.box.iou(box) > fit_evidence.OFF_IT]
    errors = (error_of(found, truth, taught) for truth in true)
    error = next((error for error in errors if np.linalg.norm(error[3:]) < GROSS), None)
    grounds = uncertainty.Grounds.of(found.evidence, (max(it.behind, 0) for it in found.rivals), found.standing)
    right = fit_evidence.sample_of(gallery, frame, found, truths).right
    telling = found.evidence > 0 and not taught.symmetry.round_axes
    kind = "fitted" if found.fit else "unfitted"
    return Sample(kind, grounds, right, uncertainty.terms_of(found), error if telling else None)


def samples_of(course: Course, folder: Path) -> Iterator[Sample]:
    """Every other scene is searched with TF."""
    model = model_of(course, folder)
    gallery = Gallery.from_model(model, Network.from_model(model))
    for number, (scene, truths) in enumerate(scenes_of(course, folder)):
        frame = scene if number % 2 else replace(scene, fixed_from_camera=None)
        for found in Search(gallery, alone=True).run(Request(frame)).found:
            if gallery.is_exact(found.label) or not found.fit:
                yield sample_of(gallery, frame, found, truths)


def fitted(kind: str, samples: list[Sample]) -> uncertainty.Figures:
    """By maximum likelihood."""
    names, cues = [name for name in START if kind == "fitted" or name != "pixel"], ("bias", *CUES[kind])
    terms = uncertainty.Terms(*map(np.array, zip(*(sample.terms for sample in samples), strict=True)))
    errors = np.array([sample.error for sample in samples])

    def figures(weights: np.ndarray) -> uncertainty.Figures:
        rows = weights.reshape(len(names), len(cues)).tolist()
        return {name: dict(zip(cues, row, strict=True)) for name, row in zip(names, rows, strict=True)}

    def squares(covariances: np.ndarray) -> np.ndarray:
        return np.sum(errors * np.linalg.solve(covariances, errors[..., None])[..., 0], 1)

    def loss(weights: np.ndarray) -> float:
        covariances = terms.covariance(figures(weights))
        misfit = np.linalg.slogdet(covariances)[1] + (TAILS + 6) * np.log1p(squares(covariances) / (TAILS - 2))
        return float(misfit.sum() / 2 + RIDGE * np.sum(weights.reshape(len(names), -1)[:, 1:] ** 2))

    start = np.array([[math.log(START[name]), *[0] * len(CUES[kind])] for name in names])
    # A better fit is never less certain.
    bounds = [(math.log(LEAST[name]), None) if cue == "bias" else (None, 0) for name in names for cue in cues]
    best = figures(minimize(loss, start.ravel(), bounds=bounds).x.round(2))
    within = (f"{np.mean(squares(terms.covariance(best)) < chi2.ppf(share, 6)):.0%}" for share in (0.5, 0.95))
    print(f"{kind}: {len(samples)} samples, of which {' and '.join(within)} lie within the 50% and 95% ellipsoids")
    return best


def figures_of(samples: list[Sample]) -> dict[str, uncertainty.Figures]:
    measured = [one for one in samples if one.error is not None]
    figures = {kind: fitted(kind, [one for one in measured if one.kind == kind]) for kind in CUES}
    with_fit = [one for one in samples if one.kind == "fitted"]
    print(f"confidence: {len(with_fit)} samples, of which {sum(one.right for one in with_fit)} are right")
    weights = fit_evidence.fitted([one.grounds for one in with_fit], [one.right for one in with_fit])
    return figures | {"confidence": {"fitted": weights}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    samples = [one for course in courses() + gentle_courses() if course.tf for one in samples_of(course, folder)]
    figures = figures_of(samples)
    uncertainty.FIGURES_FILE.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
