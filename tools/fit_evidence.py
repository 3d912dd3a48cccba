"""Fit the weights in vidrec_ros/recognition/evidence.json to generated scenes.

    python tools/fit_evidence.py FOLDER

The folder keeps the models and the scenes, so that only the first run has to make them. The search uses the present
weights, so run this again after any change to matching or refinement.
"""

from __future__ import annotations

import argparse
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from evidence_scenes import Course, courses, model_of, scenes_of
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from vidrec_ros import Frame
from vidrec_ros.evaluation.calibration import RIGHT
from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import Viewpoint
from vidrec_ros.recognition.detection.alternatives import Trials, starts_of
from vidrec_ros.recognition.detection.heat import heat_of
from vidrec_ros.recognition.detection.proposals import propose
from vidrec_ros.recognition.detection.search import Spot
from vidrec_ros.recognition.detection.verification import locate, verify
from vidrec_ros.recognition.evidence import WEIGHTS_FILE, Cues
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.occupancy import mask_of
from vidrec_ros.synthetic import Truth

PROPOSALS = 9  # of each scene
ON_IT, OFF_IT = 0.5, 0.25  # overlaps of boxes; what lies between says nothing about presence
RIDGE = 0.01
# Whatever the data, no cue may count the wrong way round.
AGAINST = ("blandness", "warmth", "tint")
# Only a shape makes poses compete, and a new member may have any colours. Only solid classes come thin and thick.
UNUSED = {"solid": ("lead",), "flat": ("fill",), "member": ("fill", "shown", "rarity", "warmth", "tint")}


class Sample(NamedTuple):
    cues: Cues
    present: bool | None
    right: bool


def tried_in(gallery: Gallery, frame: Frame) -> Iterator[PoseHypothesis]:
    """What the search finds at each proposal, and the poses that it finds worse."""
    for proposal in propose(gallery, heat_of(gallery, frame), frame, mask_of(frame, []), PROPOSALS):
        found = locate(gallery, frame, Spot(proposal).virtual(frame), proposal.labels)
        if (best := verify(gallery, frame, found)).cues:
            yield best
        if best.fit and best.accepted:
            trials = Trials(gallery, frame, found.look)
            trials.fit(starts_of(gallery, found)[1:2])
            yield from trials.fits


def sample_of(gallery: Gallery, frame: Frame, hypothesis: PoseHypothesis, truths: list[Truth]) -> Sample:
    assert hypothesis.cues
    taught, box = gallery.classes[hypothesis.label], hypothesis.box(frame)
    truth = max(
        (one for one in truths if one.class_name == taught.name), key=lambda one: one.box.iou(box), default=None
    )
    if truth is None or truth.box.iou(box) < OFF_IT:
        return Sample(hypothesis.cues, False, False)
    if hypothesis.fit:
        distance, error = np.linalg.norm(truth.pose[:3, 3]), math.dist(hypothesis.pose[:3, 3], truth.pose[:3, 3])
        right = taught.symmetry.turn_apart(hypothesis.pose, truth.pose) < RIGHT and error < 0.1 * distance
    else:
        right = taught.symmetry.view_error(Viewpoint.from_pose(hypothesis.pose), truth.viewpoint) < RIGHT
    return Sample(hypothesis.cues, True if right or truth.box.iou(box) > ON_IT else None, bool(right))


def samples_of(course: Course, folder: Path) -> Iterator[tuple[str, Sample]]:
    model = model_of(course, folder)
    gallery = Gallery.from_model(model, Network.from_model(model))
    for scene, truths in scenes_of(course, folder):
        frame = replace(scene, fixed_from_camera=None)
        for one in tried_in(gallery, frame):
            if gallery.is_exact(one.label) or not one.fit:
                kind = "solid" if one.fit else "member" if gallery.classes[one.label].instances > 1 else "flat"
                yield kind, sample_of(gallery, frame, one, truths)


def _bounds(name: str) -> tuple[float | None, float | None]:
    return (None, None) if name == "bias" else (None, 0) if name in AGAINST else (0, None)


def fitted(cues: Sequence[NamedTuple], outcomes: list[bool], unused: tuple[str, ...] = ()) -> dict[str, float]:
    """By logistic regression."""
    names = (*cues[0]._fields, "bias")
    inputs, wanted = np.column_stack([cues, np.ones(len(cues))]), np.array(outcomes, float)
    ridge = RIDGE * np.array([name != "bias" for name in names])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = inputs @ weights
        value = np.sum(np.logaddexp(0, odds) - wanted * odds) + ridge @ weights**2 / 2
        return value, (expit(odds) - wanted) @ inputs + ridge * weights

    bounds = [(0, 0) if name in unused else _bounds(name) for name in names]
    weights = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def weights_of(kind: str, samples: list[Sample]) -> dict[str, dict[str, float]]:
    unused = UNUSED[kind]
    clear = [one for one in samples if one.present is not None]
    print(f"{kind}: {len(samples)} samples, of which {sum(one.right for one in samples)} are right")
    return {
        "presence": fitted([one.cues for one in clear], [bool(one.present) for one in clear], (*unused, "lead")),
        "pose": fitted([one.cues for one in samples], [one.right for one in samples], unused),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    samples = defaultdict(list)
    for course in courses():
        for kind, sample in samples_of(course, folder):
            samples[kind].append(sample)
    weights = {kind: weights_of(kind, some) for kind, some in samples.items()}
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
