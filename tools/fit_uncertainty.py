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
from pathlib import Path
from typing import NamedTuple

import numpy as np
from evidence_scenes import Course, courses, model_of, scenes_of
from scipy.optimize import minimize
from scipy.stats import chi2
from threadpoolctl import threadpool_limits

from vidrec_ros import Frame
from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import changes_from, rigid
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.recognition.detection.search import upright_on
from vidrec_ros.recognition.detection.verification import locate, verify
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
CUES = {"fitted": ("texture", "outline", "shown", "size"), "unfitted": ()}


class Sample(NamedTuple):
    terms: uncertainty.Terms
    error: np.ndarray  # about the object's own axes


def error_of(found: PoseHypothesis, truth: Truth, taught: ObjectModel) -> np.ndarray:
    """A member's own size is taken as known."""
    scale = np.linalg.norm(truth.size) / np.linalg.norm(taught.size) if taught.instances > 1 else 1
    true = taught.symmetry.nearest(rigid(truth.pose[:3, :3], truth.pose[:3, 3] / scale), found.pose)
    return changes_from(found.pose, true[None])[0]


def found_at(gallery: Gallery, frame: Frame, truth: Truth, label: int) -> PoseHypothesis:
    return verify(gallery, frame, locate(gallery, frame, upright_on(frame, truth.box), [label]))


def samples_of(course: Course, folder: Path) -> Iterator[tuple[str, Sample]]:
    model = model_of(course, folder)
    gallery, names = Gallery.from_model(model, Network.from_model(model)), [one.name for one in model.classes]
    for frame, truths in scenes_of(course, folder):
        for truth in truths:
            taught = model.classes[label := names.index(truth.class_name)]
            found = found_at(gallery, frame, truth, label)
            # Neither a round object's turn nor a member that is mistaken for a taught one fits the rest.
            usable = not taught.symmetry.round_axes and (found.fit is None) == (taught.instances > 1)
            if usable and found.label == label and found.evidence > 0:
                error = error_of(found, truth, taught)
                if np.linalg.norm(error[3:]) < GROSS:
                    yield "fitted" if found.fit else "unfitted", Sample(uncertainty.terms_of(found), error)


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    samples = [pair for course in courses() if course.tf for pair in samples_of(course, folder)]
    figures = {kind: fitted(kind, [sample for its, sample in samples if its == kind]) for kind in CUES}
    uncertainty.FIGURES_FILE.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
